"""How files share the cores."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

Item = TypeVar("Item")

# A result with more pixels than this has chunks enough to keep several cores busy.
MOST_SMALL_PIXELS = 25_000_000
# A large file needs up to a gigabyte, so there is not one to each core.
CORES_FOR_A_LARGE_FILE = 4
# Each lane holds models of its own in the GPU's memory.
MOST_LANES_ON_A_GPU = 4


def side_by_side(cores: int, files: int, least_each: int = 1) -> tuple[int, int]:
    """How many files are done at once, and how many cores each gets."""
    at_once = max(min(files, cores // least_each), 1)
    return at_once, cores // at_once


def huge_and_rest(sized: Sequence[tuple[Item, int]], at_once: int) -> tuple[list[Item], list[Item]]:
    """A huge file would still be running, alone, after the rest. The largest come first."""
    ordered = sorted(sized, key=lambda pair: -pair[1])
    left, count = sum(pixels for _, pixels in ordered), 0
    for _, pixels in ordered:
        if pixels * at_once <= left:
            break
        left, count = left - pixels, count + 1
    items = [item for item, _ in ordered]
    return items[:count], items[count:]
