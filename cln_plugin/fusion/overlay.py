"""The dates of one window, laid over the input as the findings say."""

from __future__ import annotations

from collections.abc import Sequence

from ..core.window import Window
from ..numerics.placement import Placement
from .findings import THE_INPUT, SeriesFindings
from .samples import RIM, Samples, Views, date_samples, input_samples


def laid_over(
    views: Views, window: Window, placements: Sequence[Placement], findings: SeriesFindings
) -> dict[int, Samples]:
    """The samples of the input, and of each used date that has any, registered and matched.

    They cover the window and its empty rim.
    """
    centre, contrast = findings.levels[:2]
    own = input_samples(views.band, window, centre, contrast)
    found = {THE_INPUT: own._replace(weight=findings.weight)}
    for index in findings.used:
        date = findings.dates[index]
        shift = date.shifts.over(window.grown(RIM)) if date.shifts else (0, 0)
        scaling = (centre - date.offset) / date.gain, contrast / date.gain
        samples = date_samples(views.dates[index], placements[index], window, shift, *scaling)
        if samples is not None:
            found[index] = samples._replace(weight=date.weight)
    return found


def clearest(samples: Sequence[Views], count: int) -> list[Views]:
    """The windows in which the input has most pixels, spread over the scene if many are whole."""
    pixels = [int(views.band.part(views.window).valid.sum()) for views in samples]
    least = max(0.9 * min(sorted(pixels, reverse=True)[:count], default=0), 1)
    clear = [views for views, valid in zip(samples, pixels) if valid >= least]
    return clear[:: max(len(clear) // count, 1)][:count]
