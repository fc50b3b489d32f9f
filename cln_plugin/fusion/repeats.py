"""Dates that were given twice, though perhaps in another file format, unit or mask."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..core.arrays import Array
from ..core.window import Window
from .samples import RIM, Samples

# Two measurements of the same ground never correlate this well. Rounded copies do.
SAME = 1 - 5e-5
FEWEST_PIXELS, MOST_PIXELS = 16, 20_000
# The share of the smaller one's pixels that the two must have in common.
OVERLAP = 0.8


def fingerprint(date: Sequence[Samples | None], windows: Sequence[Window]) -> Array:
    """Differences between neighbouring samples, at places that are the same for every date."""
    sizes = [(each.width + 2 * RIM) * (each.height + 2 * RIM) for each in windows]
    parts = [
        np.full(size, np.nan, np.float32)
        if samples is None
        else np.diff(np.where(samples.valid, samples.values, np.nan).ravel(), append=np.nan)
        for samples, size in zip(date, sizes)
    ]
    return np.concatenate(parts)[:: sum(sizes) // MOST_PIXELS | 1].astype(np.float64)


def repeats(fingerprints: Sequence[Array]) -> list[int | None]:
    """For each date, the first that is the same as it, if one comes before it."""
    stack = np.stack(fingerprints)
    valid, values = np.isfinite(stack).astype(np.float64), np.nan_to_num(stack)
    common, energy = valid @ valid.T, values**2 @ valid.T
    counts = common.diagonal()
    enough = common >= np.maximum(OVERLAP * np.minimum.outer(counts, counts), FEWEST_PIXELS)
    same = enough & (values @ values.T > SAME * np.sqrt(energy * energy.T)) & (energy > 0)
    found: list[int | None] = []
    for row in same:
        kept = (other for other, first in enumerate(found) if first is None and row[other])
        found.append(next(kept, None))
    return found
