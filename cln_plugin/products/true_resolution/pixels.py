"""What a band's pixels say of how finely it was measured."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from ...core.resolution import OVERSAMPLED, Axis, Lattice, Pair, Resolution
from ...core.window import Window
from .lattice import interpolation_lattice, recovered
from .repeats import block_size, repeat_lattice, slanted_size
from .samples import SIDE, Read, Sample, Samples
from .spectrum import Spectrum, Trace, traces, without_calm_ground

# The GSDs of Landsat's thermal sensors, whose bands all come on a 30 m grid.
ETM, TIRS, TM, LANDSAT_GRID = 60.0, 100.0, 120.0, 30.0
# The pixels of such a band after a reprojection or some coarsening, in metres.
LANDSAT_PIXELS = (20.5, 62.0)
# Fields with larger pixels than this come from models and analyses, and are smooth by nature.
SMOOTH_FIELD_METRES = 5000
# With no other evidence, a band must leak less than this, at a ratio of at least that.
BARE_LEAK, BARE_RATIO = 0.06, 1.9
EMPTY_LEAK = 0.025
# What an interpolated band leaks at its true ratio.
USUAL_LEAK = 0.085
# How much more a band may leak if a periodic trace, or its name, speaks for the same ratio.
TRACED, NAMED = 1.4, 1.7
# In multiples of the least that counts. No native band has two such traces.
CLEAR_TRACE = 10
# Larger ratios are found from every 4th pixel, and then from every 12th.
STRIDES = (1, 4, 12)
SMALLEST_SIDE = 16
LEAST_LAND = 3000  # pixels of a window
HAZY_LEAK = 0.42


class Hints(NamedTuple):
    """What is known of a band apart from its pixels."""

    pixel: Pair | None = None  # metres down and across
    named_gsd: float | None = None  # of the mission that its name suggests
    optical: bool = False  # it is known not to be thermal
    likely_metres: float = 0  # its pixel size if it has no CRS, but seems to be in degrees

    @property
    def metres(self) -> float | None:
        return _mean(self.pixel) if self.pixel else None

    @property
    def aspect(self) -> float:
        return self.pixel[0] / self.pixel[1] if self.pixel else 1.0

    def coarser(self, factors: Pair) -> Hints:
        return self._replace(pixel=_times(self.pixel, factors) if self.pixel else None)

    def ratios(self, ratio: float) -> Pair:
        """Of a measurement that is equally fine both ways on the ground."""
        return max(ratio / self.aspect**0.5, 1), max(ratio * self.aspect**0.5, 1)


def from_pixels(read: Read, whole: Window, hints: Hints) -> Resolution:
    """The ratios, and how the band was enlarged."""
    found = Resolution()
    for stride in STRIDES:
        samples = Samples(read, whole, stride)
        if not samples.windows or min(samples.whole[2:]) < SMALLEST_SIDE:
            return found if stride > 1 else _by_name_alone(hints)
        block = block_size(samples.windows)
        if block != (1, 1):
            # Every pixel is needed to place the edges of blocks.
            samples = samples if stride == 1 else Samples(read, whole, side=SIDE * stride)
            return _repeated(samples, block_size(samples.windows), hints)
        spectrum = Spectrum(samples.windows, hints.aspect)
        wider, lattice = _interpolated(samples, spectrum, hints.coarser((stride, stride)))
        if wider.oversampled and (lattice or not _has_square_lattice(found, hints)):
            found = _with_stride(wider, stride)
        if lattice and not wider.lattice:  # an earlier enlargement explains why it is so smooth
            break
        too_smooth_to_tell = spectrum.leak(0.6 * spectrum.largest_ratio) < 0.25
        if not too_smooth_to_tell or min(samples.whole[2:]) < 1.3 * SIDE:
            break
    return found


def _is_square(periods: Pair, hints: Hints, straight: bool = True) -> bool:
    """Samples are about square on the ground. If they run `straight`, they may be so in degrees."""
    aspects = (hints.aspect, 1) if straight else (hints.aspect,)
    return any(abs(math.log(periods[0] / periods[1] * aspect)) < 0.08 for aspect in aspects)


def _has_square_lattice(found: Resolution, hints: Hints) -> bool:
    return found.lattice is not None and _is_square(found.lattice.periods, hints)


def _repeated(samples: Samples, block: Pair, hints: Hints) -> Resolution:
    lattice = repeat_lattice(samples, block)
    block = lattice.periods if lattice else slanted_size(samples.windows, block)
    if not lattice and _mean(block) < OVERSAMPLED:
        # Too few repeats to matter, as a reprojection leaves them.
        return _smooth(samples.windows, Spectrum(samples.windows, hints.aspect), hints)
    found = Resolution(block, evidence="its pixels are repeated", lattice=lattice, repeats=block)
    return _with_earlier_enlargement(found, samples, hints)


def _interpolated(
    samples: Samples, spectrum: Spectrum, hints: Hints
) -> tuple[Resolution, Lattice | None]:
    """With the lattice of the last enlargement, if there is one."""
    ripples = _ripples(samples.windows, spectrum)
    # Doubling leaves no trace, because every pixel is then equally far from a sample.
    periods = [2.0] if spectrum.leak(2) < 0.5 or spectrum.leak(1.1) < 0.1 else []
    straight = [trace for trace in (*ripples[0], *ripples[1]) if trace.is_straight]
    for trace in straight:
        for period in trace.periods():
            possible = (
                trace.strength > CLEAR_TRACE or not spectrum.leak(max(period / 1.5, 1.3)) > 0.6
            )
            if period > 1.2 and possible and all(abs(period / old - 1) > 0.005 for old in periods):
                periods.append(period)
    lattice = interpolation_lattice(samples, periods)
    if not lattice:
        return _smooth(samples.windows, spectrum, hints, ripples), None
    evidence = f"it was enlarged by {lattice.kernel} interpolation"
    found = Resolution(lattice.periods, evidence=evidence, lattice=lattice)
    return _with_earlier_enlargement(found, samples, hints), lattice


def _with_earlier_enlargement(found: Resolution, samples: Samples, hints: Hints) -> Resolution:
    """What was enlarged may have been oversampled already, as Landsat's thermal bands are."""
    lattice = found.lattice or Lattice("nearest", (Axis(found.ratios[0]), Axis(found.ratios[1])))
    earlier = [Sample(recovered(window, lattice)) for window in samples.widened(found.ratio)]
    height, width = np.min([each.pixels.shape for each in earlier], axis=0)
    hints = hints.coarser(found.ratios)
    if min(height, width) < SMALLEST_SIDE:
        inner = _by_name_alone(hints)
    else:
        earlier = [Sample(each.pixels[:height, :width]) for each in earlier]
        if not hints.pixel:  # the name's 30 m grid may be this one, or the enlarged one
            hints = hints._replace(named_gsd=None)
        inner = _smooth(earlier, Spectrum(earlier, hints.aspect), hints)
    if not inner.oversampled:
        return found
    evidence = f"{found.evidence}, and {inner.evidence}"
    return replace(
        found, ratios=_times(found.ratios, inner.ratios), evidence=evidence, lattice=None
    )


