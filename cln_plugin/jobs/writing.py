"""The pipeline's outcomes, written to GeoTIFFs that appear whole or not at all."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import ExitStack
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.feedback import Countdown, Feedback
from ..core.staging import staged
from ..methods.base import RESULT
from ..numerics.encoding import FLOATS, Encoding
from ..raster.creation import SIDECARS, check_size, check_target, creation_options
from ..raster.header import Header
from ..raster.writer import Writer, closing, make_cloud_optimized
from .pipeline import ChunkMaker, chunk_windows
from .plan import Plan


class OutputFile(NamedTuple):
    path: Path
    header: Header
    encoding: Encoding
    creation_options: dict[str, str]
    cloud_optimized: bool = False


def result_file(
    plan: Plan, path: Path, header: Header, options: str = "", layout: str = "geotiff"
) -> OutputFile:
    tasks = {n: task for task, numbers in zip(plan.tasks, plan.numbered()) for n in numbers}
    provenance = [tasks[number].method.provenance() for number in sorted(tasks)]
    encoding = plan.delivery.encoding
    creation = creation_options(encoding, options)
    return OutputFile(path, header.with_provenance(provenance), encoding, creation, layout == "cog")


def loop_error_file(path: Path, header: Header) -> OutputFile:
    provenance = [{"CLN_PROCESSING": "the result, degraded again, less the input"}] * len(
        header.bands
    )
    header = header.of_differences("loop error").with_provenance(provenance)
    return OutputFile(path, header, FLOATS, creation_options(FLOATS))


def check_files(
    plan: Plan,
    files: Mapping[str, OutputFile],
    feedback: Feedback,
    more_inputs: Collection[Path] = (),
) -> None:
    """Refuse files that would replace an input, or will not fit. Logs what the result will be."""
    inputs = {
        file for task in plan.tasks for reader in task.readers.values() for file in reader.files
    }
    for file in files.values():
        check_target(file.path, inputs.union(more_inputs))
    path, header, encoding, options, _ = files[RESULT]
    window, count = plan.areas[RESULT].window, len(header.bands)
    check_size(path, window, count, encoding, options, plan.tasks[0].subject)
    nodata = "not set" if encoding.nodata is None else f"{encoding.nodata:g}"
    megabytes = window.width * window.height * count * encoding.dtype.itemsize / 1e6
    feedback.info(
        f"Output: {window.width} × {window.height} pixels × {count}, {encoding.dtype}, nodata "
        f"{nodata}; {megabytes:,.1f} MB before compression."
    )


def write_outputs(
    plan: Plan, files: Mapping[str, OutputFile], pipeline: ChunkMaker, feedback: Feedback
) -> None:
    """All the files are whole before any is moved into place."""
    with staged([file.path for file in files.values()], SIDECARS) as paths:
        drafts = dict(zip(files, paths))
        with ExitStack() as closings:
            writers = {}
            for name, (path, header, encoding, options, _) in files.items():
                grid, window = plan.areas[name]
                writer = Writer(
                    drafts[name], path.name, grid.part(window), len(header.bands), encoding, options
                )
                writers[name] = closings.enter_context(closing(writer))
                writer.begin(header)
            _write_chunks(plan, writers, pipeline, feedback)
        for name, file in files.items():
            if file.cloud_optimized:
                make_cloud_optimized(drafts[name], file.path.name, file.creation_options, feedback)
        feedback.stop_if_cancelled()


def _write_chunks(
    plan: Plan, writers: Mapping[str, Writer], pipeline: ChunkMaker, feedback: Feedback
) -> None:
    windows = chunk_windows(plan)
    countdown, measured, fill = Countdown(feedback), False, 0
    with pipeline.run(plan, windows) as outcomes:
        for done, ((task, blocks), numbers) in enumerate(zip(outcomes, cycle(plan.numbered())), 1):
            for name, writer in writers.items():
                area = plan.areas[name].window
                # An output on another grid than the result's may pass its area's edge, or miss it.
                if (inside := blocks[name].window.clipped(area)).is_empty:
                    continue
                block = replace(blocks[name].part(inside), window=inside.within(area))
                for index, band in enumerate(task.subject.bands):
                    writer.write(numbers[index], block.band(index), classes=not band.is_quantity)
            result = blocks[RESULT]
            measured = measured or (task.subject.bands[0].is_quantity and bool(result.valid.any()))
            fill += 0 if result.fill is None else int(np.count_nonzero(result.fill))
            countdown.update(done / (len(windows) * len(plan.tasks)))
    if fill:
        feedback.info(
            f"{fill:,} output pixels lie in areas of fill, and keep its value. If that is zero, "
            "and zero is a measurement here, switch off ZERO_IS_FILL."
        )
    if not measured and any(task.subject.bands[0].is_quantity for task in plan.tasks):
        feedback.warn("Every pixel is missing or fill. Check the nodata value and the mask.")
