"""Which results are up to date, and which files in TO may be replaced."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from ...core import about
from ...core.errors import InputError, ModelError, OutputError
from ...core.raster_ref import Raster
from ...formats import bundled
from ...options.batch import BatchOptions
from ...raster.source import Source
from .companions import OPTIONS as COMPANIONS
from .entries import Entry
from .journal import Journal, Record, Stamp, stamp_of
from .outcome import FAILED, MADE, SKIPPED, UP_TO_DATE, FileOutcome
from .replies import Done

# These change how fast a result comes, and not what it is.
NOT_IN_THE_RECIPE = ("device", "tile_size")


class Ledger:
    """Paths are recorded as relative ones, so that an archive can be moved."""

    def __init__(
        self, journal: Journal, entries: Sequence[Entry], options: BatchOptions, base: Path
    ) -> None:
        self._journal, self._base, self._results = journal, base, options.output
        self._recipes = {kind: _recipe(options, kind) for kind in (False, True)}
        self._inputs = {self._from_results(entry.input.path) for entry in entries}
        self._read = set(map(_identity, {file for entry in entries for file in entry.files}))
        self._read_at_start: dict[str, dict[str, Stamp]] = {}  # by output

    def settled(self, entry: Entry) -> FileOutcome | None:
        """Its outcome, if an earlier run left nothing to do."""
        record = self.confirmed(entry)
        if not (
            record
            and not record.in_doubt
            and record.recipe == self._recipe(entry)
            and self._is_of(record, entry)
            and self._is_unchanged(record, entry)
        ):
            return None
        if record.skipped_because:
            return FileOutcome(entry.input.path, None, SKIPPED, record.skipped_because)
        outputs = entry.outputs.values()
        if not all(path.name in record.written and _size(stamp_of(path)) for path in outputs):
            return None
        # By size alone, since a copy of TO has other times.
        if any(_size(stamp_of(path)) != _size(record.written[path.name]) for path in outputs):
            cause = "Its result was changed after it was made. Delete that to make it again."
            return FileOutcome(entry.input.path, entry.output, SKIPPED, cause)
        return FileOutcome(entry.input.path, entry.output, UP_TO_DATE, "", tuple(record.warnings))

    def confirmed(self, entry: Entry) -> Record | None:
        """Its record, which is trusted again if the run that doubted it replaced nothing."""
        record = self._journal.records.get(self._from_results(entry.output))
        if record and record.in_doubt:
            now = {name: stamp_of(entry.output.with_name(name)) for name in record.written}
            if now == record.written:
                self._journal.add(record := record._replace(in_doubt=False))
        return record

    def start(self, entry: Entry) -> None:
        """Raises OutputError if its outputs would replace what must be kept."""
        name = self._from_results(entry.output)
        record = self._journal.records.get(name)
        for path in entry.outputs.values():
            if _size(stamp := stamp_of(path)) and not path.is_dir():
                self._check_replaceable(path, stamp, record, entry)
        read = {self._from_base(file): stamp_of(file) for file in entry.files}
        self._read_at_start[name] = read
        if record and record.recipe and self._is_of(record, entry):
            self._journal.add(record._replace(in_doubt=True))
        else:
            self._journal.add(Record(name, self._from_results(entry.input.path), "", read, {}))

    def finish(self, entry: Entry, done: Done) -> FileOutcome:
        name = self._from_results(entry.output)
        read = {self._from_base(file): stamp for file, stamp in done.read.items()}
        self._journal.add(
            Record(
                output=name,
                input=self._from_results(entry.input.path),
                recipe=self._recipe(entry),
                read={**read, **self._read_at_start.pop(name)},
                written=done.written,
                skipped_because=done.skipped_because,
                warnings=done.warnings,
            )
        )
        if done.skipped_because:
            return FileOutcome(entry.input.path, None, SKIPPED, done.skipped_because)
        return FileOutcome(entry.input.path, entry.output, MADE, "", done.warnings)

    def _check_replaceable(
        self, path: Path, stamp: Stamp, record: Record | None, entry: Entry
    ) -> None:
        written = record.written.get(path.name) if record and not record.in_doubt else None
        if _identity(path) in self._read:
            why = "is one of the inputs"
        elif record and not self._is_of(record, entry) and record.input not in self._inputs:
            why = f"is the result of {os.path.normpath(self._results / record.input)}"
        elif stamp != written and not _is_ours(path):
            why = "was not made by this plugin"
        elif written and _size(stamp) != _size(written):
            why = "was changed after it was made"
        else:
            return
        raise OutputError(f"{path} {why}, so it is kept. Move it, or choose another folder as TO.")

    def _is_of(self, record: Record, entry: Entry) -> bool:
        """Under its own name, or from before FROM or TO was moved."""
        if record.input == self._from_results(entry.input.path):
            return True
        former = os.path.normpath(self._results / record.input)
        is_gone = not os.path.exists(os.path.dirname(former))
        return is_gone and self._is_unchanged(record, entry)

    def _is_unchanged(self, record: Record, entry: Entry) -> bool:
        return all(self._from_base(file) in record.read for file in entry.files) and all(
            stamp_of(os.path.normpath(self._base / name)) == stamp
            for name, stamp in record.read.items()
        )

    def _recipe(self, entry: Entry) -> str:
        companions = [
            (name, self._from_base(raster.uri), {**vars(raster), "uri": ""})
            for name, rasters in entry.companions.items()
            for raster in rasters
        ]
        return _digest(repr((self._recipes[entry.input.is_product], companions)).encode())

    def _from_results(self, path: Path) -> str:
        return _relative(path, self._results)

    def _from_base(self, path: Path | str) -> str:
        return _relative(path, self._base)


def failed(entry: Entry, cause: object) -> FileOutcome:
    return FileOutcome(entry.input.path, None, FAILED, str(cause))


def _recipe(options: BatchOptions, of_product: bool) -> str:
    values = {**options.passed_on(of_product), "extent_crs": options.extent_crs}
    values["layer"] = "" if of_product else options.layer
    models = sorted(bundled.FOLDER.rglob("*.onnx"))
    models += filter(None, [values.pop("model_file", None)])
    for name in (*NOT_IN_THE_RECIPE, *COMPANIONS):
        values.pop(name, None)
    try:
        digests = [_digest(path.read_bytes()) for path in models]
    except OSError as error:
        raise ModelError(
            f"Cannot read {error.filename}: {error.strerror}. Choose an .onnx file."
        ) from error
    return _digest(repr((about.version(), digests, sorted(values.items()))).encode())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _relative(path: Path | str, start: Path) -> str:
    if not os.path.isabs(path) or os.path.splitdrive(path)[0] != start.drive:
        return str(path)
    return os.path.relpath(path, start).replace(os.sep, "/")


def _identity(path: Path) -> str:
    return os.path.normcase(os.path.realpath(path))


def _size(stamp: Stamp) -> int:
    return stamp[0] if stamp else 0


def _is_ours(path: Path) -> bool:
    try:
        return Source(Raster(str(path))).is_our_output
    except InputError:
        return False
