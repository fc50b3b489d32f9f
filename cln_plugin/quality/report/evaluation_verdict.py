"""What an evaluation came to, in words: against the bundled model first, and cubic second."""

from __future__ import annotations

import math
from typing import NamedTuple

from ...methods.date_facts import LEFT_OUT_CHECK
from ..baselines import BASELINE, BUNDLED
from ..intervals import Gain
from ..study import Study
from .verdict import NOTICEABLE, against_cubic

# Under this share of the scored ground, an overlap is only that of two outlines' edges.
LEAST_TRAINED_SHARE = 0.005
# In decibels. One guided network scores about 16 against the output of another.
DOUBTFUL_GAIN = 10


class Verdict(NamedTuple):
    text: str
    tone: str  # "good", "unsure" or "bad"


def verdict(study: Study) -> Verdict:
    if all(tally.is_noise for tally in study.tallies):
        return Verdict("The input looks like noise, in which no model can restore detail.", "bad")
    model, *others = study.names
    gain, faults = study.gain(model), _faults(study)
    against_baseline = (
        f"is not shown to beat cubic resampling ({gain.value:+.2f} dB)"
        if gain.value >= NOTICEABLE and not _is_clear(gain)
        else against_cubic(gain.value)
    )
    if faults:
        against_baseline += f", {'but' if _is_clear(gain) else 'and'} it {faults}"
    better = BUNDLED not in others or _is_clear(study.gain(model, BUNDLED))
    first = f"{_against_bundled(study)}. It " if BUNDLED in others else ""
    sentences = [f"{_basis(study)}, the model {first}{against_baseline}."]
    if math.isfinite(gain.low):
        sentences.append(f"The 95% confidence interval of that gain is {_interval(gain)}.")
    beside = [f"{name} {study.gain(name).value:+.2f} dB" for name in others if name != BASELINE]
    sentences += [f"For comparison: {', '.join(beside)}."] * bool(beside)
    if len(study.tallies) == 1 and (check := study.tallies[0].subject.facts.get(LEFT_OUT_CHECK)):
        sentences.append(f"{check[0].upper()}{check[1:]}.")
    cautions = _cautions(study)
    if not (better and _is_clear(gain)) or faults:
        tone = "bad"
    else:
        tone = "good" if study.has_references and not cautions else "unsure"
    return Verdict(" ".join(sentences + cautions), tone)


def _is_clear(gain: Gain) -> bool:
    return gain.value >= NOTICEABLE and gain.low > 0


def _interval(gain: Gain) -> str:
    return f"{gain.low:+.2f} to {gain.high:+.2f} dB"


def _basis(study: Study) -> str:
    count = len(study.tallies)
    if study.has_references:
        return (
            "Against the reference" if count == 1 else f"Against the references of {count} inputs"
        )
    return "As an estimate one scale down, with no reference" + f", on {count} inputs" * (count > 1)


def _against_bundled(study: Study) -> str:
    gain = study.gain(study.names[0], BUNDLED)
    if _is_clear(gain) and not study.has_references:
        return (
            f"gains {gain.value:.2f} dB over the bundled model, but through the sensor that it "
            "expects itself, so only a reference can show which is better"
        )
    if _is_clear(gain):
        return f"beats the bundled model by {gain.value:.2f} dB"
    relation = "is worse than" if gain.high < 0 else "is no better than"
    return f"{relation} the bundled model ({gain.value:+.2f} dB), so keep using that"


def _faults(study: Study) -> str:
    """Those of the first input that has any."""
    faulty = [tally for tally in study.tallies if tally.faults()]
    if not faulty:
        return ""
    named = " and ".join(faulty[0].faults())
    if len(study.tallies) == 1:
        return named
    more = f", and has faults on {len(faulty) - 1} more" * (len(faulty) > 1)
    return f"{named} on {faulty[0].subject.name}{more}"


def _cautions(study: Study) -> list[str]:
    cautions = [
        f"{max(share, 0.01):.0%} of this ground was in the training of {name}, which flatters its "
        "score."
        for name in study.names
        if (share := study.trained_share(name)) >= LEAST_TRAINED_SHARE
    ]
    if study.has_references and any(t.accuracy().gain >= DOUBTFUL_GAIN for t in study.tallies):
        cautions.append(
            f"A gain of {DOUBTFUL_GAIN} dB is rare against another sensor: make sure that the "
            "reference was not made from the input and its guides or dates, or the input from the reference."
        )
    if study.tallies[0].subject.is_composite:
        cautions.append(
            "A composite is scored as if it showed the input's date, so whatever sets that date "
            "apart counts against it."
        )
    if study.left_out:
        total = len(study.left_out) + len(study.tallies)
        cautions.append(f"{len(study.left_out)} of {total} inputs could not be scored.")
    return cautions
