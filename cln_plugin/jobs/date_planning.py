"""Planning with other dates: how they lie on the input, and the method that fuses them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..core.feedback import Feedback
from ..core.window import Window
from ..formats.bundled import dates_model
from ..fusion.limits import PIXEL_RATIOS
from ..fusion.one_scale_down import sampling_phase
from ..methods.base import BAND, RESULT
from ..methods.date_facts import Date
from ..methods.fused_series import SAMPLES, FusedSeries, date_role
from ..methods.guided import Guided
from ..methods.network_method import NetworkMethod
from ..methods.several_dates import DatesOrGuides, SeveralDates, WithDates
from ..numerics.placement import Placement
from ..raster.grid import Grid
from ..raster.guide_reader import Placed, Reframed
from ..raster.placing import placement_of, sharing_corners
from ..raster.reader import Reader
from ..raster.sensor_view import AtSensorSpacing
from ..raster.views import Degraded, InPhysicalUnits
from ..raster.warp import with_shared_corners
from .order import Order, OtherDate, ReadCard
from .plan import Plan, Task


def with_dates(plan: Plan, order: Order, read_card: ReadCard, feedback: Feedback) -> Plan:
    """`plan` has a task for each of the order's bands, and takes no notice of their dates."""
    grid = plan.areas[RESULT].grid
    tasks = [
        _with_dates(task, dates, grid, order.composite, read_card, feedback) if dates else task
        for task, dates in zip(plan.tasks, order.dates)
    ]
    for task, reader in zip(tasks, order.readers):
        if reader.bands[0].is_quantity and SAMPLES not in task.readers:
            feedback.warn(f"Band {reader.bands[0].number} is made from its own date alone.")
    return plan._replace(tasks=tasks)


def at_sensor_spacing(reader: Reader) -> Reader:
    return AtSensorSpacing(reader) if reader.bands[0].oversampling > 1 else reader


def degraded_dates(task: Task, state: Any, factor: int, psf: Sequence[float]) -> list[OtherDate]:
    """For Wald's protocol, the dates that made the result, as a coarser sensor would measure them."""
    if not isinstance(task.method, WithDates):
        return []
    series, degraded = task.method.series, []
    for index in task.method.lenders(state):
        reader: Reader = InPhysicalUnits(task.readers[date_role(index)])
        grid = reader.grid if reader.grid.is_placed else with_shared_corners(reader.grid)
        found = state.findings.dates[index]
        down, across = sampling_phase(series.placements[index], found, series.whole, factor)
        rest = Window(across, down, grid.width - across, grid.height - down)
        reader = Degraded(Reframed(reader, grid.part(rest), (down, across)), factor, psf)
        degraded.append(OtherDate(series.dates[index].name, reader))
    return degraded


def _with_dates(
    task: Task,
    others: Sequence[OtherDate],
    output: Grid,
    composite: bool,
    read_card: ReadCard,
    feedback: Feedback,
) -> Task:
    alone, band = task.method, task.readers[BAND]
    if not isinstance(alone, (NetworkMethod, Guided)):
        return task
    samples = at_sensor_spacing(band)
    placements: dict[Grid, Placement] = {}
    dates, readers = [], []
    for name, reader in others:
        reader = at_sensor_spacing(_placed(reader, band.grid))
        placement = placements.get(reader.grid) or placement_of(samples.grid, reader.grid)
        if reason := _unlike_in_size(placement):
            feedback.warn(f"Band {alone.band.number}: {name} is dropped, because {reason}.")
            continue
        placements[reader.grid], info = placement, reader.bands[0]
        grid, raster = list(placements).index(reader.grid), reader.sources[0].label
        dates.append(Date(name, raster, grid, info.scale_factor, info.offset))
        readers.append(reader)
    if not dates:
        return task
    series = FusedSeries(
        alone.band,
        alone.model,
        tuple(dates),
        tuple(placements.values()),
        placement_of(output, samples.grid),
        placement_of(band.grid, samples.grid),
        samples.grid.whole,
        composite,
        read_card(dates_model(alone.model.card.scale)),
        checks_one_scale_down=isinstance(alone, Guided),
    )
    purpose = "a composite of the period" if composite else "detail in an image of its own date"
    feedback.info(
        f"Band {alone.band.number} has {len(dates)} other date{'s' * (len(dates) > 1)}, for {purpose}. "
        f"The network {series.network.name} ×{series.scale} ({series.network.version}) finishes."
    )
    method = (
        DatesOrGuides(alone, series) if isinstance(alone, Guided) else SeveralDates(alone, series)
    )
    roles = {date_role(index): Placed(reader) for index, reader in enumerate(readers)}
    return Task(method, {**task.readers, SAMPLES: Placed(samples), **roles})


def _unlike_in_size(placement: Placement) -> str | None:
    """`placement` is the input's among the date's pixels."""
    least, most = PIXEL_RATIOS
    narrowest, widest = placement.ratios
    if narrowest < least:
        return (
            f"its pixels are {1 / narrowest:.2g} times finer than the input's. Give it as a guide"
        )
    return f"its pixels are {widest:.2g} times coarser than the input's" if widest > most else None


def _placed(date: Reader, grid: Grid) -> Reader:
    """Where the date or the input has no georeferencing, the two share their corners."""
    if date.grid.is_placed and grid.is_placed:
        return date
    return Placed(date, sharing_corners(date.grid, grid))
