"""The subcommands of `cln`. They call the same jobs as the QGIS algorithms."""

from __future__ import annotations

import argparse
import json
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from osgeo import gdal
from tqdm import tqdm

from ..core import about
from ..core.errors import ClnError
from ..core.feedback import Feedback
from ..core.option import Options
from ..jobs.batch.job import batch
from ..jobs.batch.outcome import FAILED
from ..jobs.evaluate import evaluate
from ..jobs.prepare import export_prepared
from ..jobs.product import product
from ..jobs.setup import setup
from ..jobs.superresolve import superresolve
from ..jobs.train import train
from ..options.batch import BatchOptions
from ..options.evaluate import EvaluateOptions
from ..options.product import ProductOptions
from ..options.setup import SetupOptions
from ..options.superresolve import SuperResolveOptions
from ..options.train import TrainOptions
from ..options.training_data import PrepareOptions
from .arguments import add_options
from .outcomes import outcome_table, printable


class Command(NamedTuple):
    summary: str
    options: type[Options]
    job: Callable[[Any, Feedback], object]  # returns what is printed


def _batch(options: BatchOptions, feedback: Feedback) -> str:
    outcomes = batch(options, feedback)
    if failures := sum(outcome.status == FAILED for outcome in outcomes):
        tqdm.write(outcome_table(outcomes))
        raise ClnError(f"{failures:,} of {len(outcomes):,} inputs failed. The table says why.")
    return outcome_table(outcomes)


def _evaluate(options: EvaluateOptions, feedback: Feedback) -> str:
    return json.dumps(evaluate(options, feedback)._asdict())


def _train(options: TrainOptions, feedback: Feedback) -> Path:
    report = options.report or options.output.with_suffix(".report.html")
    train(replace(options, report=report), feedback)
    return options.output


def _prepare(options: PrepareOptions, feedback: Feedback) -> Path:
    return export_prepared(options.data, options.output, feedback)


COMMANDS = {
    "product": Command("sharpen a satellite product, as downloaded", ProductOptions, product),
    "superresolve": Command("make a raster finer", SuperResolveOptions, superresolve),
    "batch": Command("do a whole folder of rasters or products", BatchOptions, _batch),
    "evaluate": Command("score a model against cubic resampling", EvaluateOptions, _evaluate),
    "train": Command("train a model, and write a report beside it", TrainOptions, _train),
    "prepare": Command("export training data for another machine", PrepareOptions, _prepare),
    "setup": Command("install the runtime", SetupOptions, setup),
}


def run(argv: Sequence[str] | None) -> object:
    arguments = parser().parse_args(argv)
    command = COMMANDS[arguments.job]
    options = command.options.from_values(vars(arguments))
    gdal.UseExceptions()  # this process is ours, unlike QGIS
    tqdm.set_lock(threading.RLock())  # its own starts a helper process, from Python 3.14
    shape = "{percentage:3.0f}%|{bar:30}| {desc}"
    with tqdm(total=1, bar_format=shape, leave=False, disable=arguments.quiet or None) as bar:
        return command.job(options, _Terminal(bar, arguments.quiet))


def parser() -> argparse.ArgumentParser:
    whole = argparse.ArgumentParser(
        prog="cln", description="Super-resolve infrared and thermal rasters."
    )
    whole.add_argument("--version", action="version", version=about.version())
    jobs = whole.add_subparsers(dest="job", required=True)
    for name, command in COMMANDS.items():
        job = jobs.add_parser(name, help=command.summary, description=command.summary)
        job.add_argument(
            "-q", "--quiet", action="store_true", help="print only warnings and errors"
        )
        add_options(job, command.options, of_batch=name == "batch")
    return whole


class _Terminal(Feedback):
    def __init__(self, bar: tqdm, quiet: bool) -> None:
        self._bar, self._quiet = bar, quiet

    def info(self, text: str) -> None:
        if not self._quiet:
            tqdm.write(text, sys.stderr)

    def warn(self, text: str) -> None:
        tqdm.write(f"Warning: {printable(text)}", sys.stderr)

    def status(self, text: str) -> None:
        self._bar.set_description_str(text)

    def progress(self, fraction: float) -> None:
        self._bar.update(fraction - self._bar.n)
