"""How a command ends when it cannot finish: with a sentence or an exit code, and no traceback."""

from __future__ import annotations

import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ..core.errors import ClnError

INTERRUPTED = 130  # the shell's code for Ctrl-C


def exit_at_once_on_ctrl_c() -> None:
    """For the time of the imports, when there is nothing to tidy up yet.

    NumPy and PyTorch turn a KeyboardInterrupt during their import into other errors.
    """
    signal.signal(signal.SIGINT, lambda *_: os._exit(INTERRUPTED))


def print_any_letter() -> None:
    """Into a file or a pipe, Windows prints in a code page, and any other letter ends the command."""
    for stream in (sys.stdout, sys.stderr):
        if sys.platform == "win32" and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


@contextmanager
def plain_exit(program: str) -> Iterator[None]:
    """For the work itself. Ctrl-C and a kill unwind it, so that it removes its drafts."""
    try:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.default_int_handler)
        yield
    except ClnError as error:
        sys.exit(f"{program}: {error}")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
