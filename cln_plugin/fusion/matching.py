"""Which dates are of use, and how each is laid over the input."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence

import numpy as np

from ..core.arrays import Array
from ..core.block import Block
from ..core.window import Window
from ..numerics.placement import Placement
from .consensus import median_surface
from .filters import robust_size
from .findings import THE_INPUT, DateFindings, Levels, SeriesFindings
from .limits import MOST_SHIFT, PIXEL_RATIOS
from .overlay import laid_over
from .registration import CORRELATED, FEWEST_PIXELS, Match, Reference, matches
from .repeats import fingerprint, repeats
from .resampled_copy import is_resampled_copy
from .samples import Samples, Views, date_samples, input_samples
from .shift_field import shift_field
from .weighing import weighed

# A window agrees if its correlation is at least this, and this many standard errors.
LEAST_AGREEMENT, SIGNIFICANT = 0.4, 5.0
# A date needs this share of its pixels to lie in windows that agree.
LEAST_SHARE = 0.1


def match_dates(samples: Sequence[Views], placements: Sequence[Placement]) -> SeriesFindings:
    """All the findings but those that need a result."""
    windows = [views.window for views in samples]
    bands = [views.band.part(views.window) for views in samples]
    levels = Levels(*_scaling(bands))
    inputs = [input_samples(band, window, *levels[:2]) for band, window in zip(bands, windows)]
    dates = [
        _Date([views.dates[index] for views in samples], placement, windows, inputs)
        for index, placement in enumerate(placements)
    ]
    # Of two copies, the one with more pixels is kept.
    order = sorted(range(len(dates)), key=lambda index: dates[index].rank)
    own = fingerprint(inputs, windows)
    copied = repeats([own, *(dates[index].fingerprint for index in order)])
    found = [date.refusal() for date in dates]
    for index, original in zip(order, copied[1:]):
        if original == 0:
            found[index] = DateFindings("it is the same as the input", THE_INPUT)
        elif original is not None:
            found[index] = DateFindings("it is the same as another date", order[original - 1])
    waiting = [index for index in order if not found[index].dropped]
    if waiting and sum(each.valid.sum() for each in inputs) < FEWEST_PIXELS:
        # Under full cloud the clearest date stands in for the input, as it is.
        levels = Levels(*dates[waiting.pop(0)].scaling)
    else:
        references = [Reference(each.values, each.valid) for each in inputs]
        for index in waiting:
            found[index] = dates[index].matched(references, levels)
        waiting = [index for index in waiting if found[index].dropped]

    def findings(without: Sequence[int] = ()) -> SeriesFindings:
        used = [index for index in order if not found[index].dropped and index not in without]
        return SeriesFindings(list(found), used, levels)

    if waiting and (so_far := findings(waiting)).used:
        # A date may be clear only where the input is not. Those that matched can vouch for it.
        overlays = (laid_over(views, views.window, placements, so_far) for views in samples)
        medians = (median_surface(list(each.values())) for each in overlays)
        references = [Reference(surface.centres, known) for surface, known in medians]
        for index in waiting:
            found[index] = dates[index].matched(references, levels)
    return weighed(samples, placements, findings()) if findings().used else findings()


class _Date:
    def __init__(
        self,
        blocks: Sequence[Block | None],
        placement: Placement,
        windows: Sequence[Window],
        inputs: Sequence[Samples],
    ) -> None:
        self._blocks, self._placement, self._windows = blocks, placement, windows
        self.scaling = _scaling([block for block in blocks if block is not None])
        unshifted = [self.gather(number, np.zeros(2)) for number in range(len(windows))]
        self.fingerprint = fingerprint(unshifted, windows)
        self._is_resampled_input = is_resampled_copy(unshifted, inputs)
        self._pixels = sum(int(each.valid.sum()) for each in unshifted if each is not None)
        self.rank = -self._pixels, hashlib.sha256(self.fingerprint.tobytes()).digest()

    def gather(self, number: int, shift: Array) -> Samples | None:
        block, window = self._blocks[number], self._windows[number]
        return date_samples(block, self._placement, window, tuple(shift), *self.scaling)

    def refusal(self) -> DateFindings:
        """It is not dropped if it is worth trying."""
        least, most = self._placement.ratios
        if least < PIXEL_RATIOS[0] or most > PIXEL_RATIOS[1]:
            return DateFindings(
                f"its pixels are {self._placement.ratio:.2g} times as wide as the input's"
            )
        if self._pixels < FEWEST_PIXELS:
            return DateFindings("it has next to no clear pixels on the input's ground")
        if self._is_resampled_input:
            return DateFindings("it is the input again, resampled", THE_INPUT)
        return DateFindings()

    def matched(self, references: Sequence[Reference], levels: Levels) -> DateFindings:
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
        centre, unit = self.scaling
        gain *= levels.contrast / unit
        windows = [self._windows[match.number] for match in good]
        shifts = shift_field(
            np.array([(each.y + each.height / 2, each.x + each.width / 2) for each in windows]),
            np.array([match.shift for match in good]),
            np.array([match.variance for match in good]),
            max(max(each.y + each.height, each.x + each.width) for each in self._windows),
        )
        offset = levels.centre + offset * levels.contrast - gain * centre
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
