"""A hidden file in TO that says how each result was made, so that a later run opens none of them.

A line is added as each file starts and ends, and the last one counts. A lost line costs only time.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple, Optional

from ...core.staging import check_writable, explained, write_whole

NAME = ".cln-batch.jsonl"
# A file's size and the time of its last change, or none if it is not there.
Stamp = Optional[list[int]]


def stamp_of(path: Path | str) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns]


class Record(NamedTuple):
    output: str  # from TO
    input: str  # from TO
    recipe: str  # a digest of the options, the models and the version; empty until it is done
    read: dict[str, Stamp]  # from FROM's folder
    written: dict[str, Stamp]  # by name
    skipped_because: str = ""
    warnings: tuple[str, ...] = ()
    in_doubt: bool = False  # a later run began to make it again, and may have replaced it


class Journal:
    def __init__(self, records: dict[str, Record], file: IO[bytes], path: Path) -> None:
        self.records, self._file, self._path = records, file, path

    def add(self, record: Record) -> None:
        self.records[record.output] = record
        with explained(self._path):
            self._file.write(_line(record))


@contextmanager
def open_journal(results: Path) -> Iterator[Journal]:
    path, records, count = results / NAME, {}, 0
    check_writable(path)
    with explained(path), suppress(FileNotFoundError), path.open("rb") as lines:
        for line in lines:
            count += 1
            with suppress(ValueError, TypeError):  # cut short, or of another version
                record = Record(**json.loads(line))
                records[record.output] = record
    if count > 4 * len(records) + 100:
        write_whole(path, b"".join(map(_line, records.values())))
    with explained(path):
        file = path.open("ab", buffering=0)
    with file:
        yield Journal(records, file, path)


def _line(record: Record) -> bytes:
    """The line break comes first, so that a line that was cut short spoils no other."""
    return b"\n" + json.dumps(record._asdict()).encode()
