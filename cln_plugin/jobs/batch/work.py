"""A lane's work: the single jobs, whole or a chunk at a time."""

from __future__ import annotations

import os
import pickle  # only of what this batch made itself  # nosec B403
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from osgeo import gdal

from ...core.band_info import BandInfo
from ...core.block import Block
from ...core.errors import ClnError, InputError
from ...core.feedback import Feedback
from ...core.raster_ref import Raster
from ...core.scratch import PREFIX
from ...methods.base import RESULT
from ...options.product import ProductOptions
from ...options.superresolve import SuperResolveOptions
from ...products.describe import describe
from ...raster.names import layer_names
from ...raster.source import Source
from ...raster.warp import extent_on
from ...runtime.pool import borrowed
from ..pipeline import Pipeline
from ..plan import Plan
from ..product import planned_product
from ..superresolve import plan_files
from ..writing import OutputFile, write_outputs
from .inputs import HDF
from .journal import Stamp, stamp_of
from .replies import Done, Large
from .requests import OneChunk, Planning, Request, WholeFile

CONTAINERS = (".nc", ".nc4", *HDF)


class Fitted(NamedTuple):
    plan: Plan
    files: dict[str, OutputFile]
    jobs: list[bytes]  # for each task, all that a lane needs to make its chunks
    read: dict[Path, Stamp]
    warnings: tuple[str, ...]


class Collecting(Feedback):
    """Keeps the warnings for the table of outcomes."""

    def __init__(self, feedback: Feedback, warnings: Sequence[str] = ()) -> None:
        self._feedback, self.warnings = feedback, tuple(warnings)

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings += (text,)

    def progress(self, fraction: float) -> None:
        self._feedback.progress(fraction)

    def is_cancelled(self) -> bool:
        return self._feedback.is_cancelled()


class _NoInput(InputError):
    """A raster that a folder may well hold, and that nobody means to make finer."""


def answer(request: Request, feedback: Feedback, auto_means: str) -> object:
    if isinstance(request, OneChunk):
        return _chunk(request, feedback, auto_means)
    file = request.file if isinstance(request, Planning) else request
    collecting = Collecting(feedback)
    try:
        with _planned(file, collecting, auto_means) as (plan, files, pipeline):
            read = _read_by(plan)
            if isinstance(request, Planning) and isinstance(file.options, SuperResolveOptions):
                jobs = _jobs(plan, pipeline, file.options)
                return Fitted(plan, files, jobs, read, collecting.warnings)
            window = plan.areas[RESULT].window
            pixels = window.width * window.height * len(files[RESULT].header.bands)
            if file.most_pixels is not None and pixels > file.most_pixels:
                return Large(pixels)
            write_outputs(plan, files, pipeline, collecting)
    except _NoInput as reason:
        return Done({}, {}, skipped_because=str(reason))
    return Done(read, written(files), collecting.warnings)


def written(files: Mapping[str, OutputFile]) -> dict[str, Stamp]:
    return {file.path.name: stamp_of(file.path) for file in files.values()}


@contextmanager
def _planned(
    file: WholeFile, feedback: Feedback, auto_means: str
) -> Iterator[tuple[Plan, dict[str, OutputFile], Pipeline]]:
    options = file.options
    if options.device == "auto":
        options = replace(options, device=auto_means)
    if isinstance(options, ProductOptions):
        with planned_product(options, feedback, file.loose) as planned:
            yield planned
        return
    if os.path.exists(options.input.uri) and not os.path.isfile(options.input.uri):
        raise _NoInput("It is not a regular file.")  # to open a pipe would be to wait for ever
    if file.layer or options.input.uri.lower().endswith(CONTAINERS):
        raster, *dates = (
            _layer_of(each, file.layer) for each in (options.input, *options.other_dates)
        )
        options = replace(options, input=raster, other_dates=dates)
    with borrowed(feedback) as child:
        pipeline = Pipeline(child, feedback, options.device, options.tile_size)
        try:
            plan, files = plan_files(_in_own_crs(options, file.extent_crs), pipeline, feedback)
        except ClnError:  # a mask has no mask of its own, for one
            _check_unplanned(options)
            raise
        bands = [band for task in plan.tasks for band in task.subject.bands]
        _check_input(plan.tasks[0].subject.sources[0], bands)
        yield plan, files, pipeline


def _layer_of(raster: Raster, name: str) -> Raster:
    """A file that holds one raster is taken as it is."""
    layers: dict[str, str] = {}
    with suppress(RuntimeError):  # planning says what is wrong with it
        dataset = gdal.OpenEx(raster.uri, gdal.OF_RASTER)
        if dataset and not dataset.RasterCount:
            layers = dict(zip(layer_names(dataset), (uri for uri, _ in dataset.GetSubDatasets())))
    if not layers:
        return raster
    ending = re.compile(rf"(.*[:/])?{re.escape(name)}", re.IGNORECASE)
    found = [uri for each, uri in layers.items() if name and ending.fullmatch(each)]
    if len(found) != 1:
        raise InputError(
            f"{raster.label} holds several rasters ({', '.join(layers)}). Name one of them as LAYER."
        )
    return Raster(found[0])


def _in_own_crs(options: SuperResolveOptions, crs: str) -> SuperResolveOptions:
    if not (options.extent and crs):
        return options
    return replace(options, extent=extent_on(Source(options.input).grid, options.extent, crs))


def _check_input(source: Source, bands: Sequence[BandInfo]) -> None:
    if source.is_our_output:
        raise _NoInput("It is a result of this plugin.")
    if bands and not any(band.is_quantity for band in bands):
        raise _NoInput("It holds flags or classes, as a mask does, and no measurements.")


def _check_unplanned(options: SuperResolveOptions) -> None:
    source, bands = None, []
    with suppress(ClnError):
        source = Source(options.input)
        bands = [describe(source, band.number) for band in source.measurements()]
    if source:
        _check_input(source, bands)


def _read_by(plan: Plan) -> dict[Path, Stamp]:
    """With the sources of virtual rasters, and without an archive's temporary copy."""
    readers = (reader for task in plan.tasks for reader in task.readers.values())
    files = {file.absolute() for reader in readers for file in reader.files}
    return {file: stamp_of(file) for file in sorted(files) if PREFIX not in str(file)}


def _jobs(plan: Plan, pipeline: Pipeline, options: SuperResolveOptions) -> list[bytes]:
    grid, settings = plan.areas[RESULT].grid, (options.device, options.tile_size)
    return [pickle.dumps((task, pipeline.fit(task, grid), grid, *settings)) for task in plan.tasks]


def _chunk(request: OneChunk, feedback: Feedback, auto_means: str) -> dict[str, Block]:
    task, state, grid, device, tile_size = _opened(request.job)
    device = auto_means if device == "auto" else device
    with borrowed(feedback) as child:
        pipeline = Pipeline(child, feedback, device, tile_size)
        blocks: dict[str, Block] = pipeline.apply(task, state, grid, request.window).result()
    for reader in task.readers.values():
        for source in reader.sources:
            source.forget_blocks()
    return blocks


@lru_cache(maxsize=16)
def _opened(job: bytes) -> Any:
    return pickle.loads(job)  # nosec B301
