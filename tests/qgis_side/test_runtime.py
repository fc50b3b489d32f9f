import subprocess
import sys
from pathlib import Path, PurePosixPath, PureWindowsPath

import numpy as np
import pytest
from cln_superres import api
from cln_superres.cln_plugin.core.errors import Cancelled, DeviceError, SetupError
from cln_superres.cln_plugin.runtime import environment, platforms
from cln_superres.cln_plugin.runtime.install import packages
from ground import Log
from rasters import run


@pytest.fixture
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("CLN_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("CLN_PYTHON", raising=False)
    return tmp_path / "home"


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


def test_install_cancel_break_and_repair(own_home, scene):
    options = api.SetupOptions(device="cpu")
    with pytest.raises(Cancelled):
        api.setup(options, Log(lambda log: "Collecting" in log.text))
    assert environment.needs_installing(False) and not list(own_home.iterdir())

    log = Log()
    api.setup(options, log)
    assert log.fractions == sorted(log.fractions) and len(log.fractions) > 5
    assert not environment.needs_installing(False) and environment.needs_installing(True)
    with pytest.raises(SetupError, match="setup"):
        api.train(api.TrainOptions(api.DataOptions([scene]), scene.with_suffix(".onnx")))

    next(
        own_home.glob("runtime/lib/*/site-packages/onnxruntime/capi/onnxruntime_pybind11_state*")
    ).unlink()
    with pytest.raises(SetupError, match="cannot load a package"):
        run(scene)
    assert environment.needs_installing(False)
    api.setup(options)
    assert run(scene).valid.all()
    environment.remove_runtime()
    assert not list(own_home.iterdir())


def test_an_install_goes_through_the_proxy_and_keeps_its_password_quiet(own_home, monkeypatch):
    started = []

    def start(command, extra, **streams):
        started.append((command, extra))
        return environment.start(
            [sys.executable, "-c", f"exit({int('install' in command)})"], **streams
        )

    monkeypatch.setattr("cln_superres.cln_plugin.runtime.install.build.start", start)
    options = api.SetupOptions(proxy="http://ann:s3cret@127.0.0.1:3128")
    with pytest.raises(SetupError, match="proxy settings") as caught:
        api.setup(options)
    assert started[-1][1]["https_proxy"] == options.proxy
    assert "s3cret" not in f"{caught.value} {options} {[command for command, _ in started]}"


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


@pytest.mark.parametrize(
    ("device", "driver", "platform", "onnxruntime", "torch_build"),
    [
        ("auto", None, "linux", "onnxruntime>=1.19,<1.33", "cpu"),
        ("auto", 470, "linux", "onnxruntime>=1.19,<1.33", "cpu"),
        ("auto", 550, "linux", "onnxruntime-gpu[cuda,cudnn]>=1.19,<1.27", "cu126"),
        ("auto", 580, "win32", "onnxruntime-gpu[cuda,cudnn]>=1.19,<1.33", "cu130"),
        ("cpu", 580, "linux", "onnxruntime>=1.19,<1.33", "cpu"),
        ("auto", None, "win32", "onnxruntime-directml>=1.19,<1.25", "cpu"),
        ("auto", None, "darwin", "onnxruntime>=1.19,<1.33", None),
    ],
)
def test_the_build_suits_the_driver(device, driver, platform, onnxruntime, torch_build):
    arguments = packages.pip_calls(device, True, driver, platform)
    assert arguments[-1][0] == onnxruntime
    assert [a.split("/")[-3] for a in arguments[0] if a.startswith("https")] == [
        torch_build
    ] * bool(torch_build)
    assert "torch" not in str(packages.pip_calls(device, False, driver, platform))


@pytest.mark.parametrize(
    ("platform", "prefix", "python"),
    [
        (
            "win32",
            PureWindowsPath("C:/OSGeo4W/apps/Python312"),
            "C:/OSGeo4W/apps/Python312/python.exe",
        ),
        (
            "darwin",
            PurePosixPath("/Applications/QGIS.app/Contents/MacOS"),
            platforms.MACOS_PYTHONS[0],
        ),
        ("darwin", PurePosixPath("/opt/conda/envs/gis"), "/opt/conda/envs/gis/bin/python3.12"),
        ("linux", PurePosixPath("/usr"), "/usr/bin/python3.12"),
    ],
)
def test_the_python_to_build_from(platform, prefix, python):
    assert platforms.base_pythons(platform, prefix, (3, 12))[0].as_posix() == python


@pytest.mark.parametrize(
    ("platform", "variables", "folder"),
    [
        ("win32", {"LOCALAPPDATA": "/local"}, "/local"),
        ("darwin", {}, "/u/Library/Application Support"),
        ("linux", {}, "/u/.local/share"),
        (
            "linux",
            {"XDG_DATA_HOME": "/u/.var/app/org.qgis.qgis/data"},
            "/u/.var/app/org.qgis.qgis/data",
        ),
    ],
)
def test_where_the_runtime_goes(platform, variables, folder):
    assert platforms.data_folder(platform, variables, Path("/u")) == Path(folder)
