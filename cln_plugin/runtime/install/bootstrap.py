"""From QGIS's Python, which is left as it is, to a Python of the runtime's own."""

from __future__ import annotations

import importlib.util
import os
import re
import sys
import sysconfig
from pathlib import Path

from ...core.errors import SetupError
from .. import platforms
from ..environment import QGIS_VARIABLES
from . import network
from .causes import InstallError
from .packages import REQUIREMENTS
from .tools import Tools

PIP_INSTALL = (
    *("install", "--no-input", "--no-user", "--disable-pip-version-check"),
    *("--no-warn-script-location", "--only-binary=:all:", "--no-compile"),
)
# pip as one file, from its makers. Debian and Ubuntu leave pip out of Python.
PIP_ZIPAPP = "https://bootstrap.pypa.io/pip/pip.pyz"
DOWNLOAD = """
import pathlib, sys, urllib.request
pathlib.Path(sys.argv[2]).write_bytes(urllib.request.urlopen(sys.argv[1], timeout=60).read())
"""
UV_PYTHON = "3.15"
CONDA_SCRIPT = Path(__file__).with_name("conda_python.py")


def install_python(tools: Tools, platform: str) -> None:
    """pip fetches py-rattler, and py-rattler fetches Python. Both check what they fetch."""
    tools.feedback.status("Downloading the installer")
    host, variables = _host_python(), _host_variables()
    pip = _host_pip(tools, host, variables)
    settings = "\n".join(tools.run(*pip, "config", "list", variables=variables))
    tools.pip_settings = dict(re.findall(r"(?m)^\S+\.(proxy|cert)='(.*)'$", settings))

    def fetch(name: str) -> Path:
        pinned = ("--require-hashes", "--no-deps", "-r", REQUIREMENTS / f"{name}.txt")
        tools.run(
            *pip, *PIP_INSTALL, "--target", tools.scratch / name, *pinned, variables=variables
        )
        return tools.scratch / name

    rattler, python = fetch("rattler"), host
    conda = network.conda_variables(tools.pip_settings)
    try:
        tools.run(host, CONDA_SCRIPT, rattler, variables=variables)
    except InstallError:
        if sys.platform == "win32":
            raise
        # QGIS's bundle for macOS loads only libraries that were signed with it. It can start any
        # program, though, and uv is one that brings a Python.
        python, variables = _uv_python(tools, fetch("uv"), conda), {}

    tools.feedback.status("Downloading Python")
    tools.run(
        *(python, CONDA_SCRIPT, rattler, REQUIREMENTS / f"python-{platform}.txt", platform),
        *(tools.folder, tools.scratch / "conda"),
        source="conda-forge",
        variables={**variables, **conda},
    )


def _host_python() -> Path:
    if python := platforms.host_python():
        return python
    raise SetupError(
        "QGIS's own Python program, which starts the install, was not found. "
        "Build the runtime by hand and set CLN_PYTHON, as docs/installing.md shows."
    )


def _host_variables() -> dict[str, str]:
    """OSGeo4W's Python needs these to find its DLLs, and a macOS bundle's to find its modules."""
    variables = {name: os.environ[name] for name in QGIS_VARIABLES if name in os.environ}
    if ".app/" in sys.base_prefix:
        variables["PYTHONHOME"] = sys.base_prefix
    return {**variables, "PYTHONDONTWRITEBYTECODE": "1"}


def _host_pip(tools: Tools, host: Path, variables: dict[str, str]) -> list[object]:
    if importlib.util.find_spec("pip"):
        return [host, "-m", "pip"]
    # ensurepip's wheel runs with no installing. Some systems keep it apart.
    bundled = Path(sysconfig.get_path("stdlib"), "ensurepip", "_bundled")
    for folder in (bundled, Path(sysconfig.get_config_var("WHEEL_PKG_DIR") or bundled)):
        for wheel in folder.glob("pip-*.whl"):
            return [host, wheel / "pip"]
    zipapp = tools.scratch / "pip.pyz"
    try:
        tools.run(
            host, "-c", DOWNLOAD, PIP_ZIPAPP, zipapp, source="pip's site", variables=variables
        )
    except InstallError as error:
        raise SetupError(
            f"{error}\nThis Python has no pip. On Debian and Ubuntu, this spares its download: "
            "sudo apt install python3-venv"
        ) from error
    return [host, zipapp]


def _uv_python(tools: Tools, uv: Path, variables: dict[str, str]) -> Path:
    folder = tools.scratch / "python"
    tools.run(
        *(uv / "bin" / "uv", "--no-cache", "--system-certs", "python", "install", UV_PYTHON),
        *("--no-bin", "--install-dir", folder),
        source="uv's site",
        variables=variables,
    )
    return next(folder.glob(f"*/bin/python{UV_PYTHON}"))
