"""Planning for Sentinel-2: finding its ten bands, and the task that brings six of them to 10 m."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import groupby

from ..core.feedback import Feedback
from ..formats.bundled import SENTINEL2_MODEL, bundled_model
from ..methods.base import BAND, Delivery
from ..methods.model_choice import Model
from ..methods.sentinel2 import Sentinel2
from ..numerics.sentinel2_fit import BANDS, GUIDES, SCALE, WALD_PSF
from ..products.describe import describe
from ..products.labels import Labels
from ..products.sentinel2_bands import sentinel2_band
from ..raster.file_reader import FileReader
from ..raster.grid import Grid
from ..raster.guide_reader import GuideReader, Placed
from ..raster.reader import Reader, Stacked
from ..raster.views import Degraded
from .guide_planning import guided_areas, guided_plan, lay_out, placed_guide
from .order import Order, ReadCard
from .plan import Plan, Task


def sentinel2_plan(order: Order, read_card: ReadCard, feedback: Feedback) -> Plan | None:
    """None unless the input and its guides have all ten bands between them, on nested grids.

    The input's other bands are sharpened as any guided band is.
    """
    readers, guides, grid = order.readers, order.guides, order.readers[0].grid
    names = [name if (name := _name(reader)) in BANDS else None for reader in readers]
    names = [None if name in names[:index] else name for index, name in enumerate(names)]
    if order.model_file or order.model != "auto" or not any(names):
        return None
    ratios = [_nested_ratio(grid, guide) for guide in guides]
    found = {
        name: guide
        for guide, ratio in list(zip(guides, ratios))[::-1]
        if (name := _name(guide)) and ratio == (SCALE if name in GUIDES else 1)
    }
    if ratios[0] not in (1, SCALE) or not set(GUIDES) <= set(found):
        return None
    found = {**_bands_beside(readers), **found}
    if missing := [name for name in BANDS if name not in (*found, *names)]:
        feedback.info(
            f"If these are Sentinel-2's bands, add {', '.join(missing)} to the input or the guides: "
            "the network that sees all ten bands gains more."
        )
        return None
    if any(guide not in found.values() for guide in guides):
        feedback.info("Only Sentinel-2's own bands guide its 20 m bands.")

    layout = lay_out(grid, found[GUIDES[0]])
    fine = layout.coarse.finer(SCALE)
    ten: dict[str, Reader] = {
        name: GuideReader([placed_guide(guide, layout)], fine if name in GUIDES else layout.coarse)
        for name, guide in found.items()
    }
    ten |= {name: Placed(reader, layout.coarse) for name, reader in zip(names, readers) if name}
    tasks: list[Task] = []
    for named, run in groupby(zip(names, readers), key=lambda pair: bool(pair[0])):
        wanted, others = zip(*run)
        if named:
            tasks.append(sentinel2_task(ten, order.delivery, read_card, feedback, wanted))
        else:
            finer = [guide for guide, ratio in zip(guides, ratios) if ratio == SCALE]
            rest = order._replace(readers=others, guides=finer)
            tasks += guided_plan(rest, read_card, feedback).tasks
    return Plan(tasks, guided_areas(order, layout), order.delivery)


def sentinel2_task(
    readers: Mapping[str, Reader],
    delivery: Delivery,
    read_card: ReadCard,
    feedback: Feedback,
    wanted: Sequence[str] = BANDS,
) -> Task:
    """`readers` has one band for each name in BANDS and GUIDES, in any units.

    The task gives the `wanted` bands, in that order, on their own grid made twice as fine. It
    costs nearly as much for one band as for all six.
    """
    grid = readers[wanted[0]].grid
    placed = {name: readers[name].on(grid) for name in BANDS}
    placed |= {name: readers[name].on(grid.finer(SCALE)) for name in GUIDES}
    model, single_band_model = (
        Model(path, read_card(path)) for path in (SENTINEL2_MODEL, bundled_model("swir", SCALE))
    )
    feedback.info(
        f"{', '.join(wanted)}: model {model.card.name} ({model.card.version}), because all ten "
        "Sentinel-2 bands are at hand."
    )
    bands = {name: reader.bands[0] for name, reader in placed.items()}
    subject = Stacked([placed.pop(name) for name in wanted])
    method = Sentinel2(tuple(wanted), bands, model, single_band_model, delivery)
    return Task(method, {BAND: subject, **placed})


def one_scale_down(task: Task, grid: Grid, psf: Sequence[float]) -> list[Reader]:
    """For Wald's protocol, the other bands of a task on `grid`. Another method's task has none.

    Plain means of the 10 m bands would be sharper than the 20 m bands that are then the truth.
    """
    return [
        Degraded(Placed(task.readers[name], onto), SCALE, blur)
        for names, onto, blur in ((GUIDES, grid.finer(SCALE), WALD_PSF), (BANDS, grid, psf))
        for name in names
        if name in task.readers
    ]


def _bands_beside(readers: Sequence[Reader]) -> dict[str, Reader]:
    """The 20 m bands of the input's stack that were not asked for."""
    source, chosen = readers[0].sources[0], [reader.bands[0].number for reader in readers]
    if readers[0].grid != source.grid:
        return {}
    return {
        name: FileReader(source, describe(source, number))
        for number in source.bands
        if number not in chosen and (name := sentinel2_band(Labels.of(source, number)))
        if name in BANDS
    }


def _name(reader: Reader) -> str | None:
    band, source = reader.bands[0], reader.sources[0]
    # A product's layers have a file each, and are numbered as in the result.
    number = band.number if len(source.bands) > 1 else 1
    return sentinel2_band(Labels.of(source, number)) if band.is_quantity else None


def _nested_ratio(grid: Grid, guide: Reader) -> int | None:
    """The guide's pixels along one of the grid's, if those are whole squares of them."""
    placement = lay_out(grid, guide).placement
    return round(placement.ratio) if placement.is_nested else None
