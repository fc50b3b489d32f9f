"""The one place that works out what a band is, from its metadata, its pixels and its name."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ..core.arrays import Array
from ..core.band_info import BandInfo
from ..core.errors import InputError
from ..core.fill_rule import FillRule
from ..numerics.fill import find_fill
from ..raster.sample import detail_of, sample_of
from ..raster.source import Source
from .bounds import Bound, believed_range, bounds_of
from .fill import fill_rule
from .flags import declared_as_flags, evident_classes, named_as_flags
from .labels import Labels
from .spectrum import Identity, identify
from .true_resolution.evidence import with_resolution


def describe(
    source: Source,
    number: int,
    zero_is_fill: bool = True,
    true_resolution: float | None = None,
    is_measurement: bool = False,
    finds_resolution: bool = True,
) -> BandInfo:
    """Pixels and metadata outrank a name, and the user's own settings outrank all.

    `is_measurement` is the user's word against pixels that only look like classes. Finding the
    true resolution takes most of the time.
    """
    band, labels = source.bands[number], Labels.of(source, number)
    if band.is_alpha:
        return BandInfo(number, band.description, "alpha", findings=("transparency",))
    identity = identify(labels)
    if codes := declared_as_flags(labels, identity) or _categories(source, number):
        return _flags(source, number, codes)
    values, valid = sample_of(source, number)
    if codes := named_as_flags(labels, values, valid):
        return _flags(source, number, codes)

    valid_range = None
    if number not in source.raster.nodata_switched_off and labels.items.valid_range(band.dtype):
        valid_range = believed_range(labels, values[detail_of(values, valid)])
    if valid_range:
        valid = valid & (values >= valid_range[0]) & (values <= valid_range[1])
    rule = fill_rule(values, valid, _users_measurements(source, number, zero_is_fill))
    # A measurement's own flags, such as 254 for land in a map of sea ice.
    rule = replace(rule, everywhere=(*rule.everywhere, *labels.own_items.numbers("flagvalues")))
    fill = find_fill(values, valid, rule)
    measured = valid if fill is None else valid & ~fill
    if not is_measurement and (codes := evident_classes(labels, identity, values, valid, measured)):
        cure = "If they are measurements, choose this band alone and set MODEL or TRUE_RESOLUTION"
        return _flags(source, number, f"{codes}. {cure}")

    data = values[measured]
    reserved = [*rule.values, *(low for low, high in band.missing_ranges if low == high)]
    if 0 not in rule.measured and data.dtype.kind == "u":  # the fill of nearly every such product
        reserved.append(0)
    info = BandInfo(
        number,
        band.description,
        unit=labels.unit,
        scale_factor=labels.scale_factor,
        offset=labels.offset,
        level=_level(data),
        valid_range=valid_range,
        fill=rule,
    )
    optical = identity.spectrum not in ("thermal", "any")
    if finds_resolution:
        info = with_resolution(info, source, identity.gsd, optical, true_resolution)
    identity = _if_sharp(identity, info)
    low, high = bounds_of(labels, identity.spectrum, data, valid_range, map(float, reserved))
    return replace(
        info,
        spectrum="any" if identity.spectrum == "visible" else identity.spectrum,
        evidence=identity.reason,
        bounds=(float(low.value), float(high.value)),
        findings=(*_fill_findings(rule, valid_range, values[valid]), *_bound_findings(low, high)),
    )


def _if_sharp(identity: Identity, info: BandInfo) -> Identity:
    """Some names suit two bands, of which only one has detail at this resolution."""
    if identity.if_sharp and identity.gsd and info.gsd and info.gsd < 0.6 * identity.gsd:
        return Identity(identity.if_sharp, "it has finer detail than the thermal band of its name")
    return identity


def _flags(source: Source, number: int, evidence: str) -> BandInfo:
    finding = f"flags or classes, because {evidence}"
    return BandInfo(number, source.bands[number].description, "flags", findings=(finding,))


def _categories(source: Source, number: int) -> str | None:
    """In a stack, such a band is carried along. Alone, it may be a measurement that was coloured."""
    if not source.bands[number].has_categories:
        return None
    if len(source.bands) > 1:
        return "it has a palette or categories"
    raise InputError(
        f"Band {number} of {source.label} has a palette or categories, so its values are "
        "classes, and values between them mean nothing. Resample it by nearest "
        "neighbour instead, or remove the palette if it does hold measurements."
    )


def _users_measurements(source: Source, number: int, zero_is_fill: bool) -> list[float]:
    """The values that the user has declared to be data."""
    nodata = source.dataset.GetRasterBand(number).GetNoDataValue()
    switched_off = number in source.raster.nodata_switched_off and nodata is not None
    return [*([] if zero_is_fill else [0]), *([nodata] if switched_off else [])]


def _level(data: Array) -> float | None:
    if np.can_cast(data.dtype, np.float32):
        return None
    values = data.astype(np.float64)
    return float(values[np.abs(values).argmin()]) if values.size else 0.0


def _fill_findings(
    rule: FillRule, valid_range: tuple[float, float] | None, pixels: Array
) -> list[str]:
    findings = []
    if valid_range:
        findings.append(f"values outside {valid_range[0]:g} to {valid_range[1]:g} are missing")
    # The rule may provide for zeros that the band does not seem to have.
    if seen := [value for value in rule.values if value or not pixels.all()]:
        values = " and ".join(f"{value:g}" for value in seen)
        findings.append(f"areas of {values} stand apart from the data, and are fill")
    if 0 in rule.measured:
        findings.append("its zeros are measurements")
    return findings


def _bound_findings(low: Bound, high: Bound) -> list[str]:
    return [
        f"{up_to} {bound.value:.6g} ({bound.reason})"
        if bound.short_of is None
        else f"kept {beyond} {bound.short_of:g}, {bound.reason}"
        for up_to, beyond, bound in (("at least", "above", low), ("at most", "below", high))
        if bound.reason and math.isfinite(bound.value)
    ]
