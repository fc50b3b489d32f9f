"""What the guided network learns from, and its loss."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, cast

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from ...cln_plugin.core.arrays import Image
from ...cln_plugin.core.block import Block
from ...cln_plugin.core.choices import SCALES
from ...cln_plugin.guidance.evidence import Evidence
from ...cln_plugin.guidance.filters import CUBIC, Separable
from ...cln_plugin.guidance.fitting import fit_relation
from ...cln_plugin.guidance.loop import closed, loop_kernels
from ...cln_plugin.guidance.scene import Scene
from ...cln_plugin.guidance.sharpening import NETWORK_MARGIN, SingleDetail
from ...cln_plugin.numerics.holes import fill_holes
from ...cln_plugin.numerics.resampling import TYPICAL_BLUR, cubic
from ..networks import Network
from ..networks.export import starting_network
from ..networks.guided import GuidedNetwork
from ..trainer.devices import has_bfloat16

PATCH = GuidedNetwork.hyperparameters.patch
# Added to the last of `evidence.CONDITIONS`. Told them exactly, the network learns its scenes by heart.
CONDITION_NOISE = (0.08, 0.15, 0.25, 0.3)


class Case(NamedTuple):
    kind: str
    scene: Scene
    truth: Image  # on the guides' grid, less the same level as the band; NaN where unknown
    usual_psf: float = TYPICAL_BLUR


class Example(NamedTuple):
    """A case as the network meets it. Errors are over the RMS error of the best result without it."""

    kind: str
    planes: Tensor  # with the network's margin
    unit: Tensor
    error: Tensor  # of the regression, once the loop is closed; NaN where the truth is unknown
    # Closing the loop takes `down @ image @ across.T` out of whatever the network adds.
    down: Tensor
    across: Tensor
    cubic_error: float  # a mean square, like the next
    single_error: float

    @property
    def tensors(self) -> list[Tensor]:
        return [self.planes, self.unit, self.error, self.down, self.across]


def example(case: Case, spectrum: str = "any") -> Example | None:
    """None if the guides earn no trust, so that the network would not be asked."""
    scene, link = case.scene, case.scene.link
    relation = fit_relation([scene], tuple(range(len(scene.guides.values))), case.usual_psf)
    if relation is None or not relation.trust:
        return None
    band, valid = scene.band.values[0], scene.band.valid[0]
    filled = fill_holes(band, valid, 16)
    scale = min(max(round(scene.placement.ratio), min(SCALES)), max(SCALES))
    added = _single_band(filled, spectrum, scale) - cubic(filled, scale)
    single = SingleDetail(Block.of(added), scale).over(scene, link.fine)
    planes, unit, regression = Evidence(scene, relation).shown(link.fine, single)
    truth = np.where(link.nearest(valid) & scene.guide_mask(relation.guides), case.truth, np.nan)
    error = closed(regression, band, valid, link, relation) - truth
    cubic_error = link.enlarger(CUBIC)(filled) - truth
    squares = [float(np.nanmean(e**2)) for e in (error, cubic_error, cubic_error + single)]
    best = min(squares)
    # A case's two grids are parallel, so its filters are one matrix for each axis.
    reducer = cast(Separable, link.sensor(relation.sensor.psf))
    enlarger = cast(Separable, link.enlarger(*loop_kernels(relation.sensor)))
    down = torch.tensor((enlarger.down @ reducer.down).toarray())
    across = torch.tensor((enlarger.across @ reducer.across).toarray())
    planes = np.pad(planes, ((0, 0), *[(NETWORK_MARGIN,) * 2] * 2), mode="edge")
    images = [torch.tensor(i).half() for i in (planes, unit / best**0.5, error / best**0.5)]
    return Example(
        case.kind,
        images[0],
        images[1],
        images[2],
        down,
        across,
        squares[1] / best,
        squares[2] / best,
    )


def batch_loss(
    network: Network, examples: Sequence[Example], random: Generator, step: int
) -> Tensor:
    count = network.hyperparameters.batch
    drawn = random.integers(len(examples), size=count).tolist()
    patches = [_patch(examples[n], random) for n in drawn]
    batch = list(map(torch.stack, zip(*patches)))
    noise = torch.tensor(CONDITION_NOISE)[:, None, None]
    batch[0][:, -len(noise) :] += torch.randn(count, len(noise), 1, 1) * noise
    # The logarithm keeps one patch with a fire in it from having its way.
    return torch.log1p(errors(network, batch, step % 8) / 4).mean()


def errors(network: Network, batch: Sequence[Tensor], turn: int = 0) -> Tensor:
    """Mean squares, one for each in the batch."""
    known = batch[2].isfinite().sum((1, 2))
    return error_images(network, batch, turn).square().sum((1, 2)) / known.clamp(min=1)


def error_images(network: Network, batch: Sequence[Tensor], turn: int = 0) -> Tensor:
    """Zero where the truth is unknown. `turn` picks one of the square's 8 symmetries."""
    planes, unit, error, down, across = (tensor.float() for tensor in batch)
    flips = [axis for axis, bit in ((2, 1), (3, 2)) if turn & bit]
    planes = (planes.mT if turn & 4 else planes).flip(flips)
    with torch.autocast(
        "cpu", torch.bfloat16, enabled=torch.is_grad_enabled() and has_bfloat16(planes.device)
    ):
        added = network(planes.contiguous(memory_format=torch.channels_last)).float().flip(flips)
    core = slice(NETWORK_MARGIN, -NETWORK_MARGIN)
    added = (added.mT if turn & 4 else added)[:, 0, core, core] * unit
    finished: Tensor = (error.nan_to_num() + added - down @ added @ across.mT) * error.isfinite()
    return finished


def _patch(source: Example, random: Generator) -> list[Tensor]:
    top, left = (random.integers(length - PATCH + 1) for length in source.error.shape)
    rows, columns, wider = (
        slice(top, top + PATCH),
        slice(left, left + PATCH),
        PATCH + 2 * NETWORK_MARGIN,
    )
    return [
        source.planes[:, top : top + wider, left : left + wider],
        source.unit[rows, columns],
        source.error[rows, columns],
        source.down[rows, rows],
        source.across[columns, columns],
    ]


# Guided results are made from the compact models, and never from a distilled one.
_compact = cache(starting_network)


@torch.no_grad()
def _single_band(band: Image, spectrum: str, scale: int) -> Image:
    padded = torch.from_numpy(np.pad(band, 12, mode="edge"))[None, None]
    rim = 12 * scale
    return np.asarray(_compact(spectrum, scale)(padded)[0, 0, rim:-rim, rim:-rim].numpy())
