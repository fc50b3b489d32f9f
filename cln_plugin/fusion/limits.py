"""What fusion needs of its callers, and what it can take. Lengths are in the input's pixels."""

from __future__ import annotations

import math

from ..core.window import Window

# How far each step looks. The tests of chunks hold them true.
CONSENSUS_REACH, NETWORK_MARGIN, DETAIL_REACH = 28, 8, 14
MARGIN = CONSENSUS_REACH + NETWORK_MARGIN + DETAIL_REACH
# How far a date may lie from where its georeferencing puts it.
MOST_SHIFT = 12
# The least and the greatest width of a date's pixels.
PIXEL_RATIOS = (0.45, 2.2)

SAMPLE_SIZE, MOST_SAMPLES_ACROSS = 64, 8
# These many pixels of all the dates together are held at once.
SAMPLE_PIXELS, CHUNK_PIXELS = 18_000_000, 5_000_000
LARGEST_CHUNK = 512


def sampling(whole: Window, count: int) -> tuple[int, int]:
    """The size of the sample windows, and how many lie along each side, for `count` other dates."""
    affordable = math.isqrt(SAMPLE_PIXELS // (count + 1)) // (SAMPLE_SIZE + 2 * MOST_SHIFT)
    needed = math.ceil(max(whole.width, whole.height) / SAMPLE_SIZE)
    return SAMPLE_SIZE, max(min(needed, affordable, MOST_SAMPLES_ACROSS), 2)


def chunk_side(count: int) -> int:
    """The widest chunk that keeps memory bounded, with `count` other dates."""
    return min(math.isqrt(CHUNK_PIXELS // (count + 1)) - 2 * MARGIN, LARGEST_CHUNK)
