"""Separable filters as sparse matrices, between any two sets of positions.

A sparse product adds each pixel's terms in one order wherever the pixel lies, so a result has the
same bits in every chunk. It is also several times faster than SciPy's image filters.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from ..core.arrays import Array, Image
from ..numerics.resampling import CUBIC_REACH, LANCZOS_REACH, cubic_kernel, lanczos_kernel

GAUSSIAN_REACH = 3.2  # in standard deviations
MOVE_REACH = 5


class Kernel(NamedTuple):
    weight: Callable[[Array], Array]  # of the signed distance, in the filtered image's pixels
    reach: float


LINEAR = Kernel(lambda distance: np.maximum(1 - np.abs(distance), 0), 1)
CUBIC = Kernel(cubic_kernel, CUBIC_REACH)
LANCZOS = Kernel(lanczos_kernel, LANCZOS_REACH)


def gaussian(sigma: float, reach: float = GAUSSIAN_REACH) -> Kernel:
    """It is lowered to end at zero, so that a fit sees no step when a tap comes into reach."""
    floor = math.exp(-0.5 * reach**2)

    def weights(distance: Array) -> Array:
        bell: Array = np.exp(-0.5 * (distance / sigma) ** 2) - floor
        return bell.clip(0)

    return Kernel(weights, max(reach * sigma, 0.5))


def taps(positions: Array, kernel: Kernel, first: int, count: int) -> csr_matrix:
    """One row of weights for each position, over the pixels `first` to `first + count`.

    Pixel i is at position i. Each row sums to one, and the end pixels go on outward.
    """
    reach = math.ceil(kernel.reach)
    pixels = np.floor(positions).astype(np.int64)[:, None] + np.arange(1 - reach, reach + 1)
    weights = kernel.weight(pixels - positions[:, None])
    weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    columns = np.clip(pixels - first, 0, count - 1)
    starts = np.arange(len(positions) + 1) * 2 * reach
    matrix = csr_matrix((weights.ravel(), columns.ravel(), starts), (len(positions), count))
    matrix.eliminate_zeros()
    return matrix


@dataclass(frozen=True)
class Separable:
    down: csr_matrix
    across: csr_matrix
    enlarges: bool = False

    def __call__(self, images: Image) -> Image:
        """Filter one image, or each of a stack."""
        if images.ndim == 3:
            result = np.empty((len(images), self.down.shape[0], self.across.shape[0]), np.float32)
            for index, image in enumerate(images):
                result[index] = self(image)
            return result
        # Transposing costs more than filtering, so it is done while the image is at its smallest.
        if self.enlarges:
            return np.asarray(self.down @ (self.across @ images.T).T)
        return np.ascontiguousarray((self.across @ (self.down @ images).T).T)


def smoothed(images: Image, sigma: float, reach: float = GAUSSIAN_REACH) -> Image:
    kernel = gaussian(sigma, reach)
    down, across = (taps(np.arange(count), kernel, 0, count) for count in images.shape[-2:])
    return Separable(down, across)(images)


def moved(images: Image, origin: tuple[int, int], shift: Array, blur: float) -> Image:
    """Each pixel's value from `shift` (down, across) further on, through a Gaussian blur.

    `origin` is the row and column of the first pixel in its grid.
    """
    kernel = _band_limited_gaussian(blur)
    down, across = (
        taps(np.arange(first, first + count) + offset, kernel, first, count)
        for first, count, offset in zip(origin, images.shape[-2:], shift)
    )
    return Separable(down, across)(images)


def mixed(weights: Array, images: Image) -> Image:
    """An image for each row of weights: the weighted sum of a stack."""
    flat = csr_matrix(weights.astype(np.float32)) @ images.reshape(len(images), -1)
    return np.asarray(flat.reshape(-1, *images.shape[1:]))


def tabulated(frequencies: Array, response: Array, reach: int, taper: float) -> Kernel:
    """The even kernel of a frequency response, faded out over its last `taper` pixels."""
    distances = np.linspace(0, reach, 32 * reach + 1)
    weights = (np.cos(2 * np.pi * distances[:, None] * frequencies) * response).sum(axis=1)
    weights *= np.sin(np.pi / 2 * np.clip((reach - distances) / taper, 0, 1))
    return Kernel(lambda distance: np.interp(np.abs(distance), distances, weights), reach)


def gaussian_mtf(sigma: float, frequencies: Array) -> Array:
    return np.asarray(np.exp(-2 * (np.pi * sigma * frequencies) ** 2))


def _band_limited_gaussian(sigma: float) -> Kernel:
    """Unlike samples of a narrow Gaussian, it blurs alike at every fraction of a pixel."""
    frequencies = (np.arange(32) + 0.5) / 64
    return tabulated(frequencies, gaussian_mtf(sigma, frequencies), MOVE_REACH, taper=3)
