"""Lanes: processes that each do one file at a time, on a set number of cores.

A process of its own frees each from Python's lock, and lets a file that crashes GDAL take no other
with it. `multiprocessing` would run the user's script again, and its pools break as a whole.
"""

from __future__ import annotations

import os
import pickle  # only of what this batch made itself  # nosec B403
import subprocess  # never through a shell  # nosec B404
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import IO, cast

from ...core.about import ROOT
from ...core.cores import THREADS_VARIABLE
from ...runtime.platforms import host_python
from ...runtime.protocol import GREETING
from .replies import Failed
from .sharing import MOST_LANES_ON_A_GPU

MODULE = "cln_plugin.jobs.batch.lane_process"
# NumPy's own threads would only fight the other lanes.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
SECONDS_TO_TIDY_UP = 10
LAST_WORDS_BYTES = 300


class Lanes:
    """As many as there are calls at once. Any thread may call."""

    def __init__(self, cores_each: int) -> None:
        self._variables = {**os.environ, **ONE_THREAD, THREADS_VARIABLE: str(cores_each)}
        if cores_each == 1:  # or JPEG 2000 is decoded on every core, by every lane
            self._variables["GDAL_NUM_THREADS"] = "1"
        self._all: set[_Lane] = set()
        self._idle: list[_Lane] = []
        self._turn, self._is_closed = threading.Lock(), False

    def call(self, request: bytes, progress: Callable[[float], object] = float) -> bytes:
        """Both the request and its reply are pickled, so that they can pass through Dask unread."""
        with self._turn:
            if self._is_closed:
                return pickle.dumps(Failed("It was cancelled."))
            auto_means = "auto" if len(self._all) < MOST_LANES_ON_A_GPU else "cpu"
            lane = self._idle.pop() if self._idle else _Lane(self._variables, auto_means)
            self._all.add(lane)
        try:
            reply = lane.call(request, progress)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self._all.discard(lane)
            return pickle.dumps(Failed(lane.cause_of_death()))
        self._idle.append(lane)
        return reply

    def close(self) -> None:
        """Work under way is cancelled, and removes its drafts."""
        with self._turn:
            self._is_closed = True
            lanes = list(self._all)
        for lane in lanes:
            lane.dismiss()
        deadline = time.monotonic() + SECONDS_TO_TIDY_UP
        for lane in lanes:
            lane.end_by(deadline)
        for lane in self._idle:
            lane.release()


class _Lane:
    def __init__(self, variables: dict[str, str], auto_means: str) -> None:
        """`auto_means` is the device of the jobs that leave the choice open."""
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - closed by `release`
        self._process = subprocess.Popen(  # nosec B603
            [str(host_python() or sys.executable), str(ROOT / "launch.py"), MODULE, auto_means],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=variables,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._replies = cast(IO[bytes], self._process.stdout)
        self._logged_before, self._has_greeted = 0, False

    def call(self, request: bytes, progress: Callable[[float], object]) -> bytes:
        self._logged_before = os.fstat(self._log.fileno()).st_size
        pickle.dump(request, self._requests)
        self._requests.flush()
        while not self._has_greeted:
            self._has_greeted = self._replies.readline() in (GREETING, b"")
        while not isinstance(message := pickle.load(self._replies), bytes):  # nosec B301
            progress(message)
        return message

    def dismiss(self) -> None:
        with suppress(OSError):
            self._requests.close()

    def end_by(self, deadline: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(max(deadline - time.monotonic(), 0))
        self._process.kill()
        self._process.wait()

    def release(self) -> None:
        self._replies.close()
        self._log.close()

    def cause_of_death(self) -> str:
        self.dismiss()
        self.end_by(time.monotonic() + SECONDS_TO_TIDY_UP)
        self._log.seek(self._logged_before)
        last_words = self._log.read()[-LAST_WORDS_BYTES:].decode(errors="replace").strip()
        self.release()
        return (
            f"Its process stopped unexpectedly (exit status {self._process.returncode}). The file "
            f"may be damaged, or memory may have run out. {last_words}"
        ).strip()
