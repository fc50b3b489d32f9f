"""Whether trained weights are better than the bundled ones, and how far to move towards them."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from scipy import special
from torch import Tensor, nn

from ...cln_plugin.core.arrays import Array

# Of the way from the starting weights to the trained ones.
SHARES = (0.25, 0.5, 0.75, 1.0)
# In decibels. Less is not worth a model of one's own, however sure it is.
LEAST_ADVANTAGE = 0.05
CONFIDENCE = 0.95  # one-sided
# Held-out ground shares its pair's dates, whose haze and contrast a model learns too. After training
# on one pair it scores up to this many decibels too well, and on several pairs in proportion less.
OPTIMISM = 0.5


class Advantage(NamedTuple):
    """Decibels over the bundled model on held-out ground."""

    mean: float
    standard_error: float
    chance: float  # how large a mean the choice of ground and dates alone could give

    @classmethod
    def of(cls, gains: Array, bundled_gains: Array, optimism: float = 0.0) -> Advantage:
        differences = gains - bundled_gains
        error = float(differences.std(ddof=1)) / math.sqrt(len(differences))
        quantile = float(special.stdtrit(len(differences) - 1, CONFIDENCE))
        return cls(float(differences.mean()), error, quantile * error + optimism)

    @property
    def needed(self) -> float:
        return max(self.chance, LEAST_ADVANTAGE)

    @property
    def is_clear(self) -> bool:
        return self.mean >= self.needed


class Judgement(NamedTuple):
    gain: float  # of the exported model, in decibels over cubic; 0 if nothing could be validated
    advantage: Advantage | None  # of the trained weights; none if there was no training
    share: float  # of the way to the trained weights that the exported ones lie


def blend(
    network: nn.Module,
    start: Mapping[str, Tensor],
    gains: Callable[[], Array],
    bundled_gains: Array,
    optimism: float,
    shares: Sequence[float] = SHARES,
) -> Judgement:
    """Take a trained network back towards its `start`, as far as costs nothing measurable.

    It goes all the way back unless its advantage is clear.
    """
    trained = {name: value.clone() for name, value in network.state_dict().items()}

    def load(share: float) -> None:
        network.load_state_dict({name: start[name].lerp(trained[name], share) for name in trained})

    scores = {}
    for share in shares:
        load(share)
        scores[share] = gains()
    advantages = {
        share: Advantage.of(found, bundled_gains, optimism) for share, found in scores.items()
    }
    clear = [share for share in shares if advantages[share].is_clear]
    if not clear:
        load(0)
        return Judgement(float(bundled_gains.mean()), max(advantages.values()), 0)
    best = max(clear, key=advantages.__getitem__)
    shortfalls = {share: Advantage.of(scores[best], scores[share]) for share in clear}
    chosen = next(
        share
        for share, short in shortfalls.items()
        if short.mean <= short.standard_error + optimism / 2
    )
    load(chosen)
    return Judgement(float(scores[chosen].mean()), advantages[chosen], chosen)
