"""Made-up jobs for the guided network to learn from: a band, its guides, and the truth.

Sensors, ratios and sets of guides vary, and many guides are spoilt, so that it learns when to doubt them.
"""

from __future__ import annotations

import itertools
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ..cln_plugin.core.arrays import Image
from ..cln_plugin.core.block import Block
from ..cln_plugin.core.window import Window
from ..cln_plugin.guidance.evidence import Evidence
from ..cln_plugin.guidance.filters import moved, smoothed
from ..cln_plugin.guidance.fitting import fit_relation
from ..cln_plugin.guidance.link import Link, Pair
from ..cln_plugin.guidance.scene import Scene
from ..cln_plugin.numerics.holes import fill_holes
from ..cln_plugin.numerics.placement import Placement
from ..cln_plugin.numerics.resampling import cubic, degrade
from ..training.guided.examples import Case

HELD_OUT = ("unknownbah", "pennsylvania", "tanzania", "iceland", "pair11", "pair13", "pair17")
KINDS = {"thermal": 0.48, "reflective": 0.2, "modis": 0.32}
THERMAL_RATIOS = (2, 2.5, 3, 3.3, 4, 4, 4, 4, 4, 5, 6, 7.5, 10, 10, 10, 13)
REFLECTIVE_RATIOS = (1.5, 2, 2, 2, 2, 2, 2, 3, 4, 6)
SENTINEL2_PSF = 0.38
MODIS_RATIO, MODIS_SHIFT = 4, 5
SPOILT_SHARE, HOT_SPOT_SHARE = 0.3, 0.12
# Clouds fill these, and parallax moves them between bands.
CLOUDY = ("goa", "ghats", "flathead", "butte", "momotombo")


class Place(NamedTuple):
    name: str
    truths: Image
    guides: Image


class Cases:
    def __init__(self, arrays: Path, split: str) -> None:
        """`split` is "train", or "tuning" or "validation", which share it out by place."""

        def items(family: str) -> list[tuple[str, dict[str, Image]]]:
            paths = sorted((arrays / f"guided-{family}" / "train").glob("*.npz"))
            return [
                (path.stem, dict(np.load(path)))
                for path in paths
                if split == "train" or path.stem.startswith(HELD_OUT) == (split == "validation")
            ]

        self.thermal = [Place(name, i["truths"], i["guides"]) for name, i in items("thermal")]
        self.sentinel2 = [
            Place(name, i["truths"], np.stack([_halved(band) for band in i["guides"]]))
            for name, i in items("sentinel2")
        ]
        self.modis = [_modis_case(**item) for _, item in items("modis")]

    def draw(self, random: Generator) -> Case:
        kind = str(random.choice(list(KINDS), p=list(KINDS.values())))
        if kind == "modis":
            return self.modis[random.integers(len(self.modis))]
        truth, guides = self._thermal(random) if kind == "thermal" else self._reflective(random)
        ratio = float(random.choice(THERMAL_RATIOS if kind == "thermal" else REFLECTIVE_RATIOS))
        ratio = min(ratio, min(truth.shape) / 16)
        size = round(120 + 36 * ratio)
        top, left = (random.integers(max(length - size, 0) + 1) for length in truth.shape)
        stack = np.concatenate([truth[None], guides])[:, top : top + size, left : left + size]
        stack = np.rot90(
            stack[..., :: random.choice([1, -1])], int(random.integers(4)), (1, 2)
        ).copy()
        truth, guides = stack[0] * random.choice([1, 1, 1, -1]).astype(np.float32), stack[1:]
        if random.random() < HOT_SPOT_SHARE:
            truth = _with_hot_spots(truth, ratio, random)
        if random.random() < SPOILT_SHARE:
            guides = _spoilt(guides, ratio, random)
        psf = random.normal(0.44, 0.06) * np.exp(random.normal(0, 0.06, 2))
        sensor, noise = random.random(), 0.01 * math.exp(random.normal(-0.2, 0.9))
        if sensor < 0.1:
            return observed(kind, truth, guides, ratio, None, noise)
        if sensor < 0.25 and 2.5 <= ratio <= 5:  # a band whose grid was finer than its measurement
            return observed(kind, truth, guides, ratio, psf * 1.7, noise / 2)._replace(
                usual_psf=0.7
            )
        return observed(kind, truth, guides, ratio, psf.clip(0.3), noise)

    def _thermal(self, random: Generator) -> tuple[Image, Image]:
        odds = np.array(
            [p.truths.size**0.5 / (1 + 2 * p.name.startswith(CLOUDY)) for p in self.thermal]
        )
        _, truths, guides = self.thermal[random.choice(len(odds), p=odds / odds.sum())]
        choice = random.random()
        if choice < 0.15 and len(guides) > 3:
            red, infrared = guides[2:4]
            return truths[0], ((infrared - red) / (infrared + red))[None]
        if choice < 0.35:
            return truths[0], random.permutation(guides)[: random.integers(1, 5)]
        return truths[0], guides

    def _reflective(self, random: Generator) -> tuple[Image, Image]:
        if random.random() < 0.8:
            _, truths, guides = self.sentinel2[random.integers(len(self.sentinel2))]
            count = len(guides) if random.random() < 0.8 else random.integers(1, len(guides))
            return truths[random.integers(len(truths))], random.permutation(guides)[:count]
        bands = random.permutation(self.thermal[random.integers(len(self.thermal))].guides)
        return bands[0], bands[1 : random.integers(2, 6)]


