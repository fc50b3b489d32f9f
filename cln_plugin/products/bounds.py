"""The range that a band's stored values must stay within."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from .classes import are_whole
from .labels import Labels
from .names import find, named_zero_levels

INDEX_NAME = r"[GM]?ND[VWMBS]I|NDRE|NBR2?|EVI2?|M?SAVI"
# Atmospheric correction leaves some dark water below zero, but no band that is mostly so.
MOST_NEGATIVE_SHARE = 0.4
REFLECTANCES = (-0.25, 1.7)
FILL = "which stands for no data"


class Bound(NamedTuple):
    value: float
    reason: str
    short_of: float | None = None  # the fill or nodata value that it keeps clear of


def believed_range(labels: Labels, detail: Array) -> tuple[float, float] | None:
    """The declared valid range, in stored values. `detail` is pixels outside areas of one value.

    A conversion to other units leaves the old range behind, so the pixels must bear it out.
    """
    dtype = detail.dtype
    declared = labels.items.valid_range(dtype)
    if not declared:
        return None
    low, high = sorted(map(labels.stored, declared))
    for ends in (declared, (low, high)):
        if dtype.kind == "f":  # 0.1 must equal its float32 self
            with np.errstate(over="ignore"):
                ends = float(dtype.type(ends[0])), float(dtype.type(ends[1]))
        if not detail.size or ((detail >= ends[0]) & (detail <= ends[1])).mean() > 0.5:
            return ends
    return None


def bounds_of(
    labels: Labels,
    spectrum: str,
    data: Array,
    valid_range: tuple[float, float] | None,
    reserved: Iterable[float],
) -> tuple[Bound, Bound]:
    """`data` is a sample of the measurements, and `reserved` the values that mean no data."""
    lows, highs = [Bound(-math.inf, "")], [Bound(math.inf, "")]
    if valid_range:
        lows.append(Bound(valid_range[0], "its valid range"))
        highs.append(Bound(valid_range[1], "its valid range"))
    if data.dtype.kind in "iu":
        lows.append(Bound(np.iinfo(data.dtype).min, ""))
        highs.append(Bound(np.iinfo(data.dtype).max, ""))
    # Zero is no floor for a temperature, which gives one picture in any unit.
    if data.size and spectrum != "thermal" and labels.scale_factor > 0:
        if one := _index_of_one(labels, spectrum, data):
            lows.append(Bound(2 * labels.stored(0) - one, "an index"))
            highs.append(Bound(one, "an index"))
        if (zero := _zero_level(labels, spectrum, data)) is not None:
            lows.append(Bound(zero, "it cannot be negative"))
    if data.size and (spectrum != "thermal" or are_whole(data)):
        least, most = float(data.min()), float(data.max())
        for value in reserved:
            gap = 1 if are_whole(data) else 1e-5 * max(abs(value), most - least)
            if value < least:
                lows.append(Bound(min(value + gap, least), FILL, value))
            elif value > most:
                highs.append(Bound(max(value - gap, most), FILL, value))
    return max(lows), min(highs)


def _index_of_one(labels: Labels, spectrum: str, data: Array) -> float | None:
    """The stored value that stands for 1, if the band is an index that lies within ±1."""
    named = _is_named_index(labels)
    if spectrum != "any" and not named:
        return None
    ones = [] if are_whole(data) and labels.scale_factor == 1 else [labels.stored(1)]
    # MODIS declares the divisor as its scale.
    if named and labels.scale_factor in (1, 10000) and data.max() > 255:
        ones.append(10000)
    zero = labels.stored(0)
    # Where red and near infrared are both about zero, a computed index may be anything.
    share = 0.99 if named else 1
    return next((one for one in ones if (np.abs(data - zero) <= one - zero).mean() >= share), None)


def _is_named_index(labels: Labels) -> bool:
    return any(find(INDEX_NAME, name) for name in labels.own_names)


def _zero_level(labels: Labels, spectrum: str, data: Array) -> float | None:
    """The stored value that stands for zero, if the quantity cannot be negative."""
    if _is_named_index(labels):
        return None
    levels = [labels.stored(0)]
    if not labels.offset and are_whole(data):
        # The offset may have been taken out since, which would leave much of the data below it.
        levels[:0] = [level.stored for level, _ in named_zero_levels(labels) if level.stored]
    is_light = spectrum != "any" or "reflect" in " ".join([labels.unit, *labels.own_names]).lower()
    for zero in levels:
        below = float((data < zero).mean())
        if zero != levels[-1]:
            fits = below < MOST_NEGATIVE_SHARE and float(np.percentile(data, 2)) > 0.85 * zero
        elif is_light:
            # A difference of two bands or dates keeps their name, but goes far below zero.
            darkest, brightest = np.percentile(data, (1, 99)) - zero
            fits = below < MOST_NEGATIVE_SHARE and bool(-darkest <= brightest / 4)
        else:
            fits = not below or (below < 0.1 and _look_like_reflectances(labels, data))
        if fits:
            return zero
    return None


def _look_like_reflectances(labels: Labels, data: Array) -> bool:
    low, high = map(labels.stored, REFLECTANCES)
    return bool(low < data.min() and data.max() < high and not are_whole(data))
