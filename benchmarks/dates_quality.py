"""How much several dates gain over cubic of one, on PROBA-V and on simulated series.

python launch.py benchmarks.dates_quality ARRAYS [--split validation]
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..cln_plugin.core.arrays import Image
from ..cln_plugin.core.choices import SCALES
from ..cln_plugin.numerics.resampling import cubic
from ..cln_plugin.quality.metrics import decibels
from .arrays import Arrays, Pair, resize
from .dates_on_arrays import SAME_GRID, probav_series, sample_views, series_of, whole_views
from .dates_simulation import FINE, Conditions, grounds, simulate, square_of
from .scores import cpsnr, print_table

COUNTS = (1, 3, 8)
SIMULATED_SERIES = 12


def results(images: Sequence[Image], scale: int, spectrum: str) -> tuple[Image, Image, Image]:
    """From the first date alone; with the others' detail; and the composite."""
    views, placements = whole_views(images), [SAME_GRID] * (len(images) - 1)
    series = series_of(placements, scale, spectrum=spectrum)
    findings = series.fit(sample_views(views, placements))
    return (
        series.single(views.band, views.window),
        series.estimate(views, findings).fine,
        series._replace(composite=True).estimate(views, findings).fine,
    )


def probav_table(corpus: Arrays) -> None:
    rows = []
    for count in (*COUNTS, None):
        gains = []
        for name, frames, clearest, truth in probav_series(corpus):
            pair = Pair(name, clearest, truth)
            found = results([clearest, *frames[1:][:count]], 3, "any")
            gains.append([cpsnr(each, pair) - cpsnr(cubic(clearest, 3), pair) for each in found])
        rows.append([count or "all", *_cells(gains)])
    header = ["Other dates", "One date", "Detail", "Composite"]
    print_table("PROBA-V: cPSNR over cubic of the clearest frame, in dB", header, rows)


def simulated_table(corpus: Arrays) -> None:
    """The truth is the ground of the input's date."""
    rows = []
    for spectrum in ("nir", "thermal"):
        scenes = grounds(corpus, thermal=spectrum == "thermal")
        for scale in SCALES:
            gains: dict[int, list[list[float]]] = {count: [] for count in COUNTS}
            for seed in range(SIMULATED_SERIES):
                random = np.random.default_rng(seed)
                ground = square_of(scenes[seed * len(scenes) // SIMULATED_SERIES], random)
                dates = simulate(ground, 1 + max(COUNTS), Conditions(), random)
                truth = resize(dates[0].ground, scale / FINE)
                plain = np.mean((cubic(dates[0].image, scale) - truth) ** 2)
                for count in COUNTS:
                    found = results([date.image for date in dates[: 1 + count]], scale, spectrum)
                    errors = (np.mean((each - truth) ** 2) for each in found[:2])
                    gains[count].append([decibels(float(plain), float(each)) for each in errors])
            cells = [_cells(each) for each in gains.values()]
            rows.append([f"{spectrum} ×{scale}", cells[0][0], *(each[1] for each in cells)])
    header = ["Simulated", "One date", *(f"{count} more" for count in COUNTS)]
    print_table("Simulated series: PSNR of the default over cubic, in dB", header, rows)


def _cells(gains: Sequence[Sequence[float]]) -> list[str]:
    """For each result: the mean, and the worst scene."""
    return [f"{each.mean():+.2f} ({each.min():+.2f})" for each in np.transpose(gains)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arrays", type=Path)
    parser.add_argument("--split", choices=("test", "validation"), default="test")
    arguments = parser.parse_args()
    corpus = Arrays(arguments.arrays, arguments.split)
    probav_table(corpus)
    simulated_table(corpus)


if __name__ == "__main__":
    main()
