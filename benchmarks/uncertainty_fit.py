"""Fit the coefficients of the UNCERTAINTY raster on the training split, by maximum likelihood.

python launch.py benchmarks.uncertainty_fit ARRAYS

It needs the arrays of `benchmarks.guided_corpus` and `benchmarks.matched_pairs`. Each case's pixels
are kept in ARRAYS/uncertainty: delete that folder after a model or an energy has changed.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from ..cln_plugin.core.arrays import Array, Image, cropped
from ..cln_plugin.core.band_info import BandInfo
from ..cln_plugin.core.block import Block
from ..cln_plugin.core.choices import TILE_SIZE
from ..cln_plugin.core.feedback import Feedback
from ..cln_plugin.core.resolution import Resolution
from ..cln_plugin.formats.bundled import SENTINEL2_MODEL, bundled_model
from ..cln_plugin.guidance import expected_error as expected
from ..cln_plugin.guidance.expected_error import Calibration, Energies, Mix
from ..cln_plugin.guidance.link import Link
from ..cln_plugin.methods import method_for
from ..cln_plugin.methods.base import BAND, RESULT, Chunk, Delivery, Method, Request
from ..cln_plugin.methods.guided import GUIDES, Guided
from ..cln_plugin.methods.model_choice import Model
from ..cln_plugin.methods.sentinel2 import Sentinel2
from ..cln_plugin.methods.with_uncertainty import WithUncertainty
from ..cln_plugin.numerics import sentinel2_fit
from ..cln_plugin.numerics.encoding import FLOATS
from ..cln_plugin.numerics.placement import Placement
from ..cln_plugin.numerics.resampling import cubic, degrade
from .on_arrays import SERVICE
from .scores import SimulatedSensor, filled, print_table
from .uncertainty_scores import COLUMNS, score_row

SENSOR = SimulatedSensor("usual", (0.45, 0.45), noise=0.01)
SENTINEL2_PSF = (0.38, 0.38)
SENTINEL2_SENSOR = SimulatedSensor("Sentinel-2", SENTINEL2_PSF)
CLEAR_THERMAL = ("jalisco", "lucknow", "para", "pennsylvania", "unknownbah")
PIXELS_PER_CASE = 1500
# Errors have heavier tails than a Gaussian's, so the likelihood is Student's.
DEGREES_OF_FREEDOM = 6
REAL_WEIGHT = 3
COEFFICIENTS = 15


class Pixels(NamedTuple):
    """Some of one kind of case's output pixels."""

    energies: Array
    slopes: Array
    errors: Array
    ratio: float
    kind: str
    oversampled: bool

    def variances(self, calibration: Calibration) -> Array:
        level, per_slope = expected.variance_terms(
            Energies(*self.energies), self.ratio, self.kind, self.oversampled, calibration
        )
        return np.asarray(level + per_slope * self.slopes)


def sampled(method: Method, blocks: dict[str, Block], truths: Image) -> Pixels:
    chunk, wrapped = Chunk(Block.of(truths).window, blocks), WithUncertainty(method)
    state = SERVICE.fit(method, [chunk]) if method.sampling else None
    result = SERVICE.apply(method, chunk, state)[RESULT]
    assert wrapped.subject
    _, placement, spacing, kind = wrapped.subject
    placement, rows = placement.coarser(spacing), []
    for index, (found, window) in enumerate(wrapped.energies(wrapped.subject, chunk, state)):
        enlarger = Link(placement, chunk.window, window).enlarger(expected.ENLARGING)
        slopes = expected.squared_slope(result.band(index), chunk.window)
        planes = np.stack([*map(enlarger, found), slopes, result.image(index) - truths[index]])
        rows.append(planes[:, np.isfinite(planes[-1]) & (planes[1] > 0)])
    drawn = np.random.default_rng(0).choice(np.hstack(rows), PIXELS_PER_CASE, axis=1)
    # In units of the case's own detail, so that scenes in any units can be scored together.
    power = drawn[1].mean()
    drawn[[0, 1, -2]] /= power
    drawn[-1] /= np.sqrt(power)
    return Pixels(drawn[:-2], drawn[-2], drawn[-1], placement.ratio, kind, spacing > 1)


