"""Simulated sensors, which turn fine patches into the coarse ones that a real sensor would give.

Lengths are in coarse pixels. Each sensor is separable: one matrix weighs rows, another columns.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..cln_plugin.quality.cubic import keys_kernel


def bicubic(fine: Tensor, scale: int) -> Tensor:
    """The paper's degradation: antialiased bicubic reduction."""

    def weights(size: int) -> Tensor:
        distance = _distances(torch.arange(size // scale) + 0.5, size, scale)
        kernel = torch.from_numpy(keys_kernel(distance.numpy().astype(np.float64)))
        return _normalised(kernel).to(fine)

    return _sample(fine, weights(fine.shape[-2]), weights(fine.shape[-1]))


@dataclass(frozen=True)
class SensorFamily:
    """A range of sensors. Training on all of them gives a model that leans on none."""

    blur: tuple[float, float]  # range of the point-spread function's standard deviation
    noise: float  # the most noise, as a share of a patch's spread
    gridded: float = 0.0  # share of sensors whose swath was gridded by nearest neighbour

    def observe(self, fine: Tensor, scale: int) -> Tensor:
        """Each patch of the batch, seen by a sensor of its own."""
        count = len(fine)
        blur = _uniform(count, *self.blur)
        gridded = torch.rand(count, 1, 1) < self.gridded
        rows, columns = (
            _footprints(size, scale, blur * _uniform(count, 0.88, 1.12), gridded).to(fine)
            for size in fine.shape[-2:]
        )
        coarse = _sample(fine, rows[:, None], columns[:, None])
        # Squared, so that clean sensors are the commonest.
        noise = self.noise * _uniform(count, 0, 1)[:, None].to(fine) ** 2
        return coarse + noise * coarse.std(dim=(2, 3), keepdim=True) * torch.randn_like(coarse)


def _footprints(size: int, scale: int, blur: Tensor, gridded: Tensor) -> Tensor:
    """A square detector behind Gaussian optics, which together spread a point by `blur`."""
    count = len(blur)
    centres = torch.arange(size // scale) + 0.5
    pitch, phase = _uniform(count, 1.0, 1.25)[:, 0], _uniform(count, 0, 1)[:, 0]
    on_swath = torch.round((centres - phase) / pitch) * pitch + phase
    distance = _distances(torch.where(gridded[:, 0], on_swath, centres), size, scale)
    width = torch.minimum(_uniform(count, 0.05, 1), 3.3 * blur)
    optics = math.sqrt(2) * torch.sqrt(blur**2 - width**2 / 12)
    return _normalised(
        torch.erf((distance + width / 2) / optics) - torch.erf((distance - width / 2) / optics)
    )


def _distances(centres: Tensor, size: int, scale: int) -> Tensor:
    return (torch.arange(size) + 0.5) / scale - centres[..., None].clamp(0.5, size / scale - 0.5)


def _normalised(weights: Tensor) -> Tensor:
    return weights / weights.sum(dim=-1, keepdim=True)


def _sample(fine: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    return rows @ fine @ columns.transpose(-1, -2)


def _uniform(count: int, low: float, high: float) -> Tensor:
    return torch.empty(count, 1, 1).uniform_(low, high)
