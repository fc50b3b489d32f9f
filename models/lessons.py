"""What the distilled networks learn from: patches of ground, each with the answer that is wanted."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ..training.data.pieces import TrainingData
from ..training.data.sampling import Patches, Pool
from ..training.loss import banks
from ..training.loss.hot_spots import cubic_of
from ..training.loss.shapes import SHARP, draw_shapes
from ..training.sensor.model import Sensor
from ..training.trainer.devices import CPU
from .finishing import QUIET_THERMAL, with_noise
from .recipe import BASE, REFLECTIVE

PATCH = 32  # coarse pixels a side
BATCH = 20
DRAWN = "drawn"  # coasts and spots, as a source
# Whole numbers tie with their neighbours too, and that must not pass for gridding.
ROUNDED = replace(REFLECTIVE, quantisation=0.06)
SHARP_TO_USUAL = Sensor((0.28, 0.28), blur_variation=0.7)
NOISELESS = replace(QUIET_THERMAL, noise=0)


class Lesson(NamedTuple):
    source: str
    patches: int
    # The answer lies this share of the way from the teacher's to the truth. With none, the images
    # are taken as they were measured.
    truth: float = 0.0
    sensor: Sensor | None = None
    weight: float = 1.0
    # A small network is less sure which sensor it sees, and hedges. To make up for that, the
    # teacher's change to cubic is multiplied by this.
    boldness: float = 1.0
    alter: Callable[[Tensor], Tensor] | None = None  # is done to the coarse patches


def with_fires(ground: Tensor) -> Tensor:
    """Lone pixels, most of them hot, and a few of them side by side."""
    lit = (torch.rand_like(ground) < 0.012) * torch.empty_like(ground).uniform_(0.3, 1)
    beside = lit.roll(1, 2) * torch.rand_like(lit) ** 8 + lit.roll(1, 3) * torch.rand_like(lit) ** 8
    return ground + _heights(ground) * (lit + beside * (torch.rand_like(lit) < 0.3))


def with_shapes(ground: Tensor) -> Tensor:
    """Coasts and spots that stand far out of the ground's own texture, and thin fronts."""
    fine = _four_shapes(len(ground), 3)
    fronts = functional.max_pool2d(fine, 3, 1, 1) + functional.max_pool2d(-fine, 3, 1, 1)
    fine[::3] = fronts[::3]
    return ground + _heights(ground) * SHARP_TO_USUAL.observe(fine, 3)


def _heights(ground: Tensor) -> Tensor:
    """From 4 to 1,000 times the spread of each patch's slopes. A quarter are negative."""
    spread = ground.diff().std((2, 3), keepdim=True)
    return spread * 4 * 250 ** torch.rand_like(spread) * (torch.rand_like(spread) - 0.25).sign()


