"""A rectangle of pixels."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from .transfer import transferable


@transferable
class Window(NamedTuple):
    """The fields are in the order of GDAL's arguments."""

    x: int
    y: int
    width: int
    height: int

    def grown(self, pixels: int) -> Window:
        return Window(
            self.x - pixels, self.y - pixels, self.width + 2 * pixels, self.height + 2 * pixels
        )

    def clipped(self, bounds: Window) -> Window:
        x, y = max(self.x, bounds.x), max(self.y, bounds.y)
        right = min(self.x + self.width, bounds.x + bounds.width)
        bottom = min(self.y + self.height, bounds.y + bounds.height)
        return Window(x, y, max(right - x, 0), max(bottom - y, 0))

    def nearest_within(self, bounds: Window) -> Window:
        """Clipped, but never to nothing: to the nearest edge's pixels if it lies outside."""
        x = min(max(self.x, bounds.x), bounds.x + bounds.width - 1)
        y = min(max(self.y, bounds.y), bounds.y + bounds.height - 1)
        right, bottom = self.x + self.width, self.y + self.height
        return Window(x, y, max(right - x, 1), max(bottom - y, 1)).clipped(bounds)

    def rims_within(self, outer: Window) -> tuple[tuple[int, int], tuple[int, int]]:
        """The pixels that `outer` has above and below it, and to its left and right."""
        left, top, width, height = self.within(outer)
        return (top, outer.height - top - height), (left, outer.width - left - width)

    def within(self, outer: Window) -> Window:
        """The same pixels, counted from the corner of `outer`."""
        return self._replace(x=self.x - outer.x, y=self.y - outer.y)

    def scaled(self, scale: int) -> Window:
        return Window(*(scale * length for length in self))

    def reduced(self, factor: int) -> Window:
        """The pixels that cover it on a grid that is `factor` times coarser."""
        x, y = self.x // factor, self.y // factor
        right, bottom = (-(-end // factor) for end in (self.x + self.width, self.y + self.height))
        return Window(x, y, right - x, bottom - y)

    def split(self, size: int) -> Iterator[Window]:
        for y in range(self.y, self.y + self.height, size):
            for x in range(self.x, self.x + self.width, size):
                yield Window(x, y, size, size).clipped(self)

    def split_evenly(self, most: int) -> Iterator[Window]:
        """Parts of nearly one size, with no sliver at the end."""
        xs, ys = (
            [start + length * part // parts for part in range(parts + 1)]
            for start, length in ((self.x, self.width), (self.y, self.height))
            for parts in [max(math.ceil(length / most), 1)]
        )
        for top, bottom in zip(ys, ys[1:]):
            for left, right in zip(xs, xs[1:]):
                yield Window(left, top, right - left, bottom - top)

    def spread(self, size: int, across: int) -> list[Window]:
        """Up to `across` x `across` squares, evenly spaced from corner to corner."""
        xs, ys = (
            sorted({start + max(length - size, 0) * n // (across - 1) for n in range(across)})
            for start, length in ((self.x, self.width), (self.y, self.height))
        )
        return [Window(x, y, size, size).clipped(self) for y in ys for x in xs]

    @property
    def is_empty(self) -> bool:
        return not (self.width and self.height)

    @property
    def corner(self) -> tuple[int, int]:
        """The first row and the first column."""
        return self.y, self.x

    @property
    def ranges(self) -> tuple[range, range]:
        """The rows and the columns."""
        return range(self.y, self.y + self.height), range(self.x, self.x + self.width)

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)
