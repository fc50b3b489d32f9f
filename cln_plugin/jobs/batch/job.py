"""Make every raster and product of a folder or a pattern finer."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core.errors import InputError, OptionError, OutputError
from ...core.feedback import Feedback, duration
from ...core.staging import check_writable, write_whole
from ...numerics.encoding import Encoding
from ...options.batch import BatchOptions
from ...raster.creation import creation_options
from .entries import Entry, entries_for
from .inputs import Search
from .journal import open_journal
from .ledger import Ledger
from .local import run_here
from .outcome import FAILED, FileOutcome, as_csv, tally
from .pattern import Pattern
from .run import Run


def batch(options: BatchOptions, feedback: Feedback | None = None) -> list[FileOutcome]:
    """An outcome for each input. One that fails raises nothing, and does not stop the rest."""
    feedback, started = feedback or Feedback(), time.monotonic()
    pattern = Pattern(options.input)
    options = replace(options, output=Path(os.path.abspath(options.output.expanduser())))
    _check_options(options, pattern.base)
    search = Search(pattern, options.treat_as, options.output)
    entries = entries_for(list(search.inputs(feedback)), options, options.output)
    _check_entries(entries, options)
    with open_journal(options.output) as journal:
        run = Run(entries, options, Ledger(journal, entries, options, pattern.base), feedback)
        others = f" {search.passed_over:,} other files are no inputs." * bool(search.passed_over)
        feedback.info(f"{len(run.to_do):,} of {len(entries):,} inputs are to be done.{others}")
        if run.to_do and options.scheduler:
            from .cluster import run_on_cluster  # imports Dask

            run_on_cluster(run, options.scheduler, options.output)
        elif run.to_do:
            run_here(run, options.device)
    outcomes = [run.outcomes[index] for index in range(len(entries))]
    for error in search.unreadable:
        cause = f"Cannot list this folder: {error.strerror}. Check its permissions."
        outcomes.append(FileOutcome(Path(error.filename), None, FAILED, cause))
    if options.table:
        write_whole(options.table, as_csv(outcomes))
    feedback.info(f"Done in {duration(time.monotonic() - started)}: {tally(outcomes)}.")
    return outcomes


def _check_options(options: BatchOptions, base: Path) -> None:
    """What would otherwise fail once for each file, or after them all."""
    results = options.output
    if results.is_file():
        raise OutputError(
            f"{results} is a file. Give a folder for the results, and put a pattern in quotes."
        )
    if results.exists() and results.samefile(base):
        raise OutputError(
            f"The results would lie among their inputs in {results}. Give them a folder of their "
            f"own, such as {results / 'finer'}."
        )
    creation_options(Encoding(np.dtype("float32"), None), options.creation_options)
    if options.table:
        check_writable(options.table)


def _check_entries(entries: Sequence[Entry], options: BatchOptions) -> None:
    if not entries:
        kinds = "raster or product" if options.treat_as == "auto" else options.treat_as[:-1]
        raise InputError(
            f"There is no {kinds} in {options.input}. For a rare format, give a pattern that ends "
            "in its extension."
        )
    are_products = {entry.input.is_product for entry in entries}
    if are_products == {True} and (names := options.unheeded(by_product=True)):
        raise OptionError(
            f"The inputs are all satellite products, which do not take {', '.join(names)}. Leave "
            "that out, or set TREAT_AS to rasters to make their bands finer one by one."
        )
    if are_products == {False} and (names := options.unheeded(by_product=False)):
        raise OptionError(
            f"The inputs are all single rasters, and only products take {', '.join(names)}. Leave "
            "that out."
        )
