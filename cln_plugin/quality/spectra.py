"""Radially averaged power spectra, which tell sharpness from false texture."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, Image
from ..core.window import Window
from .baselines import BASELINE, filled
from .sums import Sums

FFT_SIZE = 32  # pixels of the truth
MAX_SQUARES = 24  # in one window
MIN_CLEAR_SHARE = 0.7
# In cycles per pixel of the truth, for each element of a spectrum.
FREQUENCIES = np.arange(1, FFT_SIZE // 2 + 1) / FFT_SIZE
# In cycles per pixel of the coarse image: safely above its Nyquist frequency of 0.5.
TEXTURE_FREQUENCY = 0.6


@dataclass(frozen=True)
class SpectrumSums(Sums):
    """Added detail is the model's estimate less cubic. Needed detail is the truth less cubic."""

    truth: Array
    estimates: dict[str, Array]
    added: Array
    needed: Array
    added_times_needed: Array  # the real part of their cross-spectrum

    def false_texture(self, scale: int) -> float:
        """The finest added power that the truth does not bear out, as a share of the needed."""
        # A ring's share of all the power grows with its radius.
        weights = np.where(FREQUENCIES * scale > TEXTURE_FREQUENCY, FREQUENCIES, 0)
        unfounded = np.maximum(self.added - self.added_times_needed, 0)
        return float(weights @ unfounded) / max(float(weights @ self.needed), 1e-30)


def spectrum_sums(estimates: Mapping[str, Image], truth: Image) -> SpectrumSums | None:
    """The first estimate is the model's. None if no square of the truth is clear enough."""
    whole = Window(0, 0, truth.shape[1] // FFT_SIZE * FFT_SIZE, len(truth) // FFT_SIZE * FFT_SIZE)
    known = np.isfinite(truth)
    squares = [square.slices for square in whole.split(FFT_SIZE)]
    squares = [square for square in squares if known[square].mean() > MIN_CLEAR_SHARE]
    squares = squares[:: len(squares) // MAX_SQUARES + 1]
    if not squares:
        return None
    stand_in = filled(estimates[BASELINE])
    taper = np.outer(np.hanning(FFT_SIZE), np.hanning(FFT_SIZE))

    def transformed(image: Image) -> Array:
        stack = np.array([np.where(known[at], image[at], stand_in[at]) for at in squares], float)
        tapered: Array = (stack - stack.mean(axis=(1, 2), keepdims=True)) * taper
        return np.fft.fft2(tapered)

    of_truth = transformed(truth)
    of_estimates = {name: transformed(image) for name, image in estimates.items()}
    added = next(iter(of_estimates.values())) - of_estimates[BASELINE]
    needed = of_truth - of_estimates[BASELINE]
    return SpectrumSums(
        truth=_radial_power(of_truth, of_truth),
        estimates={name: _radial_power(each, each) for name, each in of_estimates.items()},
        added=_radial_power(added, added),
        needed=_radial_power(needed, needed),
        added_times_needed=_radial_power(added, needed),
    )


def _radial_power(first: Array, second: Array) -> Array:
    """The cross-power of two stacks of transforms, averaged around each ring of frequency."""
    axis = np.fft.fftfreq(FFT_SIZE) * FFT_SIZE
    rings = np.rint(np.hypot(axis[:, None], axis)).astype(int).ravel()
    power = (first * second.conj()).real.sum(axis=0).ravel()
    return np.asarray(np.bincount(rings, power) / np.bincount(rings))[1 : len(FREQUENCIES) + 1]
