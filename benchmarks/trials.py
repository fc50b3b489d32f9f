"""What the experiments share: train from scratch on arrays, and get a function that upscales."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from ..cln_plugin.core.arrays import Image
from ..cln_plugin.core.feedback import Feedback
from ..cln_plugin.formats.prepared import Piece
from ..cln_plugin.options.training_settings import TrainingSettings
from ..training.data.pieces import TrainingData, load_pieces
from ..training.trainer.devices import has_bfloat16
from ..training.trainer.fit import Budget
from ..training.trainer.session import Session
from .arrays import Arrays, Pair, piece
from .scores import Upscale


@dataclass(frozen=True)
class Lab:
    train_on: Arrays
    test_on: Arrays
    network: str
    steps: int
    device: torch.device

    def train(
        self,
        data: TrainingData,
        situation: str,
        degradation: str,
        loop: str = "auto",
    ) -> Upscale:
        settings = TrainingSettings(loop, self.network, degradation, "scratch", steps=self.steps)
        session = Session(data, situation, "any", settings, self.device, Feedback())
        session.mixed_precision = has_bfloat16(self.device)
        session.train(Budget(math.inf, self.steps))

        def upscale(image: Image) -> Image:
            mean, std = image.mean(), image.std()
            return session.validator.estimate((image - mean) / std) * std + mean

        return upscale


def data_of_pieces(pieces: Sequence[Piece], scale: int, situation: str) -> TrainingData:
    return load_pieces(pieces.__getitem__, len(pieces), scale, situation)


def data_of_pairs(pairs: Sequence[Pair], scale: int, situation: str) -> TrainingData:
    """Unpaired data takes its fine and its coarse images from different pairs."""
    if situation == "paired":
        pieces = [piece(name, scale, coarse, fine) for name, coarse, fine in pairs]
    elif situation == "unpaired":
        pieces = [piece(name, scale, coarse) for name, coarse, _ in pairs[::2]]
        pieces += [piece(name, scale, fine=fine) for name, _, fine in pairs[1::2]]
    else:
        pieces = [piece(name, scale, coarse) for name, coarse, _ in pairs]
    return data_of_pieces(pieces, scale, situation)
