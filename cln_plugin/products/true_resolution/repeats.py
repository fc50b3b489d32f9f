"""Enlargement by nearest neighbour: blocks of equal pixels, all of about one size."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from ...core.arrays import Array
from ...core.resolution import Axis, Lattice, Pair
from ...numerics.lattice import places
from .samples import Lines, Sample, Samples

LEAST_RUNS = 40
# Flat ground in rounded values also gives runs, but they end in a jump of a step or two.
CLEAR_JUMP = 2.5
# The share of runs that must have the two commonest lengths.
REGULAR = 0.8
# Gridding a swath repeats up to a sixth of the pixels, and that is no enlargement.
LEAST_BLOCK = 1.22
MOST_STRAY_EDGES = 0.005


def block_size(windows: Sequence[Sample]) -> Pair:
    """The mean size of the blocks, which may lie at an angle to the grid. (1, 1) if there are none."""
    down, across = (_straight_spacing(windows[0].lines(axis)) for axis in (0, 1))
    if max(down, across) < LEAST_BLOCK or min(down, across) < 1:
        down, across = (_run_length(windows, axis) for axis in (0, 1))
        if max(down, across) > 2.2 * min(down, across):
            return 1.0, 1.0
    return (down, across) if max(down, across) >= LEAST_BLOCK else (1.0, 1.0)


def slanted_size(windows: Sequence[Sample], runs: Pair) -> Pair:
    """Runs cut across the corners of slanted blocks, so scale them to the blocks' true area."""
    pixels = first_pixels = 0
    for window in windows:
        image = window.pixels
        here = image[1:, 1:-1]
        earlier = np.stack([image[1:, :-2], image[:-1, :-2], image[:-1, 1:-1], image[:-1, 2:]])
        known = np.isfinite(earlier + here).all(axis=0)
        pixels += int(known.sum())
        first_pixels += int((known & (earlier != here).all(axis=0)).sum())
    # Flat ground and coarse rounding merge blocks, and would make them seem far larger.
    growth = math.sqrt(pixels / max(first_pixels, 1) / (runs[0] * runs[1]))
    return (runs[0] * growth, runs[1] * growth) if 1 < growth < 1.15 else runs


def repeat_lattice(samples: Samples, block: Pair) -> Lattice | None:
    """The blocks' edges, if they run straight through the whole raster."""
    axes = []
    for axis, size in enumerate(block):
        lines = [window.lines(axis) for window in samples.windows]
        found: Axis | None = Axis()
        if size > 1.02:
            # Slanted blocks have edges at nearly every place, and need no strip to be read.
            if len(_edges(lines[0])) > 1.15 * lines[0].pixels.shape[1] / size + 2:
                return None
            edges = np.concatenate([_edges(each) for each in (samples.strip(axis), *lines)])
            found = _fit(np.unique(edges), size)
        if found is None or any(_strays(each, found) > MOST_STRAY_EDGES for each in lines):
            return None
        axes.append(found)
    return Lattice("nearest", (axes[0], axes[1]))


def _straight_spacing(lines: Lines) -> float:
    """The even spacing of the only places at which the lines change, or 0."""
    changes = _changes(lines)
    gaps = np.diff(np.flatnonzero(changes))
    if len(gaps) < 8 or np.median(changes[changes > 0]) < 8 or np.ptp(gaps) > 1:
        return 0
    return float(gaps.mean())


def _run_length(windows: Sequence[Sample], axis: int) -> float:
    every, clear = [], []
    for window in windows:
        lines = window.lines(axis).pixels
        jumps = np.abs(np.diff(lines[:: max(len(lines) // 64, 1)], append=np.nan)).ravel()
        ends = np.flatnonzero(jumps != 0)  # NaN ends a run too, which then does not count
        at_ends = jumps[ends]
        smaller = np.minimum(at_ends[:-1], at_ends[1:])
        every.append(np.diff(ends)[smaller > 0])
        clear.append(np.diff(ends)[smaller > CLEAR_JUMP * window.step])
    runs, least = np.concatenate(clear), 1.0
    if len(runs) < 5 * LEAST_RUNS:
        # Rounding alone leaves more runs of one pixel than of any other length.
        runs, least = np.concatenate(every), 1.8
    if len(runs) < LEAST_RUNS:
        return 1.0
    counts = np.bincount(runs, minlength=3)
    shorter = int((counts[:-1] + counts[1:]).argmax())
    usual = runs[(runs == shorter) | (runs == shorter + 1)]
    length = float(usual.mean())
    # Neighbouring blocks that happen to be equal make one run of twice or thrice the length.
    multiples = np.rint(runs / length)
    regular = (multiples >= 1) & (np.abs(runs - multiples * length) < np.minimum(multiples, 1.5))
    if length < least or len(usual) < 0.25 * len(runs) or regular.mean() < REGULAR:
        return 1.0
    # Under two pixels every length is a multiple, so there must be few long runs.
    return length if length >= 1.8 or len(usual) > 0.93 * len(runs) else 1.0


def _changes(lines: Lines) -> Array:
    """How many of the lines change between each pixel and the next."""
    return np.asarray((np.abs(np.diff(lines.pixels)) > 0).sum(axis=0))


def _edges(lines: Lines) -> Array:
    return np.flatnonzero(_changes(lines)) + lines.start + 1


def _strays(lines: Lines, axis: Axis) -> float:
    """The share of the changes that lie inside blocks."""
    pixels = range(lines.start, lines.start + lines.pixels.shape[1])
    inside = np.diff(np.floor(places(axis, pixels) + 0.5)) == 0
    changes = _changes(lines)
    return float(changes[inside].sum() / max(changes.sum(), 1))


def _fit(edges: Array, size: float) -> Axis | None:
    """The even spacing that gives these edges when it is rounded to whole pixels."""
    if len(edges) < 4:
        return None
    length = 2 ** math.ceil(math.log2(8 * edges[-1]))
    strength = np.abs(np.fft.fft(np.bincount(edges), length))
    # A period under two pixels and its alias are equally strong, so both sides of 0.5 are tried.
    for least, most in ((0.9 / size, min(1.1 / size, 0.5)), (max(0.9 / size, 0.5), 1.1 / size)):
        bins = np.arange(math.floor(least * length), min(math.ceil(most * length) + 1, length))
        if least > most or not len(bins):
            continue
        near = length / (bins[strength[bins].argmax()] + np.linspace(-1, 1, 101))
        periods = np.append(float(Fraction(near[50]).limit_denominator(12)), near)
        offsets = np.sort(edges % periods[:, None], axis=1)
        gaps = np.diff(offsets, axis=1, append=offsets[:, :1] + periods[:, None])
        spreads = periods - gaps.max(axis=1)
        best = 0 if spreads[0] < 0.999 else int(spreads.argmin())
        if spreads[best] < 1.02:
            middle = offsets[best, gaps[best].argmax()] - spreads[best] / 2
            return Axis(float(periods[best]), float(middle % periods[best]))
    return None
