"""Tables 8 to 10 of Zhang et al. 2023, with the paper's degradation."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..cln_plugin.core.arrays import Image, cropped
from ..cln_plugin.core.choices import SCALES
from ..training.data.pieces import TrainingData
from .arrays import Arrays, Pair, piece, resize
from .scores import gains, print_table
from .trials import Lab, data_of_pairs, data_of_pieces

BANDS = {"nir": "B5", "swir1": "B6", "swir2": "B7", "thermal": "B10"}


def probav_data(corpus: Arrays, situation: str, frames: int = 1) -> TrainingData:
    # With more frames, a scene would be on both sides of unpaired data.
    return data_of_pairs(corpus.probav(1 if situation == "unpaired" else frames), 3, situation)


def table8(lab: Lab) -> None:
    def images(corpus: Arrays) -> dict[int, list[Image]]:
        landsat = [
            band.image
            for band in corpus.scenes("nir")
            if band.sensor.startswith("landsat") and float(band.pixel_m) < 31
        ]
        return {100: [pair.fine for pair in corpus.probav()], 30: landsat}

    tests = {
        f"{3 * size} m to {size} m": _bicubic_pairs(fine, 3)
        for size, fine in images(lab.test_on).items()
    }
    rows = []
    for supervised in (True, False):
        for size, fine in images(lab.train_on).items():
            name = f"{3 * size} m to {size} m" if supervised else f"{9 * size} m to {3 * size} m"
            rows.append([name, *_across(lab, fine, 3, supervised, tests)])
    print_table("Table 8: gain over cubic in dB, across resolutions", ["Trained on", *tests], rows)


def table9(lab: Lab) -> None:
    _across_bands(lab, "Table 9: gain over cubic in dB, across bands", SCALES, supervised=True)


def table10(lab: Lab) -> None:
    _across_bands(lab, "Table 10: the same from coarse images alone", [2], supervised=False)


def _across_bands(lab: Lab, title: str, scales: Sequence[int], supervised: bool) -> None:
    def images(corpus: Arrays, spectrum: str) -> list[Image]:
        return [
            band.image
            for band in corpus.scenes(spectrum)
            if band.sensor == "landsat8" and band.pixel_m == "30"
        ]

    rows = []
    for scale in scales:
        tests = {
            band: _bicubic_pairs(images(lab.test_on, spectrum), scale)
            for spectrum, band in BANDS.items()
        }
        for spectrum, band in BANDS.items():
            rows.append(
                [
                    f"×{scale}",
                    band,
                    *_across(lab, images(lab.train_on, spectrum), scale, supervised, tests),
                ]
            )
    print_table(title, ["Scale", "Trained on", *tests], rows)


def _across(
    lab: Lab, fine: list[Image], scale: int, supervised: bool, tests: dict[str, list[Pair]]
) -> list[str]:
    """With the loops that the paper uses for these tables."""
    pairs = _bicubic_pairs(fine, scale)
    if supervised:  # unpaired data is degraded by the same bicubic kernel, and needs no registering
        situation, loop, pieces = (
            "unpaired",
            "backward",
            [piece(p.name, scale, fine=p.fine) for p in pairs],
        )
    else:
        situation, loop, pieces = (
            "low_res_only",
            "forward",
            [piece(p.name, scale, p.coarse) for p in pairs],
        )
    upscale = lab.train(data_of_pieces(pieces, scale, situation), situation, "paper", loop)
    return [f"{np.mean(gains(upscale, test)):+.2f}" for test in tests.values()]


def _bicubic_pairs(images: list[Image], scale: int) -> list[Pair]:
    whole = [cropped(image, scale) for image in images]
    return [Pair(str(index), resize(fine, 1 / scale), fine) for index, fine in enumerate(whole)]
