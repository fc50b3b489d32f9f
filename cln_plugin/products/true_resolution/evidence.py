"""A band's true resolution: from the user, our own tags, its pixels or its name, in that order."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

from ...core.band_info import BandInfo
from ...core.errors import OptionError
from ...core.resolution import OVERSAMPLED, Resolution
from ...raster.file_reader import FileReader
from ...raster.grid import Grid
from ...raster.source import Source
from .pixels import Hints, from_pixels

# The user's figure and a lattice in the pixels are one and the same within this share.
AGREEMENT = 0.15
METRES_PER_DEGREE = 111_000


def with_resolution(
    band: BandInfo,
    source: Source,
    named_gsd: float | None,
    optical: bool,
    true_resolution: float | None,
) -> BandInfo:
    """`band` must know its fill already, because the edge of fill would pass for detail."""
    pixel = source.grid.pixel_metres
    if true_resolution and not pixel:
        raise OptionError(
            f"{source.label} has no georeferencing, so a true resolution cannot be held against "
            "its pixel size. Georeference it, or leave the true resolution empty."
        )
    hints = Hints(source.grid.pixel_sides, named_gsd, optical, _metres_if_degrees(source.grid))
    reader = FileReader(source, band)
    raw_level = replace(band, scale_factor=1.0, offset=-(band.level or 0))

    def measured() -> Resolution:
        return from_pixels(
            lambda window: raw_level.in_physical_units(reader.read(window)).image(),
            source.grid.whole,
            hints,
        )

    if true_resolution and pixel:
        ratio = true_resolution / pixel
        found = _as_given(measured(), ratio, hints) if ratio >= OVERSAMPLED else Resolution()
        return replace(band, resolution=found, gsd=max(true_resolution, pixel))
    found = _from_tags(_tags(source, band.number), hints) or measured()
    gsd = pixel * found.ratio if pixel else None
    if gsd and named_gsd and 1 < named_gsd / gsd < OVERSAMPLED:
        gsd = named_gsd  # too near for the pixels to tell
    return replace(band, resolution=found, gsd=gsd and float(f"{gsd:.6g}"))


def _metres_if_degrees(grid: Grid) -> float:
    """Many netCDF files name no CRS. A grid gives no size for pixels that may be in degrees."""
    in_doubt = grid.is_placed and not grid.pixel_metres
    return abs(grid.transform[5]) * METRES_PER_DEGREE if in_doubt and grid.transform else 0


def _as_given(found: Resolution, ratio: float, hints: Hints) -> Resolution:
    """The user's figure, with what the pixels show of how the band was enlarged."""
    evidence = "you set its true resolution"
    if abs(found.ratio / ratio - 1) < AGREEMENT and found.lattice:
        return replace(found, evidence=evidence)
    fits = math.sqrt(math.prod(found.repeats)) < ratio * (1 + AGREEMENT)
    return Resolution(hints.ratios(ratio), evidence, repeats=found.repeats if fits else (1, 1))


def is_own_output(source: Source, number: int) -> bool:
    """The plugin estimated the band's values."""
    return "CLN_PROCESSING" in _tags(source, number)


def _tags(source: Source, number: int) -> Mapping[str, str]:
    """The band's own. Some formats and tools keep only the file's, which sum up all its bands'."""
    dataset = source.dataset
    by_band = {each: dataset.GetRasterBand(each).GetMetadata() or {} for each in source.bands}
    has_own = any("CLN_PROCESSING" in items for items in by_band.values())
    return by_band[number] if has_own else dataset.GetMetadata() or {}


def _from_tags(tags: Mapping[str, str], hints: Hints) -> Resolution | None:
    """Of an output of the plugin, unless it has been averaged back to what was measured."""
    if tags.get("CLN_PROCESSING", "").startswith(("interpolated", "the result, degraded")):
        return None
    measured, effective, scale = (
        _largest(tags.get(f"CLN_{name}", ""))
        for name in ("MEASURED_RESOLUTION_M", "EFFECTIVE_RESOLUTION_M", "SCALE")
    )
    ratio = measured / hints.metres if measured and hints.metres else scale
    if not ratio or (measured and hints.metres and ratio < OVERSAMPLED):
        return None
    sharpened = min(measured / effective if measured and effective else ratio, ratio)
    return Resolution(hints.ratios(ratio), "it is an output of this plugin", sharpened=sharpened)


def _largest(text: str) -> float | None:
    try:
        number = max(map(float, text.split(",")))
    except ValueError:
        return None
    return number if 0 < number < math.inf else None