def _smooth(
    windows: Sequence[Sample],
    spectrum: Spectrum,
    hints: Hints,
    ripples: Sequence[Sequence[Trace]] | None = None,
) -> Resolution:
    """Oversampling whose samples cannot be recovered."""
    pixel = hints.metres
    if (pixel or hints.likely_metres) > SMOOTH_FIELD_METRES:
        return Resolution()
    bare = _bare_ratio(spectrum)
    ripples = ripples or _ripples(windows, spectrum)
    traced = _traced_ratios(ripples, spectrum, hints, least=max(bare / 1.6, OVERSAMPLED))
    evidence = "it has no detail at its pixel size"
    if traced:
        found = Resolution(traced, evidence=f"{evidence} and shows the ripple of interpolation")
    else:
        found = Resolution(hints.ratios(bare) if bare > 1 else (1, 1), evidence=evidence)
        # Past this ratio, levelling is too local to leave a band's own smoothness alone.
        if 1 < bare < 8 and _is_hazy(windows, spectrum, hints, min(bare, 4)):
            found = Resolution()
    named = _named(hints, f"{evidence}, as its name suggests")
    if named.oversampled and named.ratio > found.ratio / 1.55:
        tested = min(named.ratio, spectrum.largest_ratio)
        if tested < min(named.ratio, 2):
            return _by_name_alone(hints)
        ashore = _over_land(windows, hints) if not hints.optical else None
        leak = min(each.leak(tested) for each in (spectrum, ashore) if each)
        on_its_grid = bool(pixel) and not hints.optical and tested > 3
        if leak <= NAMED * _most_leak(tested, spectrum) or (
            on_its_grid and not _is_plainly_sharp(windows, spectrum, tested)
        ):
            return named
    if not pixel or hints.optical:
        return found
    gsd = _landsat_gsd(windows, spectrum, pixel, found.ratio * pixel, bool(traced))
    if not (gsd or traced) and pixel < 1.1 * LANDSAT_GRID and (land := _over_land(windows, hints)):
        gsd = _landsat_gsd(windows, land, pixel, pixel, False)
    if gsd and not traced and _is_hazy(windows, spectrum, hints, gsd / pixel):
        return Resolution()
    if gsd is None:
        return found
    return Resolution(hints.ratios(gsd / pixel), evidence=f"{found.evidence}, like Landsat thermal")


