"""A guided result over one window: the regressions, the network, the loop, and the fall-back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from ..core.arrays import Image
from ..core.block import Block
from ..core.cores import cpu_cores
from ..core.window import Window
from ..numerics.relation import Relation
from .evidence import Evidence
from .filters import CUBIC, LINEAR
from .link import Link, share_of
from .loop import closed
from .scene import Scene

# Output pixels that the network looks at on each side.
NETWORK_MARGIN = 4
# The planes are made for squares of this many output pixels a side, to bound the memory.
PIECE_SIZE = 512
# In coarse pixels: the guides fade out over about twice this, as they near a hole.
FADING_SIGMA = 0.6

# From planes with the network's margin to one image without it.
Network = Callable[[Image], Image]

# Each thread keeps the memory that it once needed, so no more do the heavy part than there are cores.
_THREADS = ThreadPoolExecutor(cpu_cores())


class SingleDetail(NamedTuple):
    """What the single band's network adds to cubic, on a grid `scale` times finer than the band's."""

    added: Block
    scale: int

    def over(self, scene: Scene, window: Window) -> Image:
        placement = scene.placement.coarser(1 / self.scale)
        under = placement.under(window).grown(3).nearest_within(self.added.window)
        return Link(placement, window, under).enlarger(CUBIC)(self.added.part(under).values[0])


def sharpened(
    scene: Scene,
    relations: Sequence[Relation],
    window: Window,
    single: SingleDetail,
    fall_back: Image,
    network: Network,
) -> Image:
    """Each relation in turn takes over from `fall_back` where its guides are present and trusted.

    The loop is not closed along the window's edge, unless the raster ends there.
    """
    under = scene.placement.under(window).nearest_within(scene.band.window)
    link, band = Link(scene.placement, window, under), scene.band.part(under)
    layers: list[tuple[Relation, Image]] = []
    for relation in reversed(relations):
        weight = _weight(scene, relation, window)
        if weight.any():
            layers.append((relation, weight))
        if (weight == 1).all():
            break
    result = fall_back
    for relation, weight in reversed(layers):
        estimate = _THREADS.submit(_estimate, scene, relation, window, single, network).result()
        estimate = closed(estimate, band.values[0], band.valid[0], link, relation)
        result = weight * estimate + (1 - weight) * result
    return result


def _estimate(
    scene: Scene, relation: Relation, window: Window, single: SingleDetail, network: Network
) -> Image:
    evidence = Evidence(scene, relation)
    estimate = np.empty((window.height, window.width), np.float32)
    for piece in window.split_evenly(PIECE_SIZE):
        wanted = piece.grown(NETWORK_MARGIN)
        known = wanted.clipped(scene.guides.window)
        planes, unit, regression = evidence.shown(known, single.over(scene, known))
        if known != wanted:
            planes = np.pad(planes, ((0, 0), *known.rims_within(wanted)), mode="edge")
        core = piece.within(known).slices
        estimate[piece.within(window).slices] = regression[core] + unit[core] * network(planes)
    return estimate


def _weight(scene: Scene, relation: Relation, window: Window) -> Image:
    """The guides' say at each pixel. It falls to nothing at the edge of a hole that the band lacks."""
    trust = np.full((1, 1), relation.trust, np.float32)
    gaps = ~scene.guide_mask(relation.guides)
    if not gaps.any():
        return trust
    link = scene.link
    lacking = share_of(gaps & link.nearest(scene.band.valid[0]), link.sensor((FADING_SIGMA,) * 2))
    lacking = Link(scene.placement, window, link.coarse).enlarger(LINEAR)(lacking)
    present = np.clip(np.float32(1.2) - np.float32(2.4) * lacking, 0, 1)
    return np.asarray(trust * present * present * (3 - 2 * present))
