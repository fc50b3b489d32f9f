"""A Python that cannot load py-rattler, as in QGIS's bundle for macOS, still installs the runtime's."""

import json
import platform
import subprocess
import sys
import tarfile

from cln_superres.cln_plugin.core.feedback import Feedback
from cln_superres.cln_plugin.runtime.environment import python_in
from cln_superres.cln_plugin.runtime.install import bootstrap, folders
from cln_superres.cln_plugin.runtime.install.tools import Tools
from cln_superres.cln_plugin.runtime.platforms import conda_platform, this_computer

PYTHON = f"python{bootstrap.UV_PYTHON}"


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'#!/bin/sh\n{body}\nexec "{sys.executable}" "$@"\n')
    path.chmod(0o755)
    return path


def stand_in_for_uvs_python(folder):
    """A list of downloads for the real uv, whose only entry is a local archive."""
    script(folder / "python" / "bin" / PYTHON, "")
    (folder / "python" / "lib" / PYTHON).mkdir(parents=True)
    settings = folder / "python" / "lib" / PYTHON / "_sysconfigdata__linux.py"
    settings.write_text(
        "# system configuration generated and used by the sysconfig module\nbuild_time_vars = {}\n"
    )
    with tarfile.open(folder / "python.tar.gz", "w:gz") as archive:
        archive.add(folder / "python", "python")
    download = {
        "name": "cpython",
        "major": 3,
        "minor": int(bootstrap.UV_PYTHON.partition(".")[2]),
        "patch": 0,
        "os": "linux",
        "libc": "gnu",
        "arch": {"family": platform.machine()},
        "url": (folder / "python.tar.gz").as_uri(),
    }
    (folder / "downloads.json").write_text(json.dumps({"only": download}))
    return folder / "downloads.json"


def test_uv_brings_a_python_that_can(own_home, tmp_path, monkeypatch):
    signed = script(tmp_path / "signed", 'case "$1" in *conda_python.py) exit 1;; esac')
    monkeypatch.setattr(bootstrap, "_host_python", lambda: signed)
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS_JSON_URL", str(stand_in_for_uvs_python(tmp_path)))
    with folders.sole_installer(Feedback()), folders.new_folder() as folder:
        tools = Tools(folder, {}, None, Feedback())
        bootstrap.install_python(tools, conda_platform(this_computer()))
        subprocess.run([python_in(folder), "-c", "import pip, ssl"], check=True)
