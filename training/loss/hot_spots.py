"""Spots planted on measured ground, which teach a network not to take a small fire for noise.

They need no truth: a spot is judged by the difference that it makes to the estimate.
"""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from ...cln_plugin.numerics.resampling import CUBIC_REACH, phase_weights
from ..sensor.model import blurred

# Each cell of this many coarse pixels a side gets one spot.
CELL = 12
# A spot's peak, as a multiple of the ground's fine-scale spread.
HEIGHTS = (3.0, 9.0)
# A spot's standard deviation, in coarse pixels.
WIDTHS = (0.35, 0.6)
# The shares asked for are above one, so that few spots and patches fall below it.
KEPT_PEAK = 1.12
# A peak's shortfall counts twice at this share, which draws the effort to the worst spots.
GRAVE_SHORTFALL = 0.07
KEPT_DETAIL = 1.03
# The ground is noisy, so it is not to be much rougher than with cubic either.
MAX_ROUGHNESS = 1.12
ALLOWED_RING = 0.1


def hot_spot_loss(
    s: Callable[[Tensor], Tensor], ground: Tensor, scale: int, keep_detail: bool = True
) -> Tensor:
    """Punishes flattened spots, rings around them, and ground that is blurred or roughened."""
    spots = _draw_spots(len(ground), ground.shape[-1] // CELL).to(ground.device)
    heights = _draw_heights(ground)
    plain, planted = s(torch.cat([ground, ground + heights * spots])).chunk(2)
    restored = _cells((planted - plain) / heights, CELL * scale)
    interpolated = _cells(cubic_of(spots, scale), CELL * scale)
    shape = interpolated / interpolated.amax(1, keepdim=True)
    # Weighing the whole core, and not the highest pixel alone, gives no reward for a spike.
    core = shape**4
    flattened = functional.relu(KEPT_PEAK - (core * restored).sum(1) / (core * shape).sum(1))
    ring = functional.relu(-restored - ALLOWED_RING * restored.amax(1, keepdim=True).detach())
    heat_error = (restored.sum(1) / interpolated.sum(1) - 1).abs()
    on_peaks = flattened * (1 + flattened / GRAVE_SHORTFALL).clamp(max=4)
    on_spots = (on_peaks + ring.amax(1) / 4 + heat_error / 4).mean()
    return (
        on_spots + _detail_loss(plain, cubic_of(ground, scale), scale) if keep_detail else on_spots
    )


def _draw_spots(count: int, cells: int) -> Tensor:
    """Gaussian spots at any sub-pixel position. The highest pixel of each is one."""
    shape = (count, cells, 1, cells, 1)
    axis = torch.arange(CELL) - CELL // 2
    down = axis[:, None, None] + torch.rand(shape) - 0.5
    across = axis + torch.rand(shape) - 0.5
    spots = torch.exp(-(down**2 + across**2) / (2 * torch.empty(shape).uniform_(*WIDTHS) ** 2))
    return (spots / spots.amax((2, 4), keepdim=True)).reshape(count, 1, cells * CELL, cells * CELL)


def _draw_heights(ground: Tensor) -> Tensor:
    """One for each patch, hot or cold."""
    detail = ground - blurred(ground, 1, torch.ones(2, device=ground.device))
    low, high = HEIGHTS
    multiple = low * (high / low) ** torch.rand(len(ground))
    sign = torch.where(torch.rand(len(ground)) < 0.6, 1, -1)
    return ((sign * multiple).to(ground.device) * detail.std((1, 2, 3)).clamp(min=1e-3))[
        :, None, None, None
    ]


def _detail_loss(estimate: Tensor, baseline: Tensor, scale: int) -> Tensor:
    """The estimate is to have the baseline's own slopes: invented ones do not make up for them."""

    def slopes(image: Tensor) -> Tensor:
        inner = image[..., 2 * scale : -2 * scale, 2 * scale : -2 * scale]
        return torch.cat([inner.diff(dim=axis).flatten(1) for axis in (2, 3)], dim=1)

    found, wanted = slopes(estimate), slopes(baseline)
    energy = wanted.square().sum(1) + 1e-6
    kept = (found * wanted).sum(1) / energy
    roughness = ((found.square().sum(1) + 1e-6) / energy).sqrt()
    return (functional.relu(KEPT_DETAIL - kept) + functional.relu(roughness - MAX_ROUGHNESS)).mean()


def _cells(images: Tensor, size: int) -> Tensor:
    """One row of pixels for each cell."""
    return images.unfold(2, size, size).unfold(3, size, size).reshape(-1, size * size)


def cubic_of(images: Tensor, scale: int) -> Tensor:
    weights = torch.from_numpy(phase_weights(scale)).to(images)
    kernels = torch.einsum("ai,bj->abij", weights, weights).flatten(0, 1)[:, None]
    padded = functional.pad(images, (CUBIC_REACH,) * 4, mode="replicate")
    return functional.pixel_shuffle(functional.conv2d(padded, kernels), scale)
