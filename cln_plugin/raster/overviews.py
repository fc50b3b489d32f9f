"""Reduced copies of an output, made as it is written, so that it draws at once when zoomed out."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..core.arrays import Array, Mask, as_floats
from ..core.window import Window

# A half-size copy would add a quarter to the time and the file, and save little drawing.
FIRST_FACTOR = 4
LARGEST_WITHOUT = 2048
SMALLEST = 256


def overview_factors(width: int, height: int) -> list[int]:
    if max(width, height) <= LARGEST_WITHOUT:
        return []
    factors = [FIRST_FACTOR]
    while max(width, height) / factors[-1] > SMALLEST and factors[-1] < 512:
        factors.append(2 * factors[-1])
    return factors


def reduced(
    values: Array, valid: Mask | None, window: Window, sizes: list[tuple[int, int]], average: bool
) -> Iterator[tuple[Window, Array, Mask | None]]:
    """A window's part of each overview. `sizes` are heights and widths, the full raster's first.

    An overview's pixel belongs to the window that holds its middle, and is made from that alone.
    """
    totals = values if valid is None else np.where(valid, values, 0)
    counts = None if valid is None else valid.astype(np.float32)
    for larger, smaller in zip(sizes, sizes[1:]):
        y, rows = _cells(window.y, window.height, larger[0], smaller[0])
        x, columns = _cells(window.x, window.width, larger[1], smaller[1])
        if not (rows.size and columns.size):
            return
        window = Window(x, y, len(columns), len(rows))
        totals = _means(totals, rows, columns) if average else totals[np.ix_(rows, columns)]
        if counts is None:
            yield window, totals, None
        else:
            counts = _means(counts, rows, columns) if average else counts[np.ix_(rows, columns)]
            yield window, totals / np.maximum(counts, 1e-9), counts > 0


def _cells(start: int, length: int, larger: int, smaller: int) -> tuple[int, Array]:
    """The first overview pixel in a span, and where in the span each of them starts."""
    first, end = (
        -((larger - 2 * edge * smaller) // (2 * larger)) for edge in (start, start + length)
    )
    starts = np.rint(np.arange(first, end) * (larger / smaller)).astype(int) - start
    return first, starts.clip(0, length - 1)


def _means(image: Array, rows: Array, columns: Array) -> Array:
    terms = 1
    for axis, starts in enumerate((rows, columns)):
        lengths = np.diff(starts, append=image.shape[axis]).clip(1)
        longest = int(min(lengths.max(), FIRST_FACTOR))
        total = as_floats(image.take(starts, axis))
        for step in range(1, longest):
            # A short cell counts its last row again, which saves masking every row.
            within = np.minimum(step, lengths - 1)
            total += image.take(starts + within, axis)
        image, terms = total, terms * longest
    return image / terms
