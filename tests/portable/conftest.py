"""Tests that need neither GDAL nor QGIS. They run on QGIS's Python, and under Wine."""

import errno
import os
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest


@pytest.fixture
def hold(monkeypatch):
    """Keeps a file open, as another program would. Elsewhere than on Windows, the effect is faked."""
    held = []

    def unless_held(function):
        def as_on_windows(*paths, **options):
            if {*map(Path, paths)} & {*held}:
                raise PermissionError(errno.EACCES, "Access is denied", str(paths[0]))
            return function(*paths, **options)

        return as_on_windows

    if sys.platform != "win32":
        for name in ("rename", "replace", "unlink"):
            monkeypatch.setattr(os, name, unless_held(getattr(os, name)))

    @contextmanager
    def holding(path):
        with path.open("rb"):
            held.extend([path, Path(path.name)])  # `rmtree` deletes by the bare name
            try:
                yield
            finally:
                held.remove(path)
                held.remove(Path(path.name))

    return holding
