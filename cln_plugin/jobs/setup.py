"""Install the runtime, or check the one that is there."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from ..core.about import ROOT
from ..core.choices import DEFAULT_SCALE
from ..core.errors import ChildError, SetupError
from ..core.feedback import Feedback
from ..core.raster_ref import Raster
from ..core.staging import staged_folder
from ..core.window import Window
from ..formats.bundled import bundled_model
from ..methods.base import Delivery
from ..numerics.encoding import FLOATS
from ..options.setup import SetupOptions
from ..products.describe import describe
from ..raster.file_reader import FileReader
from ..raster.source import Source
from ..runtime import environment
from ..runtime.child import Child
from ..runtime.install import packages
from ..runtime.install.build import build_environment
from .order import Order
from .pipeline import Pipeline
from .planning import make_plan

SAMPLE, TRIAL_WINDOW = ROOT / "resources" / "olinda_infrared.tif", Window(0, 0, 8, 8)


def setup(options: SetupOptions, feedback: Feedback | None = None) -> Path:
    """Return a Python that has been seen to run a model. A failure leaves the old runtime."""
    feedback = feedback or Feedback()
    users = environment.users_python()
    if users:
        feedback.info(f"CLN_PYTHON is set, so nothing is installed. Checking {users}.")
        _try_out(users, options, feedback)
        return users

    folder = environment.runtime_folder()
    record = environment.read_record()
    options = replace(options, training=options.training or bool(record and record.training))
    wanted = packages.pip_calls(options.device, options.training, packages.nvidia_driver())
    if record and record.pip_calls == wanted and not environment.needs_installing(options.training):
        try:
            _try_out(environment.python_in(folder), options, feedback)
            feedback.info(f"The runtime in {folder} is up to date.")
            return environment.python_in(folder)
        except (SetupError, ChildError):
            feedback.warn("The runtime does not work, so it is being installed again.")

    feedback.info(f"Installing in {folder}.")
    try:
        with staged_folder(folder) as new:
            build_environment(new, wanted, options.proxy, feedback)
            device = _try_out(environment.python_in(new), options, feedback)
            record = environment.Record(
                wanted, device, options.training, packages.requirements_digest()
            )
            environment.write_record(new, record)
    except OSError as error:
        raise SetupError(
            f"Cannot install in {folder}: {error.strerror}. Free some disk space, "
            "or set CLN_HOME to a folder that you can write to."
        ) from error
    feedback.progress(1)
    return environment.python_in(folder)


def _try_out(python: Path, options: SetupOptions, feedback: Feedback) -> str:
    """Returns the device that ran a model."""
    feedback.status("Trying a model")
    with Child(feedback, python) as child:
        pipeline = Pipeline(child, feedback, "cpu" if options.device == "cpu" else "auto")
        source = Source(Raster(str(SAMPLE)))
        order = Order([FileReader(source, describe(source, 1))], Delivery(FLOATS), DEFAULT_SCALE)
        plan = make_plan(order, pipeline.card, Feedback())
        with pipeline.run(plan, [TRIAL_WINDOW.scaled(DEFAULT_SCALE)]) as outcomes:
            next(outcomes)
        device = pipeline.device(
            bundled_model(plan.tasks[0].subject.bands[0].spectrum, DEFAULT_SCALE)
        )
        # Starting these imports their packages, which also builds Matplotlib's list of fonts.
        child.start("scoring").started.result()
        if options.training:
            child.start("training").started.result()
    feedback.info(f"The runtime works, on the {device}.")
    return device
