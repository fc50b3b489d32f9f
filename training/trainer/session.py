"""One single-band model's training, from pieces in memory to the best weights."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor

from ...cln_plugin.core.feedback import Feedback
from ...cln_plugin.formats.bundled import bundled_model, bundled_name
from ...cln_plugin.options.training_settings import TrainingSettings
from ..data.pieces import TrainingData
from ..loss.loops import PAPERS_ADVICE
from ..loss.objective import Objective
from ..networks import STARTING_NETWORK, build_network
from ..networks.export import bundled_network, starting_network
from ..sensor.description import sensor_facts
from ..sensor.fit import fit_sensor
from .base_session import BaseSession
from .devices import in_precision, mixed_precision_pays, placed
from .validation import Validator


class Session(BaseSession):
    validator: Validator

    def __init__(
        self,
        data: TrainingData,
        situation: str,
        spectrum: str,
        settings: TrainingSettings,
        device: torch.device,
        feedback: Feedback,
    ) -> None:
        super().__init__(data, situation, settings, feedback)
        self._device = device
        self.loop = self._choose_loop()
        if settings.degradation == "auto":
            self.sensor_fit = fit_sensor(data, situation, settings.mtf)
            facts = (f"{name} ({fact})" for name, fact in sensor_facts(self.sensor_fit).items())
            feedback.info(f"Sensor: {'; '.join(facts)}.")

        self.bundled_name = bundled_name(spectrum)
        self.bundled_path = bundled_model(spectrum, data.scale)
        self.bundled = bundled_network(spectrum, data.scale).to(device)
        self._starting_weights = starting_network(spectrum, data.scale).to(device).state_dict()

        torch.manual_seed(settings.seed)
        self.network = build_network(settings.network, data.scale)
        self.start = self._load_start()
        placed(self.network, device)
        sensor = self.sensor_fit.sensor if self.sensor_fit else None
        self.objective = Objective(self.network, data, situation, self.loop, sensor, device)
        self.validator = Validator(
            data.cases, self.network, self.objective.degradation.reduce, device
        )
        self.batch = self.objective.batch
        self._begin(self.objective.pixels, self.objective.degrader)
        self.mixed_precision = self._choose_precision()

    @property
    def doubt(self) -> str:
        if self.validator.on_real_pairs or self.validator.on_noise:
            return super().doubt
        return self.sensor_fit.doubt if self.sensor_fit else "its blur was assumed, and not fitted"

    def _loss_of_step(self) -> Callable[[], Tensor]:
        s = in_precision(self.network, self._device, self.mixed_precision)
        return lambda: self.objective(s)

    def _choose_loop(self) -> str:
        if self.settings.loop != "auto":
            return self.settings.loop
        if self.settings.degradation == "paper":
            loop, reason = PAPERS_ADVICE[self.situation], "the paper advises it"
        else:
            # As the ablation in docs/quality.md found, for every situation.
            loop, reason = "none", "with a fitted sensor, no loop measured better"
        self._feedback.info(f"Loop: {loop}, because {reason} for {self.situation} data.")
        return loop

    def _load_start(self) -> str:
        if self.settings.start_from == "scratch":
            return "scratch"
        if self.network.name != STARTING_NETWORK:
            self._feedback.info("No bundled model has this network, so it starts from scratch.")
            return "scratch"
        self.network.load_state_dict(self._starting_weights)
        self._feedback.info(f"Starting from the bundled model {self.bundled_path.stem}.")
        return self.bundled_path.stem

    def _choose_precision(self) -> bool:
        # A choice made by the clock could differ between two runs that must repeat exactly.
        if self.settings.steps and self._device.type == "cpu":
            return False
        patch = self.network.hyperparameters.patch
        example = torch.randn(self.objective.batch, 1, patch, patch, device=self._device)
        mixed = mixed_precision_pays(self.network, example)
        self._feedback.info(f"Precision: {'mixed, which measured faster' if mixed else 'float32'}.")
        return mixed
