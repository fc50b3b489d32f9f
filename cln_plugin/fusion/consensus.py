"""What the dates agree on: a robust fit of one surface to all their samples.

Values are in units of the scene's contrast. The first samples are the input's.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.arrays import Image, Mask
from ..numerics.holes import fill_holes
from .filters import TINY, blurred, local_mean, slopes
from .samples import Samples
from .surface import Splat, Surface, at_nodes

# The share of the ground's detail, by energy, that aliasing alone puts between two dates.
ALIASING = 0.1
# A date loses all its weight at about this many times the usual energy of disagreement.
OUTLIER = 10.0
# A pixel counts for half if its squared difference is this many times the usual, drift included.
IMPLAUSIBLE = 16.0
# A date's own brightness is followed over this reach, and its own small shifts over that.
BRIGHTNESS_REACH, FLOW_REACH = 3, 7
MOST_FLOW, FLOW_DAMPING = 0.3, 4.0
# In dates' worth of weight: how far a node leans on its neighbours, and on what it was.
NEIGHBOURS, INERTIA = 0.3, 0.02
HOLE_RIM = 2
MEDIAN_ROWS = 16


class Consensus(NamedTuple):
    nodes: Image  # of the surface
    weights: Image  # at the nodes
    residuals: Image  # at the nodes: the weighted sum of what the samples have over the surface
    support: Image  # for each pixel, the weight of the dates other than the input
    variance: Image  # for each pixel, of the samples about the surface
    known: Mask  # where some date has a sample


class Disagreement(NamedTuple):
    """Of one date with the surface."""

    slow: Image
    fast: Image
    weights: Image


def consensus(dates: Sequence[Samples], noise: float, drift: float) -> Consensus:
    """From their median, by two steps of back-projection. The dates' offsets are refined in place."""
    surface, known = median_surface(dates)
    judge = Judge(surface, known, noise, drift)
    first = _Sums(dates, surface, judge, _Flow(surface, known, judge.usual))
    surface = Surface(surface.nodes + first.brightening + _spread(*first.splat.totals()))
    del first
    last = _Sums(dates, surface, judge)
    variance = (blurred(last.energy, 1) + judge.usual) / (blurred(last.weight, 1) + 1)
    weights, residuals = last.splat.totals()
    return Consensus(
        surface.nodes + last.brightening, weights, residuals, last.support, variance, known
    )


def median_surface(dates: Sequence[Samples]) -> tuple[Surface, Mask]:
    """Between two middle values the input decides, so that no lone other date outvotes it."""
    first = dates[0]
    median = np.empty(first.values.shape, np.float32)
    count = np.zeros(median.shape, np.int16)
    for date in dates:
        count += date.valid
    for top in range(0, len(median), MEDIAN_ROWS):
        rows, above = slice(top, top + MEDIAN_ROWS), min(top, 1)
        around = slice(top - above, top + MEDIAN_ROWS + 1)
        stack = np.stack([_at_centres(date, around)[above:][:MEDIAN_ROWS] for date in dates], -1)
        stack.sort()
        low, high = (
            np.take_along_axis(stack, middle[..., None], -1)[..., 0]
            for middle in ((count[rows] - 1) // 2, count[rows] // 2)
        )
        raised = np.maximum(first.values[rows], low)
        nearest = np.minimum(raised, high)
        median[rows] = np.where(first.valid[rows], nearest, (low + high) / 2)
    known = count > 0
    return Surface(at_nodes(fill_holes(median, known, HOLE_RIM))), known


def detail_energy(image: Image, valid: Mask) -> Image:
    """The local mean square of what a slight blur takes away. It looks two pixels far."""
    return local_mean((image - local_mean(image, valid, 1)) ** 2, valid, 1)


class Judge:
    """Weighs a date pixel by pixel, against how much the dates usually differ on such ground."""

    def __init__(self, surface: Surface, known: Mask, noise: float, drift: float) -> None:
        self.usual = noise**2 + ALIASING * detail_energy(surface.centres, known) + TINY
        self._per_fast = 1 / self.usual
        self._per_slow = 1 / (IMPLAUSIBLE * (self.usual + drift**2))

    def weigh(self, date: Samples, surface: Surface) -> Disagreement:
        valid = date.valid.astype(np.float32)
        residual = date.values - surface.at(date.offsets)
        plausible = valid / (1 + np.minimum(residual**2 * self._per_slow, 1e6) ** 2)
        slow = local_mean(residual, plausible, BRIGHTNESS_REACH)
        fast = residual - slow
        excess = np.minimum(local_mean(fast**2, valid, 1) * self._per_fast, 1e6)
        outlying = excess * (1 / OUTLIER)
        return Disagreement(slow, fast, plausible / (1 + outlying + outlying**2 * outlying))


class _Sums:
    """Over all dates, of their weighted disagreements with a surface."""

    def __init__(
        self, dates: Sequence[Samples], surface: Surface, judge: Judge, flow: _Flow | None = None
    ) -> None:
        shape = surface.centres.shape
        self.splat = Splat(shape)
        self.weight, self.support, self.energy, slow = np.zeros((4, *shape), np.float32)
        for date in dates:
            found = judge.weigh(date, surface)
            if flow:
                flow.follow(date, found)
            if date is not dates[0]:
                self.support += found.weights
            weights = found.weights * date.weight
            self.splat.add(found.fast, weights, date.offsets)
            self.weight += weights
            self.energy += weights * found.fast**2
            slow += weights * found.slow
        self.brightening = at_nodes(slow / (self.weight + INERTIA))


class _Flow:
    """One step of Lucas and Kanade's optical flow, for shifts that vary within tens of pixels."""

    def __init__(self, surface: Surface, known: Mask, usual: Image) -> None:
        self._slopes = slopes(surface.centres) * (blurred(known, 1) == 1)
        self._weighted = self._slopes / usual
        down, across = blurred(self._weighted * self._slopes, FLOW_REACH) + FLOW_DAMPING
        mixed = blurred(self._weighted[0] * self._slopes[1], FLOW_REACH)
        determinant = np.maximum(down * across - mixed**2, FLOW_DAMPING**2)
        self._diagonal, self._mixed = np.stack([across, down]) / determinant, mixed / determinant

    def follow(self, date: Samples, found: Disagreement) -> None:
        pull = blurred(self._weighted * (found.weights * found.fast), FLOW_REACH)
        flow = self._diagonal * pull - self._mixed * pull[::-1]
        np.clip(flow, -MOST_FLOW, MOST_FLOW, out=flow)
        date.offsets[:] += flow
        found.fast[:] -= (flow * self._slopes).sum(axis=0)


def _at_centres(date: Samples, rows: slice) -> Image:
    """To first order, by the date's own slopes. NaN where it has no sample."""
    values = np.where(date.valid[rows], date.values[rows], np.float32("nan"))
    down, across = slopes(values) * date.offsets[:, rows]
    step = down + across
    return np.asarray(values - np.where(np.isnan(step), np.float32(0), step))


def _spread(weights: Image, residuals: Image) -> Image:
    """The mean residual at each node. One that has few samples follows its neighbours."""
    around = blurred(residuals, 1) / (blurred(weights, 1) + INERTIA)
    return (residuals + NEIGHBOURS * around) / (weights + NEIGHBOURS)
