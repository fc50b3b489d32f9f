"""Super-resolve raster on the real WebGPU provider, on lavapipe. `make test-gpu` runs these."""

import numpy as np
import pytest
from cln_superres.cln_plugin.core.errors import Cancelled
from ground import Log, ground
from rasters import read, run, write

ON_LAVAPIPE = "Running on the GPU (WebGPU, llvmpipe"


def test_a_stack_through_processing(tmp_path, qgis_process):
    stack = np.stack([ground(90, 100, seed) for seed in range(3)])
    stack[1, 20:30, 40:60] = np.nan
    source, output = write(tmp_path / "stack.tif", stack), tmp_path / "gpu.tif"
    done = qgis_process.call(
        qgis_process.command(
            "cln:superresolve", INPUT=source, OUTPUT=output, DEVICE="gpu", TILE_SIZE=16
        )
    )
    assert done.returncode == 0 and ON_LAVAPIPE in done.stdout, done.stdout + done.stderr
    assert "Running on the CPU" not in done.stdout
    expected = run(source, device="cpu").values
    np.testing.assert_allclose(read(output).values, expected, rtol=0, atol=1e-3)


def test_a_cancel_leaves_nothing_and_the_next_run_has_the_gpu(tmp_path, scene):
    # The first chunk is nearly empty, so the cancel finds the GPU at work on the others.
    values = np.tile(ground(300), (4, 4))
    values[:600, :600] = np.nan
    values[5, 5] = 300
    large, log = write(tmp_path / "large.tif", values), Log()
    before = set(tmp_path.iterdir())
    with pytest.raises(Cancelled):
        run(large, log=Log(lambda log: ON_LAVAPIPE in log.text), device="gpu", tile_size=16)
    assert set(tmp_path.iterdir()) == before
    found = run(scene, log=log, device="gpu", tile_size=16).values
    np.testing.assert_allclose(found, run(scene, device="cpu").values, rtol=0, atol=1e-3)
    assert ON_LAVAPIPE in log.text


def test_auto_leaves_a_chip_on_the_cpu(scene):
    log = Log()
    run(scene, log=log)
    assert "Running on the CPU." in log.lines and "GPU" not in log.text
