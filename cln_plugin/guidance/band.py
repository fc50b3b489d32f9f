"""One band and its guides, from the blocks of a chunk to the finer image."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..core.arrays import Array, Image, inner
from ..core.block import Block
from ..core.window import Window
from ..formats.bundled import GUIDED_MODEL
from ..numerics.holes import gap_filled, grow
from ..numerics.placement import Placement
from ..numerics.relation import Findings, Relation
from ..numerics.resampling import CUBIC_REACH, TYPICAL_BLUR, block_means, cubic
from .filters import CUBIC
from .fitting import fit_relations
from .link import Link, Pair, share_of
from .scene import Scene, components
from .sharpening import NETWORK_MARGIN, SingleDetail, sharpened

if TYPE_CHECKING:
    from ..inference.networks import Networks

# Of a band that was resampled onto a finer grid, and is averaged back to its sensor's spacing.
USUAL_OVERSAMPLED_PSF = 0.7
# The check one scale down makes the band this much coarser, and scores at most this many pixels.
CHECK_RATIO, CHECK_PIXELS = 2, 60_000
# Sensor pixels into a hole for which the single band's detail is worked out.
SINGLE_RIM = 3


class GuidedBand(NamedTuple):
    placement: Placement  # of the output among the input's pixels
    spacing: int  # input pixels to one of the sensor's
    single_model: Path
    networks: Networks
    guided_model: Path = GUIDED_MODEL

    def fit(self, samples: Sequence[tuple[Block, Block]]) -> Findings:
        """From blocks of the band and of its guides."""
        values = [band.values[band.valid] for band, _ in samples]
        if not sum(map(len, values)):
            return Findings(0.0, [])
        centre = float(np.median(np.concatenate(values).astype(np.float64)))
        scenes = [self._scene(centred(band, centre), guides) for band, guides in samples]
        usual_psf = TYPICAL_BLUR if self.spacing == 1 else USUAL_OVERSAMPLED_PSF
        relations = [
            replace(each, sensor=replace(each.sensor, resampled=self.spacing > 1))
            for each in fit_relations(scenes, usual_psf)
        ]
        findings = Findings(centre, relations)
        upscaler = self.networks.upscaler(self.single_model)
        if upscaler.card.tiling == "scene":
            band = max((scene.band for scene in scenes), key=lambda block: block.valid.sum())
            filled = gap_filled(band, band.window, max(band.values.shape))
            findings = replace(findings, scene_numbers=upscaler.measure(filled))
        if findings.best:
            findings = replace(findings, check_gain=self._check(scenes, findings))
        return findings

    def estimate(self, band: Block, guides: Block, window: Window, findings: Findings) -> Image:
        """The result over a window of the output. It lacks the centre, as `band` must."""
        scene = self._scene(band, guides)
        single = self._single_detail(scene, window, findings)
        under = self.placement.under(window).grown(CUBIC_REACH).nearest_within(band.window)
        filled = gap_filled(band, under, CUBIC_REACH + 1)
        fall_back = Link(self.placement, window, under).enlarger(CUBIC)(filled)
        fall_back += single.over(scene, window)
        return sharpened(
            scene.cropped(), findings.relations, window, single, fall_back, self._finish
        )

    def loop_errors(self, fine: Array, window: Window, band: Block, psf: Pair) -> Block:
        """The result as the fitted sensor sees it, less the input, on the input's own grid."""
        # Averaging to the sensor's spacing widened the PSF that was fitted.
        averaging = (self.spacing**2 - 1) / 12
        sigmas = [math.sqrt(max((sigma * self.spacing) ** 2 - averaging, 0.05)) for sigma in psf]
        sensor = Link(self.placement, window, band.window).sensor(sigmas, step=self.spacing)
        seen = sensor(fine.astype(np.float32, copy=False))
        return Block.of(seen - band.values[0], band.window, band.valid)

    def _scene(self, band: Block, guides: Block) -> Scene:
        """The band is averaged to its sensor's spacing, in squares that count from the raster's corner."""
        if self.spacing > 1:
            window = band.window.reduced(self.spacing)
            rims = band.window.rims_within(window.scaled(self.spacing))
            totals, shares = (
                block_means(np.pad(image[0].astype(np.float32), rims), self.spacing)
                for image in (band.values, band.valid)
            )
            band = Block.of(totals / np.maximum(shares, 1e-6), window, shares > 0)
        return Scene(band, guides, self.placement.coarser(self.spacing))

    def _single_detail(self, scene: Scene, window: Window, findings: Findings) -> SingleDetail:
        upscaler, band = self.networks.upscaler(self.single_model), scene.band
        scale, margin = upscaler.card.scale, max(upscaler.card.margin, CUBIC_REACH)
        under = scene.placement.under(window.grown(NETWORK_MARGIN)).grown(CUBIC_REACH)
        under = under.nearest_within(band.window)
        pixels = gap_filled(band, under.grown(margin), margin)
        wanted = grow(band.valid[0], SINGLE_RIM)[under.within(band.window).slices]
        fine = upscaler.upscale(
            inner(pixels, margin - upscaler.card.margin), wanted, findings.scene_numbers
        )
        fine -= inner(cubic(inner(pixels, margin - CUBIC_REACH), scale), CUBIC_REACH * scale)
        fine *= wanted.repeat(scale, 0).repeat(scale, 1)  # a tile that is not wanted is not run
        return SingleDetail(Block.of(fine, under.scaled(scale), np.ones(fine.shape, bool)), scale)

    def _finish(self, planes: Image) -> Image:
        everywhere = np.ones(inner(planes[0], NETWORK_MARGIN).shape, bool)
        return np.asarray(self.networks.upscaler(self.guided_model).upscale(planes, everywhere)[0])

    def _check(self, scenes: Sequence[Scene], findings: Findings) -> float | None:
        """Wald's protocol: decibels over cubic, when the band itself is recovered from a coarser copy."""
        share = CHECK_PIXELS / sum(scene.band.valid.size for scene in scenes)
        scenes = scenes[:: math.ceil(1 / share)]
        pairs = [one_scale_down(scene, findings.relations[-1]) for scene in scenes]
        lower = self._replace(placement=Placement.parallel(CHECK_RATIO), spacing=1)
        relations = fit_relations([scene for scene, _ in pairs])
        if not relations:
            return None
        errors = np.zeros(2)
        for scene, truth in pairs:
            window = scene.guides.window
            estimate = lower.estimate(
                scene.band, scene.guides, window, replace(findings, relations=relations)
            )
            plain = scene.link.enlarger(CUBIC)(scene.filled(scene.band.values)[0])
            errors += [np.nansum((image - truth) ** 2, dtype=float) for image in (plain, estimate)]
        return 10 * math.log10(errors[0] / errors[1]) if errors.all() else None


