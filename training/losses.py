"""How wrong an estimate is, on valid pixels and away from a patch's edge."""

from __future__ import annotations

from torch import Tensor

from .sampling import Patches

# The edge of a patch has less context than any pixel of a real tile.
EDGE_SHARE = 1 / 16


def mean_squared_error(estimate: Tensor, truth: Patches) -> Tensor:
    squares, counts = _sums(estimate, truth)
    return squares.sum() / counts.sum().clamp(min=1)


def relative_error(estimate: Tensor, truth: Patches) -> Tensor:
    """Each patch's RMSE over what cubic has in its scene.

    Scenes then count alike, as they do in a mean of decibels, and one bad patch cannot rule.
    """
    squares, counts = _sums(estimate, truth)
    return (squares / counts.clamp(min=1) * truth.weight**2 + 1e-4).sqrt().mean()


def _sums(estimate: Tensor, truth: Patches) -> tuple[Tensor, Tensor]:
    edge = max(round(estimate.shape[-1] * EDGE_SHARE), 1)
    inner = (..., slice(edge, -edge), slice(edge, -edge))
    valid = truth.valid[inner].float()
    errors = (estimate.float() - truth.values)[inner] * valid
    return (errors * errors).sum(dim=(1, 2, 3)), valid.sum(dim=(1, 2, 3))
