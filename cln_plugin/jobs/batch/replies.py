"""What a lane answers."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from .journal import Stamp


class Done(NamedTuple):
    read: dict[Path, Stamp]  # as they were before the work
    written: dict[str, Stamp]  # by name
    warnings: tuple[str, ...] = ()
    skipped_because: str = ""


class Large(NamedTuple):
    """It was planned, and is left until it can have several cores."""

    pixels: int  # of the result, in all its bands


class Failed(NamedTuple):
    cause: str
    is_general: bool = False  # every other file would fail in the same way
