"""Install the runtime, or check the one that is there."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from ..core.about import ROOT
from ..core.choices import DEFAULT_SCALE
from ..core.errors import ChildError, DeviceError, SetupError
from ..core.feedback import Feedback
from ..core.raster_ref import Raster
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
from ..runtime.install import folders, packages
from ..runtime.install.build import build_runtime
from ..runtime.install.causes import InstallError
from ..runtime.install.nvidia import nvidia_gpu
from ..runtime.platforms import conda_platform, this_computer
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

    platform = conda_platform(this_computer())
    try:
        with folders.sole_installer(feedback):
            python = _install(platform, options, feedback)
    except OSError as error:
        raise InstallError([str(error)]) from error
    feedback.progress(1)
    return python


def _install(platform: str, options: SetupOptions, feedback: Feedback) -> Path:
    record = environment.read_record()
    if record:
        chosen = record.chosen_build if options.build == "auto" else options.build
        training = options.training or (record.training and packages.can_train(platform))
        options = replace(options, training=training, build=chosen)
    gpu = nvidia_gpu() if options.device != "cpu" and options.build != "small" else None
    build = packages.choose_build(platform, gpu, options.device, options.build, options.training)
    if gpu and build.kind not in packages.CUDAS:
        feedback.warn(f"{packages.why_no_cuda(gpu)} The small build is used instead.")

    if build.kind == "cpu":
        options = replace(options, device="cpu")

    def take_into_use(folder: Path) -> Path:
        python = environment.python_in(folder)
        device, gpu_crashed = _try_out(python, options, feedback)
        digest = packages.requirements_digest()
        environment.write_record(
            environment.Record(
                folder.name, build.kind, options.build, build.training, device, digest, gpu_crashed
            )
        )
        return python

    if record and record.build == build.kind and not environment.needs_installing(build.training):
        try:
            python = take_into_use(record.folder)
            folders.remove_outdated()
            feedback.info(f"The runtime in {record.folder} is up to date.")
            return python
        except (SetupError, ChildError):
            feedback.warn("The runtime does not work, so it is being installed again.")

    with folders.new_folder() as folder:
        feedback.info(f"Installing in {folder}.")
        build_runtime(
            folder, build, options.proxy, options.certificates, feedback, options.direct_hosts
        )
        return take_into_use(folder)


def _try_out(python: Path, options: SetupOptions, feedback: Feedback) -> tuple[str, bool]:
    """Returns the best device that ran a model, and whether a GPU crashed the child."""
    feedback.status("Trying a model")
    with Child(feedback, python) as child:
        device, gpu_crashed = _run_a_model(child, "cpu"), False
        # Starting these imports their packages, which also builds Matplotlib's list of fonts.
        child.start("scoring").started.result()
        if options.training:
            child.start("training").started.result()
        if options.device != "cpu":
            try:
                device = _run_a_model(child, "gpu")
            except (DeviceError, ChildError) as error:  # only the CPU has to work
                gpu_crashed = isinstance(error, ChildError)
                feedback.info(str(error))
    feedback.info(f"The runtime works, on the {device}.")
    return device, gpu_crashed


def _run_a_model(child: Child, device: str) -> str:
    pipeline = Pipeline(child, child.feedback, device)
    source = Source(Raster(str(SAMPLE)))
    order = Order([FileReader(source, describe(source, 1))], Delivery(FLOATS), DEFAULT_SCALE)
    plan = make_plan(order, pipeline.card, Feedback())
    with pipeline.run(plan, [TRIAL_WINDOW.scaled(DEFAULT_SCALE)]) as outcomes:
        next(outcomes)
    return pipeline.device(bundled_model(plan.tasks[0].subject.bands[0].spectrum, DEFAULT_SCALE))
