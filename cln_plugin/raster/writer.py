"""The output GeoTIFF."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import numpy as np
from osgeo import gdal, gdal_array

from ..core.arrays import Array, as_floats
from ..core.block import Block
from ..core.errors import OutputError
from ..core.feedback import Feedback
from ..core.staging import explained, set_aside
from ..core.window import Window
from ..numerics.encoding import Encoding
from .gdal_errors import gdal_errors
from .grid import Grid
from .header import Header
from .overviews import overview_factors, reduced

MOST_CACHED_PIXELS = 10_000_000  # of an overview
DISK_CURE = "Check that the disk has room."


class Writer:
    """A GeoTIFF that is being written, a window at a time, left to right and top to bottom."""

    def __init__(
        self,
        draft: Path,
        name: str,
        grid: Grid,
        count: int,
        encoding: Encoding,
        options: Mapping[str, str],
    ) -> None:
        self._name, self._grid, self._encoding = name, grid, encoding
        self._planar = options["INTERLEAVE"].upper() == "BAND"
        if "SPARSE_OK" not in options:
            # Every block is written as usual, but a cancel does not wait for the rest to be filled.
            options = {**options, "SPARSE_OK": "YES", "@WRITE_EMPTY_TILES_SYNCHRONOUSLY": "YES"}
        data_type = gdal_array.NumericTypeCodeToGDALTypeCode(encoding.dtype.type)
        cure = "Check the creation options, and that the disk has room."
        with gdal_errors(OutputError, f"Cannot create {name}", cure, level=gdal.CE_Warning):
            self._dataset = gdal.GetDriverByName("GTiff").Create(
                str(draft), grid.width, grid.height, count, data_type, _listed(options)
            )

    def begin(self, header: Header) -> None:
        """Call it once, before the first write."""
        with self._writing():
            header.describe_to(self._dataset)
            self._grid.describe_to(self._dataset)
            # Overviews inherit the nodata, but GDAL 3.6 spoils the file if that is a 64-bit integer.
            inherited = self._encoding.dtype not in (np.int64, np.uint64)
            if inherited:
                self._declare_nodata()
            if factors := overview_factors(self._grid.width, self._grid.height):
                self._dataset.BuildOverviews("NONE", factors)
            if not inherited:
                self._declare_nodata()

    def write(self, number: int, block: Block, classes: bool = False) -> None:
        """Write one band's encoded values. `classes` are flags, which are neither averaged nor nudged."""
        window, stored, present = block.window, block.values[0], block.present[0]
        valid = None if present.all() else present
        with self._writing():
            band = self._dataset.GetRasterBand(number)
            overviews = [band.GetOverview(level) for level in range(band.GetOverviewCount())]
            sizes = [(level.YSize, level.XSize) for level in (band, *overviews)]
            parts = reduced(stored, valid, window, sizes, not classes)
            for overview, (part, values, known) in zip(overviews, parts):
                _write(overview, part, self._encoding.encode(as_floats(values), known, classes))
            _write(band, window, stored)
            self._flush(number, window)

    def close(self) -> None:
        with self._writing():
            dataset, self._dataset = self._dataset, None
            # Left to the garbage collector, a failure to write the last blocks would go unseen.
            try:
                dataset.FlushCache()
            finally:
                getattr(gdal.Dataset, "Close", gdal.Dataset.__swig_destroy__)(dataset)

    def _declare_nodata(self) -> None:
        if self._encoding.nodata is not None:
            nodata = self._encoding.dtype.type(self._encoding.nodata).item()
            for number in range(1, self._dataset.RasterCount + 1):
                self._dataset.GetRasterBand(number).SetNoDataValue(nodata)

    def _flush(self, number: int, window: Window) -> None:
        """Flushing keeps memory flat, but a block that is flushed half done is stored twice."""
        if not (self._planar or number == self._dataset.RasterCount):
            return
        right = window.x + window.width
        for each in [number] if self._planar else range(1, number + 1):
            band = self._dataset.GetRasterBand(each)
            if right == self._grid.width or right % band.GetBlockSize()[0] == 0:
                band.FlushCache()
            for level in range(band.GetOverviewCount() if right == self._grid.width else 0):
                overview = band.GetOverview(level)
                if level == 0 or overview.XSize * overview.YSize > MOST_CACHED_PIXELS:
                    overview.FlushCache()

    def _writing(self) -> AbstractContextManager[None]:
        return gdal_errors(OutputError, f"Cannot write {self._name}", DISK_CURE)


@contextmanager
def closing(writer: Writer) -> Iterator[Writer]:
    try:
        yield writer
    except BaseException:
        with suppress(OutputError):  # the first failure is the one to report
            writer.close()
        raise
    writer.close()


def make_cloud_optimized(
    draft: Path, name: str, options: Mapping[str, str], feedback: Feedback
) -> None:
    """Lay a finished GeoTIFF out again, overviews first."""
    feedback.status("Making it cloud optimized")
    with explained(Path(name)):
        plain = set_aside(draft)
    chosen = {key: options[key] for key in ("COMPRESS", "BIGTIFF", "NUM_THREADS")}
    chosen["PREDICTOR"] = "NO" if options.get("PREDICTOR", "1") == "1" else "YES"
    if level := options.get("ZLEVEL") or options.get("ZSTD_LEVEL"):
        chosen["LEVEL"] = level
    source = gdal.Open(str(plain))

    def go_on(_done: float, _text: str, _data: object) -> bool:
        source.FlushCache()  # or every block read would stay in QGIS's cache
        return not feedback.is_cancelled()

    try:
        with gdal_errors(OutputError, f"Cannot write {name}", DISK_CURE):
            options_list = _listed({**chosen, "RESAMPLING": "AVERAGE", "BLOCKSIZE": "256"})
            gdal.GetDriverByName("COG").CreateCopy(
                str(draft), source, options=options_list, callback=go_on
            )
    finally:
        source = None
        feedback.stop_if_cancelled()


def _write(band: gdal.Band, window: Window, stored: Array) -> None:
    band.WriteRaster(*window, np.ascontiguousarray(stored).reshape(-1).view(np.uint8).data)


def _listed(options: Mapping[str, str]) -> list[str]:
    return [f"{key}={value}" for key, value in options.items()]
