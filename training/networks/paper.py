"""The paper's S: five groups of five residual blocks, with channel attention or CBAM."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from .base import Hyperparameters, Network, convolution, sub_pixel_tail
from .scene_statistics import SceneStatistics, Standardised

CHANNELS = 64
GROUPS = BLOCKS = 5
REDUCTION = 16
SPATIAL_KERNEL = 7


class PaperNetwork(Network):
    hyperparameters = Hyperparameters(
        optimiser="adam", rate=3e-4, batch=4, patch=24, validation_pixels=20_000
    )

    def __init__(self, name: str, scale: int, cbam: bool) -> None:
        block_reach = 2 + (SPATIAL_KERNEL // 2 if cbam else 0)
        super().__init__(name, scale, CHANNELS, margin=GROUPS * (BLOCKS * block_reach + 1) + 4)
        pooled = GROUPS * BLOCKS * CHANNELS * (2 if cbam else 1)
        self.scene_statistics = Standardised.statistics + pooled
        self.head = convolution(1, CHANNELS, bias=True)
        self.body = _ResidualGroup(
            [_ResidualGroup([_AttentionBlock(cbam) for _ in range(BLOCKS)]) for _ in range(GROUPS)]
        )
        self.tail = sub_pixel_tail(CHANNELS, scale)

    def forward(self, image: Tensor, scene: SceneStatistics | None = None) -> Tensor:
        fine: Tensor = self.tail(self.body(self.head(image), scene or SceneStatistics()))
        return fine

    def in_any_units(self) -> nn.Module:
        return Standardised(self)


class _ResidualGroup(nn.Module):
    """Parts in a row and a closing convolution, with a skip around them all."""

    def __init__(self, parts: list[nn.Module]) -> None:
        super().__init__()
        self.parts = nn.ModuleList(parts)
        self.closing = convolution(CHANNELS, CHANNELS, bias=True)

    def forward(self, features: Tensor, scene: SceneStatistics) -> Tensor:
        changed = features
        for part in self.parts:
            changed = part(changed, scene)
        result: Tensor = features + self.closing(changed)
        return result


class _AttentionBlock(nn.Module):
    def __init__(self, cbam: bool) -> None:
        super().__init__()
        self.convolutions = _two_convolutions(CHANNELS, 3)
        self.channel_attention = _two_convolutions(CHANNELS // REDUCTION, 1)
        self.spatial_attention = convolution(2, 1, SPATIAL_KERNEL) if cbam else None

    def forward(self, features: Tensor, scene: SceneStatistics) -> Tensor:
        change: Tensor = self.convolutions(features)
        attention = self.channel_attention(scene.share(change.mean((2, 3), keepdim=True), CHANNELS))
        if self.spatial_attention is None:
            return features + change * torch.sigmoid(attention)
        peaks = scene.share(change.amax((2, 3), keepdim=True), CHANNELS)
        change = change * torch.sigmoid(attention + self.channel_attention(peaks))
        across_channels = torch.cat([change.mean(1, keepdim=True), change.amax(1, keepdim=True)], 1)
        return features + change * torch.sigmoid(self.spatial_attention(across_channels))


def _two_convolutions(hidden: int, size: int) -> nn.Sequential:
    return nn.Sequential(
        convolution(CHANNELS, hidden, size, bias=True),
        nn.ReLU(),
        convolution(hidden, CHANNELS, size, bias=True),
    )
