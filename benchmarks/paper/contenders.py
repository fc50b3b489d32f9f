"""The methods of Table 6: their scores, their sizes, and their speed on this computer's CPU."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from torch import nn

from ...cln_plugin.core.arrays import Image
from ...cln_plugin.formats.model_card import DATES_NETWORK
from ...training.networks import Network, build_network
from ...training.networks.export import bundled_network
from ...training.trainer.devices import CPU, placed
from ..arrays import Pair
from ..dates_on_arrays import SAME_GRID, sample_views, series_of, whole_views
from ..on_arrays import bundled
from ..scores import Upscale
from .network_run import NetworkRun, Setup
from .probav import SCALE, back_projected, enlarged, scaling_of, scene_scores, scores_of
from .runs import Result, Study, upscaler
from .zssr import Zssr, zssr, zssr_runs

DEFAULT_MODEL = "general"
BAND_PIXELS = 7700 * 7800
SCENES_TIMED = 5


class Contender(NamedTuple):
    result: Result
    weights: int
    seconds: float  # of CPU time to apply it to a Landsat band, scaled up from a scene


def untrained(upscale: Upscale, study: Study, weights: int = 0) -> Contender:
    return Contender(
        Result(scores_of(upscale, study.scenes.test)), weights, _seconds(upscale, study)
    )


def back_projection(coarse: Image) -> Image:
    return back_projected(coarse, enlarged(coarse))


def zero_shot(study: Study) -> Contender:
    scores = [scene for run in zssr_runs(study) for scene in run.result().last]
    network = Zssr()
    seconds = _seconds(partial(zssr, _to_time(network, study)), study)
    return Contender(Result(scores), _weights(network), seconds)


def trained(setup: Setup, study: Study) -> Contender:
    network = build_network(setup.network, SCALE)
    seconds = _seconds(_to_time(network, study), study)
    return Contender(NetworkRun(study, setup).result(), _weights(network), seconds)


def default_model(study: Study) -> Contender:
    weights = _weights(bundled_network(DEFAULT_MODEL, SCALE))
    return untrained(bundled(DEFAULT_MODEL, SCALE), study, weights)


def several_dates(study: Study) -> Contender:
    """The default with `OTHER_DATES`, which shows the input's date."""

    def fitted(pair: Pair, others: Image) -> Callable[[], Image]:
        views, placements = whole_views([pair.coarse, *others]), [SAME_GRID] * len(others)
        series = series_of(placements, SCALE, spectrum=DEFAULT_MODEL)
        state = series.fit(sample_views(views, placements))
        return lambda: series.estimate(views, state).fine

    test = study.scenes.test
    estimators = list(map(fitted, test, study.scenes.other_dates))
    scores = [scene_scores(estimate(), pair) for estimate, pair in zip(estimators, test)]
    networks = bundled_network(DEFAULT_MODEL, SCALE), build_network(DATES_NETWORK, SCALE)
    return Contender(Result(scores), sum(map(_weights, networks)), _for_a_band(estimators, test))


def _weights(network: nn.Module) -> int:
    return sum(weights.numel() for weights in network.parameters())


def _to_time(network: Network, study: Study) -> Upscale:
    """Its time does not depend on its weights, which may be on a GPU server."""
    return upscaler(placed(network, CPU), scaling_of(study.scenes.train))


def _seconds(upscale: Upscale, study: Study) -> float:
    test = study.scenes.test
    return _for_a_band([partial(upscale, pair.coarse) for pair in test], test)


def _for_a_band(estimators: Sequence[Callable[[], Image]], pairs: Sequence[Pair]) -> float:
    """CPU seconds, which other programs hardly change. The median leaves out the start."""
    for_a_pixel = []
    for estimate, pair in zip(estimators[:SCENES_TIMED], pairs):
        started = time.process_time()
        estimate()
        for_a_pixel.append((time.process_time() - started) / pair.coarse.size)
    return statistics.median(for_a_pixel) * BAND_PIXELS
