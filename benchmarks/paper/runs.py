"""What the long runs share: each resumes where it stopped, and none is made twice."""

from __future__ import annotations

import hashlib
import json
import math
import statistics
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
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
from ...training.trainer.devices import has_bfloat16, in_precision
from ...training.trainer.fit import Budget, fit
from ..arrays import Pair
from ..scores import Upscale
from .probav import Scenes, Scores, mean_scores

BAND_PIXELS = 7700 * 7800


class Result(NamedTuple):
    """Of one method on the test scenes."""

    scores: Scores
    weights: int
    seconds: float  # of CPU time to apply it to a Landsat band, scaled up from one scene


@dataclass(frozen=True)
class Study:
    scenes: Scenes
    folder: Path
    steps: int
    seed: int
    device: torch.device

    def path_for(self, name: str, *settings: object) -> Path:
        """Without a suffix. Other settings give another path, so no stale result is ever read."""
        described = repr((self.scenes.checksum, self.seed, self.device.type, self.steps, *settings))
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

    def upscaler(self, network: nn.Module, scaling: Scaling) -> Upscale:
        @torch.no_grad()
        def upscale(coarse: Image) -> Image:
            standard = (torch.from_numpy(coarse.copy()) - scaling.mean) / scaling.std
            fine: Tensor = network(standard[None, None].to(self.device))
            return scaling.undo(fine[0, 0].cpu().numpy())

        return upscale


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
        scores, weights, seconds = json.loads(file.read_text())
        return Result(Scores(*scores), weights, seconds)


def weights_in(network: nn.Module) -> int:
    return sum(weights.numel() for weights in network.parameters())


def timed(work: Callable[[], Image]) -> tuple[Image, float]:
    """With its CPU seconds, which other programs hardly change."""
    started = time.process_time()
    return work(), time.process_time() - started


def result_of(
    timed_estimates: Sequence[tuple[Image, float]], pairs: Sequence[Pair], weights: int
) -> Result:
    """The median time leaves out what only the first scene pays for."""
    estimates, seconds = zip(*timed_estimates)
    for_a_pixel = statistics.median(each / pair.coarse.size for each, pair in zip(seconds, pairs))
    return Result(mean_scores(estimates, pairs), weights, for_a_pixel * BAND_PIXELS)