def observed(
    kind: str, truth: Image, guides: Image, ratio: float, psf: Pair | None, noise: float
) -> Case:
    """The truth through a Gaussian PSF, or a box for none, with noise as a share of the spread."""
    height, width = (int(length / ratio) for length in truth.shape)
    fine = Window(0, 0, math.ceil(width * ratio - 1e-6), math.ceil(height * ratio - 1e-6))
    truth, guides = truth[fine.slices] - np.nanmean(truth), guides[(slice(None), *fine.slices)]
    link = Link(Placement.parallel(ratio), fine, Window(0, 0, width, height))
    sensor = link.averager() if psf is None else link.sensor(psf)
    band = sensor(fill_holes(truth, np.isfinite(truth), 32))
    band += noise * band.std() * np.random.default_rng(0).standard_normal(band.shape, np.float32)
    band[np.isnan(link.averager()(truth))] = np.nan
    return Case(kind, Scene(Block.of(band), Block.of(guides), link.placement), truth)


def _halved(band: Image) -> Image:
    return degrade(fill_holes(band, np.isfinite(band), 8), 2, (SENTINEL2_PSF,) * 2)


def _modis_case(band: Image, guides: Image, truth: Image, offset: Image) -> Case:
    """ASTER is moved into register, and takes MODIS's slow changes: the two differ by kelvins."""
    level = np.nanmean(band)
    down, across = np.round(offset).astype(int)
    guides = np.pad(guides, ((0, 0), (down, 0), (across, 0)), constant_values=np.nan)
    guides = guides[:, : truth.shape[0], : truth.shape[1]]
    scene = Scene(Block.of(band - level), Block.of(guides), Placement.parallel(MODIS_RATIO))
    smooth, relation = cubic(band - level, MODIS_RATIO), fit_relation([scene], (0,))
    assert relation
    estimate = (
        Evidence(scene, relation).shown(scene.guides.window, np.zeros_like(smooth)).regression
    )
    padded = np.pad(truth, MODIS_SHIFT, constant_values=np.nan)
    moves = itertools.product(range(2 * MODIS_SHIFT + 1), repeat=2)
    candidates = [padded[y:, x:][: truth.shape[0], : truth.shape[1]] for y, x in moves]
    truth = min(candidates, key=lambda each: np.nanvar((each - estimate)[::2, ::2])) - level
    known = np.isfinite(truth).astype(np.float32)
    slow = smoothed(np.nan_to_num(truth - smooth), 12) / np.maximum(smoothed(known, 12), 1e-3)
    return Case("modis", scene, (truth - slow).astype(np.float32))


def _patches(
    shape: tuple[int, ...], largest: float, random: Generator
) -> list[tuple[slice, slice]]:
    count = max(round(math.prod(shape) / (14 * largest) ** 2), 2)
    corners = random.integers(0, shape, (count, 2)).tolist()
    sizes = np.ceil(
        largest * random.uniform(0.1, 1, (count, 1)) * random.uniform(0.6, 1, (count, 2))
    )
    return [Window(x, y, w, h).slices for (y, x), (h, w) in zip(corners, sizes.astype(int))]


def _with_hot_spots(truth: Image, ratio: float, random: Generator) -> Image:
    heat = np.zeros(truth.shape, np.float32)
    for patch in _patches(truth.shape, 2 * ratio, random):
        heat[patch] = np.nanstd(truth) * math.exp(random.uniform(0.5, 2.5))
    return truth + smoothed(heat, 0.6)


def _spoilt(guides: Image, ratio: float, random: Generator) -> Image:
    """With things that the band does not bear out."""
    shape, choice = guides.shape[1:], random.random()
    spreads = np.nanstd(guides, axis=(1, 2), keepdims=True)
    if choice < 0.45:  # painted roofs
        for patch in _patches(shape, 2.5 * ratio, random):
            colour = random.normal(random.uniform(-2, 5), 2, spreads.shape)
            guides[(slice(None), *patch)] += spreads * colour
        return guides
    if choice < 0.55:
        return moved(guides, (0, 0), random.normal(0, 0.3 * ratio, 2), 0)
    field = smoothed(random.standard_normal(shape, np.float32), ratio * random.uniform(1, 5))
    ragged = smoothed(random.standard_normal(shape, np.float32), 1.2)
    field = field / field.std() + 0.1 * ragged / ragged.std()
    if choice < 0.8:  # clouds, and their shadows
        cover = np.clip(3 * (field - random.uniform(1.2, 2)), 0, 1)
        shadow = np.roll(cover, round(3 * ratio), 0)
        darkest = np.nanmin(guides, axis=(1, 2), keepdims=True) - spreads
        guides = guides + 0.7 * shadow * (darkest - guides)
        return np.asarray(guides + cover * (darkest + spreads * (8 + 2 * field) - guides))
    # Fields that have changed since the guides were taken
    return np.where(field > random.uniform(-0.5, 1), guides[:, ::-1, ::-1], guides)
