import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from cln_superres import api
from cln_superres.cln_plugin.core.errors import Cancelled, DeviceError, SetupError
from cln_superres.cln_plugin.jobs import setup
from cln_superres.cln_plugin.runtime import environment, pool
from cln_superres.cln_plugin.runtime.install import folders
from ground import Log
from rasters import run


@pytest.fixture(scope="module")
def gpu_build(tmp_path_factory):
    """The real onnxruntime-gpu, with no CUDA beside it."""
    folder = tmp_path_factory.mktemp("gpu")
    subprocess.run([environment.runtime_python(), "-m", "venv", folder], check=True)
    subprocess.run(
        [folder / "bin/pip", "install", "-q", "--no-compile", "onnxruntime-gpu<1.33"], check=True
    )
    return folder / "bin/python"


def test_the_gpu_build_with_no_driver(scene, gpu_build, monkeypatch):
    expected = run(scene).values
    monkeypatch.setenv("CLN_PYTHON", str(gpu_build))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(DeviceError, match=r"CUDA did not start \((lib|CUDA failure)"):
        run(scene, device="gpu")
    log = Log()
    np.testing.assert_allclose(run(scene, log=log).values, expected, atol=1e-3)
    assert "Running on the CPU" in log.text
    with pytest.raises(SetupError, match="Training needs PyTorch"):
        api.train(api.TrainOptions(api.DataOptions([scene]), scene.with_suffix(".onnx")))


def runtimes_in(home):
    return sorted(path.name for path in home.iterdir() if path.is_dir())


def test_install_break_and_repair_with_cancels_and_a_rival(own_home, scene, monkeypatch, tmp_path):
    options = api.SetupOptions(device="cpu")
    with pytest.raises(Cancelled):
        api.setup(options, Log(lambda log: "Collecting" in log.text))
    assert environment.needs_installing(False) and not runtimes_in(own_home)

    logs = Log(), Log()
    with ThreadPoolExecutor() as threads:
        (python,) = set(threads.map(partial(api.setup, options), logs))
    installing, waiting = sorted(logs, key=lambda log: "up to date" in log.text)
    assert "Waiting for another install" in waiting.text and "Installing in" not in waiting.text
    assert installing.fractions == sorted(installing.fractions) and len(installing.fractions) > 5
    assert own_home in python.resolve().parents
    assert not environment.needs_installing(False) and environment.needs_installing(True)
    with pytest.raises(SetupError, match="setup"):
        api.train(api.TrainOptions(api.DataOptions([scene]), scene.with_suffix(".onnx")))

    with pytest.raises(Cancelled):
        api.setup(
            api.SetupOptions(build="small"), Log(lambda log: "Downloading Python" in log.text)
        )
    users_packages = tmp_path / "user" / "lib" / python.resolve().name / "site-packages"
    users_packages.mkdir(parents=True)
    (users_packages / "onnxruntime.py").write_text("raise ImportError('the wrong one')")
    monkeypatch.setenv("PYTHONUSERBASE", str(tmp_path / "user"))
    assert run(scene).valid.all() and runtimes_in(own_home) == ["runtime-1"]

    pool.close_idle()
    next(own_home.glob("*/lib/*/site-packages/onnxruntime/capi/onnxruntime_pybind11*")).unlink()
    with pytest.raises(SetupError, match="cannot load a package"):
        run(scene)
    assert environment.needs_installing(False)
    assert api.setup(api.SetupOptions(build="small")) != python
    assert run(scene).valid.all() and runtimes_in(own_home) == ["runtime-2"]
    assert list(own_home.glob("*/lib/*/site-packages/onnxruntime_ep_webgpu"))
    api.setup(api.SetupOptions())
    assert environment.read_record().chosen_build == "small"

    assert run(scene).valid.all() and not folders.is_busy()
    folders.remove_runtime()
    assert environment.needs_installing(False) and not runtimes_in(own_home)


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_released_runtime_with_no_jinja2_still_writes_reports(
    own_home, monkeypatch, pair, by_hand
):
    monkeypatch.undo()
    python, venv = environment.runtime_python(), own_home / "runtime"
    subprocess.run([python, "-m", "venv", "--without-pip", venv], check=True)
    (site,) = venv.glob("lib/*/site-packages")
    ask = "import numpy; print(numpy.__path__[0])"
    numpy = subprocess.run([python, "-c", ask], capture_output=True, text=True).stdout.strip()
    for package in Path(numpy).parent.iterdir():
        if not package.name.lower().startswith(("jinja2", "markupsafe")):
            (site / package.name).symlink_to(package)
    record = {"pip_calls": [[]], "device": "CPU", "training": False, "requirements": "0f"}
    (venv / "installed.json").write_text(json.dumps(record))
    monkeypatch.setenv("CLN_HOME", str(own_home / "empty" if by_hand else own_home))
    monkeypatch.setenv("CLN_PYTHON", str(venv / "bin" / "python") if by_hand else "")
    report = pair[1].with_suffix(".html")
    api.evaluate(api.EvaluateOptions(pair[1], report))
    assert "<html" in report.read_text()


def test_children_are_told_of_a_gpu_that_crashed_until_a_setup_finds_otherwise(
    own_home, monkeypatch, scene
):
    monkeypatch.undo()
    real, told = environment.runtime_python(), own_home / "told"
    monkeypatch.setenv("CLN_HOME", str(own_home))
    monkeypatch.delenv("CLN_PYTHON", raising=False)

    def build_runtime(folder, *_):
        python = environment.python_in(folder)
        python.parent.mkdir()
        python.write_text(f'#!/bin/sh\nprintf "$CLN_GPU_CRASHED" >"{told}"\nexec "{real}" "$@"\n')
        python.chmod(0o755)

    def run_a_model(child, device):
        if device == "gpu" and crashes:
            environment.stop_all()
        child.start("methods", device="cpu", tile_size=256).started.result()
        return "CPU"

    monkeypatch.setattr(setup, "build_runtime", build_runtime)
    monkeypatch.setattr(setup, "_run_a_model", run_a_model)
    for crashes in (True, False):
        api.setup(api.SetupOptions(build="small"))
        assert run(scene).valid.all() and bool(told.read_text()) == crashes
    pool.close_idle()


def test_cln_python_is_used_as_it_is_however_much_it_prints(own_home, tmp_path, scene, monkeypatch):
    monkeypatch.undo()
    wrapper = tmp_path / "python"
    wrapper.write_text(
        f'#!/bin/sh\nprintf "hello\\nthere"\nexec "{environment.runtime_python()}" "$@"\n'
    )
    wrapper.chmod(0o755)
    for name, value in (
        ("CLN_HOME", own_home),
        ("CLN_PYTHON", wrapper),
        ("PYTHONHOME", "/nowhere"),
    ):
        monkeypatch.setenv(name, str(value))
    assert api.setup(api.SetupOptions()) == wrapper
    assert run(scene).valid.all() and not own_home.exists()
    monkeypatch.setenv("CLN_PYTHON", "/no/such/python")
    with pytest.raises(SetupError, match="CLN_PYTHON"):
        run(scene)
