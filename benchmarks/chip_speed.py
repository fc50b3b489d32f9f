"""The cases of `benchmarks.speed` that time small rasters, one after another in a running QGIS."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from osgeo import gdal

from ..cln_plugin.core.about import ROOT
from ..cln_plugin.numerics.resampling import cubic, degrade
from . import made_products
from .dates_speed import as_files
from .product_speed import landsat_layers, sentinel2_product
from .resampling_speed import gdalwarp
from .scores import print_table
from .speed_inputs import CHIP, counts, write

ROUNDS = 9
# Real bands of about a chip's size, if the corpus is there. No code was tuned on their times.
REAL_CHIPS, REAL_PIXELS = 12, (60_000, 250_000)

Run = tuple[str, dict[str, object]]


def in_running_qgis(runs: Sequence[Run]) -> list[float]:
    done = subprocess.run(
        [sys.executable, ROOT / "launch.py", "benchmarks.running_qgis"],
        input=json.dumps(runs, default=str),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return list(json.loads(done.stdout.splitlines()[-1]))


def second_chip(folder: Path) -> None:
    """Each run has a file of its own, so that only the worker can be warm."""
    made = [
        write(folder / f"chip{n}.tif", [counts((n + CHIP[0], CHIP[1]))[n:]]) for n in range(ROUNDS)
    ]
    for name, chips in (("A chip", made), ("Real chips", _real_chips(folder))):
        if chips:
            runs: list[Run] = [
                ("cln:superresolve", {"INPUT": chip, "OUTPUT": chip.with_suffix(".fine.tif")})
                for chip in chips
            ]
            first, *later = in_running_qgis(runs)
            theirs = [gdalwarp(chip, chip.with_suffix(".cubic.tif")) for chip in chips[1:]]
            ours, warp = statistics.median(later), statistics.median(theirs)
            print(
                f"{name} in a running QGIS: the first {first:.3f} s, the second {later[0]:.3f} s, "
                f"and later ones {ours:.3f} s, which is {ours / warp:.2f} times gdalwarp's "
                f"{warp:.3f} s.",
                flush=True,
            )


def small_jobs(folder: Path) -> None:
    """Every method and algorithm on a chip, to show what a run costs apart from its pixels."""
    truth = counts(CHIP, 2).astype(np.float32)
    band = write(folder / "band.tif", [counts(CHIP, 2)])
    guides = write(folder / "guides.tif", [counts(CHIP, 1), counts(CHIP, 3)])
    coarse = write(folder / "coarse.tif", [degrade(truth, 4)], pixel=120)
    enlarged = write(folder / "enlarged.tif", [cubic(degrade(truth, 4), 4)])
    day, *days = as_files(folder, CHIP, 9)
    landsat = made_products.landsat(folder, landsat_layers(CHIP))
    output, sharpen = {"OUTPUT": folder / "output.tif"}, "cln:superresolve"
    jobs: dict[str, Run] = {
        "one band": (sharpen, {"INPUT": band, **output}),
        "with uncertainty": (sharpen, {"INPUT": band, "UNCERTAINTY": folder / "u.tif", **output}),
        "an oversampled band": (sharpen, {"INPUT": enlarged, **output}),
        "with two guides": (sharpen, {"INPUT": coarse, "GUIDE": [guides], **output}),
        "with eight other dates": (sharpen, {"INPUT": day, "OTHER_DATES": days, **output}),
        "a Landsat product": ("cln:product", {"INPUT": landsat, **output}),
        "a Sentinel-2 product": (
            "cln:product",
            {"INPUT": sentinel2_product(folder, 360), **output},
        ),
        "an evaluation": ("cln:evaluate", {"INPUT": band, "REPORT": folder / "report.html"}),
    }
    rows = []
    for name, run in jobs.items():
        first, *later = in_running_qgis([run] * 4)
        rows.append([name, f"{first:.2f}", f"{statistics.median(later):.2f}"])
    print_table("A chip in a running QGIS, in seconds", ["Job", "First", "Later"], rows)


def _real_chips(folder: Path) -> list[Path]:
    scenes = Path(os.environ.get("CLN_CORPUS", folder)) / "scenes" / "test"
    chips: list[Path] = []
    for path in sorted(scenes.glob("*/*.tif")):
        dataset = gdal.Open(str(path))
        pixels = dataset.RasterXSize * dataset.RasterYSize * dataset.RasterCount
        if dataset.GetProjection() and REAL_PIXELS[0] <= pixels <= REAL_PIXELS[1]:
            chips.append(folder / f"real{len(chips)}.tif")
            gdal.Translate(str(chips[-1]), dataset)  # the georeferencing may be in a sidecar
    return chips[:REAL_CHIPS]
