"""One batch as it runs: the requests for its files, and their outcomes so far."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ...core.errors import OptionError, OutputError, SetupError
from ...core.feedback import Feedback, duration
from ...options.batch import BatchOptions
from ...products.grouping import is_tiff
from . import sharing
from .dispatch import Machines, answers
from .entries import Entry
from .ledger import Ledger, failed
from .outcome import FAILED, MADE, UP_TO_DATE, FileOutcome
from .replies import Done, Failed, Large
from .requests import WholeFile

# It would have to be decompressed once to be measured, and again to be done.
COMPRESSED_TAR = (".gz", ".tgz")
SECONDS_BETWEEN_STATUSES = 0.2
NOT_AS_A_PRODUCT = "If its files are to be made finer one by one, set TREAT_AS to rasters."


class Run:
    """Files are known by their places in `entries`."""

    def __init__(
        self, entries: Sequence[Entry], options: BatchOptions, ledger: Ledger, feedback: Feedback
    ) -> None:
        self.entries, self.feedback = entries, feedback
        self._options, self._ledger = options, ledger
        self._unheeded = {kind: options.unheeded(kind) for kind in (False, True)}
        self._statuses: Counter[str] = Counter()
        self.outcomes: dict[int, FileOutcome] = {}
        self.to_do: list[int] = []
        for index, entry in enumerate(entries):
            feedback.stop_if_cancelled()
            if outcome := ledger.settled(entry):
                self._keep(index, outcome)
            else:
                self.to_do.append(index)
        self._started = self._shown = time.monotonic()
        self._fraction = 0.0

    def do_small(self, machines: Machines) -> list[tuple[int, int]]:
        """Returns the files that are too large for one core, each with its result's pixels."""
        most = sharing.MOST_SMALL_PIXELS
        packed = {n for n in self.to_do if self.entries[n].input.path.suffix in COMPRESSED_TAR}
        large = self.do(machines, (n for n in self.to_do if n not in packed), most)
        return sorted([*large, *((index, most) for index in packed)])

    def do(
        self, machines: Machines, files: Iterable[int], most_pixels: int | None = None
    ) -> list[tuple[int, int]]:
        large = []
        for index, reply in answers(machines, self.requests(files, most_pixels), self.feedback):
            if isinstance(reply, Large):
                large.append((index, reply.pixels))
            else:
                self.finish(index, reply)
        return large

    def requests(
        self, files: Iterable[int], most_pixels: int | None = None
    ) -> Iterator[tuple[int, WholeFile]]:
        for index in files:
            entry = self.entries[index]
            try:
                single = entry.single(self._options)
                self._ledger.start(entry)
            except (OptionError, OutputError) as error:
                self._end(index, failed(entry, error))
                continue
            crs, layer = self._options.extent_crs, self._options.layer
            yield index, WholeFile(single, crs, layer, entry.input.loose, most_pixels)

    def finish(self, index: int, reply: Done | Failed) -> None:
        entry = self.entries[index]
        if isinstance(reply, Done):
            self._end(index, self._ledger.finish(entry, reply))
        elif reply.is_general:
            raise SetupError(reply.cause)
        else:
            is_only_bands = entry.input.loose and all(map(is_tiff, entry.input.loose))
            hint = f" {NOT_AS_A_PRODUCT}" if is_only_bands else ""
            self._ledger.confirmed(entry)
            self._end(index, failed(entry, reply.cause + hint))

    def show(self, under_way: float = 0.0) -> None:
        """`under_way` is the shares that are done of unfinished files, added up."""
        done, failures = sum(self._statuses.values()), self._statuses[FAILED]
        self._fraction = max(self._fraction, min((done + under_way) / len(self.to_do), 1.0))
        self.feedback.progress(self._fraction)
        now = time.monotonic()
        if self._fraction and now > self._shown + SECONDS_BETWEEN_STATUSES:
            self._shown, left = now, (now - self._started) * (1 / self._fraction - 1)
            count = f"{done:,} of {len(self.to_do):,} files" + f", {failures:,} failed" * bool(
                failures
            )
            self.feedback.status(f"{count}; about {duration(left)} left")

    def _end(self, index: int, outcome: FileOutcome) -> None:
        self._keep(index, outcome)
        self._statuses[outcome.status] += 1
        if outcome.status == FAILED:
            self.feedback.warn(f"{outcome.input.name} failed. {outcome.cause}")
        self.show()

    def _keep(self, index: int, outcome: FileOutcome) -> None:
        is_product = self.entries[index].input.is_product
        if (names := self._unheeded[is_product]) and outcome.status in (MADE, UP_TO_DATE):
            kind = "a product" if is_product else "a single raster"
            warning = f"It is {kind}, so it was made without {', '.join(names)}."
            outcome = outcome._replace(warnings=(*outcome.warnings, warning))
        self.outcomes[index] = outcome
