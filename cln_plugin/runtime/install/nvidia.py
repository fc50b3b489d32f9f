"""Which NVIDIA GPU this computer has."""

from __future__ import annotations

import re
import shutil
import subprocess  # never through a shell  # nosec B404
from typing import NamedTuple

from ...core.errors import SetupError
from ..environment import start

# It takes seconds to wake a GPU, and never answers if the driver is stuck.
PATIENCE_SECONDS = 15.0


class NvidiaGpu(NamedTuple):
    compute_capability: float
    driver: int  # its major version


def nvidia_gpu() -> NvidiaGpu | None:
    """The most capable one that has a working driver. This can be slow."""
    program = shutil.which("nvidia-smi")
    if program is None:
        return None
    query = [program, "--query-gpu=compute_cap,driver_version", "--format=csv,noheader"]
    try:
        process = start(query, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    except SetupError:
        return None
    try:
        printed = process.communicate(timeout=PATIENCE_SECONDS)[0]
    except subprocess.TimeoutExpired:
        process.kill()  # and no waiting, because a stuck driver does not let it end
        return None
    found = re.findall(rb"(?m)^(\d+\.\d+), *(\d+)", printed)
    return max(
        (NvidiaGpu(float(capability), int(major)) for capability, major in found), default=None
    )
