"""Time the jobs beside gdalwarp, in one run. `make bench` runs this; use a quiet machine.

python launch.py benchmarks.speed [CASE ...]
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from osgeo import gdal

from .. import api
from ..cln_plugin.core.about import ROOT
from ..cln_plugin.runtime.environment import runtime_python
from .batch_speed import batch_chips, batch_on_dask, batch_tiny_files
from .chip_speed import second_chip, small_jobs
from .commands import CLN, measure, qgis_command
from .dates_speed import memory_of_dates, twenty_dates
from .product_speed import landsat_city, sentinel2_tile
from .resampling_speed import gdaladdo, gdalwarp, our_options
from .scores import print_table
from .speed_inputs import BAND, make_guided_input, make_input

RASTERS = ("chip", "band", "infrared_band", "stack", "thermal", "half_nodata", "strips", "jpeg2000")
ROUNDS = 3  # of which the median counts, since one run can be a tenth off
TIMES = ("gdalwarp", "gdaladdo", "qgis_process", "Python")
GUIDED_RATIOS = (4, 2, 1, 10)  # 1 is Landsat's thermal band
LOAD_PLUGIN = """
import sys, time
from qgis.core import QgsApplication
application = QgsApplication([], False)
application.initQgis()
import qgis.utils, runpy
started = time.perf_counter()
runpy.run_path(sys.argv[1])["load_package"]()
plugin = sys.modules["cln_superres"].classFactory(None)
plugin.initProcessing()
print(time.perf_counter() - started)
plugin.unload()
"""


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def time_once(source: Path, output: Path) -> dict[str, float]:
    warping, overviews = gdalwarp(source, output), gdaladdo(output)
    output.unlink()
    through_qgis = measure(
        qgis_command("cln:superresolve", INPUT=source, OUTPUT=output, DEVICE="cpu")
    )
    output.unlink()
    options = api.SuperResolveOptions(api.Raster(str(source)), output, device="cpu")
    return {
        "gdalwarp": warping,
        "gdaladdo": overviews,
        "qgis_process": through_qgis.seconds,
        "Python": seconds(lambda: api.superresolve(options)),
        "MiB": through_qgis.total_mib,
    }


def time_limits(result: Path) -> dict[str, float]:
    printed = subprocess.run(
        [runtime_python(), ROOT / "launch.py", "benchmarks.bare_loop"],
        capture_output=True,
        check=True,
    )
    speeds = json.loads(printed.stdout)
    in_memory, bare = gdal.Translate("", str(result), format="MEM"), result.with_name("bare.tif")
    driver, options = gdal.GetDriverByName("GTiff"), our_options(result)
    compression = seconds(
        lambda: driver.CreateCopy(str(bare), in_memory, options=options).FlushCache()
    )
    bare.unlink()
    megapixels = BAND[0] * BAND[1] / 1e6
    return {
        "inference": megapixels / speeds["ours"],
        "compression": compression,
        "paper": megapixels / speeds["paper"],
    }


def raster_row(case: str, folder: Path) -> list[str]:
    source, output = make_input(case, folder), folder / "output.tif"
    rounds = []
    for _ in range(ROUNDS if case in ("chip", "band", "infrared_band", "stack") else 1):
        rounds.append(time_once(source, output) | (time_limits(output) if case == "band" else {}))
        output.unlink()
    took = {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}
    if case == "band":
        print_limits(took)
    return [
        case,
        *(f"{took[name]:.2f}" for name in TIMES),
        f"{took['qgis_process'] / (took['gdalwarp'] + took['gdaladdo']):.2f}",
        f"{took['MiB']:.0f}",
    ]


def print_limits(took: dict[str, float]) -> None:
    print(
        f"The band: bare inference takes {took['inference']:.1f} s, bare compression "
        f"{took['compression']:.1f} s, and the paper's network would take {took['paper']:.0f} s."
    )
    for way in ("qgis_process", "Python"):
        over = took[way] / (took["inference"] + took["compression"]) - 1
        print(
            f"{way} takes {over:+.0%} over the bare two, and is {took['paper'] / took[way]:.0f} "
            "times as fast as the paper's network.",
            flush=True,
        )


def ten_bands(folder: Path) -> None:
    source = make_input("ten_bands", folder)
    cost = measure(
        qgis_command("cln:superresolve", INPUT=source, OUTPUT=folder / "output.tif", DEVICE="cpu")
    )
    print(f"Ten times the band's pixels: {cost.seconds:.0f} s, {cost.total_mib:.0f} MiB.")


def guided(folder: Path) -> None:
    """An output of the band's size with four guides, beside gdalwarp's ×3 of the band."""
    output = folder / "output.tif"
    theirs = gdalwarp(make_input("band", folder), output)
    for ratio in GUIDED_RATIOS:
        output.unlink()
        source, guides = make_guided_input(ratio, folder)
        more = {"TRUE_RESOLUTION": 100} if ratio == 1 else {}
        cost = measure(
            qgis_command(
                "cln:superresolve", INPUT=source, GUIDE=guides, OUTPUT=output, DEVICE="cpu", **more
            )
        )
        print(
            f"Four guides at ratio {ratio}: {cost.seconds:.1f} s, {cost.seconds / theirs:.2f} times "
            f"gdalwarp's {theirs:.1f} s; {cost.total_mib:.0f} MiB in all.",
            flush=True,
        )


def loading(_: Path) -> None:
    command = [sys.executable, "-c", LOAD_PLUGIN, str(ROOT / "launch.py")]
    times = [float(subprocess.run(command, capture_output=True).stdout) for _ in range(5)]
    print(f"Loading the plugin: {1000 * statistics.median(times):.0f} ms.")


def evaluating(folder: Path) -> None:
    for case in ("chip", "band"):
        source = make_input(case, folder)
        cost = measure(qgis_command("cln:evaluate", INPUT=source, REPORT=folder / "report.html"))
        direct = (
            measure([*CLN, "evaluate", source, "--report", folder / "report.html"])
            if case == "chip"
            else None
        )
        also = f"; {direct.seconds:.1f} s without QGIS" if direct else ""
        print(
            f"Evaluating the {case}: {cost.seconds:.1f} s, {cost.peak_mib:.0f} MiB{also}.",
            flush=True,
        )


def training(folder: Path) -> None:
    make_input("ten_bands", folder)
    bands, model = sorted(folder.glob("copy*.vrt")), folder / "model.onnx"
    # A number of steps makes it hold the most data that it ever will.
    cost = measure(qgis_command("cln:train", LOW_RES=bands, STEPS=100, OUTPUT=model))
    print(f"Training 100 steps on ten whole bands: {cost.seconds:.0f} s, {cost.peak_mib:.0f} MiB.")
    cost = measure(
        [*CLN, "train", model, "--low-res", make_input("chip", folder), "--minutes", 0.5]
    )
    print(
        f"Training on the chip for 30 s, without QGIS: {cost.seconds:.1f} s, {cost.peak_mib:.0f} "
        "MiB.",
        flush=True,
    )


OTHERS: dict[str, Callable[[Path], None]] = {
    case.__name__: case
    for case in (
        guided,
        twenty_dates,
        memory_of_dates,
        second_chip,
        small_jobs,
        batch_chips,
        batch_tiny_files,
        batch_on_dask,
        loading,
        evaluating,
        training,
        ten_bands,
        sentinel2_tile,
        landsat_city,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=", ".join([*RASTERS, *OTHERS]))
    cases = parser.parse_args().cases or [*RASTERS, *OTHERS]
    gdal.UseExceptions()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # users' Python compiles the plugin only once
    processor = Path("/proc/cpuinfo").read_text()
    name = processor.split("model name")[1].split("\n")[0].strip("\t: ")
    vectors = "AVX-512" if "avx512f" in processor else "no AVX-512"
    print(
        f"{name}, {len(os.sched_getaffinity(0))} cores, {vectors}; GDAL {gdal.__version__}",
        flush=True,
    )
    rows = []
    for case in cases:
        with tempfile.TemporaryDirectory() as folder:
            if case in RASTERS:
                rows.append(raster_row(case, Path(folder)))
            else:
                OTHERS[case](Path(folder))
    if rows:
        print_table(
            "Super-resolve at ×3, in seconds",
            ["Input", *TIMES, "qgis_process ÷ GDAL", "MiB in all"],
            rows,
        )


if __name__ == "__main__":
    main()
