"""An evaluation's figures as a CSV file: a row for each input and estimate, then their means."""

from __future__ import annotations

import csv
import io

from ...core.spreadsheet import as_text
from ..intervals import Gain
from ..scoring import Accuracy
from ..study import Study

COLUMNS = (
    *("input", "reference", "estimate", "unit", "psnr_db", "ssim", "rmse", "bias"),
    *("gain_db", "gain_db_low", "gain_db_high", "trained_share", "note"),
)


def evaluation_table(study: Study) -> bytes:
    file = io.StringIO()
    table = csv.writer(file)
    table.writerow(COLUMNS)

    def row(texts: list[str], accuracy: Accuracy, gain: Gain, trained: float, note: str) -> None:
        numbers = (accuracy.psnr, accuracy.ssim, accuracy.rmse, accuracy.bias, *gain, trained)
        table.writerow([*map(as_text, texts), *(f"{n:.6g}" for n in numbers), as_text(note)])

    for tally in study.tallies:
        subject = tally.subject
        for index, (name, accuracy) in enumerate(tally.accuracies().items()):
            texts = [subject.name, subject.reference or "", name, subject.unit]
            faults = "" if index else "; ".join(tally.faults())
            row(texts, accuracy, tally.gain(name), subject.trained_shares.get(name, 0), faults)
    for name, reason in study.left_out:
        table.writerow([as_text(name), *[""] * (len(COLUMNS) - 2), as_text(reason)])
    for name in study.names if len(study.tallies) > 1 else ():
        texts = ["mean", "", name, study.unit]
        note = f"of {len(study.tallies)} inputs"
        row(texts, study.accuracies()[name], study.gain(name), study.trained_share(name), note)
    return file.getvalue().encode("utf-8", "replace")
