"""Each way of installing runs the main job from outside the checkout."""

import configparser
import json
import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from cln_superres.cln_plugin.core.about import ROOT
from cln_superres.tools.package import build_zip
from rasters import read, run


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def models_in(package):
    return {path.relative_to(package) for path in (package / "models").rglob("*.onnx")}


@pytest.fixture(scope="module")
def unzipped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zip")
    archive = build_zip(folder)
    assert archive.stat().st_size < 25_000_000
    with zipfile.ZipFile(archive) as file:
        file.extractall(folder / "plugins")
    return folder / "plugins"


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository of the files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("plugins") / "qgis-closed-loop"
    git = [
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.org",
        "--git-dir",
        folder.with_name("origin"),
    ]
    call("git", "init", "--bare", git[-1])
    call(*git, "--work-tree", ROOT, "add", "-A")
    call(*git, "--work-tree", ROOT, "commit", "-m", "All")
    call("git", "clone", git[-1], folder)
    return folder


def test_the_zip_meets_the_repositorys_rules(unzipped):
    (plugin,) = unzipped.iterdir()
    assert plugin.name.isidentifier() and "GNU GENERAL PUBLIC" in (plugin / "LICENSE").read_text()
    metadata = configparser.ConfigParser()
    metadata.read(plugin / "metadata.txt")
    assert {
        "name",
        "qgisminimumversion",
        "description",
        "about",
        "version",
        "author",
        "email",
    } <= set(metadata["general"])
    assert (plugin / metadata["general"]["icon"]).exists()
    assert models_in(plugin) == models_in(ROOT)
    files = [path.relative_to(plugin) for path in plugin.rglob("*") if path.is_file()]
    assert not [
        path
        for path in files
        if path.suffix in (".sh", ".so", ".exe", ".pyc")
        or "test" in str(path)
        or "/." in f"/{path}"
    ]


def test_the_zip_passes_the_repositorys_scanners(unzipped):
    call(sys.executable, "-m", "bandit", "-q", "-r", unzipped)
    assert (
        json.loads(
            call(
                sys.executable,
                "-m",
                "detect_secrets",
                "scan",
                "--all-files",
                "--no-verify",
                ".",
                cwd=unzipped,
            )
        )["results"]
        == {}
    )


def test_the_zip(unzipped, scene, qgis_process_for):
    qgis_process_for(unzipped, "cln_superres").run(
        "cln:superresolve", INPUT=scene, OUTPUT=scene.with_name("out.tif")
    )
    np.testing.assert_array_equal(read(scene.with_name("out.tif")).values, run(scene).values)


def test_a_clone_under_any_name(clone, scene, qgis_process_for):
    qgis_process_for(clone.parent, clone.name).run(
        "cln:superresolve", INPUT=scene, OUTPUT=scene.with_name("out.tif")
    )
    np.testing.assert_array_equal(read(scene.with_name("out.tif")).values, run(scene).values)


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_pip(tmp_path, clone, scene, way):
    pip, source = [sys.executable, "-m", "pip"], f"git+{clone.as_uri()}"
    if way == "wheel":
        (clone / ".dev").mkdir()
        (clone / ".dev" / "models").symlink_to(clone / "models")  # as `make plugin` links it
        call(*pip, "wheel", "--no-deps", "-w", tmp_path, clone)
        (source,) = tmp_path.glob("*.whl")
    call(*pip, "install", "--no-deps", "--target", tmp_path / "site", source)
    assert {path.name for path in (tmp_path / "site").iterdir() if path.suffix != ".dist-info"} == {
        "bin",
        "cln_superres",
    }
    assert models_in(tmp_path / "site" / "cln_superres") == models_in(ROOT)
    (tmp_path / "site" / "qgis.py").write_text("raise ImportError('there is no QGIS here')")
    options = {"env": {**os.environ, "PYTHONPATH": str(tmp_path / "site")}, "cwd": tmp_path}
    call(
        tmp_path / "site/bin/cln",
        "superresolve",
        scene,
        "command.tif",
        "--scale",
        "2",
        "--extent",
        "0",
        "0",
        "500300",
        "5e6",
        **options,
    )
    np.testing.assert_array_equal(
        read(tmp_path / "command.tif").values, run(scene, scale=2).values[:, :20]
    )
    script = "from cln_superres.api import *; superresolve(SuperResolveOptions('scene.tif', 'function.tif'))"
    call(sys.executable, "-c", script, **options)
    np.testing.assert_array_equal(read(tmp_path / "function.tif").values, run(scene).values)


def test_a_translation_is_used(tmp_path, unzipped):
    script = """
import sys
from qgis.core import QgsApplication
loaded_by_qgis = set(sys.modules)
from cln_superres.cln_plugin.qgis_app import look, provider
look.TRANSLATIONS = sys.argv[1]
look._catalogue.cache_clear()
algorithm = provider.SuperResolveAlgorithm().create()
print(algorithm.displayName(), algorithm.parameterDefinition("SCALE").description())
print(bool({"numpy", "osgeo"} & (set(sys.modules) - loaded_by_qgis)))
"""
    folder = tmp_path / "de" / "LC_MESSAGES"
    folder.mkdir(parents=True)
    sources = unzipped.glob("*/cln_plugin/**/*.py")
    keywords = ("--keyword=tr", "--keyword=N_")
    translated = call("xgettext", "--from-code=UTF-8", *keywords, "-o", "-", *sources)
    translated = translated.replace("CHARSET", "UTF-8")
    for english, german in {"Super-resolve raster": "Raster verfeinern", "Scale": "Faktor"}.items():
        translated = translated.replace(
            f'"{english}"\nmsgstr ""', f'"{english}"\nmsgstr "{german}"'
        )
    call("msgfmt", "-o", folder / "cln.mo", "-", input=translated)
    variables = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join([str(unzipped), *sys.path[1:]]),
        "LC_ALL": "de_DE.UTF-8",
    }
    # Loading the provider must not import the jobs, which would slow QGIS's start.
    assert (
        call(sys.executable, "-B", "-c", script, tmp_path, env=variables).strip()
        == "Raster verfeinern Faktor\nFalse"
    )
