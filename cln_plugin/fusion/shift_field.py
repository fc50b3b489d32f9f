"""A smooth field of shifts over the scene, from those that were measured in its sample windows."""

from __future__ import annotations

import math

import numpy as np

from ..core.arrays import Array
from .findings import ShiftField
from .limits import MOST_SHIFT, SAMPLE_SIZE

NODES = 17
# In input pixels. No window's shift is trusted further than this, however sharp its ground.
LEAST_ERROR = 0.015
# The sizes of a variation that are tried, and its lengths as multiples of the windows' spacing.
SIZES, LENGTHS = (0.0, 0.03, 0.1, 0.3, 1.0, 3.0), (1.0, 2.0, 4.0, 10.0)
# A window counts for less once it is this many standard deviations from what the others predict.
OUTLIER = 4.0
# In log likelihood: how much better a varying shift must predict the windows than a constant one.
EVIDENCE = 8.0


def shift_field(places: Array, shifts: Array, variances: Array, extent: int) -> ShiftField:
    """By kriging. `places` and `shifts` are windows x 2; `extent` is the scene's longer side."""
    spacing = max(np.ptp(places, axis=0).max() / max(math.sqrt(len(places)) - 1, 1), SAMPLE_SIZE)
    middle, step = np.median(shifts, axis=0), math.ceil(extent / (NODES - 1))
    shifts, variances = shifts - middle, variances + LEAST_ERROR**2

    def covariance(others: Array, size: float, length: float) -> Array:
        distances = ((others[:, None] - places) ** 2).sum(axis=2) / (length * spacing) ** 2
        return np.asarray(1 + size**2 * np.exp(-distances / 2))

    def left_out(shape: tuple[float, float]) -> tuple[Array, Array]:
        """Each window's squared error when the others predict it, and the variance expected."""
        inverse = np.linalg.inv(covariance(places, *shape) + np.diag(variances))
        expected = 1 / inverse.diagonal()
        return ((inverse @ shifts) ** 2).mean(axis=1) * expected**2, expected

    def surprise(shape: tuple[float, float]) -> float:
        errors, expected = left_out(shape)
        each = np.log(expected) + 3 * np.log1p(errors / expected / 2)
        return float(each.sum()) + EVIDENCE * bool(shape[0])

    shape = min(((size, length) for size in SIZES for length in LENGTHS), key=surprise)
    errors, expected = left_out(shape)
    variances = variances + np.maximum(errors - OUTLIER**2 * expected, 0)
    weights = np.linalg.solve(covariance(places, *shape) + np.diag(variances), shifts)
    nodes = covariance(np.mgrid[:NODES, :NODES].reshape(2, -1).T * step, *shape) @ weights + middle
    return ShiftField(np.clip(nodes.T, -MOST_SHIFT, MOST_SHIFT).reshape(2, NODES, NODES), step)
