"""What every model's training has: a bundled rival, checkpoints, steps and a judgement."""

from __future__ import annotations

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from torch import Tensor, nn

from ...cln_plugin.core.feedback import Feedback
from ...cln_plugin.options.training_settings import TrainingSettings
from ..data.pieces import TrainingData
from ..networks import Network
from ..sensor.fit import SensorFit
from .checkpoint import Checkpoint
from .fit import Budget, fit, keep_if_best, start_run
from .judgement import OPTIMISM, SHARES, Advantage, Judgement, blend
from .pace import pace_for
from .validation import BaseValidator


class BaseSession(ABC):
    """A subclass sets these, and then calls `_begin`."""

    network: Network
    start: str  # "scratch", or the name of the weights that it starts from
    validator: BaseValidator
    batch: int
    bundled_name: str
    bundled_path: Path
    bundled: Network
    _starting_weights: Mapping[str, Tensor]  # that come with the plugin, for the default network
    loop = "none"
    _shares: Sequence[float] = SHARES
    sensor_fit: SensorFit | None = None

    def __init__(
        self, data: TrainingData, situation: str, settings: TrainingSettings, feedback: Feedback
    ) -> None:
        self.settings, self.situation, self._feedback = settings, situation, feedback
        self._fingerprint, self._checksum = data.fingerprint(), data.checksum
        self._optimism = OPTIMISM / data.independent_pairs if situation == "paired" else 0.0

    def _begin(self, pixels: int, degrader: nn.Module | None = None) -> None:
        """`pixels` are those that there are to learn from."""
        self._bundled_gains = self.validator.gains(self.bundled)
        self._enough_steps = math.inf
        if self.start != "scratch":
            usual = self.network.hyperparameters
            rate, self._enough_steps = pace_for(pixels, usual)
            self.network.hyperparameters = usual._replace(rate=rate)
        self.state = start_run(self.network, degrader)

    @abstractmethod
    def _loss_of_step(self) -> Callable[[], Tensor]: ...

    @property
    def doubt(self) -> str:
        """Why the validation says little about the real sensor; empty if it can be trusted."""
        return "the rasters look like noise" if self.validator.on_noise else ""

    @property
    def bundled_gain(self) -> float:
        return float(self._bundled_gains.mean())

    def checkpoint_at(self, path: Path) -> Checkpoint:
        described = repr((self._fingerprint, self.situation, self.settings.decisive()))
        return Checkpoint(path, hashlib.sha256(described.encode()).hexdigest(), self._checksum)

    def validate_start(self) -> None:
        """A bundled start competes for the export. Random weights are only timed."""
        gain = self.validator.gain()
        if self.start != "scratch" and not self.state.history.gains:
            keep_if_best(self.state, gain)
            self._feedback.info(f"Before training: {gain:+.2f} dB over cubic.")

    def train(self, budget: Budget, checkpoint: Checkpoint | None = None) -> None:
        seed, feedback = self.settings.seed, self._feedback
        fit(
            self.state,
            self._loss_of_step(),
            self.validator.gain,
            replace(budget, enough_steps=self._enough_steps),
            seed,
            feedback,
            checkpoint,
        )

    def judge(self) -> Judgement:
        """After training. With the default method, it leaves the network as it is to be exported."""
        gains, bundled_gains = self.validator.gains, self._bundled_gains
        if not self.settings.method_is_chosen:
            start = self._starting_weights
            return blend(self.network, start, gains, bundled_gains, self._optimism, self._shares)
        share = 0 if self.state.history.best_step == 0 else 1
        found = gains() if share else bundled_gains
        return Judgement(
            float(found.mean()), Advantage.of(found, bundled_gains, self._optimism), share
        )
