"""The methods of Table 6 that need no training here."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ...cln_plugin.core.arrays import Image
from ...cln_plugin.formats.model_card import DATES_NETWORK
from ...training.networks import build_network
from ...training.networks.export import bundled_network
from ..arrays import Pair
from ..dates_on_arrays import SAME_GRID, sample_views, series_of, whole_views
from ..on_arrays import bundled
from ..scores import Upscale
from .probav import SCALE, Scenes, back_projected, enlarged
from .runs import Result, result_of, timed, weights_in

DEFAULT_MODEL = "general"


def of_one_image(upscale: Upscale, pairs: Sequence[Pair], weights: int = 0) -> Result:
    return result_of([timed(partial(upscale, pair.coarse)) for pair in pairs], pairs, weights)


def back_projection(coarse: Image) -> Image:
    return back_projected(coarse, enlarged(coarse))


def default_model(pairs: Sequence[Pair]) -> Result:
    weights = weights_in(bundled_network(DEFAULT_MODEL, SCALE))
    return of_one_image(bundled(DEFAULT_MODEL, SCALE), pairs, weights)


def several_dates(scenes: Scenes) -> Result:
    """The default with `OTHER_DATES`, which shows the input's date."""

    def fused(coarse: Image, others: Image) -> tuple[Image, float]:
        views, placements = whole_views([coarse, *others]), [SAME_GRID] * len(others)
        series = series_of(placements, SCALE, spectrum=DEFAULT_MODEL)
        state = series.fit(sample_views(views, placements))
        return timed(lambda: series.estimate(views, state).fine)

    networks = bundled_network(DEFAULT_MODEL, SCALE), build_network(DATES_NETWORK, SCALE)
    estimates = [
        fused(pair.coarse, others) for pair, others in zip(scenes.test, scenes.other_dates)
    ]
    return result_of(estimates, scenes.test, sum(map(weights_in, networks)))
