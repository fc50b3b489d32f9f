"""Gains in decibels, with their 95% confidence intervals."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from ..core.arrays import Array
from .metrics import decibels


class Gain(NamedTuple):
    value: float
    low: float
    high: float


def gain_over_patches(errors: Array, baseline: Array) -> Gain:
    """From the squared errors of an estimate and its baseline, summed over each patch of a scene.

    Patches are large enough to vary nearly on their own. The interval is by the delta method.
    """
    totals = max(errors.sum(), 1e-30), max(baseline.sum(), 1e-30)
    influence = 10 / math.log(10) * len(errors) * (baseline / totals[1] - errors / totals[0])
    return _with_interval(decibels(totals[1], totals[0]), influence)


def mean_gain(gains: Sequence[Gain]) -> Gain:
    """Over scenes. The interval is Student's, and says what to expect of others like them."""
    values = np.array([gain.value for gain in gains])
    return gains[0] if len(gains) == 1 else mean_with_interval(values)


def mean_with_interval(gains: Array) -> Gain:
    return _with_interval(float(gains.mean()), gains)


def _with_interval(value: float, samples: Array) -> Gain:
    count = len(samples)
    if count < 2:
        return Gain(value, -math.inf, math.inf)
    half = float(special.stdtrit(count - 1, 0.975) * samples.std(ddof=1) / math.sqrt(count))
    return Gain(value, value - half, value + half)
