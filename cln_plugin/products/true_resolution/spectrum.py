"""What interpolation leaves in a band: no power at high frequencies, and a periodic trace."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from ...core.arrays import Array
from ...numerics.holes import grow
from .samples import Sample

# In cycles per measured pixel: frequencies that any sensor passes, and those past its Nyquist limit.
PASS_BAND, STOP_BAND = (0.12, 0.3), (0.5, 0.9)
# A window must span this many measured pixels to show the pass band.
LEAST_SPAN = 12
RINGS_PER_OCTAVE = 6
BAND_STEPS = np.linspace(0, 1, 8)
LEVELLING_REACH = 3
# Ground is flat if its gradient has less than this many times the variance of its rounding.
FLAT = 12
# Calm ground has less than this share of the slope of rough ground. Its rim is so many pixels wide.
CALM, COAST = 0.35, 16
# A trace must have this many times the power of the frequencies around it.
TRACE_STRENGTH = 14.0


class Spectrum:
    """Power by frequency, times the frequency cubed, which is about level for sharp ground.

    `aspect` is a pixel's height over its width. Frequencies are per side of an equal square.
    If it is `levelled`, the common ground speaks, and not a few soft clouds or one sharp coast.
    """

    def __init__(
        self, windows: Sequence[Sample], aspect: float = 1.0, levelled: bool = False
    ) -> None:
        height, width = windows[0].pixels.shape
        self.largest_ratio = (min(height, width) - 1) / LEAST_SPAN
        down, across = np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width)
        frequency = np.sqrt(down**2 / aspect + across**2 * aspect)
        used = (frequency > 0) & (frequency <= 0.5)
        rings = (-RINGS_PER_OCTAVE * np.log2(2 * frequency[used])).astype(int)
        counts = np.bincount(rings)

        def by_ring(power: Array) -> Array:
            return np.bincount(rings, (power * frequency)[used])[counts > 0] / counts[counts > 0]

        self._frequencies = by_ring(np.ones(frequency.shape))
        white = by_ring(
            4 * np.sin(np.pi * down) ** 2 / aspect + 4 * np.sin(np.pi * across) ** 2 * aspect
        )
        levels = []
        for window in windows:
            power, rounding = _gradient_power(window, aspect, levelled)
            level = by_ring(power)
            # Rounding adds white noise, though less than in theory where the ground is flat.
            noise = min(rounding, max(float((level / white)[:3].min()), 0))
            levels.append(np.maximum(level - noise * white, abs(level) / 10))
        # Neither one cloud's edge nor the noise of a calm sea is to speak for the whole band.
        totals = np.mean(levels, axis=1)
        weights = 1 / (totals + np.median(totals) + 1e-30)
        self._log_levels = np.log(weights @ np.array(levels) + 1e-30)

    def leak(self, ratio: float) -> float:
        """Power that a sensor with pixels `ratio` times larger could not have measured, as a share
        of the power that it could. NaN if the windows are too small to tell."""
        return math.nan if ratio > self.largest_ratio else float(self.leaks(np.array([ratio]))[0])

    def leaks(self, ratios: Array) -> Array:
        ratios = ratios[:, None]
        stop, passed = (
            np.interp(
                low / ratios * (np.minimum(high, ratios / 2) / low) ** BAND_STEPS,
                self._frequencies[::-1],
                self._log_levels[::-1],
            ).mean(axis=1)
            for low, high in (STOP_BAND, PASS_BAND)
        )
        return np.asarray(np.exp(stop - passed))


class Trace(NamedTuple):
    """A ripple in a band's curvature, in cycles per pixel along the axis and across it."""

    along: float
    across: float
    strength: float

    @property
    def is_straight(self) -> bool:
        return abs(self.across) < 0.004

    def periods(self) -> tuple[float, float]:
        """A period under two pixels has the same trace as its alias."""
        first, alias = (1 / math.hypot(f, self.across) for f in (self.along, 1 - self.along))
        return first, alias

    def with_harmonics(self, others: Sequence[Trace]) -> float:
        """Its strength with that of its harmonics, which bilinear interpolation makes as strong."""
        total, left = (
            self.strength,
            [other for other in others if abs(other.along - self.along) > 0.01],
        )
        for order in range(2, 7):
            along = abs((order * self.along + 0.5) % 1 - 0.5)
            near = [other for other in left if abs(other.along - along) < 0.002 * (order + 1)]
            total += max((other.strength for other in near), default=0) / math.sqrt(order)
            left = [other for other in left if other not in near]
        return total


