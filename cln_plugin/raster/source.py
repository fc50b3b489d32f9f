"""An input raster: its bands, and its pixels together with which of them are real."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from osgeo import gdal

from ..arrays import Array, Mask
from ..errors import InputError, OptionError
from ..window import Window
from .gdal_errors import gdal_errors
from .grid import Grid

# Nothing is measured in numbers this large: they are fill, declared or not.
LARGEST_MEASUREMENT = 1e30
# GDAL's block cache belongs to QGIS and may be gigabytes, so we empty our share of it.
CACHE_BYTES = 128 * 2**20
SAMPLE_WINDOWS = 4
SAMPLE_SIZE = 64
QUALITY_BAND = re.compile(
    r"^(\w*_)?(B?QA|QC|SCL|MSK)(?![A-Z])\w*$|^(C?F|DATA.?|CLOUD.?)?MASK$|^QUALITY", re.IGNORECASE
)
QUALITY_FILE = re.compile(r"(^|_)(QA_PIXEL|QA_RADSAT|BQA|QA60|SCL(_\d\dm)?)\.\w+ ", re.IGNORECASE)


@dataclass(frozen=True)
class Raster:
    """Anything that GDAL opens, with what the user has said about it that the file does not."""

    uri: str
    name: str = ""
    crs: str = ""  # WKT
    nodata_ranges: Mapping[int, Sequence[tuple[float, float]]] = field(default_factory=dict)
    nodata_switched_off: frozenset[int] = frozenset()  # bands whose declared nodata is data

    @property
    def label(self) -> str:
        """A name for messages and reports, with no folder, password or access token in it."""
        return _without_secrets(self.name) or _without_secrets(self.uri, last_part=True)


class Pixels(NamedTuple):
    values: Array
    valid: Mask


@dataclass(frozen=True)
class Band:
    number: int
    dtype: np.dtype[Any]
    nodata: float | None
    missing_ranges: tuple[tuple[float, float], ...]
    has_mask: bool
    is_alpha: bool
    is_quality: bool  # flags or classes, which are carried over and not sharpened

    @property
    def is_flags(self) -> bool:
        return self.is_alpha or self.is_quality


class Source:
    """An open raster. One thread at a time may use it."""

    def __init__(self, raster: Raster, extra_nodata: float | None = None) -> None:
        self.label = raster.label
        self.names = f"{_without_secrets(raster.uri, last_part=True)} {self.label}"
        self.dataset = _open(raster)
        self.grid = Grid.of(self.dataset, raster.crs)
        self.bands = {
            number: self._describe(number, raster, extra_nodata)
            for number in range(1, self.dataset.RasterCount + 1)
        }
        self._alphas = [band for band in self.bands.values() if band.is_alpha]
        self._interleaved = self.dataset.GetMetadataItem("INTERLEAVE", "IMAGE_STRUCTURE") == "PIXEL"
        self._cached_bytes = 0

    @property
    def files(self) -> list[Path]:
        """All that it reads, through any depth of virtual rasters."""
        names = list(self.dataset.GetFileList() or ())
        for name in names:
            if name.lower().endswith(".vrt") and name != self.dataset.GetDescription():
                names += [
                    inner for inner in _open(Raster(name)).GetFileList() if inner not in names
                ]
        return list(map(Path, names))

    def measurements(self, numbers: Sequence[int] = ()) -> list[Band]:
        """The chosen bands, or all, having checked that they hold quantities."""
        for number in numbers or self.bands:
            if number not in self.bands:
                raise OptionError(
                    f"{self.label} has no band {number}. Choose from 1 to {len(self.bands)}."
                )
            if self.bands[number].dtype.kind == "c":
                raise InputError(
                    f"Band {number} of {self.label} holds complex numbers. "
                    "Convert it to amplitude or intensity first."
                )
            band = self.dataset.GetRasterBand(number)
            is_carried = self.bands[number].is_quality and len(self.bands) > 1
            if not is_carried and (
                band.GetColorTable() or band.GetCategoryNames() or _has_classes(band)
            ):
                raise InputError(
                    f"Band {number} of {self.label} has a palette or categories, so its values are "
                    "classes, and values between them mean nothing. Resample it by nearest "
                    "neighbour instead, or remove the palette if it does hold measurements."
                )
        return [self.bands[number] for number in numbers or self.bands]

    def has_masks(self, bands: Sequence[Band]) -> bool:
        """Whether anything but a band's own values can mark its pixels as missing."""
        return bool(self._alphas) or any(band.has_mask for band in bands)

    def read(self, band: Band, window: Window) -> Pixels:
        """The pixels of a window that lies inside the raster."""
        stored = self.dataset.GetRasterBand(band.number)
        values = self._read(stored, window)
        valid = np.ones(values.shape, bool)
        if band.is_alpha:
            return Pixels(values, valid)
        if values.dtype.kind == "f":
            valid &= np.abs(values) < min(LARGEST_MEASUREMENT, float(np.finfo(values.dtype).max))
        for low, high in band.missing_ranges:
            valid &= (values < low) | (values > high)
        if band.has_mask:
            valid &= self._read(stored.GetMaskBand(), window) > 0
        for alpha in self._alphas:
            valid &= self._read(self.dataset.GetRasterBand(alpha.number), window) > 0
        return Pixels(values, valid)

    def sample_windows(self) -> list[Window]:
        """Small windows spread over the whole raster, always the same ones."""
        ys, xs = (
            np.unique(
                np.linspace(0, max(size - SAMPLE_SIZE, 0), SAMPLE_WINDOWS).astype(int)
            ).tolist()
            for size in (self.grid.height, self.grid.width)
        )
        return [
            Window(x, y, SAMPLE_SIZE, SAMPLE_SIZE).clipped(self.grid.whole) for y in ys for x in xs
        ]

    def sample(self, band: Band) -> list[Pixels]:
        return [self.read(band, window) for window in self.sample_windows()]

    def sample_values(self, band: Band) -> Array:
        return np.concatenate([values[valid] for values, valid in self.sample(band)])

    def _read(self, band: gdal.Band, window: Window) -> Array:
        cure = "The file may be cut short or damaged: copy or download it again."
        with gdal_errors(InputError, f"Cannot read {self.label}", cure):
            values: Array = band.ReadAsArray(*window)
        self._cached_bytes += values.nbytes * (len(self.bands) if self._interleaved else 1)
        if self._cached_bytes > CACHE_BYTES:
            self.dataset.FlushCache()
            self._cached_bytes = 0
        return values

    def _describe(self, number: int, raster: Raster, extra_nodata: float | None) -> Band:
        band = self.dataset.GetRasterBand(number)
        nodata = None if number in raster.nodata_switched_off else band.GetNoDataValue()
        singles = [n for n in (nodata, extra_nodata) if n is not None and not math.isnan(n)]
        ranges = [*raster.nodata_ranges.get(number, ()), *((n, n) for n in singles)]
        dtype = _dtype(band)
        if dtype.kind == "f":
            with np.errstate(over="ignore"):  # -9999.9 must equal its float32 self
                ranges = [(dtype.type(low), dtype.type(high)) for low, high in ranges]
        flags = band.GetMaskFlags()
        return Band(
            number,
            dtype,
            nodata,
            tuple(ranges),
            has_mask=not (
                flags & (gdal.GMF_ALL_VALID | gdal.GMF_ALPHA) or flags == gdal.GMF_NODATA
            ),
            is_alpha=band.GetColorInterpretation() == gdal.GCI_AlphaBand,
            is_quality=bool(
                QUALITY_BAND.search(band.GetDescription())
                or (self.dataset.RasterCount == 1 and QUALITY_FILE.search(self.names))
            ),
        )


