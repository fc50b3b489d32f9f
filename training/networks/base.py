"""What every super-resolving network promises, so that nothing else asks for one by name."""

from __future__ import annotations

from typing import NamedTuple

from torch import nn


class Hyperparameters(NamedTuple):
    """How a network is best trained."""

    optimiser: str  # "adam" or "muon"
    rate: float  # the learning rate at its highest
    batch: int  # on a CPU
    patch: int  # coarse pixels a side
    validation_pixels: int  # coarse pixels that it scores in about a second on two cores


class Network(nn.Module):
    """Maps N x 1 x H x W to N x 1 x sH x sW, for a standardised image (mean 0, deviation 1)."""

    hyperparameters: Hyperparameters
    # How many statistics of the whole image its tiles must share. With none, a tile needs only its margin.
    scene_statistics = 0
    input_channels = 1
    fitted_numbers = 0  # that its caller finds out about a scene, and gives with each tile
    folded: tuple[str, ...] = ()  # weights that the exported module holds only as a part of others

    def __init__(self, name: str, scale: int, channels: int, margin: int) -> None:
        """`channels` is its width, which a free D copies. `margin` is how far it sees, in input pixels."""
        super().__init__()
        self.name, self.scale, self.channels, self.margin = name, scale, channels, margin

    def in_any_units(self) -> nn.Module:
        """The module to export, which takes a raster's own values, not standardised ones."""
        return self


def convolution(inputs: int, outputs: int, size: int = 3, *, bias: bool = False) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=bias)


def sub_pixel_tail(channels: int, scale: int) -> nn.Sequential:
    """From features on the coarse grid to one band on the fine grid. ×4 is ×2 twice."""
    stages: list[nn.Module] = []
    for factor in (2, 2) if scale == 4 else (scale,):
        stages += [convolution(channels, channels * factor**2, bias=True), nn.PixelShuffle(factor)]
    return nn.Sequential(*stages, convolution(channels, 1, bias=True))
