"""ZSSR (Shocher, Cohen and Irani 2018): a small network, trained on nothing but the image itself."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...cln_plugin.core.arrays import Image, cropped
from ...cln_plugin.core.block import Block
from ...cln_plugin.quality.metrics import decibels, mean_square
from ...training.data.pieces import TrainingData
from ...training.data.sampling import TrainingPiece
from ...training.data.standardising import Scaling
from ...training.loss.errors import mean_absolute_error
from ...training.loss.objective import Objective
from ...training.networks.base import Hyperparameters, Network, convolution
from ...training.trainer.devices import placed
from ...training.trainer.fit import start_run
from ..arrays import Pair, resize
from ..scores import Upscale
from .probav import SCALE, back_projected, enlarged, scores_of
from .runs import Result, Run, Study, upscaler

CHANNELS, LAYERS = 64, 8
# The image is a training target at each of these sizes.
SIZES = (1, 0.9, 0.8, 0.7, 0.6, 0.5)


class Zssr(Network):
    """It works on the fine grid, and learns what to add to cubic interpolation."""

    hyperparameters = Hyperparameters(
        optimiser="adam", rate=1e-3, batch=1, patch=16, validation_pixels=0
    )

    def __init__(self) -> None:
        super().__init__("zssr", SCALE, CHANNELS, margin=2 + -(-LAYERS // SCALE))
        layers: list[nn.Module] = []
        for inputs in (1, *[CHANNELS] * (LAYERS - 2)):
            layers += [convolution(inputs, CHANNELS), nn.ReLU()]
        self.body = nn.Sequential(*layers, convolution(CHANNELS, 1))

    def forward(self, image: Tensor) -> Tensor:
        # Only with `antialias` is PyTorch's kernel the same cubic as everywhere else here.
        cubic = functional.interpolate(image, scale_factor=SCALE, mode="bicubic", antialias=True)
        fine: Tensor = cubic + self.body(cubic)
        return fine


class ZssrRun(Run):
    """On one test scene, and always on the CPU: one small crop a step leaves a GPU idle."""

    def __init__(self, study: Study, pair: Pair) -> None:
        self._study, self._pair = replace(study, processor="cpu"), pair
        self.path = self._study.path_for(f"zssr-{pair.name}", *Zssr.hyperparameters, *SIZES)

    def _train_and_test(self) -> Result:
        print(f"{self.path.name}:", flush=True)
        upscale = partial(zssr, trained_on(self._study, self._pair.coarse))
        return Result(scores_of(upscale, [self._pair]))


def zssr_runs(study: Study) -> list[ZssrRun]:
    return [ZssrRun(study, pair) for pair in study.scenes.test]


def zssr(upscale: Upscale, coarse: Image) -> Image:
    """The median of the image's eight orientations, each back-projected."""
    estimates = []
    for mirror in (1, -1):
        for turns in range(4):
            turned = np.rot90(coarse[::mirror], turns)
            estimates.append(np.rot90(back_projected(turned, upscale(turned)), -turns)[::mirror])
    return back_projected(coarse, np.median(estimates, axis=0))


def trained_on(study: Study, image: Image) -> Upscale:
    scaling = Scaling(float(image.mean()), float(image.std()), "")
    standard = (image - scaling.mean) / scaling.std
    targets = [TrainingPiece((Block.of(resize(standard, size)),), 1) for size in SIZES]
    torch.manual_seed(study.seed)
    network = placed(Zssr(), study.device)
    # "Unpaired" makes each input by bicubic reduction of its target, in any of eight orientations.
    data = TrainingData(SCALE, fine=targets)
    objective = Objective(network, data, "unpaired", "none", None, study.device)
    objective.degradation = objective.degradation._replace(error=mean_absolute_error)
    upscale = upscaler(network, scaling)
    whole = cropped(image, SCALE)
    reduced = resize(whole, 1 / SCALE)

    def gain_on_itself() -> float:
        return decibels(*(mean_square(way(reduced) - whole) for way in (enlarged, upscale)))

    study.train(start_run(network), objective, gain_on_itself)
    return upscale
