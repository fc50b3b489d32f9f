"""Watching processes from outside."""

import time
from contextlib import suppress
from pathlib import Path

from cln_superres.benchmarks.commands import descendants


def children_of(pid):
    """Our workers among the descendants of a process."""
    found = []
    for child in descendants(pid):
        with suppress(OSError):
            found += [child] * (b"worker" in Path(f"/proc/{child}/cmdline").read_bytes())
    return found


def is_alive(pid):
    try:
        return "State:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def wait_until(condition, seconds=90):
    for _ in range(seconds * 50):
        if found := condition():
            return found
        time.sleep(0.02)
    raise AssertionError("it never happened")
