"""What a network needs to know of a whole scene, so that it can run tile by tile."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from .base import Network


class SceneStatistics:
    """The means and maxima that the network takes over a scene, which is a whole input image.

    Measured tile by tile, these would show as seams. So the tiler measures them once a scene and
    gives them back with each tile. Where none is given, or NaN, the image's own is used.
    """

    def __init__(self, given: Tensor | None = None) -> None:
        self._given = given
        self._used = 0
        self.measured: list[Tensor] = []

    def share(self, own: Tensor, count: int) -> Tensor:
        if self._given is None:
            return own
        self.measured.append(own.flatten(1))
        given = self._given[self._used : self._used + count].reshape(1, count, 1, 1)
        self._used += count
        return torch.where(given.isnan(), own, given)


class Standardised(nn.Module):
    """Takes a raster's own values to a network that needs standardised ones."""

    statistics = 2  # the scene's mean and its standard deviation

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor, given: Tensor) -> tuple[Tensor, Tensor]:
        scene = SceneStatistics(given)
        mean = scene.share(image.mean(dim=(2, 3), keepdim=True), 1)
        centred = image - mean
        std = scene.share((centred * centred).mean(dim=(2, 3), keepdim=True).sqrt(), 1)
        fine = self.network(centred / std.clamp(min=1e-20), scene) * std + mean
        return fine, torch.cat(scene.measured, dim=1)
