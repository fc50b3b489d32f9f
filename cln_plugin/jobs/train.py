"""Train a model on the user's rasters."""

from __future__ import annotations

import tempfile
import time
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

from ..core.errors import TrainingError
from ..core.feedback import Feedback
from ..core.scratch import private_folder
from ..core.staging import check_writable, explained
from ..formats.trained import Trained
from ..options.train import TrainOptions
from ..options.training_settings import checkpoint_beside, checkpoints_of
from ..runtime.child import Child
from ..runtime.pool import close_idle
from .training_data.pieces import MAX_PIXELS, write_pieces
from .training_data.situation import choose_training_set

# Reading and co-registering this many takes about an eighth of the run on two cores.
PIXELS_A_MINUTE = 30_000_000
MIN_PIXELS = 2_000_000


def train(options: TrainOptions, feedback: Feedback | None = None) -> float:
    """Write the model and the report. Returns the validated gain over cubic, in decibels."""
    return train_and_save(options, feedback or Feedback()).gain


def train_and_save(options: TrainOptions, feedback: Feedback) -> Trained:
    settings, started = options.settings, time.monotonic()
    checkpoint = options.checkpoint or checkpoint_beside(options.output)
    if settings.resume and not checkpoints_of(checkpoint):
        raise TrainingError(
            f"There is no checkpoint at {checkpoint} to resume from. "
            "Give the same output as before, or switch off 'Resume'."
        )
    close_idle()  # training may need all of the GPU's memory
    with Child(feedback, training=True) as child, ExitStack() as cleanup:
        trainer = child.start("training")
        data = choose_training_set(options.data, feedback)
        inputs = [file for band in data.coarse + data.fine for file in band.files]
        inputs += [file for each in data.guides.values() for guide in each for file in guide.files]
        for path in filter(None, (options.output, options.report, checkpoint)):
            check_writable(path, inputs)
        trainer.call("choose_device", wanted=settings.device)

        with explained(Path(tempfile.gettempdir())):
            folder = cleanup.enter_context(private_folder())
        # With a number of steps, the data must not depend on the time, or runs would not repeat.
        pixels = MAX_PIXELS if settings.steps else settings.minutes * PIXELS_A_MINUTE
        write_pieces(data, folder, int(min(max(pixels, MIN_PIXELS), MAX_PIXELS)), feedback)
        trained: Trained = trainer.call(
            "train",
            folder=folder,
            name=options.name or options.output.stem,
            settings=asdict(settings),
            checkpoint=checkpoint,
            spent=time.monotonic() - started,
        )
    trained.save(options.output, options.report)
    return trained
