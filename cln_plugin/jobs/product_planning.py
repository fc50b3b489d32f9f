"""Which of a product's layers are made finer, by which method, and what the user is told."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.choices import DEFAULT_SCALE
from ..core.errors import InputError, OptionError
from ..core.extent import Extent
from ..core.feedback import Feedback
from ..formats.model_card import ModelCard
from ..methods.base import BAND, RESULT, Delivery
from ..methods.copy import Copy
from ..numerics import sentinel2_fit
from ..numerics.encoding import FLOATS, Encoding
from ..options.product import ProductOptions
from ..products.product import Layer, Layers, Product
from ..products.readers import Counts, LayerReaders
from ..raster.grid import Grid
from ..raster.guide_reader import GuideReader
from ..raster.reader import Reader
from ..raster.warp import extent_on
from .order import Order
from .plan import Area, Plan, Task
from .planning import make_plan
from .sentinel2_planning import sentinel2_task

# Counts of these types are written as they are, with their agencies' nodata values.
NODATA = {"uint16": 0, "int16": -9999}


class Planned(NamedTuple):
    plan: Plan
    made: Layers  # in the order of the output's bands
    readers: Sequence[Reader]  # one for each of those


class ProductPlanner:
    def __init__(
        self,
        product: Product,
        options: ProductOptions,
        read_card: Callable[[Path], ModelCard],
        feedback: Feedback,
    ) -> None:
        self._product, self._options = product, options
        self._read_card, self._feedback = read_card, feedback
        self._readers = LayerReaders(options.mask_clouds)

    def plan(self) -> Planned:
        product, make = self._product, self._options.make
        if make == "auto":
            make = "temperature" if product.temperature else "reflectance"
        made = product.temperature if make == "temperature" else product.reflectance
        if made is None:
            other = "reflectance" if make == "temperature" else "temperature"
            raise OptionError(
                f"{product.name} ({product.sensor}) holds no {make}. Set MAKE to {other}, or "
                "choose another product."
            )
        self._feedback.info(f"{product.name} ({product.sensor}) gives {made.quantity}.")
        return self._temperature(made) if make == "temperature" else self._reflectance(made)

    def _temperature(self, made: Layers) -> Planned:
        if lacking := _lacking(made.layers):
            raise InputError(
                f"{self._product.name} lacks {lacking}, which holds its temperature. Download it "
                "into the same folder"
                + (", or set MAKE to reflectance." if self._product.reflectance else ".")
            )
        if made.quantity == "brightness temperature":
            self._feedback.warn(
                "This is brightness temperature at the top of the atmosphere, which is often "
                "several degrees below the surface's. For surface temperature, use Landsat's "
                "Level-2 product."
            )
        self._say_what_is_masked(made.layers)
        readers = [
            self._readers.temperature(layer, self._options.temperature_unit, number)
            for number, layer in enumerate(made.layers, 1)
        ]
        delivery, guides = Delivery(FLOATS), []
        if made.layers[0].gsd is None:
            scale = DEFAULT_SCALE
        elif readers[0].bands[0].oversampling > 1:
            scale = 1
            guides = [self._readers.counts(layer) for layer in self._guides()]
        else:
            why = "The product's pixels have been made as coarse as its thermal sensor's, or more"
            return Planned(self._unsharpened(readers, delivery, why), made, readers)
        return Planned(self._ordered(readers, delivery, scale, guides), made, readers)

    def _guides(self) -> list[Layer]:
        guides = self._product.guides
        present = [layer for layer in guides if layer.file.uri]
        if not guides:
            self._feedback.info("The scene has no daylight bands, so nothing guides it.")
        elif lacking := _lacking(guides):
            loss = "Fewer guides give less detail" if present else "No guide gives far less detail"
            self._feedback.warn(
                f"The product lacks {lacking}. {loss}: download them into the same folder."
            )
        return present

    def _reflectance(self, made: Layers) -> Planned:
        pan = self._product.pan
        wanted = [*made.layers, pan] if pan else made.layers
        layers, lacking = [layer for layer in wanted if layer.file.uri], _lacking(wanted)
        if not layers:
            raise InputError(
                f"{self._product.name} lacks {lacking}. Download them into the same folder."
            )
        if lacking:
            self._feedback.warn(f"The product lacks {lacking}, and so will the result.")
        self._say_what_is_masked(layers)
        readers = [self._readers.counts(layer, number) for number, layer in enumerate(layers, 1)]
        delivery = Delivery(_encoding(readers))
        by_name = {layer.name: reader for layer, reader in zip(layers, readers)}
        if _are_sentinel2s_own(by_name):
            plan = self._sentinel2(by_name, delivery)
        elif layers[-1] is pan and len(layers) > 1:
            plan = self._pansharpened(readers[:-1], readers[-1], delivery)
        else:
            plan = self._unsharpened(readers, delivery, "The product has no finer band to guide")
        return Planned(plan, made._replace(layers=layers), readers)

    def _sentinel2(self, readers: dict[str, Counts], delivery: Delivery) -> Plan:
        grid = readers[sentinel2_fit.BANDS[0]].grid
        fine = grid.finer(sentinel2_fit.SCALE)
        _check_one_grid([readers[name] for name in sentinel2_fit.BANDS], grid)
        _check_one_grid([readers[name] for name in sentinel2_fit.GUIDES], fine)
        tasks = [
            sentinel2_task(readers, delivery, self._read_card, self._feedback),
            *(_copy(readers[name], delivery) for name in sentinel2_fit.GUIDES),
        ]
        window = self._area(grid).window.scaled(sentinel2_fit.SCALE)
        numbers = [band.number for task in tasks for band in task.subject.bands]
        return Plan(tasks, {RESULT: Area(fine, window)}, delivery, numbers)

    def _pansharpened(self, readers: Sequence[Reader], pan: Reader, delivery: Delivery) -> Plan:
        plan = self._ordered(readers, delivery, 1, [pan])
        pan = GuideReader([pan], plan.areas[RESULT].grid)
        return plan._replace(tasks=[*plan.tasks, _copy(pan, delivery)])

    def _unsharpened(self, readers: Sequence[Reader], delivery: Delivery, why: str) -> Plan:
        self._feedback.warn(
            f"{why}, so the pixels are only converted and masked. To make them finer, give the "
            "result to Super-resolve raster."
        )
        grid = readers[0].grid
        _check_one_grid(readers, grid)
        return Plan(
            [_copy(each, delivery) for each in readers], {RESULT: self._area(grid)}, delivery
        )

    def _ordered(
        self, readers: Sequence[Reader], delivery: Delivery, scale: int, guides: Sequence[Reader]
    ) -> Plan:
        grid = readers[0].grid
        _check_one_grid(readers, grid)
        order = Order(readers, delivery, scale, extent=self._extent(grid), guides=guides)
        return make_plan(order, self._read_card, self._feedback)

    def _area(self, grid: Grid) -> Area:
        extent = self._extent(grid)
        return Area(grid, grid.window_over(extent) if extent else grid.whole)

    def _extent(self, grid: Grid) -> Extent | None:
        extent, crs = self._options.extent, self._options.extent_crs
        return extent_on(grid, extent, crs) if extent and crs else extent

    def _say_what_is_masked(self, layers: Sequence[Layer]) -> None:
        if not self._options.mask_clouds:
            self._feedback.info("Clouds are not masked, because MASK_CLOUDS is off.")
            return
        masks = {layer.clouds.file.name: layer.clouds for layer in layers if layer.clouds}
        for name, mask in masks.items():
            if mask.file.uri:
                self._feedback.info(f"The mask is {mask.meaning}.")
            else:
                self._feedback.warn(
                    f"The product lacks {name}, so clouds are not masked. Download it into the "
                    "same folder."
                )


def _lacking(layers: Sequence[Layer]) -> str:
    """The first by its file, and the others by their names."""
    missing = [layer for layer in layers if layer.file.uri is None]
    return ", ".join(
        layer.name if index else layer.file.name for index, layer in enumerate(missing)
    )


def _are_sentinel2s_own(readers: dict[str, Counts]) -> bool:
    """HLS has the same bands, but all at 30 m."""
    names = (*sentinel2_fit.BANDS, *sentinel2_fit.GUIDES)
    return set(names) == set(readers) and readers["B02"].grid.width > readers["B11"].grid.width


def _encoding(readers: Sequence[Counts]) -> Encoding:
    dtype = np.result_type(*(reader.dtype for reader in readers))
    return Encoding(dtype, NODATA[dtype.name]) if dtype.name in NODATA else FLOATS


def _copy(reader: Reader, delivery: Delivery) -> Task:
    return Task(Copy(reader.bands[0], 1, delivery), {BAND: reader})


def _check_one_grid(readers: Sequence[Reader], grid: Grid) -> None:
    for reader in readers:
        own = reader.grid
        if own.whole != grid.whole or not np.allclose(
            own.transform or 0, grid.transform or 0, 0, 1e-3
        ):
            raise InputError(
                f"{reader.sources[0].label} does not cover the same pixels as the product's other "
                "bands. Use the files as they were downloaded, and choose a part with EXTENT."
            )
