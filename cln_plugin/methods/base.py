"""What every method promises, so that the pipeline never asks for one by name."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..core.band_info import BandInfo
from ..core.block import Block
from ..core.feedback import Feedback
from ..core.transfer import transferable
from ..core.window import Window
from ..formats.model_card import ModelCard
from ..numerics.encoding import Encoding

if TYPE_CHECKING:
    from ..inference.networks import Networks

# The role of the input that is to be made finer.
BAND = "band"
# The outputs: stored values on the output's grid, and float32 on the input's.
RESULT, LOOP_ERROR = "result", "loop_error"
# Float32 on the output's grid. Only `WithUncertainty` gives it.
UNCERTAINTY = "uncertainty"
# In output pixels. Chunks are whole blocks of the GeoTIFF, so that each of those is written once.
GEOTIFF_BLOCK, USUAL_CHUNK_SIZE = 256, 1536
STACK_CHUNK_SIZE = 1024  # for a method that holds many bands at once


@transferable
class Delivery(NamedTuple):
    """What the user wants of the outputs, whatever the method."""

    encoding: Encoding
    keep_means: bool = False
    loop_error: bool = False


class Request(NamedTuple):
    """One band that needs a method."""

    band: BandInfo
    scale: int
    model: str
    model_file: Path | None
    tile_size: int
    delivery: Delivery
    read_card: Callable[[Path], ModelCard]
    feedback: Feedback


class Input(NamedTuple):
    """Pixels that a method needs under each chunk."""

    role: str
    margin: int  # more of its own pixels on each side, as far as it has them
    # Output pixels to one of its own, where the grids share a corner. Otherwise none, and its
    # pixels are found by georeferencing.
    scale: int | None
    least_margin: int = 0  # of a sample that comes without the margins


@transferable
class Sampling(NamedTuple):
    """Which windows stand for the whole scene, whatever the extent and the tiles."""

    size: int  # pixels a side, of the first input
    across: int  # windows each way
    margins: bool = True  # whether they come with the inputs' margins, as chunks do
    inset: float = 0.0  # the share of a large raster's sides that they stay away from its edges
    within: Window | None = None  # the part of the first input that they stand for, if not all
    needs: str | None = None  # the role of another input, in whose data they must lie


@transferable
class Chunk(NamedTuple):
    window: Window  # of the output's grid
    blocks: dict[str, Block]  # by role


@transferable
class Summary(NamedTuple):
    """What an evaluation needs to know of a method."""

    name: str
    psf: tuple[float, float]  # of the sensor that it undoes: sigma down and across, in its pixels
    facts: dict[str, str]  # rows for the report


class Method:
    """A frozen, transferable dataclass. It is chosen in the parent, and runs in the child."""

    @classmethod
    def for_band(cls, request: Request) -> Method | None:
        """The method, if it takes this band. It logs why, and raises what it must refuse."""
        raise NotImplementedError

    @property
    def inputs(self) -> Sequence[Input]:
        """The band that is made finer comes first."""
        raise NotImplementedError

    @property
    def sampling(self) -> Sampling | None:
        """None if it needs no `fit`."""
        return None

    @property
    def chunk_size(self) -> int:
        """In output pixels. The tasks of a plan share the largest that any of them asks for."""
        return USUAL_CHUNK_SIZE

    @property
    def largest_chunk_size(self) -> float:
        """That it has memory for, whatever the other tasks ask for."""
        return math.inf

    @property
    def parts(self) -> Sequence[Method]:
        """Methods that are fitted in its place, each on samples of its own."""
        return ()

    def joined(self, states: Sequence[Any], feedback: Feedback) -> Any:
        """Its state, from those of its parts. It runs in the parent."""
        raise NotImplementedError

    def unread(self, state: Any) -> Collection[str]:
        """The roles of the inputs that the fit has shown `apply` not to need."""
        return ()

    def provenance(self) -> dict[str, str]:
        """Metadata for its bands of the result."""
        return {}

    def summary(self, state: Any) -> Summary:
        """Every method that sharpens has one."""
        raise NotImplementedError

    def fit(self, samples: Sequence[Chunk], networks: Networks, feedback: Feedback) -> Any:
        """The small, transferable state that all chunks share."""
        return None

    def apply(self, chunk: Chunk, state: Any, networks: Networks) -> dict[str, Block]:
        """RESULT, and LOOP_ERROR if it is wanted. No value may depend on where the chunk ends."""
        raise NotImplementedError
