"""The terms of the loss: how wrong an estimate is, on valid pixels and away from a patch's edge."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from ..data.sampling import Patches

# The edge of a patch has less context than any pixel of a real tile.
EDGE_SHARE = 1 / 16
DRIFT_WEIGHT = 4


def mean_squared_error(estimate: Tensor, truth: Patches) -> Tensor:
    squares, counts = _sums(estimate, truth)
    return squares.sum() / counts.sum().clamp(min=1)


def mean_absolute_error(estimate: Tensor, truth: Patches) -> Tensor:
    errors, valid = _inner_errors(estimate, truth)
    return errors.abs().sum() / valid.sum().clamp(min=1)


def relative_error(estimate: Tensor, truth: Patches) -> Tensor:
    """Each patch's RMSE over cubic's RMSE in the piece that it came from.

    Pieces then count alike, as they do in a mean of decibels, and one bad patch cannot rule.
    """
    squares, counts = _sums(estimate, truth)
    return (squares / counts.clamp(min=1) * truth.weight**2 + 1e-4).sqrt().mean()


def drift(estimate: Tensor, coarse: Tensor) -> Tensor:
    """How far the estimates' means have left their inputs', which the error alone hardly minds.

    The means are tapered, because sharpening rightly moves heat across a patch's edge.
    """
    size = coarse.shape[-1]
    taper = functional.pad(torch.hann_window(size - 2, False, device=coarse.device), (1, 1))
    moved = functional.avg_pool2d(estimate, estimate.shape[-1] // size) - coarse
    return DRIFT_WEIGHT * (taper @ moved @ taper).abs().mean() / taper.sum() ** 2


def _sums(estimate: Tensor, truth: Patches) -> tuple[Tensor, Tensor]:
    errors, valid = _inner_errors(estimate, truth)
    return (errors * errors).sum(dim=(1, 2, 3)), valid.sum(dim=(1, 2, 3))


def _inner_errors(estimate: Tensor, truth: Patches) -> tuple[Tensor, Tensor]:
    edge = max(round(estimate.shape[-1] * EDGE_SHARE), 1)
    inner = (..., slice(edge, -edge), slice(edge, -edge))
    valid = truth.valid[inner].float()
    return (estimate.float() - truth.values)[inner] * valid, valid
