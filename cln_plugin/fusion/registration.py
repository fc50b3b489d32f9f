"""Co-registration of one date with a reference, and the match of their brightness."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, Image, Mask
from ..numerics.holes import fill_holes, grow
from .filters import TINY, blurred, local_mean, robust_size, slopes
from .limits import MOST_SHIFT
from .samples import Samples
from .surface import Surface, at_nodes

# The date's samples in the window of that number, if it is shifted so far.
Gather = Callable[[int, Array], "Samples | None"]

FEWEST_PIXELS = 48
STEPS, SETTLED = 6, 0.02
# A window keeps its own peak of correlation, not the scene's, if that is this many standard errors high.
CLEAR_PEAK = 14.0
# Neighbouring pixels of filtered detail are alike: about this many make one independent value.
CORRELATED = 8
# The usual misfit includes this share of the detail's energy. At this many times that, trust halves.
MISFIT_SHARE, OUTLIER = 0.05, 4.0


class Reference:
    """One sample window of the image that the dates are registered to."""

    def __init__(self, values: Image, valid: Mask) -> None:
        self.valid, self.inside = valid, ~grow(~valid)
        self.surface = Surface(at_nodes(fill_holes(values, valid, 2)))
        self.slopes = slopes(self.surface.centres)
        self.spectrum = _spectrum(values, valid)


class Match(NamedTuple):
    """In one window."""

    number: int
    shift: Array
    variance: float  # of the shift
    agreement: float
    gain: float
    means: tuple[float, float]  # of the reference and of the date, where they agree
    pixels: int


def matches(references: Sequence[Reference], gather: Gather) -> list[Match]:
    """For each window in which both have enough pixels."""
    correlations = {}
    for number, reference in enumerate(references):
        date = gather(number, np.zeros(2))
        if date is not None and min(date.valid.sum(), reference.valid.sum()) >= FEWEST_PIXELS:
            product = _spectrum(date.values, date.valid) * reference.spectrum.conj()
            lags = np.roll(np.fft.irfft2(product), (MOST_SHIFT, MOST_SHIFT), (0, 1))
            near = lags[: 2 * MOST_SHIFT + 1, : 2 * MOST_SHIFT + 1]
            correlations[number] = near, date.offsets[:, date.valid].mean(axis=1)
    overall = np.sum([near for near, _ in correlations.values()], axis=0)
    found = []
    for number, (near, offset) in correlations.items():
        clear = near.max() > CLEAR_PEAK * np.sqrt(references[number].valid.sum())
        match = _refined(
            references[number], gather, number, _peak(near if clear else overall) + offset
        )
        found += [match] if match else []
    return found


def _spectrum(values: Image, valid: Mask) -> Array:
    """Of the detail at one contrast everywhere, so that no cloud's edge outweighs the ground."""
    detail = (values - local_mean(values, valid, 3)) * valid
    detail /= np.sqrt(local_mean(detail**2, valid, 3)) + TINY
    return np.fft.rfft2(detail, [2 * ((side + MOST_SHIFT + 15) // 16 * 8) for side in valid.shape])


def _peak(correlation: Array) -> Array:
    """The lag, to about a fifth of a pixel."""
    y, x = np.unravel_index(correlation.argmax(), correlation.shape)
    around = np.maximum(np.pad(correlation, 1)[y : y + 3, x : x + 3], 0) ** 2
    centroid = (np.mgrid[-1:2, -1:2] * around).sum(axis=(1, 2)) / (around.sum() + TINY)
    return np.asarray(np.array([y, x]) - MOST_SHIFT + centroid)


def _refined(reference: Reference, gather: Gather, number: int, shift: Array) -> Match | None:
    """By Gauss and Newton's method, on detail that is too coarse to be much aliased."""
    trust: Array = np.ones(reference.valid.shape, np.float32)
    surface, gain = reference.surface, None
    for _ in range(STEPS):
        date = gather(number, shift)
        if date is None or (valid := date.valid & reference.inside).sum() < FEWEST_PIXELS:
            return None
        images = np.stack(
            [date.values, surface.at(date.offsets), surface.centres, *reference.slopes]
        )
        weights = trust * valid
        detail = (local_mean(images, weights, 1) - local_mean(images, weights, 3)) * valid
        rows = detail[:, valid].astype(np.float64)
        own, theirs = (robust_size(row) + 0.1 * np.abs(row).mean() for row in rows[:2])
        if min(own, theirs) < TINY:
            return None
        before, trust = trust, _trust(detail[0] * float(gain or theirs / own), detail[1], valid)
        products = (rows * trust[valid]) @ rows.T
        gain = np.sqrt(products[1, 1] / products[0, 0])
        information = products[3:, 3:] + np.eye(2) * 1e-4 * products[1, 1]
        move = np.linalg.solve(information, products[3:, 1] - gain * products[3:, 0])
        shift = np.clip(shift + np.clip(move, -0.7, 0.7), -MOST_SHIFT, MOST_SHIFT)
        if max(np.abs(move).max(), np.abs(trust - before)[valid].mean() / 2) < SETTLED:
            break
    agreement, pixels = products[0, 1] * gain / products[1, 1], float(trust[valid].sum())
    variance = (1 - agreement) * products[1, 1] / pixels * CORRELATED
    variance *= np.linalg.inv(information).trace()
    # Interpolation softens the reference, so the gain is measured against its own samples.
    gain = np.sqrt(products[2, 2] / products[0, 0])
    # A cloud's flat top over flat ground is trusted too, so the level comes from a median.
    dates, references = images[:2, valid & (trust >= np.median(trust[valid]))].astype(np.float64)
    mean = np.median(references)
    date_mean = mean / gain + np.median(dates - references / gain)
    return Match(number, shift, variance, agreement, gain, (mean, date_mean), round(pixels))


def _trust(first: Image, second: Image, valid: Mask) -> Image:
    """From 0 to 1: how far two images of detail show the same ground."""
    misfit = first - second
    shared = np.minimum(blurred(first**2, 1), blurred(second**2, 1))
    usual = robust_size(misfit[valid]) ** 2 + MISFIT_SHARE * shared + TINY**2
    trust: Image = 1 / (1 + np.minimum(blurred(misfit**2 / usual, 1) / OUTLIER, 1e6) ** 2)
    return trust