def traces(windows: Sequence[Sample], axis: int, lag: int = 1) -> list[Trace]:
    """The strongest first. Curvature depends on how far a pixel lies from the nearest sample.

    A longer `lag` lifts the curvature of a very smooth band above its rounding.
    """
    power: Array = np.zeros(1)
    for window in windows:
        lines = window.lines(axis).pixels
        slopes = lines[:, lag:] - lines[:, :-lag]
        bends = slopes[:, lag:] - slopes[:, :-lag]
        # The root keeps a few strong edges from drowning the rest.
        curvature = np.sqrt(abs(bends))
        known = np.isfinite(curvature)
        if known.any():
            ripple = np.where(known, curvature - curvature[known].mean(), 0)
            shape = [-(-length // 8) * 8 for length in ripple.shape]  # quick to transform
            own = _power(ripple, shape)
            power = power + own / (own.mean() or 1)
    if power.ndim < 2:
        return []
    height, width = len(power), 2 * (power.shape[1] - 1)
    strength = power / (_background(power) + 1e-30)
    down, along = np.fft.fftfreq(height), np.fft.rfftfreq(width)
    strength[:, :4] = 0
    strength[np.abs(down)[:, None] > 0.6 * along] = 0  # that is the other axis's trace
    # The mean of several windows' power has a shorter tail than one window's.
    least = 1 + (TRACE_STRENGTH - 1) / len(windows) ** 0.7
    found: list[Trace] = []
    while len(found) < 8 and strength.max() > least:
        row, column = np.unravel_index(strength.argmax(), strength.shape)
        last = power.shape[1] - 1
        beside = np.sqrt(power[row, [column - 1, column, min(column + 1, last)]])
        # A peak between two bins shares its amplitude out by how near it is to each.
        side = 1 if beside[2] > beside[0] else -1
        shift = 0 if column == last else side * beside[1 + side] / (beside[1] + beside[1 + side])
        found.append(
            Trace(
                float((column + shift) / width),
                float(down[row]),
                float(strength[row, column] / least),
            )
        )
        strength[np.arange(row - 2, row + 3) % height, column - 2 : column + 3] = 0
    return found


def _power(images: Array, shape: Sequence[int]) -> Array:
    waves = np.fft.rfft2(images, shape)
    return np.asarray(waves.real**2 + waves.imag**2)


def _background(power: Array) -> Array:
    """The typical power near each frequency: over its own patch, and along its row for stripes."""
    # An exact enlargement has no power at all at some frequencies.
    logs = np.log(np.maximum(power, np.median(power) / 8) + 1e-30) + np.euler_gamma / 2
    along = _running_mean(logs.T, 6, "reflect").T
    return np.asarray(np.exp(np.maximum(along, _running_mean(along, 3, "wrap"))))


def without_calm_ground(window: Sample) -> Sample:
    """Less its calm sea, which shows only noise and rounding, and less the rim of that."""
    pixels = window.pixels
    slopes = np.abs(np.diff(pixels, axis=0, append=np.nan)) + np.abs(np.diff(pixels, append=np.nan))
    known = np.isfinite(slopes)
    if not known.any():
        return window
    cover = _smoothed(known.astype(np.float32))
    roughness = _smoothed(np.where(known, slopes, 0)) / np.maximum(cover, 1e-3)
    calm = known & (roughness < CALM * np.percentile(roughness[known], 90))
    # Only wide stretches count, and not a quiet field on land.
    if calm.any():
        calm = _smoothed(calm.astype(np.float32)) > 0.9 * cover
    if not calm.any():
        return window
    return Sample(np.where(grow(calm, COAST), np.nan, pixels).astype(np.float32), window.corner)


def _smoothed(image: Array) -> Array:
    for _ in range(4):
        image = _running_mean(image, LEVELLING_REACH, "reflect").T
    return image


def _running_mean(rows: Array, reach: int, mode: Literal["reflect", "wrap"]) -> Array:
    padded = rows[_padded_order(len(rows), reach, mode)]
    total = padded[: len(rows)] + padded[-len(rows) :]
    for start in range(1, 2 * reach):  # several times as fast as a cumulative sum
        total += padded[start : start + len(rows)]
    return np.asarray(total / (2 * reach + 1))


@lru_cache(32)
def _padded_order(length: int, reach: int, mode: Literal["reflect", "wrap"]) -> Array:
    return np.pad(np.arange(length), reach, mode)


def _gradient_power(window: Sample, aspect: float, levelled: bool) -> tuple[Array, float]:
    """The power spectrum of the gradient, which leaks far less than that of the values.

    With it comes the variance that rounding adds to the values, on the same scale.
    """
    pixels, rounding = window.pixels, window.step**2 / 12
    here = pixels[1:, 1:].astype(float)
    gradients = np.stack(
        [(here - pixels[:-1, 1:]) / aspect**0.5, (here - pixels[1:, :-1]) * aspect**0.5]
    )
    known = np.isfinite(gradients).all(axis=0)
    if not known.any():
        return np.zeros((len(pixels), pixels.shape[1] // 2 + 1)), 0
    taper = np.outer(*(np.sin(np.pi * (np.arange(n) + 0.5) / n) ** 0.75 for n in here.shape))
    np.copyto(gradients, 0, where=~known)
    gradients -= gradients.sum(axis=(1, 2), keepdims=True) / np.count_nonzero(known)
    gradients *= known
    if levelled:
        energy = _smoothed((gradients**2).sum(axis=0)) / np.maximum(_smoothed(known * 1.0), 1e-3)
        # Ground that shows little but its rounding is not raised.
        gains = 1 / np.sqrt(energy + np.median(energy[known]) / 2 + FLAT * rounding + 1e-30)
        gradients *= gains
        rounding *= float(np.average(gains**2, weights=known * taper**2))
    # At the window's own size, since the gradient's 191 pixels are prime, and slow to transform.
    power = _power(gradients * taper, pixels.shape).sum(axis=0)
    if not known.all():
        # Holes take pairs of pixels out of the autocorrelation, more at some lags than at others.
        pairs, possible, products = (
            np.fft.irfft2(each, pixels.shape)
            for each in (*_power(np.stack([known * taper, taper]), pixels.shape), power)
        )
        share = pairs / possible
        power = np.fft.rfft2(products / np.maximum(share / share[0, 0], 0.2)).real
    return np.asarray(power / (taper[known] ** 2).sum()), rounding
