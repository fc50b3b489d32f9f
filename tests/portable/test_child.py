"""Real work in the real child, on arrays: super-resolving, training, and ways of stopping."""

import subprocess
import sys

import numpy as np
import pytest
from cln_superres.benchmarks.arrays import piece
from cln_superres.benchmarks.device_cases import CASES
from cln_superres.cln_plugin.core.about import ROOT
from cln_superres.cln_plugin.core.band_info import BandInfo
from cln_superres.cln_plugin.core.block import Block
from cln_superres.cln_plugin.core.errors import Cancelled, ChildError
from cln_superres.cln_plugin.formats.prepared import Manifest, add_piece, write_manifest
from cln_superres.cln_plugin.methods import method_for
from cln_superres.cln_plugin.methods.base import BAND, RESULT, Chunk, Delivery, Request
from cln_superres.cln_plugin.numerics.encoding import FLOATS
from cln_superres.cln_plugin.numerics.resampling import degrade
from cln_superres.cln_plugin.runtime import environment
from cln_superres.cln_plugin.runtime.child import WORKER, Child
from ground import Log, ground, rms

LAUNCH = str(ROOT / "launch.py")
NAME = "Köln 東京"  # in no single code page
# Its child shares its standard error, which therefore stays open until both have ended.
PARENT = f"""
import runpy, subprocess, sys
runpy.run_path(sys.argv[1])["load_package"]()
from cln_superres.cln_plugin.runtime.environment import runtime_python, start
command = [str(runtime_python()), sys.argv[1], "{WORKER}"]
child = start(command, stdin=subprocess.PIPE, stderr=sys.stderr)
child.stdout.readline()
print("started", flush=True)
child.wait()
"""


def submit(child, coarse, scale, model_file=None):
    job = child.start("methods", device="cpu", tile_size=256)
    method = method_for(
        Request(
            BandInfo(),
            scale,
            "general",
            model_file,
            256,
            Delivery(FLOATS),
            lambda model: job.call("card", model=model),
            Log(),
        )
    )
    block = Block.of(coarse)
    chunk = Chunk(block.window.scaled(scale), {BAND: block})
    return job.submit("apply", method=method, chunk=chunk, state=None)


@pytest.fixture
def prepared(tmp_path):
    folder, manifest = tmp_path / NAME, Manifest(3, "paired", sources=[NAME])
    folder.mkdir()
    add_piece(folder, manifest, piece(NAME, 3, degrade(ground(300), 3), ground(300)))
    manifest.dropped.append((NAME, "it is cloudy"))
    write_manifest(folder, manifest)
    return folder


def test_an_array_comes_back_finer_with_its_holes():
    truth = ground(900)  # many times what a pipe holds, with every byte that text mode would alter
    coarse = degrade(truth, 3)
    coarse[100, 200] = np.nan
    with Child(Log()) as child:
        fine = submit(child, coarse, 3).result()[RESULT].image()
    enlarged = np.kron(coarse, np.ones((3, 3)))
    np.testing.assert_array_equal(np.isnan(fine), np.isnan(enlarged))
    assert rms(fine - truth) < 0.9 * rms(enlarged - truth)


def test_every_method_runs():
    with Child(Log()) as child:
        for case in CASES.values():
            check_means_are_kept(child, case)


def check_means_are_kept(child, case):
    job = child.start("methods", device="cpu", tile_size=256)
    method, chunk = case(36, lambda model: job.call("card", model=model))
    is_fitted = method.sampling or method.parts
    state = job.call("fit", method=method, samples=[chunk]) if is_fitted else None
    result = job.call("apply", method=method, chunk=chunk, state=state)[RESULT]
    given = chunk.blocks[BAND].values
    assert result.window == chunk.window and result.valid.all()
    np.testing.assert_allclose(result.values.mean(axis=(1, 2)), given.mean(axis=(1, 2)), rtol=2e-3)


def test_a_child_does_not_hold_the_folder_that_it_was_started_in(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Child(Log()) as child:
        submit(child, ground(20), 2).result()
        monkeypatch.undo()
        tmp_path.rmdir()
        assert child.is_alive


def test_a_cancel_ends_the_child_in_the_middle_of_a_message():
    log = Log()
    with pytest.raises(Cancelled), Child(log) as child:
        reply = submit(child, np.zeros((3000, 3000), "float32"), 2)
        log.cancel_when = lambda log: True
        reply.result()
    assert not child.is_alive


def test_a_killed_child_is_reported():
    with Child(Log()) as child, pytest.raises(ChildError, match="stopped unexpectedly"):
        reply = submit(child, np.zeros((3000, 3000), "float32"), 2)
        environment.stop_all()
        reply.result()


def test_a_child_does_not_outlive_a_killed_parent():
    command = [sys.executable, "-c", PARENT, LAUNCH]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as parent:
        assert parent.stdout.readline().strip() == b"started"
        parent.kill()
        parent.communicate(timeout=60)


def test_training_is_cancelled_and_resumed_and_its_model_runs(tmp_path, prepared):
    model, checkpoint = tmp_path / f"{NAME}.onnx", tmp_path / f"{NAME}.checkpoint"

    def train(log, resume):
        settings = {"start_from": "scratch", "loop": "none", "steps": 30, "resume": resume}
        with Child(log, training=True) as child:
            trainer = child.start("training")
            trainer.call("choose_device", wanted="cpu")
            files = {"folder": prepared, "checkpoint": checkpoint}
            return trainer.call("train", name=NAME, settings=settings, spent=0.0, **files)

    with pytest.raises(Cancelled):
        train(Log(lambda log: checkpoint.exists()), resume=False)
    log = Log()
    train(log, resume=True).save(model, tmp_path / "report.html")
    assert "Resuming from step" in log.text and not checkpoint.exists()
    assert NAME in (tmp_path / "report.html").read_text("utf-8")
    with Child(Log()) as child:
        fine = submit(child, ground(40), 3, model).result()[RESULT].image()
        assert fine.shape == (120, 120) and abs(fine.mean() - ground(40).mean()) < 1
        model.unlink()  # a warm child must not hold it


def test_the_training_command_logs_any_name_into_a_pipe(tmp_path, prepared):
    command = [environment.runtime_python(), LAUNCH, "training", prepared, tmp_path / "m.onnx"]
    done = subprocess.run([*command, "--steps", "2", "--device", "cpu"], capture_output=True)
    assert done.returncode == 0, done.stderr
    assert f"Dropped {NAME}" in done.stdout.decode()
