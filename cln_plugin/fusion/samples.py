"""A date's own measurements, each filed under the input pixel that it lies in. None is resampled."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, Image, Mask
from ..core.block import Block
from ..core.window import Window
from ..numerics.placement import Placement

# Samples come with this many empty pixels around their window, which keep filters from its far side.
RIM = 4
# In input pixels. A sample further from a pixel's centre is filed under a neighbour.
FURTHEST = 0.75
# In units of the scene's contrast. No ground is this bright, and its square stays within float32.
LARGEST = 1e5


class Views(NamedTuple):
    """The same ground on every date."""

    window: Window  # of the input
    band: Block  # the input
    dates: Sequence[Block | None]  # each on its own grid


class Samples(NamedTuple):
    values: Image  # zero where there is none
    valid: Mask
    offsets: Image  # 2 x rows x columns: from the pixel's centre to the sample, down and across
    weight: float = 1.0  # of the date as a whole

    def cut(self, part: Callable[[Array], Array]) -> Samples:
        return Samples(part(self.values), part(self.valid), part(self.offsets), self.weight)


def input_samples(band: Block, window: Window, centre: float, unit: float) -> Samples:
    part, window = band.part(window.clipped(band.window)), window.grown(RIM)
    shape = window.height, window.width
    samples = Samples(np.zeros(shape, "f4"), np.zeros(shape, bool), np.zeros((2, *shape), "f4"))
    if not part.window.is_empty:
        inside = part.window.within(window).slices
        samples.valid[inside] = part.valid[0]
        samples.values[inside] = _scaled(part.values[0], part.valid[0], centre, unit)
    return samples


def date_samples(
    block: Block | None,
    placement: Placement,
    window: Window,
    shift: Sequence[Array | float] = (0, 0),
    centre: float = 0.0,
    unit: float = 1.0,
) -> Samples | None:
    """The sample nearest to each of the window's pixels, less `centre` and in `unit`s, if any is."""
    if block is None or not block.valid.any():
        return None
    window = window.grown(RIM)
    shape = window.height, window.width
    rows, columns = placement.centres(window)
    if placement.lattice is None:
        row_step, column_step = placement.jacobian.diagonal()
        rows, columns = rows + row_step * shift[0], columns + column_step * shift[1]
    else:
        (row_down, row_across), (column_down, column_across) = map(np.gradient, (rows, columns))
        rows = rows + row_down * shift[0] + row_across * shift[1]
        columns = columns + column_down * shift[0] + column_across * shift[1]
    row, column = np.floor(rows), np.floor(columns)
    offsets = np.empty((2, *shape), np.float32)
    offsets[0], offsets[1] = row + 0.5 - rows, column + 0.5 - columns
    if placement.lattice is None:
        offsets /= np.array([row_step, column_step], np.float32)[:, None, None]
    else:
        with np.errstate(all="ignore"):  # ground that has no place in the date's projection
            area = row_down * column_across - row_across * column_down
            offsets[0], offsets[1] = (
                (column_across * offsets[0] - row_across * offsets[1]) / area,
                (row_down * offsets[1] - column_down * offsets[0]) / area,
            )
        np.nan_to_num(offsets, copy=False, nan=1, posinf=1, neginf=1)

    # One invalid pixel all around the block stands for everything beyond it.
    own = block.window.grown(1)
    index = np.clip(row - own.y, 0, own.height - 1) * own.width
    index = (index + np.clip(column - own.x, 0, own.width - 1)).astype(np.intp)
    valid = np.pad(block.valid[0], 1).take(index) & (np.abs(offsets) <= FURTHEST).all(axis=0)
    valid[:RIM] = valid[-RIM:] = valid[:, :RIM] = valid[:, -RIM:] = False
    if not valid.any():
        return None
    offsets *= valid
    values = np.pad(block.values[0], 1).take(index)
    return Samples(_scaled(values, valid, centre, unit), valid, offsets)


def _scaled(values: Array, valid: Mask, centre: float, unit: float) -> Image:
    scaled = np.zeros(values.shape, np.float64)
    np.subtract(values, centre, out=scaled, where=valid, dtype=np.float64)
    scaled *= 1 / unit
    return np.clip(scaled, -LARGEST, LARGEST, out=scaled).astype(np.float32)
