"""The rasters that `benchmarks.speed` times, laid out from the bundled Landsat sample."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from osgeo import gdal

from ..cln_plugin.core.about import ROOT
from ..cln_plugin.core.arrays import Array
from ..cln_plugin.numerics.resampling import cubic, degrade

BAND, CHIP = (7800, 7700), (300, 400)
TILED = ["TILED=YES", "COMPRESS=DEFLATE", "ZLEVEL=1", "PREDICTOR=2", "NUM_THREADS=ALL_CPUS"]


def counts(shape: tuple[int, int], band: int = 1) -> Array:
    """Real texture, mirrored out to size, in Landsat 8's range and with noise in the low bits."""
    dataset = gdal.Open(str(ROOT / "resources" / "olinda_infrared.tif"))
    sample = dataset.GetRasterBand(band).ReadAsArray()
    rims = [(0, max(wanted - has, 0)) for wanted, has in zip(shape, sample.shape)]
    mosaic = np.pad(sample, rims, mode="symmetric")[: shape[0], : shape[1]].astype(np.uint16)
    return np.asarray(
        mosaic * 100 + 5000 + np.random.default_rng(band).integers(0, 100, shape, np.uint16)
    )


def write(
    path: Path,
    bands: list[Array],
    options: list[str] = TILED,
    nodata: float | None = None,
    driver: str = "GTiff",
    pixel: float = 30,
) -> Path:
    data_type = gdal.GDT_Float32 if bands[0].dtype.kind == "f" else gdal.GDT_UInt16
    dataset = gdal.GetDriverByName("MEM").Create("", *bands[0].shape[::-1], len(bands), data_type)
    dataset.SetGeoTransform((400000, pixel, 0, 5000000, 0, -pixel))
    dataset.SetProjection("EPSG:32633")
    for number, values in enumerate(bands, 1):
        dataset.GetRasterBand(number).WriteArray(values)
        if nodata is not None:
            dataset.GetRasterBand(number).SetNoDataValue(nodata)
    gdal.GetDriverByName(driver).CreateCopy(str(path), dataset, options=options)
    return path


def make_input(case: str, folder: Path) -> Path:
    path = folder / "input.tif"
    if case == "chip":
        return write(path, [counts(CHIP)])
    if case == "stack":
        return write(path, [counts((3000, 3000), 1 + number % 3) for number in range(7)])
    if case == "thermal":
        return write(path, [(counts((3000, 3000)) * 0.002 + 275).astype(np.float32)], nodata=np.nan)
    if case == "jpeg2000":
        return write(
            folder / "input.jp2",
            [counts((5490, 5490))],
            ["REVERSIBLE=YES", "QUALITY=100"],
            driver="JP2OpenJPEG",
        )
    values = counts(BAND)
    if case == "infrared_band":  # by its name, which chooses the distilled model
        return write(folder / "LC09_L2SP_B5.TIF", [values])
    if case == "half_nodata":
        values[np.tri(*BAND, dtype=bool)] = 0
    write(
        path,
        [values],
        ["COMPRESS=LZW"] if case == "strips" else TILED,
        0 if case == "half_nodata" else None,
    )
    return ten_times(path) if case == "ten_bands" else path


def make_guided_input(ratio: int, folder: Path) -> tuple[Path, list[Path]]:
    """Four guides of the band's size, and a band that follows them in part. At ratio 1 it is oversampled."""
    guides = [folder / f"guide{number}.tif" for number in range(4)]
    for number, path in enumerate(guides):
        if not path.exists():
            write(path, [counts(BAND, number + 1) if number < 3 else counts(BAND)[::-1]])
    truth = (counts(BAND, 2) + counts(BAND, 3)[:, ::-1] // 3).astype(np.float32)
    coarse = cubic(degrade(truth, 4), 4) if ratio == 1 else degrade(truth, ratio)
    return write(folder / "coarse.tif", [coarse.astype(np.uint16)], pixel=30 * ratio), guides


def ten_times(band: Path) -> Path:
    """One raster of ten times the pixels."""
    copies = [
        gdal.Translate(
            str(band.with_name(f"copy{x}_{y}.vrt")),
            str(band),
            outputBounds=[x * BAND[1], (y + 1) * BAND[0], (x + 1) * BAND[1], y * BAND[0]],
        ).GetDescription()
        for x in range(2)
        for y in range(5)
    ]
    gdal.BuildVRT(str(band.with_name("ten.vrt")), copies)
    return band.with_name("ten.vrt")
