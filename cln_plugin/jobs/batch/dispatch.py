"""A few requests at a time go to whatever has futures, however many there are in all."""

from __future__ import annotations

import pickle  # only of what this batch made itself  # nosec B403
import queue
import threading
from collections.abc import Iterable, Iterator
from typing import Any, Protocol, TypeVar

from ...core.feedback import Feedback
from .requests import Request

Key = TypeVar("Key")
POLL_SECONDS = 0.1


class Machines(Protocol):
    """This machine's lanes, or a cluster's."""

    def room(self) -> int:
        """How many requests may be on their way at once."""

    def submit(self, request: bytes) -> Any:
        """A future, with `add_done_callback`."""

    def reply_to(self, future: Any) -> bytes:
        """Of one that is done."""

    def waiting(self) -> None:
        """Called now and then while no reply comes."""


def answers(
    machines: Machines, requests: Iterable[tuple[Key, Request]], feedback: Feedback
) -> Iterator[tuple[Key, Any]]:
    """Each key with its reply, as they come."""
    finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
    pending: dict[Any, Key] = {}
    unsent = iter(requests)
    while True:
        feedback.stop_if_cancelled()
        while len(pending) < machines.room() and (pair := next(unsent, None)):
            future = machines.submit(pickle.dumps(pair[1]))
            pending[future] = pair[0]
            future.add_done_callback(finished.put)
        if not pending:
            return
        try:
            future = finished.get(timeout=POLL_SECONDS)
        except queue.Empty:
            machines.waiting()
        else:
            yield pending.pop(future), _unpickled(machines, future)


def reply_when_done(machines: Machines, future: Any, feedback: Feedback) -> Any:
    is_done = threading.Event()
    future.add_done_callback(lambda _: is_done.set())
    while not is_done.wait(POLL_SECONDS):
        feedback.stop_if_cancelled()
        machines.waiting()
    feedback.stop_if_cancelled()
    return _unpickled(machines, future)


def _unpickled(machines: Machines, future: Any) -> Any:
    return pickle.loads(machines.reply_to(future))  # nosec B301
