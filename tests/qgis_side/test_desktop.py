"""A new user's first minutes in the real desktop program. Its pictures stay in the test's folder."""

import shutil

import numpy as np
import pytest
from cln_superres.cln_plugin.core.about import ROOT
from cln_superres.cln_plugin.numerics.resampling import degrade
from cln_superres.cln_plugin.runtime.environment import runtime_python
from cln_superres.tools.package import build_zip
from desktop import run_story
from ground import ground
from rasters import read, write
from test_refusals import palette


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("desktop")


@pytest.fixture(scope="module")
def seen(folder):
    shutil.copy(ROOT / "resources" / "olinda_infrared.tif", folder / "sample.tif")
    write(folder / "blurry.tif", degrade(ground(900), 3, (0.65, 0.65)))
    write(folder / "classes.tif", np.ones((9, 9), "uint8"), edit=palette)
    return run_story(
        "desktop_script.py",
        folder,
        CLN_HOME=str(folder / "home"),
        CLN_PYTHON="",
        DESKTOP_ZIP=str(build_zip(folder)),
        DESKTOP_TRAINING_PYTHON=str(runtime_python()),
    )


def test_the_menu_is_only_for_layers_that_it_can_work_on(seen):
    assert seen["menus"] == [
        ["Super-resolve…", "Super-resolve with a guide", "Train closed-loop model…"],
        [],
        [],
    ]
    assert "web or virtual layer" in seen["web_refusal"]


def test_first_use_asks_installs_and_runs(seen):
    assert "needs ONNX Runtime" in seen["questions"][0] and "MB" in seen["questions"][0]
    assert "The runtime works" in seen["log"] and "Output: 1047 × 1056" in seen["log"]
    assert seen["history"]


def test_the_result_lies_above_its_source_in_its_style(seen):
    assert seen["order"].index("Olinda super-resolved") == seen["order"].index("Olinda") - 1
    assert seen["looks"][1] == pytest.approx(seen["looks"][0], abs=3)


def test_the_layers_own_nodata_and_crs_are_used(seen):
    assert seen["nodata"] and seen["crs"] == "EPSG:32725"


def test_batch_mode(seen, folder):
    assert [read(folder / f"batch{row}.tif").values.shape[1] for row in range(2)] == [704, 1056]


def test_the_options_page_shows_and_removes_the_runtime(seen, folder):
    runtime, device, models, afterwards = seen["options"]
    assert (
        str(folder / "home" / "runtime") in runtime
        and device
        and models == str(folder / "home" / "models")
    )
    assert "Not installed" in afterwards and not list(folder.glob("home/runtime*"))


def test_training_runs_in_the_background_is_cancelled_and_resumes(seen):
    assert seen["train_layers"] == [True]
    assert "Train closed-loop model" in seen["task"] and seen["turns"] > 20
    assert "Resuming from step" in seen["resumed_log"] and "Step 60" in seen["resumed_log"]


def test_a_trained_model_is_listed_only_if_it_helped(seen, folder):
    assert seen["models"][-1] == "Blurry.onnx" and (folder / "Unhelpful.onnx").exists()
    assert read(folder / "picked.tif").dataset.GetMetadataItem("CLN_MODEL") == "Blurry"


def test_unloading_leaves_nothing_behind(seen):
    assert (seen["children"], seen["menu_after"], seen["provider_after"]) == ([], [], False)
