"""One band, sharpened by finer rasters of the same ground. The arithmetic is in `guidance`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ..core import about
from ..core.arrays import Array, Image
from ..core.band_info import BandInfo
from ..core.block import Block
from ..core.feedback import Feedback
from ..core.transfer import transferable
from ..core.window import Window
from ..formats.bundled import GUIDED_MODEL
from ..numerics.limiter import Footprints
from ..numerics.placement import Placement
from ..numerics.relation import Findings
from .base import (
    BAND,
    LOOP_ERROR,
    RESULT,
    Chunk,
    Delivery,
    Input,
    Method,
    Request,
    Sampling,
    Summary,
)
from .finishing import finished, finishing_rim, hold_within_bounds, measurements
from .model_choice import Model, adapted_guided_model, choose_model
from .placed_copy import PlacedCopy, loop_error_window, placed
from .storing import stored, stored_loop_error

if TYPE_CHECKING:
    from ..guidance.band import GuidedBand
    from ..inference.networks import Networks

# The role of the guides, whose bands come as one block on the output's grid.
GUIDES = "guides"

# How far each step looks, in the sensor's pixels. The tests of extents hold them true.
REGRESSION_REACH, LOOP_REACH, PSF_REACH = 24, 6, 3
# The same in input pixels, and in output pixels.
MEAN_KEEPING_REACH, FINE_REACH = 20, 12
# Smaller than usual, because several guides with a wide margin take memory.
CHUNK_SIZE = 1024
# A sample is about this many output pixels a side, but within these numbers of the sensor's.
SAMPLE_SIZE, SAMPLE_LIMITS, SAMPLES_ACROSS = 480, (14, 64), 4


@transferable
@dataclass(frozen=True)
class Guided(Method):
    band: BandInfo
    placement: Placement
    guide_names: tuple[str, ...]  # one for each guide band
    model: Model  # for the single band's result
    delivery: Delivery
    covered: Window | None  # the input pixels to sample, or none for all
    adapted: Model | None = None  # the user's own guided network

    @classmethod
    def with_guides(
        cls,
        request: Request,
        placement: Placement,
        names: Sequence[str],
        covered: Window | None = None,
    ) -> Method:
        if not request.band.is_quantity:
            return PlacedCopy.for_flags(request, placement)
        adapted = adapted_guided_model(request)
        request = request._replace(model_file=None) if adapted else request
        # The guided network learned from the compact models, which see few pixels here.
        scale = round(placement.ratio * request.band.oversampling)
        model = choose_model(request, scale, distilled=False)
        return cls(request.band, placement, tuple(names), model, request.delivery, covered, adapted)

    @property
    def name(self) -> str:
        return self.adapted.card.name if self.adapted else "guided"

    @property
    def spacing(self) -> int:
        """Input pixels to one of the sensor's."""
        return round(self.band.oversampling)

    @property
    def inputs(self) -> Sequence[Input]:
        guide_margin = (
            self._rim + self._in_output_pixels(REGRESSION_REACH * self.spacing) + FINE_REACH
        )
        # The single band's margin has its holes filled from up to a margin further out.
        single = (2 * self.model.card.margin + PSF_REACH) * self.spacing
        least_ratio = self.placement.ratios[0]
        # A turned chunk's margin has corners that reach further.
        turned = 1.0 if self.placement.lattice is None else math.sqrt(2)
        band_margin = max(
            turned * guide_margin / least_ratio + self.spacing,
            turned * (self._rim + FINE_REACH) / least_ratio + single,
        )
        return [Input(BAND, math.ceil(band_margin) + 1, None), Input(GUIDES, guide_margin, 1)]

    @property
    def sampling(self) -> Sampling:
        least, most = SAMPLE_LIMITS
        size = min(max(round(SAMPLE_SIZE / self.placement.ratio / self.spacing), least), most)
        return Sampling(
            size * self.spacing, SAMPLES_ACROSS, margins=False, within=self.covered, needs=GUIDES
        )

    @property
    def chunk_size(self) -> int:
        return CHUNK_SIZE

    def provenance(self) -> dict[str, str]:
        items = {
            "CLN_PROCESSING": "sharpened with guides: the added detail is estimated and not measured",
            "CLN_SCALE": f"{self.placement.ratio:.4g}",
            "CLN_MODEL": self.name,
            "CLN_GUIDES": "; ".join(self.guide_names),
            "CLN_PLUGIN_VERSION": about.version(),
        }
        if self.band.gsd:
            items["CLN_MEASURED_RESOLUTION_M"] = f"{self.band.gsd:.4g}"
        return items

    def summary(self, state: Findings) -> Summary:
        best = state.best
        facts = {"Guides": "; ".join(self.guide_names)}
        if best is None:
            return Summary(self.name, self.model.card.blur, facts)
        sensor, unit = best.sensor, f" {self.band.unit}".rstrip()
        psf, shift = (np.multiply(pair, self.spacing) for pair in (sensor.psf, sensor.shift))
        noise = sensor.noise * abs(self.band.scale_factor)
        facts["The guides explain"] = f"{best.explained:.0%} of the band's detail"
        facts["Fitted blur (PSF)"] = "sigma of {:.2f} input pixels down, {:.2f} across".format(*psf)
        facts["Fitted shift of the guides"] = "{:+.2f} input pixels down, {:+.2f} across".format(
            *shift
        )
        facts["Fitted noise"] = f"{noise:.2g}{unit}"
        facts["The guides are softened by"] = f"sigma of {sensor.guide_blur:.2f} output pixels"
        if state.check_gain is not None:
            facts["Gain in a check one scale down"] = f"{state.check_gain:+.1f} dB over cubic"
        return Summary(self.name, sensor.psf, facts)

    def fit(self, samples: Sequence[Chunk], networks: Networks, feedback: Feedback) -> Findings:
        pairs = [(chunk.blocks[BAND], chunk.blocks[GUIDES]) for chunk in samples]
        findings, number = self._guided_band(networks).fit(pairs), self.band.number
        if findings.best is None:
            feedback.warn(
                f"The guides explain none of band {number}'s detail, so it is sharpened as if it "
                "had none. Guides must show the same ground, at best on the same day."
            )
            return findings
        for name, fact in list(self.summary(findings).facts.items())[1:]:
            feedback.info(f"Band {number}: {name[0].lower()}{name[1:]}: {fact}.")
        if findings.best.trust < 1:
            feedback.warn(f"The guides explain little of band {number}, and are used only in part.")
        return findings

    def apply(self, chunk: Chunk, state: Findings, networks: Networks) -> dict[str, Block]:
        from ..guidance.band import centred

        given, guides = chunk.blocks[BAND], chunk.blocks[GUIDES]
        if not self._under(given, chunk.window).valid.any():
            return PlacedCopy(self.band, self.placement, self.delivery).apply(chunk, None, networks)
        window, whole = self.working_window(chunk), centred(given, state.centre)
        fine = self._guided_band(networks).estimate(whole, guides, window, state)
        return self.delivered(fine, window, given, chunk.window, state, networks)

    def working_window(self, chunk: Chunk) -> Window:
        """The output pixels of which `delivered` needs an estimate."""
        window = self._whole_pixels(chunk.window.grown(self._rim))
        return window.clipped(chunk.blocks[GUIDES].window)

    @property
    def rim_in_input_pixels(self) -> int:
        """By which the working window passes a chunk, at most."""
        return math.ceil(math.sqrt(2) * self._rim / self.placement.ratios[0]) + 2

    def delivered(
        self,
        estimate: Image,
        window: Window,
        given: Block,
        wanted: Window,
        state: Findings,
        networks: Networks,
        psf: tuple[float, float] | None = None,
    ) -> dict[str, Block]:
        """The outputs, from an estimate less the centre. A `psf` replaces the one that was fitted."""
        from ..guidance.band import centred

        fine = self._finished(estimate, window, given, state.centre)
        outputs = {RESULT: self._stored(fine, window, given, wanted, state.centre)}
        if self.delivery.loop_error:
            under = centred(self._under(given, window), state.centre)
            psf = psf or self.summary(state).psf
            errors = self._guided_band(networks).loop_errors(fine, window, under, psf)
            if self.placement.lattice is None:
                errors = errors.part(loop_error_window(self.placement, wanted, errors.window))
            else:
                errors = placed(errors, self.placement, wanted)
            outputs[LOOP_ERROR] = stored_loop_error(errors.values[0], errors)
        return outputs

    @property
    def _rim(self) -> int:
        """Output pixels beyond a chunk, over which the steps that follow the network need its result."""
        iterated = self.delivery.keep_means and not self.placement.is_nested
        return self._in_output_pixels(
            (LOOP_REACH + self.delivery.loop_error * PSF_REACH) * self.spacing
            + iterated * MEAN_KEEPING_REACH
            + finishing_rim(self.band, self.delivery)
            + 1
        )

    def _in_output_pixels(self, input_pixels: int) -> int:
        turned = 1.0 if self.placement.lattice is None else math.sqrt(2)
        return math.ceil(input_pixels * self.placement.ratios[1] * turned)

    def _guided_band(self, networks: Networks) -> GuidedBand:
        from ..guidance.band import GuidedBand

        network = self.adapted.path if self.adapted else GUIDED_MODEL
        return GuidedBand(self.placement, self.spacing, self.model.path, networks, network)

    def _under(self, band: Block, window: Window) -> Block:
        return band.part(self.placement.under(window).nearest_within(band.window))

    def _whole_pixels(self, window: Window) -> Window:
        """Widened to whole input pixels, if those are squares of output pixels."""
        ratio = round(self.placement.ratio) if self.placement.is_nested else 1
        return window.reduced(ratio).scaled(ratio)

    def _finished(self, fine: Image, window: Window, given: Block, centre: float) -> Array:
        """With the input's means, if they are wanted, and within the band's bounds."""
        from ..guidance.band import centred
        from ..guidance.link import Link
        from ..guidance.loop import with_means

        band, under = replace(self.band, level=centre), self._under(given, window)
        if self.placement.is_nested:
            return finished(fine, given, under.window, band, self.delivery)
        if self.delivery.keep_means:
            link = Link(self.placement, window, under.window)
            fine = with_means(fine, centred(under, centre).values[0], under.valid[0], link)
        around = under.window.grown(1)
        measured = measurements(given, around, band)
        if self.placement.lattice is None and (self.placement.jacobian.diagonal() > 0).all():
            down, across = (axis.ravel() - 0.5 for axis in self.placement.centres(window))
            footprints = Footprints.of_positions(measured.shape, down - around.y, across - around.x)
        else:  # an input pixel is no rectangle of output pixels, so each of those stands alone
            measured = self.placement.nearest(measured, around, window)
            footprints = Footprints.of_blocks(fine.shape, 1)
        hold_within_bounds(fine, measured, footprints, band, self.delivery)
        return fine

    def _stored(
        self, fine: Array, over: Window, band: Block, wanted: Window, centre: float
    ) -> Block:
        window, delivery = self._whole_pixels(wanted), self.delivery
        if self.placement.is_nested:
            band = self._under(band, window)
        else:  # whole numbers cannot be rounded so as to keep the means of these footprints
            band, delivery = (
                placed(band, self.placement, window),
                delivery._replace(keep_means=False),
            )
        return stored(fine[window.within(over).slices], band, centre, delivery).part(wanted)
