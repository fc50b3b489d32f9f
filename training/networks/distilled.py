"""The distilled network, which gives the compact one's results at half the cost.

The compact network spends most of its layers on finding out what kind of sensor it is looking at.
This one reads that from contrast-free slopes, and multiplies its features by what it has found.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from .base import Hyperparameters, Network, convolution
from .compact import cubic_from_slopes, slopes_of

# One block of ONNX Runtime's AVX-512 kernels, and two of its AVX2 ones.
CHANNELS = 16
# Two neighbours are tied if they differ by less than this share of the local contrast. Gridding by
# nearest neighbour repeats samples, and the repeats show how far it has moved the others.
TIE = 0.05
# Pixels each way from which the sensor's signs are gathered.
GATHERED = 5
MARGIN = 5 + GATHERED


def build(scale: int) -> Distilled:
    return Distilled(scale)


class Distilled(Network):
    """S(a·x + b) = a·S(x) + b for a > 0: the features are in the image's units, and the gate has none.

    Each sum is of two branches from one layer, with no dilation, so that ONNX Runtime fuses it.
    """

    hyperparameters = Hyperparameters(
        optimiser="muon", rate=0.01, batch=12, patch=32, validation_pixels=400_000
    )

    def __init__(self, scale: int) -> None:
        super().__init__("distilled", scale, CHANNELS, MARGIN)
        self.head = convolution(2, CHANNELS, 5)
        self.signs = convolution(4, CHANNELS, 5, bias=True)
        self.here = convolution(CHANNELS, CHANNELS, 1)
        self.around = nn.Sequential(
            _gathering(GATHERED, 0), _gathering(0, GATHERED), convolution(CHANNELS, CHANNELS, 1)
        )
        self.gate = _branch(1, bias=True)
        self.mix = convolution(CHANNELS, CHANNELS, 1)
        self.edges = _branch(1)
        self.blocks = nn.ModuleList(map(_branch, (1, 3, 1)))
        self.tail = convolution(CHANNELS, scale * scale, 1)
        self._start_as_cubic()

    def forward(self, image: Tensor) -> Tensor:
        return _shuffled(self.detail(*self.inputs(image)) + image, self.scale)

    @staticmethod
    def inputs(image: Tensor) -> tuple[Tensor, Tensor]:
        """The slopes; and the slopes over the local contrast, with the ties among them."""
        slopes = slopes_of(image)
        across, down = slopes.abs().split(1, dim=1)
        relative = slopes / (functional.avg_pool2d(across + down, 3, 1, 1) / 2 + 1e-30)
        return slopes, torch.cat([relative, functional.relu(2 - relative.abs() * (2 / TIE))], dim=1)

    def detail(self, slopes: Tensor, pattern: Tensor) -> Tensor:
        """What each fine pixel adds to its coarse one, with a channel for each position in that."""
        signs = functional.relu(self.signs(pattern))
        gate = self.gate(functional.relu(self.here(signs) + self.around(signs)))
        features = self.head(slopes)
        features = self.mix(gate * (features + self.edges(features)))
        for block in self.blocks:
            features = features + block(features)
        detail: Tensor = self.tail(features)
        return detail

    @torch.no_grad()
    def _start_as_cubic(self) -> None:
        phases = self.scale**2
        self.head.weight[:phases] = cubic_from_slopes(self.scale)
        for branch in (self.edges, *self.blocks):
            branch.get_parameter("2.weight")[:phases] = 0
        self.gate.get_parameter("2.weight").zero_()
        self.gate.get_parameter("2.bias").fill_(1)
        self.mix.weight[..., 0, 0] = torch.eye(CHANNELS)
        self.tail.weight[..., 0, 0] = torch.eye(phases, CHANNELS)


def _branch(kernel: int, bias: bool = False) -> nn.Sequential:
    return nn.Sequential(
        convolution(CHANNELS, CHANNELS, kernel, bias=bias),
        nn.ReLU(),
        convolution(CHANNELS, CHANNELS, 1, bias=bias),
    )


def _gathering(down: int, across: int) -> nn.Conv2d:
    """A filter along one axis for each channel alone. It starts as a mean."""
    size = (2 * down + 1, 2 * across + 1)
    layer = nn.Conv2d(CHANNELS, CHANNELS, size, padding=(down, across), groups=CHANNELS, bias=False)
    nn.init.constant_(layer.weight, 1 / max(size))
    return layer


def _shuffled(phases: Tensor, scale: int) -> Tensor:
    """Pixel shuffle, as two moves of one axis, which ONNX Runtime does three times as fast."""
    count, _, height, width = phases.shape
    rows = phases.reshape(count, scale, scale, -1).transpose(2, 3)
    rows = rows.reshape(count, scale, height, -1).transpose(1, 2)
    return rows.reshape(count, 1, height * scale, width * scale)
