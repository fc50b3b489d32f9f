"""The cases of `benchmarks.speed` that fuse several dates."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..cln_plugin.core.arrays import Array
from .commands import Cost, measure, qgis_command
from .resampling_speed import gdalwarp
from .speed_inputs import counts, write


def dates(shape: tuple[int, int], count: int) -> Iterator[Array]:
    """Real texture. Each date has its own shift of up to a pixel, brightness and noise."""
    ground = counts((shape[0] + 1, shape[1] + 1)).astype(np.float32)
    random = np.random.default_rng(0)
    for _ in range(count):
        down, across = random.random(2, np.float32)
        rows = (1 - down) * ground[:-1] + down * ground[1:]
        image = (1 - across) * rows[:, :-1] + across * rows[:, 1:]
        image = image * np.float32(random.uniform(0.9, 1.1)) + 100 * random.random(
            shape, np.float32
        )
        yield image.astype(np.uint16)


def as_files(folder: Path, shape: tuple[int, int], count: int) -> list[Path]:
    return [write(folder / f"day{n}.tif", [image]) for n, image in enumerate(dates(shape, count))]


def fused(first: Path, others: list[Path], **parameters: object) -> Cost:
    output = first.with_name("fused.tif")
    return measure(
        qgis_command(
            "cln:superresolve", INPUT=first, OTHER_DATES=others, OUTPUT=output, **parameters
        )
    )


def twenty_dates(folder: Path, side: int = 3000) -> None:
    paths = as_files(folder, (side, side), 20)
    ours = fused(paths[0], paths[1:])
    theirs = sum(gdalwarp(path, folder / "cubic.tif") for path in paths)
    print(
        f"Twenty dates of {side}² pixels: {ours.seconds:.1f} s, which is {ours.seconds / theirs:.2f} "
        f"times gdalwarp's {theirs:.1f} s for them all; {ours.total_mib:.0f} MiB in all.",
        flush=True,
    )


def memory_of_dates(folder: Path, side: int = 1500) -> None:
    """On a scene of four times the pixels too, and with a hundred dates, as files and as a stack."""
    for count, shape in ((20, (side, side)), (20, (2 * side, 2 * side)), (101, (side, side))):
        paths = as_files(folder, shape, count)
        cost = fused(paths[0], paths[1:])
        print(f"{count} dates of {shape[0]}² pixels: {cost.total_mib:.0f} MiB in all.", flush=True)
    stack = write(folder / "stack.tif", list(dates((side, side), 101)), ["COMPRESS=LZW"])
    cost = fused(stack, [stack], BANDS=1)
    print(f"The same as one stack in interleaved strips: {cost.total_mib:.0f} MiB in all.")