def request_for(spectrum: str, scale: int, oversampling: int = 1) -> Request:
    band = BandInfo(spectrum=spectrum, resolution=Resolution((oversampling, oversampling)))
    return Request(band, scale, "auto", None, TILE_SIZE, Delivery(FLOATS), SERVICE.card, Feedback())


def alone(spectrum: str, coarse: Image, truth: Image, oversampling: int = 1) -> Pixels:
    method = method_for(request_for(spectrum, len(truth) // len(coarse), oversampling))
    return sampled(method, {BAND: Block.of(coarse)}, truth[None])


def guided(coarse: Image, guides: Image, truth: Image) -> Pixels:
    placement = Placement.parallel(len(truth) // len(coarse))
    band, names = Block.of(coarse), ["guide"] * len(guides)
    method = Guided.with_guides(request_for("thermal", 1), placement, names, band.window)
    return sampled(method, {BAND: band, GUIDES: Block.of(guides)}, truth[None])


def real(spectrum: str, path: Path) -> Pixels:
    pair = np.load(path)
    return alone(spectrum, pair["coarse"], pair["fine"])


def real_with_ndvi(path: Path) -> Pixels:
    pair, scene = np.load(path), np.load(path.parents[2] / "guided-modis" / "train" / path.name)
    rims = [(0, 0), *((offset, 0) for offset in np.round(scene["offset"]).astype(int))]
    height, width = pair["fine"].shape
    ndvi = np.pad(scene["guides"], rims, constant_values=np.nan)[:, :height, :width]
    return guided(pair["coarse"], ndvi, pair["fine"])


def simulated(ratio: int, way: str, path: Path) -> Pixels:
    scene = np.load(path)
    stack = _middle(np.concatenate([scene["truths"], scene["guides"]]), 100 + 24 * ratio, ratio)
    coarse = SENSOR.observe("", stack[0], ratio).coarse
    if way == "oversampled":
        return alone("thermal", cubic(filled(coarse), ratio), stack[0], ratio)
    for y, x in np.random.default_rng(0).integers(0, coarse.shape, (coarse.size // 150, 2)):
        coarse[y : y + 3, x : x + 4] = np.nan
    if way == "guided":
        return guided(coarse, stack[1:], stack[0])
    return alone("thermal", coarse, stack[0])


def reflective(ratio: int, path: Path) -> Pixels:
    """A red-edge band, which its guides explain almost wholly."""
    scene = np.load(path)
    guides = [degrade(filled(cropped(band, 2)), 2, SENTINEL2_PSF) for band in scene["guides"]]
    height, width = np.minimum(guides[0].shape, scene["truths"][2].shape)
    bands = np.stack([band[:height, :width] for band in (scene["truths"][2], *guides)])
    stack = _middle(bands, 200, ratio)
    return guided(SENSOR.observe("", stack[0], ratio).coarse, stack[1:], stack[0])


def sentinel2(path: Path) -> Pixels:
    scene, names, scale = np.load(path), sentinel2_fit.BANDS, sentinel2_fit.SCALE
    truths = scene["truths"][:, :192, :192]
    truths = np.stack([cropped(band, scale) for band in truths])
    coarse = np.stack([SENTINEL2_SENSOR.observe("", band, scale).coarse for band in truths])
    blocks, (height, width) = {BAND: Block.of(coarse)}, np.multiply(truths.shape[1:], scale)
    for name, band in zip(sentinel2_fit.GUIDES, scene["guides"][:, :height, :width]):
        blocks[name] = Block.of(degrade(filled(band), scale, SENTINEL2_PSF))
    model, single = (
        Model(file, SERVICE.card(file)) for file in (SENTINEL2_MODEL, bundled_model("swir", scale))
    )
    bands = dict.fromkeys(names + sentinel2_fit.GUIDES, BandInfo())
    return sampled(Sentinel2(names, bands, model, single, Delivery(FLOATS)), blocks, truths)


def _middle(stack: Image, size: int, multiple: int) -> Image:
    top, left = (max(length - size, 0) // 2 for length in stack.shape[1:])
    return np.stack([cropped(band[top:, left:][:size, :size], multiple) for band in stack])


def families(arrays: Path) -> Iterator[tuple[str, Callable[[Path], Pixels], list[Path]]]:
    def paths(family: str) -> list[Path]:
        return sorted((arrays / family / "train").glob("*.npz"))

    yield "real MODIS ×4", partial(real, "thermal"), paths("matched-modis-x4")
    yield "real MODIS ×2", partial(real, "thermal"), paths("matched-modis-x2")[::2]
    yield "real PROBA-V ×3", partial(real, "nir"), paths("matched-probav-x3")
    yield "real MODIS with NDVI", real_with_ndvi, paths("matched-modis-x4")
    clear = [path for path in paths("guided-thermal") if path.stem.split("_")[0] in CLEAR_THERMAL]
    for way, ratios in (("alone", (2, 4)), ("oversampled", (3,)), ("guided", (2, 4, 10))):
        for ratio in ratios:
            yield f"simulated {way} ×{ratio}", partial(simulated, ratio, way), clear
    for ratio in (2, 4):
        yield f"simulated red edge ×{ratio}", partial(reflective, ratio), paths("guided-sentinel2")
    yield "Sentinel-2", sentinel2, paths("guided-sentinel2")


def gathered(arrays: Path) -> dict[str, Pixels]:
    (arrays / "uncertainty").mkdir(exist_ok=True)
    found = {}
    for name, run, paths in families(arrays):
        kept = arrays / "uncertainty" / f"{name}.npz"
        if not kept.exists():
            cases = [run(path) for path in paths]
            joined = [np.concatenate(each, axis=-1) for each in list(zip(*cases))[:3]]
            np.savez(kept, *joined, *cases[0][3:])
        energies, slopes, errors, ratio, kind, oversampled = np.load(kept).values()
        found[name] = Pixels(energies, slopes, errors, float(ratio), str(kind), bool(oversampled))
    return found


def calibration_of(numbers: Array) -> Calibration:
    """Sentinel-2 has only one ratio, and a band alone has no guides."""
    each = iter(numbers.tolist())
    alone, guided = Mix._make([*islice(each, 4), 0]), Mix._make(islice(each, 5))
    return Calibration(alone, guided, Mix._make([*islice(each, 3), 0, next(each)]), *each)


def surprise(errors: Array, variances: Array) -> float:
    """Twice the mean negative log-likelihood, less a constant."""
    tails = np.log1p(errors**2 / ((DEGREES_OF_FREEDOM - 2) * variances))
    return float(np.mean(np.log(variances) + (DEGREES_OF_FREEDOM + 1) * tails))


def fitted(cases: dict[str, Pixels]) -> Calibration:
    """Simulated cases cover the ratios and methods for which there are no real pairs."""

    def cost(logarithms: Array) -> float:
        calibration, total = calibration_of(np.exp(logarithms)), 0.0
        for name, pixels in cases.items():
            weight = REAL_WEIGHT if name.startswith("real") else 1
            total += weight * surprise(pixels.errors, pixels.variances(calibration))
        return float(total)

    best = minimize(
        cost, np.zeros(COEFFICIENTS), method="L-BFGS-B", bounds=[(-9, 4)] * COEFFICIENTS, tol=1e-7
    )
    return calibration_of(np.array([float(f"{number:.3g}") for number in np.exp(best.x)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arrays", type=Path)
    cases = gathered(parser.parse_args().arrays)
    calibration = fitted(cases)
    rows = [
        [name, *score_row(pixels.errors, np.sqrt(pixels.variances(calibration)))]
        for name, pixels in cases.items()
    ]
    print_table("On the training split", ["Case", *COLUMNS], rows)
    print(f"\n{calibration}")


if __name__ == "__main__":
    main()
