"""Opens the user's other dates and all the masks: which bands are dates of which, and whose mask."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Protocol

from ..core.band_info import BandInfo
from ..core.choices import MOST_DATES
from ..core.errors import InputError, OptionError
from ..core.feedback import Feedback
from ..core.raster_ref import Raster
from ..core.resolution import OVERSAMPLED
from ..options.shared import too_many_dates
from ..products.describe import describe
from ..products.masks import Flags, flags_of_series, open_mask
from ..products.series import as_time_stack, bands_like, measured_bands
from ..products.true_resolution.evidence import is_own_output
from ..raster.file_reader import FileReader
from ..raster.placing import overlaps
from ..raster.quality_mask import QualityMask
from ..raster.series_source import SeriesSource, share_out
from ..raster.source import Source
from .order import OtherDate
from .pairing import is_same_band, same_shape


class DateOptions(Protocol):
    @property
    def other_dates(self) -> Sequence[Raster]: ...
    @property
    def other_masks(self) -> Sequence[Raster]: ...
    @property
    def mask_type(self) -> str: ...
    @property
    def zero_is_fill(self) -> bool: ...


class BandDates(NamedTuple):
    """Of one of the input's bands."""

    others: Sequence[OtherDate] = ()
    mask: QualityMask | None = None  # its own


class _Layer(NamedTuple):
    source: SeriesSource
    number: int


def open_input(raster: Raster, options: DateOptions, nodata: float | None = None) -> Source:
    """An input that has other dates may be a band of a large stack, and is read as they are."""
    return (SeriesSource if options.other_dates else Source)(raster, nodata)


