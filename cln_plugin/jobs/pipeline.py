"""Runs any plan: samples go to each method's `fit`, and then chunks to its `apply`."""

from __future__ import annotations

import heapq
from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from ..core.block import Block
from ..core.choices import TILE_SIZE
from ..core.feedback import Feedback
from ..core.window import Window
from ..formats.model_card import ModelCard
from ..methods.base import RESULT, Chunk, Input, Sampling
from ..raster.grid import Grid
from ..raster.reader import Reader
from ..raster.warp import covering_window
from ..runtime.child import Child, Reply
from .plan import Plan, Task
from .read_ahead import answered

# A task, and its blocks by output.
Outcome = tuple[Task, dict[str, Block]]
# In samples. If an input that the fit needs covers less of them, they have missed its data.
LEAST_COVER = 0.5


class ChunkMaker(Protocol):
    """A pipeline, or a cluster that stands in for one."""

    def run(
        self, plan: Plan, windows: Sequence[Window]
    ) -> closing[Generator[Outcome, None, None]]: ...


class Pipeline:
    """One job of the child, on one device."""

    def __init__(
        self, child: Child, feedback: Feedback, device: str, tile_size: int = TILE_SIZE
    ) -> None:
        self._feedback = feedback
        self._job = child.start("methods", device=device, tile_size=tile_size)
        self.card = cache(self._card)

    def device(self, model: Path) -> str:
        return str(self._job.call("device", model=model))

    def run(self, plan: Plan, windows: Sequence[Window]) -> closing[Generator[Outcome, None, None]]:
        """For each of these windows of the result's grid in turn, each task's outcome."""
        grid = plan.areas[RESULT].grid
        states = [self.fit(task, grid) for task in plan.tasks]
        calls = (
            (task, self.apply(task, state, grid, window))
            for window in windows
            for task, state in zip(plan.tasks, states)
        )
        return closing(answered(calls, self._feedback))

    def apply(self, task: Task, state: Any, grid: Grid, window: Window) -> Reply:
        """Read the inputs under a window of the result's `grid`, and send them to the method."""
        chunk = _read_chunk(task, grid, window, unread=task.method.unread(state))
        return self._job.submit("apply", method=task.method, chunk=chunk, state=state)

    def fit(self, task: Task, grid: Grid) -> Any:
        """The state that all of a task's chunks share."""
        if parts := task.method.parts:
            states = [self.fit(task._replace(method=part), grid) for part in parts]
            return task.method.joined(states, self._feedback)
        sampling = task.method.sampling
        if sampling is None:
            return None
        samples = list(self._samples(task, grid, _sample_windows(task.subject, sampling), sampling))
        role = sampling.needs
        if role and len(samples) > 1 and sum(_cover(each, role) for each in samples) < LEAST_COVER:
            samples = self._sought(task, grid, sampling, role) or samples
        return self._job.call("fit", method=task.method, samples=samples)

    def _samples(
        self, task: Task, grid: Grid, windows: Iterable[Window], sampling: Sampling
    ) -> Iterator[Chunk]:
        scale = task.method.inputs[0].scale
        for window in windows:
            self._feedback.stop_if_cancelled()
            over = (
                window.scaled(scale)
                if scale
                else covering_window(task.subject.grid.part(window), grid)
            )
            if not over.is_empty:
                yield _read_chunk(task, grid, over, sampling.margins)

    def _sought(self, task: Task, grid: Grid, sampling: Sampling, role: str) -> list[Chunk]:
        """The windows that an input with little data covers best. It is read whole to find them."""
        windows = (sampling.within or task.subject.grid.whole).split(sampling.size)
        chunks = self._samples(task, grid, windows, sampling)
        covered = (chunk for chunk in chunks if all(b.valid.any() for b in chunk.blocks.values()))
        return heapq.nlargest(sampling.across**2, covered, key=lambda chunk: _cover(chunk, role))

    def _card(self, model: Path) -> ModelCard:
        card: ModelCard = self._job.call("card", model=model)
        return card


def chunk_windows(plan: Plan) -> list[Window]:
    """The result's area, left to right and top to bottom."""
    size = max(task.method.chunk_size for task in plan.tasks)
    size = int(min(size, *(task.method.largest_chunk_size for task in plan.tasks)))
    return list(plan.areas[RESULT].window.split(size))


def _read_chunk(
    task: Task, grid: Grid, window: Window, margins: bool = True, unread: Collection[str] = ()
) -> Chunk:
    def read(needed: Input) -> Block:
        reader = task.readers[needed.role]
        margin = needed.margin if margins else needed.least_margin
        if needed.scale is None:
            return reader.read(covering_window(grid.part(window), reader.grid, margin))
        under = window.reduced(needed.scale).grown(margin)
        return reader.read(under.clipped(reader.grid.whole))

    inputs = [needed for needed in task.method.inputs if needed.role not in unread]
    return Chunk(window, {needed.role: read(needed) for needed in inputs})


def _cover(chunk: Chunk, role: str) -> float:
    """The share of a chunk where any band of this input has data."""
    return float(chunk.blocks[role].valid.any(axis=0).mean())


def _sample_windows(reader: Reader, sampling: Sampling) -> list[Window]:
    """Those of an even spread that hold measurements."""

    def has_data(window: Window) -> bool:
        return bool(reader.read(window).valid.any())

    whole, covered = sampling.within or reader.grid.whole, sampling.size * sampling.across
    middle = whole.grown(-int(sampling.inset * max(min(whole.width, whole.height) - covered, 0)))
    is_small = max(whole.width, whole.height) <= covered
    spread = [whole] if is_small else middle.spread(sampling.size, sampling.across)
    if found := list(filter(has_data, spread)):
        return found
    between = next(filter(has_data, whole.split(covered)), None)
    return [between] if between else []
