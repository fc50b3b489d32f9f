"""What a training run leaves behind."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..core.held_files import patiently
from ..core.staging import BRIEF_SECONDS, write_all
from ..core.transfer import transferable


@transferable
class Trained(NamedTuple):
    model: bytes  # an ONNX file
    report: bytes  # an HTML file
    gain: float  # validated, in decibels over cubic
    helped: bool  # whether it is better than the bundled model
    checkpoint: Path | None  # that the run wrote or went on from

    def save(self, model: Path, report: Path | None) -> None:
        """The checkpoint is deleted last, so that a run can be resumed if saving fails."""
        write_all({model: self.model, report: self.report})
        if self.checkpoint:
            with suppress(OSError):  # the run has succeeded, even if a program holds this file
                patiently(self.checkpoint.unlink, BRIEF_SECONDS)
