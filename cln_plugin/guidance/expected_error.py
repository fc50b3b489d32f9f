"""A result's expected error, as a mix of local energies: where there is detail, some is missed.

Lengths are in the sensor's pixels. Energies are float64, so that their squares fit in any units.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, Image, Mask
from ..core.block import Block
from ..core.window import Window
from ..numerics.placement import Placement
from ..numerics.relation import Relation
from .filters import gaussian, smoothed
from .link import Link, Pair, share_of
from .regression import WINDOW_REACH, Locality, local_slopes
from .scene import DETAIL_SIGMA, Scene, components, predicted

NEAR, WIDE = 0.8, 2.9  # the Gaussians over which energies are averaged
ENLARGING = gaussian(0.45)
REGRESSION = Locality(2.4, 0.03)


class Mix(NamedTuple):
    """What each energy adds to the variance, at a ratio of 4 and with nothing explained."""

    near_detail: float
    wide_detail: float
    slope: float
    ratio_power: float  # the variance grows as this power of 1 - 1 / ratio
    unexplained_power: float  # and of the share of the detail that the guides leave


class Calibration(NamedTuple):
    alone: Mix
    guided: Mix
    sentinel2: Mix
    holes: (
        float  # the variance grows by this, times the share of the pixels nearby that are missing
    )
    oversampled: float  # and by this factor for a band whose finest detail resampling has dulled


# As `benchmarks.uncertainty_fit` prints it. Fit it again when a bundled network changes.
CALIBRATION = Calibration(
    alone=Mix(
        near_detail=2.13, wide_detail=5.5, slope=0.0231, ratio_power=1.43, unexplained_power=0
    ),
    guided=Mix(
        near_detail=2.75, wide_detail=1.97, slope=0.0221, ratio_power=0.107, unexplained_power=0.559
    ),
    sentinel2=Mix(
        near_detail=1.41, wide_detail=0.492, slope=0.0316, ratio_power=0, unexplained_power=0.589
    ),
    holes=2.41,
    oversampled=1.64,
)


class DatesMix(NamedTuple):
    """How other dates change the variance that the band would have alone."""

    left: float  # the share of it that any number of dates leaves
    halving: float  # this many dates take away half of the rest
    scatter: float  # what the dates' own variance adds


# As `benchmarks.dates_uncertainty` prints them: for the input's date, and for a composite.
DATES_CALIBRATION = DatesMix(0.346, 0.295, 3.45), DatesMix(0.223, 0.284, 6.53)


class Guidance(NamedTuple):
    """One set of guides on the sensor's grid."""

    seen: Image  # regressors, as the band's sensor would see them
    present: Mask  # where all of them are
    trust: float


class Energies(NamedTuple):
    """Images on the sensor's grid, or their values at some of the output's pixels."""

    near_detail: Array
    wide_detail: Array
    unexplained: Array  # the share of the detail that the guides leave
    guided: Array  # the guides' say, from 0 to 1
    holes: Array


def at_sensor_spacing(band: Block, spacing: float, level: float | None) -> Block:
    """Averaged over the sensor's pixels, which count from the raster's corner. Zero where missing."""
    valid = band.valid[0]
    values = np.where(valid, band.values[0], level or 0).astype(np.float64) - (level or 0)
    if spacing == 1:
        return Block.of(values, band.window, valid)
    placement = Placement.parallel(spacing)
    window = placement.under(band.window)
    averager = Link(placement, band.window, window).averager()
    images: list[Array] = [values, valid.astype(np.float64)]
    totals, shares = map(averager, images)
    return Block.of(totals / np.maximum(shares, 1e-9), window, shares > 0)


def guidance_of(scene: Scene, relation: Relation) -> Guidance:
    features, sensor = relation.features, relation.sensor
    images = components(scene, relation.guides, features.centres, features.basis)
    images = np.concatenate([predicted(images, features, relation.weights)[None], images])
    present = scene.guide_mask(relation.guides)
    return seen_by(scene.link, sensor.psf, sensor.shift, images, present, relation.trust)


def seen_by(
    link: Link, psf: Pair, shift: Pair, guides: Image, present: Mask, trust: float = 1
) -> Guidance:
    sensor = link.sensor(psf, shift)
    shares = share_of(present, sensor)
    seen = sensor(np.where(present, guides, np.float32(0))) / np.maximum(shares, np.float32(1e-6))
    return Guidance(np.asarray(seen, np.float32), shares > 0.7, trust)


