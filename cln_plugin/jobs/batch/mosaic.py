"""One huge raster on a cluster: the workers make its chunks, and this machine writes them.

They are the chunks of a single run, written in the same order, so the file is the same.
"""

from __future__ import annotations

import pickle  # only of what this batch made itself  # nosec B403
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import closing
from itertools import product
from typing import Any

from ...core.errors import Cancelled, ClnError, InputError, SetupError
from ...core.feedback import Feedback
from ...core.window import Window
from ..pipeline import Outcome
from ..plan import Plan
from ..writing import write_outputs
from .dispatch import Machines, answers, reply_when_done
from .replies import Done, Failed
from .requests import OneChunk, Planning, WholeFile
from .run import Run
from .work import Collecting, Fitted, written


def make_in_chunks(file: WholeFile, machines: Machines, run: Run) -> Done | Failed:
    try:
        ((_, fitted),) = answers(machines, [(None, Planning(file))], run.feedback)
        if not isinstance(fitted, Fitted):
            return fitted  # type: ignore[no-any-return]
        feedback = Collecting(_OneFile(run), fitted.warnings)
        write_outputs(fitted.plan, fitted.files, _Spread(fitted, machines, feedback), feedback)
    except (Cancelled, SetupError):
        raise
    except ClnError as error:
        return Failed(str(error))
    return Done(fitted.read, written(fitted.files), feedback.warnings)


class _Spread:
    """Stands in for the pipeline. Finished chunks wait on the workers until their turn."""

    def __init__(self, fitted: Fitted, machines: Machines, feedback: Feedback) -> None:
        self._jobs, self._machines, self._feedback = fitted.jobs, machines, feedback

    def run(self, plan: Plan, windows: Sequence[Window]) -> closing[Generator[Outcome, None, None]]:
        return closing(self._outcomes(plan, windows))

    def _outcomes(self, plan: Plan, windows: Sequence[Window]) -> Generator[Outcome, None, None]:
        pending: deque[Any] = deque()
        unsent = (OneChunk(job, window) for window, job in product(windows, self._jobs))
        for _, task in product(windows, plan.tasks):
            while len(pending) < self._machines.room() and (request := next(unsent, None)):
                pending.append(self._machines.submit(pickle.dumps(request)))
            reply = reply_when_done(self._machines, pending.popleft(), self._feedback)
            if isinstance(reply, Failed):
                raise (SetupError if reply.is_general else InputError)(reply.cause)
            yield task, reply


class _OneFile(Feedback):
    def __init__(self, run: Run) -> None:
        self._run = run

    def progress(self, fraction: float) -> None:
        self._run.show(fraction)

    def is_cancelled(self) -> bool:
        return self._run.feedback.is_cancelled()
