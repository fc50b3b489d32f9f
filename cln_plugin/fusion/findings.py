"""What a first pass finds out about a series of dates. All chunks share it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.transfer import transferable
from ..core.window import Window
from ..numerics.placement import Placement
from ..numerics.resampling import TYPICAL_BLUR

THE_INPUT = -1


@transferable
class ShiftField(NamedTuple):
    """From where the input shows a thing to where a date does: down and across, in input pixels."""

    nodes: Array  # 2 x rows x columns, from the input's corner
    step: int  # input pixels between them

    def over(self, window: Window) -> tuple[Array, Array]:
        return Placement(np.zeros(2), np.eye(2), self.nodes, self.step).centres(window)


@transferable
@dataclass(frozen=True)
class DateFindings:
    dropped: str = ""  # why the date is not used, as a clause
    same_as: int | None = None  # the date that it repeats, or THE_INPUT
    shifts: ShiftField | None = None
    gain: float = 1.0  # the input is near gain × date + offset
    offset: float = 0.0
    agreement: float = 0.0  # how well its detail correlates with the input's, outliers apart
    weight: float = 1.0  # sharp, quiet dates count for more

    @property
    def shift(self) -> tuple[float, float]:
        """Over the scene as a whole."""
        down, across = (0, 0) if self.shifts is None else self.shifts.nodes.mean(axis=(1, 2))
        return float(down), float(across)

    @property
    def shift_range(self) -> float:
        """By how much the shift varies over the scene."""
        return 0.0 if self.shifts is None else float(np.ptp(self.shifts.nodes, axis=(1, 2)).max())


@transferable
class Check(NamedTuple):
    """RMS errors, in the input's stored units, with which results predict dates left out of them."""

    fused: float
    single: float
    cubic: float
    dates: int  # how many were left out, one at a time


@transferable
class Levels(NamedTuple):
    """Scene-wide sizes, in the input's stored units."""

    centre: float = 0.0  # a typical value, which is taken out while the dates are worked on
    contrast: float = 1.0  # the RMS of the input's detail; the dates are worked on in this unit
    noise: float = 0.0  # by how much a date usually differs from the others, pixel by pixel
    drift: float = 0.0  # the same over several pixels, as weather and growth make it


@transferable
@dataclass(frozen=True)
class SeriesFindings:
    dates: list[DateFindings]  # in the order in which they were given
    used: list[int]  # in an order that their contents set, so that sums are rounded alike
    levels: Levels
    psf: tuple[float, float] = (TYPICAL_BLUR, TYPICAL_BLUR)  # sigma down and across
    noise: float = 0.0  # of the input about the composite, in its stored units
    weight: float = 1.0  # of the input, beside the dates'
    check: Check | None = None
