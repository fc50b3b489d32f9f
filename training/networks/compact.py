"""The compact network: cubic interpolation plus a small learned correction."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...cln_plugin.resampling import CUBIC_REACH, phase_weights
from .base import Network, Regimen, convolution

CHANNELS = 16
BLOCKS = 4


class Compact(Network):
    """S(a·x + b) = a·S(x) + b for a > 0, so it works in any units with no normalisation.

    It has no biases and sees only differences between neighbouring pixels. Flat ground therefore
    stays exactly flat, and 300 K ± 0.05 survives convolutions in low precision.
    """

    regimen = Regimen(optimiser="muon", rate=0.01, batch=16, patch=32, validation_pixels=400_000)
    cubic_from_slopes: Tensor

    def __init__(self, scale: int) -> None:
        super().__init__("compact", scale, CHANNELS, margin=3 + 2 * BLOCKS + 1)
        self.head = convolution(2, CHANNELS, 5)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                convolution(CHANNELS, CHANNELS, 3), nn.ReLU(), convolution(CHANNELS, CHANNELS, 3)
            )
            for _ in range(BLOCKS)
        )
        self.tail = convolution(CHANNELS, scale * scale, 3)
        nn.init.zeros_(self.tail.weight)  # untrained, it is cubic
        self.register_buffer("cubic_from_slopes", _cubic_from_slopes(scale), persistent=False)

    def scale_detail(self, factor: float) -> None:
        self.tail.weight.data *= factor

    def forward(self, image: Tensor) -> Tensor:
        across = functional.pad(image[..., 1:] - image[..., :-1], (0, 1, 0, 0))
        down = functional.pad(image[..., 1:, :] - image[..., :-1, :], (0, 0, 0, 1))
        slopes = torch.cat([across, down], dim=1)
        features = self.head(slopes)
        for block in self.blocks:
            features = features + block(features)
        detail = self.tail(features) + functional.conv2d(slopes, self.cubic_from_slopes, padding=2)
        return functional.pixel_shuffle(detail + image, self.scale)


def _cubic_from_slopes(scale: int) -> Tensor:
    """Filters that give, from the two slopes, what cubic interpolation adds to each pixel."""
    weights = phase_weights(scale)
    centre = np.eye(weights.shape[1])[CUBIC_REACH]
    # Summation by parts: a filter that sums to zero is its running sum applied to differences.
    on_slopes = np.cumsum(centre - weights, axis=1)
    across = np.einsum("ai,bj->abij", weights, on_slopes)
    down = np.einsum("ai,bj->abij", on_slopes, np.tile(centre, (scale, 1)))
    filters = np.stack([across, down], axis=2).reshape(scale * scale, 2, 5, 5)
    return torch.tensor(filters, dtype=torch.float32)
