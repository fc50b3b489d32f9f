"""A model as one job uses it. It is cheap to make, because the open model is kept elsewhere."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.arrays import Image, Mask
from ..core.errors import DeviceError, no_gpu
from ..core.feedback import Feedback, WithoutRepeats
from .automatic import AutomaticChoice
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
        self._automatic, self._required_gpu = None, None
        if device == "auto":
            self._automatic = AutomaticChoice(self._cpu, tile_size, batch, self._feedback)
        elif device == "gpu":
            with _naming_the_cure():
                self._required_gpu = GpuRunner(self._cpu, tile_size, batch)

    @property
    def device(self) -> str:
        return f"GPU ({gpu.name})" if (gpu := self._gpu) else "CPU"

    def measure(self, sample: Image) -> Image:
        """The numbers that all tiles of a scene must share, if the card's tiling is "scene"."""
        return self._cpu.measure(sample)

    def upscale(self, pixels: Image, wanted: Mask, scene: Image | None = None) -> Image:
        """The fine image of `wanted`'s ground. `pixels` covers that and the card's margin.

        A stack of channels gives a stack of bands. A tile in which nothing is wanted is not run,
        and comes back as zeros.
        """
        image = TiledImage(self.card, pixels.reshape(-1, *pixels.shape[-2:]), wanted, scene)
        if self._automatic:
            self._automatic.run(image)
        elif self._required_gpu:
            with _naming_the_cure():
                self._required_gpu.run(image)
        else:
            self._cpu.run(image, self._tile_size)
        for note in gpu.notes if (gpu := self._gpu) else ():
            self._feedback.info(note)
        self._feedback.info(f"Running on the {self.device}.")
        return image.fine if pixels.ndim == 3 else image.fine[0]

    @property
    def _gpu(self) -> GpuRunner | None:
        return self._automatic.gpu if self._automatic else self._required_gpu


@contextmanager
def _naming_the_cure() -> Iterator[None]:
    try:
        yield
    except DeviceError as error:
        raise no_gpu(error) from error
