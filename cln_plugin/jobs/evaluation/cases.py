"""The inputs of an evaluation, each with its reference, mask, guides and other dates."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...core.errors import InputError
from ...core.feedback import Feedback
from ...core.raster_ref import Raster
from ...core.window import Window
from ...options.evaluate import EvaluateOptions
from ...raster.reader import Reader
from ..date_planning import at_sensor_spacing
from ..guide_planning import open_guides
from ..measured_band import MeasuredBand, number_namesakes
from ..order import OtherDate
from ..other_dates import SeriesOpener, open_input
from ..pairing import (
    MIN_OVERLAP,
    Pair,
    find_pairs,
    is_same_band,
    pair_fineness,
    refuse_guide_as_truth,
)

# A raster with this share of another's pixels along a side is as fine.
AS_FINE = 0.85


class Case(NamedTuple):
    band: MeasuredBand
    pair: Pair | None  # of the band and its reference
    guides: Sequence[Reader]
    dates: Sequence[OtherDate]

    @property
    def helpers(self) -> list[Reader]:
        """The guides and the other dates."""
        return [*self.guides, *(date.reader for date in self.dates)]

    @property
    def area(self) -> Window:
        """To score, in the sensor's pixels."""
        return self.pair.overlap if self.pair else self.band.grid.whole

    @property
    def bands(self) -> list[MeasuredBand]:
        return [self.band, self.pair.fine] if self.pair else [self.band]

    @property
    def files(self) -> list[Path]:
        of_helpers = [file for reader in self.helpers for file in reader.files]
        return [file for band in self.bands for file in band.files] + of_helpers

    def close(self) -> None:
        for reader in [*(band.stored for band in self.bands), *self.helpers]:
            reader.close()


def open_cases(options: EvaluateOptions, feedback: Feedback) -> list[Case]:
    """A further input takes the reference and the guides of the first, unless it has its own.

    All share the other dates.
    """
    cases = [
        _open(options, options.input, options.reference, options.mask, options.guide, feedback)
    ]
    for index, raster in enumerate(options.more_inputs):
        reference = options.more_references[index] if options.more_references else options.reference
        mask = options.more_masks[index] if options.more_masks else None
        guides = [options.more_guides[index]] if options.more_guides else options.guide
        cases.append(_open(options, raster, reference, mask, guides, feedback))
    number_namesakes([case.band for case in cases])
    if options.more_references:
        number_namesakes([case.pair.fine for case in cases if case.pair])
    return cases


def _open(
    options: EvaluateOptions,
    raster: Raster,
    reference: Raster | None,
    mask: Raster | None,
    guides: Sequence[Raster],
    feedback: Feedback,
) -> Case:
    band = MeasuredBand(
        open_input(raster, options),
        options.band,
        options.zero_is_fill,
        options.true_resolution,
        model_chosen=options.model != "auto" or bool(options.model_file),
    )
    (dates,) = SeriesOpener(band.source, mask, options, feedback).dates_of([band.info])
    band.use_mask(dates.mask)
    pair = _pair(band, reference, options) if reference else None
    case = Case(band, pair, open_guides(guides, options.zero_is_fill), dates.others)
    if min(case.area.width, case.area.height) < MIN_OVERLAP:
        raise InputError(
            f"{band.name} is too small to score. It needs {MIN_OVERLAP} pixels each way."
        )
    if pair:
        refuse_guide_as_truth(pair, case.guides)
        _refuse_date_as_truth(pair, case.dates)
    case.close()
    return case


def _refuse_date_as_truth(pair: Pair, dates: Sequence[OtherDate]) -> None:
    """By its pixel size as well, so that a clipped or reprojected copy counts."""
    coarse = pair.coarse.grid
    for date in dates:
        grid = at_sensor_spacing(date.reader).grid
        sizes = coarse.pixel_metres, grid.pixel_metres
        fineness = sizes[0] / sizes[1] if sizes[0] and sizes[1] else grid.width / coarse.width
        is_as_fine = fineness > max(AS_FINE * pair_fineness(pair), 1 / AS_FINE)
        if is_as_fine or is_same_band(date.reader, pair.fine.stored):
            raise InputError(
                f"The date {date.name} is as fine as the reference {pair.fine.name}, so the result "
                "could be made from its own truth. Leave it out of OTHER_DATES."
            )


def _pair(band: MeasuredBand, raster: Raster, options: EvaluateOptions) -> Pair:
    reference = MeasuredBand(raster, options.reference_band or options.band, options.zero_is_fill)
    pairs = find_pairs([band], [reference])
    if not pairs:
        raise InputError(
            f"The reference {reference.name} does not overlap {band.name} by {MIN_OVERLAP} "
            "pixels each way. Check both layers' CRS. With no georeferencing, the two must have "
            "the same corners."
        )
    return pairs[0]
