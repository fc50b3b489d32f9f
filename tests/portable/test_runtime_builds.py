"""Which build each computer gets, and where."""

import sys
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest
from cln_superres.cln_plugin.core.errors import SetupError
from cln_superres.cln_plugin.runtime import platforms
from cln_superres.cln_plugin.runtime.install import nvidia
from cln_superres.cln_plugin.runtime.install.nvidia import NvidiaGpu
from cln_superres.cln_plugin.runtime.install.packages import choose_build
from cln_superres.cln_plugin.runtime.platforms import Computer

GTX_1080, RTX_3060, RTX_5090, GTX_780 = 6.1, 8.6, 12.0, 3.5


@pytest.mark.parametrize(
    ("platform", "gpu", "device", "build", "kind", "torch_variant"),
    [
        ("linux-64", None, "auto", "auto", "webgpu", "cpu"),
        ("win-64", None, "auto", "auto", "webgpu", None),
        ("win-64", None, "gpu", "auto", "webgpu", None),
        ("osx-arm64", None, "gpu", "auto", "webgpu", None),
        ("linux-64", None, "gpu", "auto", "cuda13", None),
        ("win-64", None, "auto", "cuda", "cuda13", "cu132"),
        ("win-64", (RTX_3060, 580), "auto", "auto", "cuda13", "cu132"),
        ("linux-64", (RTX_3060, 550), "auto", "auto", "cuda12", "cu126"),
        ("linux-64", (RTX_3060, 470), "gpu", "auto", "webgpu", "cpu"),
        ("win-64", (GTX_1080, 581), "auto", "auto", "cuda12", "cu126"),
        ("win-64", (RTX_5090, 576), "auto", "auto", "webgpu", None),
        ("win-64", (RTX_5090, 591), "auto", "auto", "cuda13", "cu132"),
        ("linux-64", (GTX_780, 580), "auto", "auto", "webgpu", "cpu"),
        ("linux-64", (RTX_3060, 580), "auto", "small", "webgpu", "cpu"),
        ("linux-64", (RTX_3060, 580), "cpu", "cuda", "cpu", "cpu"),
    ],
)
def test_the_build_suits_the_gpu_and_its_driver(platform, gpu, device, build, kind, torch_variant):
    chosen = choose_build(platform, gpu and NvidiaGpu(*gpu), device, build, training=True)
    assert (chosen.kind, chosen.torch_variant()) == (kind, torch_variant)
    assert ("onnxruntime-ep-webgpu" in chosen.requirements()) == (kind != "cpu")
    untrained = chosen._replace(training=False)
    assert not untrained.torch_variant() and "torch==" not in str(untrained.requirements())


@pytest.mark.parametrize(
    ("platform", "gpu", "build", "reason"),
    [
        ("osx-64", None, "auto", "PyTorch has no build for this Mac"),
        ("osx-arm64", None, "cuda", "no build for macOS"),
        ("win-64", NvidiaGpu(RTX_5090, 576), "cuda", "driver 580 or later .* has 576"),
        ("win-64", NvidiaGpu(RTX_3060, 516), "cuda", "driver 525 or later"),
        ("linux-64", NvidiaGpu(GTX_780, 580), "cuda", "compute capability 3.5"),
    ],
)
def test_a_build_that_does_not_exist_is_refused_with_the_reason(platform, gpu, build, reason):
    with pytest.raises(SetupError, match=reason):
        choose_build(platform, gpu, "auto", build, training=True)


@pytest.mark.parametrize(
    ("computer", "platform"),
    [
        (Computer("win32", "AMD64"), "win-64"),
        (Computer("win32", "ARM64"), "win-64"),
        (Computer("linux", "x86_64", "2.28"), "linux-64"),
        (Computer("linux", "aarch64", "2.39"), "linux-aarch64"),
        (Computer("darwin", "x86_64", "24.1.0"), "osx-64"),
        (Computer("darwin", "x86_64", "24.1.0", is_apple_silicon=True), "osx-arm64"),
        (Computer("darwin", "x86_64", "22.6.0", is_apple_silicon=True), "osx-64"),
    ],
)
def test_the_platform(computer, platform):
    assert platforms.conda_platform(computer) == platform


@pytest.mark.parametrize(
    ("computer", "need"),
    [
        (Computer("win32", "x86"), "64-bit Windows"),
        (Computer("linux", "x86_64", "2.17"), "glibc 2.28"),
        (Computer("linux", "x86_64", ""), "glibc 2.28"),
        (Computer("darwin", "x86_64", "20.6.0"), "macOS 12"),
        (Computer("darwin", "arm64", "22.6.0", is_apple_silicon=True), "macOS 14"),
        (Computer("freebsd14", "amd64"), "Windows, macOS or Linux"),
    ],
)
def test_a_platform_with_no_build(computer, need):
    with pytest.raises(SetupError, match=f"no build of the runtime .*{need}"):
        platforms.conda_platform(computer)


@pytest.mark.parametrize(
    ("kind", "program", "prefix", "python"),
    [
        (PureWindowsPath, "C:/Q/bin/qgis-bin.exe", "C:/Q/apps/Py", "C:/Q/apps/Py/python.exe"),
        (PurePosixPath, "/Q.app/MacOS/QGIS", "/Q.app/MacOS", "/Q.app/MacOS/bin/python3.12"),
        (PurePosixPath, "/Q.app/MacOS/QGIS", "/Q.app/Frameworks", "/Q.app/MacOS/python"),
        (PurePosixPath, "/venv/bin/python", "/usr", "/venv/bin/python"),
    ],
)
def test_qgis_itself_is_never_taken_for_its_python(kind, program, prefix, python):
    files = {kind(program), kind(python)}
    candidates = platforms.host_pythons(kind(program), kind(prefix), "3.12")
    assert next(path for path in candidates if path in files) == kind(python)


@pytest.mark.parametrize(
    ("platform", "variables", "folder"),
    [
        ("win32", {"LOCALAPPDATA": "/local"}, "/local"),
        ("darwin", {}, "/u/Library/Application Support"),
        ("linux", {}, "/u/.local/share"),
        ("linux", {"XDG_DATA_HOME": "/u/.var/app/qgis/data"}, "/u/.var/app/qgis/data"),
    ],
)
def test_where_the_runtime_goes(platform, variables, folder):
    assert platforms.data_folder(platform, variables, Path("/u")) == Path(folder)


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a shell script")
@pytest.mark.parametrize(
    ("script", "gpu"),
    [
        (r"printf '6.1, 581.15\r\n8.6, 581.15\r\n'", NvidiaGpu(8.6, 581)),
        ("echo 'Failed to initialize NVML: Driver/library version mismatch'; exit 18", None),
        ("exec /bin/sleep 600", None),
    ],
)
def test_what_nvidia_smi_says(tmp_path, monkeypatch, script, gpu):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    if "sleep" in script:
        monkeypatch.setattr(nvidia, "PATIENCE_SECONDS", 0.1)
    assert nvidia.nvidia_gpu() == gpu
