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
SHARPNESS, SHARPNESS_RANGE = 15.0, (-0.15, 0.1)
QUIETNESS = 1.5

Overlay = dict[int, Samples]


def weighed(
    samples: Sequence[Views], placements: Sequence[Placement], findings: SeriesFindings
) -> SeriesFindings:
    overlays = [
        laid_over(views, views.window, placements, findings) for views in clearest(samples, WINDOWS)
    ]
    noise, drift = _usual_differences(overlays)
    sharpness, noises = _qualities(overlays, noise, drift)
    indices, contrast = [THE_INPUT, *findings.used], findings.levels.contrast
    sharper = np.array([sharpness.get(index, 0) for index in indices])
    noisier = np.array([noises.get(index, noise) for index in indices]) ** 2
    weights = np.exp(SHARPNESS * np.clip(sharper - np.median(sharper), *SHARPNESS_RANGE))
    weights /= (1 + noisier / np.median(noisier)) ** QUIETNESS
    # Their sum is then the number of equal dates that would average out as much noise.
    weights *= weights.sum() / (weights**2).sum()
    dates = list(findings.dates)
    for index, weight in zip(findings.used, weights[1:].tolist()):
        dates[index] = replace(
            dates[index], weight=weight, noise=noises.get(index, noise) * contrast
        )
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
    sizes = [list(map(robust_size, np.hstack(parts))) for parts in residuals.values()] or [[1, 1]]
    # The lower middle, because one of two dates may be all cloud.
    noise, drift = np.maximum(np.sort(sizes, axis=0)[(len(sizes) - 1) // 2], LEAST_NOISE)
    return float(noise), float(drift)


def _qualities(
    overlays: Sequence[Overlay], noise: float, drift: float
) -> tuple[dict[int, float], dict[int, float]]:
    """Each date's sharpness and noise, against a consensus in which all count alike."""
    sums: dict[int, Array] = defaultdict(lambda: np.array([0.0, 10.0]))
    residuals: dict[int, list[Array]] = defaultdict(list)
    for dates in overlays:
        found = consensus(list(dates.values()), noise, drift)
        surface = Surface(found.nodes)
        judge = Judge(surface, found.known, noise, drift)
        peaks = _peaks(surface.centres, found.known)
        for index, date in dates.items():
            _, fast, weights = judge.weigh(date, surface)
            weighted = weights * peaks / judge.usual
            sums[index] += (weighted * fast).sum(), (weighted * peaks).sum()
            residuals[index].append(fast[date.valid])
    return (
        {index: product / energy for index, (product, energy) in sums.items()},
        {
            index: max(robust_size(np.hstack(each)), LEAST_NOISE)
            for index, each in residuals.items()
        },
    )


def _peaks(image: Image, known: Mask) -> Image:
    """What the image would gain if its PSF's variance were one less, but for the slow part of that."""
    around = sum(np.roll(image, step, axis) for step in (-1, 1) for axis in (0, 1))
    peaks: Image = (2 * image - around / 2) * (blurred(known, 1) == 1)
    return peaks - blurred(peaks, BRIGHTNESS_REACH)
