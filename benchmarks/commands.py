"""Running qgis_process, and measuring what a command costs. Linux only."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..cln_plugin.core.about import ROOT

CLN = [sys.executable, ROOT / "launch.py", "cln_plugin.cli.main"]


class Cost(NamedTuple):
    seconds: float
    peak_mib: float  # of the largest single process
    total_mib: float  # the peaks of all its processes, added up


def qgis_command(algorithm: object, **parameters: object) -> list[str]:
    """A list gives its parameter several times."""
    pairs = [
        f"{name}={each}"
        for name, value in parameters.items()
        for each in (value if isinstance(value, list) else [value])
    ]
    return [
        os.environ.get("QGIS_PROCESS", "qgis_process"),
        "run",
        str(algorithm),
        "--json",
        "--",
        *pairs,
    ]


def measure(command: Sequence[object]) -> Cost:
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        peaks: dict[int, int] = {}
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
        waiting = threading.Thread(target=process.wait, daemon=True)
        waiting.start()
        # The kernel's own total would count this process too, from before the exec.
        while waiting.is_alive():
            for pid in (process.pid, *descendants(process.pid)):
                peaks[pid] = max(peaks.get(pid, 0), _peak_kib(pid))
            # Looking costs processor time, which a long job would miss.
            pause = min(0.02 + (time.perf_counter() - started) / 50, 0.25)
            waiting.join(pause)
        seconds = time.perf_counter() - started
        if process.returncode:
            log.seek(0)
            raise SystemExit(f"{command[:3]} failed:\n{log.read()[-2000:]}")
    return Cost(seconds, max(peaks.values(), default=0) / 1024, sum(peaks.values()) / 1024)


def descendants(pid: int) -> list[int]:
    found = []
    with suppress(OSError):  # it has just ended
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in map(int, listing.read_text().split()):
                found += [child, *descendants(child)]
    return found


def _peak_kib(pid: int) -> int:
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])
    return 0
