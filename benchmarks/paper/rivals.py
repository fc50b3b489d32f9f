"""The methods of Table 6 that need no training here."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ...cln_plugin.core.arrays import Image
from ...training.networks.export import bundled_network
from ..arrays import Pair
from ..on_arrays import bundled
from ..scores import Upscale
from .probav import SCALE, back_projected, enlarged
from .runs import Result, result_of, timed, weights_in

DEFAULT_MODEL = "general"


def of_one_image(upscale: Upscale, pairs: Sequence[Pair], weights: int = 0) -> Result:
    return result_of([timed(partial(upscale, pair.coarse)) for pair in pairs], pairs, weights)


def back_projection(coarse: Image) -> Image:
    return back_projected(coarse, enlarged(coarse))


def default_model(pairs: Sequence[Pair]) -> Result:
    weights = weights_in(bundled_network(DEFAULT_MODEL, SCALE))
    return of_one_image(bundled(DEFAULT_MODEL, SCALE), pairs, weights)
