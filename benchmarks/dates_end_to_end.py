"""Several dates as a user meets them: through qgis_process with its defaults, on ESA's own files.

python launch.py benchmarks.dates_end_to_end CORPUS ARRAYS probav changes temperature modis [--split train]

It needs the arrays of `benchmarks.matched_pairs` and `benchmarks.dates_series`.
"""

from __future__ import annotations

import argparse
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from osgeo import gdal

from ..cln_plugin.core.arrays import Array, Image
from ..cln_plugin.core.raster_ref import Raster
from ..cln_plugin.core.window import Window
from ..cln_plugin.numerics.resampling import cubic
from ..cln_plugin.quality.metrics import decibels
from ..cln_plugin.raster.grid import Grid
from ..cln_plugin.raster.source import Source
from ..cln_plugin.raster.warp import covering_window
from .arrays import Arrays, Pair
from .commands import measure, qgis_command
from .corpus import read_band
from .end_to_end import write
from .scores import MODIS_SHIFT, cpsnr, error, filled, print_table
from .uncertainty_scores import COLUMNS, score_row

KINDS, COUNTS = ("detail", "composite"), (1, 3, 8, None)
# Squares of 6 x 6 pixels, each with its size in standard deviations of the scene.
CHANGES = {
    Window(x, y, 6, 6): size
    for x, y, size in ((30, 30, 0.5), (90, 30, -0.5), (30, 90, 3), (90, 90, -1.5))
}
THERMAL_SCALE = 4
# The share of a MODIS patch that another must cover to be one of its dates.
LEAST_OVERLAP = 0.25


def superresolved(first: Path, others: Sequence[Path], **parameters: object) -> tuple[Image, Image]:
    """The result and its uncertainty."""
    outputs = {name: first.with_name(f"{name}.tif") for name in ("OUTPUT", "UNCERTAINTY")}
    given = {"INPUT": first, "OTHER_DATES": list(others), **outputs, **parameters}
    measure(qgis_command("cln:superresolve", **given))
    return read_band(outputs["OUTPUT"]), read_band(outputs["UNCERTAINTY"])


def with_masks(frames: Sequence[Path], kind: str = "detail") -> tuple[Image, Image]:
    first, *others = map(mask_of, frames)
    return superresolved(frames[0], frames[1:], MASK=first, OTHER_MASKS=others, DATES_GIVE=kind)


def mask_of(frame: Path) -> Path:
    return frame.with_name(f"QM{frame.stem[2:]}.png")


def probav_scenes(scenes: Sequence[Path]) -> Iterator[list[Path]]:
    """Copies of each scene's frames, the clearest first, because QGIS writes beside what it opens."""
    for scene in scenes:
        with tempfile.TemporaryDirectory() as name:
            copy = Path(name, scene.name)
            copy.mkdir()
            for file in scene.iterdir():
                shutil.copyfile(file, copy / file.name)
            frames = sorted(copy.glob("LR*.png"))
            yield sorted(frames, key=lambda frame: -np.count_nonzero(read_band(mask_of(frame))))


def probav(scenes: Sequence[Path], matched: Path) -> None:
    """Where a result has a hole, cubic stands in, so that all are scored on the same pixels."""
    gains: dict[tuple[str, int | None], list[float]] = {}
    errors: dict[str, list[Array]] = {kind: [] for kind in KINDS}
    for frames in probav_scenes(scenes):
        scene, clearest = frames[0].parent, read_band(frames[0])
        truth = np.where(read_band(scene / "SM.png") > 0, read_band(scene / "HR.png"), np.nan)
        pair, plain = Pair(scene.name, clearest, truth), cubic(clearest, 3)
        for kind, count in [("detail", 0), *((kind, n) for kind in KINDS for n in COUNTS)]:
            result, deviations = with_masks([frames[0], *frames[1:][:count]], kind)
            whole = np.where(np.isfinite(result), result, plain)
            gains.setdefault((kind, count), []).append(cpsnr(whole, pair) - cpsnr(plain, pair))
            if count is None and (path := matched / f"{scene.name}_0.npz").exists():
                errors[kind].append(_scored(result - np.load(path)["fine"], deviations))
    alone = np.array(gains["detail", 0])
    rows = [["none", _gain(alone), "", ""]]
    for count in COUNTS:
        found = np.array([gains[kind, count] for kind in KINDS])
        below = " and ".join(map(str, (found < alone).sum(axis=1)))
        rows.append([str(count or "all"), *map(_gain, found), below])
    header = ["Other dates", "Default", "Composite", "Scenes below one date's gain"]
    print_table(f"PROBA-V, {len(alone)} scenes: cPSNR over cubic (worst scene)", header, rows)
    _print_coverage("PROBA-V, all dates", errors)


