"""Locks between processes. The system releases them, however their holder ends."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl


def try_to_lock(descriptor: int) -> bool:
    """False if another holds it. A file system that has no locks lets everybody in."""
    try:
        if sys.platform == "win32":
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno not in (errno.EACCES, errno.EWOULDBLOCK)
    return True


@contextmanager
def in_use(folder: Path | None) -> Iterator[list[int]]:
    """Descriptors for a child to inherit, which mark the folder as in use until it ends."""
    descriptors = []
    with ExitStack() as stack:
        if folder and sys.platform != "win32":
            with suppress(OSError):
                descriptors.append(os.open(folder, os.O_RDONLY))
                stack.callback(os.close, descriptors[0])
                fcntl.flock(descriptors[0], fcntl.LOCK_SH | fcntl.LOCK_NB)
        yield descriptors


def is_in_use(folder: Path, python: Path) -> bool:
    if sys.platform == "win32":
        try:
            python.open("rb+").close()  # refused while the program runs
        except OSError as error:
            return isinstance(error, PermissionError)
        return False
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        return not try_to_lock(descriptor)
    finally:
        os.close(descriptor)
