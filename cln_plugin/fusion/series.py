"""One band and its other dates, from the blocks of a chunk to the finer image."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..core.arrays import Array, Image, Mask, enlarge, inner
from ..core.block import Block
from ..core.window import Window
from ..formats.bundled import dates_model
from ..numerics.holes import gap_filled, grow
from ..numerics.placement import Placement
from ..numerics.resampling import CUBIC_REACH, SENSOR_REACH, cubic, degrade
from .consensus import Consensus, consensus
from .detail import blended, lend_detail
from .evidence import evidence
from .filters import local_mean
from .findings import THE_INPUT, Check, SeriesFindings
from .limits import DETAIL_REACH, MARGIN, NETWORK_MARGIN
from .matching import match_dates
from .overlay import clearest, laid_over
from .samples import RIM, Samples, Views
from .sensor import fit_sensor, prediction_errors

if TYPE_CHECKING:
    from ..inference.networks import Networks

__all__ = ["Estimate", "Series", "Views"]

# The sensor is fitted in these many sample windows, and in each up to these many dates are left out.
CHECK_WINDOWS, CHECK_DATES = 4, 3
# With this many dates' worth of weight, nothing of the one-date result remains.
FULL_SUPPORT = 0.5
# A consensus holds every date's samples, so only two chunks work on theirs at a time.
_ROOM = threading.Semaphore(2)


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
        samples = [views._replace(band=views.band.part(views.window)) for views in samples]
        findings = match_dates(samples, self.placements)
        windows = clearest(samples, CHECK_WINDOWS)
        if not (findings.used and windows):
            return findings
        composites = [self._composite(views, views.window, findings) for views in windows]
        psf, noise = fit_sensor([(each.fine, own) for each, own in composites])
        findings = replace(findings, psf=psf, noise=noise * findings.levels.contrast)
        return replace(findings, check=self._check(windows, findings))

    def estimate(self, views: Views, findings: SeriesFindings) -> Estimate:
        centre, contrast = findings.levels[:2]
        (fine, known, support, scatter), own = self._composite(
            views, views.window.grown(DETAIL_REACH), findings
        )
        share = np.minimum(support / np.float32(FULL_SUPPORT), 1)
        if self.composite:
            share[known & ~own.valid] = 1
        else:
            seen, known = degrade(fine, self.scale, findings.psf), own.valid
            fine, trust = lend_detail(fine, own.values, seen, known, findings.noise / contrast)
            share *= trust
            support = support * trust
        share = np.where(known, share, local_mean(share, known, 1))
        fine = inner(fine, DETAIL_REACH * self.scale) * np.float32(contrast)
        fine += np.float32(centre - self.level)
        return Estimate(
            blended(fine, self.single(views.band, views.window), inner(share, DETAIL_REACH - 1)),
            *(inner(image, DETAIL_REACH) for image in (known, support, scatter * contrast)),
        )

    def _composite(
        self, views: Views, window: Window, findings: SeriesFindings
    ) -> tuple[Estimate, Samples]:
        """Less the centre and in units of the contrast; and the input's samples of that window."""
        ground = views.window.grown(MARGIN).nearest_within(views.band.window)
        with _ROOM:
            found, own = self._consensus(views, ground, findings)

        def over(image: Array, wanted: Window = window) -> Array:
            """Zero beyond the ground."""
            return _part(image, ground.grown(RIM), wanted)

        known, support, scatter = map(over, (found.known, found.support, np.sqrt(found.variance)))
        centres, planes = evidence(found)
        centres, planes, own = (
            over(centres),
            over(planes, window.grown(NETWORK_MARGIN)),
            own.cut(over),
        )
        del found
        fine = self.networks.upscaler(dates_model(self.scale)).upscale(planes, known)[0]
        # Where no date has a sample, the surface goes on unsharpened.
        fine *= enlarge(known, self.scale)
        fine += enlarge(centres, self.scale)
        return Estimate(fine, known, support, scatter), own

    def _consensus(
        self, views: Views, ground: Window, findings: SeriesFindings
    ) -> tuple[Consensus, Samples]:
        _, contrast, noise, drift = findings.levels
        dates = laid_over(views, ground, self.placements, findings)
        return consensus(list(dates.values()), noise / contrast, drift / contrast), dates[THE_INPUT]

    def _check(self, samples: Sequence[Views], findings: SeriesFindings) -> Check | None:
        """Leaves dates out one at a time, and predicts what each measured from the rest."""
        centre, contrast = findings.levels[:2]
        errors, predicted = np.zeros(4), set()
        for number, views in enumerate(samples):
            dates = laid_over(views, views.window, self.placements, findings)
            own, others = dates.pop(THE_INPUT), list(dates)
            filled = gap_filled(views.band, views.window, CUBIC_REACH + 1, self.level)
            alone = [self.single(views.band, views.window), cubic(filled, self.scale)]
            scored = inner(~grow(~own.valid, SENSOR_REACH), RIM)
            for index in (others[number::CHECK_WINDOWS] or others)[:CHECK_DATES]:
                rest = replace(findings, used=[each for each in findings.used if each != index])
                results = [self.estimate(views, rest).fine, *alone]
                date = dates[index].cut(lambda image: inner(image, RIM))
                errors += prediction_errors(
                    [(result + (self.level - centre)) / contrast for result in results],
                    date._replace(valid=date.valid & scored),
                    findings.psf,
                )
                predicted.add(index)
        if not errors.all():
            return None
        fused, single, plain = (contrast * np.sqrt(errors[:3] / errors[3])).tolist()
        return Check(fused, single, plain, len(predicted))


def _part(image: Array, own: Window, wanted: Window) -> Array:
    part = np.zeros((*image.shape[:-2], wanted.height, wanted.width), image.dtype)
    if not (shared := wanted.clipped(own)).is_empty:
        part[(..., *shared.within(wanted).slices)] = image[(..., *shared.within(own).slices)]
    return part