def changes(scenes: Sequence[Path]) -> None:
    """How much of a change shows in the default result, as the mean over its own square."""
    shown: dict[str, list[float]] = {"the input": [], "the next clearest date": []}
    for frames in probav_scenes(scenes):
        usual, _ = with_masks(frames)
        for index, shares in enumerate(shown.values()):
            values = read_band(frames[index])
            sizes = {window: size * values.std() for window, size in CHANGES.items()}
            for window, size in sizes.items():
                values[window.slices] += size
            changed = list(frames)
            changed[index] = write(frames[index].with_suffix(".tif"), values)
            difference = with_masks(changed)[0] - usual
            shares += [
                float(difference[w.scaled(3).slices].mean() / size) for w, size in sizes.items()
            ]
    rows = [
        [
            name,
            np.isfinite(shares).sum(),
            *(f"{n:.1%}" for n in np.nanpercentile(shares, [0, 50, 100])),
        ]
        for name, shares in shown.items()
    ]
    header = ["Changed in", "Squares", "Least", "Median", "Most"]
    print_table("PROBA-V, all dates: the share of a 6 × 6 change that shows", header, rows)


def temperature(series: Sequence[Path]) -> None:
    gains, errors = [], []
    for path in series:
        images, truth = np.load(path).values()
        with tempfile.TemporaryDirectory() as name:
            files = [write(Path(name, f"lst{n}.tif"), image) for n, image in enumerate(images)]
            alone, _ = superresolved(files[0], [], SCALE=THERMAL_SCALE)
            fused, deviations = superresolved(files[0], files[1:], SCALE=THERMAL_SCALE)
        plain, *ours = (
            float(np.mean((each - truth) ** 2))
            for each in (cubic(images[0], THERMAL_SCALE), alone, fused)
        )
        gains.append([decibels(plain, each) for each in ours])
        errors.append(_scored(fused - truth, deviations))
    title = f"Simulated temperatures at ×{THERMAL_SCALE}, with {len(images) - 1} other dates"
    _print_against_one_date(title, gains)
    _print_coverage("Simulated temperatures", {"detail": errors})


def modis(folder: Path, pairs: Sequence[Pair]) -> None:
    """The patches are of different days, and those that overlap make short real series."""
    gains, counts = [], []
    with tempfile.TemporaryDirectory() as name:
        copies = {
            path.parent.name: Path(shutil.copyfile(path, Path(name, f"lst_{path.parent.name}.tif")))
            for path in folder.glob("*/modis_1km.tif")
        }
        grids = {path: Source(Raster(str(path))).grid for path in copies.values()}
        for pair in pairs:
            first = copies[pair.name]
            others = [
                p for p in grids if p != first and _overlap(grids[p], grids[first]) >= LEAST_OVERLAP
            ]
            if others:
                results = [
                    superresolved(first, each, SCALE=THERMAL_SCALE)[0] for each in ([], others)
                ]
                plain = error(cubic(filled(pair.coarse), THERMAL_SCALE), pair, MODIS_SHIFT)
                gains.append([decibels(plain, error(each, pair, MODIS_SHIFT)) for each in results])
                counts.append(len(others))
    title = f"MODIS against ASTER, with {min(counts)} to {max(counts)} other dates"
    _print_against_one_date(title, gains)


def _overlap(grid: Grid, on: Grid) -> float:
    _, _, width, height = covering_window(grid, on)
    return width * height / (on.width * on.height)


def _print_against_one_date(title: str, gains: Sequence[Sequence[float]]) -> None:
    of_one, of_all = np.transpose(gains)
    print_table(
        f"{title}: gain over cubic (worst series)",
        ["Series", "One date", "Default", "Series above one date's gain", "And below"],
        [
            [
                len(gains),
                _gain(of_one),
                _gain(of_all),
                (of_all > of_one).sum(),
                (of_all < of_one).sum(),
            ]
        ],
    )


def _gain(gains: Array) -> str:
    return f"{gains.mean():+.2f} ({gains.min():+.2f})"


def _scored(errors: Array, deviations: Array) -> Array:
    return np.asarray(np.stack([errors, deviations])[:, np.isfinite(errors)])


def _print_coverage(title: str, scored: dict[str, list[Array]]) -> None:
    rows = [[kind, *score_row(*np.hstack(each))] for kind, each in scored.items()]
    print_table(f"{title}: the uncertainty", ["Result", *COLUMNS], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("arrays", type=Path)
    parser.add_argument("cases", nargs="+", choices=["probav", "changes", "temperature", "modis"])
    parser.add_argument("--split", choices=("train", "test"), default="test")
    parser.add_argument("--every", type=int, default=1, help="take only every so many scenes")
    given = parser.parse_args()
    gdal.UseExceptions()
    truths = sorted((given.corpus / "probav" / given.split).rglob("HR.png"))
    scenes = [truth.parent for truth in truths[:: given.every]]
    if "probav" in given.cases:
        probav(scenes, given.arrays / "matched-probav-x3" / given.split)
    if "changes" in given.cases:
        changes(scenes)
    if "temperature" in given.cases:
        folder = given.arrays / "simulated-temperatures" / given.split
        temperature(sorted(folder.glob("*.npz"))[:: given.every])
    if "modis" in given.cases:
        pairs = Arrays(given.arrays, given.split).modis_aster(THERMAL_SCALE)
        modis(given.corpus / "modis-aster" / given.split, pairs[:: given.every])


if __name__ == "__main__":
    main()
