"""Fit how other dates change the UNCERTAINTY raster, on the training split, by maximum likelihood.

python launch.py benchmarks.dates_uncertainty ARRAYS

It needs the arrays of `benchmarks.matched_pairs`.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from ..cln_plugin.core.arrays import Array, Image
from ..cln_plugin.core.choices import SCALES
from ..cln_plugin.guidance import expected_error as expected
from ..cln_plugin.guidance.link import Link
from ..cln_plugin.methods import method_for
from ..cln_plugin.methods.base import BAND, RESULT
from ..cln_plugin.methods.several_dates import SHOWN, SUPPORT, SeveralDates
from ..cln_plugin.methods.with_uncertainty import WithUncertainty
from .arrays import Arrays, resize
from .dates_on_arrays import probav_series
from .dates_simulation import FINE, Conditions, grounds, simulate, square_of
from .device_cases import with_dates
from .on_arrays import SERVICE
from .scores import print_table
from .uncertainty_fit import PIXELS_PER_CASE, REAL_WEIGHT, request_for, surprise
from .uncertainty_scores import COLUMNS, score_row

COUNTS, SIMULATED_SERIES = (1, 3, 8, 20), 12


def sampled(images: Sequence[Image], truth: Image, spectrum: str, composite: bool) -> Array:
    """Rows of one date's variance, the support, the scatter and the error, at some of the pixels."""
    alone = method_for(request_for(spectrum, len(truth) // len(images[0])))
    method, chunk = with_dates(alone, images, SERVICE.card, composite)
    assert isinstance(method, SeveralDates)
    method = replace(method, surroundings=1)
    state = SERVICE.fit(method, [chunk])
    if not state.dates_sharpen:
        return np.zeros((4, 0))
    outputs, wrapped = SERVICE.apply(method, chunk, state), WithUncertainty(method)
    assert wrapped.subject
    chunk = chunk._replace(blocks={**chunk.blocks, BAND: outputs[SHOWN]})
    (variance,) = wrapped.variances(wrapped.subject, chunk, state, outputs[RESULT], None)
    link = Link(method.series.output_placement, chunk.window, outputs[SUPPORT].window)
    lent = link.enlarger(expected.ENLARGING)(outputs[SUPPORT].values)
    planes = np.stack([variance, *lent, outputs[RESULT].image() - truth])
    planes = planes[:, np.isfinite(planes[-1]) & (variance > 0)]
    drawn = np.random.default_rng(0).choice(planes, PIXELS_PER_CASE, axis=1)
    # In units of the case's own detail, so that scenes in any units can be scored together.
    unit = np.sqrt(drawn[0].mean())
    units = np.array([unit**2, 1, unit, unit])
    return np.asarray(drawn / units[:, None])


def real(arrays: Path, composite: bool) -> Iterator[Array]:
    for number, scene in enumerate(probav_series(Arrays(arrays, "train"))):
        if (path := arrays / "matched-probav-x3" / "train" / f"{scene.name}_0.npz").exists():
            images = list(scene.frames[: 1 + COUNTS[number % len(COUNTS)]])
            yield sampled(images, np.load(path)["fine"], "any", composite)


def simulated(arrays: Path, spectrum: str, composite: bool) -> Iterator[Array]:
    """A composite's truth is the ground that the dates have in common."""
    scenes = grounds(Arrays(arrays, "train"), thermal=spectrum == "thermal")
    for seed in range(SIMULATED_SERIES):
        random, scale = np.random.default_rng(seed), SCALES[seed % len(SCALES)]
        ground = square_of(scenes[seed * len(scenes) // SIMULATED_SERIES], random)
        count = 1 + COUNTS[seed % len(COUNTS)]
        dates = simulate(ground, count, Conditions(), random, typical=composite)
        truth = resize(dates[0].ground, scale / FINE)
        yield sampled([date.image for date in dates], truth, spectrum, composite)


def variances(pixels: Array, mix: expected.DatesMix) -> Array:
    return expected.with_dates(pixels[0], pixels[1], pixels[2], mix)


def fitted(cases: dict[str, Array]) -> expected.DatesMix:
    def cost(logarithms: Array) -> float:
        mix = expected.DatesMix(*np.exp(logarithms))
        return sum(
            (REAL_WEIGHT if name.startswith("real") else 1)
            * surprise(each[3], variances(each, mix))
            for name, each in cases.items()
        )

    count = len(expected.DatesMix._fields)
    best = minimize(cost, np.full(count, -0.5), method="L-BFGS-B", bounds=[(-7, 3)] * count)
    return expected.DatesMix(*(float(f"{number:.3g}") for number in np.exp(best.x)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arrays", type=Path)
    arrays = parser.parse_args().arrays
    for composite in (False, True):
        cases = {"real PROBA-V": np.hstack(list(real(arrays, composite)))}
        for spectrum in ("nir", "thermal"):
            cases[f"simulated {spectrum}"] = np.hstack(list(simulated(arrays, spectrum, composite)))
        mix = fitted(cases)
        rows = [
            [name, *score_row(each[3], np.sqrt(variances(each, mix)))]
            for name, each in cases.items()
        ]
        print_table(f"{'Composite' if composite else 'Default'}: {mix}", ["Case", *COLUMNS], rows)


if __name__ == "__main__":
    main()
