"""From what the user wants to a plan: the scale, a method for each band, and the output's grid."""

from __future__ import annotations

from ..core.errors import OptionError
from ..core.feedback import Feedback
from ..formats.model_card import GUIDED_NETWORK, ModelCard
from ..methods import method_for
from ..methods.base import BAND, LOOP_ERROR, RESULT
from ..methods.copy import Copy
from .date_planning import with_dates
from .guide_planning import guided_plan
from .order import Order, ReadCard
from .plan import Area, Plan, Task
from .sentinel2_planning import sentinel2_plan


def make_plan(order: Order, read_card: ReadCard, feedback: Feedback) -> Plan:
    # A composite is made band by band, which the network for all of Sentinel-2's bands is not.
    if (
        order.guides
        and not order.composite
        and (plan := sentinel2_plan(order, read_card, feedback))
    ):
        if order.dates:
            feedback.warn(
                "The guides are used and the other dates are not, because Sentinel-2's ten bands "
                "together gain far more than dates can."
            )
        return plan
    plan = (guided_plan if order.guides else _unguided_plan)(order, read_card, feedback)
    return with_dates(plan, order, read_card, feedback) if order.dates else plan


def _unguided_plan(order: Order, read_card: ReadCard, feedback: Feedback) -> Plan:
    grid = order.readers[0].grid
    window = grid.window_over(order.extent) if order.extent else grid.whole
    if order.model_file and order.scale > 1:
        order = _at_scale_of(read_card(order.model_file), order, feedback)
    tasks = [
        Task(method_for(order.request(reader, read_card, feedback)), {BAND: reader})
        for reader in order.readers
    ]
    if all(isinstance(task.method, Copy) for task in tasks):
        if order.scale == 1:
            raise OptionError(
                "Scale 1 is for rasters whose grid is finer than their measurement, such as "
                "Landsat's thermal bands. Give the true resolution, or choose a scale of 2, 3 or 4."
            )
        feedback.warn("No band holds measurements, so the pixels are only enlarged.")
    areas = {RESULT: Area(grid.finer(order.scale), window.scaled(order.scale))}
    if order.delivery.loop_error:
        areas[LOOP_ERROR] = Area(grid, window)
    return Plan(tasks, areas, order.delivery)


def _at_scale_of(card: ModelCard, order: Order, feedback: Feedback) -> Order:
    if card.network == GUIDED_NETWORK:  # it has no scale of its own, and is refused without a guide
        return order
    if card.scale != order.scale:
        feedback.warn(
            f"The model {card.name} was trained for scale {card.scale}, so that is used instead of "
            f"scale {order.scale}."
        )
    return order._replace(scale=card.scale)
