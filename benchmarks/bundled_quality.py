"""Score the bundled models on the test split, with the product's own inference code.

python launch.py benchmarks.bundled_quality ARRAYS [--scales 2 3 4]
"""

from __future__ import annotations

import argparse
import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from ..cln_plugin.core.arrays import Image, Mask, enlarge
from ..cln_plugin.core.choices import SCALES
from ..cln_plugin.numerics.resampling import cubic, degrade
from . import scores, small_features
from .arrays import Arrays, Pair, resize
from .on_arrays import bundled
from .scores import MODIS_SHIFT, PROBAV_SHIFT, STANDARD_SENSOR, Upscale, filled, gains, print_table

NAMES = ("general", "nir", "thermal")  # swir is the same file as nir


def test_sets(corpus: Arrays, scale: int) -> dict[str, tuple[list[Pair], int]]:
    probav = [
        pair._replace(fine=resize(pair.fine, scale / 3)) for pair in corpus.probav(masked=False)
    ]
    simulated = {
        f"{spectrum}, σ 0.45": (
            [
                STANDARD_SENSOR.observe(band.name, band.image, scale)
                for band in corpus.scenes(spectrum)
            ],
            0,
        )
        for spectrum in ("nir", "swir", "thermal", "red")
    }
    return {
        "PROBA-V": (probav, PROBAV_SHIFT),
        "MODIS to ASTER": (corpus.modis_aster(scale), MODIS_SHIFT),
        **simulated,
    }


def mean_shift(upscale: Upscale, pairs: list[Pair], scale: int) -> float:
    """The most that a scene's mean moves, as a share of its spread."""
    return max(
        math.fabs(
            upscale(filled(coarse))[enlarge(np.isfinite(coarse), scale)].mean(dtype=float)
            - np.nanmean(coarse, dtype=float)
        )
        / float(np.nanstd(coarse))
        for _, coarse, _ in pairs
    )


def ringing(upscale: Upscale, scale: int) -> tuple[float, float]:
    """The worst overshoot at a coast, and the worst cold ring as a share of the spot's restored height."""
    y, x = np.mgrid[-24 * scale : 24 * scale, -24 * scale : 24 * scale]

    def restored(shape: Mask) -> Image:
        return upscale(degrade(shape.astype(np.float32), scale))[
            6 * scale : -6 * scale, 6 * scale : -6 * scale
        ]

    angles = np.radians([0, 7, 20, 45, 90, 135, 180, 250])
    coasts = [restored(x * np.cos(a) + y * np.sin(a) > at) for a in angles for at in range(scale)]
    radii = np.array([0.15, 0.5, 0.75, 1, 1.5, 3]) * scale
    spots = [
        restored(np.hypot(x - at, y - at // 2) <= radius) for radius in radii for at in range(scale)
    ]
    overshoot = max(max(c.max() - 1, -c.min()) for c in coasts)
    return float(overshoot), float(max(-spot.min() / spot.max() for spot in spots))


def print_small_features(corpus: Arrays, scales: Sequence[int]) -> None:
    grounds = small_features.measured_grounds(corpus)
    peaks, sharpness, scalloping = [], [], []
    for label, upscale, scale in _models_and_cubic(scales):
        kept = (
            [
                peak
                for seed, square in enumerate(squares)
                for peak in small_features.kept_peaks(upscale, square, scale, seed)
            ]
            for squares in grounds.values()
        )
        peaks.append([label, *(f"{np.mean(k):.0%} ({np.percentile(k, 5):.0%})" for k in kept)])
        ratios = (
            [small_features.sharpness(upscale, square, scale) for square in squares]
            for squares in grounds.values()
        )
        sharpness.append([label, *(f"{np.mean(each):.2f}" for each in ratios)])
        banks = small_features.BANK_SENSORS.values()
        ripples = (small_features.scalloping(upscale, scale, *sensor) for sensor in banks)
        scalloping.append([label, *(f"{ripple:.1%}" for ripple in ripples)])
    print_table("A spot's peak that is kept: mean (5th percentile)", ["Model", *grounds], peaks)
    print_table("Sharpness, as a multiple of cubic's", ["Model", *grounds], sharpness)
    print_table("Scalloping of straight banks", ["Model", *small_features.BANK_SENSORS], scalloping)


def _models_and_cubic(scales: Sequence[int]) -> Iterator[tuple[str, Upscale, int]]:
    for scale in scales:
        yield f"cubic ×{scale}", partial(cubic, scale=scale), scale
        for name in NAMES:
            yield f"{name} ×{scale}", bundled(name, scale), scale


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arrays", type=Path)
    parser.add_argument("--scales", type=int, nargs="+", default=SCALES, choices=SCALES)
    arguments = parser.parse_args()
    corpus = Arrays(arguments.arrays, "test")

    def summary(found: list[float]) -> str:
        return f"{np.mean(found):+.2f} ({min(found):+.2f})"

    scored, safety, keeping = [], [], []
    for scale in arguments.scales:
        sets = test_sets(corpus, scale)
        found = {
            name: [gains(bundled(name, scale), *each) for each in sets.values()] for name in NAMES
        }
        for name in NAMES:
            model = bundled(name, scale)
            scored.append([f"{name} ×{scale}", *map(summary, found[name])])
            moved = max(mean_shift(model, pairs, scale) for pairs, _ in sets.values())
            safety.append(
                [
                    f"{name} ×{scale}",
                    f"{moved:.2%}",
                    *(f"{share:.1%}" for share in ringing(model, scale)),
                ]
            )
        keeper = bundled("general", scale, keep_means=True)
        kept = [np.mean(gains(keeper, *each)) for each in sets.values()]
        costs = (gain - np.mean(free) for gain, free in zip(kept, found["general"]))
        keeping.append([f"general ×{scale}", *(f"{cost:+.2f}" for cost in costs)])
        keeping.append(["its gain then", *(f"{gain:+.2f}" for gain in kept)])
    print_table("Gain over cubic in dB: mean (worst scene)", ["Model", *sets], scored)
    print_table(
        "Faithfulness",
        ["Model", "Mean moved, of the spread", "Coast overshoot", "Cold ring"],
        safety,
    )
    print_small_features(corpus, arguments.scales)
    print_table("What KEEP_MEANS costs, in dB", ["Model", *sets], keeping)
    baseline = np.mean(
        [scores.cpsnr(cubic(pair.coarse, 3), pair) for pair in corpus.probav(masked=False)]
    )
    print(f"\nCubic scores {baseline:.2f} dB cPSNR on PROBA-V.")


if __name__ == "__main__":
    main()
