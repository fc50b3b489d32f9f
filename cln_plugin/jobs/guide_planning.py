"""Planning with guides: which of their bands serve, the result's grid, and what is refused."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from ..core.errors import InputError, OptionError
from ..core.feedback import Feedback
from ..core.raster_ref import Raster
from ..core.window import Window
from ..methods.base import BAND, LOOP_ERROR, RESULT, Request
from ..methods.guided import GUIDES, Guided
from ..numerics.placement import Placement
from ..products.describe import describe
from ..raster.file_reader import FileReader
from ..raster.grid import Grid
from ..raster.guide_reader import GuideReader, Placed
from ..raster.placing import over_extent_of, overlaps, placement_of, sharing_corners
from ..raster.reader import Reader
from ..raster.source import Source
from ..raster.warp import covering_window
from .order import Order, ReadCard
from .plan import Area, Plan, Task

# How many times finer than the band's measurement a guide may be.
LEAST_RATIO, GREATEST_RATIO = 1.5, 40
# Pixel sizes are rounded in files, and reprojection stretches them a little.
RATIO_SLACK = 1.03
# The guides of one chunk, with its margin, may hold this many values.
MAX_CHUNK_VALUES = 100_000_000


class Layout(NamedTuple):
    """How the input and its guides lie on the result's grid."""

    coarse: Grid  # the input's, placed as the guide is if it has no georeferencing of its own
    fine: Grid
    placement: Placement

    @property
    def overhangs(self) -> bool:
        """The result's corners lie beyond the input, so it needs a nodata value."""
        return self.placement.lattice is not None


def open_guides(
    rasters: Sequence[Raster], zero_is_fill: bool = True, feedback: Feedback | None = None
) -> list[Reader]:
    """A reader for each measured band of each raster."""
    readers: list[Reader] = []
    for raster in rasters:
        source = Source(raster)
        bands = [describe(source, band.number, zero_is_fill) for band in source.measurements()]
        measured = [band for band in bands if band.is_quantity]
        if not measured:
            raise InputError(
                f"The guide {source.label} holds only flags or classes. Choose a raster of "
                "measurements, such as optical bands, an index or elevation."
            )
        if feedback and len(measured) < len(bands):
            feedback.info(f"The alpha and quality bands of {source.label} do not guide.")
        readers += [FileReader(source, band) for band in measured]
    return readers


def lay_out(coarse: Grid, guide: Reader) -> Layout:
    """The result has the guide's pixels, over the input's extent."""
    layout = _layout(coarse, guide.grid)
    if layout is None:
        raise InputError(
            f"The guide {guide.sources[0].label} does not overlap the input. Choose a guide of the "
            "same ground, and check both rasters' CRS."
        )
    return layout


@lru_cache(maxsize=16)  # a guide's bands share a grid, and relating two CRSs is slow
def _layout(coarse: Grid, fine: Grid) -> Layout | None:
    if not fine.is_placed:
        fine = sharing_corners(fine, coarse) if coarse.is_placed else fine
    if not coarse.is_placed:
        coarse = sharing_corners(coarse, fine)
    window = over_extent_of(coarse, fine) if overlaps(coarse, fine) else None
    if window is None:
        return None
    fine = fine.part(window)
    return Layout(coarse, fine, placement_of(fine, coarse))


def guided_plan(order: Order, read_card: ReadCard, feedback: Feedback) -> Plan:
    guides = order.guides
    layout = lay_out(order.readers[0].grid, guides[0])
    placed = [placed_guide(guide, layout) for guide in guides]
    ratios = [lay_out(layout.coarse, guide).placement.ratio for guide in placed]
    if order.delivery.keep_means and layout.placement.ratio < RATIO_SLACK:
        raise OptionError(
            "The guide has the input's own pixel size, so keeping the means would give the input "
            "back. Switch KEEP_MEANS off."
        )
    covered, tasks = _ground_to_sample(placed, layout.coarse), []
    for reader in order.readers:
        request, band = order.request(reader, read_card, feedback), Placed(reader, layout.coarse)
        finer = _finer_guides(request, placed, ratios) if request.band.is_quantity else []
        method = Guided.with_guides(request, layout.placement, list(map(_name, finer)), covered)
        tasks.append(Task(method, {BAND: band}))
        if isinstance(method, Guided):
            _check_size(method, guides[0])
            tasks[-1].readers[GUIDES] = GuideReader(finer, layout.fine)
    feedback.info(
        f"The result has the pixels of {guides[0].sources[0].label}, "
        f"{layout.placement.ratio:.3g} to each of the input's; the scale is not used."
    )
    return Plan(tasks, guided_areas(order, layout), order.delivery)


