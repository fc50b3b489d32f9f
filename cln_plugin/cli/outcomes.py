"""A batch's outcomes as a table for the terminal."""

from __future__ import annotations

import os
from collections.abc import Sequence

from ..core.source_names import readable
from ..jobs.batch.outcome import STATUSES, FileOutcome, tally

MOST_PLAIN_ROWS = 40  # beyond this, only rows with a cause or a warning are shown
WIDEST_NAME = 60


def outcome_table(outcomes: Sequence[FileOutcome]) -> str:
    """Failures come last, where they are seen."""
    is_short = len(outcomes) <= MOST_PLAIN_ROWS
    shown = [each for each in outcomes if is_short or each.cause or each.warnings]
    shown.sort(key=lambda each: STATUSES.index(each.status))
    folder = os.path.commonpath([each.input.parent for each in outcomes])
    rows = [("Outcome", "Input", "Cause or warnings")] * bool(shown)
    for each in shown:
        name = printable(os.path.relpath(each.input, folder))
        rows.append((each.status, name, printable(" ".join([each.cause, *each.warnings]).strip())))
    width = min(max((len(name) for _, name, _ in rows), default=0), WIDEST_NAME)
    lines = (f"{status:10}  {name:{width}}  {note}".rstrip() for status, name, note in rows)
    return "\n".join([*lines, f"In all: {tally(outcomes)}."])


def printable(text: str) -> str:
    """A file's name may hold signs that a terminal would obey."""
    return "".join(sign if sign.isprintable() else " " for sign in readable(text))
