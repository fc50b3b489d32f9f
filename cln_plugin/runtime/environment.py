"""Where the private environment is, and how a program is started clear of QGIS's Python."""

from __future__ import annotations

import importlib.util
import json
import os
import shutil
import subprocess  # never through a shell  # nosec B404
import sys
import weakref
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from ..core.errors import OutputError, SetupError
from ..core.staging import write_whole
from . import locks, platforms
from .install import packages

POLL_SECONDS = 0.05
# QGIS sets these for its own Python. They would put its packages ahead of the runtime's.
QGIS_VARIABLES = ("PYTHONHOME", "PYTHONPATH", "PYTHONEXECUTABLE", "PYTHONSTARTUP")
# Left alone, glibc hands each large array back to the system and faults it in again, and keeps
# a heap for each thread.
KEEP_MEMORY = {
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(64 * 2**20),
}
# Unlike a virtual environment, a whole Python would read the user's own packages. It compiles
# each module at its first import, so it must be allowed to keep the result.
OWN_PYTHON = {"PYTHONNOUSERSITE": "1", "PYTHONDONTWRITEBYTECODE": ""}
RECORD = "runtime.json"
# Version 0.1 made a virtual environment, always in this folder, with its record inside.
VENV, VENV_RECORD = "runtime", "installed.json"

_running: weakref.WeakSet[subprocess.Popen[bytes]] = weakref.WeakSet()


class Record(NamedTuple):
    """Names the runtime in use. Writing it is the one step that switches to another."""

    folder_name: str
    build: str  # one of packages.Build's kinds
    chosen_build: str  # the BUILD that the user last asked for
    training: bool
    device: str
    requirements: str  # which change when the plugin is upgraded; empty if it is broken
    gpu_crashed: bool = False  # when the install tried it

    @property
    def folder(self) -> Path:
        return home() / self.folder_name

    def can_run(self, training: bool) -> bool:
        """Whether it has a Python for the job, up to date or not."""
        return self.training >= training and python_in(self.folder).exists()


def home() -> Path:
    """The plugin's own folder. It outlives upgrades of the plugin, and all profiles share it."""
    if os.environ.get("CLN_HOME"):
        return Path(os.environ["CLN_HOME"]).expanduser().absolute()
    return platforms.data_folder(sys.platform, os.environ, Path.home()) / "cln_superres"


def python_in(folder: Path) -> Path:
    return folder / platforms.runtime_python_name(sys.platform, folder.name == VENV)


def read_record() -> Record | None:
    with suppress(OSError, ValueError, TypeError, LookupError):
        if (home() / RECORD).exists():
            return Record(**json.loads((home() / RECORD).read_bytes()))
        venv = json.loads((home() / VENV / VENV_RECORD).read_bytes())
        return Record(VENV, "", "auto", venv["training"], venv["device"], requirements="")
    return None


def write_record(record: Record) -> None:
    write_whole(home() / RECORD, json.dumps(record._asdict()).encode())


def needs_installing(training: bool) -> bool:
    if users_python_name():
        return False
    record = read_record()
    if record is None or not record.can_run(training):
        return True
    return record.requirements != packages.requirements_digest()


def mark_broken() -> None:
    """So that the next use offers to install it again."""
    record = read_record()
    if record and not users_python_name():
        with suppress(OutputError):
            write_record(record._replace(requirements=""))


def users_python_name() -> str:
    return os.environ.get("CLN_PYTHON", "")


def users_python() -> Path | None:
    """The interpreter that CLN_PYTHON names, if it is set."""
    if not users_python_name():
        return None
    found = shutil.which(os.path.expanduser(users_python_name()))
    if found is None:
        raise SetupError(
            f"CLN_PYTHON is {users_python_name()}, which is not a program. "
            "Point it at a Python that has ONNX Runtime, or unset it."
        )
    return Path(found).absolute()


def runtime_python(training: bool = False) -> Path:
    if users := users_python():
        return users
    record = read_record()
    if record is None or not (python := python_in(record.folder)).exists():
        raise SetupError(f"The runtime is not installed. Run this once: {setup_command(training)}")
    if training and not record.training:
        raise SetupError(
            "Training needs PyTorch, which the runtime does not have. Run this once: "
            f"{setup_command(training)}"
        )
    return python


def setup_command(training: bool = False) -> str:
    if "qgis.core" in sys.modules:
        return "qgis_process run cln:setup" + " -- TRAINING=true" * training
    return "cln setup" + " --training" * training


def start(
    command: list[str],
    *,
    stdin: int,
    stderr: int | IO[bytes],
    extra: Mapping[str, str] | None = None,
    holding: Path | None = None,
    cwd: Path | None = None,
) -> subprocess.Popen[bytes]:
    """While it runs, nobody removes the runtime that it is part of, or the one it is `holding`."""
    program = Path(command[0])
    own_folder = next((folder for folder in program.parents if folder.parent == home()), None)
    variables = {key: value for key, value in os.environ.items() if key not in QGIS_VARIABLES}
    variables.update(ORT_DISABLE_TELEMETRY="1", PYTHONUTF8="1", **KEEP_MEMORY)
    if own_folder:
        variables.update(OWN_PYTHON)
    if jinja2 := importlib.util.find_spec("jinja2"):  # which what was built for 0.1 lacks
        variables["CLN_LENT_JINJA2"] = str(Path(jinja2.origin or "").parent.parent)
    if (libraries := program.parent / "Library" / "bin").is_dir():
        # Conda's DLLs on Windows. They go ahead of QGIS's, which have the same names.
        search = (str(program.parent), str(libraries), variables.get("PATH", ""))
        variables["PATH"] = os.pathsep.join(search)
    try:
        with locks.in_use(holding or own_folder) as descriptors:
            process = subprocess.Popen(  # nosec B603
                command,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=stderr,
                env={**variables, **(extra or {})},
                cwd=cwd,
                pass_fds=descriptors,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
    except OSError as error:
        cure = "Run 'Install runtime' (cln:setup), or set CLN_PYTHON to a Python that works."
        if own_folder and isinstance(error, PermissionError):
            cure = "Set CLN_HOME to a folder in which programs are allowed to run."
        raise SetupError(f"Cannot start {program}: {error.strerror}. {cure}") from error
    _running.add(process)
    return process


def any_running() -> bool:
    return any(process.poll() is None for process in list(_running))


def stop_all() -> None:
    for process in list(_running):
        process.kill()
