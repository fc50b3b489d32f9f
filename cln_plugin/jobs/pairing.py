"""Which fine raster shows the ground of which coarse one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.errors import InputError
from ..core.window import Window
from ..raster.grid import Grid
from ..raster.reader import Reader
from ..raster.warp import covering_window
from .measured_band import MeasuredBand

MIN_OVERLAP = 20  # coarse pixels a side
SHAPE_TOLERANCE = 0.02
# A fine raster may fall this far short of the scale, as ASTER's 250 m does of MODIS's 926 m / 4.
LEAST_FINENESS = 0.75


class Pair(NamedTuple):
    coarse: MeasuredBand
    fine: MeasuredBand
    overlap: Window  # of the coarse grid

    @property
    def name(self) -> str:
        return f"{self.coarse.name} with {self.fine.name}"

    def fine_reader(self, scale: int) -> Reader:
        """The fine band on the grid that is `scale` times finer than the coarse one's."""
        return self.fine.physical.on(self.coarse.grid.finer(scale))


def fineness(coarse: MeasuredBand, fine: MeasuredBand) -> float | None:
    """How many times finer the second is, if that can be told without pairing them."""
    sizes = coarse.grid.pixel_metres, fine.grid.pixel_metres
    return sizes[0] / sizes[1] if sizes[0] and sizes[1] else None


def pair_fineness(pair: Pair) -> float:
    return fineness(pair.coarse, pair.fine) or pair.fine.grid.width / pair.coarse.grid.width


def find_pairs(coarse: Sequence[MeasuredBand], fine: Sequence[MeasuredBand]) -> list[Pair]:
    """By footprint, every date with every date. Rasters with no georeferencing pair in list order."""
    pairs = []
    if len(fine) in (1, len(coarse)):
        for one, other in zip(coarse, fine if len(fine) > 1 else [fine[0]] * len(coarse)):
            if not (one.grid.is_placed and other.grid.is_placed) and same_shape(
                one.grid, other.grid
            ):
                pairs.append(Pair(one, other, one.grid.whole))
    spans = {band: _latitudes(band) for band in (*coarse, *fine) if band.grid.is_placed}
    for one in filter(spans.__contains__, dict.fromkeys(coarse)):
        for other in filter(spans.__contains__, dict.fromkeys(fine)):
            # Relating two CRSs is slow, and most rasters of a long list are far apart.
            apart = spans[one][0] > spans[other][1] or spans[other][0] > spans[one][1]
            if apart and bool(one.grid.crs) == bool(other.grid.crs):
                continue
            overlap = covering_window(other.grid, one.grid)
            if min(overlap.width, overlap.height) >= MIN_OVERLAP:
                pairs.append(Pair(one, other, overlap))
    return pairs


def refuse_guide_as_truth(pair: Pair, guides: Sequence[Reader]) -> None:
    if any(is_same_band(guide, pair.fine.stored) for guide in guides):
        raise InputError(
            f"{pair.fine.name} is the truth and also a guide, so the result would be made from its "
            "own truth. Guide with other bands."
        )


def is_same_band(one: Reader, other: Reader) -> bool:
    """By its pixels, so that a copy under another name counts too."""
    if one.grid.whole != other.grid.whole:
        return False
    windows = one.grid.whole.spread(32, 3)
    first, second = (
        np.concatenate([reader.read(window).image() for window in windows])
        for reader in (one, other)
    )
    return bool(np.isfinite(first).any() and np.array_equal(first, second, equal_nan=True))


def same_shape(one: Grid, other: Grid) -> bool:
    across, down = (b / a for a, b in zip(one.whole[2:], other.whole[2:]))
    return math.isclose(across, down, rel_tol=SHAPE_TOLERANCE)


def _latitudes(band: MeasuredBand) -> tuple[float, float]:
    width, height = band.grid.whole[2:]
    north = band.grid.locate([(x * width / 4, y * height / 4) for x in range(5) for y in range(5)])[
        :, 1
    ]
    return north.min(), north.max()
