"""One chunk of made-up ground for each method, to run on a device with no GDAL."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ..cln_plugin.core.arrays import Image
from ..cln_plugin.core.band_info import BandInfo
from ..cln_plugin.core.block import Block
from ..cln_plugin.core.choices import TILE_SIZE
from ..cln_plugin.core.feedback import Feedback
from ..cln_plugin.core.resolution import Resolution
from ..cln_plugin.formats.bundled import SENTINEL2_MODEL, dates_model
from ..cln_plugin.formats.model_card import ModelCard
from ..cln_plugin.methods import method_for
from ..cln_plugin.methods.base import BAND, Chunk, Delivery, Method, Request
from ..cln_plugin.methods.date_facts import Date
from ..cln_plugin.methods.fused_series import SAMPLES, FusedSeries, date_role
from ..cln_plugin.methods.guided import GUIDES, Guided
from ..cln_plugin.methods.model_choice import Model, choose_model
from ..cln_plugin.methods.network_method import NetworkMethod
from ..cln_plugin.methods.sentinel2 import Sentinel2
from ..cln_plugin.methods.several_dates import SeveralDates
from ..cln_plugin.methods.with_uncertainty import WithUncertainty
from ..cln_plugin.numerics import sentinel2_fit
from ..cln_plugin.numerics.encoding import FLOATS
from ..cln_plugin.numerics.placement import Placement
from ..cln_plugin.numerics.resampling import cubic, degrade

ReadCard = Callable[[Path], ModelCard]
Case = tuple[Method, Chunk]


def ground(size: int, seed: int = 0) -> Image:
    """In kelvin: a rough surface, with fields that have sharp edges."""
    frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(size), np.fft.rfftfreq(size), indexing="ij"))
    noise = np.fft.rfft2(np.random.default_rng(seed).normal(size=(size, size)))
    surface = np.fft.irfft2(noise / (frequency + 0.01) ** 1.7, (size, size))
    surface = (surface - surface.mean()) / surface.std()
    return np.asarray(300 + 2 * surface + 3 * np.sign(surface), np.float32)


def single_band(size: int, read_card: ReadCard) -> Case:
    block = Block.of(ground(size))
    return method_for(_request(3, read_card)), Chunk(block.window.scaled(3), {BAND: block})


def oversampled(size: int, read_card: ReadCard) -> Case:
    block = Block.of(cubic(ground(size // 3), 3))
    return method_for(_request(1, read_card, oversampling=3)), Chunk(block.window, {BAND: block})


def guided(size: int, read_card: ReadCard) -> Case:
    first, second = ground(2 * size), ground(2 * size, seed=1)
    band, guides = degrade(0.6 * first + 0.4 * second, 4), Block.of(np.stack([first, second]))
    method = Guided.with_guides(_request(4, read_card), Placement.parallel(4), ["first", "second"])
    return method, Chunk(guides.window, {BAND: Block.of(band), GUIDES: guides})


def sentinel2(size: int, read_card: ReadCard) -> Case:
    names = [*sentinel2_fit.BANDS, *sentinel2_fit.GUIDES]
    first, second = ground(2 * size) - 280, ground(2 * size, seed=1) - 280
    counts = {name: (30 + 9 * n) * first + (100 - 8 * n) * second for n, name in enumerate(names)}
    blocks = {name: Block.of(counts[name]) for name in sentinel2_fit.GUIDES}
    blocks[BAND] = Block.of(np.stack([degrade(counts[name], 2) for name in sentinel2_fit.BANDS]))
    method = Sentinel2(
        tuple(sentinel2_fit.BANDS),
        {name: BandInfo() for name in names},
        Model(SENTINEL2_MODEL, read_card(SENTINEL2_MODEL)),
        choose_model(_request(2, read_card), 2),
        Delivery(FLOATS),
    )
    return method, Chunk(blocks[BAND].window.scaled(2), blocks)


def several_dates(size: int, read_card: ReadCard) -> Case:
    fine = ground(3 * size + 2)
    images = [degrade(fine[y:, x:][: 3 * size, : 3 * size], 3) for y, x in np.ndindex(3, 2)]
    return with_dates(method_for(_request(3, read_card)), images, read_card)


def with_dates(
    alone: Method, images: Sequence[Image], read_card: ReadCard, composite: bool = False
) -> Case:
    """Dates on one grid. The first is the input."""
    assert isinstance(alone, NetworkMethod)
    band, *others = map(Block.of, images)
    dates = {date_role(index): block for index, block in enumerate(others)}
    same, finer = Placement.parallel(1), Placement.parallel(alone.scale)
    network = read_card(dates_model(alone.scale))
    named = tuple(Date(role, role, 0) for role in dates)
    series = FusedSeries(
        alone.band, alone.model, named, (same,), finer, same, band.window, composite, network
    )
    blocks = {BAND: band, SAMPLES: band, **dates}
    return SeveralDates(alone, series), Chunk(band.window.scaled(alone.scale), blocks)


def uncertainty(size: int, read_card: ReadCard) -> Case:
    method, chunk = single_band(size, read_card)
    return WithUncertainty(method), chunk


def _request(scale: int, read_card: ReadCard, oversampling: float = 1) -> Request:
    band = BandInfo(spectrum="thermal", resolution=Resolution((oversampling, oversampling)))
    return Request(band, scale, "auto", None, TILE_SIZE, Delivery(FLOATS), read_card, Feedback())


CASES = {
    case.__name__: case
    for case in (single_band, oversampled, guided, sentinel2, several_dates, uncertainty)
}
