"""The parent's handle on a child process."""

from __future__ import annotations

import queue
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

from .. import errors
from ..about import ROOT
from ..errors import ChildError, ClnError
from ..feedback import Feedback
from .environment import POLL_SECONDS, runtime_python, start
from .messages import GREETING, Message, read_message, write_message

LOG_TAIL_BYTES = 1500


class Child:
    """One of our modules, running in the runtime until the `with` block ends."""

    def __init__(self, module: str, feedback: Feedback, python: Path | None = None) -> None:
        command = [str(python or runtime_python()), str(ROOT / "launch.py"), module]
        self._feedback = feedback
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - closed on exit
        self._process = start(command, stdin=subprocess.PIPE, stderr=self._log)
        self._requests = cast(IO[bytes], self._process.stdin)
        self._replies = cast(IO[bytes], self._process.stdout)
        self._inbox: queue.SimpleQueue[Message | Exception] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def __enter__(self) -> Child:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            self._requests.close()
        self._log.close()

    def send(self, message: Message) -> None:
        with suppress(OSError):  # a dead child is reported by `receive`, with its last words
            write_message(self._requests, message)

    def receive(self) -> Message:
        """The next reply. Meanwhile the child's feedback is passed on, and a cancel is heeded."""
        while True:
            self._feedback.stop_if_cancelled()
            try:
                message = self._inbox.get(timeout=POLL_SECONDS)
            except queue.Empty:
                continue
            if isinstance(message, Exception):
                raise message if isinstance(message, ClnError) else self._death()
            if message.kind == "error":
                raise getattr(errors, message.fields["type"])(message.fields["text"])
            if message.kind != "feedback":
                return message
            for method, value in message.fields.items():
                getattr(self._feedback, method)(value)

    def ask(self, message: Message) -> Message:
        self.send(message)
        return self.receive()

    def _listen(self) -> None:
        with self._replies:
            try:
                while self._replies.readline() not in (GREETING, b""):
                    pass
                while True:
                    self._inbox.put(read_message(self._replies))
            except (EOFError, OSError, ChildError) as error:
                self._inbox.put(error)

    def _death(self) -> ChildError:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout=0.5)
        self._log.seek(0)
        last_words = self._log.read()[-LOG_TAIL_BYTES:].decode(errors="replace").strip()
        return ChildError(
            f"The runtime stopped unexpectedly (exit status {self._process.returncode}). If memory "
            "ran out, close other programs; otherwise try the CPU as the device, or run 'Install "
            f"runtime' (cln:setup) to repair it.\n{last_words}".strip()
        )
