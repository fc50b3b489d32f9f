"""One band, sharpened by the same band on other dates."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..core.arrays import Image, inner
from ..core.block import Block
from ..core.feedback import Feedback
from ..core.transfer import transferable
from ..core.window import Window
from ..fusion.findings import SeriesFindings
from ..fusion.limits import chunk_side
from ..numerics.holes import gap_filled
from ..numerics.resampling import LANCZOS_REACH, SENSOR_REACH, block_means
from .base import BAND, GEOTIFF_BLOCK, LOOP_ERROR, RESULT, Chunk, Input, Method, Summary
from .date_facts import date_facts, series_facts
from .finishing import finished, finishing_rim
from .fused_series import Fused, FusedSeries, date_role
from .guided import Guided
from .network_method import NetworkMethod
from .storing import carried_over, stored, stored_loop_error

if TYPE_CHECKING:
    from ..inference.networks import Networks

# Outputs for `WithUncertainty`. The input as the result shows it, which for a composite has fewer
# holes; and on the samples' grid, how many dates lent detail and how far they disagreed.
SHOWN, SUPPORT = "shown", "support"
# The share by which the dates' error in the check must pass one date's to show harm: with two
# dates, and with this many or more. Long real series that failed it narrowly gained about 1 dB.
HARM, LONG_SERIES = (0.001, 0.03), 16


@transferable
class DatesState(NamedTuple):
    alone: Any  # of the method for one date
    findings: SeriesFindings
    dates_sharpen: bool  # if not, the method for one date does
    choice: str = ""  # between the dates and the guides, in words


@dataclass(frozen=True)
class WithDates(Method):
    """`jobs.date_planning` makes it, around the method that the band would have on its own."""

    alone: NetworkMethod | Guided
    series: FusedSeries
    # Input pixels around a chunk over which SHOWN and SUPPORT are given. With none, they are not.
    surroundings: int = 0

    @property
    def parts(self) -> Sequence[Method]:
        return self.alone, self.series

    @property
    def chunk_size(self) -> int:
        """Whole blocks of the GeoTIFF, and whole input pixels."""
        step = math.lcm(GEOTIFF_BLOCK, self.alone.inputs[0].scale or 1)
        affordable = chunk_side(self.series.load) * self.series.output_placement.ratios[0]
        return max(int(min(affordable + 1e-6, self.alone.chunk_size)) // step, 1) * step

    @property
    def largest_chunk_size(self) -> float:
        return self.chunk_size

    def fit(self, samples: Sequence[Chunk], networks: Networks, feedback: Feedback) -> Any:
        """Where the same samples suit both parts."""
        states = [
            part.fit(samples, networks, feedback) if part.sampling else None for part in self.parts
        ]
        return self.joined(states, feedback)

    def lenders(self, state: DatesState) -> Sequence[int]:
        """The dates that the result is made from."""
        return state.findings.used if state.dates_sharpen or self.series.composite else ()

    def unread(self, state: DatesState) -> Collection[str]:
        needed = self.lenders(state)
        return {date_role(index) for index in range(len(self.series.dates)) if index not in needed}

    def provenance(self) -> dict[str, str]:
        series = self.series
        purpose = "a composite" if series.composite else "detail"
        items = self.alone.provenance()
        way, _, caution = items["CLN_PROCESSING"].partition(":")
        return {
            **items,
            "CLN_PROCESSING": f"{way}, given other dates for {purpose}:{caution}",
            "CLN_DATES_MODEL": f"{series.network.name} {series.network.version}",
            "CLN_OTHER_DATES": "; ".join(sorted({date.raster for date in series.dates})),
            "CLN_DATES_GIVE": "composite" if series.composite else "detail",
        }

    def summary(self, state: DatesState) -> Summary:
        band, findings, alone = self.alone.band, state.findings, self.alone.summary(state.alone)
        facts = {"Guides or dates": state.choice} if state.choice else {}
        facts |= series_facts(band, findings) | date_facts(band, self.series.dates, findings)
        if state.dates_sharpen:
            return Summary("several dates", findings.psf, facts)
        return alone._replace(facts=facts | alone.facts)

    def _dates_help(self, findings: SeriesFindings, feedback: Feedback) -> bool:
        """Where the check shows them to do harm, only a composite is made of them."""
        check = findings.check
        harm = np.interp(len(findings.used), (2, LONG_SERIES), HARM)
        if check and check.fused > (1 + harm) * check.single and not self.series.composite:
            feedback.warn(
                f"Band {self.alone.band.number} takes no detail from the other dates, because its own date "
                "alone predicts a date that was left out better than they do. More "
                "dates, or nearer ones, may help."
            )
            return False
        return bool(findings.used)

    def _fused(
        self, chunk: Chunk, window: Window, state: DatesState, networks: Networks, numbers: Any
    ) -> Fused:
        """All that is needed of it under a window of the input."""
        under = self.series.band_placement.under(window)
        exact = self.series.output_placement.coarser(1 / self.series.scale).is_nested
        reach = LANCZOS_REACH * (not exact) + SENSOR_REACH * self.series.composite
        return self.series.fused(chunk, under.grown(reach), state.findings, networks, numbers)


@transferable
@dataclass(frozen=True)
class SeveralDates(WithDates):
    alone: NetworkMethod

    @property
    def inputs(self) -> Sequence[Input]:
        (band,) = self.alone.inputs
        rim = self._rim / self.series.band_placement.ratios[0]
        return [band._replace(margin=max(band.margin, 2 * self._rim)), *self.series.inputs_for(rim)]

    def joined(self, states: Sequence[Any], feedback: Feedback) -> DatesState:
        alone, (findings, _) = states
        return DatesState(alone, findings, self._dates_help(findings, feedback))

    def apply(self, chunk: Chunk, state: DatesState, networks: Networks) -> dict[str, Block]:
        if not state.dates_sharpen:
            return self.alone.apply(chunk, state.alone, networks)
        band, scale, delivery = self.alone.band, self.alone.scale, self.alone.delivery
        given, rim = chunk.blocks[BAND], self._rim
        core = given.part(chunk.window.reduced(scale))
        if not (core.valid.any() or self.series.composite):
            return carried_over(core, scale, delivery)
        around = core.window.grown(rim)
        fused = self._fused(chunk, around, state, networks, state.alone)
        fine = self.series.on_output(fused, around.scaled(scale))
        shown = (
            self._composite(fine, fused, given, around, state) if self.series.composite else given
        )
        result = finished(fine, shown, around, band, delivery)
        outputs = {
            RESULT: stored(
                inner(result, rim * scale), shown.part(core.window), band.level, delivery
            )
        }
        if delivery.loop_error:
            coarse = gap_filled(given, around, rim, band.level)
            errors = self._with_psf(state.findings.psf).loop_error(result, coarse, around)
            outputs[LOOP_ERROR] = stored_loop_error(inner(errors, rim), core)
        return outputs | ({SHOWN: shown, SUPPORT: fused.known} if self.surroundings else {})

    @property
    def _rim(self) -> int:
        """The steps that follow the estimate need it this many input pixels beyond a chunk."""
        alone, composite = self.alone, self.series.composite
        # A composite's holes are filled from the estimate, before the same steps.
        finishing = finishing_rim(alone.band, alone.delivery) * (1 + composite)
        rim = finishing + alone.delivery.loop_error * alone.loop_reach
        return max(rim, self.surroundings)

    def _composite(
        self, fine: Image, fused: Fused, given: Block, around: Window, state: DatesState
    ) -> Block:
        """The block that a composite is held to. With kept means, that is the input where it is clear."""
        given = given.part(around.clipped(given.window))
        period = self.series.of_period(fused, given, state.findings)
        delivery, level = self.alone.delivery, self.alone.band.level or 0
        if not delivery.keep_means:
            return period
        means = block_means(fine, self.alone.scale)[given.window.within(around).slices]
        means = means.astype(np.float64) + level
        if delivery.encoding.whole_range:
            means = np.clip(np.rint(means), *delivery.encoding.whole_range)
        return replace(period, values=np.where(period.valid & ~given.valid, means, given.values))

    def _with_psf(self, psf: tuple[float, float]) -> NetworkMethod:
        model = self.alone.model
        card = replace(model.card, sensor={"blur": psf})
        return replace(self.alone, model=model._replace(card=card))


@transferable
@dataclass(frozen=True)
class DatesOrGuides(WithDates):
    """The one that does better one scale down draws the detail, on the first guide's grid.

    A composite is always made from the dates. If the guides do better, they then sharpen that.
    """

    alone: Guided

    @property
    def inputs(self) -> Sequence[Input]:
        band, guides = self.alone.inputs
        rim = band.margin if self.series.composite else self.alone.rim_in_input_pixels
        rim = max(rim, self.surroundings)
        return [band, guides, *self.series.inputs_for(rim / self.series.band_placement.ratios[0])]

    def joined(self, states: Sequence[Any], feedback: Feedback) -> DatesState:
        guides, (findings, of_dates) = states
        of_guides = guides.check_gain
        dates_sharpen = self._dates_help(findings, feedback)
        if not dates_sharpen or guides.best is None:
            evidence = f"the {'guides' if dates_sharpen else 'other dates'} are of no use"
        elif of_dates is None or of_guides is None:
            dates_sharpen, evidence = False, "the scene is too small to compare the two"
        else:
            dates_sharpen = of_dates > of_guides
            evidence = (
                f"one scale down the guides gain {of_guides:+.1f} dB over cubic, and the other "
                f"dates {of_dates:+.1f}"
            )
        choice = f"the {'other dates' if dates_sharpen else 'guides'} are used"
        if self.series.composite and findings.used and not dates_sharpen:
            choice = "both are used: the guides sharpen a composite of the dates"
        feedback.info(f"Band {self.alone.band.number}: {choice}, because {evidence}.")
        return DatesState(guides, findings, dates_sharpen, f"{choice}, because {evidence}")

    def apply(self, chunk: Chunk, state: DatesState, networks: Networks) -> dict[str, Block]:
        guided, composite, given = self.alone, self.series.composite, chunk.blocks[BAND]
        if not (state.dates_sharpen or (composite and state.findings.used)):
            return guided.apply(chunk, state.alone, networks)
        window = guided.working_window(chunk)
        under = guided.placement.under(window).grown(self.surroundings)
        under = given.window if composite else under.nearest_within(given.window)
        fused = self._fused(chunk, under, state, networks, state.alone.scene_numbers)
        shown = self.series.of_period(fused, given, state.findings) if composite else given
        if guided.delivery.keep_means:
            shown = replace(shown, values=np.where(given.valid, given.values, shown.values))
        if not state.dates_sharpen:
            period = chunk._replace(blocks={**chunk.blocks, BAND: shown})
            outputs = guided.apply(period, state.alone, networks)
            return outputs | ({SHOWN: shown} if self.surroundings else {})
        fine = self.series.on_output(fused, window)
        fine += np.float32((guided.band.level or 0) - state.alone.centre)
        psf = state.findings.psf
        outputs = guided.delivered(fine, window, shown, chunk.window, state.alone, networks, psf)
        return outputs | ({SHOWN: shown, SUPPORT: fused.known} if self.surroundings else {})
