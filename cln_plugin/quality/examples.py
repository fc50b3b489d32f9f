"""The crops that a report shows: where the model did best, typically and worst."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..core.arrays import Image
from ..core.window import Window
from .metrics import decibels, mean_square

CROP_SIZE = 96  # pixels of the truth
# A crop is featureless if cubic's squared error there is under this share of the window's.
FEATURELESS = 1 / 20
MAX_TYPICAL = 64  # candidates held in memory


class Crop(NamedTuple):
    gain: float
    x: int  # in pixels of the input
    y: int
    cubic: Image
    model: Image
    truth: Image
    one_band: Image | None = None  # where the model had guides or other dates


class Examples(NamedTuple):
    best: Crop
    typical: Crop
    worst: Crop


class _Candidate(NamedTuple):
    square: Window
    mostly_clear: bool
    cubic_mse: float
    gain: float


def window_examples(
    cubic: Image,
    model: Image,
    truth: Image,
    core: Window,
    truth_scale: int,
    one_band: Image | None = None,
) -> Examples | None:
    """Crops from `core`, located from its corner. An input pixel is `truth_scale` pixels across."""
    found = []
    for square in core.scaled(truth_scale).split_evenly(CROP_SIZE):
        known = np.isfinite(truth[square.slices])
        if known.any():
            cubic_mse, model_mse = (
                mean_square((image[square.slices] - truth[square.slices])[known])
                for image in (cubic, model)
            )
            gain = decibels(cubic_mse, model_mse)
            found.append(_Candidate(square, bool(known.mean() > 0.5), cubic_mse, gain))
    found = [each for each in found if each.mostly_clear] or found
    if not found:
        return None
    least_mse = FEATURELESS * np.mean([each.cubic_mse for each in found])
    found = sorted(
        (each for each in found if each.cubic_mse >= least_mse), key=lambda each: each.gain
    )

    def crop(chosen: _Candidate) -> Crop:
        x, y = chosen.square.x // truth_scale - core.x, chosen.square.y // truth_scale - core.y
        images = (
            image[chosen.square.slices].copy()
            for image in (cubic, model, truth, one_band)
            if image is not None
        )
        return Crop(chosen.gain, x, y, *images)

    return Examples(
        best=crop(found[-1]), typical=crop(found[len(found) // 2]), worst=crop(found[0])
    )


class ExamplePicker:
    """Chooses among the examples of any number of windows, in bounded memory."""

    def __init__(self) -> None:
        self._extremes: list[Crop] = []
        self._typical: list[Crop] = []
        self._windows, self._keep_every = 0, 1

    def add(self, window: Window, examples: Examples) -> None:
        best, typical, worst = (
            crop._replace(x=crop.x + window.x, y=crop.y + window.y) for crop in examples
        )
        ranked = _by_gain([*self._extremes, worst, best])
        self._extremes = [ranked[0], ranked[-1]]
        if self._windows % self._keep_every == 0:
            self._typical.append(typical)
        if len(self._typical) > MAX_TYPICAL:
            self._typical, self._keep_every = self._typical[::2], 2 * self._keep_every
        self._windows += 1

    def chosen(self) -> Examples:
        worst, best = self._extremes
        return Examples(best, _by_gain(self._typical)[len(self._typical) // 2], worst)


def _by_gain(crops: list[Crop]) -> list[Crop]:
    return sorted(crops, key=lambda crop: crop.gain)
