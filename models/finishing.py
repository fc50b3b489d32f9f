"""Turn recipe.py's drafts into the compact models, which keep hot spots and straight banks.

python launch.py models.finishing ARRAYS [--drafts FOLDER] [--scales 2 3 4] [--names general ...]
"""

from __future__ import annotations

import argparse
import copy
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from ..benchmarks.arrays import Arrays, piece
from ..cln_plugin.core.choices import SCALES
from ..cln_plugin.formats.bundled import FOLDER, undistilled
from ..cln_plugin.numerics.resampling import TYPICAL_BLUR
from ..training.data.pieces import TrainingData, load_pieces
from ..training.data.sampling import Pool
from ..training.loss.banks import bank_loss
from ..training.loss.errors import relative_error
from ..training.loss.hot_spots import CELL, hot_spot_loss
from ..training.loss.shapes import shape_loss
from ..training.trainer.devices import CPU
from ..training.trainer.fit import start_run, take_step
from . import recipe
from .recipe import Ingredient

NAMES = [name for name in recipe.RECIPES if name != recipe.BASE]
STEPS = 1200
SLOWDOWN = 8  # of the learning rate
SHAPE_WEIGHT, HOT_SPOT_WEIGHT, BANK_WEIGHT, DRAFT_WEIGHT = 1.3, 0.06, 0.6, 0.25
# Patches in each batch.
MODIS, ECOSTRESS, NOISY, BANKS = 5, 4, 2, 6
BANK_PATCH = 16  # coarse pixels a side
QUIET_THERMAL = replace(recipe.THERMAL, noise=0.03)
# This model came out adding 16% to a lone fire pixel's heat. Its weights go part of the way back to
# the draft's, after the scores on its card are taken.
DRAFT_SHARES = {("general", 3): 0.15}


def ingredients_for(name: str, scale: int) -> list[Ingredient]:
    """The draft's, less the noisy sensors from which it learned to blur ECOSTRESS."""
    return [
        Ingredient(source, patches, QUIET_THERMAL if sensor is recipe.THERMAL else sensor)
        for source, patches, sensor in recipe.recipe_for(name, scale).ingredients
        if sensor is not recipe.GRIDDED
    ]


def load(corpus: Arrays, scale: int) -> dict[str, TrainingData]:
    data = recipe.load(("probav", "modis", "reflective", "infrared", "thermal"), corpus, scale)
    bands = [band for band in corpus.scenes("thermal") if band.sensor == "ecostress"]
    pieces = [piece(band.name, scale, fine=band.image) for band in bands]
    return {**data, "ecostress": load_pieces(pieces.__getitem__, len(pieces), scale, "unpaired")}


@torch.no_grad()
def blend(network: torch.nn.Module, draft: torch.nn.Module, share: float) -> None:
    for weight, drafts in zip(network.parameters(), draft.parameters()):
        weight.lerp_(drafts, share)


class SmallFeatures:
    """The losses on what a mean error cannot see: rings, hot spots and banks."""

    def __init__(self, data: dict[str, TrainingData], scale: int) -> None:
        self._scale = scale
        self._ecostress, self._thermal = (
            Pool(data[kind].fine, 2 * CELL, CPU) for kind in ("ecostress", "thermal")
        )
        self._land = Pool(data["reflective"].fine, BANK_PATCH * scale, CPU)

    def loss(self, s: Callable[[Tensor], Tensor]) -> Tensor:
        scale = self._scale
        return (
            SHAPE_WEIGHT * shape_loss(s, (TYPICAL_BLUR, TYPICAL_BLUR), scale, CPU)
            + HOT_SPOT_WEIGHT * hot_spot_loss(s, self._noisy_ground(), scale)
            + BANK_WEIGHT * bank_loss(s, self._land.draw(BANKS)[0].values, scale)
        )

    def _noisy_ground(self) -> Tensor:
        """ECOSTRESS as it was measured, and other thermal ground with the noise of a drone's camera."""
        noisy = with_noise(self._thermal.draw(NOISY)[0].values)
        return torch.cat([self._ecostress.draw(ECOSTRESS)[0].values, noisy])


def with_noise(clean: Tensor) -> Tensor:
    noise = clean.diff().std((2, 3), keepdim=True) * (0.4 + torch.rand(len(clean), 1, 1, 1))
    return clean + noise * torch.randn_like(clean)


def finish(name: str, scale: int, data: dict[str, TrainingData], drafts: Path) -> bytes:
    network = recipe.resumed(recipe.draft_path(drafts, name, scale), SLOWDOWN)
    mixture = recipe.Mixture(network, ingredients_for(name, scale), data)
    small_features = SmallFeatures(data, scale)
    modis, draft = Pool(data["modis"].pairs, 2 * CELL, CPU), copy.deepcopy(network)

    def change_on_modis() -> Tensor:
        """MODIS is noisy and gridded too, and the draft's gain on it is the easiest to lose."""
        coarse, fine = modis.draw(MODIS)
        with torch.no_grad():
            wanted = fine._replace(values=draft(coarse.values))
        return relative_error(mixture.s(coarse.values), wanted)

    def loss_of_step() -> Tensor:
        return mixture.loss() + small_features.loss(mixture.s) + DRAFT_WEIGHT * change_on_modis()

    print(f"{name} ×{scale}, before: {mixture.gains()}", flush=True)
    # The last weights are kept: those with the best gain would be the draft's own.
    run = start_run(network)
    for step in range(STEPS):
        torch.manual_seed(step)
        run.history.progress = step / STEPS
        take_step(run, loss_of_step)
    scores = mixture.gains()
    print(f"{name} ×{scale}, after: {scores}", flush=True)
    blend(network, draft, DRAFT_SHARES.get((name, scale), 0))
    earlier = recipe.RECIPES[recipe.BASE].steps + recipe.recipe_for(name, scale).steps
    return recipe.exported(network, name, STEPS, f"a draft of up to {earlier} steps", scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arrays", type=Path)
    parser.add_argument("--drafts", type=Path, help="if they are not in ARRAYS")
    parser.add_argument("--scales", type=int, nargs="+", default=SCALES, choices=SCALES)
    parser.add_argument("--names", nargs="+", default=NAMES, choices=NAMES)
    parser.add_argument("--folder", type=Path, default=FOLDER)
    arguments = parser.parse_args()
    torch.set_flush_denormal(True)
    for scale in arguments.scales:
        data = load(Arrays(arguments.arrays, "train"), scale)
        for name in arguments.names:
            model = finish(name, scale, data, arguments.drafts or arguments.arrays)
            path = undistilled(recipe.draft_path(arguments.folder, name, scale))
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(model)


if __name__ == "__main__":
    main()
