"""Temporary folders that do not outlast their use for good, even if their process is killed."""

from __future__ import annotations

import os
import shutil
import socket
import sys
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO

PREFIX = ".cln-partial-"
LOCK, FILES = "lock", "files"
ATTEMPTS = 20


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """An empty folder under `parent`, with the permissions that any new folder there gets.

    It lies in a hidden folder of this user on this machine, and only that is searched for what
    dead processes left. So the cost does not grow with `parent`, and nothing depends on locks
    that work between machines.
    """
    owner = os.fsencode(socket.gethostname() + os.path.expanduser("~"))
    own = parent / f"{PREFIX}{zlib.crc32(owner):08x}"
    folder = own / os.urandom(4).hex()
    try:
        _make(folder)
        with _in_use(folder, others="*") as files:
            yield files
    finally:
        with suppress(OSError):  # another run is using it
            own.rmdir()


def private_folder() -> AbstractContextManager[Path]:
    """An empty folder among the system's temporary files, which other users cannot read."""
    return _in_use(Path(tempfile.mkdtemp(prefix=PREFIX)), others=PREFIX + "*")


def spare(files: Path) -> None:
    """Neither the end of its block nor a later run will remove this scratch folder."""
    os.truncate(files.with_name(LOCK), 0)


def _make(folder: Path) -> None:
    """A run that ends removes the parent if it is empty, which Windows takes a moment to do."""
    for left in reversed(range(ATTEMPTS)):
        try:
            with suppress(FileExistsError):
                folder.parent.mkdir()
            folder.mkdir()
            return
        except (FileNotFoundError, PermissionError):
            if not left:
                raise
            time.sleep(0.002)


@contextmanager
def _in_use(folder: Path, others: str) -> Iterator[Path]:
    """Abandoned folders beside it that match `others` are removed first.

    The lock file says "!" if the folder may go once nobody has that file locked.
    """
    with suppress(OSError):  # Windows lists no folder while another run tries to remove it
        for other in folder.parent.glob(others):
            with suppress(OSError):  # in use, or somebody else's
                _remove_if_abandoned(other)
    spared = False
    try:
        with (folder / LOCK).open("wb", buffering=0) as lock:
            try:
                _take(lock)
            except OSError:  # a file system with no locks
                lock.write(b"?")
            else:
                lock.write(b"!")
            (folder / FILES).mkdir()
            try:
                yield folder / FILES
            finally:
                spared = os.fstat(lock.fileno()).st_size == 0
    finally:
        if not spared:
            with suppress(OSError):
                _remove(folder)


def _remove_if_abandoned(folder: Path) -> None:
    with (folder / LOCK).open("rb+") as lock:
        if folder.is_symlink() or lock.read(1) != b"!":
            return
        _take(lock)
    os.rename(folder / LOCK, folder / LOCK)  # Windows refuses this while the owner has it open
    _remove(folder)


def _remove(folder: Path) -> None:
    """The lock file goes last, so that a later run removes what is still open now."""
    shutil.rmtree(folder / FILES, ignore_errors=True)
    if not (folder / FILES).exists():
        (folder / LOCK).unlink(missing_ok=True)
        folder.rmdir()


def _take(lock: IO[bytes]) -> None:
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
