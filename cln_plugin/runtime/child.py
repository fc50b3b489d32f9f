"""The parent's handle on the child process, and on the jobs that it serves."""

from __future__ import annotations

import queue
import subprocess  # never through a shell  # nosec B404
import sys
import tempfile
import threading
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from ..core.about import ROOT
from ..core.errors import ChildError, ClnError, SetupError
from ..core.feedback import Feedback
from .environment import (
    POLL_SECONDS,
    mark_broken,
    read_record,
    runtime_python,
    start,
    users_python_name,
)
from .packing import pack, unpack
from .protocol import GREETING, REPLIES, Message, read_message, write_message

WORKER = "cln_plugin.runtime.worker"
LOG_TAIL_BYTES = 1500
HUNG_SECONDS = 90
ERRORS = {error.__name__: error for error in ClnError.__subclasses__()}
FEEDBACK = ("info", "warn", "status", "progress")


class Reply(NamedTuple):
    """What the child owes for one request."""

    child: Child
    number: int

    def result(self) -> Any:
        """Wait for it, once, on the thread that owns the feedback."""
        return self.child.wait_for(self.number)


class Job(NamedTuple):
    """One service of `worker.SERVICES`, in the child. Any thread may submit calls to it."""

    child: Child
    number: int
    started: Reply

    def submit(self, operation: str, **arguments: object) -> Reply:
        return self.child.request("call", self.number, operation, arguments)

    def call(self, operation: str, **arguments: object) -> Any:
        return self.submit(operation, **arguments).result()


class Child:
    """The runtime's process, which lives until it is closed, or the `with` block ends."""

    def __init__(
        self, feedback: Feedback, python: Path | None = None, *, training: bool = False
    ) -> None:
        """`training`: the installed runtime must have PyTorch."""
        self._is_installed = python is None
        command = [str(python or runtime_python(training)), str(ROOT / "launch.py"), WORKER]
        self.feedback = feedback
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - closed on exit
        # On Windows, a warm child's working folder could be neither renamed nor deleted.
        cwd = Path(command[0]).parent if sys.platform == "win32" else None
        record = read_record() if self._is_installed and not users_python_name() else None
        extra = {"CLN_GPU_CRASHED": "1"} if record and record.gpu_crashed else {}
        self._process = start(
            command, stdin=subprocess.PIPE, stderr=self._log, extra=extra, cwd=cwd
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._replies = cast(IO[bytes], self._process.stdout)
        self._inbox: queue.SimpleQueue[Message | Exception] = queue.SimpleQueue()
        self._outbox: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self._job_numbers, self._request_numbers = count(1), count(1)
        self._early_replies: dict[int, Message] = {}
        self._jobs: list[int] = []
        self._unanswered_calls: set[int] = set()
        # Threads do the pipes' work, so that a child that hangs cannot hang the job.
        threading.Thread(target=self._listen, daemon=True).start()
        threading.Thread(target=self._speak, daemon=True).start()

    def __enter__(self) -> Child:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._outbox.put(None)
        self._log.close()

    def start(self, service: str, **arguments: object) -> Job:
        """Returns at once. If the service cannot start, each of the job's calls says why."""
        number = next(self._job_numbers)
        self._jobs.append(number)
        return Job(self, number, self.request("start", number, service, arguments))

    def end_jobs(self) -> bool:
        """Whether it was idle, so that nothing of these jobs can reach the next one."""
        while self._jobs:
            self.request("end", self._jobs.pop(), "", {})
        self._early_replies.clear()
        self.feedback = Feedback()  # QGIS deletes a run's own
        return not self._unanswered_calls

    def request(self, kind: str, job: int, name: str, arguments: dict[str, object]) -> Reply:
        number = next(self._request_numbers)
        if kind == "call":
            self._unanswered_calls.add(number)
        self._outbox.put(Message(kind, job, number, name, pack(arguments)))
        return Reply(self, number)

    def wait_for(self, number: int) -> Any:
        """Meanwhile the child's feedback is passed on, and a cancel is heeded."""
        self.feedback.stop_if_cancelled()
        while number not in self._early_replies:
            message = self._receive()
            if message.kind != "feedback":
                self._early_replies[message.number] = message
            elif message.name in FEEDBACK:
                getattr(self.feedback, message.name)(unpack(message.content))
        reply = self._early_replies.pop(number)
        self._unanswered_calls.discard(number)
        if reply.kind == "result":
            return unpack(reply.content)
        if reply.name == SetupError.__name__ and self._is_installed:
            mark_broken()
        raise ERRORS.get(reply.name, ChildError)(unpack(reply.content))

    def _receive(self) -> Message:
        # Counted in polls, because a clock would run on while a laptop sleeps.
        for _ in range(round(HUNG_SECONDS / POLL_SECONDS)):
            self.feedback.stop_if_cancelled()
            try:
                message = self._inbox.get(timeout=POLL_SECONDS)
            except queue.Empty:
                continue
            if isinstance(message, Exception):
                raise message if isinstance(message, ClnError) else self._death()
            return message
        raise ChildError(
            f"The runtime has done nothing for {HUNG_SECONDS} s, so it was stopped. "
            "Run the job again; if it was on a GPU, try the CPU."
        )

    def _speak(self) -> None:
        # A dead child is reported by `receive`, with its last words.
        with suppress(OSError), self._requests:
            while message := self._outbox.get():
                write_message(self._requests, message)

    def _listen(self) -> None:
        with self._replies:
            try:
                while self._replies.readline() not in (GREETING, b""):
                    pass
                while True:
                    self._inbox.put(read_message(self._replies, REPLIES))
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
