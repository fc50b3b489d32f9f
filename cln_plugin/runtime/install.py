"""Building the private environment."""

from __future__ import annotations

import queue
import subprocess
import sys
import threading
from collections import deque
from pathlib import Path
from typing import IO, cast

from ..errors import SetupError
from ..feedback import Feedback
from .environment import POLL_SECONDS, python_in, start


def build_environment(folder: Path, pip_arguments: list[str], feedback: Feedback) -> None:
    """Make a virtual environment in `folder` from QGIS's Python, which is left as it is."""
    feedback.status("Creating the environment")
    _run(
        [str(_base_python()), "-m", "venv", str(folder)],
        feedback,
        "Cannot create the runtime's environment. On Debian and Ubuntu, run: "
        "sudo apt install python3-venv",
    )
    feedback.progress(0.15)
    feedback.status("Downloading and installing packages")
    pip = [str(python_in(folder)), "-m", "pip", "install", "--no-input", "--no-user"]
    _run(
        [*pip, "--disable-pip-version-check", "--only-binary=:all:", *pip_arguments],
        feedback,
        "Cannot install the runtime's packages. Check the network connection and the free disk "
        "space, or set CLN_PYTHON to a Python that has them.",
    )


def _base_python() -> Path:
    # Inside QGIS, sys.executable can be QGIS itself.
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    program = "python.exe" if sys.platform == "win32" else f"bin/python{version}"
    return Path(sys.base_prefix, program)


def _run(command: list[str], feedback: Feedback, failure: str) -> None:
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    process = start(command, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT)

    def listen() -> None:
        with cast(IO[bytes], process.stdout) as printed:
            for line in printed:
                lines.put(line)
        lines.put(b"")

    threading.Thread(target=listen, daemon=True).start()
    last: deque[str] = deque(maxlen=8)
    try:
        while True:
            feedback.stop_if_cancelled()
            try:
                line = lines.get(timeout=POLL_SECONDS)
            except queue.Empty:
                continue
            if not line:
                break
            last.append(line.decode(errors="replace").strip())
            if last[-1].startswith(("Collecting", "Downloading", "Installing", "Successfully")):
                feedback.info(last[-1])
        if process.wait():
            raise SetupError("\n".join([failure, *filter(None, last)]))
    finally:
        process.kill()
        process.wait()
