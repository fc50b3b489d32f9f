"""Binomial filters, which are several times faster than SciPy's Gaussian.

They run over an image as one long row, so a rim as wide as their reach is spoilt. Their arithmetic
is elementwise, and gives the same bits wherever a pixel lies.
"""

from __future__ import annotations

import numpy as np

from ..core.arrays import Array, Image

TINY = np.float32(1e-6)


def blurred(image: Array, reach: int) -> Image:
    """A reach of 1, 3, 7 or 15 pixels is like a Gaussian with a sigma of 0.7, 1.6, 3.2 or 6.5."""
    flat = np.array(image, np.float32).ravel()
    pairs, levels = np.empty_like(flat), reach.bit_length()
    for level in range(levels):
        for step in (2**level, 2**level * image.shape[-1]):
            np.add(flat[:-step], flat[step:], out=pairs[:-step])
            np.add(pairs[: -2 * step], pairs[step:-step], out=flat[step:-step])
    flat *= np.float32(16.0**-levels)
    return flat.reshape(image.shape)


def local_mean(image: Array, weights: Array, reach: int) -> Image:
    """Zero where nothing has weight."""
    return blurred(image * weights, reach) / (blurred(weights, reach) + TINY)


def slopes(image: Array) -> Image:
    """2 x rows x columns: central differences, down and across."""
    flat = image.ravel()
    found = np.zeros((2, flat.size), np.float32)
    for slope, step in zip(found, (image.shape[-1], 1)):
        np.subtract(flat[2 * step :], flat[: -2 * step], out=slope[step:-step])
    found *= np.float32(0.5)
    return found.reshape(2, *image.shape)


def robust_size(values: Array) -> float:
    """The standard deviation of values about zero, if their outliers were not there."""
    return 1.4826 * float(np.median(np.abs(values))) if values.size else 0.0
