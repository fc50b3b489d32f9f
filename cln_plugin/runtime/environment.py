"""Where the private environment is, and how a program is started clear of QGIS's Python."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import IO

from ..errors import SetupError

POLL_SECONDS = 0.05
# QGIS sets these for its own Python. They would put its packages ahead of the runtime's.
QGIS_VARIABLES = ("PYTHONHOME", "PYTHONPATH", "PYTHONEXECUTABLE", "PYTHONSTARTUP")


def home() -> Path:
    """The plugin's own folder. It outlives upgrades of the plugin, and all profiles share it."""
    if os.environ.get("CLN_HOME"):
        return Path(os.environ["CLN_HOME"]).expanduser().absolute()
    variable, default = {
        "win32": ("LOCALAPPDATA", "AppData/Local"),
        "darwin": ("XDG_DATA_HOME", "Library/Application Support"),
    }.get(sys.platform, ("XDG_DATA_HOME", ".local/share"))
    return Path(os.environ.get(variable) or Path.home() / default) / "cln_superres"


def runtime_folder() -> Path:
    return home() / "runtime"


def python_in(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def users_python() -> Path | None:
    """The interpreter that CLN_PYTHON names, if it is set."""
    name = os.environ.get("CLN_PYTHON")
    if not name:
        return None
    found = shutil.which(os.path.expanduser(name))
    if found is None:
        raise SetupError(
            f"CLN_PYTHON is {name}, which is not a program. "
            "Point it at a Python that has ONNX Runtime, or unset it."
        )
    return Path(found).absolute()


def runtime_python() -> Path:
    python = users_python() or python_in(runtime_folder())
    if not python.exists():
        raise SetupError(
            "The runtime is not installed. Run 'Install runtime' in the Processing Toolbox, "
            "or this command: qgis_process run cln:setup"
        )
    return python


def start(command: list[str], *, stdin: int, stderr: int | IO[bytes]) -> subprocess.Popen[bytes]:
    variables = {key: value for key, value in os.environ.items() if key not in QGIS_VARIABLES}
    try:
        return subprocess.Popen(
            command,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            env={**variables, "ORT_DISABLE_TELEMETRY": "1", "PYTHONUTF8": "1"},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError as error:
        raise SetupError(
            f"Cannot start {command[0]}: {error.strerror}. "
            "Run 'Install runtime' (cln:setup), or set CLN_PYTHON to a Python that works."
        ) from error
