"""Write a result beside its target and move it into place only when it is whole."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import OutputError


@contextmanager
def staged(target: Path, outdated: Iterable[Path] = ()) -> Iterator[Path]:
    """A path to write to. If the block succeeds it replaces `target`, and `outdated` files go.

    Files written next to that path, such as a world file, move with it.
    """
    if target.is_dir():
        raise OutputError(f"{target} is a folder. Give the output a file name.")
    with _explained(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        folder = tempfile.TemporaryDirectory(prefix=".cln-partial-", dir=target.parent)
    with folder:
        draft = Path(folder.name, target.name)
        yield draft
        with _explained(target):
            # Without this, a power cut could keep the new name and lose both files' contents.
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(target)
            for path in outdated:
                path.unlink(missing_ok=True)
            for companion in draft.parent.iterdir():
                companion.replace(target.with_name(companion.name))


@contextmanager
def _explained(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"Cannot write {target}: {error.strerror}. Choose a folder that you can write to, "
            "and close any program that has the file open."
        ) from error
