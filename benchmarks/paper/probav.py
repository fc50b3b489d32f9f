"""PROBA-V as the paper used it: pairs neither co-registered nor matched, and plain PSNR."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...cln_plugin.core.arrays import Image
from ...cln_plugin.core.block import Block
from ...cln_plugin.core.errors import PairError
from ...cln_plugin.numerics.resampling import cubic
from ...cln_plugin.quality.metrics import psnr
from ...cln_plugin.quality.registration import match
from ...cln_plugin.quality.ssim import ssim
from ...training.data.pieces import TrainingData
from ...training.data.sampling import TrainingPiece
from ...training.data.standardising import Scaling
from ..arrays import Arrays, Pair, resize
from ..dates_on_arrays import probav_series
from ..scores import PROBAV_PEAK, Upscale, cpsnr, filled

SCALE = 3
VALIDATION = slice(3, None, 8)  # six of the 50 training scenes, as many as the paper has


class Scores(NamedTuple):
    """Of a scene, or means over scenes. The first three are as the paper and ESA define them."""

    psnr: float
    ssim: float
    cpsnr: float
    brightening: float  # the result's mean less the input's, in counts
    psnr_at_input_mean: float  # with each scene's brightening taken away


class Scenes(NamedTuple):
    train: list[Pair]
    validation: list[Pair]
    test: list[Pair]
    other_dates: list[Image]  # for each test scene: its other frames, with NaN where masked

    @classmethod
    def read(cls, arrays: Path) -> Scenes:
        train, test = (Arrays(arrays, split).probav(masked=False) for split in ("train", "test"))
        validation = train[VALIDATION]
        del train[VALIDATION]
        other_dates = [series.frames[1:] for series in probav_series(Arrays(arrays, "test"))]
        return cls(train, validation, test, other_dates)

    @property
    def checksum(self) -> int:
        pairs = self.train + self.validation + self.test
        return zlib.crc32(b"".join(p.coarse.tobytes() + p.fine.tobytes() for p in pairs))


def matched(pairs: Sequence[Pair]) -> list[Pair]:
    """Co-registered and matched in brightness, as the plugin trains on them."""
    kept = []
    for pair in pairs:
        with suppress(PairError):
            kept.append(pair._replace(fine=match(pair.coarse, pair.fine).fine))
    return kept


def scaling_of(pairs: Sequence[Pair]) -> Scaling:
    """One for all images, so that a network sees each scene's brightness and is free to change it."""
    values = np.concatenate([pair.coarse.ravel() for pair in pairs], dtype=np.float64)
    return Scaling(float(values.mean()), float(values.std()), "")


def training_data(pairs: Sequence[Pair], scaling: Scaling) -> TrainingData:
    """For all three situations. The paper's unpaired data is its pairs, drawn apart."""

    def block(image: Image) -> Block:
        return Block.of((filled(image) - scaling.mean) / scaling.std, valid=np.isfinite(image))

    blocks = [(block(pair.coarse), block(pair.fine)) for pair in pairs]
    return TrainingData(
        SCALE,
        pairs=[TrainingPiece(both, 1) for both in blocks],
        coarse=[TrainingPiece((coarse,), 1) for coarse, _ in blocks],
        fine=[TrainingPiece((fine,), 1) for _, fine in blocks],
    )


def enlarged(coarse: Image) -> Image:
    return cubic(coarse, SCALE)


def back_projected(coarse: Image, fine: Image) -> Image:
    """Irani and Peleg's iteration from a first estimate, assuming bicubic reduction."""
    for _ in range(10):
        fine = fine + enlarged(coarse - resize(fine, 1 / SCALE))
    return fine


def scores_of(upscale: Upscale, pairs: Sequence[Pair]) -> list[Scores]:
    return [scene_scores(upscale(pair.coarse), pair) for pair in pairs]


def scene_scores(estimate: Image, pair: Pair) -> Scores:
    brightening = float(estimate.mean(dtype=np.float64) - pair.coarse.mean(dtype=np.float64))
    return Scores(
        psnr(estimate, pair.fine, PROBAV_PEAK),
        ssim(estimate, pair.fine, PROBAV_PEAK),
        cpsnr(estimate, pair),
        brightening,
        psnr(estimate - brightening, pair.fine, PROBAV_PEAK),
    )


def mean_of(scenes: Sequence[Scores]) -> Scores:
    return Scores(*np.mean(scenes, axis=0).tolist())