def energies(band: Block, guidances: Sequence[Guidance]) -> Energies:
    """Each set of guides takes over from those before it, where it is present and trusted."""
    values, valid = band.values[0], band.valid[0]
    detail = _detail(values, valid)
    left, say = np.zeros_like(detail), np.zeros_like(detail)
    for seen, present, trust in guidances:
        share = trust * (present & valid)
        left += share * (_residual(values, seen, present & valid) ** 2 - left)
        say += share * (1 - say)
    near, wide = (_mean(detail**2, valid, sigma) for sigma in (NEAR, WIDE))
    unexplained, holes = np.ones_like(detail), smoothed((~valid).astype(np.float32), NEAR)
    if guidances:
        after, before = (
            sum(smoothed(power, sigma, WINDOW_REACH) for sigma in (NEAR, WIDE))
            for power in (left, say * detail**2)
        )
        np.divide(after, before, out=unexplained, where=before > after)
        say = _mean(say, valid, DETAIL_SIGMA)
    return Energies(near, wide, unexplained, say, holes)


def squared_slope(result: Block, window: Window) -> Array:
    """For each pixel, its mean squared difference from its measured neighbours, along both axes."""
    valid = result.valid[0]
    values = np.where(valid, result.values[0], 0).astype(np.float64)
    total, count = np.zeros_like(values), np.zeros(values.shape, np.uint8)
    for before, after in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
        both = valid[before] & valid[after]
        squares = np.square(values[after] - values[before]) * both
        for side in (before, after):
            total[side] += squares
            count[side] += both
    return np.asarray((2 * total / np.maximum(count, 1))[window.within(result.window).slices])


def variance_terms(
    found: Energies, ratio: float, kind: str, oversampled: bool, calibration: Calibration
) -> tuple[Array, Array]:
    """The variance is the first, plus the second times `squared_slope`.

    `ratio` is the output's pixels along one of the sensor's, and `kind` names the guides' `Mix`.
    """
    level, per_slope = np.zeros_like(found.near_detail), np.zeros_like(found.near_detail)
    factor = (1 + calibration.holes * found.holes) * (calibration.oversampled if oversampled else 1)
    ratio = max(ratio, 1.3)
    for mix, say in (
        (calibration.alone, 1 - found.guided),
        (getattr(calibration, kind), found.guided),
    ):
        weight = np.maximum(say, 0) * factor * ((1 - 1 / ratio) / 0.75) ** mix.ratio_power
        weight *= found.unexplained**mix.unexplained_power
        level += weight * mix.near_detail * found.near_detail
        level += weight * mix.wide_detail * found.wide_detail
        per_slope += weight * mix.slope * ratio**2
    return level, per_slope


def with_dates(alone: Array, support: Array, scatter: Array, mix: DatesMix) -> Array:
    """The variance where `support` other dates lent detail, and disagreed by `scatter`."""
    support = np.maximum(support, 0).astype(np.float64)
    share = mix.left + (1 - mix.left) * mix.halving / (mix.halving + support)
    return np.asarray(
        alone * share + mix.scatter * np.minimum(support, 1) * scatter.astype(float) ** 2
    )


def _mean(image: Array, weights: Array, sigma: float) -> Array:
    weights = weights.astype(np.float64)
    total, share = (smoothed(each, sigma, WINDOW_REACH) for each in (image * weights, weights))
    return np.asarray(total / np.maximum(share, 1e-12))


def _detail(image: Array, valid: Mask) -> Array:
    return np.asarray((image - _mean(image, valid, DETAIL_SIGMA)) * valid)


def _residual(values: Array, regressors: Image, usable: Mask) -> Array:
    """The detail that a regression in a moving window leaves."""
    details = np.stack([_detail(image, usable) for image in regressors])
    details /= np.stack([np.sqrt(_mean(d * d, usable, REGRESSION.sigma)) for d in details]) + 1e-30
    target = _detail(values, usable)
    weights = usable.astype(np.float32)
    return np.asarray(target - sum(local_slopes(details, target, weights, REGRESSION) * details))
