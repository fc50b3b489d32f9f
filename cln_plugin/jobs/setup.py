"""Install the runtime, or check the one that is there."""

from __future__ import annotations

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..bundled import bundled_model
from ..errors import ChildError, SetupError
from ..feedback import Feedback
from ..model_card import ModelCard
from ..runtime import environment, packages
from ..runtime.child import Child
from ..runtime.install import build_environment
from ..runtime.messages import Message
from ..choices import DEVICES, check_choice

RECORD = "installed.txt"


@dataclass(frozen=True)
class SetupOptions:
    training: bool = False
    device: str = "auto"

    def __post_init__(self) -> None:
        check_choice("device", self.device, DEVICES)


def setup(options: SetupOptions, feedback: Feedback) -> Path:
    """Return a Python that has been seen to run a model. A failure leaves the old runtime."""
    users = environment.users_python()
    if users:
        feedback.info(f"CLN_PYTHON is set, so nothing is installed. Checking {users}.")
        _try_out(users, options, feedback)
        return users

    folder = environment.runtime_folder()
    record = folder / RECORD
    installed = record.read_text("utf-8").splitlines() if record.exists() else []
    training = options.training or packages.TORCH in installed
    wanted = packages.pip_arguments(options.device, training, packages.nvidia_driver())
    if installed == wanted:
        try:
            _try_out(environment.python_in(folder), options, feedback)
            feedback.info(f"The runtime in {folder} is up to date.")
            return environment.python_in(folder)
        except (SetupError, ChildError):
            feedback.warn("The runtime does not work, so it is being installed again.")

    feedback.info(f"Installing in {folder}.")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="installing-", dir=folder.parent) as scratch:
            new = Path(scratch, "new")
            build_environment(new, wanted, feedback)
            feedback.progress(0.9)
            _try_out(environment.python_in(new), options, feedback)
            (new / RECORD).write_text("\n".join(wanted), "utf-8")
            if folder.exists():
                folder.rename(Path(scratch, "old"))
            new.rename(folder)
    except OSError as error:
        raise SetupError(
            f"Cannot install in {folder}: {error.strerror}. Free some disk space, "
            "or set CLN_HOME to a folder that you can write to."
        ) from error
    feedback.progress(1)
    return environment.python_in(folder)


def _try_out(python: Path, options: SetupOptions, feedback: Feedback) -> None:
    feedback.status("Trying a model")
    device = "cpu" if options.device == "cpu" else "auto"
    request = {"model": str(bundled_model("auto", 2)), "device": device, "tile_size": 8, "batch": 1}
    with Child("cln_plugin.inference.worker", feedback, python) as child:
        card = ModelCard.from_json(child.ask(Message("open", request)).fields["card"])
        pixels = np.zeros((8 + 2 * card.margin,) * 2, np.float32)
        reply = child.ask(Message("chunk", arrays={"pixels": pixels, "wanted": np.ones((8, 8), bool)}))
    feedback.info(f"The runtime works, on the {reply.fields['device']}.")
