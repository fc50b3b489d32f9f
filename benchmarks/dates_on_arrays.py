"""Fusion of several dates, run on whole arrays in this process, with no GDAL."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..cln_plugin.core.arrays import Image
from ..cln_plugin.core.block import Block
from ..cln_plugin.core.feedback import Feedback
from ..cln_plugin.core.window import Window
from ..cln_plugin.formats.bundled import bundled_model
from ..cln_plugin.fusion.limits import MOST_SHIFT, sampling
from ..cln_plugin.fusion.series import Series, Views
from ..cln_plugin.inference.networks import Networks
from ..cln_plugin.numerics.holes import gap_filled
from ..cln_plugin.numerics.placement import Placement
from .arrays import Arrays

NETWORKS = Networks(Feedback(), "cpu")
SAME_GRID = Placement.parallel(1)


class ProbaV(NamedTuple):
    name: str
    frames: Image  # the clearest first, with NaN where they are masked
    clearest: Image  # as it comes, which is how ESA scores it
    truth: Image


def probav_series(corpus: Arrays) -> list[ProbaV]:
    return [
        ProbaV(
            name, np.where(item["clear"], item["frames"], np.nan), item["frames"][0], item["fine"]
        )
        for name, item in corpus.items("probav")
    ]


def whole_views(images: Sequence[Image]) -> Views:
    """The first image is the input. NaN marks missing pixels."""
    band, *dates = map(Block.of, images)
    return Views(band.window, band, dates)


def sample_views(views: Views, placements: Sequence[Placement]) -> list[Views]:
    return [
        part_of(views, window, placements, 0)
        for window in views.window.spread(*sampling(views.window, len(placements)))
    ]


def part_of(views: Views, window: Window, placements: Sequence[Placement], margin: int) -> Views:
    """What the product would read for that window."""
    dates = [
        date and date.part(placement.under(window.grown(margin + MOST_SHIFT)).clipped(date.window))
        for date, placement in zip(views.dates, placements)
    ]
    return Views(window, views.band.part(window.grown(margin).clipped(views.band.window)), dates)


def series_of(
    placements: Sequence[Placement], scale: int, composite: bool = False, spectrum: str = "any"
) -> Series:
    upscaler = NETWORKS.upscaler(bundled_model(spectrum, scale))

    def single(band: Block, window: Window) -> Image:
        margin = upscaler.card.margin
        pixels = gap_filled(band, window.grown(margin), margin)
        return upscaler.upscale(pixels, np.ones((window.height, window.width), bool))

    return Series(placements, scale, NETWORKS, single, composite=composite)
