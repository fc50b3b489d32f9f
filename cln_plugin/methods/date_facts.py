"""What was found out about a series of dates, in words."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..core.band_info import BandInfo
from ..core.feedback import Feedback
from ..core.transfer import transferable
from ..fusion.findings import THE_INPUT, Check, DateFindings, SeriesFindings

# In input pixels. A shift that varies less over the scene is given as one figure.
NOTABLE_SHIFT_RANGE = 0.1
LEFT_OUT_CHECK = "Leave-one-date-out check"


@transferable
class Date(NamedTuple):
    name: str
    raster: str  # the name of the one that it is a band of
    grid: int  # dates that share a grid share this number
    scale_factor: float = 1.0
    offset: float = 0.0


def date_facts(band: BandInfo, dates: Sequence[Date], findings: SeriesFindings) -> dict[str, str]:
    facts = {}
    for date, found in zip(dates, findings.dates):
        if not found.dropped:
            facts[date.name] = _match(band, date, found)
        elif date.name not in facts:  # one that was given twice is used once
            facts[date.name] = f"dropped, because {_reason(date, found, dates)}"
    return facts


def series_facts(band: BandInfo, findings: SeriesFindings) -> dict[str, str]:
    facts = {"Other dates used": f"{len(findings.used)} of {len(findings.dates)}"}
    if findings.used:
        facts["The sensor's blur (PSF)"] = "sigma of {:.2f} pixels down, {:.2f} across".format(
            *findings.psf
        )
    if findings.used and findings.check:
        facts[LEFT_OUT_CHECK] = _check(band, findings.check)
        if len(findings.used) == 1:
            facts[LEFT_OUT_CHECK] += ". That left no date to fuse: judging the fusion needs two"
    return facts


def log_findings(
    band: BandInfo, dates: Sequence[Date], findings: SeriesFindings, feedback: Feedback
) -> None:
    for date, found in zip(dates, findings.dates):
        if not found.dropped:
            feedback.info(f"Band {band.number}: {date.name}: {_match(band, date, found)}.")
        else:  # a repeat is no fault, and nothing is lost with it
            say = feedback.warn if found.same_as is None else feedback.info
            say(
                f"Band {band.number}: {date.name} is dropped, because {_reason(date, found, dates)}."
            )
    for name, fact in series_facts(band, findings).items():
        feedback.info(f"Band {band.number}: {name[0].lower()}{name[1:]}: {fact}.")
    if not findings.used:
        feedback.warn(f"No other date serves band {band.number}, so it is made from its own alone.")


def _reason(date: Date, found: DateFindings, dates: Sequence[Date]) -> str:
    if found.same_as in (None, THE_INPUT):
        return found.dropped
    original = dates[found.same_as or 0].name
    return "it was given twice" if original == date.name else f"it repeats {original}"


def _match(band: BandInfo, date: Date, found: DateFindings) -> str:
    """The brightness match is between physical values."""
    gain = found.gain * band.scale_factor / date.scale_factor
    offset = found.offset * band.scale_factor + band.offset - gain * date.offset
    shift = "shift {:+.2f} pixels down, {:+.2f} across".format(*found.shift)
    if found.shift_range >= NOTABLE_SHIFT_RANGE:
        shift += f", varying by {found.shift_range:.2f}"
    return f"{shift}; brightness × {gain:.3g} {offset:+.4g}; agreement {found.agreement:.0%}"


def _check(band: BandInfo, check: Check) -> str:
    fused, single, cubic = (
        f"{error * abs(band.scale_factor):.3g} {band.unit}".rstrip()
        for error in (check.fused, check.single, check.cubic)
    )
    gain = 20 * math.log10(check.cubic / check.fused) if check.cubic and check.fused else 0
    return (
        f"the result, degraded, predicts a date that was left out with an RMSE of {fused}, against "
        f"{single} for one date and {cubic} for cubic ({gain:+.2f} dB; {check.dates} left out in turn)"
    )
