"""The child's end of the pipes."""

from __future__ import annotations

import os
import sys
import threading
import time
from contextlib import suppress
from typing import IO

from ..core.feedback import Feedback
from .packing import pack
from .protocol import GREETING, REQUESTS, Message, read_message, write_message

PIPE_BYTES = 2**20
BUSY_SECONDS = 0.002


def take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Libraries print, so the protocol moves off the standard descriptors, and says when it has."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # refused past a quota; small pipes are only slower
            for pipe in (requests, replies):
                fcntl.fcntl(pipe, getattr(fcntl, "F_SETPIPE_SZ", 1031), PIPE_BYTES)
    replies.write(b"\n" + GREETING)
    replies.flush()
    return requests, replies


class Parent(Feedback):
    """The process that started this one, and shows its feedback."""

    def __init__(self) -> None:
        self._in, self._out = take_pipes()
        self._sending = threading.Lock()
        threading.Thread(target=self._show_signs_of_life, daemon=True).start()

    def receive(self) -> Message:
        return read_message(self._in, REQUESTS)

    def send(self, message: Message) -> None:
        with self._sending:
            write_message(self._out, message)

    def info(self, text: str) -> None:
        self._pass_on("info", text)

    def warn(self, text: str) -> None:
        self._pass_on("warn", text)

    def status(self, text: str) -> None:
        self._pass_on("status", text)

    def progress(self, fraction: float) -> None:
        self._pass_on("progress", fraction)

    def _pass_on(self, name: str, value: object) -> None:
        self.send(Message("feedback", name=name, content=pack(value)))

    def _show_signs_of_life(self) -> None:
        """Only while the processor is really in use, so that a deadlock falls silent too."""
        while True:
            before = time.process_time()
            time.sleep(1)
            if time.process_time() - before > BUSY_SECONDS:
                self.send(Message("feedback"))
