"""Which band of the user's mask holds the flags, and how they are coded."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..core.arrays import Array, Mask
from ..core.band_info import BandInfo
from ..core.block import Block
from ..core.errors import OptionError
from ..core.raster_ref import Raster
from ..core.window import Window
from ..raster.grid import Grid
from ..raster.quality_mask import QualityMask
from ..raster.reader import Reader
from ..raster.sample import sample_of
from ..raster.source import Source
from .classes import are_whole
from .describe import describe
from .labels import Labels
from .mission import NONZERO, ZERO, MaskCoding, QualityLayer
from .names import QUALITY_LAYERS, find, named_quality_layers

CODINGS = {
    coding.mask_type: coding
    for coding in (*(layer.coding for layer in QUALITY_LAYERS), NONZERO, ZERO)
    if coding
}


class Flags(Reader):
    """A mask on its own grid. Only flagged pixels are valid, so clear ground is never warped."""

    def __init__(self, source: Source, numbers: list[int], mask_type: str) -> None:
        super().__init__(source.grid, [BandInfo(kind="flags")], [source])
        self.numbers, self._mask_type = numbers, mask_type
        self.meaning = CODINGS[mask_type].meaning

    def read(self, window: Window) -> Block:
        each = [self._left_out(self.sources[0].read(number, window)) for number in self.numbers]
        flagged = np.asarray(np.any(each, axis=0))
        return Block(flagged.view(np.uint8), flagged, window)

    def _left_out(self, block: Block) -> Mask:
        coding, codes = CODINGS[self._mask_type], block.values
        if codes.dtype.kind == "f":
            codes = np.where(block.valid, codes, 0)
            codes = codes if coding in (NONZERO, ZERO) else codes.astype(np.int64)
        elif codes.dtype.itemsize == 1:
            codes = codes.astype(np.int16)  # room for any product's bits
        # Portals declare 0 as nodata even where it is the code of the best pixels.
        coded = block.valid | (block.values == 0)
        return np.where(coded, coding.left_out(codes), coding.nodata_left_out)


def open_mask(raster: Raster, grid: Grid, mask_type: str = "auto") -> QualityMask:
    """The user's mask, for a raster on `grid`."""
    source = Source(raster)
    numbers = _flag_bands(source, mask_type)
    coding = _recognised(source, numbers[:1]) if mask_type == "auto" else CODINGS[mask_type]
    meaning = coding.meaning
    if len(source.bands) > 1:
        meaning += f" (band {' and '.join(map(str, numbers))})"
    return QualityMask(Flags(source, numbers, coding.mask_type), grid, meaning)


def flags_of_series(masks: Sequence[tuple[Source, int | None]], mask_type: str) -> list[Flags]:
    """Each mask is a band of a stack of masks, or else a raster such as `open_mask` takes.

    A clear date may have too few codes to be recognised. It takes the coding of the rest.
    """
    numbers = [[number] if number else _flag_bands(source, mask_type) for source, number in masks]
    by_source: dict[Source, list[int]] = {}
    for (source, _), own in zip(masks, numbers):
        by_source.setdefault(source, []).append(own[0])
    types, doubt = {}, None
    for source, own in by_source.items():
        try:
            types[source] = _recognised(source, own).mask_type if mask_type == "auto" else mask_type
        except OptionError as error:
            doubt = doubt or error
        source.close()
    known = set(types.values()) - {NONZERO.mask_type}
    if doubt and len(known) != 1:
        raise doubt
    return [
        Flags(source, own, types.get(source) or min(known))
        for (source, _), own in zip(masks, numbers)
    ]


def _flag_bands(source: Source, mask_type: str) -> list[int]:
    numbers = [number for number, band in source.bands.items() if not band.is_alpha] or [1]
    if len(numbers) == 1:
        return numbers
    if find("MSK_CLASSI", source.names):  # opaque cloud, cirrus; the third band is snow
        return numbers[:2]
    named = [
        (layer.coding.mask_type != mask_type, layer.coding is NONZERO, number)
        for number in numbers
        for layer in _named_layers(source, number)
        if layer.coding
    ]
    if named:  # of several, the one of the user's type, or else one that tells cloud from the rest
        return [min(named)[2]]
    coded = [number for number in numbers if not describe(source, number).is_quantity]
    if len(coded) == 1:
        return coded
    if 1 in coded or (not coded and len(_codes(source, [1])) <= 2):
        return [1]
    raise OptionError(
        f"It is not clear which of the {len(numbers)} bands of the mask {source.label} holds the "
        "flags. Save that band on its own, with Rearrange bands, and choose it as the mask."
    )


def _named_layers(source: Source, number: int) -> list[QualityLayer]:
    labels = Labels.of(source, number)
    return [
        layer for name in labels.own_names for layer in named_quality_layers(name, labels.product)
    ]


def _codes(source: Source, numbers: Sequence[int]) -> Array:
    """A sample of them. One that met only fill would pass for a plain mask, so it goes on."""
    samples = (sample_of(source, number) for number in numbers)
    codes = np.unique(np.concatenate([np.unique(values[valid]) for values, valid in samples]))
    for window in source.grid.whole.split(1024):
        if (codes > 1).any():
            break
        block = source.read(numbers[0], window)
        codes = np.union1d(codes, block.values[block.valid & (block.values != 0)])
    return codes


def _recognised(source: Source, numbers: Sequence[int]) -> MaskCoding:
    """From the codes and the names. A clip or an export keeps only the former."""
    number = numbers[0]
    codes, layers = _codes(source, numbers), _named_layers(source, number)
    codings = [layer.coding for layer in layers if layer.coding]
    named = next((each for each in codings if not each.fits or each.fits(codes)), None)
    yes_or_no = set(codes.tolist()) <= {0, 1, 255}
    if named and yes_or_no and codes.any() and source.bands[number].dtype.itemsize == 1:
        if named.zero_and_one == "plain":
            return NONZERO
        if named.zero_and_one == "unclear" and 0 in codes and 1 in codes:
            raise _unclear(source, codes)
    if named:
        return named
    if yes_or_no:
        return NONZERO
    if are_whole(codes) and codes.min() >= 0 and not layers:
        codes = codes.astype(np.int64)
        matches = [each for each in CODINGS.values() if each.recognises and each.recognises(codes)]
        if len(matches) == 1:
            return matches[0]
        if not matches and _are_plain(codes):
            return NONZERO
    raise _unclear(source, codes)


def _are_plain(codes: Array) -> bool:
    """Zero and a few marks. But 4 may be Fmask's cloud, and odd codes such as 65 MODIS's clear."""
    marks = codes[(codes > 1) & (codes != 255)]
    doubtful = (marks == 4) | ((marks > 4) & (marks % 2 == 1))
    return bool(0 in codes and np.count_nonzero(codes > 1) <= 3 and not doubtful.any())


def _unclear(source: Source, codes: Array) -> OptionError:
    shown = ", ".join(f"{code:g}" for code in codes[:8])
    return OptionError(
        f"It is not clear which values of the mask {source.label} ({shown}) mean cloud. "
        "Set the mask type (MASK_TYPE), or make a mask in which zero is clear."
    )
