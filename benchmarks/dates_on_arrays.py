"""Fusion of several dates, run on whole arrays in this process, with no GDAL."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage, signal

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
# Two patches overlap if their detail correlates by this many standard errors at some lag.
SAME_GROUND = 11.0


class RealSeries(NamedTuple):
    name: str
    frames: Image  # the clearest first, with NaN where they are masked
    clearest: Image  # as it comes, which is how ESA scores it
    truth: Image


def probav_series(corpus: Arrays) -> list[RealSeries]:
    return [
        RealSeries(
            name, np.where(item["clear"], item["frames"], np.nan), item["frames"][0], item["fine"]
        )
        for name, item in corpus.items("probav")
    ]


def modis_series(corpus: Arrays) -> list[RealSeries]:
    """Each MODIS patch that overlaps others, with ASTER's image of its own date at ×4."""
    pairs, found = corpus.modis_aster(4), []
    for pair in pairs:
        others = (_laid_on(pair.coarse, other.coarse) for other in pairs if other is not pair)
        frames = [pair.coarse, *(frame for frame in others if frame is not None)]
        if len(frames) > 1:
            found.append(RealSeries(pair.name, np.stack(frames), pair.coarse, pair.fine))
    return found


def _laid_on(image: Image, other: Image) -> Image | None:
    """The patches share one grid, but the arrays do not say where each lies on it."""
    details = [np.nan_to_num(each - ndimage.gaussian_filter(each, 1.5)) for each in (image, other)]
    first, second = (np.tanh(each / each.std()) for each in details)
    whole = np.ones_like(first)
    products, pixels = (
        signal.correlate(*two, method="fft") for two in ((first, second), (whole, whole))
    )
    significance = products / np.sqrt(pixels) / (first.std() * second.std())
    if significance.max() < SAME_GROUND:
        return None
    lag = np.subtract(np.unravel_index(significance.argmax(), pixels.shape), other.shape) + 1
    return np.asarray(ndimage.shift(other, lag, order=0, cval=np.nan))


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