def centred(band: Block, centre: float) -> Block:
    """As float32 less the centre, so that small differences keep their digits; zero where missing."""
    values = np.zeros(band.values.shape, np.float32)
    np.subtract(band.values, centre, values, where=band.valid, dtype=float, casting="same_kind")
    return replace(band, values=values)


def one_scale_down(
    scene: Scene, relation: Relation, ratio: int = CHECK_RATIO, psf: Pair = (TYPICAL_BLUR,) * 2
) -> tuple[Scene, Image]:
    """The guides as the band's sensor sees them, a coarser band, and the band as their truth."""
    features, sensor, band = relation.features, relation.sensor, scene.band
    seen = scene.link.sensor(sensor.psf, sensor.shift)
    present = (share_of(scene.guide_mask(relation.guides), seen) > 0.9) & band.valid[0]
    guides = seen(components(scene, relation.guides, features.centres, features.basis))
    link = Link(Placement.parallel(ratio), band.window, band.window.reduced(ratio))
    coarse = link.sensor(psf)(scene.filled(band.values))
    valid = share_of(band.valid[0], link.averager()) > 0.99
    lower = Scene(
        Block.of(coarse * valid, link.coarse, valid),
        Block.of(np.where(present, guides, np.float32("nan")), band.window),
        link.placement,
    )
    return lower, np.where(present & link.nearest(valid), band.values[0], np.float32("nan"))
