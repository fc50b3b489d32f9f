"""Cubic resampling as GDAL does it: the baseline that every gain is measured against."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, Image

REACH = 2


def keys_kernel(distance: Array) -> Array:
    """Keys' cubic convolution kernel with a = -0.5."""
    d = np.abs(distance)
    near = (1.5 * d - 2.5) * d * d + 1
    far = ((2.5 - 0.5 * d) * d - 4) * d + 2
    return np.where(d < 1, near, np.where(d < 2, far, 0.0))


def phase_weights(scale: int) -> Array:
    """For each fine pixel along a coarse one, the weights of the five nearest coarse pixels."""
    offsets = (np.arange(scale) + 0.5) / scale - 0.5
    return keys_kernel(np.arange(-REACH, REACH + 1) - offsets[:, None])


def upsample(image: Image, scale: int) -> Image:
    """An image with no holes, on a grid `scale` times finer."""
    weights = phase_weights(scale).astype(np.float32)
    for _ in range(2):
        padded = np.pad(image.T, ((REACH, REACH), (0, 0)), mode="edge")
        taps = np.lib.stride_tricks.sliding_window_view(padded, weights.shape[1], axis=0)
        image = (weights @ taps.transpose(0, 2, 1)).reshape(-1, padded.shape[1])
    return image
