"""A date that is only the input, reprojected. It has no new detail, but would confirm the result."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..core.arrays import Array, inner
from ..numerics.resampling import LANCZOS_REACH, cubic_kernel, lanczos_kernel
from .samples import Samples

TAPS = np.arange(-LANCZOS_REACH, LANCZOS_REACH + 1)
# GDAL's nearest, bilinear, cubic, cubic spline and Lanczos, by the distance of each tap.
KERNELS = (
    lambda d: d == d.min(axis=-1, keepdims=True),
    lambda d: np.maximum(1 - d, 0),
    cubic_kernel,
    lambda d: np.maximum(2 - d, 0) ** 3 - 4 * np.maximum(1 - d, 0) ** 3,
    lanczos_kernel,
)
FEWEST_PIXELS, MOST_PIXELS = 100, 2000
# Errors are sized by their upper quartile, so that neither a coast nor a fire decides.
QUANTILE = 0.75
# The share of a copy's detail that the input may leave unexplained, and the most with rounding.
# A real date leaves more, because it has its own noise and aliasing.
UNEXPLAINED, WITH_ROUNDING = 0.05, 0.2


def is_resampled_copy(date: Sequence[Samples | None], inputs: Sequence[Samples]) -> bool:
    """Both are by sample window."""
    found = [
        _with_neighbours(samples, own, MOST_PIXELS // len(inputs))
        for samples, own in zip(date, inputs)
        if samples is not None
    ]
    if sum(len(values) for values, _, _ in found) < FEWEST_PIXELS:
        return False
    values, offsets, around = map(np.concatenate, zip(*found))
    level = [np.ones_like(values), inner(around, LANCZOS_REACH - 1).mean(axis=(1, 2))]
    resampled = []
    for kernel in KERNELS:
        weights = kernel(np.abs(TAPS - offsets.T[..., None]))
        down, across = weights / weights.sum(axis=-1, keepdims=True)
        resampled.append(np.einsum("ni,nij,nj->n", down, around, across))
    detail, unexplained = _misfit(values, level), _misfit(values, level + resampled)
    rounding = QUANTILE / 2 * np.diff(np.unique(values)).min(initial=np.inf)
    return bool(unexplained < min(np.hypot(UNEXPLAINED * detail, rounding), WITH_ROUNDING * detail))


def _with_neighbours(date: Samples, own: Samples, most: int) -> tuple[Array, Array, Array]:
    """Some of the date's values, their offsets, and the input's pixels around each."""
    places = np.argwhere(inner(date.valid, LANCZOS_REACH))
    rows, columns = places[:: len(places) // most | 1].T
    around, valid = (
        sliding_window_view(image, (len(TAPS), len(TAPS)))[rows, columns]
        for image in (own.values, own.valid)
    )
    # Flat ground is the same on any date.
    kept = valid.all(axis=(1, 2)) & (np.ptp(inner(around, LANCZOS_REACH - 1), axis=(1, 2)) > 0)
    centres = rows[kept] + LANCZOS_REACH, columns[kept] + LANCZOS_REACH
    return date.values[centres].astype(np.float64), date.offsets[(..., *centres)].T, around[kept]


def _misfit(values: Array, predictors: Sequence[Array]) -> float:
    design = np.stack(predictors, axis=1)
    residuals = values - design @ np.linalg.lstsq(design, values, rcond=1e-9)[0]
    return float(np.quantile(np.abs(residuals), QUANTILE))