def _ground_to_sample(guides: Sequence[Reader], coarse: Grid) -> Window:
    """The first guide's, with that of any tiles beside it. A guide that covers it adds nothing."""
    first, *others = (covering_window(guide.grid, coarse) for guide in guides)
    tiles = [
        first,
        *(each for each in others if not each.is_empty and first.clipped(each) != first),
    ]
    x, y = min(tile.x for tile in tiles), min(tile.y for tile in tiles)
    right = max(tile.x + tile.width for tile in tiles)
    return Window(x, y, right - x, max(tile.y + tile.height for tile in tiles) - y)


def guided_areas(order: Order, layout: Layout) -> dict[str, Area]:
    """Of each output."""
    grid, extent = order.readers[0].grid, order.extent
    window = grid.window_over(extent) if extent else grid.whole
    wanted = over_extent_of(layout.coarse.part(window), layout.fine) if extent else None
    result = Area(layout.fine, (wanted or layout.fine.whole).nearest_within(layout.fine.whole))
    areas = {RESULT: result}
    if order.delivery.loop_error:
        areas[LOOP_ERROR] = result if layout.overhangs else Area(grid, window)
    return areas


def placed_guide(guide: Reader, layout: Layout) -> Reader:
    """Where the guide or the input has no georeferencing, the two share their corners."""
    if guide.grid.is_placed and layout.fine.is_placed:
        return guide
    return Placed(guide, sharing_corners(guide.grid, layout.coarse))


def _finer_guides(
    request: Request, guides: Sequence[Reader], ratios: Sequence[float]
) -> list[Reader]:
    """A stack may hold bands that are no finer, such as the input itself. Those are left out."""
    band, finer = request.band, []
    fineness = [
        ratio * band.oversampling / guide.bands[0].oversampling
        for guide, ratio in zip(guides, ratios)
    ]
    for guide, ratio, times in zip(guides, ratios, fineness):
        source = guide.sources[0]
        best = max(each for other, each in zip(guides, fineness) if other.sources[0] is source)
        if best * RATIO_SLACK < LEAST_RATIO or (guide is guides[0] and ratio * RATIO_SLACK < 1):
            raise OptionError(
                f"The guide {source.label} is not finer than band {band.number}: it has "
                f"{min(best, ratio):.3g} pixels to each of the band's, and needs {LEAST_RATIO}. Choose a "
                "finer guide. If the band was measured more coarsely than its pixels, give its true "
                "resolution."
            )
        if times * RATIO_SLACK >= LEAST_RATIO:
            finer.append(guide)
        else:
            request.feedback.info(f"{_name(guide)} is not finer than band {band.number}: left out.")
    return finer


def _check_size(method: Guided, first: Reader) -> None:
    ratio, count = method.placement.ratios[1] * method.spacing, len(method.guide_names)
    if method.placement.ratio * method.spacing > GREATEST_RATIO * RATIO_SLACK:
        raise OptionError(
            f"The guide {first.sources[0].label} is {ratio:.0f} times finer than band "
            f"{method.band.number} was measured, and the limit is {GREATEST_RATIO}. Make the guide "
            "coarser first, with Warp (reproject) and average resampling."
        )
    most = MAX_CHUNK_VALUES // (method.chunk_size + 2 * method.inputs[1].margin) ** 2
    if count > most:
        raise OptionError(
            f"The guides have {count} bands, and at this ratio there is memory for {most}. Choose "
            "fewer bands, with Rearrange bands, or make the first guide coarser."
        )


def _name(guide: Reader) -> str:
    source = guide.sources[0]
    return source.label + (f" band {guide.bands[0].number}" if len(source.bands) > 1 else "")