def _without_secrets(text: str, last_part: bool = False) -> str:
    """QGIS names a layer after its source when it is given no name, so names are cleaned too."""
    text = re.sub(
        r"\?\S*=.*|\b(password|pwd|token|secret)=('[^']*'|\S*)|[^/\s]*:[^/\s]*@",
        "",
        text,
        flags=re.IGNORECASE,
    )
    return (re.split(r"[/\\]", text)[-1] if last_part else text).strip()


def _dtype(band: gdal.Band) -> np.dtype[Any]:
    # Before GDAL 3.7, signed bytes are a note on an unsigned type.
    if band.DataType == gdal.GDT_Byte and not hasattr(gdal, "GDT_Int8"):
        signed = band.GetMetadataItem("PIXELTYPE", "IMAGE_STRUCTURE") == "SIGNEDBYTE"
        return np.dtype("int8" if signed else "uint8")
    name = gdal.GetDataTypeName(band.DataType).lower()
    return np.dtype("complex64" if name[0] == "c" else name.replace("byte", "uint8"))


def _has_classes(band: gdal.Band) -> bool:
    """Whether its attribute table names its values. A mere histogram does not."""
    table = band.GetDefaultRAT()
    columns = range(table.GetColumnCount()) if table else ()
    return any(table.GetTypeOfCol(column) == gdal.GFT_String for column in columns)


def _open(raster: Raster) -> gdal.Dataset:
    cure = "Check that the file exists and is a raster that QGIS can draw."
    # Drivers that do not take a file may complain, so only the outcome counts.
    with gdal_errors(InputError, f"Cannot open {raster.label}", cure, level=gdal.CE_Fatal):
        dataset = gdal.OpenEx(raster.uri, gdal.OF_RASTER | gdal.OF_VERBOSE_ERROR)
        if dataset is None:
            raise RuntimeError("it is not a raster")
    if not dataset.RasterCount:
        parts = ", ".join(uri.rpartition(":")[2] for uri, _ in dataset.GetSubDatasets()[:8])
        raise InputError(
            f"{raster.label} is a container of rasters ({parts}). "
            "Add one of them to QGIS as a layer, and choose that."
        )
    return dataset
