"""Train drafts of the bundled models, in ARRAYS. `make models` runs this, finishing.py and distilling.py.

python launch.py models.recipe ARRAYS [--scales 2 3 4] [--names base general ...]
"""

from __future__ import annotations

import argparse
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..benchmarks.arrays import Arrays, piece, resize
from ..cln_plugin.core.arrays import Image, cropped
from ..cln_plugin.core.choices import SCALES
from ..cln_plugin.core.feedback import PrintedFeedback
from ..cln_plugin.formats.prepared import Piece
from ..cln_plugin.numerics.resampling import TYPICAL_BLUR, block_means, cubic
from ..training.data.pieces import TrainingData, load_pieces
from ..training.data.sampling import Patches, TrainingPiece, pool_of
from ..training.loss.errors import drift, relative_error
from ..training.loss.shapes import shape_loss
from ..training.networks import STARTING_NETWORK, Network, build_network
from ..training.networks.export import export, network_in
from ..training.sensor.model import Sensor
from ..training.trainer.devices import CPU, has_bfloat16, in_precision, placed
from ..training.trainer.fit import Budget, fit, start_run
from ..training.trainer.validation import Validator

PROBAV_DATES = 14
# A PROBA-V pair is from two dates, and matching hides part of their difference. A model learns only
# this share of the detail, which keeps it from losing to cubic where they differ most.
PROBAV_DETAIL = 0.66
# Its gains are a third of a simulated sensor's, which would otherwise have their way.
PROBAV_WEIGHT = 3.3

REFLECTIVE = Sensor((0.45, 0.45), noise=0.06, least_noise=0, blur_variation=0.28)
THERMAL = Sensor((0.42, 0.42), noise=0.10, least_noise=0, blur_variation=0.35)
GRIDDED = Sensor(
    (0.4, 0.4), noise=0.15, pitch=1.05, least_noise=0, blur_variation=0.3, pitch_variation=0.15
)


class Ingredient(NamedTuple):
    source: str
    patches: int  # in each batch
    sensor: Sensor | None = None  # none for real pairs


class Recipe(NamedTuple):
    ingredients: Sequence[Ingredient]
    steps: int
    pixel_size_m: list[float]


EVERYTHING = [
    Ingredient("probav", 8),
    Ingredient("modis", 6),
    Ingredient("reflective", 7, REFLECTIVE),
    Ingredient("thermal", 2, THERMAL),
]
# The others go on from this one, which is not shipped.
BASE = "base"
RECIPES = {
    BASE: Recipe(EVERYTHING, 40000, [10, 1000]),
    "general": Recipe([Ingredient("probav", 10), *EVERYTHING[1:]], 8000, [10, 1000]),
    # Each keeps a little of the other real sensor, or it forgets to go gently on one like that.
    "nir-swir": Recipe(
        [Ingredient("probav", 8), Ingredient("modis", 2), Ingredient("infrared", 10, REFLECTIVE)],
        4000,
        [10, 300],
    ),
    "thermal": Recipe(
        [
            Ingredient("modis", 8),
            Ingredient("probav", 2),
            Ingredient("thermal", 10, THERMAL),
            Ingredient("thermal", 2, GRIDDED),
        ],
        steps=4000,
        pixel_size_m=[60, 1000],
    ),
}
# At this scale the simulated sensors have no gain to spare.
GENERAL_X4 = Recipe([*EVERYTHING, Ingredient("infrared", 2, REFLECTIVE)], 4000, [10, 1000])
CREDITS = [
    "PROBA-V Super-Resolution challenge (ESA; Märtens et al. 2019; CC BY 4.0)",
    "MODIS and ASTER (NASA), paired by Ait-Bachir et al. 2025",
    "Landsat (USGS), ECOSTRESS (NASA) and modified Copernicus Sentinel data",
]


def recipe_for(name: str, scale: int) -> Recipe:
    return GENERAL_X4 if (name, scale) == ("general", 4) else RECIPES[name]


def pieces_of(source: str, corpus: Arrays, scale: int) -> list[Piece]:
    if source == "probav":
        return [
            piece(name, scale, coarse, resize(fine, scale / 3))
            for name, coarse, fine in corpus.probav(PROBAV_DATES)
        ]
    if source == "modis":
        return [
            piece(name, scale, coarse, fine) for name, coarse, fine in corpus.modis_aster(scale)
        ]
    spectra = {"reflective": ("red", "nir", "swir"), "infrared": ("nir", "swir")}.get(
        source, (source,)
    )
    images = [(band.name, band.image) for band in corpus.scenes(*spectra)]
    if source == "thermal":
        # Landsat's thermal bands are smooth on their 30 m grid, and sharp on one near their own.
        landsat = [band for band in corpus.scenes(source) if band.pixel_m == "30"]
        images += [(band.name, block_means(cropped(band.image, 3), 3)) for band in landsat]
        images += [(name, fine) for name, _, fine in corpus.modis_aster(4)[::2]]
    else:
        images += [(name, fine) for name, _, fine in corpus.probav()[::3]]
    return [piece(name, scale, fine=image) for name, image in images]


def soften(probav: TrainingData) -> None:
    def softened(coarse: Image, fine: Image) -> Image:
        smooth = cubic(coarse, probav.scale)
        return smooth + np.float32(PROBAV_DETAIL) * (fine - smooth)

    probav.pairs = [
        TrainingPiece(
            (coarse, replace(fine, values=softened(coarse.values[0], fine.values[0])[None])),
            PROBAV_WEIGHT * weight,
        )
        for (coarse, fine), weight in probav.pairs
    ]
    probav.cases = [
        case._replace(truth=softened(case.coarse, case.truth))
        for case in probav.cases
        if case.coarse is not None
    ]


