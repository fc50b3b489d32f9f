"""The runtimes' folders. Each is built where it will stay, so none is ever renamed."""

from __future__ import annotations

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from ...core.errors import SetupError
from ...core.feedback import Feedback
from .. import locks, pool
from ..environment import (
    POLL_SECONDS,
    RECORD,
    VENV,
    VENV_RECORD,
    any_running,
    home,
    python_in,
    read_record,
)

# PyTorch's own paths leave room on Windows for no longer a name.
NAME = "runtime-{}"
# CLN_HOME may hold the user's folders too, so only those with this file are ever removed.
MARKER = "cln-runtime"
LOCK = "install.lock"


@contextmanager
def sole_installer(feedback: Feedback | None) -> Iterator[None]:
    """Waits for any other install to end. With no `feedback` it refuses instead."""
    home().mkdir(parents=True, exist_ok=True)
    with (home() / LOCK).open("ab") as lock:
        if not locks.try_to_lock(lock.fileno()):
            if feedback is None:
                raise SetupError("The runtime is being installed. Try again when that has ended.")
            feedback.status("Waiting for another install to end")
            while not locks.try_to_lock(lock.fileno()):
                feedback.stop_if_cancelled()
                time.sleep(POLL_SECONDS)
        yield


@contextmanager
def new_folder() -> Iterator[Path]:
    """An empty folder. Afterwards only the runtime that the record names is kept."""
    remove_outdated()
    folder = next(path for n in count(1) if not (path := home() / NAME.format(n)).exists())
    folder.mkdir()
    try:
        (folder / MARKER).touch()
        yield folder
    finally:
        remove_outdated()


def remove_outdated() -> None:
    """One that is in use, or that antivirus software holds, is left for the next time."""
    pool.close_idle()
    record = read_record()
    if record is None and (home() / RECORD).exists():
        return  # it cannot be read just now, so any of them may be the one
    for folder in runtime_folders():
        with suppress(OSError):
            if not (record and folder == record.folder) and not _is_in_use(folder):
                _remove(folder)


def remove_runtime() -> None:
    try:
        with sole_installer(None):
            pool.close_idle()
            if any(map(_is_in_use, runtime_folders())):
                raise SetupError("Another program is using the runtime. Close it and try again.")
            (home() / RECORD).unlink(missing_ok=True)
            for folder in runtime_folders():
                _remove(folder)
    except OSError as error:
        raise SetupError(
            f"Cannot remove {error.filename}: {error.strerror}. Close QGIS and delete the "
            f"runtime's folder in {home()}."
        ) from error


def is_busy() -> bool:
    """Whether one of this program's jobs is running. An idle child is no job, and is closed."""
    pool.close_idle()
    return any_running()


def runtime_folders() -> list[Path]:
    markers = (f"{NAME.format('*')}/{MARKER}", f"{VENV}/{VENV_RECORD}")
    return [marker.parent for pattern in markers for marker in home().glob(pattern)]


def _is_in_use(folder: Path) -> bool:
    return locks.is_in_use(folder, python_in(folder))


def _remove(folder: Path) -> None:
    """Python goes first and the marker last, so a half-removed one is never used or forgotten."""
    if folder.is_symlink():
        folder.unlink()
        return
    python_in(folder).unlink(missing_ok=True)
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name in (MARKER, VENV_RECORD)):
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        else:
            entry.unlink()
    folder.rmdir()
