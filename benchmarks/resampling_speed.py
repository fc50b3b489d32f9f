"""What GDAL's own programs take to make the same kind of file, which is what our speed is held to."""

from __future__ import annotations

from pathlib import Path

from osgeo import gdal

from ..cln_plugin.numerics.encoding import Encoding
from ..cln_plugin.raster.bands import dtype_of
from ..cln_plugin.raster.creation import creation_options
from ..cln_plugin.raster.overviews import overview_factors
from .commands import measure


def our_options(source: Path) -> list[str]:
    dataset = gdal.Open(str(source))
    encoding = Encoding(dtype_of(dataset.GetRasterBand(1)), None)
    return [f"{key}={value}" for key, value in creation_options(encoding).items()]


def gdalwarp(source: Path, output: Path, scale: int = 3) -> float:
    """Seconds for cubic resampling, with our compression and all the threads that it can use."""
    dataset = gdal.Open(str(source))
    size = ["-ts", scale * dataset.RasterXSize, scale * dataset.RasterYSize]
    options = [word for option in our_options(source) for word in ("-co", option)]
    threads = ["-multi", "-wo", "NUM_THREADS=ALL_CPUS"]
    command = ["gdalwarp", "-q", "-overwrite", "-r", "cubic", *size, *threads, *options]
    return measure([*command, source, output]).seconds


def gdaladdo(output: Path) -> float:
    """Seconds to add the overviews that we write. A small raster has none."""
    dataset = gdal.Open(str(output))
    factors = overview_factors(dataset.RasterXSize, dataset.RasterYSize)
    settings = ["--config", "GDAL_NUM_THREADS", "ALL_CPUS", "--config", "ZLEVEL_OVERVIEW", 1]
    command = ["gdaladdo", "-q", "-r", "average", *settings, output, *factors]
    return measure(command).seconds if factors else 0
