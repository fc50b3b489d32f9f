"""An input raster: its bands, and its pixels together with which of them are real."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal

from ..core.arrays import Array
from ..core.block import Block
from ..core.errors import InputError, OptionError
from ..core.raster_ref import Raster
from ..core.source_names import file_name
from ..core.window import Window
from .bands import Band, dtype_of
from .gdal_errors import gdal_errors
from .grid import Grid
from .metadata import Items
from .names import band_file, files_behind, layer_names

# Nothing is measured in numbers this large: they are fill, declared or not.
LARGEST_MEASUREMENT = 1e30
# GDAL's block cache belongs to QGIS and may be gigabytes, so we empty our share of it.
CACHE_BYTES = 128 * 2**20


class Source:
    """It pickles as its name, and opens its file again when it must. Threads may share it."""

    def __init__(self, raster: Raster, extra_nodata: float | None = None) -> None:
        self.raster, self._extra_nodata = raster, extra_nodata
        self._turn = threading.RLock()
        self.label = raster.label
        self.names = f"{file_name(raster.uri)} {self.label}"
        self.grid = Grid.of(self.dataset, raster.crs)
        if not self.grid.is_placed and self.dataset.GetMetadata("GEOLOCATION"):
            raise InputError(
                f"{self.label} is a swath, placed by arrays of longitude and latitude. "
                "Put it on a grid first, with Warp (reproject)."
            )
        items = Items.of(self.dataset)
        self.bands = {
            number: self._describe(number, raster, extra_nodata, items)
            for number in range(1, self.dataset.RasterCount + 1)
        }
        self._alphas = [band for band in self.bands.values() if band.is_alpha]
        self._interleaved = self.dataset.GetMetadataItem("INTERLEAVE", "IMAGE_STRUCTURE") == "PIXEL"
        self._cached_bytes = 0
        self.cache_share = 1.0  # less for one of several rasters that are read together

    def __reduce__(self) -> tuple[Any, ...]:
        return Source, (self.raster, self._extra_nodata)

    @cached_property
    def dataset(self) -> gdal.Dataset:
        return _open(self.raster)

    def close(self) -> None:
        """Until the next read. A training run may be given more files than can be open at once."""
        with self._turn:
            vars(self).pop("dataset", None)

    @cached_property
    def files(self) -> list[Path]:
        """All on this machine that it reads."""
        return list(map(Path, files_behind(self.raster.uri, self.dataset)))

    @property
    def is_our_output(self) -> bool:
        return "CLN_PROCESSING" in (self.dataset.GetMetadata() or {})

    def measurements(self, numbers: Sequence[int] = ()) -> list[Band]:
        """The chosen bands, or all, having checked that they hold real numbers."""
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
        return [self.bands[number] for number in numbers or self.bands]

    def has_masks(self, bands: Sequence[Band]) -> bool:
        """Whether anything but a band's own values can mark its pixels as missing."""
        return bool(self._alphas) or any(band.has_mask for band in bands)

    def read(self, number: int, window: Window) -> Block:
        """A window of one band, inside the raster. What the file declares as missing is not valid."""
        band = self.bands[number]
        with self._turn:
            values = self._values(number, window)
            valid = np.ones(values.shape, bool)
            if band.is_alpha:
                return Block.of(values, window, valid)
            if band.has_mask:
                valid &= self._read(self.dataset.GetRasterBand(number).GetMaskBand(), window) > 0
            for alpha in self._alphas:
                valid &= self._read(self.dataset.GetRasterBand(alpha.number), window) > 0
        if values.dtype.kind == "f":
            valid &= np.abs(values) < min(LARGEST_MEASUREMENT, float(np.finfo(values.dtype).max))
        for low, high in band.missing_ranges:
            valid &= (values < low) | (values > high)
        return Block.of(values, window, valid)

    def forget_blocks(self) -> None:
        """Empty its share of GDAL's cache."""
        with self._turn:
            if "dataset" in vars(self):
                self.dataset.FlushCache()
            self._cached_bytes = 0

    def _values(self, number: int, window: Window) -> Array:
        return self._read(self.dataset.GetRasterBand(number), window)

    def _read(self, band: gdal.Band, window: Window) -> Array:
        cure = "The file may be cut short or damaged: copy or download it again."
        with gdal_errors(InputError, f"Cannot read {self.label}", cure):
            values: Array = band.ReadAsArray(*window)
        self._cached_bytes += values.nbytes * (len(self.bands) if self._interleaved else 1)
        if self._cached_bytes > CACHE_BYTES * self.cache_share:
            self.forget_blocks()
        return values

    def _describe(
        self, number: int, raster: Raster, extra_nodata: float | None, items: Items
    ) -> Band:
        band = self.dataset.GetRasterBand(number)
        declared = []
        if number not in raster.nodata_switched_off:
            declared = Items({**items, **Items.of(band)}).fill_values(dtype_of(band))
            declared[:0] = [] if band.GetNoDataValue() is None else [band.GetNoDataValue()]
        ranges = [*raster.nodata_ranges.get(number, ())]
        ranges += [] if extra_nodata is None else [(extra_nodata, extra_nodata)]
        alone = self.dataset.RasterCount == 1
        return Band.of(
            band, self.names if alone else band_file(self.dataset, number), declared, ranges
        )


def _open(raster: Raster) -> gdal.Dataset:
    cure = "Check that the file exists and is a raster that QGIS can draw."
    # Drivers that do not take a file may complain, so only the outcome counts.
    with gdal_errors(InputError, f"Cannot open {raster.label}", cure, level=gdal.CE_Fatal):
        dataset = gdal.OpenEx(
            raster.uri,
            gdal.OF_RASTER | gdal.OF_VERBOSE_ERROR,
            open_options=list(raster.open_options),
        )
        if dataset is None:
            raise RuntimeError("it is not a raster")
    if not dataset.RasterCount:
        raise InputError(
            f"{raster.label} is a container of rasters ({', '.join(layer_names(dataset))}). "
            "Add one of them to QGIS as a layer, and choose that."
        )
    return dataset