class SeriesOpener:
    """One for each input. Each file is opened once, whatever the number of bands."""

    def __init__(
        self,
        source: Source,
        mask: Raster | None,
        options: DateOptions,
        feedback: Feedback,
        nodata: float | None = None,
    ) -> None:
        self._input_mask = mask
        self._input, self._options, self._feedback = source, options, feedback
        opened: dict[tuple[str, ...], SeriesSource] = {}

        def open_once(raster: Raster, nodata: float | None = None) -> SeriesSource:
            if raster.key not in opened:
                opened[raster.key] = SeriesSource(raster, nodata)
            return opened[raster.key]

        self._sources: list[SeriesSource] = []
        self._masks: list[SeriesSource] = []
        self._measured: dict[SeriesSource, list[int]] = {}
        for raster in options.other_dates:
            self._sources.append(each := open_once(raster, nodata))
            self._measured[each] = measured_bands(each)
            each.close()
        for raster in options.other_masks:
            self._masks.append(each := open_once(raster))
            each.close()
        self._labels = _distinct_labels(list(self._measured))
        self._described: dict[_Layer, BandInfo] = {}
        self._flags: dict[tuple[tuple[Source, int | None], ...], list[Flags]] = {}
        self._read: list[tuple[SeriesSource, int]] = []

    @property
    def files(self) -> list[Path]:
        """Of dropped dates too."""
        files = []
        for source in {*self._sources, *self._masks}:
            files += source.files
            source.close()
        return files

    def dates_of(self, bands: Sequence[BandInfo]) -> list[BandDates]:
        """For each of the input's bands that are made finer."""
        quantities = [band for band in bands if band.is_quantity and self._sources]
        layers = {band.number: self._layers_of(band) for band in quantities}
        self._refuse_one_band_for_many(layers)
        found = {band.number: self._opened(band, layers[band.number]) for band in quantities}
        if isinstance(self._input, SeriesSource):
            self._read[:0] = [(self._input, band.number) for band in bands]
        share_out(self._read)
        dates = [found.get(band.number, BandDates()) for band in bands]
        if self._input_mask is None or any(each.mask for each in dates):
            return dates
        mask = open_mask(self._input_mask, self._input.grid, self._options.mask_type)
        return [each._replace(mask=mask) for each in dates]

    def _layers_of(self, band: BandInfo) -> list[_Layer]:
        chosen = {}
        for source, measured in self._measured.items():
            if not measured:
                raise _only_flags(source)
            chosen[source] = bands_like(self._input, band.number, source, measured)
            source.close()
        # The input's own raster is a time stack, unless it is one of several of the same bands.
        matched = [each for each in chosen if len(chosen[each]) == 1 < len(self._measured[each])]
        if len(matched) == 1 and self._has_pixels_of(band, matched[0], chosen[matched[0]][0]):
            stack = matched[0]
            chosen[stack] = as_time_stack(self._input, band.number, stack, self._measured[stack])
        layers = [_Layer(source, number) for source in self._sources for number in chosen[source]]
        if (count := sum(not self._is_input(layer, band) for layer in layers)) > MOST_DATES:
            raise too_many_dates(count)
        return layers

    def _has_pixels_of(self, band: BandInfo, source: Source, number: int) -> bool:
        plain = FileReader(self._input, BandInfo(band.number))
        return is_same_band(plain, FileReader(source, BandInfo(number)))

    def _is_input(self, layer: _Layer, band: BandInfo) -> bool:
        return layer.source.raster.key == self._input.raster.key and layer.number == band.number

    def _refuse_one_band_for_many(self, layers: dict[int, list[_Layer]]) -> None:
        """Only the bands of a time stack can all have the same dates."""
        uses = Counter(layer for own in layers.values() for layer in set(own))
        shared = [layer.source for layer, count in uses.items() if count > 1]
        if shared and self._input.raster.key not in [source.raster.key for source in shared]:
            raise OptionError(
                f"{len(layers)} bands of {self._input.label} are to be made finer, and "
                f"{shared[0].label} does not have a band for each. Choose one band (BANDS), or give "
                "dates that have the input's bands."
            )

    def _opened(self, band: BandInfo, layers: Sequence[_Layer]) -> BandDates:
        others, own_mask = [], None
        for layer, flags in zip(layers, self._flags_of(layers, band)):
            self._feedback.stop_if_cancelled()
            source, name = layer.source, self._name(layer)
            if self._is_input(layer, band):
                self._feedback.info(f"Band {band.number}: {name} is the input, and counts once.")
                if flags and self._serves_the_input(flags):
                    own_mask = self._mask(flags, source)
                    self._feedback.info(f"Band {band.number} takes its own mask from OTHER_MASKS.")
                continue
            info = self._describe(layer, band)
            if not info.is_quantity and len(source.bands) == 1:
                raise _only_flags(source)
            if reason := self._unfit(layer, info):
                self._feedback.warn(f"Band {band.number}: {name} is dropped, because {reason}.")
            else:
                mask = self._mask(flags, source) if flags else None
                others.append(OtherDate(name, FileReader(source, info, mask)))
                self._read.append(layer)
            if len(source.bands) == 1:
                source.close()
        return BandDates(others, own_mask)

    def _serves_the_input(self, flags: Flags) -> bool:
        """Unless MASK is another raster. It cannot name one band of a stack of masks."""
        mask = self._input_mask
        return mask is None or mask.key == flags.sources[0].raster.key

    def _mask(self, flags: Flags, source: Source) -> QualityMask:
        mask = QualityMask(flags, source.grid, flags.meaning)
        own = next(each for each in self._masks if each is mask.source)
        self._read += [_Layer(own, number) for number in flags.numbers]
        return mask

    def _unfit(self, layer: _Layer, info: BandInfo) -> str | None:
        grid = layer.source.grid
        if not info.is_quantity:
            return "it holds flags or classes"
        if is_own_output(layer.source, layer.number):
            return "this plugin made it, so it is no measurement"
        if grid.is_placed and self._input.grid.is_placed:
            return None if overlaps(self._input.grid, grid) else "it does not overlap the input"
        if not same_shape(grid, self._input.grid):
            return "it differs in shape from the input, and one of them has no georeferencing"
        return None

    def _describe(self, layer: _Layer, band: BandInfo) -> BandInfo:
        """Only a grid that is finer than the input's measurement is examined for a true resolution."""
        if layer in self._described:
            return self._described[layer]
        source, options = layer.source, self._options
        pixel = source.grid.pixel_metres
        ratio = self._input.grid.width / source.grid.width / band.oversampling
        is_finer = (pixel / band.gsd if pixel and band.gsd else ratio) * OVERSAMPLED <= 1
        info = describe(
            source, layer.number, options.zero_is_fill, is_measurement=True, finds_resolution=False
        )
        if is_finer and info.is_quantity:
            beside = [each for (other, _), each in self._described.items() if other is source]
            known = next((each for each in beside if each.resolution.oversampled), None)
            # The dates of an oversampled input were measured as it was.
            alike = band.gsd if band.oversampling > 1 and pixel else None
            known = known or describe(source, layer.number, options.zero_is_fill, alike, True)
            info = replace(info, resolution=known.resolution, gsd=known.gsd)
        self._described[layer] = info
        return info

    def _flags_of(self, layers: Sequence[_Layer], band: BandInfo) -> Sequence[Flags | None]:
        if not self._masks:
            return [None] * len(layers)
        wanted = self._mask_bands(layers, band)
        key = tuple(filter(None, wanted))
        if key not in self._flags:
            self._flags[key] = flags_of_series(key, self._options.mask_type)
            for meaning in dict.fromkeys(flags.meaning for flags in self._flags[key]):
                self._feedback.info(f"Masks of other dates are read as {meaning}.")
        each = iter(self._flags[key])
        return [next(each) if mask else None for mask in wanted]

    def _mask_bands(
        self, layers: Sequence[_Layer], band: BandInfo
    ) -> Sequence[tuple[Source, int | None] | None]:
        """For each date, its mask's raster, and the band if that is a stack of masks."""
        whole = [(mask, None) for mask in self._masks]
        stacked = [(mask, number) for mask in self._masks for number in self._bands_of_mask(mask)]
        if len(whole) == len(layers):
            return whole
        if len(stacked) == len(layers):
            return stacked
        if len(self._masks) == len(self._sources):  # stacks of masks that mirror the dates' stacks
            mirrors = dict(zip(self._sources, self._masks))
            if all(len(a.bands) == len(b.bands) and a is not b for a, b in mirrors.items()):
                return [(mirrors[source], number) for source, number in layers]
        others = [layer for layer in layers if not self._is_input(layer, band)]
        for masks in (whole, stacked):
            if len(masks) == len(others):
                each = iter(masks)
                return [next(each) if layer in others else None for layer in layers]
        raise OptionError(
            f"The number of masks in OTHER_MASKS is {len(stacked)}, and that of dates in OTHER_DATES "
            f"{len(layers)}. Give one for each date, in the same order, as layers or as the bands of "
            "a stack."
        )

    def _bands_of_mask(self, mask: SeriesSource) -> list[int]:
        """A stack that holds measurements too has its masks in the other bands."""
        numbers = [number for number, band in mask.bands.items() if not band.is_alpha]
        return [number for number in numbers if number not in self._measured.get(mask, ())]

    def _name(self, layer: _Layer) -> str:
        source, number = layer
        if len(source.bands) == 1:
            return self._labels[source]
        description = source.bands[number].description
        return f"{self._labels[source]} band {number}" + f" ({description})" * bool(description)


def _distinct_labels(sources: Sequence[Source]) -> dict[Source, str]:
    """Dates in different folders often share a name."""
    counts = Counter(source.label for source in sources)
    return {
        source: source.label + f" (no. {number})" * (counts[source.label] > 1)
        for number, source in enumerate(sources, 1)
    }


def _only_flags(source: Source) -> InputError:
    return InputError(
        f"The date {source.label} holds only flags or classes. Give the input's band on other "
        "dates as OTHER_DATES, and their quality layers as OTHER_MASKS."
    )
