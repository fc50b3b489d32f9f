"""Wald's protocol for a series: every date is made coarser, and the input is recovered from them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.arrays import Image, enlarge, inner
from ..core.block import Block
from ..core.window import Window
from ..numerics.holes import gap_filled
from ..numerics.placement import Placement
from ..numerics.resampling import CUBIC_REACH, SENSOR_REACH, block_means, cubic, degrade
from .findings import DateFindings, SeriesFindings
from .series import Series, Views

RATIO = 2


def sampling_phase(
    placement: Placement, found: DateFindings, around: Window, ratio: int
) -> tuple[int, int]:
    """The row and the column at which a date's coarser pixels begin.

    With it, they lie between the input's coarser pixels as the date's own lie between the input's,
    in the middle of `around`. Any other phase could flatter dates that all sampled the same points.
    """
    row, column = (middle[len(middle) // 2] // ratio * ratio for middle in around.ranges)
    centre = np.ravel(placement.centres(Window(column, row, 1, 1)))
    corner = centre + placement.jacobian @ (np.array(found.shift) - 0.5)
    down, across = np.round(corner - ratio * (corner - np.round(corner))).astype(int) % ratio
    return int(down), int(across)


def gain_one_scale_down(
    series: Series, samples: Sequence[Views], findings: SeriesFindings
) -> float | None:
    """Decibels over cubic, of the image of the input's date. None if the samples cannot tell."""
    used, level, psf = findings.used, series.level, findings.psf
    middle = samples[len(samples) // 2].window
    phases = {
        k: sampling_phase(series.placements[k], findings.dates[k], middle, RATIO) for k in used
    }
    placements = [_coarser_placement(series.placements[k], phases[k]) for k in used]
    lower, pairs = Series(placements, RATIO, series.networks, _cubic), []
    for views in samples:
        if band := _coarser(views.band, (0, 0), psf, level):
            dates = [_coarser(views.dates[k], phases[k], psf) for k in used]
            pairs.append((Views(band.window, band, dates), views.band))
    found = lower.fit([views for views, _ in pairs])
    if not found.used:
        return None
    errors = np.zeros(2)
    for views, band in pairs:
        truth = gap_filled(band, views.window.scaled(RATIO), 0, level)
        clear = enlarge(views.band.valid[0], RATIO)
        estimates = _cubic(views.band, views.window), lower.estimate(views, found).fine
        errors += [np.square(each - truth)[clear].sum(dtype=float) for each in estimates]
    return 10 * math.log10(errors[0] / errors[1]) if errors.all() else None


def _cubic(band: Block, window: Window) -> Image:
    pixels = gap_filled(band, window.grown(CUBIC_REACH), CUBIC_REACH)
    return inner(cubic(pixels, RATIO), CUBIC_REACH * RATIO)


def _coarser(
    block: Block | None, phase: tuple[int, int], psf: Sequence[float], level: float | None = None
) -> Block | None:
    """Its whole coarser pixels, which count from `phase`. One is valid if all under it are."""
    if block is None:
        return None
    moved = block.window._replace(x=block.window.x - phase[1], y=block.window.y - phase[0])
    window = moved.grown(1 - RATIO).reduced(RATIO)
    if min(window.width, window.height) < 1:
        return None
    part = replace(block, window=moved).part(window.scaled(RATIO))
    values = degrade(gap_filled(part, part.window, RATIO * (SENSOR_REACH + 1), level), RATIO, psf)
    return Block.of(values, window, block_means(part.valid[0].astype(np.float32), RATIO) > 0.99)


def _coarser_placement(placement: Placement, phase: tuple[int, int]) -> Placement:
    corner = (placement.corner - phase) / RATIO
    if placement.lattice is None:
        return replace(placement, corner=corner)
    lattice = (placement.lattice - np.reshape(phase, (2, 1, 1))) / RATIO
    return Placement(corner, placement.jacobian, lattice, placement.lattice_step / RATIO)