def load(sources: Iterable[str], corpus: Arrays, scale: int) -> dict[str, TrainingData]:
    data = {}
    for source in sorted(set(sources)):
        pieces = pieces_of(source, corpus, scale)
        data[source] = load_pieces(pieces.__getitem__, len(pieces), scale, "unpaired")
    if "probav" in data:
        soften(data["probav"])
    return data


class Mixture:
    """A network, and the ingredients that it is trained and validated on."""

    def __init__(
        self, network: Network, ingredients: Sequence[Ingredient], data: dict[str, TrainingData]
    ) -> None:
        placed(network, CPU)
        self.s = in_precision(network, CPU, mixed=has_bfloat16(CPU))
        self._ingredients, self._scale = ingredients, network.scale
        self._pools, self._validators = [], []
        for source, _, sensor in ingredients:
            pieces = data[source].fine if sensor else data[source].pairs
            reduction = network.scale if sensor else 1
            self._pools.append(pool_of(pieces, network.hyperparameters.patch, reduction, CPU))
            observe = partial((sensor or REFLECTIVE).observe, scale=network.scale)
            self._validators.append(Validator(data[source].cases, network, observe, CPU))

    def loss(self, keep_mean: bool = True) -> Tensor:
        inputs, truths = [], []
        for pool, (_, count, sensor) in zip(self._pools, self._ingredients):
            drawn = pool.draw(count)
            first = drawn[0].values
            inputs.append(sensor.observe(first, self._scale) if sensor else first)
            truths.append(drawn[-1])
        coarse = torch.cat(inputs)
        estimate = self.s(coarse)
        error = relative_error(estimate, Patches(*map(torch.cat, zip(*truths))))
        return error + drift(estimate, coarse) if keep_mean else error

    def shape_loss(self, keep_heat: bool = True) -> Tensor:
        return shape_loss(self.s, (TYPICAL_BLUR, TYPICAL_BLUR), self._scale, CPU, keep_heat)

    def gains(self) -> dict[str, float]:
        return {
            f"validation_gain_db_{_label(part)}": round(validator.gain(), 3)
            for part, validator in zip(self._ingredients, self._validators)
        }


def resumed(path: Path, slowdown: float) -> Network:
    network = network_in(path)
    rate = network.hyperparameters.rate / slowdown
    network.hyperparameters = network.hyperparameters._replace(rate=rate)
    return network


def exported(
    network: Network, name: str, steps: int, start: str, scores: dict[str, float]
) -> bytes:
    return export(
        network,
        name,
        spectrum="any" if name == "general" else name,
        pixel_size_m=RECIPES[name].pixel_size_m,
        training={"recipe": "models/README.md", "steps": steps, "start": start},
        data=CREDITS,
        scores=scores,
    )


def draft_path(folder: Path, name: str, scale: int) -> Path:
    return folder / f"{name}_x{scale}.onnx"


def train(name: str, scale: int, data: dict[str, TrainingData], folder: Path) -> None:
    recipe, is_base = recipe_for(name, scale), name == BASE
    torch.manual_seed(scale)
    if is_base:
        network = build_network(STARTING_NETWORK, scale)
    else:
        network = resumed(draft_path(folder, BASE, scale), slowdown=3)
    mixture = Mixture(network, recipe.ingredients, data)

    def loss_of_step() -> Tensor:
        return mixture.loss(keep_mean=not is_base) + mixture.shape_loss(keep_heat=not is_base)

    def validate() -> float:
        gain = np.average(
            list(mixture.gains().values()), weights=[part.patches for part in recipe.ingredients]
        )
        if is_base:
            return float(gain)
        # The shapes count as they do in the loss, where a change of 1 is 8.7 dB.
        torch.manual_seed(0)
        with torch.no_grad():
            return float(gain - 8.7 * np.mean([mixture.shape_loss().item() for _ in range(40)]))

    print(f"{name} ×{scale}, before: {mixture.gains()}", flush=True)
    budget = Budget(float("inf"), recipe.steps)
    fit(start_run(network), loss_of_step, validate, budget, scale, PrintedFeedback())
    scores = mixture.gains()
    print(f"{name} ×{scale}, after: {scores}", flush=True)
    start = "scratch" if is_base else f"{RECIPES[BASE].steps} steps on all the data"
    draft_path(folder, name, scale).write_bytes(
        exported(network, name, recipe.steps, start, scores)
    )


def _label(part: Ingredient) -> str:
    if part.source == "probav":
        return "probav_softened"
    return f"{part.source}_gridded" if part.sensor is GRIDDED else part.source


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arrays", type=Path)
    parser.add_argument("--scales", type=int, nargs="+", default=SCALES, choices=SCALES)
    parser.add_argument("--names", nargs="+", default=list(RECIPES), choices=list(RECIPES))
    arguments = parser.parse_args()
    torch.set_flush_denormal(True)
    corpus = Arrays(arguments.arrays, "train")
    for scale in arguments.scales:
        parts = [part for name in arguments.names for part in recipe_for(name, scale).ingredients]
        data = load((part.source for part in parts), corpus, scale)
        for name in arguments.names:
            train(name, scale, data, arguments.arrays)


if __name__ == "__main__":
    main()
