"""Windows of a band as a network needs them: float32, with a margin, and with no holes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Image, Mask
from ..holes import fill_holes
from ..window import Window
from .quality_mask import QualityMask
from .source import Band, Source


@dataclass(frozen=True)
class Chunk:
    position: int  # of its band among the output's, from 1
    window: Window
    values: Array  # as stored
    valid: Mask
    network_input: Image | None = None  # None for an alpha band, or where nothing is valid
    offset: float | None = None  # taken from `network_input`, and to be added back in float64


def read_chunks(
    source: Source,
    bands: Sequence[Band],
    windows: Sequence[Window],
    margin: int,
    mask: QualityMask | None,
) -> Iterator[Chunk]:
    """Each window of each band. A pixel's context is the same in whichever window it falls."""
    offsets = [_offset(source, band) for band in bands]
    for window in windows:
        # The margin's holes are filled from up to a margin further out.
        around = window.grown(2 * margin).clipped(source.grid.whole)
        core = window.within(around).slices
        clear = ~mask.flagged(around) if mask else None
        for position, (band, offset) in enumerate(zip(bands, offsets), 1):
            values, valid = source.read(band, around)
            if clear is not None:
                valid &= clear
            if band.is_alpha:
                alpha = np.where(valid, values, values.dtype.type(0))[core]
                yield Chunk(position, window, alpha, np.ones(alpha.shape, bool))
            elif not valid[core].any():
                yield Chunk(position, window, values[core], valid[core])
            else:
                with np.errstate(over="ignore"):  # only fill is too large for float32
                    shifted = values if offset is None else values - np.float64(offset)
                    filled = fill_holes(shifted.astype(np.float32), valid, margin)
                padded = _with_margin(filled, window.grown(margin).within(around))
                yield Chunk(position, window, values[core], valid[core], padded, offset)


def _with_margin(image: Image, wanted: Window) -> Image:
    """A window that may reach past the raster, whose edge pixels then go on outward."""
    inside = wanted.clipped(Window(0, 0, image.shape[1], image.shape[0]))
    left, top, width, height = inside.within(wanted)
    rims = ((top, wanted.height - top - height), (left, wanted.width - left - width))
    return np.pad(image[inside.slices], rims, mode="edge")


def _offset(source: Source, band: Band) -> float | None:
    """For types with more digits than float32: a level to take out, so that detail keeps them."""
    if np.can_cast(band.dtype, np.float32):
        return None
    values = source.sample_values(band).astype(np.float64)
    return float(values[np.abs(values).argmin()]) if values.size else 0.0
