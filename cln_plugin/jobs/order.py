"""What a plan is made from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from ..core.choices import TILE_SIZE
from ..core.extent import Extent
from ..core.feedback import Feedback
from ..formats.model_card import ModelCard
from ..methods.base import Delivery, Request
from ..raster.reader import Reader

ReadCard = Callable[[Path], ModelCard]


class OtherDate(NamedTuple):
    name: str
    reader: Reader  # of one band, on its own grid


class Order(NamedTuple):
    """Bands to make finer, and how. Super-resolve and Evaluate both plan from one of these."""

    readers: Sequence[Reader]  # of one band each, on one grid
    delivery: Delivery
    scale: int
    model: str = "auto"
    model_file: Path | None = None  # its scale overrides any but 1
    extent: Extent | None = None
    tile_size: int = TILE_SIZE
    guides: Sequence[Reader] = ()  # from `open_guides`; the first one's grid overrides the scale
    dates: Sequence[Sequence[OtherDate]] = ()  # for each reader, if other dates were given
    composite: bool = False  # the dates give an image of their period, and not only detail

    def request(self, reader: Reader, read_card: ReadCard, feedback: Feedback) -> Request:
        """For the method of one of its bands."""
        return Request(
            reader.bands[0],
            self.scale,
            self.model,
            self.model_file,
            self.tile_size,
            self.delivery,
            read_card,
            feedback,
        )
