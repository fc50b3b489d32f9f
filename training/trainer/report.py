"""The report of 'Train closed-loop model'."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ...cln_plugin.core.feedback import duration
from ...cln_plugin.core.window import Window
from ...cln_plugin.quality.report import figures
from ...cln_plugin.quality.report.page import render
from ..data.pieces import TrainingData
from ..guided.session import GuidedSession
from ..sensor.description import sensor_facts
from .base_session import BaseSession
from .judgement import Judgement
from .validation import ValidationPair
from .verdict import Verdict

CROP = 72  # fine pixels


class Example(NamedTuple):
    kind: str
    name: str
    gain: float
    pictures: figures.Comparison


def training_report(
    name: str, session: BaseSession, data: TrainingData, judgement: Judgement, verdict: Verdict
) -> bytes:
    history, validator = session.state.history, session.validator
    # Scores that say nothing about the real sensor would only flatter a model that was not trained.
    shows_scores = judgement.advantage is not None and not validator.on_noise
    return render(
        "training.html",
        title=f"Training of {name}",
        verdict=verdict.text,
        good=verdict.tone == "good",
        unsure=verdict.tone == "unsure",
        on_real_pairs=validator.on_real_pairs,
        share=judgement.share,
        guided=isinstance(session, GuidedSession),
        curves=shows_scores
        and figures.curves(
            history.losses, history.gains, history.best_step or 0, session.bundled_gain
        ),
        examples=_examples(session, judgement.share) if shows_scores else [],
        sensor_facts=session.sensor_fit and sensor_facts(session.sensor_fit),
        run_facts=_run_facts(session) if judgement.advantage else {},
        used=data.used,
        dropped=data.dropped,
    )


def _examples(session: BaseSession, share: float) -> list[Example]:
    pairs = session.validator.pairs
    estimates = list(session.validator.estimates(None if share else session.bundled))
    gains = [pair.gains(estimate)[0] for pair, estimate in zip(pairs, estimates)]
    order = np.argsort(gains).tolist()
    chosen = {order[0]: "The worst", order[-1]: "The best", order[len(order) // 2]: "A typical"}
    shown = []
    for index, kind in sorted(chosen.items(), key=lambda item: -gains[item[0]]):
        pair, crop = pairs[index], _most_detailed(pairs[index]).slices
        truth = np.where(pair.known, pair.truth, np.float32("nan"))
        cubic, model, truth = (
            pair.scaling.undo(image[crop]) for image in (pair.cubic, estimates[index], truth)
        )
        pictures = figures.comparison(cubic, model, truth, pair.scaling.unit)
        shown.append(Example(kind, pair.name, gains[index], pictures))
    return shown


def _most_detailed(pair: ValidationPair) -> Window:
    detail = ndimage.uniform_filter(np.abs(pair.truth - pair.cubic) * pair.scored, CROP // 2)
    height, width = detail.shape
    y, x = divmod(int(detail.argmax()), width)
    left, top = (
        max(min(at - CROP // 2, length - CROP), 0) for at, length in ((x, width), (y, height))
    )
    return Window(left, top, CROP, CROP)


def _run_facts(session: BaseSession) -> dict[str, str]:
    settings, history, network = session.settings, session.state.history, session.network
    kind = f"{network.name}, ×{network.scale}, from {session.start}"
    method = f"{session.situation} data, loop {session.loop}, degradation {settings.degradation}"
    if isinstance(session, GuidedSession):
        kind, method = "guided, from the bundled weights", f"{session.situation} data, with guides"
    return {
        "Network": kind,
        "Method": method,
        "Steps": f"{history.step}, each on {session.batch} patches, in "
        f"{duration(history.seconds)}; seed {settings.seed}",
    }
