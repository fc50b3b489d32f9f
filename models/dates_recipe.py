"""Train the bundled networks that finish the fusion of several dates. `make models` runs this.

python launch.py models.dates_recipe ARRAYS [--split tuning] [--steps N] [--output FOLDER]
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from ..benchmarks.arrays import Arrays
from ..cln_plugin.core.choices import SCALES
from ..cln_plugin.formats.bundled import dates_model
from ..training.networks.dates import DatesNetwork
from ..training.networks.export import export
from ..training.trainer.optimisers import Muon, rate_factor
from .dates_examples import Example, modis_examples, probav_examples, simulated_examples
from .recipe import CREDITS

STEPS = 14_000
# Of the patches: PROBA-V's, MODIS's and simulated ones.
SHARES = (0.63, 0.1, 0.27)
# Pixels at a patch's edge that lack too much of their context to be scored.
EDGE = 2
# In units of the scene's contrast: an error below this is not worth more effort.
SMALL_ERROR = 0.03


def train(
    sources: Sequence[Sequence[Example]], steps: int, random: Generator
) -> list[DatesNetwork]:
    """One for each scale. They share all but their last convolution."""
    torch.manual_seed(0)
    networks = [DatesNetwork(scale) for scale in SCALES]
    for network in networks:
        network.trunk = networks[0].trunk
    together = nn.ModuleList(networks).to(memory_format=torch.channels_last)
    _, rate, batch, size, _ = DatesNetwork.hyperparameters
    optimiser = Muon(together.parameters(), rate)
    for step in range(steps):
        drawn = [sources[each] for each in random.choice(len(SHARES), batch, p=SHARES).tolist()]
        planes, corrections = zip(
            *(each[int(random.integers(len(each)))].patch(size, random) for each in drawn)
        )
        optimiser.param_groups[0]["lr"] = rate * rate_factor(step / steps)
        optimiser.zero_grad()
        loss(networks, _batch(planes), [_batch(each) for each in zip(*corrections)]).backward()
        optimiser.step()
    together.to(memory_format=torch.contiguous_format)
    return networks


def loss(networks: Sequence[DatesNetwork], planes: Tensor, corrections: Sequence[Tensor]) -> Tensor:
    """The mean of each patch's error in decibels, as scenes are scored."""
    wanted = [functional.pixel_unshuffle(*pair) for pair in zip(corrections, SCALES)]
    tails = torch.cat([network.tail.weight for network in networks])
    with torch.autocast("cpu", torch.bfloat16):
        features = networks[0].trunk(planes.contiguous(memory_format=torch.channels_last))
        given = functional.conv2d(features, tails, padding=1)[..., EDGE:-EDGE, EDGE:-EDGE]
    truth = torch.cat(wanted, dim=1)[..., EDGE:-EDGE, EDGE:-EDGE]
    known = truth.sum(dim=1, keepdim=True).isfinite()
    squares = ((given.float() - truth.nan_to_num()) * known).square().mean(dim=1).sum(dim=(1, 2))
    pixels = known.sum(dim=(1, 2, 3))
    decibels: Tensor = (squares / pixels.clamp(min=1) + SMALL_ERROR**2).log()
    return (decibels * pixels).sum() / pixels.sum()


def _batch(images: Sequence[np.ndarray]) -> Tensor:
    return torch.from_numpy(np.stack(images)).reshape(len(images), -1, *images[0].shape[-2:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arrays", type=Path)
    parser.add_argument("--split", choices=("train", "tuning"), default="train")
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--output", type=Path, default=dates_model(SCALES[0]).parent)
    arguments = parser.parse_args()
    corpus, random = Arrays(arguments.arrays, arguments.split), np.random.default_rng(0)
    sources = (
        probav_examples(corpus, random),
        modis_examples(corpus),
        simulated_examples(corpus, random),
    )
    for network in train(list(map(list, sources)), arguments.steps, random):
        path = arguments.output / dates_model(network.scale).name
        path.write_bytes(export(network, "dates", data=CREDITS))


if __name__ == "__main__":
    main()