def _is_plainly_sharp(windows: Sequence[Sample], spectrum: Spectrum, ratio: float) -> bool:
    """Sharp ground fades gradually. A noisy sea is cut off, and a city's emissivity is a plateau."""
    steps = np.concatenate([np.diff(window.pixels).ravel() for window in windows])
    if (steps == 0).sum() > 0.4 * np.isfinite(steps).sum():
        return False  # so flat a band shows little but its noise and rounding
    leak, finer = spectrum.leak(ratio), spectrum.leak(0.6 * ratio)
    return finer > 0.22 and (leak > 0.95 or finer < 0.75 * leak)


def _over_land(windows: Sequence[Sample], hints: Hints) -> Spectrum | None:
    """Of a band that is much calm sea, whose noise and sharp coast hide how soft the land is."""
    ashore = list(map(without_calm_ground, windows))
    whole, land = (
        [np.isfinite(each.pixels).sum() for each in group] for group in (windows, ashore)
    )
    large = [window for window, pixels in zip(ashore, land) if pixels > LEAST_LAND]
    return Spectrum(large, hints.aspect) if large and sum(land) < 0.7 * sum(whole) else None


def _is_hazy(windows: Sequence[Sample], spectrum: Spectrum, hints: Hints, ratio: float) -> bool:
    """A few soft, bright clouds have most of the power, but the ground between them is sharp."""
    between = Spectrum(windows, hints.aspect, levelled=True).leak(max(0.6 * ratio, OVERSAMPLED))
    return between > max(HAZY_LEAK, 2.8 * spectrum.leak(ratio))


def _ripples(windows: Sequence[Sample], spectrum: Spectrum) -> list[list[Trace]]:
    ratio = _bare_ratio(spectrum)
    return [traces(windows, axis, lag=round(ratio / 3.3) if ratio > 5 else 1) for axis in (0, 1)]


def _most_leak(ratio: float, spectrum: Spectrum) -> float:
    """Native bands leak more than this. Small ratios and small rasters leave the least room."""
    return float(0.04 * min(ratio, 3.3) ** 1.8 * min(spectrum.largest_ratio / 8, 1) ** 0.5)


def _bare_ratio(spectrum: Spectrum) -> float:
    """The largest ratio at which next to nothing leaks. Ground that is smooth at all scales has none."""
    if spectrum.largest_ratio <= BARE_RATIO:
        return 1
    ratios = np.geomspace(BARE_RATIO, spectrum.largest_ratio, 32)
    leaks = spectrum.leaks(ratios)
    quiet = np.flatnonzero(leaks < BARE_LEAK)
    if leaks[-1] < 2.5 * BARE_LEAK:
        return 1
    if quiet.size:
        return float(ratios[quiet[-1]])
    # A doubling that was sharpened leaks more at first, but leaves the highest frequencies empty.
    return 2 if spectrum.leak(OVERSAMPLED) < EMPTY_LEAK and spectrum.leak(2) < 0.2 else 1


