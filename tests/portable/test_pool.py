"""The warm child. These need no GDAL."""

import shutil
import time

import pytest
from cln_superres.cln_plugin.core.cores import cpu_cores
from cln_superres.cln_plugin.core.errors import Cancelled, InputError, OptionError
from cln_superres.cln_plugin.formats.bundled import bundled_model
from cln_superres.cln_plugin.runtime import pool
from ground import Log

MODEL = bundled_model("general", 2)


@pytest.fixture(autouse=True)
def no_warm_children():
    pool.close_idle()


def methods(child):
    return child.start("methods", device="cpu", tile_size=64)


def served_by():
    with pool.borrowed(Log()) as child:
        assert methods(child).call("card", model=MODEL).scale == 2
    return child


def test_one_child_serves_run_after_run_and_outlives_a_refusal():
    first = served_by()
    with pytest.raises(InputError), pool.borrowed(Log()) as child:
        methods(child)
        raise InputError("not a raster")
    assert served_by() is child is first


def test_two_runs_at_once_have_a_child_each():
    warm = served_by()
    with pool.borrowed(Log()) as first, pool.borrowed(Log()) as second:
        assert first is warm and second is not warm


@pytest.mark.parametrize("error", [Cancelled, KeyboardInterrupt, InputError])
def test_a_child_that_was_left_at_work_is_killed(error):
    with pytest.raises(error), pool.borrowed(Log()) as child:
        methods(child).submit("card", model=MODEL)
        raise error
    assert not child.is_alive and served_by() is not child


def test_a_child_that_died_while_idle_is_replaced():
    first = served_by()
    first.close()
    assert served_by().is_alive


def test_an_idle_child_leaves_but_a_busy_one_stays(monkeypatch):
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0.3)
    served_by()
    with pool.borrowed(Log()) as child:
        time.sleep(0.6)
        assert methods(child).call("card", model=MODEL).scale == 2
    for _ in range(600):
        time.sleep(0.05 * child.is_alive)
    assert not child.is_alive


def test_a_change_of_the_environment_reaches_the_next_run(monkeypatch):
    first = served_by()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "7")
    assert served_by() is not first and not first.is_alive


def test_a_model_that_was_trained_again_is_read_again(tmp_path):
    model = tmp_path / "mine.onnx"
    for scale in (2, 3):
        shutil.copy(bundled_model("general", scale), model)
        with pool.borrowed(Log()) as child:
            assert methods(child).call("card", model=model).scale == scale


def test_the_cores_can_be_limited(monkeypatch):
    every = cpu_cores()
    for limit, cores in (("1", 1), ("9999", every), ("", every)):
        monkeypatch.setenv("CLN_THREADS", limit)
        assert cpu_cores() == cores
    for wrong in ("0", "two", "-1"):
        monkeypatch.setenv("CLN_THREADS", wrong)
        with pytest.raises(OptionError, match="CLN_THREADS"):
            cpu_cores()
