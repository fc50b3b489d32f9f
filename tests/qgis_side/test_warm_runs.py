"""Whole runs, one after another in one child."""

import multiprocessing
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from cln_superres import api
from cln_superres.cln_plugin.core.errors import Cancelled, ChildError
from cln_superres.cln_plugin.formats.bundled import bundled_model
from cln_superres.cln_plugin.runtime import pool
from ground import Log, ground
from processes import children_of
from rasters import read, write


@pytest.fixture(autouse=True)
def no_warm_children():
    pool.close_idle()


def sharpened(source, log=None, **options):
    output = source.with_name(f"{os.getpid()}.tif")
    return read(api.superresolve(api.SuperResolveOptions(source, output, **options), log)).values


def test_a_warm_run_gives_the_pixels_and_the_log_of_a_cold_one(scene, tmp_path):
    cold_log, warm_log = Log(), Log()
    cold, children = sharpened(scene, cold_log), children_of(os.getpid())
    lines = list(cold_log.lines)
    sharpened(write(tmp_path / "other.tif", ground(90, seed=3)), scale=2, tile_size=32)
    api.evaluate(api.EvaluateOptions(write(tmp_path / "large.tif", ground(200))))
    np.testing.assert_array_equal(sharpened(scene, warm_log), cold)
    assert len(children) == 1 and children_of(os.getpid()) == children
    assert cold_log.lines == lines and "Running on the CPU." in warm_log.lines


def kill_the_child(log):
    for pid in children_of(os.getpid()) if log.fractions else ():
        os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize(
    ("hook", "error"), [(lambda log: log.fractions, Cancelled), (kill_the_child, ChildError)]
)
def test_a_cancel_or_a_crash_does_not_touch_the_next_run(scene, tmp_path, hook, error):
    before, log = sharpened(scene), Log()
    with pytest.raises(error):
        sharpened(write(tmp_path / "large.tif", np.tile(ground(300), (6, 6))), Log(hook))
    np.testing.assert_array_equal(sharpened(scene, log), before)
    assert not log.warnings


def test_a_relative_path_follows_the_callers_folder(scene, tmp_path, monkeypatch):
    sharpened(scene)
    monkeypatch.chdir(tmp_path)
    shutil.copy(bundled_model("general", 2), "mine.onnx")
    assert sharpened(scene, model_file=Path("mine.onnx")).shape[-1] == 140


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_has_its_own_child_and_leaves_its_parents(scene):
    before, children = sharpened(scene), children_of(os.getpid())
    with multiprocessing.get_context("fork").Pool(1) as forks:
        np.testing.assert_array_equal(forks.apply_async(sharpened, [scene]).get(120), before)
    np.testing.assert_array_equal(sharpened(scene), before)
    assert children_of(os.getpid()) == children
