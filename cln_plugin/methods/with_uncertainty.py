"""Any method, with each pixel's expected error as a further output. The arithmetic is in `guidance`."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.band_info import BandInfo
from ..core.block import Block
from ..core.feedback import Feedback
from ..core.transfer import transferable
from ..core.window import Window
from ..numerics import sentinel2_fit
from ..numerics.encoding import FLOATS
from ..numerics.placement import Placement
from .base import BAND, LOOP_ERROR, RESULT, UNCERTAINTY, Chunk, Input, Method, Sampling, Summary
from .guided import GUIDES, Guided
from .interpolated import Interpolated
from .network_method import NetworkMethod
from .placed_copy import loop_error_window
from .sentinel2 import Sentinel2
from .several_dates import SHOWN, SUPPORT, WithDates

if TYPE_CHECKING:
    from ..guidance.expected_error import Energies, Guidance
    from ..inference.networks import Networks

# How far the energies look, in the sensor's pixels. The tests of extents hold them true.
REACH, GUIDED_REACH = 14, 36
# Past this, the margin would be thousands of pixels wide.
MOST_OVERSAMPLING = 128
# The variance of rounding to whole numbers.
ROUNDING = 1 / 12


class Subject(NamedTuple):
    """What the expected error needs to know of a method."""

    bands: Sequence[BandInfo]  # that it gives
    placement: Placement  # of the output among the input's pixels
    spacing: float  # input pixels to one of the sensor's
    kind: str  # the field of the calibration that applies


@transferable
@dataclass(frozen=True)
class WithUncertainty(Method):
    """The method is asked for a slightly larger window, so that the result's slope is known."""

    method: Method

    @classmethod
    def around(cls, method: Method, feedback: Feedback) -> WithUncertainty:
        if isinstance(method, WithDates):
            method = replace(method, surroundings=math.ceil(REACH * method.alone.band.oversampling))
        wrapped = cls(method)
        if isinstance(method, Interpolated) and wrapped.subject is None:
            feedback.warn(
                f"Band {method.band.number} gets no uncertainty, because its grid is over "
                f"{MOST_OVERSAMPLING} times finer than its measurement."
            )
        return wrapped

    @property
    def subject(self) -> Subject | None:
        """None if the band is only carried over."""
        method = self.method.alone if isinstance(self.method, WithDates) else self.method
        if isinstance(method, Guided):
            return Subject([method.band], method.placement, method.spacing, "guided")
        if isinstance(method, Sentinel2):
            bands = [method.bands[name] for name in method.wanted]
            return Subject(bands, Placement.parallel(sentinel2_fit.SCALE), 1, "sentinel2")
        if not isinstance(method, (NetworkMethod, Interpolated)):
            return None
        if (spacing := method.band.oversampling) > MOST_OVERSAMPLING:
            return None
        return Subject([method.band], Placement.parallel(method.scale), spacing, "alone")

    @property
    def inputs(self) -> Sequence[Input]:
        if (subject := self.subject) is None:
            return self.method.inputs
        least, most = subject.placement.ratios
        # A turned chunk's margin has corners that reach further.
        turned = 1.0 if subject.placement.lattice is None else math.sqrt(2)
        reach = (REACH if subject.kind == "alone" else GUIDED_REACH) * subject.spacing * turned

        def widened(needed: Input) -> Input:
            pixels = most / (needed.scale or least)  # of its own, along one of the input's
            margin = max(needed.margin + math.ceil(pixels) + 2, math.ceil(reach * pixels))
            return needed._replace(margin=margin)

        return list(map(widened, self.method.inputs))

    @property
    def sampling(self) -> Sampling | None:
        return self.method.sampling

    @property
    def chunk_size(self) -> int:
        return self.method.chunk_size

    @property
    def largest_chunk_size(self) -> float:
        return self.method.largest_chunk_size

    @property
    def parts(self) -> Sequence[Method]:
        return self.method.parts

    def joined(self, states: Sequence[Any], feedback: Feedback) -> Any:
        return self.method.joined(states, feedback)

    def unread(self, state: Any) -> Collection[str]:
        return self.method.unread(state)

    def provenance(self) -> dict[str, str]:
        return self.method.provenance()

    def summary(self, state: Any) -> Summary:
        return self.method.summary(state)

    def fit(self, samples: Sequence[Chunk], networks: Networks, feedback: Feedback) -> Any:
        return self.method.fit(samples, networks, feedback)

    def apply(self, chunk: Chunk, state: Any, networks: Networks) -> dict[str, Block]:
        subject, window = self.subject, chunk.window
        wider = window if subject is None else self._wider(chunk)
        outputs = self.method.apply(chunk._replace(window=wider), state, networks)
        result = outputs[RESULT].part(window)
        deviations = np.zeros(result.values.shape, np.float32)
        valid = result.valid & (subject is not None)
        support = outputs.pop(SUPPORT, None)
        if shown := outputs.pop(SHOWN, None):
            chunk = chunk._replace(blocks={**chunk.blocks, BAND: shown})
        if subject and valid.any():
            variances = self.variances(subject, chunk, state, outputs[RESULT], support)
            for index, variance in enumerate(variances):
                deviations[index] = np.sqrt(variance)
        if subject and (errors := outputs.get(LOOP_ERROR)):
            parallel = subject.placement.lattice is None
            own = (
                loop_error_window(subject.placement, window, errors.window) if parallel else window
            )
            outputs[LOOP_ERROR] = errors.part(own)
        uncertainty = Block(FLOATS.encode(deviations, valid), valid, window)
        return {**outputs, RESULT: result, UNCERTAINTY: uncertainty}

    def energies(
        self, subject: Subject, chunk: Chunk, state: Any
    ) -> Iterator[tuple[Energies, Window]]:
        """For each band, with the window of the sensor's grid that they cover."""
        from ..guidance.expected_error import at_sensor_spacing, energies

        for index, band in enumerate(subject.bands):
            block = chunk.blocks[BAND].band(index)
            block = at_sensor_spacing(block, subject.spacing, band.level)
            yield energies(block, self._guidances(chunk, state, block, index)), block.window

    def variances(
        self, subject: Subject, chunk: Chunk, state: Any, result: Block, support: Block | None
    ) -> Iterator[Array]:
        from ..guidance import expected_error as expected
        from ..guidance.link import Link

        _, placement, spacing, kind = subject
        placement = placement.coarser(spacing)
        whole_numbers = [block.values.dtype.kind != "f" for block in (chunk.blocks[BAND], result)]
        for index, (found, window) in enumerate(self.energies(subject, chunk, state)):
            terms = expected.variance_terms(
                found, placement.ratio, kind, spacing > 1, expected.CALIBRATION
            )
            enlarger = Link(placement, chunk.window, window).enlarger(expected.ENLARGING)
            level, per_slope = map(enlarger, terms)
            slope = expected.squared_slope(result.band(index), chunk.window)
            variance = level + per_slope * slope
            if support and isinstance(self.method, WithDates):
                link = Link(self.method.series.output_placement, chunk.window, support.window)
                count, scatter = link.enlarger(expected.ENLARGING)(support.values)
                mix = expected.DATES_CALIBRATION[self.method.series.composite]
                variance = expected.with_dates(variance, count, scatter, mix)
            yield variance + ROUNDING * sum(whole_numbers)

    def _guidances(self, chunk: Chunk, state: Any, band: Block, index: int) -> list[Guidance]:
        from ..guidance.expected_error import guidance_of, seen_by
        from ..guidance.link import Link
        from ..guidance.scene import Scene

        method, blocks = self.method, chunk.blocks
        if isinstance(method, WithDates):
            if state.dates_sharpen:
                return []
            method, state = method.alone, state.alone
        if isinstance(method, Guided):
            scene = Scene(band, blocks[GUIDES], method.placement.coarser(method.spacing))
            return [guidance_of(scene, relation) for relation in state.relations]
        if not isinstance(method, Sentinel2):
            return []
        names, scale = sentinel2_fit.BANDS, sentinel2_fit.SCALE
        guides = Block.stacked([blocks[name] for name in sentinel2_fit.GUIDES])
        link = Link(Placement.parallel(scale), guides.window, band.window)
        blur = sentinel2_fit.band_psfs(state)[names.index(method.wanted[index])].blur
        images = np.stack([guides.image(number) for number in range(len(guides.values))])
        shift = state[0].down, state[0].across
        guidance = seen_by(link, (blur, blur), shift, images, np.logical_and.reduce(guides.valid))
        coarse = [blocks[role].valid.all(axis=0) for role in (BAND, *names) if role in blocks]
        return [guidance._replace(present=np.logical_and.reduce([guidance.present, *coarse]))]

    def _wider(self, chunk: Chunk) -> Window:
        """By an input pixel, or by an output pixel where the grids are not nested."""
        if scale := self.method.inputs[0].scale:
            return chunk.window.grown(scale).clipped(chunk.blocks[BAND].window.scaled(scale))
        return chunk.window.grown(1).clipped(chunk.blocks[GUIDES].window)
