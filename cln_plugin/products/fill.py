"""Telling fill from measurements, on a sample of a band."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, Mask
from ..core.fill_rule import FillRule
from ..numerics.fill import (
    CLEARANCE,
    CLIFF,
    JITTER,
    LEAST_AREA,
    MARKERS,
    NEGATIVE_MARKERS,
    SMEAR,
    Edges,
    edges_of,
    in_areas,
    one_of,
)
from ..numerics.holes import grow
from .classes import are_whole

# An area with fewer edges than this in the sample is left to be judged where it lies.
LEAST_EDGES = 24
# So many equal pixels with hardly an edge are the inside of a collar.
WIDE_AREA = 2000
# Landsat's older reflectance products move saturated pixels to these.
SATURATION_CODES = (16000, 20000)
MOST_VALUES = 12
LEAST_TEXTURE = 16
# Statistics are taken from about this many pixels.
ENOUGH = 4000


class FlatArea(NamedTuple):
    """All the areas of one value."""

    level: float
    is_wide: bool
    edges: Edges


class Ground(NamedTuple):
    """The data, without its areas of one value."""

    least: float
    dark: float  # the tenth percentile
    median: float
    most: float
    is_continuous: bool  # so that two values are not equal by chance
    is_whole: bool

    @property
    def span(self) -> float:
        return self.most - self.least

    @property
    def clear_of_zero(self) -> float:
        """Data that slopes down to zero passes below this. Whole numbers go by way of 1."""
        return max(self.least / 2, 2 * self.is_whole) if self.least > 0 else math.inf

    def passes_through(self, level: float) -> bool:
        """Such data would cross the level, and neither stop at it nor stay on it."""
        return self.is_continuous and self.least < level < self.most


def fill_rule(values: Array, valid: Mask, measured: Collection[float] = ()) -> FillRule:
    """From a sample. The values in `measured` are no fill, whatever the pixels show."""
    doubted = (0, 255) if values.dtype == np.uint8 else (0,)
    rule = FillRule(doubted=doubted, measured=tuple(measured))
    if not valid.any():
        return rule
    values = _without_jitter(values, valid)
    markers, whole = one_of(values, _markers_within(values[valid])), are_whole(values[valid])
    # Fill of another value may have more edges than the data has, but is then the commonest.
    ordinary, commonest = valid & ~markers, values == _commonest(values[valid])
    steps = _steps(values, ordinary & ~commonest)
    medians = [float(np.median(each)) for each in (steps, _steps(values, ordinary)) if each.size]
    step, textured = max(min(medians, default=0), float(whole)), steps.size >= LEAST_TEXTURE
    rule = replace(rule, typical_step=step, any_value=textured and not _is_repeated(values, valid))

    if rule.any_value and (codes := _outlying_codes(values[valid], rule.measured)):
        rule, valid = replace(rule, everywhere=codes), valid & ~one_of(values, codes)

    suspects, texture = markers, values[:, 1:][_changes(values, valid) & ~markers[:, 1:]]
    if textured and texture.size:
        low, high, highest = np.percentile(texture[_thinned(texture)], (30, 70, 99))
        suspects = (
            markers | commonest | (values < low - CLIFF * step) | (values > high + CLIFF * step)
        )
        rule = replace(rule, high=float(highest) + CLEARANCE * step)
    areas = _flat_areas(values, valid, suspects & ~one_of(values, rule.measured), rule)

    data = valid & ~one_of(values, [area.level for area in areas])
    ground = _ground(values, valid, data, textured, whole)
    if ground is None:
        return replace(rule, in_areas=tuple(area.level for area in areas))
    rule = replace(rule, low=ground.least - CLEARANCE * step, high=ground.most + CLEARANCE * step)
    for area in areas:
        rule = _with_verdict(rule, area, ground)
    if ground.passes_through(0) and 0 not in (*rule.values, *rule.measured):
        rule = replace(rule, in_areas=(*rule.in_areas, 0))
    return replace(rule, clear_of_zero=ground.clear_of_zero)


def _outlying_codes(pixels: Array, measured: Collection[float]) -> tuple[float, ...]:
    """A few recurring values beyond a gap wider than all the data, even if they form no area."""
    levels, counts = _histogram(pixels)
    if len(levels) < LEAST_TEXTURE:
        return ()
    levels, ends = levels.astype(float), min(MOST_VALUES, len(levels) // 4)
    span = np.ptp(levels[ends:-ends]) * len(levels) / (len(levels) - 2 * ends)
    gaps = np.flatnonzero(np.diff(levels) > 1.25 * span)
    below, above = gaps[gaps < ends], gaps[gaps >= len(levels) - 1 - ends]
    outlying = np.ones(len(levels), bool)
    outlying[below.max(initial=-1) + 1 : above.min(initial=len(levels)) + 1] = False
    codes = levels[outlying & (counts >= LEAST_AREA)].tolist()
    return tuple(code for code in codes if code not in (*measured, *SATURATION_CODES))


def _histogram(pixels: Array) -> tuple[Array, Array]:
    """Each value that occurs, and how often. For 16-bit values, counting is quicker than sorting."""
    if pixels.dtype.kind == "f" or pixels.itemsize > 2 or not pixels.size:
        return np.unique(pixels, return_counts=True)
    least = int(pixels.min())
    counts = np.bincount(pixels.astype(np.intp) - least)
    return np.flatnonzero(counts) + least, counts[counts > 0]


def _without_jitter(values: Array, valid: Mask) -> Array:
    if values.dtype.kind != "f":
        return values
    values = np.where(valid, values, 0)
    nearest = np.rint(values)
    return np.where(np.abs(values - nearest) < JITTER * np.abs(nearest), nearest, values)


def _changes(values: Array, among: Mask) -> Mask:
    """Whether each pixel and the one to its right are both among these, and differ."""
    return np.asarray(among[:, 1:] & among[:, :-1] & (values[:, 1:] != values[:, :-1]))


def _is_repeated(values: Array, valid: Mask) -> bool:
    """Enlarged by nearest neighbour, so that any hot spot is an area of one value."""
    changes = _changes(values, valid)
    alone = changes[:, 1:] & changes[:, :-1]
    return bool(np.count_nonzero(alone) <= np.count_nonzero(changes) / 100)


def _thinned(pixels: Array) -> slice:
    return slice(None, None, len(pixels) // ENOUGH | 1)


def _commonest(pixels: Array) -> float:
    levels, counts = np.unique(pixels[_thinned(pixels)], return_counts=True)
    return float(levels[counts.argmax()])


def _steps(values: Array, among: Mask) -> Array:
    """Between neighbours that differ. Scattered lights have none, so each is held against the next."""
    pairs = _changes(values, among)
    left, right = values[:, :-1][pairs], values[:, 1:][pairs]
    if len(left) < LEAST_TEXTURE:
        left, right = values[among][:-1], values[among][1:]
    steps = np.abs(right[_thinned(left)] - left[_thinned(left)].astype(float))
    return np.asarray(steps[steps > 0])


def _markers_within(values: Array) -> list[int]:
    least, most = (values.min().item(), values.max().item()) if values.size else (0, 0)
    return [marker for marker in MARKERS if least <= marker <= most]


def _ground(values: Array, valid: Mask, data: Mask, textured: bool, whole: bool) -> Ground | None:
    """It is taken from away from where fill may have been smeared into the data."""
    beside = valid & ~data
    inland = data & ~grow(beside, SMEAR) if beside.any() else data
    ground = values[inland if np.count_nonzero(inland) > np.count_nonzero(data) / 4 else data]
    lone_markers = [marker for marker in _markers_within(ground) if marker in NEGATIVE_MARKERS]
    ground = ground[~one_of(ground, lone_markers)]
    if not ground.size:
        return None
    least, dark, median, most = np.percentile(
        ground[_thinned(ground)], (0.2, 10, 50, 99.8)
    ).tolist()
    pairs = np.count_nonzero(data[:, 1:] & data[:, :-1])
    rarely_equal = bool(np.count_nonzero(_changes(values, data)) > 0.7 * pairs)
    return Ground(least, dark, median, most, textured and not whole and rarely_equal, whole)


def _flat_areas(values: Array, valid: Mask, suspects: Mask, rule: FillRule) -> list[FlatArea]:
    """Those that may be fill, the largest first."""
    areas = in_areas(values, suspects & valid)
    if not areas.any():
        return []
    edges = edges_of(values, valid, areas)
    on_data = ~np.isin(edges.level + edges.step, (0, 65535, *NEGATIVE_MARKERS))
    edges = Edges(*(column[on_data] for column in edges))
    levels, sizes = np.unique(values[areas], return_counts=True)
    owner = np.searchsorted(levels, edges.level)
    sides = np.bincount(owner, minlength=len(levels))
    cliffs = np.bincount(owner, edges.are_cliffs(rule), len(levels))
    wide = (sizes >= WIDE_AREA) & (sizes > 4 * sides)
    walled = (sizes >= LEAST_AREA) & (cliffs > sides / 2)
    large = rule.any_value or len(levels) <= 2 or sizes > 4 * np.median(sizes)
    chosen = np.flatnonzero(((wide | walled) & large) | np.isin(levels, MARKERS))
    return [
        FlatArea(levels[n].item(), wide[n], Edges(*(column[owner == n] for column in edges)))
        for n in chosen[np.argsort(-sizes[chosen], kind="stable")][:MOST_VALUES]
    ]


def _with_verdict(rule: FillRule, area: FlatArea, ground: Ground) -> FillRule:
    level, outside = area.level, not rule.low <= area.level <= rule.high
    if not (outside or level in MARKERS):
        return rule
    # No sensor saturates so far beneath all that it measures.
    far_below = outside and ground.dark - level > ground.most - ground.dark
    if len(area.edges.step) < LEAST_EDGES:
        if not (area.is_wide and level < ground.least):
            return rule
    elif far_below:
        rule = replace(rule, smeared=rule.smeared or _sloping(area.edges) > 0.7)
    elif not _stands_apart(area, rule, ground):
        # If only the darkest few pixels reach it, it may be the value of a collar as well.
        reach = max(2 * (ground.median - ground.dark), CLEARANCE * rule.typical_step)
        rare = level < min(ground.least, ground.dark - reach)
        if rare and (outside or not ground.is_continuous):
            return rule
        return replace(rule, measured=(*rule.measured, level))
    if outside:
        return replace(rule, everywhere=(*rule.everywhere, level))
    return replace(rule, in_areas=(*rule.in_areas, level))


def _stands_apart(area: FlatArea, rule: FillRule, ground: Ground) -> bool:
    edges, sloping = area.edges, _sloping(area.edges)
    step = np.median(np.abs(edges.step))
    walled = edges.are_cliffs(rule).mean() >= 0.7
    if ground.passes_through(area.level):
        return bool(walled or sloping < 0.75)
    if not walled:
        # The sea is a few counts above a collar of zeros, which is less than a step on land.
        at_sea = area.level == 0 and ground.clear_of_zero <= step <= 1.5 * ground.dark
        high = step > 2 * rule.typical_step or (at_sea and area.is_wide)
        return bool(sloping < 0.6 and high and area.level < ground.most)
    if sloping < 0.75:
        return True
    # Night lights are cut off at a threshold, which makes a small cliff.
    return bool(step > ground.span / 4 and area.level not in SATURATION_CODES)


def _sloping(edges: Edges) -> float:
    """The share of edges beyond which the values go on the way they began. Beside fill it is half."""
    goes_on = np.sign(edges.step * edges.onward)
    return float((np.count_nonzero(goes_on > 0) + 1) / (np.count_nonzero(goes_on) + 2))
