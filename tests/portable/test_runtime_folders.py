"""Switching from one runtime to another never loses the one that works."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from cln_superres.cln_plugin.core.about import ROOT
from cln_superres.cln_plugin.core.errors import Cancelled, SetupError
from cln_superres.cln_plugin.runtime import environment
from cln_superres.cln_plugin.runtime.install import folders, packages
from ground import Log

KILLED_INSTALLER = """
import runpy, sys
runpy.run_path(sys.argv[1])["load_package"]()
from cln_superres.cln_plugin.core.feedback import Feedback
from cln_superres.cln_plugin.runtime.install import folders
with folders.sole_installer(Feedback()), folders.new_folder() as folder:
    (folder / "half").touch()
    print(flush=True)
    input()
"""
# A small program that waits for its input to end stands in for Python.
WAITER = shutil.which("cmd" if sys.platform == "win32" else "sh")


def put_python(folder):
    python = environment.python_in(folder)
    python.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(WAITER, python))


def install():
    with folders.sole_installer(Log()), folders.new_folder() as folder:
        python = put_python(folder)
        digest = packages.requirements_digest()
        environment.write_record(
            environment.Record(folder.name, "cpu", "auto", False, "CPU", digest)
        )
    return python


def names():
    return sorted(folder.name for folder in folders.runtime_folders())


def test_a_new_runtime_replaces_the_old_and_names_stay_short(own_home):
    for name in ("runtime-1", "runtime-2", "runtime-1"):
        assert install() == environment.runtime_python() and names() == [name]


def test_a_failure_leaves_the_old_one(own_home):
    old = install()
    with pytest.raises(KeyboardInterrupt), folders.new_folder() as folder:
        put_python(folder)
        raise KeyboardInterrupt
    assert environment.runtime_python() == old and names() == ["runtime-1"]


def test_another_installer_is_waited_for_and_its_death_costs_nothing(own_home):
    old = install()
    command = [
        getattr(sys, "_base_executable", sys.executable),
        "-c",
        KILLED_INSTALLER,
        ROOT / "launch.py",
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        assert other.stdout.readline()
        with pytest.raises(Cancelled), folders.sole_installer(Log(lambda log: log.lines)):
            pass
        with pytest.raises(SetupError, match="being installed"):
            folders.remove_runtime()
        other.kill()
    assert environment.runtime_python() == old and names() == ["runtime-1", "runtime-2"]
    assert install() == environment.runtime_python() and not list(own_home.glob("*/half"))


def test_a_runtime_in_use_is_left_whole_until_the_next_time(own_home):
    old = install()
    with environment.start([str(old)], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL):
        assert install() == environment.runtime_python() and old.exists()
        assert folders.is_busy()
        with pytest.raises(SetupError, match="is using the runtime"):
            folders.remove_runtime()
        assert not environment.needs_installing(False)
    folders.remove_outdated()
    assert names() == ["runtime-2"]


def test_a_file_that_is_held_only_delays_the_tidying(own_home, hold):
    install()
    scanned = own_home / "runtime-1" / "scanned.dll"
    scanned.touch()
    with hold(scanned):
        assert install() == environment.runtime_python() and scanned.exists()
    folders.remove_outdated()
    assert not scanned.parent.exists()


def test_only_runtimes_are_removed_and_none_while_the_record_is_unreadable(own_home):
    theirs = [own_home / name / "notes" for name in ("runtime", "runtime-1", "models")]
    for folder in theirs:
        folder.mkdir(parents=True)
    python = install()
    (own_home / environment.RECORD).write_text("")
    folders.remove_outdated()
    assert python.exists()
    folders.remove_runtime()
    assert not python.exists() and all(map(os.path.exists, theirs))


def put_released_runtime(own_home):
    python = put_python(own_home / "runtime")
    record = {
        "pip_calls": [["onnxruntime>=1.19,<1.33", "numpy>=1.24,<2.6"]],
        "device": "CPU",
        "training": False,
        "requirements": "0f",
    }
    (own_home / "runtime" / "installed.json").write_text(json.dumps(record))
    return python


def test_the_released_runtime_is_used_until_it_is_replaced(own_home):
    python = put_released_runtime(own_home)
    assert environment.runtime_python() == python and environment.needs_installing(False)
    environment.mark_broken()
    folders.remove_outdated()
    assert environment.runtime_python() == python
    assert install() == environment.runtime_python() and not (own_home / "runtime").exists()


def test_what_is_left_of_the_released_runtime_never_displaces_its_successor(own_home):
    python = install()
    put_released_runtime(own_home).unlink()
    (own_home / environment.RECORD).write_text("")
    folders.remove_outdated()
    assert python.exists()
