"""Which bands of other rasters show the input's band on other dates."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..core.errors import OptionError
from ..raster.source import Source
from .flags import declared_as_flags
from .labels import Labels
from .spectrum import identify

# Such as 2020-07-01, 20200701T1030, 2020_07 or A2020183.
DATE = re.compile(
    r"(?<!\d)(A?(19|20)\d\d(\d{3}|[-_./]?[01]\d([-_./]?[0-3]\d)?([T_ ]\d\d(:?\d\d){1,2}Z?)?))(?!\d)"
)


def variable_of(source: Source, number: int) -> str:
    """What a band holds, whatever its date: "lstday" for 2020_07_01_LST_Day. It may be empty."""
    labels = Labels.of(source, number)
    name = labels.description or labels.own_items.text("bandname", "netcdfvarname")
    return re.sub(r"[\W_]", "", DATE.sub("", name)).lower()


def measured_bands(source: Source) -> list[int]:
    """All but those that are declared to be transparency or flags."""

    def is_measured(number: int) -> bool:
        labels = Labels.of(source, number)
        return not (source.bands[number].is_alpha or declared_as_flags(labels, identify(labels)))

    return [band.number for band in source.measurements() if is_measured(band.number)]


def bands_like(source: Source, number: int, other: Source, measured: Sequence[int]) -> list[int]:
    """Those of `other`'s `measured` bands that are dates of a band of `source`.

    Bands of the same name are. With no names to go by, two rasters of as many bands match band to
    band, and any other raster is a time stack.
    """
    if len(measured) < 2:
        return list(measured)
    names = {each: variable_of(other, each) for each in measured}
    if (name := variable_of(source, number)) and name in names.values():
        return [each for each in measured if names[each] == name]
    if _has_the_same_bands(source, other):
        return [number]
    return as_time_stack(source, number, other, measured)


def as_time_stack(source: Source, number: int, other: Source, measured: Sequence[int]) -> list[int]:
    """All the `measured` bands, unless they say that they are of different wavelengths."""
    own = _spectral_band(source, number)
    found = {each: _spectral_band(other, each) for each in measured}
    if len(set(found.values())) == 1:
        return list(measured)
    if alike := [each for each in measured if any(own) and found[each] == own]:
        return alike
    raise OptionError(
        f"The bands of {other.label} are of different wavelengths, and none is named as band "
        f"{number} of {source.label} is. Save the right one on its own, with Rearrange bands, and "
        "give that as the date."
    )


def _has_the_same_bands(source: Source, other: Source) -> bool:
    def is_dated(number: int) -> bool:
        labels = Labels.of(other, number)
        has_dimension = any(key.startswith("netcdfdim") for key in labels.own_items)
        return has_dimension or bool(DATE.search(labels.description))

    return len(source.bands) == len(other.bands) and not any(map(is_dated, other.bands))


def _spectral_band(source: Source, number: int) -> tuple[str, float | None]:
    labels = Labels.of(source, number)
    spectrum = identify(labels).spectrum
    return "" if spectrum == "any" else spectrum, labels.wavelength
