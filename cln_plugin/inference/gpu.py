"""One job's use of a GPU for one model. What goes wrong here is forgotten with the job."""

from __future__ import annotations

import threading

import numpy as np

from ..core.errors import DeviceError, ModelError
from ..core.feedback import Feedback
from . import devices
from .cpu import CpuModel
from .tiles import TILE_SLACK, TiledImage

SMALLEST_TILE = 32


class GpuRunner:
    def __init__(
        self, model: CpuModel, required: bool, tile_size: int, batch: int, feedback: Feedback
    ) -> None:
        self._required, self._feedback = required, feedback
        self._tile_size, self._batch = tile_size, batch
        self._turn = threading.Lock()
        self._session = None
        self.name: str | None = None
        try:
            self._session, self.name = devices.open_on_gpu(model.file)
        except DeviceError as error:
            self._leave(str(error))

    def run(self, image: TiledImage) -> bool:
        """Fills `image.fine`, or returns False if the CPU must."""
        with self._turn:
            while self._session is not None:
                try:
                    self._run_batches(image)
                    return True
                except ModelError:
                    raise
                except Exception as error:  # ONNX Runtime's errors have no base class of their own
                    self._ask_less(error)
        return False

    def _run_batches(self, image: TiledImage) -> None:
        # One shape throughout, because a GPU provider plans anew for each that it meets.
        side = self._tile_size + TILE_SLACK
        size, tiles = side + 2 * image.card.margin, image.tiles(side, side)
        for start in range(0, len(tiles), self._batch):
            batch = np.zeros((self._batch, len(image.pixels), size, size), np.float32)
            group = tiles[start : start + self._batch]
            for slot, tile in zip(batch, group):
                coarse = image.with_margin(tile)
                slot[:, : coarse.shape[1], : coarse.shape[2]] = coarse
            for fine, tile in zip(image.through(self._session, batch), group):
                image.place(fine, tile)

    def _ask_less(self, error: Exception) -> None:
        if not devices.is_out_of_memory(error):
            self._leave(f"it failed ({devices.gist(str(error))})")
        elif self._batch == 1 and self._tile_size <= SMALLEST_TILE:
            self._leave("it has too little free memory for even one small tile")
        else:
            if self._batch > 1:
                self._batch //= 2
            else:
                self._tile_size //= 2
            self._feedback.info(
                f"The GPU ran out of memory. Going on in batches of {self._batch}, "
                f"with tiles of {self._tile_size} pixels."
            )

    def _leave(self, reason: str) -> None:
        if self._required:
            raise DeviceError(f"No GPU can be used: {reason}. {devices.GPU_CURE}")
        self._session = self.name = None
        self._feedback.info(f"Using the CPU, because no GPU can be used: {reason}.")
