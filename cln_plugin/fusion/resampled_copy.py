"""A date that is only the input, reprojected. It has no new detail, but would confirm the result."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..core.arrays import Array, inner
from ..numerics.holes import grow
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
# Dropping a real date costs more than keeping a copy, so one kernel must give nearly every pixel:
# to within this share of the typical detail, or to within a rounding that is under the second share.
NEARLY_ALL, EXACT, COARSEST_ROUNDING = 0.95, 0.1, 0.3


def is_resampled_copy(date: Sequence[Samples | None], inputs: Sequence[Samples]) -> bool:
    """Both are by sample window."""
    both = [(samples, own) for samples, own in zip(date, inputs) if samples is not None]
    if any((samples.valid & ~grow(own.valid, LANCZOS_REACH)).any() for samples, own in both):
        return False  # it sees ground that the input does not
    found = [_with_neighbours(*each, MOST_PIXELS // len(inputs)) for each in both]
    if sum(len(values) for values, _, _ in found) < FEWEST_PIXELS:
        return False
    values, offsets, around = map(np.concatenate, zip(*found))
    detail = np.median(_misfits(values, inner(around, LANCZOS_REACH - 1).mean(axis=(1, 2))))
    rounding = np.diff(np.unique(values)).min(initial=np.inf) / 2
    allowed = min(EXACT * detail + rounding, COARSEST_ROUNDING * detail)
    distances = abs(TAPS - offsets.T[..., None])
    for kernel in KERNELS:
        weights = kernel(distances)
        down, across = weights / weights.sum(axis=-1, keepdims=True)
        resampled = np.einsum("ni,nij,nj->n", down, around, across)
        if np.quantile(_misfits(values, resampled), NEARLY_ALL) < allowed:
            return True
    return False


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


def _misfits(values: Array, predicted: Array) -> Array:
    """After a gain and an offset, since a copy may be in other units."""
    design = np.stack([predicted, np.ones_like(values)], axis=1)
    return np.asarray(np.abs(values - design @ np.linalg.lstsq(design, values, rcond=None)[0]))
