"""Adapts the bundled guided network to the user's sensor."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from ...cln_plugin.core.arrays import Image
from ...cln_plugin.core.errors import OptionError
from ...cln_plugin.core.feedback import Feedback
from ...cln_plugin.formats.bundled import GUIDED_MODEL
from ...cln_plugin.formats.model_card import GUIDED_NETWORK
from ...cln_plugin.options.training_settings import TrainingSettings
from ..networks import Network
from ..networks.export import network_in
from ..trainer.base_session import BaseSession
from ..trainer.validation import BaseValidator
from .examples import batch_loss, error_images
from .loading import GuidedData, GuidedPiece

# One scale down the truth is the band itself, with its noise and gridding. On MODIS with NDVI, going
# this share of the way gained against ASTER, half gained nothing, and all of it lost up to 0.4 dB.
SHARE_WITHOUT_PAIRS = 0.25


class GuidedValidator(BaseValidator):
    def __init__(
        self, pieces: Sequence[GuidedPiece], network: Network, on_real_pairs: bool
    ) -> None:
        scored = [piece for piece in pieces if piece.pair]
        pixels = sum(piece.whole.error.numel() for piece in scored)
        self._pieces = scored[:: pixels // network.hyperparameters.validation_pixels + 1]
        self._network = network
        super().__init__([piece.pair for piece in self._pieces if piece.pair], on_real_pairs)

    def estimates(self, network: Network | None = None) -> Iterator[Image]:
        for piece, pair in zip(self._pieces, self.pairs):
            batch = [tensor[None] for tensor in piece.whole.tensors]
            with torch.no_grad():
                error = error_images(network or self._network, batch)[0].numpy()
            yield pair.truth + piece.error_unit * error


class GuidedSession(BaseSession):
    """It runs on the CPU, because the network is tiny."""

    def __init__(
        self, data: GuidedData, situation: str, settings: TrainingSettings, feedback: Feedback
    ) -> None:
        if settings.method_is_chosen:
            raise OptionError(
                "With a guide, training adapts the bundled guided network in one way only. Leave "
                "LOOP, NETWORK, DEGRADATION, START_FROM and MTF as they are, or remove the guide."
            )
        super().__init__(data, situation, settings, feedback)
        self.bundled_name = self.start = GUIDED_NETWORK
        self.bundled_path = GUIDED_MODEL
        self.bundled, self.network = network_in(GUIDED_MODEL), network_in(GUIDED_MODEL)
        self._starting_weights = self.bundled.state_dict()
        feedback.info("Starting from the bundled guided network, on the CPU.")
        self._examples = [piece.training for piece in data.examples]
        self.validator = GuidedValidator(data.examples, self.network, situation == "paired")
        self.batch = self.network.hyperparameters.batch
        if situation == "paired":
            self._begin(sum(int(each.error.isfinite().sum()) for each in self._examples))
        else:  # more data is no reason to move further, so the pace is a small set's
            self._shares = [SHARE_WITHOUT_PAIRS]
            self._begin(0)

    def _loss_of_step(self) -> Callable[[], Tensor]:
        def loss() -> Tensor:
            random = np.random.default_rng(int(torch.randint(2**31, ())))
            return batch_loss(self.network, self._examples, random, self.state.history.step)

        return loss
