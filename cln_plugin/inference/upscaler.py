"""A model on a device, which super-resolves an array tile by tile."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from ..arrays import Image, Mask
from ..errors import DeviceError, ModelError
from ..feedback import Feedback
from ..model_card import METADATA_KEY, ModelCard
from ..window import Window
from . import devices

MAX_MODEL_BYTES = 256 * 2**20
SMALLEST_GPU_TILE = 32
# Each CPU thread holds a tile's activations, and compression needs cores as well.
MAX_THREADS = 16


class Upscaler:
    def __init__(self, path: Path, device: str, tile_size: int, batch: int, feedback: Feedback) -> None:
        self._feedback = feedback
        self._gpu_required = device == "gpu"
        self._tile_size, self._batch = tile_size, batch
        self._threads = ThreadPoolExecutor(min(devices.cpu_cores(), MAX_THREADS))
        model = _read(path)
        try:
            self._cpu = devices.open_on_cpu(model)
        except Exception as error:  # ONNX Runtime's errors have no base class of their own
            raise ModelError(
                f"{path.name} is not an ONNX model that can be opened ({devices.gist(str(error))}). "
                "Copy or train the model again."
            ) from error
        self.card = ModelCard.from_json(self._cpu.get_modelmeta().custom_metadata_map.get(METADATA_KEY))
        self._gpu = None
        self.device = "CPU"
        if device != "cpu":
            try:
                self._gpu, name = devices.open_on_gpu(model)
                self.device = f"GPU ({name})"
            except DeviceError as error:
                self._leave_gpu(str(error))

    def upscale(self, pixels: Image, wanted: Mask) -> Image:
        """The fine image of `wanted`'s ground. `pixels` covers that and the card's margin.

        A tile in which nothing is wanted is not run, and comes back as zeros.
        """
        height, width = wanted.shape
        result = np.zeros((height * self.card.scale, width * self.card.scale), np.float32)

        def tiles() -> list[Window]:
            every = Window(0, 0, width, height).split(self._tile_size)
            return [tile for tile in every if wanted[tile.slices].any()]

        while self._gpu is not None:
            try:
                self._run_on_gpu(pixels, tiles(), result)
                return result
            except ModelError:
                raise
            except Exception as error:  # as above
                self._ask_less_of_gpu(error)
        list(self._threads.map(lambda tile: self._run_on_cpu(pixels, tile, result), tiles()))
        return result

    def _run_on_cpu(self, pixels: Image, tile: Window, result: Image) -> None:
        batch = np.ascontiguousarray(self._with_margin(pixels, tile))[None, None]
        try:
            fine = self._run(self._cpu, batch)
        except ModelError:
            raise
        except Exception as error:  # as above
            raise ModelError(
                f"The model failed on a tile ({devices.gist(str(error))}). "
                "Try a smaller tile size, or train the model again."
            ) from error
        self._place(fine[0, 0], tile, result)

    def _run_on_gpu(self, pixels: Image, tiles: list[Window], result: Image) -> None:
        # One shape throughout, because a GPU provider plans anew for each that it meets.
        size = self._tile_size + 2 * self.card.margin
        for start in range(0, len(tiles), self._batch):
            batch = np.zeros((self._batch, 1, size, size), np.float32)
            group = tiles[start : start + self._batch]
            for slot, tile in zip(batch, group):
                coarse = self._with_margin(pixels, tile)
                slot[0, : coarse.shape[0], : coarse.shape[1]] = coarse
            for fine, tile in zip(self._run(self._gpu, batch), group):
                self._place(fine[0], tile, result)

    def _run(self, session: devices.Session, batch: Image) -> Image:
        fine: Image = session.run(None, {session.get_inputs()[0].name: batch})[0]
        count, _, height, width = batch.shape
        if fine.shape != (count, 1, height * self.card.scale, width * self.card.scale):
            raise ModelError(
                f"The model does not enlarge {self.card.scale} times, as its card says. "
                "Copy or train the model again."
            )
        return fine

    def _with_margin(self, pixels: Image, tile: Window) -> Image:
        both = 2 * self.card.margin
        return pixels[Window(tile.x, tile.y, tile.width + both, tile.height + both).slices]

    def _place(self, fine: Image, tile: Window, result: Image) -> None:
        margin, scale = self.card.margin, self.card.scale
        core = fine[Window(margin, margin, tile.width, tile.height).scaled(scale).slices]
        if not np.isfinite(core).all():
            raise ModelError(
                "The model gave values that are not numbers. If the raster has a huge fill value, "
                "give it as the nodata value; otherwise train the model again."
            )
        result[tile.scaled(scale).slices] = core

    def _ask_less_of_gpu(self, error: Exception) -> None:
        if not devices.is_out_of_memory(error):
            self._leave_gpu(f"it failed ({devices.gist(str(error))})")
        elif self._batch == 1 and self._tile_size <= SMALLEST_GPU_TILE:
            self._leave_gpu("it has too little free memory for even one small tile")
        else:
            if self._batch > 1:
                self._batch //= 2
            else:
                self._tile_size //= 2
            self._feedback.info(
                f"The GPU ran out of memory. Going on in batches of {self._batch}, "
                f"with tiles of {self._tile_size} pixels."
            )

    def _leave_gpu(self, reason: str) -> None:
        if self._gpu_required:
            raise DeviceError(f"No GPU can be used: {reason}. {devices.GPU_CURE}")
        self._gpu, self.device = None, "CPU"
        self._feedback.info(f"Using the CPU, because no GPU can be used: {reason}.")


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_MODEL_BYTES:
            raise ModelError(
                f"{path.name} is over {MAX_MODEL_BYTES >> 20} MiB, the limit for a model. "
                "Choose a model that was made with this plugin."
            )
        return path.read_bytes()
    except OSError as error:
        raise ModelError(f"Cannot read the model {path}: {error.strerror}. Choose an .onnx file.") from error
