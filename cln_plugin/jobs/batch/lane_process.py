"""A lane's process. It answers one request after another, until its input is closed."""

from __future__ import annotations

import os
import pickle  # only of what the process that started this one sends  # nosec B403
import queue
import signal
import sys
import threading
from contextlib import suppress
from typing import IO

from osgeo import gdal

from ...core.errors import Cancelled, ClnError, SetupError
from ...core.feedback import Feedback
from ...runtime.environment import runtime_python
from ...runtime.parent import take_pipes
from ...runtime.pool import close_idle
from .replies import Failed
from .work import answer


class _Owner(Feedback):
    """The other end of the pipes. When that closes or dies, the work is cancelled."""

    def __init__(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        self._requests, self._replies = requests, replies
        self._is_gone = False
        self.inbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, message: float | bytes) -> None:
        with suppress(OSError):
            pickle.dump(message, self._replies)
            self._replies.flush()

    def progress(self, fraction: float) -> None:
        if fraction < 1:
            self.send(float(fraction))

    def is_cancelled(self) -> bool:
        return self._is_gone

    def leave(self, *_: object) -> None:
        self._is_gone = True
        self.inbox.put(None)

    def _listen(self) -> None:
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                self.inbox.put(pickle.load(self._requests))  # nosec B301
        self.leave()


def reply_to(request: bytes, feedback: Feedback, auto_means: str = "auto") -> object:
    try:
        runtime_python()  # before a file's own faults can hide that there is none
        return answer(pickle.loads(request), feedback, auto_means)  # nosec B301
    except Cancelled:
        raise
    except ClnError as error:
        return Failed(str(error), is_general=isinstance(error, SetupError))
    except Exception as error:  # whatever one file does, the rest go on
        return Failed(f"An unforeseen error: {error!r}. Run this file alone to see where it arose.")


def main() -> None:
    owner = _Owner(*take_pipes())
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C reaches the owner too, which decides
    signal.signal(signal.SIGTERM, owner.leave)
    gdal.UseExceptions()
    with suppress(Cancelled):
        while request := owner.inbox.get():
            owner.send(pickle.dumps(reply_to(request, owner, auto_means=sys.argv[1])))
    close_idle()
    os._exit(0)  # the thread that listens may hold the lock of the input


if __name__ == "__main__":
    main()
