"""The baseline of Lim et al. 2017 (EDSR): 16 residual blocks, with no normalisation or attention."""

from __future__ import annotations

from torch import Tensor, nn

from .base import Network, convolution, sub_pixel_tail
from .paper import PaperNetwork
from .scene_statistics import SceneStatistics, Standardised

CHANNELS = 64
BLOCKS = 16


def build(scale: int) -> Edsr:
    return Edsr(scale)


class Edsr(Network):
    hyperparameters = PaperNetwork.hyperparameters
    scene_statistics = Standardised.statistics

    def __init__(self, scale: int) -> None:
        super().__init__("edsr", scale, CHANNELS, margin=2 * BLOCKS + 4)
        self.head = convolution(1, CHANNELS, bias=True)
        self.blocks = nn.ModuleList(
            nn.Sequential(_convolution(), nn.ReLU(), _convolution()) for _ in range(BLOCKS)
        )
        self.closing = _convolution()
        self.tail = sub_pixel_tail(CHANNELS, scale)

    def forward(self, image: Tensor, scene: SceneStatistics | None = None) -> Tensor:
        features = shallow = self.head(image)
        for block in self.blocks:
            features = features + block(features)
        fine: Tensor = self.tail(shallow + self.closing(features))
        return fine

    def in_any_units(self) -> nn.Module:
        return Standardised(self)


def _convolution() -> nn.Conv2d:
    return convolution(CHANNELS, CHANNELS, bias=True)
