"""Super-resolve every raster of a corpus through qgis_process, and check each outcome.

python launch.py benchmarks.every_file CORPUS
"""

from __future__ import annotations

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from osgeo import gdal

from ..cln_plugin.core.arrays import Array, enlarge
from ..cln_plugin.numerics.resampling import block_means
from .commands import qgis_command

# What each refusal must name.
REFUSED = {
    "palette.tif": "palette",
    "int8.tif": "palette",
    "envi_class.envi": "categories",
    "complex.tif": "complex",
    "subdatasets.nc": "container",
}
# The bands of codes that say nothing of themselves, by the place in their folder's name.
CODE_BANDS = {"chiapas": 8, "sundarbans": 2}


def copy_with_neighbours(path: Path, folder: Path) -> Path:
    """QGIS writes statistics beside a layer that it opens, and the corpus must stay as it is."""
    copies = folder / path.parent.name
    copies.mkdir()
    for neighbour in filter(Path.is_file, path.parent.iterdir()):
        shutil.copyfile(neighbour, copies / neighbour.name)
    return copies / path.name


def check_file(path: Path, output: Path, done: subprocess.CompletedProcess[str]) -> list[str]:
    """What is wrong with the outcome, judged by GDAL alone."""
    said = done.stdout + done.stderr
    if path.name in REFUSED:
        right = done.returncode and REFUSED[path.name] in said and "Traceback" not in said
        return (
            [] if right and not output.exists() else [f"not refused as it should be: {said[-400:]}"]
        )
    if done.returncode:
        return [said[-400:]]
    source, result = gdal.Open(str(path)), gdal.Open(str(output))
    if (result.RasterXSize, result.RasterYSize, result.RasterCount) != (
        3 * source.RasterXSize,
        3 * source.RasterYSize,
        source.RasterCount,
    ):
        return ["wrong size"]
    corners = [(0, 0), (source.RasterXSize, source.RasterYSize)]
    checks = {}
    if (
        source.GetGeoTransform(can_return_null=True)
        or source.GetGCPCount()
        or source.GetMetadata("RPC")
    ):
        old_corners, new_corners = (
            gdal.Transformer(dataset, None, ["RPC_PIXEL_ERROR_THRESHOLD=0.0001"]).TransformPoints(
                0, (scale * np.array(corners)).tolist()
            )[0]
            for dataset, scale in ((source, 1), (result, 3))
        )
        checks["bounds"] = np.allclose(new_corners, old_corners, rtol=1e-8, atol=1e-7)
    for number in range(1, source.RasterCount + 1):
        old, new = source.GetRasterBand(number), result.GetRasterBand(number)
        before, after = _values(old), _values(new)
        valid = np.isfinite(before)
        checks[f"band {number}'s holes"] = np.array_equal(enlarge(valid, 3), np.isfinite(after))
        checks[f"band {number}'s scale"] = (old.GetScale() or 1, old.GetOffset() or 0) == (
            new.GetScale() or 1,
            new.GetOffset() or 0,
        )
        if not valid.any():
            continue
        if CODE_BANDS.get(path.parent.name.split("_")[0]) == number:
            checks[f"band {number}'s codes"] = np.array_equal(enlarge(before, 3), after, True)
        change, spread = (block_means(after, 3) - before)[valid], before[valid].std()
        checks[f"band {number}'s values"] = bool(
            abs(change.mean()) <= 0.02 * spread and change.std() <= 0.5 * spread
        )
    return [name for name, passed in checks.items() if not passed]


def _values(band: gdal.Band) -> Array:
    is_alpha = band.GetColorInterpretation() == gdal.GCI_AlphaBand
    valid = is_alpha | (band.GetMaskBand().ReadAsArray() > 0)
    return np.asarray(np.where(valid, band.ReadAsArray().astype(float), np.nan))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    corpus = parser.parse_args().corpus
    gdal.UseExceptions()
    gdal.PushErrorHandler("CPLQuietErrorHandler")
    paths = sorted(corpus.glob("scenes/*/*/*.tif")) + sorted(
        p for p in corpus.glob("odd/*") if p.suffix not in (".tsv", ".hdr", ".xml")
    )
    wrong = 0
    for path in paths:
        with tempfile.TemporaryDirectory() as folder:
            copy, output = copy_with_neighbours(path, Path(folder)), Path(folder, "out.tif")
            command = qgis_command("cln:superresolve", INPUT=copy, OUTPUT=output)
            faults = check_file(
                copy, output, subprocess.run(command, capture_output=True, text=True)
            )
        if faults:
            wrong += 1
            print(path.relative_to(corpus), faults, flush=True)
    print(f"{len(paths) - wrong} of {len(paths)} files gave a right result or a right refusal.")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
