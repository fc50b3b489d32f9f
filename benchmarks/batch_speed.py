"""Times `cln batch`: chips against a loop of gdalwarp, and many tiny files against few."""

from __future__ import annotations

import resource
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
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
def local_cluster(folder: Path) -> Iterator[str]:
    """A scheduler and two workers, on loopback only. Gives the address."""
    from distributed import Client

    file = folder / "scheduler.json"
    flags = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    roles = ["scheduler", "--port", "0"], ["worker", "--nworkers", "2", "--nthreads", "1"]
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *role, *flags, "--scheduler-file", str(file)],
            stderr=subprocess.DEVNULL,
        )
        for role in roles
    ]
    try:
        with Client(scheduler_file=str(file)) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        yield address
    finally:
        for process in reversed(processes):
            process.terminate()
            process.wait()


def cluster_cpu_seconds() -> float:
    import psutil  # Dask brings it

    total = 0.0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):  # it has just ended, and its parent counts it
            total += sum(process.cpu_times()[:4])
    return total


def tiny_files(folder: Path, many: int, on_dask: bool) -> None:
    where, each = "on two Dask workers" if on_dask else "on this machine", []
    source, results = folder / "tiny", folder / "finer"
    elsewhere = cluster_cpu_seconds if on_dask else float
    with ExitStack() as stack:
        flags = ["--scheduler", stack.enter_context(local_cluster(folder))] if on_dask else []
        for count in (FEW, many):
            command = [*CLN, "batch", folder_of(count, TINY, source), results, *flags]
            before = elsewhere()
            first, again = spent(command), spent(command)
            cpu_seconds = first.cpu_seconds + elsewhere() - before
            each.append(1000 * first.seconds / count)
            # Start-up makes a few files look dear, so the pace once under way is shown too.
            ends = sorted(path.stat().st_mtime for path in results.glob("*.tif"))
            pace = [1000 * np.diff(half).mean() for half in np.array_split(ends[10:], 2)]
            print(
                f"{count:,} tiny files {where}: {each[-1]:.1f} ms each ({pace[0]:.1f} in the first "
                f"half, {pace[1]:.1f} in the second), {1000 * cpu_seconds / count:.1f} ms of the "
                f"processor's time each, {first.peak_mib:.0f} MiB in the largest process. A second "
                f"run takes {again.seconds:.1f} s in all.",
                flush=True,
            )
            shutil.rmtree(source)
            shutil.rmtree(results)
    print(f"One of {many:,} takes {each[1] / each[0]:.2f} times as long as one of {FEW}.")


def batch_tiny_files(folder: Path) -> None:
    tiny_files(folder, MANY, on_dask=False)


def batch_on_dask(folder: Path) -> None:
    tiny_files(folder, MANY, on_dask=True)
