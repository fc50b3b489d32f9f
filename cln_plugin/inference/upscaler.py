"""A model as one job uses it. It is cheap to make, because the open model is kept elsewhere."""

from __future__ import annotations

from pathlib import Path

from ..core.arrays import Image, Mask
from ..core.feedback import Feedback, WithoutRepeats
from .cpu import cpu_model
from .gpu import GpuRunner
from .tiles import TiledImage


class Upscaler:
    def __init__(
        self, path: Path, device: str, tile_size: int, batch: int, feedback: Feedback
    ) -> None:
        self._feedback, self._tile_size = WithoutRepeats(feedback), tile_size
        self._cpu = cpu_model(path)
        self.card = self._cpu.card
        self._gpu = None
        if device != "cpu":
            self._gpu = GpuRunner(self._cpu, device == "gpu", tile_size, batch, self._feedback)

    @property
    def device(self) -> str:
        return f"GPU ({self._gpu.name})" if self._gpu and self._gpu.name else "CPU"

    def measure(self, sample: Image) -> Image:
        """The numbers that all tiles of a scene must share, if the card's tiling is "scene"."""
        return self._cpu.measure(sample)

    def upscale(self, pixels: Image, wanted: Mask, scene: Image | None = None) -> Image:
        """The fine image of `wanted`'s ground. `pixels` covers that and the card's margin.

        A stack of channels gives a stack of bands. A tile in which nothing is wanted is not run,
        and comes back as zeros.
        """
        image = TiledImage(self.card, pixels.reshape(-1, *pixels.shape[-2:]), wanted, scene)
        if not (self._gpu and self._gpu.run(image)):
            self._cpu.run(image, self._tile_size)
        self._feedback.info(f"Running on the {self.device}.")
        return image.fine if pixels.ndim == 3 else image.fine[0]
