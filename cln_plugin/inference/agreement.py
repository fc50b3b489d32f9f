"""Hold a GPU's values against the CPU's. A faulty driver gives wrong numbers and no error."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..core.arrays import Array, Image
from ..core.errors import DeviceError
from ..core.window import Window
from .cpu import CpuModel
from .tiles import TiledImage

# What rounding may change: a share of the values' size, and a share of their range.
# On ground of 290 to 310 K that makes 0.003 K.
OF_SIZE, OF_RANGE = 2e-6, 1e-4
# A network may also magnify rounding, as where it divides by the contrast of nearly flat ground.
LAST_DIGITS, SLACK = 2e-7, 10
SPOT_SIZE = 16


def check(cpu: CpuModel, image: TiledImage, windows: Sequence[Window]) -> None:
    """Raises DeviceError unless the CPU gives what `image.fine` has in those windows."""
    for window in windows:
        expected = image.without_margin(cpu.run_tile(image, window), window)
        found = image.fine[(..., *window.scaled(image.card.scale).slices)]
        difference = _typical_and_worst(found - expected)
        rounding = max(map(_rounding, (expected, image.with_margin(window))))
        if not (
            all(difference <= rounding)
            or all(difference <= rounding + SLACK * _sensitivity(cpu, image, window, expected))
        ):
            raise DeviceError(f"its values differ from the CPU's by {difference.max():.3g}")


def spot(tiles: Sequence[Window], seed: int) -> Window:
    """A few pixels somewhere in these tiles, which cost the CPU next to nothing."""
    random = np.random.default_rng(seed)
    tile = tiles[int(random.integers(len(tiles)))]
    width, height = min(tile.width, SPOT_SIZE), min(tile.height, SPOT_SIZE)
    right, down = random.integers([tile.width - width + 1, tile.height - height + 1]).tolist()
    return Window(tile.x + right, tile.y + down, width, height)


def _rounding(values: Image) -> float:
    return float(OF_SIZE * np.abs(values).max() + OF_RANGE * np.ptp(values, axis=(1, 2)).max())


def _sensitivity(cpu: CpuModel, image: TiledImage, window: Window, expected: Image) -> Image:
    """How far the CPU's own result moves when the last digits of its input change."""
    coarse, own = image.with_margin(window), window._replace(x=0, y=0)
    factors = 1 + LAST_DIGITS * np.random.default_rng(0).uniform(-1, 1, coarse.shape)
    wanted = np.ones((own.height, own.width), bool)
    shaken = TiledImage(image.card, (coarse * factors).astype(np.float32), wanted, image.scene)
    return _typical_and_worst(shaken.without_margin(cpu.run_tile(shaken, own), own) - expected)


def _typical_and_worst(changes: Image) -> Array:
    """Both count, or a few sensitive pixels would excuse an error in all the rest."""
    return np.percentile(np.abs(changes), (50, 100))
