"""The output GeoTIFF."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import numpy as np
from osgeo import gdal, gdal_array

from ..arrays import Array
from ..errors import OptionError, OutputError
from ..staging import staged
from .encoding import Encoding
from .gdal_errors import gdal_errors
from .grid import Grid
from ..window import Window
from .source import Band, Source

EXTENSIONS = ("tif", "tiff")
BLOCK = 256
# What GDAL and QGIS keep beside a raster, and would show in place of the new one's pixels.
SIDECARS = (".aux.xml", ".ovr", ".ovr.aux.xml", ".msk", ".msk.ovr")
# Items that describe the input's pixels or storage, and would be false of the output.
OUTDATED_ITEM = re.compile(r"STATISTICS_|TIFFTAG_(M..SAMPLEVALUE|.RESOLUTION)|NODATA_VALUES|_FillValue|CLN_")


def check_target(path: Path, inputs: Iterable[Path]) -> None:
    if path.suffix.lower()[1:] not in EXTENSIONS:
        raise OutputError(f"The output is a GeoTIFF, so {path.name} must end in .tif.")
    if path.exists() and any(file.exists() and path.samefile(file) for file in inputs):
        raise OutputError(f"{path.name} is one of the inputs. Give the output another name.")


def creation_options(encoding: Encoding, chosen: str = "") -> list[str]:
    """GDAL's options: ours, overridden by the user's KEY=VALUE pairs."""
    given = {}
    for pair in filter(None, re.split(r"[|;,\s]+", chosen)):
        key, equals, value = pair.partition("=")
        if not (key and equals):
            raise OptionError(
                f"The creation option {pair} is not KEY=VALUE. Write, say, COMPRESS=ZSTD|ZSTD_LEVEL=3."
            )
        given[key.upper()] = value
    options = {
        "TILED": "YES",
        "INTERLEAVE": "BAND",
        "COMPRESS": "DEFLATE",
        "BIGTIFF": "IF_SAFER",
        "NUM_THREADS": "ALL_CPUS",
    }
    if given.get("COMPRESS", "DEFLATE").upper() in ("DEFLATE", "LZW", "ZSTD"):
        options["PREDICTOR"] = "3" if encoding.dtype.kind == "f" else "2"
        if encoding.dtype.kind != "f" and encoding.dtype.itemsize == 8:
            del options["PREDICTOR"]  # older GDALs have none for 64-bit integers
    if encoding.dtype == np.int8 and not hasattr(gdal, "GDT_Int8"):
        options["PIXELTYPE"] = "SIGNEDBYTE"
    return [f"{key}={value}" for key, value in {**options, **given}.items()]


class Output:
    """A GeoTIFF that is being written, a window at a time, left to right and top to bottom."""

    def __init__(self, path: Path, grid: Grid, count: int, encoding: Encoding, options: list[str]) -> None:
        self._name = path.name
        self._encoding = encoding
        if not any(option.startswith("SPARSE_OK=") for option in options):
            # Every block is written as usual, but a cancel does not wait for the rest to be filled.
            options = [*options, "SPARSE_OK=YES", "@WRITE_EMPTY_TILES_SYNCHRONOUSLY=YES"]
        data_type = gdal_array.NumericTypeCodeToGDALTypeCode(encoding.dtype.type)
        cure = "Check the creation options, and that the disk has room."
        with gdal_errors(OutputError, f"Cannot create {path.name}", cure, level=gdal.CE_Warning):
            self._dataset = gdal.GetDriverByName("GTiff").Create(
                str(path), grid.width, grid.height, count, data_type, options
            )
        self._grid = grid
        self._planar = "INTERLEAVE=BAND" in options

    def describe(self, source: Source, bands: Sequence[Band], provenance: Mapping[str, str]) -> None:
        """Say of each band all that the input said of it."""
        with self._writing():
            self._dataset.SetMetadata({**_lasting(source.dataset.GetMetadata()), **provenance})
            self._grid.describe_to(self._dataset)
            for number, band in enumerate(bands, 1):
                old, new = source.dataset.GetRasterBand(band.number), self._dataset.GetRasterBand(number)
                new.SetDescription(old.GetDescription())
                new.SetUnitType(old.GetUnitType())
                new.SetColorInterpretation(old.GetColorInterpretation())
                for domain in ("", "IMAGERY"):
                    new.SetMetadata(_lasting(old.GetMetadata(domain)), domain)
                if old.GetScale() not in (None, 1) or old.GetOffset():
                    new.SetScale(1 if old.GetScale() is None else old.GetScale())
                    new.SetOffset(old.GetOffset() or 0)
                if self._encoding.nodata is not None:
                    new.SetNoDataValue(self._encoding.dtype.type(self._encoding.nodata).item())

    def write(self, number: int, window: Window, stored: Array) -> None:
        with self._writing():
            band = self._dataset.GetRasterBand(number)
            band.WriteRaster(*window, memoryview(np.ascontiguousarray(stored)).cast("B"))
            # Flushing keeps memory flat, but a block flushed half done is stored twice.
            right = window.x + window.width
            if right == self._grid.width or right % band.GetBlockSize()[0] == 0:
                if self._planar:
                    band.FlushCache()
                elif number == self._dataset.RasterCount:
                    for each in range(1, number + 1):
                        self._dataset.GetRasterBand(each).FlushCache()

    def close(self) -> None:
        with self._writing():
            try:
                self._dataset.FlushCache()
            finally:
                self._dataset = None

    def _writing(self) -> AbstractContextManager[None]:
        return gdal_errors(OutputError, f"Cannot write {self._name}", "Check that the disk has room.")


@contextmanager
def create_output(
    path: Path, grid: Grid, count: int, encoding: Encoding, options: list[str]
) -> Iterator[Output]:
    """An output that appears at `path` only if the block succeeds."""
    with staged(path, [path.with_name(path.name + ending) for ending in SIDECARS]) as draft:
        output = Output(draft, grid, count, encoding, options)
        try:
            yield output
        except BaseException:
            with suppress(OutputError):  # the first failure is the one to report
                output.close()
            raise
        output.close()


def _lasting(metadata: Mapping[str, str] | None) -> dict[str, str]:
    return {key: text for key, text in (metadata or {}).items() if not OUTDATED_ITEM.match(key)}
