"""One band and its other dates, from the blocks of a chunk to the finer image."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..core.arrays import Image, Mask, inner
from ..core.block import Block
from ..core.window import Window
from ..numerics.placement import Placement
from ..numerics.resampling import cubic, degrade
from .consensus import consensus
from .detail import blended, lend_detail
from .evidence import evidence
from .findings import THE_INPUT, SeriesFindings
from .limits import MARGIN
from .matching import laid_over, match_dates
from .samples import Views

if TYPE_CHECKING:
    from ..inference.networks import Networks

__all__ = ["Estimate", "Series", "Views"]


class Estimate(NamedTuple):
    """All but the first are on the input's grid."""

    fine: Image  # less the level
    known: Mask  # the input's measurements; for a composite, any date's
    support: Image  # how many other dates lent detail. With none, it is the one-date result.
    scatter: Image  # the RMS disagreement of the dates, in the input's stored units


class Series(NamedTuple):
    placements: Sequence[Placement]  # of the input's pixels among each date's
    scale: int
    networks: Networks
    single: Callable[[Block, Window], Image]  # the one-date result of a window, less the level
    level: float = 0.0
    composite: bool = False

    def fit(self, samples: Sequence[Views]) -> SeriesFindings:
        findings = match_dates(samples, self.placements)
        return replace(findings, noise=findings.levels.noise)

    def estimate(self, views: Views, findings: SeriesFindings) -> Estimate:
        centre, contrast, noise, drift = findings.levels
        dates = laid_over(views, views.window.grown(MARGIN), self.placements, findings)
        found = consensus(list(dates.values()), noise / contrast, drift / contrast)
        fine = cubic(evidence(found)[0], self.scale)
        own, support = dates[THE_INPUT], found.support
        share = np.where(own.valid, np.minimum(support, 1), np.float32(1))
        if not self.composite:
            seen = degrade(fine, self.scale, findings.psf)
            fine, trust = lend_detail(fine, fine, own.values, seen, own.valid, noise / contrast)
            share *= trust
        fine = inner(fine, MARGIN * self.scale) * np.float32(contrast) + np.float32(
            centre - self.level
        )
        return Estimate(
            blended(fine, self.single(views.band, views.window), inner(share, MARGIN)),
            inner(found.known if self.composite else own.valid, MARGIN),
            inner(support, MARGIN),
            inner(np.sqrt(found.variance) * np.float32(contrast), MARGIN),
        )
