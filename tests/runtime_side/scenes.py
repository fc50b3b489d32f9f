"""Small training data, and small models."""

import torch
from cln_superres.benchmarks.arrays import piece
from cln_superres.cln_plugin.core.feedback import Feedback
from cln_superres.cln_plugin.numerics.resampling import degrade
from cln_superres.cln_plugin.options.training_settings import TrainingSettings
from cln_superres.training.data.pieces import load_pieces
from cln_superres.training.trainer.session import Session
from ground import ground

CPU = torch.device("cpu")


def loaded(pieces, situation, scale=3):
    return load_pieces(pieces.__getitem__, len(pieces), scale, situation)


def data_for(situation, size=360, sensor=lambda fine: degrade(fine, 3)):
    first, second = ground(size), ground(size, seed=1)
    pieces = {
        "paired": [piece("pair", 3, sensor(first), first)],
        "unpaired": [piece("coarse", 3, sensor(first)), piece("fine", 3, fine=second)],
        "low_res_only": [piece("coarse", 3, sensor(first))],
    }
    return loaded(pieces[situation], situation)


def session_for(situation, device=CPU, steps=4, **settings):
    settings = TrainingSettings(start_from="scratch", steps=steps, **settings)
    return Session(data_for(situation), situation, "any", settings, device, Feedback())
