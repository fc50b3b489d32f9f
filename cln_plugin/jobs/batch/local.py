"""A batch on this machine."""

from __future__ import annotations

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial

from ...core.cores import cpu_cores
from .lanes import Lanes
from .run import Run
from .sharing import CORES_FOR_A_LARGE_FILE, MOST_LANES_ON_A_GPU, huge_and_rest, side_by_side


def run_here(run: Run, device: str) -> None:
    """Small files side by side, then each huge one on all the cores, then the other large ones."""
    cores = cpu_cores()
    least = -(-cores // MOST_LANES_ON_A_GPU) if device == "gpu" else 1

    def machine(files: int, least_each: int) -> closing[_ThisMachine]:
        return closing(_ThisMachine(run, *side_by_side(cores, files, max(least_each, least))))

    large = [(index, 1) for index in run.to_do]
    if len(large) > 1 and cores > 1:
        with machine(len(large), 1) as lanes:
            large = run.do_small(lanes)
    huge, rest = huge_and_rest(large, cores // max(CORES_FOR_A_LARGE_FILE, least))
    for files, least_each in ((huge, cores), (rest, CORES_FOR_A_LARGE_FILE)):
        if files:
            with machine(len(files), least_each) as lanes:
                run.do(lanes, files)


class _ThisMachine:
    def __init__(self, run: Run, at_once: int, cores_each: int) -> None:
        self._run, self._at_once = run, at_once
        self._lanes, self._threads = Lanes(cores_each), ThreadPoolExecutor(at_once)
        self._under_way: dict[bytes, float] = {}

    def room(self) -> int:
        return self._at_once + 1  # so that a lane never waits for its next file

    def submit(self, request: bytes) -> Future[bytes]:
        return self._threads.submit(self._call, request)

    def reply_to(self, future: Future[bytes]) -> bytes:
        return future.result()

    def waiting(self) -> None:
        self._run.show(sum(self._under_way.copy().values()))

    def close(self) -> None:
        self._lanes.close()
        self._threads.shutdown()

    def _call(self, request: bytes) -> bytes:
        try:
            return self._lanes.call(request, partial(self._under_way.__setitem__, request))
        finally:
            self._under_way.pop(request, None)
