"""The compact network: it starts as cubic interpolation, and learns to correct that."""

from __future__ import annotations

import copy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...cln_plugin.numerics.resampling import CUBIC_REACH, phase_weights
from .base import Hyperparameters, Network, convolution

CHANNELS = 16
# Widening before the ReLU costs little: ONNX Runtime is a third faster for each weight at 32 outputs.
HIDDEN = 32
# One for each block. Seeing further helps it to tell a narrow PSF from a wide one.
DILATIONS = (1, 1, 2, 2, 1)
FIRST_WEIGHT = "blocks.0.0.weight"


def build(scale: int) -> Compact:
    return Compact(scale)


class Compact(Network):
    """S(a·x + b) = a·S(x) + b for a > 0, so it works in any units with no normalisation.

    It has no biases and sees only differences between neighbouring pixels. Flat ground therefore
    stays exactly flat, and 300 K ± 0.05 survives convolutions in low precision.
    """

    hyperparameters = Hyperparameters(
        optimiser="muon", rate=0.01, batch=16, patch=32, validation_pixels=400_000
    )
    folded = (FIRST_WEIGHT,)
    fixed_kernel: Tensor | None

    def __init__(self, scale: int) -> None:
        super().__init__("compact", scale, CHANNELS, margin=3 + sum(DILATIONS))
        self.head = convolution(2, CHANNELS, 5)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(CHANNELS, HIDDEN, 3, padding=dilation, dilation=dilation, bias=False),
                nn.ReLU(),
                convolution(HIDDEN, CHANNELS, 1),
            )
            for dilation in DILATIONS
        )
        self.tail = convolution(CHANNELS, scale * scale, 1)
        self.register_buffer("fixed_kernel", None, persistent=False)
        self._start_as_cubic()

    def forward(self, image: Tensor) -> Tensor:
        slopes = slopes_of(image)
        _, relu, narrow = self.blocks[0].children()
        kernel = self._first_kernel() if self.fixed_kernel is None else self.fixed_kernel
        features = self.head(slopes) + narrow(relu(functional.conv2d(slopes, kernel, padding=3)))
        for block in self.blocks[1:]:
            features = features + block(features)
        return functional.pixel_shuffle(self.tail(features) + image, self.scale)

    def in_any_units(self) -> nn.Module:
        fixed = copy.deepcopy(self)
        fixed.fixed_kernel = self._first_kernel().detach()
        return fixed

    def _first_kernel(self) -> Tensor:
        """The head and the first block's convolution as one, which has a third fewer products."""
        return functional.conv_transpose2d(self.get_parameter(FIRST_WEIGHT), self.head.weight)

    @torch.no_grad()
    def _start_as_cubic(self) -> None:
        """The first channels carry it from head to tail, which saves a convolution of its own."""
        phases = self.scale**2
        self.head.weight[:phases] = cubic_from_slopes(self.scale)
        for block in self.blocks:
            block.get_parameter("2.weight")[:phases] = 0
        self.tail.weight[..., 0, 0] = torch.eye(phases, CHANNELS)


def slopes_of(image: Tensor) -> Tensor:
    """The differences to the next pixel across and down, as two channels."""
    across = functional.pad(image[..., 1:] - image[..., :-1], (0, 1, 0, 0))
    down = functional.pad(image[..., 1:, :] - image[..., :-1, :], (0, 0, 0, 1))
    return torch.cat([across, down], dim=1)


def cubic_from_slopes(scale: int) -> Tensor:
    """Filters that give, from the two slopes, what cubic interpolation adds to each pixel."""
    weights = phase_weights(scale)
    centre = np.eye(weights.shape[1])[CUBIC_REACH]
    # Summation by parts: a filter that sums to zero is its running sum applied to differences.
    on_slopes = np.cumsum(centre - weights, axis=1)
    across = np.einsum("ai,bj->abij", weights, on_slopes)
    down = np.einsum("ai,bj->abij", on_slopes, np.tile(centre, (scale, 1)))
    filters = np.stack([across, down], axis=2).reshape(scale * scale, 2, 5, 5)
    return torch.tensor(filters, dtype=torch.float32)
