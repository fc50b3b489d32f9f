import json
import os
import subprocess

import pytest
from cln_superres.benchmarks.commands import qgis_command
from cln_superres.cln_plugin.core.about import ROOT
from cln_superres.cln_plugin.numerics.resampling import degrade
from ground import ground
from rasters import with_pixel, write


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call():
    """A warm child serves only the environment that it started in, and this differs in each test."""
    del os.environ["PYTEST_CURRENT_TEST"]


@pytest.fixture
def scene(tmp_path):
    return write(tmp_path / "scene.tif", ground(50, 70))


@pytest.fixture
def pair(tmp_path):
    """A coarse raster in kelvin, and a fine one of the same ground in other units."""
    truth = ground(300)
    return (
        write(tmp_path / "coarse.tif", degrade(truth, 3), with_pixel(90)),
        write(tmp_path / "fine.tif", truth * 10 - 500),
    )


class QgisProcess:
    def __init__(self, folder, plugins):
        self.program = os.environ.get("QGIS_PROCESS", "qgis_process")
        self.environment = {
            **os.environ,
            "QT_QPA_PLATFORM": "offscreen",
            "QGIS_CUSTOM_CONFIG_PATH": str(folder / "profile"),
            "QGIS_PLUGINPATH": str(plugins),
        }
        self.folder = folder

    command = staticmethod(qgis_command)

    def call(self, command, **variables):
        environment = {**self.environment, **variables}
        return subprocess.run(
            command, env=environment, cwd=self.folder, capture_output=True, text=True
        )

    def enable(self, name):
        done = self.call([self.program, "plugins", "enable", name])
        assert done.returncode == 0, done.stderr
        return self

    def run(self, algorithm, **parameters):
        done = self.call(self.command(algorithm, **parameters))
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout[done.stdout.index("{") :])["results"]

    def refusal(self, algorithm, variables=None, **parameters):
        done = self.call(self.command(algorithm, **parameters), **variables or {})
        assert done.returncode != 0
        assert "Traceback" not in done.stdout + done.stderr
        return done.stdout + done.stderr


@pytest.fixture(scope="session")
def qgis_process(tmp_path_factory):
    folder = tmp_path_factory.mktemp("qgis_process")
    (folder / "plugins").mkdir()
    (folder / "plugins" / "any_name").symlink_to(ROOT)
    return QgisProcess(folder, folder / "plugins").enable("any_name")


@pytest.fixture
def qgis_process_for(tmp_path):
    return lambda plugins, name: QgisProcess(tmp_path, plugins).enable(name)
