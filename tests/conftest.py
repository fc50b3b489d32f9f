import os
import runpy
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
runpy.run_path(str(Path(__file__).parent.parent / "launch.py"))["load_package"]()

# These need lavapipe or a real GPU, so they are asked for by name. They never skip.
collect_ignore_glob = ["*/test_webgpu.py", "*/test_gpu_training.py"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("CLN_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("CLN_PYTHON", raising=False)
    return tmp_path / "home"
