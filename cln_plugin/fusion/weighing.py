"""How much the dates usually differ, and how much each of them counts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.arrays import Array, Image, Mask
from ..numerics.placement import Placement
from .consensus import BRIGHTNESS_REACH, Judge, consensus, median_surface
from .filters import blurred, local_mean, robust_size
from .findings import THE_INPUT, SeriesFindings
from .overlay import clearest, laid_over
from .samples import Samples, Views
from .surface import Surface

WINDOWS = 9
# As a share of the contrast: made-up ground may have no noise at all.
LEAST_NOISE = 0.01
# A date's weight grows as exp(SHARPNESS × s), where s is by how much less than the usual date's the
# variance of its PSF is, in square pixels. A sensor is blurrier towards the edge of its swath.
SHARPNESS, SHARPNESS_RANGE = 18.0, (-0.15, 0.1)
# As a share of the contrast. A date differs by this much just by looking where no other did.
HARMLESS = 0.15

Overlay = dict[int, Samples]


def weighed(
    samples: Sequence[Views], placements: Sequence[Placement], findings: SeriesFindings
) -> SeriesFindings:
    overlays = [
        laid_over(views, views.window, placements, findings) for views in clearest(samples, WINDOWS)
    ]
    noise, drift = _usual_differences(overlays)
    qualities = _qualities(overlays, noise, drift)
    usual = np.median(list(qualities.values()) or [np.array([0, 1, 1])], axis=0)
    contrast = findings.levels.contrast
    sharpness, noises, drifts = np.transpose(
        [qualities.get(index, usual) for index in (THE_INPUT, *findings.used)]
    )
    weights = np.exp(SHARPNESS * np.clip(sharpness - usual[0], *SHARPNESS_RANGE))
    for sizes, usual_size in ((noises, usual[1]), (drifts, usual[2])):
        weights /= sizes**2 + usual_size**2 + HARMLESS**2
    # Their sum is then the number of equal dates that would average out as much noise.
    weights *= weights.sum() / (weights**2).sum()
    dates = list(findings.dates)
    for index, weight in zip(findings.used, weights[1:].tolist()):
        dates[index] = replace(dates[index], weight=weight)
    levels = findings.levels._replace(noise=noise * contrast, drift=drift * contrast)
    return replace(findings, dates=dates, levels=levels, weight=float(weights[0]))


def _usual_differences(overlays: Sequence[Overlay]) -> tuple[float, float]:
    """From the dates' median: pixel by pixel, and over several pixels."""
    residuals: dict[int, list[Array]] = defaultdict(list)
    for dates in overlays:
        surface, _ = median_surface(list(dates.values()))
        for index, date in list(dates.items())[1:]:
            residual = date.values - surface.at(date.offsets)
            slow = local_mean(residual, date.valid, BRIGHTNESS_REACH)
            residuals[index].append(np.stack([residual - slow, slow])[:, date.valid])
    sizes = list(map(_sizes, residuals.values())) or [[1.0, 1.0]]
    # The lower middle, because one of two dates may be all cloud.
    noise, drift = np.sort(sizes, axis=0)[(len(sizes) - 1) // 2]
    return float(noise), float(drift)


def _qualities(overlays: Sequence[Overlay], noise: float, drift: float) -> dict[int, Array]:
    """Each date's sharpness, noise and drift, against a consensus in which all count alike."""
    sums: dict[int, Array] = defaultdict(lambda: np.array([0.0, 10.0]))
    residuals: dict[int, list[Array]] = defaultdict(list)
    for dates in overlays:
        found = consensus(list(dates.values()), noise, drift)
        surface = Surface(found.nodes)
        judge = Judge(surface, found.known, noise, drift)
        peaks = _peaks(surface.centres, found.known)
        for index, date in dates.items():
            slow, fast, weights = judge.weigh(date, surface)
            weighted = weights * peaks / judge.usual
            sums[index] += (weighted * fast).sum(), (weighted * peaks).sum()
            residuals[index].append(np.stack([fast, slow])[:, date.valid])
    return {
        index: np.array([product / energy, *_sizes(residuals[index])])
        for index, (product, energy) in sums.items()
    }


def _sizes(residuals: Sequence[Array]) -> list[float]:
    """Of the fast and of the slow, from all windows."""
    return [max(robust_size(each), LEAST_NOISE) for each in np.hstack(residuals)]


def _peaks(image: Image, known: Mask) -> Image:
    """What the image would gain if its PSF's variance were one less, but for the slow part of that."""
    around = sum(np.roll(image, step, axis) for step in (-1, 1) for axis in (0, 1))
    peaks: Image = (2 * image - around / 2) * (blurred(known, 1) == 1)
    return peaks - blurred(peaks, BRIGHTNESS_REACH)
