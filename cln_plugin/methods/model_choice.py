"""Which single-band model a band gets, and what the user is told about it."""

from __future__ import annotations

import math
from pathlib import Path
from typing import NamedTuple

from ..core.band_info import BandInfo
from ..core.choices import SCALES
from ..core.errors import ModelError
from ..core.feedback import Feedback
from ..core.transfer import transferable
from ..formats.bundled import bundled_model, undistilled
from ..formats.model_card import DATES_NETWORK, GUIDED_NETWORK, ModelCard
from .base import Request

# A band's GSD may lie this many times outside those that a model was trained for.
GSD_SLACK = 3


@transferable
class Model(NamedTuple):
    path: Path
    card: ModelCard


def choose_model(request: Request, scale: int, distilled: bool = True) -> Model:
    """The user's file, or the bundled model whose scale is nearest. Logs the choice."""
    band = request.band
    name = band.spectrum if request.model == "auto" else request.model
    bundled = bundled_model(name, min(max(scale, min(SCALES)), max(SCALES)))
    path = request.model_file or (bundled if distilled else undistilled(bundled))
    card = request.read_card(path)
    if card.network == GUIDED_NETWORK:
        raise ModelError(
            f"The model {card.name} finishes a guided result, and cannot work on a band alone. "
            "Choose another model, or give a guide."
        )
    if card.network == DATES_NETWORK:
        raise ModelError(
            f"The model {card.name} fuses several dates, so it cannot be the model file. "
            "Leave that empty, and give the other dates: it is then chosen by itself."
        )
    if card.bands or card.guides:
        raise ModelError(
            f"The model {card.name} needs several bands at once, so it cannot be the model file. "
            "Leave that empty, and give the finer bands as GUIDE: it is then chosen if it fits."
        )
    reason = "you chose it" if request.model_file or request.model != "auto" else band.evidence
    request.feedback.info(
        f"Band {band.number}: model {card.name} ×{card.scale} ({card.version}), because {reason}."
    )
    _warn_if_trained_for_other_data(card, band, request.feedback)
    return Model(path, card)


def adapted_guided_model(request: Request) -> Model | None:
    """The user's file, if it is a guided network. Any other serves the single band's result."""
    if not request.model_file:
        return None
    card = request.read_card(request.model_file)
    if card.network != GUIDED_NETWORK:
        return None
    request.feedback.info(
        f"Band {request.band.number}: guided network {card.name} ({card.version})."
    )
    _warn_if_trained_for_other_data(card, request.band, request.feedback)
    return Model(request.model_file, card)


def _warn_if_trained_for_other_data(card: ModelCard, band: BandInfo, feedback: Feedback) -> None:
    if "any" not in (card.spectrum, band.spectrum) and band.spectrum not in card.spectrum:
        feedback.warn(
            f"Band {band.number} is {band.spectrum}, but the model was trained for {card.spectrum}."
        )
    least, most = card.pixel_size_m or (0, math.inf)
    if band.gsd and not least / GSD_SLACK <= band.gsd <= most * GSD_SLACK:
        feedback.warn(
            f"Band {band.number} has pixels of {band.gsd:.4g} m, but the model was trained for "
            f"{least:.4g} to {most:.4g} m. Check the result with 'Evaluate model'."
        )