def _traced_ratios(
    ripples: Sequence[Sequence[Trace]], spectrum: Spectrum, hints: Hints, least: float
) -> Pair | None:
    """The periods that best explain both axes' traces, of those that the spectrum bears out."""

    def is_tirs(periods: Pair) -> bool:
        return abs(_mean(periods) * (hints.metres or 0) / TIRS - 1) < 0.03 and not hints.optical

    def unlikeness(periods: Pair) -> float:
        if is_tirs(periods) or _is_emissivity_cell(_mean(periods) * (hints.metres or 0)):
            return -1
        return abs(math.log(spectrum.leak(_mean(periods)) / USUAL_LEAK))

    def is_borne_out(periods: Pair, clear: bool) -> bool:
        ratio = _mean(periods)
        if ratio < least:
            return False
        most = _most_leak(ratio, spectrum) * TRACED * (NAMED if is_tirs(periods) else 1)
        # Striped swaths have traces too, but their noise fills the highest frequencies.
        tested = (ratio / 1.4 if clear else ratio, ratio / 2)
        return all(spectrum.leak(max(each, 1.1)) <= most for each in tested)

    scores: dict[Pair, float] = {}
    strengths = [[(trace, trace.with_harmonics(each)) for trace in each] for each in ripples]
    for (down, first), (across, second) in product(*strengths):
        clear = min(down.strength, across.strength) > CLEAR_TRACE
        for periods in product(down.periods(), across.periods()):
            square = _is_square(periods, hints, down.is_straight and across.is_straight)
            if square and is_borne_out(periods, clear):
                scores[periods] = math.log(first * second) - unlikeness(periods)
    return max(scores, key=scores.__getitem__, default=None)


def _landsat_gsd(
    windows: Sequence[Sample], spectrum: Spectrum, pixel: float, estimate: float, traced: bool
) -> float | None:
    """The Landsat thermal sensor that the pixels agree with. `estimate` is their GSD so far."""
    if traced:
        exact = [gsd for gsd in (ETM, TIRS, TM) if abs(estimate / gsd - 1) < 0.06]
        return TIRS if _is_emissivity_cell(estimate) else next(iter(exact), None)
    # The Thematic Mapper has 8 bits, and blurs hardly more than TIRS does.
    levels = max(
        np.ptp(each.pixels[np.isfinite(each.pixels)]) / (each.step or 1) for each in windows
    )
    coarse = TM if levels < 160 else TIRS
    if estimate > 1.4 * TIRS:
        return None
    if not LANDSAT_PIXELS[0] < pixel < LANDSAT_PIXELS[1]:
        return coarse if estimate > max(0.9 * TIRS, pixel * BARE_RATIO) else None
    leak, finer = spectrum.leak(TIRS / pixel), spectrum.leak(max(ETM / pixel, 1))
    # The emissivity of Level 2 leaks evenly at all high frequencies; a finer sensor's detail fades.
    if _is_cut_off(spectrum, TIRS / pixel) and leak <= max(1.5 * finer, 0.15):
        return coarse
    return ETM if ETM / pixel >= 1.5 and _is_cut_off(spectrum, ETM / pixel) else None


def _is_emissivity_cell(metres: float) -> bool:
    """Level 2 temperatures carry the ripple of an emissivity map with cells of 0.001 degrees."""
    return 105 < metres < 113


def _is_cut_off(spectrum: Spectrum, ratio: float) -> bool:
    """Power falls away at this ratio, and not at every scale alike, as it does over a calm sea."""
    leak, coarser = spectrum.leak(ratio), min(2.4 * ratio, spectrum.largest_ratio)
    bends = coarser < 1.7 * ratio or leak < 0.55 * spectrum.leak(coarser)
    return leak <= _most_leak(ratio, spectrum) and bends


def _named(hints: Hints, evidence: str) -> Resolution:
    ratio = (hints.named_gsd or 0) / (hints.metres or LANDSAT_GRID)
    if ratio < OVERSAMPLED or not (hints.pixel or hints.named_gsd in (ETM, TIRS, TM)):
        return Resolution()
    return Resolution(hints.ratios(ratio), evidence=evidence)


def _by_name_alone(hints: Hints) -> Resolution:
    """For a raster that is too small to speak for itself."""
    return _named(hints, "its name says so") if hints.pixel and not hints.optical else Resolution()


def _with_stride(found: Resolution, stride: int) -> Resolution:
    lattice = found.lattice
    if lattice:
        down, across = (
            Axis(period * stride, phase * stride - (stride - 1) / 2)
            for period, phase in lattice.axes
        )
        lattice = Lattice(lattice.kernel, (down, across))
    return replace(found, ratios=_times(found.ratios, (stride, stride)), lattice=lattice)


def _mean(pair: Pair) -> float:
    return math.sqrt(pair[0] * pair[1])


def _times(first: Pair, second: Pair) -> Pair:
    return first[0] * second[0], first[1] * second[1]
