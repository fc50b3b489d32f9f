"""Score what Super-resolve delivers, against finer references or one scale down."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..core.errors import InputError
from ..core.feedback import Countdown, Feedback
from ..core.staging import check_writable, write_all
from ..core.window import Window
from ..options.evaluate import EvaluateOptions
from ..quality.evidence import Conclusion, Subject
from ..runtime.child import Job, Reply
from ..runtime.pool import borrowed
from .evaluation.cases import Case, open_cases
from .evaluation.comparison import Comparison
from .evaluation.contenders import contenders
from .ground import share_trained_on
from .measured_band import MeasuredBand
from .pipeline import Pipeline

# In the sensor's pixels. A reference is co-registered a window at a time, to follow a drifting shift.
WINDOW_WITH_REFERENCE, WINDOW_WITHOUT = 192, 576
WINDOWS_AHEAD = 3


class Evaluation(NamedTuple):
    """Of the first model. With several inputs, the figures are their means."""

    psnr: float
    ssim: float
    rmse: float
    gain_db: float
    verdict: str


def evaluate(options: EvaluateOptions, feedback: Feedback | None = None) -> Evaluation:
    feedback = feedback or Feedback()
    with borrowed(feedback) as child:
        pipeline, scorer = Pipeline(child, feedback, options.device), child.start("scoring")
        cases = open_cases(options, feedback)
        inputs = [file for case in cases for file in case.files]
        inputs += filter(None, [options.model_file, *options.more_models])
        for path in filter(None, (options.report, options.table)):
            check_writable(path, inputs)
        countdown = Countdown(feedback)
        for index, case in enumerate(cases):
            comparison, windows = _begin(case, options, pipeline, scorer, feedback)
            for done in _score(comparison, windows, scorer):
                countdown.update(0.97 * (index + done) / len(cases))
            scorer.call("end")
            case.close()
        found: Conclusion = scorer.call("conclude", with_report=options.report is not None)
    write_all({options.report: found.report, options.table: found.table})
    return Evaluation(found.psnr, found.ssim, found.rmse, found.gain, found.verdict)


def _begin(
    case: Case, options: EvaluateOptions, pipeline: Pipeline, scorer: Job, feedback: Feedback
) -> tuple[Comparison, list[Window]]:
    for band in case.bands:
        band.announce(feedback)
    windows = list(case.area.split_evenly(WINDOW_WITH_REFERENCE if case.pair else WINDOW_WITHOUT))
    peak = _range_of(case.band, windows, feedback)
    models = contenders(options)
    comparison = Comparison(case, models, options, pipeline, feedback)
    subject = Subject(
        name=case.band.name,
        reference=case.pair.fine.name if case.pair else None,
        unit=case.band.info.unit,
        peak=peak,
        area=case.area,
        model=comparison.summary.name,
        psf=comparison.summary.psf,
        facts=comparison.summary.facts,
        unguided=tuple(name for name, _, helped in models if not helped),
        trained_shares={
            name: share_trained_on(pipeline.card(file).footprints, case.band, case.area)
            for name, file, _ in models
            if file
        },
        is_composite=options.dates_give == "composite",
    )
    scorer.call("begin", subject=subject, scale=comparison.scale)
    return comparison, windows


def _score(comparison: Comparison, windows: Sequence[Window], scorer: Job) -> Iterator[float]:
    """Yields the share that is done."""
    pending: deque[Reply] = deque()
    for number, window in enumerate(windows, 1):
        if evidence := comparison.read(window):
            pending.append(scorer.submit("score", evidence=evidence))
        # The last window waits for all. Adding in order keeps the figures the same in every run.
        while len(pending) > (WINDOWS_AHEAD if number < len(windows) else 0):
            scorer.call("add", window=pending.popleft().result())
        yield number / len(windows)


def _range_of(band: MeasuredBand, windows: Sequence[Window], feedback: Feedback) -> float:
    low, high = np.float32(np.inf), np.float32(-np.inf)
    for window in windows:
        feedback.stop_if_cancelled()
        image = band.sensor.read(window).image()
        low = np.fmin(low, np.fmin.reduce(image, None))
        high = np.fmax(high, np.fmax.reduce(image, None))
    if not low < high:
        raise InputError(
            f"{band.name} is flat or missing everywhere, so there is nothing to score. Choose "
            "another band."
        )
    return float(high - low)
