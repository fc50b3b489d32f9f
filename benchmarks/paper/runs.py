"""What the long runs share: each resumes where it stopped, and none is made twice."""

from __future__ import annotations

import hashlib
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import torch
from filelock import FileLock
from torch import Tensor, nn

from ...cln_plugin.core.arrays import Image
from ...cln_plugin.core.feedback import PrintedFeedback
from ...cln_plugin.core.staging import write_whole
from ...training.data.standardising import Scaling
from ...training.loss.objective import Objective
from ...training.trainer.checkpoint import Checkpoint, RunState
from ...training.trainer.devices import choose_device, has_bfloat16, in_precision
from ...training.trainer.fit import Budget, fit
from ..scores import Upscale
from .probav import Scenes, Scores


@dataclass(frozen=True)
class Study:
    scenes: Scenes
    folder: Path
    steps: int
    seed: int
    processor: str  # "cpu" or "gpu"

    @cached_property
    def device(self) -> torch.device:
        """Opened only to train, so that a GPU's finished runs can be shown on any computer."""
        return choose_device(self.processor, PrintedFeedback())

    def path_for(self, name: str, *settings: object) -> Path:
        """Without a suffix. Other settings give another path, so no stale result is ever read."""
        described = repr((self.scenes.checksum, self.seed, self.processor, self.steps, *settings))
        return self.folder / f"{name}-{hashlib.sha256(described.encode()).hexdigest()[:8]}"

    def train(
        self,
        state: RunState,
        objective: Objective,
        validate: Callable[[], float],
        checkpoint: Checkpoint | None = None,
    ) -> None:
        """Leaves the network with its best validated weights. No clock has a say in them."""
        s = in_precision(state.modules[0], self.device, has_bfloat16(self.device))
        budget, feedback = Budget(math.inf, self.steps), PrintedFeedback()
        fit(state, lambda: objective(s), validate, budget, self.seed, feedback, checkpoint)


class Result(NamedTuple):
    """By test scene."""

    last: list[Scores]  # of the weights at the last step
    # Of those with the best validated cPSNR, whose brightness is whatever that step happened to have.
    best: Sequence[Scores] = ()


class Run(ABC):
    path: Path  # its files have this name, with their own suffixes

    @abstractmethod
    def _train_and_test(self) -> Result: ...

    def result(self, wait: bool = True) -> Result:
        """If another process is at work on it, this waits, or else raises `filelock.Timeout`."""
        file = self.path.with_suffix(".result.json")
        with FileLock(self.path.with_suffix(".lock")).acquire(-1 if wait else 0, poll_interval=5):
            if not file.exists():
                write_whole(file, json.dumps(self._train_and_test()).encode())
        return Result(
            *([Scores(*scene) for scene in part] for part in json.loads(file.read_text()))
        )


def upscaler(network: nn.Module, scaling: Scaling) -> Upscale:
    @torch.no_grad()
    def upscale(coarse: Image) -> Image:
        standard = (torch.from_numpy(coarse.copy()) - scaling.mean) / scaling.std
        fine: Tensor = network(standard[None, None].to(next(network.parameters()).device))
        return scaling.undo(fine[0, 0].cpu().numpy())

    return upscale
