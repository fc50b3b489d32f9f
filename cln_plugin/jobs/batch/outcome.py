"""What became of each input."""

from __future__ import annotations

import csv
import io
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...core.source_names import readable
from ...core.spreadsheet import as_text

MADE, UP_TO_DATE, SKIPPED, FAILED = STATUSES = "made", "up to date", "skipped", "failed"


class FileOutcome(NamedTuple):
    input: Path
    output: Path | None  # none if it failed, or is no input after all
    status: str  # one of STATUSES
    cause: str = ""  # why it failed or was skipped
    warnings: tuple[str, ...] = ()


def tally(outcomes: Sequence[FileOutcome]) -> str:
    counts = Counter(outcome.status for outcome in outcomes)
    return ", ".join(f"{counts[status]:,} {status}" for status in STATUSES if counts[status])


def as_csv(outcomes: Sequence[FileOutcome]) -> bytes:
    file = io.StringIO()
    table = csv.writer(file)
    table.writerow(FileOutcome._fields)
    for each in outcomes:
        cells = each.input, each.output or "", each.status, each.cause, " ".join(each.warnings)
        table.writerow(as_text(readable(str(cell))) for cell in cells)
    return file.getvalue().encode("utf-8-sig")
