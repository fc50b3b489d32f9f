"""Fixed filters between a coarse grid and a fine one. Images have no holes; edges go on outward."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ..core.arrays import Array, Image

CUBIC_REACH = 2
LANCZOS_REACH = 3
# Coarse pixels beyond which even the blurriest sensor gives a point no weight to speak of.
SENSOR_REACH = 3
# The standard deviation, in its own pixels, by which an ordinary sensor spreads a point.
TYPICAL_BLUR = 0.45
LOBE_WIDENING = 1.8


def cubic_kernel(distance: Array) -> Array:
    """Keys' kernel with a = -0.5, which is GDAL's."""
    d = np.abs(distance)
    near = (1.5 * d - 2.5) * d * d + 1
    far = ((2.5 - 0.5 * d) * d - 4) * d + 2
    return np.asarray(np.where(d < 1, near, np.where(d < 2, far, 0.0)))


def lanczos_kernel(distance: Array) -> Array:
    window = np.where(np.abs(distance) < LANCZOS_REACH, np.sinc(distance / LANCZOS_REACH), 0)
    return np.asarray(np.sinc(distance) * window)


def phase_weights(
    scale: int, kernel: Callable[[Array], Array] = cubic_kernel, reach: int = CUBIC_REACH
) -> Array:
    """For each fine pixel along a coarse one, the weights of the coarse pixels around."""
    offsets = (np.arange(scale) + 0.5) / scale - 0.5
    weights = kernel(np.arange(-reach, reach + 1) - offsets[:, None])
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def cubic(image: Image, scale: int) -> Image:
    """The baseline that every gain is measured against."""
    return upsample(image, phase_weights(scale))


def lanczos(image: Image, scale: int) -> Image:
    return upsample(image, phase_weights(scale, lanczos_kernel, LANCZOS_REACH))


def upsample(image: Image, weights: Array) -> Image:
    """Apply `phase_weights` along both axes."""
    reach = weights.shape[1] // 2
    for _ in range(2):
        padded = np.pad(image.T, ((reach, reach), (0, 0)), mode="edge")
        result = np.empty((image.shape[1], len(weights), image.shape[0]), np.float32)
        for phase, taps in enumerate(weights):
            result[:, phase] = _filtered(padded, taps, 1)
        image = result.reshape(-1, image.shape[0])
    return image


def psf_weights(distance: Array, sigma: float, lobes: float = 0.0) -> Array:
    """A Gaussian. With `lobes`, up to a third, it dips below zero as a resampled product's PSF does.

    Its MTF then stays higher at first and falls faster later, and halves at about the same place.
    """
    squared = (distance / (sigma * (1 + LOBE_WIDENING * lobes))) ** 2
    return np.asarray(np.exp(-0.5 * squared) * (1 - lobes * squared))


def degrade(
    fine: Image,
    scale: int,
    blur: Sequence[float] = (TYPICAL_BLUR, TYPICAL_BLUR),
    reach: int = SENSOR_REACH,
    lobes: float = 0.0,
) -> Image:
    """What a sensor with this blur, down and across, would see. It adds no noise."""
    rim = reach * scale
    distance = (np.arange(-rim, rim + scale) + 0.5) / scale - 0.5
    for sigma in blur:
        taps = psf_weights(distance, sigma, lobes)
        fine = _filtered(
            np.pad(fine, ((rim, rim), (0, 0)), mode="edge"), taps / taps.sum(), scale
        ).T
    return fine


def block_means(fine: Array, scale: int) -> Array:
    rows = sum(fine[phase::scale] for phase in range(scale))
    return np.asarray(sum(np.asarray(rows)[:, phase::scale] for phase in range(scale)) / scale**2)


def _filtered(padded: Image, taps: Array, step: int) -> Image:
    """Weigh rows by taps that sum to one.

    Differences from the middle row keep flat ground exactly flat, and elementwise arithmetic
    gives the same bits wherever a pixel lies, which a matrix product does not.
    """
    count = (len(padded) - len(taps)) // step + 1
    rows = [padded[start::step][:count] for start in range(len(taps))]
    middle = rows[len(taps) // 2]
    total = np.zeros(middle.shape, np.float32)
    for row, tap in zip(rows, taps):
        if abs(tap) > 1e-7 and row is not middle:
            total += np.float32(tap) * (row - middle)
    return total + middle
