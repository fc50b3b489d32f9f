"""Files that a program has open. Windows lets nobody replace, rename or delete them."""

from __future__ import annotations

import errno
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

PAUSE_SECONDS = 0.05


class Host:
    """The program that a job runs in. This one keeps no output open; QGIS does, as a layer."""

    def without(self, files: Sequence[Path], action: Callable[[], None]) -> None:
        """Close these files, take the action, and open them again whatever came of it."""
        action()

    def pause(self, seconds: float) -> None:
        time.sleep(seconds)


_NO_HOST = Host()
host: ContextVar[Host] = ContextVar("host", default=_NO_HOST)


@contextmanager
def hosted_by(program: Host) -> Iterator[None]:
    """For the jobs that this thread runs."""
    before = host.set(program)
    try:
        yield
    finally:
        host.reset(before)


def is_hold(error: OSError) -> bool:
    """Linux says "busy" of a file on a Windows share."""
    return isinstance(error, PermissionError) or error.errno == errno.EBUSY


def patiently(action: Callable[[], object], seconds: float) -> None:
    """Virus scanners, indexers and backup programs hold a file for a moment after it changes."""
    for left in reversed(range(round(seconds / PAUSE_SECONDS) + 1)):
        try:
            action()
            return
        except OSError as error:
            if not (left and is_hold(error)):
                raise
        host.get().pause(PAUSE_SECONDS)


def check_free(files: Iterable[Path]) -> None:
    """Raises OSError for one that is held. Renaming a file to its own name changes nothing."""
    for file in files:
        with suppress(FileNotFoundError):
            os.rename(file, file)


def is_held(*files: Path) -> bool:
    try:
        check_free(files)
    except OSError as error:
        return is_hold(error)
    return False
