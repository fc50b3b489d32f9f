"""The output's data type and nodata value, and turning a network's floats into them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array, Mask
from ..errors import OptionError
from .bands import Band
from .source import Source


@dataclass(frozen=True)
class Encoding:
    dtype: np.dtype[Any]
    nodata: float | None

    @property
    def whole_range(self) -> tuple[float, float] | None:
        """The least and greatest value that a valid pixel can have, if it must be whole."""
        if self.dtype.kind == "f":
            return None
        limits = np.iinfo(self.dtype)
        return limits.min + (self.nodata == limits.min), limits.max - (self.nodata == limits.max)

    def encode(self, values: Array, valid: Mask | None, verbatim: bool = False) -> Array:
        """Values as they are stored. No valid one equals nodata, unless it is to be kept `verbatim`."""
        if self.dtype.kind == "f":
            stored = values.astype(self.dtype)
        else:
            rounded = np.rint(values)
            stored = np.clip(rounded, *_limits(self.dtype, values.dtype), out=rounded).astype(
                self.dtype
            )
        if not verbatim and self.nodata is not None and math.isfinite(self.nodata):
            self._step_off_nodata(stored, values, self.nodata)
        if valid is not None:
            np.putmask(
                stored, ~valid, self.dtype.type(np.nan if self.nodata is None else self.nodata)
            )
        return stored

    def _step_off_nodata(self, stored: Array, values: Array, nodata: float) -> None:
        if self.dtype.kind == "f":
            # GDAL and QGIS both take a float for nodata when it is merely close.
            gap = max(2e-6 * abs(nodata), 1e-12)
            below, above = nodata - gap, nodata + gap
            with np.errstate(over="ignore"):
                clashes = (stored > below) & (stored < above)
        else:
            nodata, limits = int(nodata), np.iinfo(self.dtype)
            below = nodata - 1 if nodata > limits.min else nodata + 1
            above = nodata + 1 if nodata < limits.max else nodata - 1
            clashes = stored == nodata
        if clashes.any():
            sides = np.array([above, below], self.dtype)
            stored[clashes] = sides[(values[clashes] < nodata).astype(int)]


def choose_encoding(
    source: Source, bands: Sequence[Band], data_type: str, nodata: float | None, masked: bool
) -> Encoding:
    """The input's own type and nodata wherever they will do. `masked`: the user gave a mask."""
    dtype = np.result_type(*(band.dtype for band in bands))
    too_narrow = dtype == np.float16 or (data_type == "auto" and dtype.itemsize == 1)
    if data_type == "float32" or too_narrow:
        dtype = np.dtype("float32")
    if nodata is not None:
        if not _holds(dtype, nodata):
            raise OptionError(
                f"The nodata value {nodata:g} does not fit the data type {dtype}. "
                "Choose another value, or float32 as the data type."
            )
        return Encoding(dtype, nodata)

    declared = {band.nodata for band in bands if not band.is_alpha}
    shared = next(iter(declared)) if len(declared) == 1 else None
    if shared is not None and _holds(dtype, shared):
        return Encoding(dtype, shared)
    ranges = any(band.missing_ranges for band in bands)
    if not (masked or ranges or declared - {None} or source.has_masks(bands)):
        return Encoding(dtype, None)
    if dtype.kind == "f":
        return Encoding(dtype, math.nan)
    limits = np.iinfo(dtype)
    # From the end of the range where data is rarest. Zero is last, because fill must stay zero.
    end, step = (limits.max, -1) if dtype.kind == "u" else (limits.min, 1)
    taken = set(np.concatenate([source.sample_values(band) for band in bands]).tolist())
    return Encoding(
        dtype, next((n for n in range(end, end + 100 * step, step) if n not in taken), end)
    )


def _holds(dtype: np.dtype[Any], value: float) -> bool:
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return not math.isfinite(value) or math.isfinite(dtype.type(value))
    limits = np.iinfo(dtype)
    return limits.min <= value <= limits.max and value == int(value)


def _limits(integer: np.dtype[Any], real: np.dtype[Any]) -> tuple[Any, Any]:
    """The integer type's range, in floats that do not round up past its end."""
    limits = np.iinfo(integer)
    high = real.type(limits.max)
    return real.type(limits.min), np.nextafter(high, real.type(0)) if int(
        high
    ) > limits.max else high
