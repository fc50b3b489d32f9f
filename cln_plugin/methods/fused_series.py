"""A band and its other dates, fused at their sensor's spacing. The arithmetic is in `fusion`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..core.arrays import Array, Image
from ..core.band_info import BandInfo
from ..core.block import Block
from ..core.feedback import Feedback
from ..core.transfer import transferable
from ..core.window import Window
from ..formats.model_card import ModelCard
from ..fusion import limits
from ..fusion.findings import DateFindings, Levels, SeriesFindings
from ..fusion.one_scale_down import gain_one_scale_down
from ..fusion.registration import FEWEST_PIXELS
from ..fusion.series import Series, Views
from ..numerics.holes import gap_filled
from ..numerics.placement import Placement
from ..numerics.resampling import LANCZOS_REACH, SENSOR_REACH, degrade
from .base import Chunk, Input, Method, Sampling
from .date_facts import Date, log_findings
from .model_choice import Model

if TYPE_CHECKING:
    from ..inference.networks import Networks

# The role of the input at its sensor's spacing. Most inputs are that already.
SAMPLES = "samples"


def date_role(index: int) -> str:
    return f"date {index}"


@transferable
class SeriesState(NamedTuple):
    findings: SeriesFindings
    gain_one_scale_down: float | None = None  # decibels over cubic


class Fused(NamedTuple):
    """An estimate over a window of the samples. It lacks the band's level."""

    fine: Block  # the model's scale times finer
    known: Block  # valid where it rests on a measurement; its bands are the support and the scatter


@transferable
@dataclass(frozen=True)
class FusedSeries(Method):
    """The part of a method with other dates that is fitted to them. It has no `apply`."""

    band: BandInfo
    model: Model  # for the single band's result, where the dates have nothing to add
    dates: tuple[Date, ...]
    date_placements: tuple[Placement, ...]  # of the samples among the pixels of each of the grids
    output_placement: Placement  # among the samples
    band_placement: Placement  # of the input's pixels among the samples
    whole: Window  # all the samples
    composite: bool
    network: ModelCard  # that finishes the fusion
    checks_one_scale_down: bool = False

    @property
    def scale(self) -> int:
        return self.model.card.scale

    @property
    def inputs(self) -> Sequence[Input]:
        return self.inputs_for(0)

    def inputs_for(self, rim: float) -> list[Input]:
        """For estimates that reach this many samples beyond a chunk."""
        reach = math.ceil(rim) + LANCZOS_REACH + SENSOR_REACH
        # The single band's margin has its holes filled from up to a margin further out.
        needed = [Input(SAMPLES, reach + limits.MARGIN + 2 * self.model.card.margin, None)]
        for index, placement in enumerate(self.placements):
            # A turned window has corners that reach further.
            pixels = float(np.abs(placement.jacobian).sum(axis=1).max())
            margin, in_samples = (
                math.ceil((limits.MOST_SHIFT + more) * pixels) + 1
                for more in (reach + limits.MARGIN, 0)
            )
            needed.append(Input(date_role(index), margin, None, in_samples))
        return needed

    @property
    def placements(self) -> list[Placement]:
        return [self.date_placements[date.grid] for date in self.dates]

    @property
    def load(self) -> int:
        """The number of dates, for memory's sake: one with finer pixels counts for more."""
        return round(sum(max(placement.ratio**-2, 1) for placement in self.placements))

    @property
    def sampling(self) -> Sampling:
        return Sampling(*limits.sampling(self.whole, self.load), margins=False)

    def fit(self, samples: Sequence[Chunk], networks: Networks, feedback: Feedback) -> SeriesState:
        views = [self._views(chunk, chunk.blocks[SAMPLES].window) for chunk in samples]
        series = self._series(networks, None)
        # Only the input's clear ground can bring a date to its units.
        if sum(each.band.valid.sum() for each in views) >= FEWEST_PIXELS:
            findings = series.fit(views)
        else:
            unmatched = DateFindings("the input has too few clear pixels to match it to")
            findings = SeriesFindings([unmatched] * len(self.dates), [], Levels())
        log_findings(self.band, self.dates, findings, feedback)
        if not (self.checks_one_scale_down and findings.used):
            return SeriesState(findings)
        return SeriesState(findings, gain_one_scale_down(series, views, findings))

    def fused(
        self,
        chunk: Chunk,
        window: Window,
        findings: SeriesFindings,
        networks: Networks,
        scene_numbers: Image | None,
    ) -> Fused:
        """Over a window of the samples, as far as there are any."""
        window = window.nearest_within(self.whole)
        estimate = self._series(networks, scene_numbers).estimate(
            self._views(chunk, window), findings
        )
        lent = np.stack([estimate.support, estimate.scatter])
        return Fused(
            Block.of(estimate.fine, window.scaled(self.scale), np.ones(estimate.fine.shape, bool)),
            Block(lent, np.stack([estimate.known] * 2), window),
        )

    def on_output(self, fused: Fused, window: Window) -> Image:
        return _resampled(fused.fine, self.output_placement.coarser(1 / self.scale), window)

    def of_period(self, fused: Fused, band: Block, findings: SeriesFindings) -> Block:
        """What the sensor would measure of a composite, on the input's grid and in stored units."""
        seen = degrade(fused.fine.values[0], self.scale, findings.psf)
        values: Array = _resampled(
            Block.of(seen, fused.known.window), self.band_placement, band.window
        )
        known = self.band_placement.nearest(fused.known.valid[0], fused.known.window, band.window)
        valid = band.valid | known
        values = np.where(valid, values.astype(np.float64) + (self.band.level or 0), band.values)
        return Block(values, valid, band.window, None if band.fill is None else band.fill & ~valid)

    def _views(self, chunk: Chunk, window: Window) -> Views:
        blocks = [chunk.blocks.get(date_role(index)) for index in range(len(self.dates))]
        dates = [block if block and block.valid.any() else None for block in blocks]
        return Views(window, chunk.blocks[SAMPLES], dates)

    def _series(self, networks: Networks, scene_numbers: Image | None) -> Series:
        level, margin = self.band.level, self.model.card.margin

        def single(band: Block, window: Window) -> Image:
            pixels = gap_filled(band, window.grown(margin), margin, level)
            everywhere = np.ones((window.height, window.width), bool)
            return networks.upscaler(self.model.path).upscale(pixels, everywhere, scene_numbers)

        return Series(self.placements, self.scale, networks, single, level or 0.0, self.composite)


def _resampled(image: Block, placement: Placement, window: Window) -> Image:
    """Over a window of a grid that lies so among the image's pixels. Its edges go on outward."""
    from ..guidance.filters import LANCZOS
    from ..guidance.link import Link

    if placement.is_nested and round(placement.ratio) == 1:
        return gap_filled(image, window, 0)
    return Link(placement, window, image.window).enlarger(LANCZOS)(image.values[0])
