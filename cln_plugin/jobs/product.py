"""From a satellite product, as it was downloaded, to a GeoTIFF in physical units."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from osgeo import gdal

from ..core.choices import TILE_SIZE
from ..core.feedback import Feedback, duration
from ..core.staging import check_writable
from ..methods.base import RESULT
from ..options.product import ProductOptions
from ..products.finding import open_product
from ..products.product import Layers, Product
from ..raster.creation import check_target
from ..raster.header import BandHeader, Header
from ..raster.reader import Reader
from ..runtime.pool import borrowed
from .pipeline import Pipeline
from .plan import Plan
from .product_planning import ProductPlanner
from .writing import OutputFile, check_files, result_file, write_outputs

# Its network is wide: tiles of half the usual side save 300 MB, and are as fast.
SENTINEL2_TILE_SIZE = 128
COLOURS = {"red": gdal.GCI_RedBand, "green": gdal.GCI_GreenBand, "blue": gdal.GCI_BlueBand}


def product(options: ProductOptions, feedback: Feedback | None = None) -> Path:
    """Write the sharpened temperature or reflectance, and return its path."""
    feedback = feedback or Feedback()
    started = time.monotonic()
    with planned_product(options, feedback) as (plan, files, pipeline):
        write_outputs(plan, files, pipeline, feedback)
    feedback.info(f"Done in {duration(time.monotonic() - started)}.")
    return options.output


@contextmanager
def planned_product(
    options: ProductOptions, feedback: Feedback, own: Sequence[str] = ()
) -> Iterator[tuple[Plan, dict[str, OutputFile], Pipeline]]:
    """The plan can be run until the block ends. `own` is as for `open_product`."""
    output = options.output
    check_target(output, ())
    opening = open_product(options.input, output.parent, feedback, own)
    with opening as found, borrowed(feedback) as child:
        check_writable(output, map(Path, found.files))
        tile_size = SENTINEL2_TILE_SIZE if found.sensor.startswith("Sentinel-2") else TILE_SIZE
        pipeline = Pipeline(child, feedback, options.device, tile_size)
        plan, made, readers = ProductPlanner(found, options, pipeline.card, feedback).plan()
        try:
            files = {RESULT: result_file(plan, output, _header(found, made, readers))}
            check_files(plan, files, feedback)
            yield plan, files, pipeline
        finally:  # Windows removes no file that is open, such as a decompressed archive
            for task in plan.tasks:
                for reader in task.readers.values():
                    reader.close()


def _header(found: Product, made: Layers, readers: Sequence[Reader]) -> Header:
    bands = [
        BandHeader(
            f"{layer.name} {made.quantity}",
            band.unit,
            band.scale_factor,
            band.offset,
            {},
            COLOURS.get(layer.colour, gdal.GCI_Undefined),
        )
        for layer, band in zip(made.layers, (reader.bands[0] for reader in readers))
    ]
    items = {"PRODUCT": found.name, "SENSOR": found.sensor, "QUANTITY": made.quantity}
    items["ACQUISITION_TIME"] = found.acquired
    return Header({key: text for key, text in items.items() if text}, bands)
