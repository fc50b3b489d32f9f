"""The pinned packages exist, and fit together, on every platform. These tests use the network."""

import asyncio
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path, PureWindowsPath

import pytest
import rattler
from cln_superres.cln_plugin.runtime.install import bootstrap, folders
from cln_superres.cln_plugin.runtime.install.packages import CUDAS, REQUIREMENTS, Build
from cln_superres.tools.pin_python import PYTHONS, SYSTEMS, pins_of, solve

UV_TARGETS = {
    "linux-64": "x86_64-manylinux_2_28",
    "linux-aarch64": "aarch64-manylinux_2_28",
    "osx-64": "x86_64-apple-darwin",
    "osx-arm64": "aarch64-apple-darwin",
    "win-64": "x86_64-pc-windows-msvc",
}
# PyTorch's CUDA 12 build, and its CUDA builds for Windows, are on its own site. Its ordinary build
# stands in for those, and on Linux that is the one for CUDA 13.
BUILDS = [
    Build("osx-64", "cpu", training=False),
    Build("osx-arm64", "webgpu", training=True),
    Build("linux-64", "webgpu", training=False),
    Build("linux-aarch64", "webgpu", training=False),
    Build("win-64", "webgpu", training=True),
    *(
        Build(platform, kind, training=kind == "cuda13" or platform == "win-64")
        for kind, cuda in CUDAS.items()
        for platform in cuda.platforms
    ),
]
WINDOWS_HOME = PureWindowsPath("C:/Users", "u" * 20, "AppData/Local/cln_superres")
MAX_PATH, MAX_FOLDER_PATH = 260, 248


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def resolved(platform, arguments, python=None, target=None):
    """As `name==version`, for the platform's oldest system. pip can resolve only for its own."""
    options = [word for word in arguments if word.startswith("-")]
    printed = call(
        *(sys.executable, "-m", "uv", "pip", "compile", "-", "--system-certs", "--no-build"),
        *("--no-header", "--no-annotate", "--python-version", python or PYTHONS[platform]),
        *("--python-platform", target or UV_TARGETS[platform], *options),
        input="\n".join(word for word in arguments if word not in options),
        env={**os.environ, "MACOSX_DEPLOYMENT_TARGET": SYSTEMS[platform].get("__osx", "14") + ".0"},
    )
    return set(printed.split())


def pins_in(text):
    return set(re.findall(r"[\w-]+==[\w.]+", re.sub(r"\[.*?]", "", text)))


@pytest.mark.parametrize("build", BUILDS, ids=lambda build: f"{build.platform} {build.kind}")
def test_every_package_has_a_wheel_and_a_pin(build):
    arguments = build.requirements()
    files = [Path(word.partition("=")[2]) for word in arguments if word.startswith("--constraint")]
    pinned = pins_in(" ".join([*arguments, *(file.read_text() for file in files)]))
    needs_new_glibc = (build.platform, build.kind) == ("linux-aarch64", "cuda13")
    found = resolved(build.platform, arguments, target="aarch64-manylinux_2_34" * needs_new_glibc)
    assert len(found) > 15 and not found - pinned


@pytest.mark.parametrize("platform", SYSTEMS)
def test_the_installers_run_on_the_oldest_python_of_qgis(platform):
    pinned = pins_in(
        "".join((REQUIREMENTS / f"{name}.txt").read_text() for name in ("rattler", "uv"))
    )
    assert resolved(platform, sorted(pinned), python="3.9") == pinned and len(pinned) == 2


@pytest.mark.parametrize("platform", SYSTEMS)
def test_pythons_pins_are_whole_and_have_the_channels_checksums(platform):
    pinned = (REQUIREMENTS / f"python-{platform}.txt").read_text().splitlines()[1:]
    files = [line.split()[0].split("/")[1].removesuffix(".conda") for line in pinned]
    assert any(file.startswith(f"python-{PYTHONS[platform]}.") for file in files)
    specs = [rattler.MatchSpec("{} =={} {}".format(*file.rsplit("-", 2))) for file in files]
    assert pins_of(asyncio.run(solve(platform, specs))) == pinned


def test_the_longest_windows_path(tmp_path):
    """From the files of the real packages, unpacked as the installer does it."""
    prefix, wheels = tmp_path / folders.NAME.format(99), tmp_path / "wheels"
    call(
        *(sys.executable, bootstrap.CONDA_SCRIPT, Path(rattler.__file__).parents[1]),
        *(REQUIREMENTS / "python-win-64.txt", "win-64", prefix, prefix / "tmp" / "conda"),
    )
    assert all((prefix / name).exists() for name in ("python.exe", "msvcp140.dll"))
    paths = [path.relative_to(tmp_path) for path in prefix.rglob("*") if path.is_file()]

    for kind in ("webgpu", "cuda13"):
        call(
            *(sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", wheels),
            *("--platform", "win_amd64", "--python-version", PYTHONS["win-64"]),
            *resolved("win-64", Build("win-64", kind, training=True).requirements()),
        )
    for wheel in wheels.iterdir():
        with zipfile.ZipFile(wheel) as archive:
            paths += [Path(prefix.name, "Lib/site-packages", name) for name in archive.namelist()]
        wheel.unlink()
    compiled = [
        path.parent / "__pycache__" / f"{path.stem}.cpython-3NN.pyc"
        for path in paths
        if path.suffix == ".py"
    ]
    full = [WINDOWS_HOME / path for path in paths + compiled]
    longest = max(full, key=lambda path: len(str(path)))
    print(f"The longest of {len(full)} paths has {len(str(longest))} characters: {longest}")
    assert any("torch" in path.parts for path in full) and len(str(longest)) < MAX_PATH
    assert max(len(str(path.parent)) for path in full) < MAX_FOLDER_PATH
