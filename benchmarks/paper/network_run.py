"""A network trained on the training scenes, by the paper's Algorithm 1."""

from __future__ import annotations

import copy
import json
from typing import NamedTuple

import torch

from ...cln_plugin.core.staging import write_whole
from ...training.loss.errors import mean_absolute_error
from ...training.loss.objective import Objective
from ...training.networks import build_network
from ...training.trainer.checkpoint import Checkpoint
from ...training.trainer.devices import placed
from ...training.trainer.fit import start_run
from .probav import SCALE, Scores, enlarged, matched, mean_of, scaling_of, scores_of, training_data
from .runs import Result, Run, Study, upscaler

# Where a network's own paper trains it with another error than the mean square.
ERRORS = {"edsr": mean_absolute_error}
MATCHED = "matched"  # real pairs, as the plugin prepares them


class Setup(NamedTuple):
    network: str
    data: str  # one of the paper's situations, or MATCHED
    loop: str


class NetworkRun(Run):
    def __init__(self, study: Study, setup: Setup) -> None:
        self._study, self._setup = study, setup
        torch.manual_seed(study.seed)
        self._network = build_network(setup.network, SCALE)
        self._random_state = torch.get_rng_state()
        self._scaling = scaling_of(study.scenes.train)
        self._upscale = upscaler(self._network, self._scaling)
        self.path = study.path_for("-".join(setup), *self._network.hyperparameters)
        self._curve = self.path.with_suffix(".curve.json")

    def curve(self) -> dict[int, Scores]:
        """The validation scenes' mean scores, by step."""
        points = json.loads(self._curve.read_text()) if self._curve.exists() else {}
        return {int(step): Scores(*scores) for step, scores in points.items()}

    def _train_and_test(self) -> Result:
        study, (name, situation, loop) = self._study, self._setup
        placed(self._network, study.device)
        pairs = study.scenes.train
        if situation == MATCHED:
            situation, pairs = "paired", matched(pairs)
        data = training_data(pairs, self._scaling)
        torch.set_rng_state(self._random_state)  # D starts alike, whatever ran in between
        objective = Objective(self._network, data, situation, loop, None, study.device)
        if name in ERRORS:
            objective.degradation = objective.degradation._replace(error=ERRORS[name])
        state = start_run(self._network, objective.degrader)
        checkpoint = Checkpoint(self.path.with_suffix(".checkpoint"), self.path.name)
        if checkpoint.path.exists():
            checkpoint.restore(state)
        print(f"{self.path.name}: from step {state.history.step} of {study.steps}.", flush=True)
        cubic = mean_of(scores_of(enlarged, study.scenes.validation))
        last = {}

        def validate() -> float:
            """By cPSNR, since plain PSNR would choose the weights for their brightness."""
            last.update(copy.deepcopy(self._network.state_dict()))
            scores = mean_of(scores_of(self._upscale, study.scenes.validation))
            curve = {**self.curve(), state.history.step: scores}
            write_whole(self._curve, json.dumps(curve).encode())
            return scores.cpsnr - cubic.cpsnr

        study.train(state, objective, validate, checkpoint)
        best = scores_of(self._upscale, study.scenes.test)
        self._network.load_state_dict(last)
        return Result(scores_of(self._upscale, study.scenes.test), best)
