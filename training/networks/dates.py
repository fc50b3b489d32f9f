"""The network that finishes the fusion of several dates: it undoes the blur that they share."""

from __future__ import annotations

from torch import Tensor, nn
from torch.nn import functional

from ...cln_plugin.formats.model_card import DATES_NETWORK
from ...cln_plugin.fusion.evidence import PLANES
from ...cln_plugin.fusion.limits import NETWORK_MARGIN
from .base import Hyperparameters, Network, convolution

CHANNELS, HIDDEN = 32, 64
# One for each block. With the head and the tail, they make `NETWORK_MARGIN`.
DILATIONS = (1, 1, 2, 1, 1)


def build(scale: int) -> DatesNetwork:
    return DatesNetwork(scale)


class DatesNetwork(Network):
    """From the planes of `fusion.evidence` to what each fine pixel has over its coarse one.

    It has no biases and the planes are differences, so it works in any units.
    """

    hyperparameters = Hyperparameters(
        optimiser="muon", rate=0.008, batch=16, patch=40, validation_pixels=400_000
    )
    input_channels = PLANES

    def __init__(self, scale: int) -> None:
        super().__init__(DATES_NETWORK, scale, CHANNELS, NETWORK_MARGIN)
        self.trunk = nn.Sequential(convolution(PLANES, CHANNELS), *map(_Block, DILATIONS))
        self.tail = convolution(CHANNELS, scale * scale)
        nn.init.zeros_(self.tail.weight)

    def forward(self, planes: Tensor) -> Tensor:
        return functional.pixel_shuffle(self.tail(self.trunk(planes)), self.scale)


class _Block(nn.Module):
    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.widen = nn.Conv2d(CHANNELS, HIDDEN, 3, padding=dilation, dilation=dilation, bias=False)
        self.narrow = convolution(HIDDEN, CHANNELS, 1)

    def forward(self, features: Tensor) -> Tensor:
        added: Tensor = self.narrow(functional.relu(self.widen(features), inplace=True))
        return features + added
