"""Super-resolve a raster into a GeoTIFF."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..arrays import Array, enlarge
from ..errors import OptionError
from ..feedback import Countdown, Feedback, duration
from ..mean_keeping import settle
from ..raster.bands import Band
from ..raster.chunks import BandReader, Chunk
from ..raster.encoding import Encoding, choose_encoding
from ..raster.output import Output, closing, draft_of, make_cloud_optimized
from ..raster.output_options import check_size, check_target, creation_options
from ..raster.quality_mask import QualityMask
from ..raster.source import Source
from ..runtime.child import Child
from ..runtime.messages import Message
from ..window import Window
from .enhancing import WORKER, Opened, chunk_message, chunk_size, open_models, scene_message
from .model_choice import Choice, choose_model
from .options import SuperResolveOptions
from .stream import Stream

LOOP_ERROR_ENCODING = Encoding(np.dtype("float32"), math.nan)


class Lane(NamedTuple):
    """One band on its way from the input to the output."""

    number: int  # in the output
    reader: BandReader
    opened: Opened | None  # none if it is only carried over
    provenance: dict[str, str]


def superresolve(options: SuperResolveOptions, feedback: Feedback | None = None) -> Path:
    """Write the finer raster and return its path. After a failure, earlier outputs are as they were."""
    feedback = feedback or Feedback()
    started = time.monotonic()
    with Child(WORKER, feedback) as child:
        _Run(options, child, feedback).write()
    feedback.info(f"Done in {duration(time.monotonic() - started)}.")
    return options.output


class _Run:
    def __init__(self, options: SuperResolveOptions, child: Child, feedback: Feedback) -> None:
        """All that can be refused is refused here, before the long work."""
        self._options, self._child, self._feedback = options, child, feedback
        self._source = source = Source(options.input, options.nodata)
        self._bands = bands = source.measurements(options.bands)
        self._area = (
            source.grid.window_over(options.extent) if options.extent else source.grid.whole
        )
        mask = QualityMask(options.mask, source.grid, options.mask_type) if options.mask else None
        if mask:
            feedback.info(f"The mask is read as {mask.coding.meaning}.")
        self._encoding = choose_encoding(
            source, bands, options.data_type, options.nodata, mask is not None
        )
        self._creation = creation_options(self._encoding, options.creation_options)
        for path in filter(None, (options.output, options.loop_error)):
            check_target(path, source.files + (mask.files if mask else []))

        choices = [self._choose(band) for band in bands]
        if options.scale == 1 and not any(choices):
            raise OptionError(
                "Scale 1 is for rasters whose grid is finer than their measurement, such as "
                "Landsat's thermal bands. Give the true resolution, or choose a scale of 2, 3 or "
                "4."
            )
        if not any(choices):
            feedback.warn("No band holds measurements, so the pixels are only enlarged.")
        self._scale, self._lanes = self._open(choices, mask)
        self._grid = source.grid.part(self._area, self._scale)
        check_size(options.output, self._grid, source, bands, self._encoding, self._creation)
        nodata = self._encoding.nodata
        megabytes = (
            self._grid.width * self._grid.height * len(bands) * self._encoding.dtype.itemsize / 1e6
        )
        feedback.info(
            f"Output: {self._grid.width} × {self._grid.height} pixels × {len(bands)}, "
            f"{self._encoding.dtype}, nodata {'not set' if nodata is None else f'{nodata:g}'}; "
            f"{megabytes:,.1f} MB before compression."
        )

    def write(self) -> None:
        options = self._options
        with ExitStack() as drafts:
            draft = drafts.enter_context(draft_of(options.output))
            # Both files are whole before either is moved into place.
            with ExitStack() as files:
                output = Output(
                    draft,
                    options.output.name,
                    self._grid,
                    len(self._lanes),
                    self._encoding,
                    self._creation,
                )
                files.enter_context(closing(output)).describe_like(self._source, self._bands)
                output.begin([lane.provenance for lane in self._lanes])
                errors = None
                if options.loop_error:
                    errors = Output(
                        drafts.enter_context(draft_of(options.loop_error)),
                        options.loop_error.name,
                        self._source.grid.part(self._area),
                        len(self._lanes),
                        LOOP_ERROR_ENCODING,
                        creation_options(LOOP_ERROR_ENCODING),
                    )
                    files.enter_context(closing(errors)).describe_like(self._source, self._bands)
                    errors.describe_as_differences()
                    errors.begin(
                        [{"CLN_PROCESSING": "the result, degraded again, less the input"}]
                        * len(self._lanes)
                    )
                self._stream(output, errors)
            if options.layout == "cog":
                make_cloud_optimized(draft, options.output.name, self._creation, self._feedback)
            self._feedback.stop_if_cancelled()

    def _choose(self, band: Band) -> Choice | None:
        options = self._options
        if band.is_flags:
            self._feedback.info(
                f"Band {band.number} is an alpha or quality band, so it is carried over."
            )
            return None
        choice = choose_model(
            self._source,
            band,
            options.model,
            options.model_file,
            options.scale,
            options.true_resolution,
        )
        if options.scale == 1 and not choice.oversampled:
            self._feedback.info(
                f"Band {band.number} is as fine as its grid, so at scale 1 it is carried over."
            )
            return None
        if options.keep_means and choice.oversampled:
            self._feedback.warn(
                f"Keeping the means of band {band.number}'s grid undoes most of what is recovered."
            )
        return choice

    def _open(
        self, choices: Sequence[Choice | None], mask: QualityMask | None
    ) -> tuple[int, list[Lane]]:
        options = self._options
        scale = None if options.model_file and options.scale > 1 else options.scale
        opened = open_models(
            self._child,
            [(choice.model, choice.oversampled) for choice in choices if choice],
            options.device,
            scale=scale,
            tile_size=options.tile_size,
            keep_means=options.keep_means,
            loop_error=options.loop_error is not None,
        )
        scale = scale or (opened[0].card.scale if opened else options.scale)
        lanes = []
        for number, (band, choice) in enumerate(zip(self._bands, choices), 1):
            reader = BandReader(self._source, band, mask, options.zero_is_fill)
            if choice is None:
                lanes.append(Lane(number, reader, None, {}))
                continue
            model = opened.pop(0)
            choice.announce(model.card, self._feedback)
            if model.card.tiling == "scene":
                self._child.send(scene_message(model, reader.scene_sample()))
            lanes.append(Lane(number, reader, model, choice.provenance(model.card, scale)))
        return scale, lanes

    def _stream(self, output: Output, errors: Output | None) -> None:
        windows = list(self._area.split(chunk_size(self._options.tile_size)))
        countdown, devices, zeros = Countdown(self._feedback), set(), 0
        with Stream(self._requests(windows), self._child, self._feedback) as stream:
            for done, ((lane, chunk), reply) in enumerate(stream, 1):
                if reply and reply.fields["device"] not in devices:
                    devices.add(reply.fields["device"])
                    self._feedback.info(f"Running on the {reply.fields['device']}.")
                window = chunk.window.within(self._area)
                valid = None if chunk.valid.all() else enlarge(chunk.valid, self._scale)
                fine = self._fine(lane, chunk, reply)
                output.write(
                    lane.number, window.scaled(self._scale), fine, valid, lane.reader.band.is_flags
                )
                if errors:
                    error = (
                        reply.arrays["loop_error"]
                        if reply
                        else np.zeros(chunk.valid.shape, np.float32)
                    )
                    errors.write(lane.number, window, error, chunk.measured & (reply is not None))
                zeros += int(np.count_nonzero(chunk.valid) - np.count_nonzero(chunk.measured))
                countdown.update(done / (len(windows) * len(self._lanes)))
        if zeros:
            self._feedback.info(
                f"{zeros:,} input pixels lie in areas of exact zeros, and were kept as zeros. If "
                "zero is a measurement here, switch off ZERO_IS_FILL."
            )
        if not devices and any(lane.opened for lane in self._lanes):
            self._feedback.warn(
                "Every pixel is missing or zero fill. Check the nodata value and the mask."
            )

    def _requests(
        self, windows: Sequence[Window]
    ) -> Iterator[tuple[tuple[Lane, Chunk], Message | None]]:
        for window in windows:
            for lane in self._lanes:
                if lane.opened is None:
                    yield (lane, lane.reader.carried(window)), None
                    continue
                chunk = lane.reader.chunk(window, lane.opened.margin)
                pixels = chunk.network_input
                yield (
                    (lane, chunk),
                    None if pixels is None else chunk_message(lane.opened, pixels, chunk.measured),
                )

    def _fine(self, lane: Lane, chunk: Chunk, reply: Message | None) -> Array:
        """The chunk's result in the raster's own units, as floats that are wide enough for them."""
        if reply is None:
            floats = np.result_type(chunk.values.dtype, np.float32)
            return enlarge(np.where(chunk.valid, chunk.values, 0).astype(floats), self._scale)
        fine = reply.arrays["pixels"]
        if lane.reader.offset is not None:
            fine = fine.astype(np.float64) + lane.reader.offset
        if self._options.keep_means:
            fine = settle(
                fine,
                np.where(chunk.valid, chunk.values, 0),
                self._scale,
                self._encoding.whole_range,
            )
        zero_fill = chunk.valid & ~chunk.measured
        if zero_fill.any():
            np.putmask(fine, enlarge(zero_fill, self._scale), 0)
        return fine
