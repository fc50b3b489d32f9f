"""The models that an evaluation scores: the user's, with the bundled one beside them."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from ...options.evaluate import EvaluateOptions
from ...quality.baselines import BUNDLED, ONE_BAND


class Contender(NamedTuple):
    name: str
    model_file: Path | None
    helped: bool  # by the guides and the other dates


def contenders(options: EvaluateOptions) -> list[Contender]:
    """The verdict is about the first."""
    help_name = " and ".join(
        name
        for name, given in (("guided", options.guide), ("several dates", options.other_dates))
        if given
    )
    helped = bool(help_name)
    files = list(dict.fromkeys(filter(None, [options.model_file, *options.more_models])))
    names = [file.name for file in files]
    found = [
        Contender(name + f" (no. {number})" * (names.count(name) > 1), file, helped)
        for number, (name, file) in enumerate(zip(names, files), 1)
    ]
    found.append(Contender(BUNDLED if files else help_name or "model", None, helped))
    return [*found, Contender(ONE_BAND, None, False)] if helped else found
