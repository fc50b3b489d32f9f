"""A plan's result as a reader, so that it can be scored on any grid."""

from __future__ import annotations

from ...core.block import Block
from ...core.window import Window
from ...methods.base import RESULT
from ...raster.reader import Reader
from ..pipeline import Pipeline
from ..plan import Plan


class ResultReader(Reader):
    """The values that the first task would write to a file. Read it on the job's own thread."""

    def __init__(self, pipeline: Pipeline, plan: Plan) -> None:
        self._pipeline, self.task = pipeline, plan.tasks[0]
        super().__init__(plan.areas[RESULT].grid, self.task.subject.bands, [])
        self.state = pipeline.fit(self.task, self.grid)
        self.summary = self.task.method.summary(self.state)

    def read(self, window: Window) -> Block:
        scale = self.task.method.inputs[0].scale or 1
        whole_pixels = window.reduced(scale).scaled(scale)
        reply = self._pipeline.apply(self.task, self.state, self.grid, whole_pixels)
        block: Block = reply.result()[RESULT]
        return block.part(window)
