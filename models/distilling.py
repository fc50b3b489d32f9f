"""Distil the model for whole infrared bands into one that costs half as much to run.

python launch.py models.distilling ARRAYS [--names base general ...]
"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import NamedTuple

import torch

from ..benchmarks.arrays import Arrays
from ..cln_plugin.formats.bundled import DISTILLED, FOLDER, undistilled
from ..training.data.pieces import TrainingData
from ..training.loss.errors import drift
from ..training.networks.distilled import Distilled
from ..training.networks.export import load_weights, network_in
from ..training.trainer.devices import CPU, has_bfloat16, in_precision, placed
from ..training.trainer.optimisers import Muon, rate_factor
from . import finishing, recipe
from .lessons import LESSONS, Examples, examples_of
from .recipe import BASE

SCALE = 3
# Pixels at a patch's edge have too little context to count.
INNER = (..., slice(2, -2), slice(2, -2))
# A patch's squared error counts in full up to about this, and beyond it as its root.
LARGE_ERROR = 0.25
DRIFT_WEIGHT = 0.05
SMALL_FEATURES_WEIGHT = 0.3
# Their losses cost as much as two steps, so they are added to one step in this many.
SMALL_FEATURES_EVERY = 8


class Stage(NamedTuple):
    steps: int
    rate: float
    small_features_from: float  # share of the steps


STAGES = {
    BASE: Stage(45_000, 0.01, 1),
    "general": Stage(12_000, 0.005, 0.7),
    "nir-swir": Stage(5_000, 0.003, 0.4),
}


def train(
    student: Distilled, examples: Examples, small_features: finishing.SmallFeatures, stage: Stage
) -> None:
    steps, rate, small_features_from = stage
    placed(student, CPU)
    mixed, batch = has_bfloat16(CPU), student.hyperparameters.batch
    s = in_precision(student, CPU, mixed)
    slopes, patterns, wanted = (
        each.contiguous(memory_format=torch.channels_last)
        for each in (*student.inputs(examples.coarse), examples.detail[INNER])
    )
    weights = list(student.parameters())
    optimisers = [
        Muon([each for each in weights if each.dim() > 1], rate),
        torch.optim.Adam([each for each in weights if each.dim() == 1], rate),
    ]
    for step in range(steps):
        progress = step / steps
        # One patch from each part of the examples, so that every batch has every kind of ground.
        part = len(wanted) // batch
        chosen = part * torch.arange(batch) + torch.randint(part, (batch,))
        with torch.autocast("cpu", torch.bfloat16, enabled=mixed):
            detail = student.detail(slopes[chosen], patterns[chosen])
        errors = (detail[INNER] - wanted[chosen]).square().mean((1, 2, 3))
        loss = (errors + LARGE_ERROR).sqrt().mean()
        if progress > small_features_from and step % SMALL_FEATURES_EVERY == 0:
            moved = detail.float().mean(1, keepdim=True)
            loss = loss + DRIFT_WEIGHT * drift(moved, torch.zeros_like(moved))
            loss = loss + SMALL_FEATURES_WEIGHT * small_features.loss(s)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0, error_if_nonfinite=True)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * rate_factor(progress)
            optimiser.step()
            optimiser.zero_grad()


def distil(name: str, data: dict[str, TrainingData], arrays: Path) -> None:
    """Each stage goes on from the one before. Only the last is shipped."""
    torch.manual_seed(SCALE)
    subject, number = "general" if name == BASE else name, list(STAGES).index(name)
    bundled = recipe.draft_path(FOLDER, subject, SCALE)
    student, stage = Distilled(SCALE), STAGES[name]
    if number:
        load_weights(student, arrays / f"distilled_{number - 1}.onnx")
    examples = examples_of(LESSONS[name], data, network_in(undistilled(bundled)), SCALE)
    train(student, examples, finishing.SmallFeatures(data, SCALE), stage)
    scores = recipe.Mixture(student, finishing.ingredients_for(subject, SCALE), data).gains()
    print(f"{name}: {scores}", flush=True)
    start = "a distilled base of the compact models"
    model = recipe.exported(student, subject, stage.steps, start, scores)
    (bundled if bundled.stem in DISTILLED else arrays / f"distilled_{number}.onnx").write_bytes(
        model
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arrays", type=Path)
    parser.add_argument("--names", nargs="+", default=list(STAGES), choices=list(STAGES))
    arguments = parser.parse_args()
    torch.set_flush_denormal(True)
    data = finishing.load(Arrays(arguments.arrays, "train"), SCALE)
    for name in arguments.names:
        distil(name, data, arguments.arrays)


if __name__ == "__main__":
    main()
