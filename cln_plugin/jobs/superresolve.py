"""Super-resolve a raster into a GeoTIFF."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass
from pathlib import Path

from .. import about
from ..arrays import enlarge
from ..bundled import MODELS, bundled_model
from ..errors import OptionError
from ..feedback import Countdown, Feedback, duration
from ..model_card import SCALES, ModelCard
from ..raster import output
from ..raster.chunks import read_chunks
from ..raster.encoding import DATA_TYPES, choose_encoding
from ..raster.grid import Extent
from ..raster.quality_mask import MASK_TYPES, QualityMask
from ..raster.source import Raster, Source
from ..runtime.child import Child
from ..runtime.messages import Message
from ..choices import DEVICES, check_choice
from .stream import Stream

MIN_TILE_SIZE, MAX_TILE_SIZE = 8, 1024
# In input pixels. A multiple of the GeoTIFF's blocks, so that each of those is written once.
CHUNK_SIZE = 2 * output.BLOCK
MAX_BATCH = 16


@dataclass(frozen=True)
class SuperResolveOptions:
    input: Raster
    output: Path
    scale: int = 3
    model: str = "auto"
    model_file: Path | None = None  # overrides `model` and `scale`
    bands: tuple[int, ...] = ()  # all
    extent: Extent | None = None  # in the input's CRS
    device: str = "auto"
    mask: Raster | None = None
    mask_type: str = "auto"
    data_type: str = "auto"
    nodata: float | None = None
    tile_size: int = 256
    creation_options: str = ""

    def __post_init__(self) -> None:
        check_choice("scale", self.scale, SCALES)
        check_choice("model", self.model, MODELS)
        check_choice("device", self.device, DEVICES)
        check_choice("mask type", self.mask_type, MASK_TYPES)
        check_choice("data type", self.data_type, DATA_TYPES)
        if not MIN_TILE_SIZE <= self.tile_size <= MAX_TILE_SIZE:
            raise OptionError(f"The tile size must be from {MIN_TILE_SIZE} to {MAX_TILE_SIZE} pixels.")


def superresolve(options: SuperResolveOptions, feedback: Feedback) -> Path:
    """Write the finer raster and return its path. On any failure, nothing on disk has changed."""
    started = time.monotonic()
    source = Source(options.input, options.nodata)
    bands = source.measurements(options.bands)
    area = source.grid.window_over(options.extent) if options.extent else source.grid.whole
    mask = QualityMask(options.mask, source.grid, options.mask_type) if options.mask else None
    if mask:
        feedback.info(f"The mask is read as {mask.coding.meaning}.")
    encoding = choose_encoding(source, bands, options.data_type, options.nodata, mask is not None)
    creation_options = output.creation_options(encoding, options.creation_options)
    output.check_target(options.output, source.files + (mask.files if mask else []))
    chunk_size = CHUNK_SIZE * math.ceil(options.tile_size / CHUNK_SIZE)
    windows = list(area.split(chunk_size))

    with Child("cln_plugin.inference.worker", feedback) as child:
        card = _open_model(child, options, chunk_size)
        grid = source.grid.part(area, card.scale)
        feedback.info(f"Model: {card.name} {card.version}, ×{card.scale}.")
        feedback.info(
            f"Output: {grid.width} × {grid.height} pixels × {len(bands)}, {encoding.dtype}, "
            f"nodata {'not set' if encoding.nodata is None else format(encoding.nodata, 'g')}."
        )
        chunks = read_chunks(source, bands, windows, card.margin, mask)
        countdown = Countdown(feedback)
        with output.create_output(options.output, grid, len(bands), encoding, creation_options) as file:
            file.describe(source, bands, _provenance(card))
            with Stream(chunks, child, card.scale, feedback) as stream:
                for done, (chunk, fine) in enumerate(stream, 1):
                    valid = None if chunk.valid.all() else enlarge(chunk.valid, card.scale)
                    window = chunk.window.within(area).scaled(card.scale)
                    file.write(chunk.position, window, encoding.encode(fine, valid))
                    countdown.update(done / (len(windows) * len(bands)))
    if not stream.devices:
        feedback.warn("Every pixel is missing, so the output is empty. Check the nodata value and the mask.")
    feedback.info(f"Done in {duration(time.monotonic() - started)}.")
    return options.output


def _open_model(child: Child, options: SuperResolveOptions, chunk_size: int) -> ModelCard:
    request = {
        "model": str(options.model_file or bundled_model(options.model, options.scale)),
        "device": options.device,
        "tile_size": options.tile_size,
        "batch": min(math.ceil(chunk_size / options.tile_size) ** 2, MAX_BATCH),
    }
    return ModelCard.from_json(child.ask(Message("open", request)).fields["card"])


def _provenance(card: ModelCard) -> dict[str, str]:
    return {
        "CLN_PROCESSING": f"super-resolved x{card.scale}: the added detail is estimated, not measured",
        "CLN_SCALE": str(card.scale),
        "CLN_MODEL": card.name,
        "CLN_MODEL_VERSION": card.version,
        "CLN_PLUGIN_VERSION": about.version(),
    }
