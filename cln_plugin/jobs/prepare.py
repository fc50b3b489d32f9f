"""Sample the user's rasters into a prepared folder, for the trainer here or on another machine."""

from __future__ import annotations

from pathlib import Path

from ..core.errors import OutputError
from ..core.feedback import Feedback
from ..core.staging import check_folder_writable, explained, staged_folder
from ..formats.prepared import MANIFEST
from ..options.training_data import DataOptions
from .training_data.pieces import MAX_PIXELS, write_pieces
from .training_data.situation import choose_training_set


def export_prepared(options: DataOptions, folder: Path, feedback: Feedback | None = None) -> Path:
    """Write a folder that `launch.py training` trains from, with no QGIS or GDAL."""
    feedback = feedback or Feedback()
    if folder.is_file() or (
        folder.is_dir() and any(_is_foreign(path) for path in folder.iterdir())
    ):
        raise OutputError(f"{folder} holds other files. Choose a new or empty folder.")
    check_folder_writable(folder)
    data = choose_training_set(options, feedback)
    with explained(folder), staged_folder(folder) as new:
        write_pieces(data, new, MAX_PIXELS, feedback)
    return folder


def _is_foreign(path: Path) -> bool:
    return not (path.name == MANIFEST or path.match("piece?????.npz"))
