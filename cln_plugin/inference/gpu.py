"""One job's use of a GPU for one model. Only the open sessions outlast the job."""

from __future__ import annotations

import math
import re
import threading
import time
from collections import deque
from functools import lru_cache

import numpy as np

from ..core.errors import DeviceError, ModelError
from ..core.window import Window
from . import agreement, devices, providers
from .cpu import CpuModel
from .model_file import ModelFile
from .tiles import TILE_SLACK, TiledImage

SMALLEST_TILE = 32
SESSIONS_KEPT = 4
BATCHES_TIMED = 9
# The last three are how WebGPU says that a tensor is too large.
OUT_OF_MEMORY = re.compile(
    r"out.?of.?(device.|host.)?memory|failed to allocate|alloc_failed|bad.alloc|8007000e"
    r"|available memory of|exceeds the max|too many storage buffers|invalid buffer",
    re.IGNORECASE,
)

# All of WebGPU's sessions share one queue, so they are opened, run and closed in turn.
_TURN = threading.Lock()


class GpuRunner:
    """Its methods raise DeviceError, with each provider's reason, once no provider is left."""

    def __init__(self, cpu: CpuModel, tile_size: int, batch: int) -> None:
        self._cpu, self._asked = cpu, (tile_size, batch)
        self._providers = providers.installed()
        self._reasons: list[str] = []
        self._images, self._trusted = 0, False
        self.name = self._adapter = ""
        # Lines for the log. A trial may outlast its job, so nothing is said from here.
        self.notes: list[str] = []
        self._use(tile_size, batch)
        with _TURN:
            self._open()

    def run(self, image: TiledImage) -> None:
        """Fills `image.fine` with values that the CPU has checked."""
        while True:
            with _TURN:
                provider = self._provider()
                try:
                    tiles = image.tiles(self._tile_size)
                    self._run_batches(provider, image, tiles)
                    if tiles and not self._trusted:
                        agreement.check(self._cpu, image, tiles[: self._batch])
                        self._trusted = True
                        return
                except Exception as error:  # ONNX Runtime's errors have no base class of their own
                    self._recover(provider, image, error)
                    continue
                self._images += 1
                number = self._images
            try:
                # A wide margin makes a spot dear, so it is checked less often.
                if tiles and number % (1 + image.card.margin // agreement.SPOT_SIZE) == 0:
                    agreement.check(self._cpu, image, [agreement.spot(tiles, number)])
                return
            except DeviceError as error:
                with _TURN:
                    self._recover(provider, image, error)

    def expected_seconds(self, image: TiledImage) -> float:
        """From its latest batches. They have one shape, so a nearly empty one takes as long."""
        seconds = list(self._batch_seconds) or [math.inf]
        batches = math.ceil(len(image.tiles(self._tile_size)) / self._batch)
        return batches * float(np.median(seconds))

    def _use(self, tile_size: int, batch: int) -> None:
        """A new shape runs other kernels, which have yet to be checked and timed."""
        self._tile_size, self._batch = tile_size, batch
        self._trusted = False
        self._batch_seconds: deque[float] = deque(maxlen=BATCHES_TIMED)

    def _provider(self) -> providers.Provider:
        if not self._providers:
            raise DeviceError("; ".join(self._reasons) or "this runtime was built for the CPU only")
        return self._providers[0]

    def _open(self) -> None:
        while True:
            provider = self._provider()
            try:
                self._adapter = _session(provider, self._cpu.file).adapter
            except Exception as error:  # as above
                self._drop(f"did not start ({devices.gist(str(error))})")
            else:
                self.name = f"{provider.name}, {self._adapter}"
                self.notes += [f"{reason}." for reason in self._reasons]
                return

    def _run_batches(
        self, provider: providers.Provider, image: TiledImage, tiles: list[Window]
    ) -> None:
        # One shape throughout, because a GPU provider plans anew for each that it meets.
        size = self._tile_size + TILE_SLACK + 2 * image.card.margin
        for start in range(0, len(tiles), self._batch):
            started = time.perf_counter()
            # Padded with the ground's own level, since a step to zero would add to the rounding.
            batch = np.empty((self._batch, len(image.pixels), size, size), np.float32)
            batch[:] = image.with_margin(tiles[start])[:, :1, :1]
            group = tiles[start : start + self._batch]
            for slot, tile in zip(batch, group):
                coarse = image.with_margin(tile)
                slot[:, : coarse.shape[1], : coarse.shape[2]] = coarse
            results = image.through(_session(provider, self._cpu.file).session, batch)
            for fine, tile in zip(results, group):
                image.place(fine, tile)
            self._batch_seconds.append(time.perf_counter() - started)

    def _recover(self, provider: providers.Provider, image: TiledImage, error: Exception) -> None:
        """Go on with less at a time, or with the next provider."""
        if isinstance(error, ModelError):
            self._cpu.run(image, self._tile_size)  # which raises it too, if the model is at fault
            error = DeviceError("its values are not numbers, unlike the CPU's")
        image.fine[:] = 0
        if provider is not self._provider():
            return  # another thread has already seen to it
        if not (isinstance(error, MemoryError) or OUT_OF_MEMORY.search(str(error))):
            self._fail(devices.gist(str(error)))
        elif self._batch == 1 and self._tile_size <= SMALLEST_TILE:
            self._fail("it has too little free memory for even one small tile")
        else:
            self._use(self._tile_size // (2 if self._batch == 1 else 1), max(self._batch // 2, 1))
            self.notes.append(
                f"The GPU ran out of memory. Going on in batches of {self._batch}, "
                f"with tiles of {self._tile_size} pixels."
            )

    def _fail(self, cause: str) -> None:
        _session.cache_clear()  # the next job starts afresh
        self._drop(f"failed on {self._adapter} ({cause})")
        self._use(*self._asked)
        self._open()

    def _drop(self, reason: str) -> None:
        self._reasons.append(f"{self._providers.pop(0).name} {reason}")


@lru_cache(SESSIONS_KEPT)
def _session(provider: providers.Provider, model: ModelFile) -> providers.GpuSession:
    return provider.open(model)
