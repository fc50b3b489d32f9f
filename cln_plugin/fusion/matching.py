"""Which dates are of use, and how each is laid over the input."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.arrays import Array
from ..core.block import Block
from ..core.window import Window
from ..numerics.placement import Placement
from .consensus import BRIGHTNESS_REACH, median_surface
from .filters import local_mean, robust_size
from .findings import THE_INPUT, DateFindings, Levels, SeriesFindings
from .limits import MOST_SHIFT, PIXEL_RATIOS
from .registration import CORRELATED, FEWEST_PIXELS, Match, Reference, matches
from .repeats import fingerprint, repeats
from .samples import Samples, Views, date_samples, input_samples
from .shift_field import shift_field

# Empty pixels around a sample window, which keep the filters from its far side.
RIM = 4
# A window agrees if its correlation is at least this, and this many standard errors.
LEAST_AGREEMENT, SIGNIFICANT = 0.4, 5.0
# A date needs this share of its pixels to lie in windows that agree.
LEAST_SHARE = 0.1
LEVEL_WINDOWS = 9
# As a share of the contrast: made-up ground may have no noise at all.
LEAST_NOISE = 0.01


def laid_over(
    views: Views, window: Window, placements: Sequence[Placement], findings: SeriesFindings
) -> dict[int, Samples]:
    """The samples of the input, and of each used date that has any, registered and matched."""
    centre, contrast = findings.levels[:2]
    found = {THE_INPUT: input_samples(views.band, window, centre, contrast)}
    for index in findings.used:
        date = findings.dates[index]
        shift = date.shifts.over(window) if date.shifts else (0, 0)
        scaling = (centre - date.offset) / date.gain, contrast / date.gain
        samples = date_samples(views.dates[index], placements[index], window, shift, *scaling)
        if samples is not None:
            found[index] = samples
    return found


def match_dates(samples: Sequence[Views], placements: Sequence[Placement]) -> SeriesFindings:
    """All the findings but those that need a result."""
    windows = [views.window.grown(RIM) for views in samples]
    bands = [views.band.part(views.window) for views in samples]
    levels = Levels(*_scaling(bands))
    inputs = [input_samples(band, window, *levels[:2]) for band, window in zip(bands, windows)]
    dates = [
        _Date([views.dates[index] for views in samples], placement, windows)
        for index, placement in enumerate(placements)
    ]
    # Of two copies, the one with more pixels is kept.
    order = sorted(range(len(dates)), key=lambda index: dates[index].rank)
    sizes = [each.valid.size for each in inputs]
    copied = repeats([fingerprint(inputs, sizes), *(dates[index].fingerprint for index in order)])
    references = [Reference(each.values, each.valid) for each in inputs]
    found = {}
    for index, original in zip(order, copied[1:]):
        if original is None:
            found[index] = dates[index].matched(references, levels)
        elif original == 0:
            found[index] = DateFindings("it is the same as the input", THE_INPUT)
        else:
            found[index] = DateFindings("it is the same as another date", order[original - 1])
    used = [index for index in order if not found[index].dropped]
    findings = SeriesFindings([found[index] for index in range(len(dates))], used, levels)
    return _with_noise(samples, placements, findings) if used else findings


def clearest(samples: Sequence[Views], count: int) -> list[Views]:
    """The windows in which the input has most pixels, spread over the scene if many are whole."""
    pixels = [int(views.band.part(views.window).valid.sum()) for views in samples]
    least = max(0.9 * min(sorted(pixels, reverse=True)[:count], default=0), 1)
    clear = [views for views, valid in zip(samples, pixels) if valid >= least]
    return clear[:: max(len(clear) // count, 1)][:count]


class _Date:
    def __init__(
        self, blocks: Sequence[Block | None], placement: Placement, windows: Sequence[Window]
    ) -> None:
        self._blocks, self._placement, self._windows = blocks, placement, windows
        self._centre, self._unit = _scaling([block for block in blocks if block is not None])
        unshifted = [self.gather(number, np.zeros(2)) for number in range(len(windows))]
        self.fingerprint = fingerprint(unshifted, [each.width * each.height for each in windows])
        self._pixels = sum(int(each.valid.sum()) for each in unshifted if each is not None)
        self.rank = -self._pixels, hashlib.sha256(self.fingerprint.tobytes()).digest()

    def gather(self, number: int, shift: Array) -> Samples | None:
        block, window = self._blocks[number], self._windows[number]
        return date_samples(block, self._placement, window, tuple(shift), self._centre, self._unit)

    def matched(self, references: Sequence[Reference], levels: Levels) -> DateFindings:
        least, most = self._placement.ratios
        if least < PIXEL_RATIOS[0] or most > PIXEL_RATIOS[1]:
            return DateFindings(
                f"its pixels are {self._placement.ratio:.2g} times as wide as the input's"
            )
        if self._pixels < FEWEST_PIXELS:
            return DateFindings("it has next to no clear pixels on the input's ground")
        tried = matches(references, self.gather)
        if not tried:
            return DateFindings("it shares too little clear, varied ground with the input")
        good = [match for match in tried if _agrees(match)]
        agreement = _median([match.agreement for match in good or tried], good or tried)
        if sum(match.pixels for match in good) < LEAST_SHARE * sum(each.pixels for each in tried):
            return DateFindings(
                f"its detail does not match the input's at any shift of up to {MOST_SHIFT} pixels",
                agreement=max(agreement, 0),
            )
        gain = _median([match.gain for match in good], good)
        offset = _median([match.means[0] - gain * match.means[1] for match in good], good)
        gain *= levels.contrast / self._unit
        windows = [self._windows[match.number] for match in good]
        shifts = shift_field(
            np.array([(each.y + each.height / 2, each.x + each.width / 2) for each in windows]),
            np.array([match.shift for match in good]),
            np.array([match.variance for match in good]),
            max(max(each.y + each.height, each.x + each.width) for each in self._windows),
        )
        offset = levels.centre + offset * levels.contrast - gain * self._centre
        return DateFindings("", None, shifts, gain, offset, agreement)


def _agrees(match: Match) -> bool:
    chance = np.sqrt(CORRELATED / max(match.pixels, 1))
    return bool(
        np.arctanh(min(match.agreement, 0.999)) > max(LEAST_AGREEMENT, SIGNIFICANT * chance)
    )


def _median(values: Sequence[float], windows: Sequence[Match]) -> float:
    """A window counts by how well it is registered, which needs both detail and agreement."""
    order = np.argsort(values)
    weights = np.array([1 / (match.variance + 1e-4) for match in windows])[order]
    middles = weights.cumsum() - weights / 2
    return float(np.interp(weights.sum() / 2, middles, np.array(values)[order]))


def _scaling(blocks: Sequence[Block]) -> tuple[float, float]:
    """A typical value, and a typical difference between neighbours."""
    rows = [block.values[block.valid].astype(np.float64) for block in blocks]
    values = np.concatenate([np.zeros(0), *rows])
    steps = np.abs(np.diff(values))
    steps = steps[steps > 0][:: len(steps) // 20_000 + 1]
    if not steps.size:
        return float(values[0]) if values.size else 0.0, 1.0
    return float(np.median(values[:: len(values) // 20_000 + 1])), robust_size(steps)


def _with_noise(
    samples: Sequence[Views], placements: Sequence[Placement], findings: SeriesFindings
) -> SeriesFindings:
    """How far the dates usually lie from their median, which is one of them at many pixels."""
    residuals: dict[int, list[Array]] = {index: [np.zeros((2, 0))] for index in findings.used}
    for views in clearest(samples, LEVEL_WINDOWS):
        dates = laid_over(views, views.window.grown(RIM), placements, findings)
        surface, _ = median_surface(list(dates.values()))
        for index, date in dates.items():
            residual = date.values - surface.at(date.offsets)
            slow = local_mean(residual, date.valid, BRIGHTNESS_REACH)
            if index != THE_INPUT:
                residuals[index].append(np.stack([residual - slow, slow])[:, date.valid])
    contrast = findings.levels.contrast
    sizes = {
        index: [contrast * max(robust_size(part), LEAST_NOISE) for part in np.hstack(parts)]
        for index, parts in residuals.items()
    }
    # The lower middle, because one of two dates may be all cloud.
    noise, drift = np.sort(list(sizes.values()), axis=0)[(len(sizes) - 1) // 2].tolist()
    return replace(
        findings,
        dates=[
            replace(date, noise=sizes[index][0]) if index in sizes else date
            for index, date in enumerate(findings.dates)
        ],
        levels=findings.levels._replace(noise=noise, drift=drift),
    )
