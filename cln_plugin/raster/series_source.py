"""One of the many rasters of a time series, which are all read at once in bounded memory."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.block import Block
from ..core.raster_ref import Raster
from ..core.window import Window
from .source import Source

MEBIBYTE = 2**20
# Pixels that are kept for later reads: of a whole series, and at most of one of its bands.
SERIES_BYTES, BAND_BYTES = 128 * MEBIBYTE, 12 * MEBIBYTE
# The most that a stack puts in GDAL's cache at a time, unless one row of its blocks is more.
SLAB_BYTES = 32 * MEBIBYTE
# macOS lets a process open 256 files, and QGIS has each of a series' layers open too.
MOST_OPEN_FILES = 32


class Share(NamedTuple):
    """What a raster may hold on to between reads."""

    numbers: Sequence[int]  # of the bands that are read
    kept_bytes: int
    stays_open: bool


class SeriesSource(Source):
    """It keeps decoded pixels itself, because GDAL's cache holds whole strips of every band.

    A stack whose bands are interleaved is decoded once for all of them. Reads that go from left to
    right are served from one wider read.
    """

    def __init__(self, raster: Raster, extra_nodata: float | None = None) -> None:
        super().__init__(raster, extra_nodata)
        self.cache_share = math.inf
        self.share: Share | None = None  # none while its bands are examined, one at a time
        self._kept: deque[tuple[Window, dict[int, Array]]] = deque()
        self._last_read: dict[tuple[int, int], Window] = {}  # by band and first row

    def __reduce__(self) -> tuple[Any, ...]:
        return SeriesSource, (self.raster, self._extra_nodata), {"share": self.share}

    def close(self) -> None:
        with self._turn:
            self._kept.clear()
            super().close()

    def read(self, number: int, window: Window) -> Block:
        with self._turn:
            block = super().read(number, window)
            if self.share and not self.share.stays_open:
                super().close()
            elif self.share:
                self.forget_blocks()
        return block

    def _values(self, number: int, window: Window) -> Array:
        def holds(kept: tuple[Window, dict[int, Array]]) -> bool:
            return number in kept[1] and window.clipped(kept[0]) == window

        over, bands = next(filter(holds, self._kept), None) or self._decode(number, window)
        self._last_read[number, window.y] = window
        return bands[number][window.within(over).slices].copy()

    def _decode(self, number: int, window: Window) -> tuple[Window, dict[int, Array]]:
        wanted = self.share.numbers if self.share else list(self.bands)
        numbers = wanted if self._interleaved else [number]
        room = self.share.kept_bytes if self.share else SERIES_BYTES // 4
        column_bytes = window.height * self.bands[number].dtype.itemsize
        last = self._last_read.get((number, window.y), window)
        if self.share and last.x < window.x <= last.x + last.width:
            width = max(window.width, room // (column_bytes * len(wanted)))
            window = window._replace(width=width).clipped(self.grid.whole)
        room -= column_bytes * window.width * len(numbers)
        while self._kept and self._kept_bytes > room:
            self._kept.popleft()
        self._kept.append((window, self._in_slabs(numbers, window)))
        return self._kept[-1]

    @property
    def _kept_bytes(self) -> int:
        return sum(values.nbytes for _, bands in self._kept for values in bands.values())

    def _in_slabs(self, numbers: Sequence[int], window: Window) -> dict[int, Array]:
        if not self._interleaved:
            return {number: Source._values(self, number, window) for number in numbers}
        dtype = self.bands[numbers[0]].dtype
        block_width, block_height = self.dataset.GetRasterBand(numbers[0]).GetBlockSize()
        row_bytes = (window.width + block_width) * len(self.bands) * dtype.itemsize
        rows = max(SLAB_BYTES // (row_bytes * block_height), 1) * block_height
        bands = {number: np.empty((window.height, window.width), dtype) for number in numbers}
        for top in range(window.y // block_height * block_height, window.y + window.height, rows):
            slab = window._replace(y=top, height=rows).clipped(window)
            for number, values in bands.items():
                values[slab.within(window).slices] = Source._values(self, number, slab)
            self.forget_blocks()
        return bands


def share_out(bands: Sequence[tuple[SeriesSource, int]]) -> None:
    """From now on these bands, each given by its number, are read together."""
    numbers: dict[SeriesSource, set[int]] = {}
    for source, number in bands:
        numbers.setdefault(source, set()).add(number)
    each = min(SERIES_BYTES // max(len(bands), 1), BAND_BYTES)
    for index, (source, own) in enumerate(numbers.items()):
        source.close()
        source.share = Share(sorted(own), each * len(own), index < MOST_OPEN_FILES)
