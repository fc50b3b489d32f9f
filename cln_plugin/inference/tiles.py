"""An array on its way through a model, tile by tile, on whichever device."""

from __future__ import annotations

import numpy as np
from onnxruntime import InferenceSession

from ..core.arrays import Image, Mask
from ..core.errors import ModelError
from ..core.window import Window
from ..formats.model_card import SCENE_INPUT, ModelCard
from ..numerics import limiter

# A chunk is whole tiles and a thin rim for the limiter, which is not worth tiles of its own.
TILE_SLACK = 2 * limiter.REACH


class TiledImage:
    """`pixels` is a stack of channels, over `wanted`'s ground and the card's margin."""

    def __init__(self, card: ModelCard, pixels: Image, wanted: Mask, scene: Image | None) -> None:
        self.card, self.pixels, self.wanted, self.scene = card, pixels, wanted, scene
        height, width = wanted.shape
        self.fine = np.zeros((card.band_count, height * card.scale, width * card.scale), np.float32)

    def tiles(self, size: int) -> list[Window]:
        """Those in which anything is wanted."""
        height, width = self.wanted.shape
        every = Window(0, 0, width, height).split_evenly(size + TILE_SLACK)
        return [tile for tile in every if self.wanted[tile.slices].any()]

    def with_margin(self, tile: Window) -> Image:
        both = 2 * self.card.margin
        around = Window(tile.x, tile.y, tile.width + both, tile.height + both)
        return self.pixels[(..., *around.slices)]

    def through(self, session: InferenceSession, batch: Image) -> Image:
        feed = {
            session.get_inputs()[0].name: batch,
            **({} if self.scene is None else {SCENE_INPUT: self.scene}),
        }
        fine: Image = session.run([session.get_outputs()[0].name], feed)[0]
        count, _, height, width = batch.shape
        scale = self.card.scale
        if fine.shape != (count, self.card.band_count, height * scale, width * scale):
            raise ModelError(
                f"The model does not enlarge {scale} times, as its card says. "
                "Copy or train the model again."
            )
        return fine

    def without_margin(self, fine: Image, tile: Window) -> Image:
        margin, scale = self.card.margin, self.card.scale
        return fine[(..., *Window(margin, margin, tile.width, tile.height).scaled(scale).slices)]

    def place(self, fine: Image, tile: Window) -> None:
        core = self.without_margin(fine, tile)
        if not np.isfinite(core).all():
            raise ModelError(
                "The model gave values that are not numbers. If the raster has a huge fill value, "
                "give it as the nodata value; otherwise train the model again."
            )
        self.fine[(..., *tile.scaled(self.card.scale).slices)] = core
