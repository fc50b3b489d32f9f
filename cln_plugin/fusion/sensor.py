"""A result as the sensor would measure it: which PSF gives back the input, and how well it predicts."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ..core.arrays import Array, Image, Mask, inner
from ..numerics.holes import grow
from ..numerics.resampling import TYPICAL_BLUR, psf_weights
from .consensus import BRIGHTNESS_REACH
from .filters import local_mean, robust_size
from .samples import Samples
from .surface import Surface

# In the input's pixels.
SIGMAS = np.arange(0.25, 0.91, 0.025)
EDGE = 2
# A pixel is not scored if every result misses it by this many times the usual: cloud, or change.
OUTLIER = 5.0
PSF_REACH = 6.5  # in sigmas
# Of the nodes of a surface, which lie half a pixel apart.
EVERY, CENTRES = slice(None), slice(1, None, 2)


def fit_sensor(windows: Sequence[tuple[Image, Samples]]) -> tuple[tuple[float, float], float]:
    """From composites and the input: its PSF, and the noise that it has beside what they predict."""
    scored = [inner(~grow(~np.pad(own.valid, EDGE), EDGE), EDGE) for _, own in windows]

    def errors(psf: Sequence[float]) -> Iterator[tuple[Image, Mask]]:
        for (fine, own), valid in zip(windows, scored):
            yield own.values - _measured(fine, own.values.shape, psf, CENTRES), valid

    def misfit(psf: Sequence[float]) -> float:
        """Not of the finest detail: a composite shares the input's noise, and a narrow PSF fits that."""
        return sum(
            float(np.abs(local_mean(error, valid, 1) - local_mean(error, valid, 3))[valid].sum())
            for error, valid in errors(psf)
        )

    down = across = TYPICAL_BLUR
    if any(valid.any() for valid in scored):
        down = min(SIGMAS, key=lambda sigma: misfit((sigma, sigma)))
        across = min(SIGMAS, key=lambda sigma: misfit((down, sigma)))
        down = min(SIGMAS, key=lambda sigma: misfit((sigma, across)))
    noise = [
        (error - local_mean(error, valid, 1))[valid] for error, valid in errors((down, across))
    ]
    return (float(down), float(across)), robust_size(np.concatenate(noise))


def prediction_errors(results: Sequence[Array], date: Samples, psf: Sequence[float]) -> Array:
    """Each result's sum of squares, and then the count. The date's own brightness is allowed for."""
    errors = []
    for fine in results:
        error = date.values - Surface(_measured(fine, date.values.shape, psf)).at(date.offsets)
        errors.append((error - local_mean(error, date.valid, BRIGHTNESS_REACH))[date.valid])
    sizes = np.abs(errors)
    scored = sizes.min(axis=0) <= OUTLIER * robust_size(sizes.max(axis=0))
    return np.append((sizes[:, scored] ** 2).sum(axis=1), scored.sum())


def _measured(
    fine: Array, shape: Sequence[int], psf: Sequence[float], nodes: slice = EVERY
) -> Image:
    """At those nodes of a surface."""
    for pixels, sigma in zip(shape, psf):
        scale = len(fine) // pixels
        places = np.arange(2 * pixels + 1)[nodes, None] * scale / 2  # in fine pixels
        reach = math.ceil(PSF_REACH * sigma * scale)
        taps = places.astype(int) + np.arange(-reach, reach + 1)
        weights = psf_weights(taps + 0.5 - places, sigma * scale) * (taps >= 0) * (taps < len(fine))
        weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
        padded = np.pad(np.ascontiguousarray(fine), ((reach, reach + 1), (0, 0)))
        starts = taps[:, 0] + reach
        fine = np.transpose(
            [row @ padded[start:][: len(row)] for row, start in zip(weights, starts)]
        )
    return fine.astype(np.float32)
