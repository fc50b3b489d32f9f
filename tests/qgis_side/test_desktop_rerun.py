"""Running again onto a loaded layer, in the real desktop program.

The story lets no file that is open be renamed or deleted, as Windows does not.
"""

import subprocess
import sys

import numpy as np
import pytest
from cln_superres.cln_plugin.core.about import ROOT
from cln_superres.cln_plugin.runtime.environment import runtime_python
from desktop import install_plugin, run_story
from ground import ground
from rasters import read, write

UNOPENED_LAYER = """
import os, pathlib, runpy, sys
runpy.run_path(sys.argv[1])["load_package"]()
from cln_superres.cln_plugin.core import held_files, staging
from cln_superres.cln_plugin.qgis_app.loaded_outputs import PROJECT
from qgis.core import QgsApplication, QgsProject, QgsRasterLayer
application = QgsApplication([], False)
application.initQgis()
project, output = QgsProject.instance(), sys.argv[2]
project.addMapLayer(QgsRasterLayer(output))
assert project.write(output + ".qgs")
assert project.read(output + ".qgs", QgsProject.ReadFlag.FlagDontResolveLayers)
with held_files.hosted_by(PROJECT):
    staging.write_whole(pathlib.Path(output), b"new")
os._exit(0)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rerun").resolve()
    write(folder / "out.tif", np.stack([ground(60, seed=n, level=100) for n in range(3)]))
    write(folder / "three.tif", np.stack([ground(60, seed=n, level=102) for n in range(3)]))
    write(folder / "warm.tif", ground(60, level=300))
    install_plugin(folder)
    return folder


@pytest.fixture(scope="module")
def seen(folder):
    runtime = {"CLN_HOME": str(folder / "home"), "CLN_PYTHON": str(runtime_python())}
    return run_story("desktop_rerun_script.py", folder, **runtime)


def test_the_layer_shows_the_new_result_and_keeps_what_the_user_set(seen):
    assert seen["qgis_holds_it"]
    first = seen["first"]
    mean = pytest.approx(first["mean"] + 2, abs=0.5)
    assert seen["from_a_script"] == {**first, "width": 180, "mean": mean}


def test_a_run_in_the_background_updates_a_layer_that_is_being_drawn(seen):
    last = seen["from_the_dialog"]
    assert (last["width"], last["bands_drawn"]) == (240, [1])
    assert last["mean"] == pytest.approx(ground(60).mean(), abs=0.1)


def test_another_programs_hold_is_refused_before_the_work(seen):
    message, progress = seen["held_before"]
    assert "out.tif: it is open in a program" in message and progress == 0


def test_a_hold_that_begins_during_the_work_loses_nothing(seen, folder):
    assert f"kept as {folder / 'out.new.tif'}" in seen["held_after"]
    assert read(folder / "out.new.tif").values.shape[-2:] == (240, 240)


def test_runs_that_fail_leave_the_layer_the_file_and_the_project_as_they_were(seen):
    assert "Cancelled" in seen["cancelled"]
    assert seen["layer_xml"][1] == seen["layer_xml"][0]
    assert seen["untouched"] == [True, False]


def test_a_layer_that_was_never_opened_is_no_obstacle(scene):
    subprocess.run([sys.executable, "-c", UNOPENED_LAYER, ROOT / "launch.py", scene], check=True)
    assert scene.read_bytes() == b"new"
