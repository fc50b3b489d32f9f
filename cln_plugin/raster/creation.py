"""How the output GeoTIFF is laid out, and whether it can be written at all."""

from __future__ import annotations

import os
import re
import shutil
import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from osgeo import gdal

from ..core.choices import EXTENSIONS
from ..core.cores import cpu_cores
from ..core.errors import OptionError, OutputError
from ..core.staging import check_writable
from ..core.window import Window
from ..numerics.encoding import Encoding
from .reader import Reader

# A Sentinel-2 band at x4 has 43,920 pixels a side, and 1.9 billion in all.
MAX_SIDE = 500_000
MAX_PIXELS = 10**11
IMPORTED_BY = os.getpid()
# What GDAL and QGIS keep beside a raster, and would show in place of the new one's own.
SIDECARS = (".aux.xml", ".ovr", ".ovr.aux.xml", ".msk", ".msk.ovr")


def check_target(path: Path, inputs: Iterable[Path]) -> None:
    if path.suffix.lower()[1:] not in EXTENSIONS:
        raise OutputError(
            f"The output is a GeoTIFF, the format that holds any type and grid, so {path.name} "
            "must end in .tif."
        )
    check_writable(path, inputs, SIDECARS)


def check_size(
    path: Path,
    size: Window,
    count: int,
    encoding: Encoding,
    options: dict[str, str],
    similar: Reader,
) -> None:
    """`similar` has pixels that compress as the output's will."""
    pixels = size.width * size.height * count
    if max(size.width, size.height) > MAX_SIDE or pixels > MAX_PIXELS:
        raise OutputError(
            f"The output would be {size.width:,} × {size.height:,} pixels × {count}. The "
            f"limits are {MAX_SIDE:,} a side and {MAX_PIXELS:,} in all. Choose an extent, or "
            "fewer bands."
        )
    needed, free = pixels * encoding.dtype.itemsize, shutil.disk_usage(path.parent).free
    if needed > free and options["COMPRESS"].upper() != "NONE":
        # The output is smoother than the input, so it may pack twice as well, but hardly better.
        sample = b"".join(
            np.where(block.valid, block.values, 0).tobytes()
            for block in map(similar.read, similar.grid.whole.spread(size=64, across=4))
        )
        needed = int(needed * len(zlib.compress(sample)) / len(sample) / 2)
    if needed > free:
        raise OutputError(
            f"The output needs at least {needed / 1e6:,.0f} MB, and the disk has "
            f"{free / 1e6:,.0f} MB free. Choose another disk, an extent, or fewer bands."
        )


def creation_options(encoding: Encoding, chosen: str = "") -> dict[str, str]:
    """GDAL's options: ours, overridden by the user's KEY=VALUE pairs."""
    given = {}
    for pair in filter(None, re.split(r"[|;,\s]+", chosen)):
        key, equals, value = pair.partition("=")
        if not (key and equals):
            raise OptionError(
                f"The creation option {pair} is not KEY=VALUE. Write, say, "
                "COMPRESS=ZSTD|ZSTD_LEVEL=3."
            )
        given[key.upper()] = value
    options = {
        "TILED": "YES",
        "INTERLEAVE": "BAND",
        "COMPRESS": "DEFLATE",
        "BIGTIFF": "IF_SAFER",
        # A fork has none of GDAL's threads, and would wait for them for ever.
        "NUM_THREADS": str(cpu_cores() if os.getpid() == IMPORTED_BY else 1),
    }
    codec = given.get("COMPRESS", "DEFLATE").upper()
    if codec == "DEFLATE":
        options["ZLEVEL"] = "1"  # even so, compressing is a third of the run
    if codec in ("DEFLATE", "LZW", "ZSTD"):
        if encoding.dtype.kind == "f":
            options["PREDICTOR"] = "3"
        elif encoding.dtype.itemsize < 8:  # older GDALs have none for 64-bit integers
            options["PREDICTOR"] = "2"
    if encoding.dtype == np.int8 and not hasattr(gdal, "GDT_Int8"):
        options["PIXELTYPE"] = "SIGNEDBYTE"
    return {**options, **given}
