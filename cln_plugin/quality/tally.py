"""The scores of all windows together, and the figures that follow from them."""

from __future__ import annotations

import math
from collections import Counter

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.window import Window
from .baselines import BASELINE
from .error_map import ErrorMap
from .evidence import Subject
from .examples import ExamplePicker
from .fidelity import Fidelity, FidelitySums
from .intervals import Gain, gain_over_patches
from .scoring import Accuracy, ScoreSums, WindowScore

MIN_SCORED = 256  # pixels of the truth
# Beyond these, the verdict names a fault.
MAX_SHIFT = 0.08  # input pixels
MAX_BIAS = 0.01  # of the input's standard deviation
MAX_FALSE_TEXTURE = 0.04  # a sound model reaches half of this on real pairs
NOISE_ERROR = 0.85  # of the input's standard deviation
COPY_ERROR = 0.03  # of cubic's


class Tally:
    """Add every window, then `check`, and only then read the figures."""

    def __init__(self, subject: Subject, scale: int) -> None:
        self.subject, self.scale = subject, scale
        self.sums = ScoreSums()
        self.scored_windows = 0
        self.failures: Counter[str] = Counter()  # windows that did not match, by reason
        self.examples = ExamplePicker()
        self.error_map = ErrorMap(subject.area, min_cell_size=2 if subject.reference else 4)
        self._patch_errors: list[dict[str, Array]] = []
        self._fidelity = FidelitySums()

    def add(self, window: Window, fidelity: FidelitySums, score: WindowScore) -> None:
        """`window` is the scored core, in pixels of the whole input."""
        self._fidelity += fidelity
        self.sums += score.sums
        if score.failure:
            self.failures[score.failure] += 1
        if score.squared_errors and score.examples:
            self.error_map.add(window, score.squared_errors)
            self.examples.add(window, score.examples)
            self._patch_errors.append(score.patch_errors)
            self.scored_windows += 1

    def check_reference(self) -> None:
        """Raises InputError if the reference is one of the estimates, as a guided result can be."""
        errors = self.sums.raw_errors
        for name, sums in errors.items():
            if sums.pixels >= MIN_SCORED and sums.mse < COPY_ERROR**2 * errors[BASELINE].mse:
                raise InputError(
                    f"The reference {self.subject.reference} is a copy of what '{name}' gives, so "
                    "a score against it would mean nothing. Choose a raster from a finer sensor."
                )

    def check(self) -> None:
        """Raises InputError if too little was scored to give a verdict."""
        if not self.scored_windows and self.subject.reference:
            reason = next(iter(self.failures), "no pixel is clear in both")
            raise InputError(
                f"The reference cannot be matched to the input: {reason}. "
                "Choose a reference of the same band and a nearer date, or evaluate without one."
            )
        if not self.scored_windows or self.sums.errors[BASELINE].pixels < MIN_SCORED:
            raise InputError(
                "Too few pixels are clear to score. Check the nodata value, or choose a clearer "
                "raster."
            )

    def accuracies(self, raw: bool = False) -> dict[str, Accuracy]:
        """Of every estimate, the model's first. If `raw`, against the unmatched reference."""
        errors = self.sums.raw_errors if raw else self.sums.errors
        return {
            name: sums.accuracy(errors[BASELINE], self.subject.peak)
            for name, sums in errors.items()
        }

    def accuracy(self) -> Accuracy:
        """Of the model."""
        return next(iter(self.accuracies().values()))

    def gain(self, name: str, over: str = BASELINE) -> Gain:
        errors, baseline = (
            np.concatenate([window[each] for window in self._patch_errors]) for each in (name, over)
        )
        return gain_over_patches(errors, baseline)

    @property
    def is_noise(self) -> bool:
        """One scale down, the model tells hardly more about the input than its mean does."""
        unexplained = self.accuracy().rmse / self.fidelity().input_std
        return not self.subject.reference and unexplained > NOISE_ERROR

    def fidelity(self) -> Fidelity:
        return self._fidelity.fidelity()

    def faults(self) -> list[str]:
        """What a gain alone would not show, each to follow the words "the model"."""
        fidelity, faults = self.fidelity(), []
        shift, held_to_input = math.hypot(*fidelity.shift), not self.subject.is_composite
        if held_to_input and shift > MAX_SHIFT:
            faults.append(f"shifts the image by about {shift * self.scale:.1f} output pixels")
        if held_to_input and abs(fidelity.bias) > MAX_BIAS * fidelity.input_std:
            faults.append(f"has a bias of {fidelity.bias:+.3g} {self.subject.unit}".strip())
        if self.sums.spectra and self.sums.spectra.false_texture(self.scale) > MAX_FALSE_TEXTURE:
            faults.append("adds false texture")
        return faults
