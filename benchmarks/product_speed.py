"""The cases of `benchmarks.speed` that start from a satellite product."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from osgeo import gdal

from ..cln_plugin.core.arrays import Array, cropped
from ..cln_plugin.numerics.encoding import Encoding
from ..cln_plugin.numerics.resampling import block_means, cubic
from ..cln_plugin.products.missions.sentinel2 import TEN_BANDS
from ..cln_plugin.raster.creation import creation_options
from . import made_products
from .commands import Cost, measure, qgis_command
from .speed_inputs import BAND, counts

TILE = 10_980
CITY_METRES = 20_000


def sentinel2_product(folder: Path, side: int) -> Path:
    """A zipped L2A product in lossless JPEG 2000, with a little cloud."""
    layers = {}
    for number, (name, (metres, _)) in enumerate(TEN_BANDS.items()):
        fine = counts((side, side), 1 + number % 3) // 8 + 1000
        layers[name] = fine if metres == 10 else block_means(fine, 2).astype(np.uint16)
    layers["SCL"] = np.full((side // 2, side // 2), 4, np.uint8)
    layers["SCL"][: side // 10, : side // 10] = 9
    safe = made_products.sentinel2(folder, layers, offsets=[-1000] * 13)
    return made_products.packed(safe, "zip")


def gdal_cubic(archive: Path, output: Path) -> Cost:
    """The same ten bands from the same zip, with the same compression, on all the cores."""
    inside = [f"/vsizip/{archive}/{name}" for name in gdal.ReadDirRecursive(f"/vsizip/{archive}")]
    bands = [next(name for name in inside if f"_{band}_" in name) for band in TEN_BANDS]
    stack = str(output.with_suffix(".vrt"))
    gdal.BuildVRT(stack, bands, separate=True, resolution="highest", resampleAlg="cubic")
    options = creation_options(Encoding(np.dtype("uint16"), 0)).items()
    words = [word for key, value in options for word in ("-co", f"{key}={value}")]
    threads = ["--config", "GDAL_NUM_THREADS", "ALL_CPUS"]
    return measure(["gdal_translate", "-q", *threads, *words, stack, output])


def sentinel2_tile(folder: Path, side: int = TILE) -> None:
    archive, output = sentinel2_product(folder, side), folder / "output.tif"
    theirs = gdal_cubic(archive, output)
    output.unlink()
    ours = measure(qgis_command("cln:product", INPUT=archive, OUTPUT=output, DEVICE="cpu"))
    print(
        f"A Sentinel-2 product of {side:,} pixels a side: {ours.seconds:.0f} s, which is "
        f"{ours.seconds / theirs.seconds:.2f} times GDAL's cubic ({theirs.seconds:.0f} s). Its "
        f"processes' peaks add up to {ours.total_mib:.0f} MiB.",
        flush=True,
    )
    _city(archive, output, 10 * side, CITY_METRES / 2)


def landsat_layers(shape: tuple[int, int]) -> dict[str, Array]:
    layers = {f"SR_B{number}": counts(shape, 1 + number % 3) for number in range(1, 8)}
    thermal = cubic(block_means(cropped(counts((shape[0] + 2, shape[1] + 2)), 3), 3), 3)
    layers["ST_B10"] = (thermal[: shape[0], : shape[1]] / 4 + 42_000).astype(np.uint16)
    layers["QA_PIXEL"] = np.full(shape, made_products.CLEAR, np.uint16)
    return layers


def landsat_city(folder: Path, shape: tuple[int, int] = BAND) -> None:
    product = made_products.landsat(folder, landsat_layers(shape))
    for archive_format in ("tar", "gztar"):
        archive = made_products.packed(product, archive_format)
        _city(archive, folder / "output.tif", 30 * min(shape), CITY_METRES)


def _city(archive: Path, output: Path, scene_metres: float, metres: float) -> None:
    """A square in the middle of the scene."""
    x, y = made_products.CORNER[0] + scene_metres / 2, made_products.CORNER[1] - scene_metres / 2
    extent = f"{x - metres / 2},{x + metres / 2},{y - metres / 2},{y + metres / 2}"
    cost = measure(
        qgis_command("cln:product", INPUT=archive, EXTENT=extent, OUTPUT=output, DEVICE="cpu")
    )
    print(
        f"{metres / 1000:g} km square of {archive.name}: {cost.seconds:.1f} s, "
        f"{cost.total_mib:.0f} MiB.",
        flush=True,
    )
