"""Super-resolve a raster into a GeoTIFF."""

from __future__ import annotations

import time
from pathlib import Path

from ..core.feedback import Feedback, duration
from ..methods.base import LOOP_ERROR, RESULT, UNCERTAINTY, Delivery
from ..options.superresolve import SuperResolveOptions
from ..products.describe import describe
from ..products.finding import pointing_to_products
from ..raster.encoding_choice import choose_encoding
from ..raster.file_reader import FileReader
from ..raster.header import Header
from ..runtime.pool import borrowed
from .guide_planning import lay_out, open_guides
from .order import Order
from .other_dates import SeriesOpener, open_input
from .pipeline import Pipeline
from .plan import Plan
from .planning import make_plan
from .uncertainty import uncertainty_file, with_uncertainty
from .writing import OutputFile, check_files, loop_error_file, result_file, write_outputs


def superresolve(options: SuperResolveOptions, feedback: Feedback | None = None) -> Path:
    """Write the finer raster and return its path. After a failure, earlier outputs are as they were."""
    feedback = feedback or Feedback()
    started = time.monotonic()
    with borrowed(feedback) as child:
        pipeline = Pipeline(child, feedback, options.device, options.tile_size)
        write_outputs(*plan_files(options, pipeline, feedback), pipeline, feedback)
    feedback.info(f"Done in {duration(time.monotonic() - started)}.")
    return options.output


def plan_files(
    options: SuperResolveOptions, pipeline: Pipeline, feedback: Feedback
) -> tuple[Plan, dict[str, OutputFile]]:
    """All that can be refused is refused here, before the long work."""
    with pointing_to_products(options.input.uri):
        source = open_input(options.input, options, options.nodata)
    bands = source.measurements(options.bands)
    # What was set for a whole stack says nothing of any one band.
    settings = options.model != "auto", options.model_file, options.true_resolution
    insisted = len(bands) == 1 and any(settings)
    infos = [
        describe(source, band.number, options.zero_is_fill, options.true_resolution, insisted)
        for band in bands
    ]
    for info in infos:
        feedback.info(info.summary)
    series = SeriesOpener(source, options.mask, options, feedback, options.nodata)
    dates = series.dates_of(infos)
    masks = [each.mask for each in dates if each.mask]
    if masks:
        feedback.info(f"The mask is read as {masks[0].meaning}.")
    readers = [FileReader(source, info, each.mask) for info, each in zip(infos, dates)]
    masked = bool(masks) or any(info.valid_range for info in infos)
    guides = open_guides(options.guide, options.zero_is_fill, feedback)
    masked |= bool(guides) and lay_out(source.grid, guides[0]).overhangs
    encoding = choose_encoding(source, bands, options.data_type, options.nodata, masked)
    order = Order(
        readers,
        Delivery(encoding, options.keep_means, options.loop_error is not None),
        options.scale,
        options.model,
        options.model_file,
        options.extent,
        options.tile_size,
        guides,
        [each.others for each in dates] if options.other_dates else (),
        options.dates_give == "composite",
    )
    plan = make_plan(order, pipeline.card, feedback)
    header = Header.like(source, [band.number for band in bands])
    files = {
        RESULT: result_file(plan, options.output, header, options.creation_options, options.layout)
    }
    if options.loop_error:
        files[LOOP_ERROR] = loop_error_file(options.loop_error, header)
    if options.uncertainty:
        plan = with_uncertainty(plan, feedback)
        files[UNCERTAINTY] = uncertainty_file(options.uncertainty, header)
    check_files(plan, files, feedback, series.files)
    return plan, files
