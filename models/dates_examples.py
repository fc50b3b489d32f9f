"""What the networks of several dates learn from: real PROBA-V and MODIS series, and simulated ones."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from ..benchmarks.arrays import Arrays, resize
from ..benchmarks.dates_on_arrays import (
    SAME_GRID,
    modis_series,
    probav_series,
    sample_views,
    whole_views,
)
from ..benchmarks.dates_simulation import Conditions, grounds, reprojected, simulate, square_of
from ..benchmarks.scores import filled
from ..cln_plugin.core.arrays import Array, Image, enlarge, inner
from ..cln_plugin.core.choices import SCALES
from ..cln_plugin.fusion.consensus import Consensus, consensus
from ..cln_plugin.fusion.evidence import evidence
from ..cln_plugin.fusion.filters import local_mean
from ..cln_plugin.fusion.matching import match_dates
from ..cln_plugin.fusion.overlay import laid_over
from ..cln_plugin.fusion.samples import RIM
from ..cln_plugin.numerics.placement import Placement
from ..cln_plugin.numerics.resampling import cubic, degrade

PROBAV_PSF, MODIS_PSF = 0.55, 0.55
# Registering and matching a truth hides some of the doubt about it, so only this share of its detail
# is taught. It scored best on the training split.
REAL_DETAIL = 0.9
PROBAV_DRAWS, SIMULATED = 18, 700
THERMAL_SHARE, GRIDDED_SHARE = 0.4, 0.35
# Of the PROBA-V series, this share has its other dates resampled, as users' often are.
REPROJECTED_SHARE, BILINEAR_SHARE = 0.2, 0.35
# A frame can be the input if this share of it is clear.
CLEAR = 0.85
INVERTED_SHARE = 0.3


class Example(NamedTuple):
    found: Consensus
    corrections: list[Array]  # for each scale, what the network should give; NaN if it is unknown

    def patch(self, size: int, random: Generator) -> tuple[Image, list[Array]]:
        """The planes and the corrections of a square, flipped and turned, and perhaps inverted."""
        y, x = random.integers(0, np.array(self.found.known.shape) - size + 1)
        down, across, turned = random.choice([-1, 1], 3)

        def cut(image: Array) -> Array:
            scale, extra = divmod(len(image), len(self.found.known))  # nodes have one row more
            part = image[y * scale :, x * scale :][: size * scale + extra, : size * scale + extra]
            return part[::down, ::across].T if turned < 0 else part[::down, ::across]

        sign = -1 if random.random() < INVERTED_SHARE else 1
        found = Consensus(*map(cut, self.found))
        found = found._replace(nodes=sign * found.nodes, residuals=sign * found.residuals)
        return evidence(found)[1], [sign * cut(each).astype("f4") for each in self.corrections]


def probav_examples(corpus: Arrays, random: Generator) -> Iterator[Example]:
    """Each has another frame for its input, and another choice of the rest: half have nearly all."""
    for series in probav_series(corpus):
        clear = np.flatnonzero(np.isfinite(series.frames).mean(axis=(1, 2)) >= CLEAR)
        for draw in range(PROBAV_DRAWS):
            first = random.choice(clear) if clear.size else 0
            others = random.permutation(np.delete(np.arange(len(series.frames)), first))
            count = len(others) * random.uniform(0.65, 1.1) if draw % 2 else 10 ** random.random()
            frames = [series.frames[each] for each in (first, *others[: int(count)])]
            placements = [SAME_GRID] * (len(frames) - 1)
            if random.random() < REPROJECTED_SHARE:
                order = int(random.random() < BILINEAR_SHARE)
                for number, frame in enumerate(frames[1:]):
                    frames[1 + number], placements[number] = reprojected(frame, order, random)
            yield from _real_example(_consensus(frames, placements), series.truth, PROBAV_PSF)


def modis_examples(corpus: Arrays) -> Iterator[Example]:
    """Short series of real temperatures, which were gridded by nearest neighbour."""
    for _, frames, _, truth in modis_series(corpus):
        pairs = [[frames[0], other] for other in frames[1:] if len(frames) > 2]
        for chosen in (list(frames), *pairs):
            yield from _real_example(_consensus(chosen), truth, MODIS_PSF)


def simulated_examples(corpus: Arrays, random: Generator) -> Iterator[Example]:
    sources = grounds(corpus, thermal=False), grounds(corpus, thermal=True)
    for _ in range(SIMULATED):
        scenes = sources[random.random() < THERMAL_SHARE]
        ground = square_of(scenes[random.integers(len(scenes))], random)
        conditions = Conditions(
            psf=random.uniform(0.3, 0.6),
            psf_variation=random.uniform(0, 0.15),
            noise=0.01 * 50 ** random.random(),
            shift=random.choice([0.05, 0.2, 0.4, 1, 1]),
            weather=random.uniform(0, 1) ** 2,
            growth=0.6 * random.uniform(0, 1) ** 2,
            harvests=random.uniform(0, 0.06),
            cloud=random.uniform(0, 0.2),
            gridded=random.random() < GRIDDED_SHARE,
        )
        count = 1 + int(45 ** random.random() ** 1.3)
        dates = simulate(ground, count, conditions, random, typical=True)
        if ground.std() > 0:
            yield _example(_consensus([date.image for date in dates]), ground, conditions.psf)


def _consensus(images: Sequence[Image], placements: Sequence[Placement] = ()) -> Consensus:
    views, placements = whole_views(images), placements or [SAME_GRID] * (len(images) - 1)
    findings = match_dates(sample_views(views, placements), placements)
    dates = laid_over(views, views.window, placements, findings)
    _, contrast, noise, drift = findings.levels
    return consensus(list(dates.values()), noise / contrast, drift / contrast)


def _real_example(found: Consensus, truth: Image, psf: float) -> Iterator[Example]:
    """A real truth is up to a coarse pixel out of register. If it cannot be registered, it gives none."""
    centres = inner(np.where(found.known, evidence(found)[0], np.float32("nan")), RIM)
    scale = len(truth) // len(centres)
    views = whole_views([centres, _seen(truth, scale, psf)])
    (date,) = match_dates(sample_views(views, [SAME_GRID]), [SAME_GRID]).dates
    if date.shifts is not None:
        shifts = [cubic(axis.astype("f4"), scale) for axis in date.shifts.over(views.window)]
        places = np.indices(truth.shape) + scale * np.array(shifts)
        known = ndimage.map_coordinates(np.isfinite(truth).astype("f4"), places, order=1) > 0.99
        moved = ndimage.map_coordinates(filled(truth - np.nanmean(truth)), places, mode="nearest")
        yield _example(found, np.where(known, moved, np.float32("nan")), psf, REAL_DETAIL)


def _seen(truth: Image, scale: int, psf: float) -> Image:
    whole = degrade(np.isfinite(truth).astype("f4"), scale, (psf, psf)) > 0.9
    return np.where(whole, degrade(filled(truth), scale, (psf, psf)), np.float32("nan"))


def _example(found: Consensus, truth: Image, psf: float, detail: float = 1.0) -> Example:
    """The truth takes the consensus's brightness and contrast, which no network should change."""
    centres = evidence(found)[0]
    scale = len(truth) // (len(centres) - 2 * RIM)
    truth = truth - np.nanmean(truth)
    seen = np.pad(_seen(truth, scale, psf), RIM, constant_values=np.nan)
    both, seen = found.known & np.isfinite(seen), np.nan_to_num(seen)
    ours, theirs = (
        (local_mean(image, both, 3) - local_mean(image, both, 7))[both] for image in (centres, seen)
    )
    gain = np.abs(ours).sum() / np.abs(theirs).sum()
    slow = np.where(both, local_mean(centres - gain * seen, both, 3), np.float32("nan"))
    corrections = []
    for wanted in SCALES:
        fine = truth if wanted == scale else resize(truth, wanted / scale)
        fine = gain * np.pad(fine, RIM * wanted, constant_values=np.nan)
        fine += cubic(filled(slow), wanted) - enlarge(np.where(both, centres, slow), wanted)
        plain = cubic(centres, wanted) - enlarge(centres, wanted)
        corrections.append((plain + detail * (fine - plain)).astype(np.float16))
    return Example(found, corrections)
