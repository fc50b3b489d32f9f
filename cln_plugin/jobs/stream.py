"""Keep reading, inference and writing all busy at once, with few chunks in memory."""

from __future__ import annotations

import queue
import threading
from collections.abc import Iterator
from typing import Union

import numpy as np

from ..arrays import Array, enlarge
from ..feedback import Feedback
from ..raster.chunks import Chunk
from ..runtime.child import Child
from ..runtime.environment import POLL_SECONDS
from ..runtime.messages import Message

CHUNKS_AHEAD = 4

_Read = Union[Chunk, Exception, None]


class Stream:
    """A thread reads chunks and hands them to the child; iterating gives their fine pixels."""

    def __init__(self, chunks: Iterator[Chunk], child: Child, scale: int, feedback: Feedback) -> None:
        self._child, self._scale, self._feedback = child, scale, feedback
        self._read: queue.SimpleQueue[_Read] = queue.SimpleQueue()
        self._room = threading.Semaphore(CHUNKS_AHEAD)
        self._stopped = False
        self.devices: list[str] = []  # those that really ran, in order
        # Never joined: a read from a slow source cannot be interrupted, and a cancel must not wait.
        threading.Thread(target=self._feed, args=(chunks,), daemon=True).start()

    def __enter__(self) -> Stream:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped = True
        self._room.release()

    def __iter__(self) -> Iterator[tuple[Chunk, Array]]:
        while True:
            self._feedback.stop_if_cancelled()
            try:
                chunk = self._read.get(timeout=POLL_SECONDS)
            except queue.Empty:
                continue
            if chunk is None:
                return
            if isinstance(chunk, Exception):
                raise chunk
            fine = self._fine(chunk)
            self._room.release()
            yield chunk, fine

    def _fine(self, chunk: Chunk) -> Array:
        if chunk.network_input is None:
            return enlarge(np.where(chunk.valid, chunk.values, 0).astype(np.float32), self._scale)
        reply = self._child.receive()
        if reply.fields["device"] not in self.devices:
            self.devices.append(reply.fields["device"])
            self._feedback.info(f"Running on the {self.devices[-1]}.")
        fine = reply.arrays["pixels"]
        return fine if chunk.offset is None else fine.astype(np.float64) + chunk.offset

    def _feed(self, chunks: Iterator[Chunk]) -> None:
        try:
            for chunk in chunks:
                self._room.acquire()
                if self._stopped:
                    return
                if chunk.network_input is not None:
                    arrays = {"pixels": chunk.network_input, "wanted": chunk.valid}
                    self._child.send(Message("chunk", arrays=arrays))
                self._read.put(chunk)
            self._read.put(None)
        except Exception as error:  # raised again in the job's own thread
            self._read.put(error)
