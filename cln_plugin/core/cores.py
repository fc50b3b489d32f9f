"""How many of the processor's cores a run may use."""

from __future__ import annotations

import os
import sys

from .errors import OptionError

THREADS_VARIABLE = "CLN_THREADS"


def cpu_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    limit = os.environ.get(THREADS_VARIABLE, "").strip() or str(cores)
    if not limit.isdecimal() or int(limit) < 1:
        raise OptionError(
            f"{THREADS_VARIABLE} is {limit}. Set it to the number of cores that a run may use, "
            "or unset it."
        )
    return min(cores, int(limit))