ANY_GROUND = [
    Lesson("reflective", 200, weight=0.7),
    Lesson("reflective", 100, 0.25, ROUNDED, weight=0.7),
    Lesson("ecostress", 100),
    Lesson("thermal", 100, alter=with_noise),
    Lesson(DRAWN, 100, weight=0.6),
    Lesson(DRAWN, 100, sensor=SHARP, weight=0.4),
    Lesson(DRAWN, 80, sensor=REFLECTIVE, weight=0.4),
    *(Lesson(DRAWN, 80, sensor=sensor, weight=0.5) for sensor in banks.SENSORS),
]
# Without these, a student rings around whatever is far brighter than real ground ever was.
EXTREMES = [
    Lesson("ecostress", 100, weight=0.6, alter=with_fires),
    Lesson("reflective", 100, weight=0.6, alter=with_fires),
    Lesson(DRAWN, 40, weight=0.7, alter=with_fires),
    Lesson("reflective", 160, weight=0.6, alter=with_shapes),
]
LESSONS = {
    BASE: [
        Lesson("probav", 1900, 0.4, weight=0.8, boldness=1.15),
        Lesson("modis", 700, 0.7),
        Lesson("reflective", 1400, 0.4, REFLECTIVE, boldness=1.04),
        Lesson("thermal", 300, 0.35, QUIET_THERMAL),
        Lesson("thermal", 300, 0.35, NOISELESS, weight=1.3, boldness=1.04),
        *ANY_GROUND,
    ],
    "general": [
        Lesson("probav", 1700, 0.4, weight=0.8, boldness=1.15),
        Lesson("modis", 1100, 0.8, weight=1.15),
        Lesson("reflective", 1800, 0.4, REFLECTIVE, weight=1.1, boldness=1.04),
        Lesson("thermal", 300, 0.35, QUIET_THERMAL),
        Lesson("thermal", 260, 0.35, NOISELESS, weight=1.3, boldness=1.04),
        *ANY_GROUND,
        *EXTREMES,
    ],
    "nir-swir": [
        Lesson("probav", 1700, 0.4, weight=0.8, boldness=1.15),
        Lesson("modis", 700, 0.7),
        Lesson("infrared", 2000, 0.4, REFLECTIVE, weight=1.1, boldness=1.04),
        Lesson("thermal", 200, 0.2, QUIET_THERMAL),
        Lesson("thermal", 200, 0.2, NOISELESS, weight=1.3, boldness=1.04),
        *ANY_GROUND,
        *EXTREMES,
    ],
}


class Examples(NamedTuple):
    """Both are in units of cubic's error, so that all ground counts alike."""

    coarse: Tensor
    detail: Tensor  # what each fine pixel is to add to its coarse one, a channel for each position


@torch.no_grad()
def examples_of(
    lessons: Sequence[Lesson],
    data: dict[str, TrainingData],
    teacher: Callable[[Tensor], Tensor],
    scale: int,
) -> Examples:
    batches = []
    for source, patches, truth, sensor, weight, boldness, alter in lessons:
        draw = _drawing(source, data, scale if sensor else 1)
        for _ in range(patches // BATCH):
            drawn = draw(BATCH)
            coarse, fine = drawn[0].values, drawn[-1]
            coarse = sensor.observe(coarse, scale) if sensor else coarse
            coarse = alter(coarse) if alter else coarse
            answer = cubic_of(coarse, scale).lerp(over_flips_and_turns(teacher, coarse), boldness)
            if truth:
                answer = answer.lerp(fine.values, truth * fine.valid)
                factor = weight * fine.weight[:, None, None, None]
            else:  # cubic's error is about half of the slopes' spread
                factor = 2 * weight / coarse.diff().std((2, 3), keepdim=True).clamp(min=0.02)
            detail = functional.pixel_unshuffle(answer, scale) - coarse
            batches.append((factor * (coarse - coarse.mean((2, 3), keepdim=True)), factor * detail))
    return Examples(*map(torch.cat, zip(*batches)))


def _drawing(
    source: str, data: dict[str, TrainingData], scale: int
) -> Callable[[int], list[Patches]]:
    def drawn(count: int) -> list[Patches]:
        ground = _four_shapes(count, scale)
        return [Patches(ground, ground.isfinite(), torch.ones(count))]

    if source == DRAWN:
        return drawn
    return Pool(data[source].pairs or data[source].fine, PATCH * scale, CPU).draw


def _four_shapes(count: int, scale: int) -> Tensor:
    half = PATCH * scale // 2
    shapes = draw_shapes(4 * count, PATCH // 2, scale).view(count, 2, 2, half, half)
    return shapes.transpose(2, 3).reshape(count, 1, 2 * half, 2 * half)


def over_flips_and_turns(s: Callable[[Tensor], Tensor], coarse: Tensor) -> Tensor:
    """The mean of the eight results, which is better than any one of them."""
    flips: list[list[int]] = [[], [2], [3], [2, 3]]
    results = ((s(coarse.flip(axes)) + s(coarse.flip(axes).mT).mT).flip(axes) / 2 for axes in flips)
    return torch.stack(list(results)).mean(0)
