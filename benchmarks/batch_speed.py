"""Times `cln batch`: chips against a loop of gdalwarp, and many tiny files against few."""

from __future__ import annotations

import resource
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .commands import CLN, measure
from .resampling_speed import our_options
from .speed_inputs import counts, write

CHIPS, CHIP, TINY = 100, (300, 400), (32, 32)
FEW, MANY = 100, 10_000


class Spent(NamedTuple):
    seconds: float
    cpu_seconds: float  # of the command and its processes, and so not of a cluster
    peak_mib: float


def spent(command: Sequence[object]) -> Spent:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    cost = measure(command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Spent(cost.seconds, sum(after[:2]) - sum(before[:2]), cost.peak_mib)


def folder_of(count: int, shape: tuple[int, int], folder: Path) -> Path:
    """Each file shows other ground."""
    folder.mkdir()
    scene, random = counts((1000, 1000)), np.random.default_rng(0)
    for number in range(count):
        y, x = (int(random.integers(1000 - side)) for side in shape)
        write(folder / f"{number:05}.tif", [scene[y : y + shape[0], x : x + shape[1]].copy()])
    return folder


def batch_chips(folder: Path) -> None:
    source, warped = folder_of(CHIPS, CHIP, folder / "chips"), folder / "warped"
    warped.mkdir()
    options = [word for option in our_options(source / "00000.tif") for word in ("-co", option)]
    gdalwarp = (
        f"gdalwarp -q -r cubic -tr 10 10 -multi -wo NUM_THREADS=ALL_CPUS {shlex.join(options)}"
    )
    loop = f'for f in "$1"/*.tif; do {gdalwarp} "$f" "$2/${{f##*/}}" || exit; done'
    theirs = spent(["sh", "-c", loop, "sh", source, warped])
    ours = spent([*CLN, "batch", source, folder / "finer"])
    print(
        f"{CHIPS} chips: cln batch takes {ours.seconds:.2f} s, and a loop of gdalwarp "
        f"{theirs.seconds:.2f} s, a ratio of {ours.seconds / theirs.seconds:.2f}. Of the "
        f"processor's time they take {ours.cpu_seconds:.1f} s and {theirs.cpu_seconds:.1f} s.",
        flush=True,
    )


@contextmanager
def local_cluster() -> Iterator[str]:
    from distributed import LocalCluster

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(
        n_workers=2, threads_per_worker=1, scheduler_kwargs={"dashboard": False}, **loopback
    ) as cluster:
        yield cluster.scheduler_address


def tiny_files(folder: Path, many: int, on_dask: bool) -> None:
    where, each = "on two Dask workers" if on_dask else "on this machine", []
    with ExitStack() as stack:
        flags = ["--scheduler", stack.enter_context(local_cluster())] if on_dask else []
        for count in (FEW, many):
            command = [*CLN, "batch", folder_of(count, TINY, folder / "in"), folder / "to", *flags]
            first, again = spent(command), spent(command)
            each.append(1000 * first.seconds / count)
            processor = "" if on_dask else f" ({1000 * first.cpu_seconds / count:.1f} ms of CPU)"
            print(
                f"{count:,} tiny files {where}: {each[-1]:.1f} ms each{processor}, in "
                f"{first.peak_mib:.0f} MiB; a second run takes {again.seconds:.1f} s in all.",
                flush=True,
            )
            for name in ("in", "to"):
                shutil.rmtree(folder / name)
    print(f"One of {many:,} costs {each[1] / each[0]:.2f} times as much as one of {FEW}.")


def batch_tiny_files(folder: Path) -> None:
    tiny_files(folder, MANY, on_dask=False)


def batch_on_dask(folder: Path) -> None:
    tiny_files(folder, MANY, on_dask=True)
