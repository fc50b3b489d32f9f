"""What an evaluation compares on one input. Every estimate comes from a plan, through the pipeline."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...core.choices import SCALES
from ...core.errors import InputError, OptionError
from ...core.feedback import Feedback
from ...core.resolution import Resolution
from ...core.window import Window
from ...formats.model_card import GUIDED_NETWORK
from ...methods.base import Delivery
from ...methods.guided import GUIDES
from ...numerics.encoding import FLOATS
from ...numerics.resampling import TYPICAL_BLUR
from ...options.evaluate import EvaluateOptions
from ...quality.baselines import BASELINE
from ...quality.evidence import Evidence
from ...raster.encoding_choice import choose_encoding
from ...raster.grid import Grid
from ...raster.guide_reader import Placed
from ...raster.reader import Reader
from ...raster.views import Degraded, InPhysicalUnits
from ...raster.warp import with_shared_corners
from ..date_planning import degraded_dates
from ..guide_planning import lay_out
from ..order import Order
from ..pairing import LEAST_FINENESS, pair_fineness
from ..pipeline import Pipeline
from ..plan import Task
from ..planning import make_plan
from ..sentinel2_planning import one_scale_down
from .cases import Case
from .contenders import Contender
from .result_reader import ResultReader

# Context around a window, in the sensor's pixels.
RIM_WITH_REFERENCE, RIM_WITHOUT = 12, 24
# A guided result that is finer than this is averaged to it, or co-registering would take hours.
FINEST_SCALE = 10


class Comparison:
    """`scale` is the scored pixels to one of the sensor's."""

    def __init__(
        self,
        case: Case,
        contenders: Sequence[Contender],
        options: EvaluateOptions,
        pipeline: Pipeline,
        feedback: Feedback,
    ) -> None:
        self._case, self._pipeline, self._coarse = case, pipeline, case.band.sensor
        # Otherwise the band's grid is no whole multiple of its sensor's, whose samples are scored.
        self._own_grid = case.band.info.resolution.whole_ratio
        order = self._order(options)._replace(
            dates=[case.dates] if options.other_dates else (),
            composite=options.dates_give == "composite",
        )
        result = self._result(order, contenders[0], feedback)
        self.summary, self.scale = result.summary, self._scale_of(result, order, feedback)
        self._check_scales(contenders)
        self._delivered = InPhysicalUnits(self._on_scored_grid(result, self._coarse))
        order = order._replace(scale=1 if self._own_grid else min(self.scale, max(SCALES)))
        self._reference = case.pair.fine_reader(self.scale) if case.pair else None
        self._estimates: dict[str, Reader] = {}
        if self._reference:
            self._source, self._estimates[contenders[0].name] = self._coarse, self._delivered
            contenders = contenders[1:]
        else:
            if case.guides:
                feedback.info("The guides are fitted again, one scale down, for the score.")
            self._source, order = self._one_scale_down(order, result)
            if order.dates:
                feedback.info("The other dates are degraded too, and fitted again, for the score.")
        for contender in contenders:
            estimate = self._result(order, contender, Feedback())
            self._estimates[contender.name] = InPhysicalUnits(
                self._on_scored_grid(estimate, self._source)
            )
        if self._reference and self._own_grid:  # its maker has resampled it already
            self._estimates[BASELINE] = self._on_scored_grid(case.band.physical, self._coarse)

    def read(self, core: Window) -> Evidence | None:
        """None where the input has no measurement."""
        scale, whole = self.scale, self._coarse.grid.whole
        if self._reference:
            around = under = core.grown(RIM_WITH_REFERENCE).clipped(whole)
        else:  # whole pixels of the degraded input
            under = core.grown(RIM_WITHOUT).clipped(whole).reduced(scale)
            around = under.scaled(scale).clipped(whole)
        coarse = self._coarse.read(around)
        if not coarse.part(core).valid.any():
            return None
        delivered = self._delivered.read(around.scaled(scale))
        estimates = {
            name: delivered if reader is self._delivered else reader.read(under.scaled(scale))
            for name, reader in self._estimates.items()
        }
        reference = self._reference.read(around.scaled(scale)) if self._reference else None
        source = coarse if self._reference else self._source.read(under)
        return Evidence(core, coarse, delivered, reference, source, estimates)

    def _order(self, options: EvaluateOptions) -> Order:
        """As Super-resolve would give it, with the values rounded as its file would hold them."""
        band, guides = self._case.band, self._case.guides
        scale = 1 if self._own_grid else options.scale
        if band.info.oversampling > 1 and not self._own_grid:
            return Order([band.sensor], Delivery(FLOATS), scale, options.model, guides=guides)
        stored = [band.source.bands[band.info.number]]
        encoding = choose_encoding(band.source, stored, "auto", None, bool(band.mask or guides))
        return Order([band.stored], Delivery(encoding), scale, options.model, guides=guides)

    def _result(self, order: Order, contender: Contender, feedback: Feedback) -> ResultReader:
        order = order if contender.helped else order._replace(guides=(), dates=())
        order = order._replace(model_file=contender.model_file)
        return ResultReader(self._pipeline, make_plan(order, self._pipeline.card, feedback))

    def _scale_of(self, result: ResultReader, order: Order, feedback: Feedback) -> int:
        band, pair = self._case.band, self._case.pair
        if order.guides:
            finest = min(pair_fineness(pair), FINEST_SCALE) if pair else max(SCALES)
            ratio = lay_out(self._coarse.grid, order.guides[0]).placement.ratio
            scale = max(round(min(ratio, finest)), min(SCALES))
            feedback.info(f"{band.name} is scored at {scale} pixels to each of its sensor's.")
        else:
            scale = self._own_grid or result.grid.width // order.readers[0].grid.width
            if self._own_grid:
                feedback.info(
                    f"{band.name} is scored on its own grid, as scale 1 delivers it. A larger "
                    "scale only interpolates that."
                )
        if pair and pair_fineness(pair) < LEAST_FINENESS * scale:
            smaller = "" if self._own_grid or scale == min(SCALES) else "a smaller scale, "
            raise InputError(
                f"The reference {pair.fine.name} is only {pair_fineness(pair):.1f} times finer than "
                f"the input's measurement, too little to judge scale {scale}. Choose {smaller}a "
                "finer reference, or none."
            )
        return scale

    def _check_scales(self, contenders: Sequence[Contender]) -> None:
        if self._case.guides or self._own_grid:
            return
        for name, file, _ in contenders:
            card = self._pipeline.card(file) if file else None
            # A guided network has no scale, and its own plan refuses it for want of a guide.
            if card and card.network != GUIDED_NETWORK and card.scale != self.scale:
                raise OptionError(
                    f"{name} is for scale {card.scale}, and {contenders[0].name} for scale "
                    f"{self.scale}. Evaluate models of one scale at a time."
                )

    def _on_scored_grid(self, fine: Reader, coarse: Reader) -> Reader:
        if not self._case.guides:  # it is on that grid, or reaches a little beyond it
            return fine
        return fine.on(coarse.grid.finer(self.scale))

    def _one_scale_down(self, order: Order, result: ResultReader) -> tuple[Reader, Order]:
        """Wald's protocol: the degraded input, and the order that restores it to the input's grid."""
        grid, task = self._coarse.grid, result.task
        # The degraded grid reaches past the input's, so the two cannot be left to share corners.
        placed = grid if grid.is_placed and order.dates else with_shared_corners(grid)
        dates = degraded_dates(task, result.state, self.scale, self.summary.psf)
        guides = one_scale_down(task, placed, self.summary.psf) or [
            self._degraded_guide(guide, placed) for guide in _guides_used(order, task)
        ]
        for guide in guides:
            guide.bands = [replace(guide.bands[0], resolution=Resolution())]
        source = Degraded(Placed(self._coarse, placed), self.scale, self.summary.psf)
        like_the_input: Reader = source
        if self._own_grid and not (guides or dates):
            like_the_input = source.on(source.grid.finer(self.scale))
            like_the_input.bands = self._case.band.physical.bands
        scale = self.scale if like_the_input is source else 1
        return source, order._replace(
            readers=[like_the_input],
            delivery=Delivery(FLOATS),
            scale=scale,
            guides=guides,
            dates=[dates] if dates else (),
        )

    def _degraded_guide(self, guide: Reader, placed: Grid) -> Reader:
        """Through a PSF, because plain means are sharper than a sensor and would add false texture."""
        fine = guide.on(self._coarse.grid.finer(self.scale), "average")
        return Degraded(Placed(fine, placed.finer(self.scale)), self.scale, (TYPICAL_BLUR,) * 2)


def _guides_used(order: Order, task: Task) -> list[Reader]:
    """Less those left out as no finer, such as the input itself, which would give the truth away."""
    used = task.readers[GUIDES].bands if order.guides else ()
    return [guide for guide in order.guides if any(guide.bands[0] is band for band in used)]
