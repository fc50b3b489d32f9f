"""Hold a result within its band's bounds, smoothly and without moving its mean.

A bare clip would leave a rim of exact zeros along every shore, and add light that was not there.
Instead, a value that has gone more than half-way from the lowest measurement around it to the
bound is bent, so that it never gets there. What that adds is taken from the ground around it.
"""

from __future__ import annotations

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, Mask
from .holes import grow

# Shares of the way from a bound to the nearest measurement: where bending starts, and where it ends.
KNEE, FLOOR = 0.5, 0.2
# Input pixels from which a fine value can still affect the result.
REACH = 2


class Footprints(NamedTuple):
    """The fine pixels of each input pixel, at any ratio.

    Input row i has the fine rows from `rows[i]` up to `rows[i + 1]`, and likewise the columns.
    """

    rows: Array
    columns: Array

    @classmethod
    def of_blocks(cls, shape: tuple[int, ...], scale: int) -> Footprints:
        return cls(*(np.arange(length + 1) * scale for length in shape))

    @classmethod
    def of_positions(cls, shape: tuple[int, ...], rows: Array, columns: Array) -> Footprints:
        """From where the fine rows and columns lie, in rising order. Input pixel i is centred on i."""
        return cls(
            *(
                np.searchsorted(positions, np.arange(length + 1) - 0.5)
                for length, positions in zip(shape, (rows, columns))
            )
        )

    def with_empty_rim(self) -> Footprints:
        """For an input that has one more pixel on every side."""
        return Footprints(*(np.pad(edges, 1, mode="edge") for edges in self))

    def extremes(self, fine: Array, pick: np.ufunc) -> Array:
        """The least or greatest value of each footprint. That of an empty one means nothing."""
        for axis, edges in enumerate(self):
            members, _ = _members(edges)
            fine = reduce(pick, (fine.take(nth, axis) for nth in members))
        return fine

    def pixels(self, rows: Array, columns: Array, width: int) -> tuple[Array, Mask]:
        """Flat indices, with a column for each of these footprints, and which are no padding."""
        down, inside_down = (array.take(rows, 1)[:, None] for array in _members(self.rows))
        across, inside_across = (array.take(columns, 1) for array in _members(self.columns))
        shape = (-1, len(rows))
        inside: Array = inside_down & inside_across
        return (down * width + across).reshape(shape), inside.reshape(shape)


class _Limit(NamedTuple):
    """One bound, at each input pixel. An upper bound is a lower one for the negated values."""

    sign: int
    knee: Array
    floor: Array


def hold_within(
    fine: Array,
    measured: Array,
    bounds: tuple[float, float],
    footprints: Footprints,
    *,
    keep_each_mean: bool = False,
    whole: bool = False,
) -> None:
    """Change `fine` in place. `measured` is the input, with NaN wherever it is missing.

    The sum is kept within a few input pixels, and with `keep_each_mean` within each. Values that
    are to be `whole` also stay a count away from a bound that the input stays away from. Where the
    input itself passes a bound, the result may go as far as the input, and no further.

    For the same result in any window, both images must cover `REACH` more input pixels on every
    side, and `measured` one more than that, whose footprints may be empty.
    """
    if not fine.size:
        return
    covered = np.outer(*(np.diff(edges) > 0 for edges in footprints)) & ~np.isnan(measured)
    limits, crossed = [], np.zeros(measured.shape, bool)
    for sign, bound, pick in ((1, bounds[0], np.fmin), (-1, -bounds[1], np.fmax)):
        if not math.isfinite(bound):
            continue
        bound = math.ceil(bound) if whole else bound
        widest_room = float(np.fmax.reduce(sign * measured, axis=None)) - bound
        highest_knee = bound + max(KNEE * widest_room, whole)
        # Written so that a NaN leads to the closer look.
        if not sign * float(fine.min() if sign > 0 else fine.max()) >= highest_knee:
            limits.append(_limit(measured, sign, bound, whole))
            crossed |= covered & (sign * footprints.extremes(fine, pick) < limits[-1].knee)
    if not crossed.any():
        return

    touched = np.flatnonzero(crossed if keep_each_mean else grow(crossed) & covered)
    rows, columns = np.divmod(touched, measured.shape[1])
    index, inside = footprints.pixels(rows, columns, fine.shape[1])
    values = fine.take(index).astype(np.result_type(fine, measured), copy=False)

    def each(coarse: Array) -> Array:
        return coarse.take(touched)

    def totals(stack: Array) -> Array:
        coarse = np.zeros(measured.shape, values.dtype)
        coarse.put(touched, reduce(np.add, stack * inside))
        return coarse

    def shared(coarse: Array) -> Array:
        return coarse if keep_each_mean else with_neighbours(coarse, np.add, 0)

    bent = values
    for sign, knee, floor in limits:
        bent = sign * _bent(sign * bent, each(knee), each(floor))
    added, result = totals(bent - values), bent
    for sign, _, floor in limits:
        # Each pixel gives in proportion to what it has to spare, so bright land pays for dark water.
        spare = sign * bent - each(floor)
        owed, available = np.maximum(sign * added, 0), shared(totals(spare))
        share = shared(np.divide(owed, available, out=np.zeros_like(owed), where=available > 0))
        result = np.maximum(sign * result - np.minimum(each(share), 1) * spare, each(floor)) * sign
    fine.put(index, result)


def _limit(measured: Array, sign: int, bound: float, whole: bool) -> _Limit:
    nearest = with_neighbours(sign * measured, np.fmin, np.nan)
    base = np.minimum(nearest, float(bound))
    room = nearest - base
    clearance = np.maximum(FLOOR * room, np.minimum(room, int(whole)))
    return _Limit(sign, base + np.maximum(KNEE * room, clearance), base + clearance)


def _bent(values: Array, knee: Array, floor: Array) -> Array:
    """Unchanged down to the knee. From there, with no kink, ever closer to the floor."""
    span = knee - floor
    depth = np.minimum(values - knee, 0) / np.where(span > 0, span, 1)
    return np.where(values < knee, floor + span * np.exp(depth), values)


def with_neighbours(image: Array, combine: np.ufunc, beyond: float) -> Array:
    """Each pixel combined with its eight neighbours."""
    padded = np.pad(image, 1, constant_values=beyond)
    tall = combine(combine(padded[:-2], padded[1:-1]), padded[2:])
    return np.asarray(combine(combine(tall[:, :-2], tall[:, 1:-1]), tall[:, 2:]))


def _members(edges: Array) -> tuple[Array, Mask]:
    """A column of fine pixels for each input pixel along an axis. A short one repeats its last."""
    members = edges[:-1] + np.arange(max(np.diff(edges).max(), 1))[:, None]
    ends = edges[1:]
    last = np.maximum(ends - 1, 0)
    return np.minimum(members, last), members < ends
