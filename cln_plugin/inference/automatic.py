"""The device `auto`: the CPU, until a GPU has measured faster on the job's own pixels."""

from __future__ import annotations

import os
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np

from ..core.errors import DeviceError
from ..core.feedback import Feedback
from .cpu import CpuModel
from .gpu import GpuRunner
from .tiles import TiledImage

# Opening a GPU takes about this long, so a model that needs less of the CPU never looks for one.
PATIENCE_SECONDS = 1.0
# The first also compiles the GPU's programs.
TRIAL_RUNS = 4
# A GPU must be this much faster, because timings are rough.
WORTHWHILE = 1.25


class SharedClock:
    """Runs slower as more work overlaps, so that all readings add up to the time that passed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running, self._reading, self._read_at = 0, 0.0, 0.0

    def read(self, starting: int) -> float:
        """`starting` is 1 as a piece of work starts, and -1 as it ends."""
        with self._lock:
            now = time.perf_counter()
            if self._running:
                self._reading += (now - self._read_at) / self._running
            self._running, self._read_at = self._running + starting, now
            return self._reading


_CPU_CLOCK = SharedClock()
_TRIALS = ThreadPoolExecutor(1)


class AutomaticChoice:
    """The GPU is opened and tried in the background, so a slow one keeps no job waiting."""

    def __init__(self, cpu: CpuModel, tile_size: int, batch: int, feedback: Feedback) -> None:
        self._cpu, self._tile_size, self._batch, self._feedback = cpu, tile_size, batch, feedback
        self._lock = threading.Lock()
        # By size of image, because a small one leaves cores idle and says little about a large one.
        self._seconds: dict[int, float] = defaultdict(float)
        self._pixels: Counter[int] = Counter()
        self._trial: Future[GpuRunner] | None = None
        self._given_up = False
        self.gpu: GpuRunner | None = None  # once it has been chosen

    def run(self, image: TiledImage) -> None:
        pixels = sum(image.with_margin(tile).size for tile in image.tiles(self._tile_size))
        try:
            if gpu := self._faster_gpu(image, pixels):
                return gpu.run(image)
        except DeviceError as error:
            self._given_up, self.gpu = True, None
            self._feedback.info(f"Using the CPU, because no GPU can be used: {error}.")
        with self._timed(pixels):
            return self._cpu.run(image, self._tile_size)

    def _faster_gpu(self, image: TiledImage, pixels: int) -> GpuRunner | None:
        if self._given_up or not pixels:
            return None
        with self._lock:
            if self._trial is None and sum(self._seconds.values()) >= PATIENCE_SECONDS:
                self._trial = _TRIALS.submit(self._try_gpu, self._one_batch_of(image))
            size = pixels.bit_length()
            if not (self._trial and self._trial.done()):
                return None
            gpu = self._trial.result()
            if not self._pixels[size]:
                return None
            on_cpu = pixels * self._seconds[size] / self._pixels[size]
            speed = on_cpu / gpu.expected_seconds(image)
            if self.gpu is None and speed >= WORTHWHILE:
                self._feedback.info(f"The GPU measured {speed:.1f} times as fast as the CPU.")
                self.gpu = gpu
            elif self.gpu is None:
                self._feedback.info(f"The GPU ({gpu.name}) works, but so far it is no faster.")
            return gpu if speed >= WORTHWHILE else None

    def _one_batch_of(self, image: TiledImage) -> TiledImage:
        wanted = np.zeros_like(image.wanted)
        for tile in image.tiles(self._tile_size)[: self._batch]:
            wanted[tile.slices] = True
        return TiledImage(image.card, image.pixels.copy(), wanted, image.scene)

    def _try_gpu(self, image: TiledImage) -> GpuRunner:
        if os.environ.get("CLN_GPU_CRASHED"):  # and would now take the job with it
            raise DeviceError(
                "its driver crashed when the runtime was installed; update the driver, and run "
                "'Install runtime' (cln:setup) again"
            )
        gpu = GpuRunner(self._cpu, self._tile_size, self._batch)
        for _ in range(TRIAL_RUNS):
            gpu.run(image)
        return gpu

    @contextmanager
    def _timed(self, pixels: int) -> Iterator[None]:
        started = _CPU_CLOCK.read(1)
        try:
            yield
        finally:
            seconds = _CPU_CLOCK.read(-1) - started
        with self._lock:
            self._seconds[pixels.bit_length()] += seconds
            self._pixels[pixels.bit_length()] += pixels
