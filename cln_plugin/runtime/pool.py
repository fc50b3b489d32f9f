"""Warm children, which serve run after run and so spare each the start of Python and its models."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ..core.cores import cpu_cores
from ..core.errors import InputError, OptionError, OutputError
from ..core.feedback import Feedback
from .child import Child
from .environment import runtime_python

# After this long with no run a child leaves, which gives its memory back, on the GPU too.
IDLE_SECONDS = 30.0
REFUSALS = (InputError, OptionError, OutputError)


class _Idle(NamedTuple):
    circumstances: Hashable
    leaving: threading.Timer


_idle: dict[Child, _Idle] = {}
_turn = threading.Lock()
if sys.platform != "win32":  # a fork must neither use nor close its parent's children
    os.register_at_fork(after_in_child=_idle.clear)


@contextmanager
def borrowed(feedback: Feedback) -> Iterator[Child]:
    """A child for this run alone. After a cancel or a failure it is killed, and not lent again."""
    circumstances = _circumstances()
    child = _take(circumstances) or Child(feedback)
    child.feedback = feedback
    is_sound = False
    try:
        yield child
        is_sound = True
    except REFUSALS:
        is_sound = True
        raise
    finally:
        if is_sound and child.end_jobs():
            _keep(child, circumstances)
        else:
            child.close()


def close_idle() -> None:
    for child in list(_idle):
        _dismiss(child)


def _circumstances() -> Hashable:
    """All that a child takes from its parent as it starts."""
    return runtime_python(), cpu_cores(), tuple(os.environ.items())


def _take(circumstances: Hashable) -> Child | None:
    with _turn:
        for child, idle in reversed(_idle.items()):
            if idle.circumstances == circumstances and child.is_alive:
                _idle.pop(child).leaving.cancel()
                return child
    close_idle()  # they are dead or outdated
    return None


def _keep(child: Child, circumstances: Hashable) -> None:
    leaving = threading.Timer(IDLE_SECONDS, _dismiss, [child])
    leaving.daemon = True
    with _turn:
        _idle[child] = _Idle(circumstances, leaving)
        leaving.start()


def _dismiss(child: Child) -> None:
    with _turn:
        idle = _idle.pop(child, None)
    if idle:
        idle.leaving.cancel()
        child.close()
