"""The choice of device and trust in it, with stand-ins for GPUs that are slow, small or faulty."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from cln_superres.cln_plugin.core.errors import DeviceError
from cln_superres.cln_plugin.formats.bundled import bundled_model
from cln_superres.cln_plugin.inference import automatic, devices, gpu, providers
from cln_superres.cln_plugin.inference.cpu import CpuModel, cpu_model
from cln_superres.cln_plugin.inference.upscaler import Upscaler
from cln_superres.training.trainer import devices as training
from ground import Log, ground

MODEL = bundled_model("nir", 3)  # the one that magnifies rounding most
BOTH_MARGINS = 2 * cpu_model(MODEL).card.margin
PIXELS, WANTED = ground(100 + BOTH_MARGINS, 150 + BOTH_MARGINS), np.ones((100, 150), bool)
EXPECTED = Upscaler(MODEL, "cpu", 256, 1, Log()).upscale(PIXELS, WANTED)


class Clock:
    now = 0.0

    def perf_counter(self):
        return self.now


class StandIn:
    """Runs on the CPU. `fault` may raise an error, or spoil a batch's result in place."""

    def __init__(self, fault=lambda fine: None, seconds=0.01):
        self.fault, self.seconds, self.shapes, self.opened = fault, seconds, [], 0

    def open(self, model):
        self.opened += 1
        self._session = devices.open_on_cpu(model, 1)
        self.get_inputs, self.get_outputs = self._session.get_inputs, self._session.get_outputs
        return providers.GpuSession(self, "Stand-in")

    def run(self, outputs, feed):
        (fine,) = self._session.run(outputs, feed)
        self.fault(fine)
        gpu.time.now += self.seconds
        self.shapes.append(feed["coarse"].shape)
        return [fine]


@pytest.fixture
def install(monkeypatch):
    """By the clocks that the code reads, the CPU takes 0.4 s over PIXELS."""
    monkeypatch.setattr(gpu, "time", Clock())
    monkeypatch.setattr(automatic, "time", Clock())
    real_run = CpuModel.run

    def run(self, image, tile_size):
        automatic.time.now += 0.4 * image.wanted.mean()
        real_run(self, image, tile_size)

    def install(*stand_ins):
        found = list(map(providers.Provider, ("CUDA", "WebGPU"), [s.open for s in stand_ins]))
        monkeypatch.setattr(providers, "installed", found.copy)
        return stand_ins[0]

    monkeypatch.setattr(CpuModel, "run", run)
    return install


def job(device, chunks=1, wait=True):
    """Each chunk must come out right. Returns the last device, and the log."""
    log = Log()
    upscaler = Upscaler(MODEL, device, 64, 4, log)
    for _ in range(chunks):
        np.testing.assert_allclose(upscaler.upscale(PIXELS, WANTED), EXPECTED, rtol=0, atol=1e-4)
        if wait:
            automatic._TRIALS.submit(int).result()
    return upscaler.device, log.text


def failing(message, room=0):
    def fault(fine):
        if fine.size > 9 * room:
            raise RuntimeError(f"[ONNXRuntimeError] : 6 : RUNTIME_EXCEPTION : {message}")

    return fault


def test_a_small_job_never_looks_for_a_gpu(monkeypatch, install):
    monkeypatch.setattr(providers, "installed", lambda: pytest.fail("it looked"))
    for _ in range(4):
        assert job("auto", chunks=3) == ("CPU", "Running on the CPU.")


def test_a_gpu_that_crashed_at_the_install_is_opened_only_on_request(monkeypatch, install):
    stand_in = install(StandIn())
    monkeypatch.setenv("CLN_GPU_CRASHED", "1")
    device, log = job("auto", chunks=5)
    assert device == "CPU" and "driver crashed" in log and not stand_in.opened
    assert job("gpu")[0] == "GPU (CUDA, Stand-in)"


def test_a_long_job_moves_to_a_gpu_that_measures_faster(install):
    stand_in = install(StandIn(seconds=0.05))
    device, log = job("auto", chunks=6)
    assert device == "GPU (CUDA, Stand-in)" and "4.0 times as fast" in log
    assert len(stand_in.shapes) == automatic.TRIAL_RUNS + 2 * 2


def test_a_weak_gpu_gets_nothing_but_its_trial(install):
    stand_in = install(StandIn(seconds=0.19))
    device, log = job("auto", chunks=7)
    assert device == "CPU" and "no faster" in log and len(stand_in.shapes) == automatic.TRIAL_RUNS


def test_a_gpu_that_slows_down_loses_its_work(install):
    stand_in = install(StandIn())
    stand_in.fault = lambda fine: len(stand_in.shapes) == 6 and setattr(stand_in, "seconds", 1)
    job("auto", chunks=14)
    assert 6 < len(stand_in.shapes) <= 6 + gpu.BATCHES_TIMED


def test_a_gpu_that_hangs_in_its_trial_keeps_no_job_waiting(install):
    released = threading.Event()
    stand_in = install(StandIn(lambda fine: released.wait(60)))
    assert job("auto", chunks=6, wait=False)[0] == "CPU" and not stand_in.shapes
    released.set()
    automatic._TRIALS.submit(int).result()


def test_overlapping_work_shares_the_time(install):
    clock = automatic.SharedClock()
    first = clock.read(1)
    automatic.time.now += 1
    second = clock.read(1)
    automatic.time.now += 4
    assert (clock.read(-1) - first, clock.read(-1) - second) == (3, 2)


@pytest.mark.parametrize(("batch", "tile"), [(4, 64), (2, 64), (1, 32)])
def test_out_of_memory_it_goes_on_with_less_and_the_next_job_starts_afresh(install, batch, tile):
    size = tile + gpu.TILE_SLACK + BOTH_MARGINS
    stand_in = install(StandIn(failing("Failed to allocate memory", batch * size**2)))
    device, log = job("gpu")
    assert device == "GPU (CUDA, Stand-in)" and set(stand_in.shapes) == {(batch, 1, size, size)}
    assert ("ran out of memory" in log) == (batch < 4)
    stand_in.fault = lambda fine: None
    assert "memory" not in job("gpu")[1] and stand_in.shapes[-1][0] == 4 and stand_in.opened == 1


def half_precision(fine):
    fine[:] = (fine - 300).astype("f2") + np.float32(300.01)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (failing("CUDA failure 2: out of memory"), "too little free memory"),
        (failing("CUDA failure 209: no kernel image"), "no kernel image"),
        (half_precision, "differ from the CPU's"),
        (lambda fine: fine[3].fill(300), "differ from the CPU's"),
        (lambda fine: fine.fill(np.nan), "not numbers, unlike the CPU's"),
    ],
)
def test_a_faulty_gpu_is_never_trusted(install, fault, reason):
    stand_in = install(StandIn(fault))
    device, log = job("auto", chunks=5)
    assert device == "CPU" and "Using the CPU, because" in log and reason in log
    with pytest.raises(
        DeviceError, match=f"No GPU can be used: CUDA failed on Stand-in .*{reason}"
    ):
        job("gpu")
    stand_in.fault = lambda fine: None
    assert job("gpu")[0] == "GPU (CUDA, Stand-in)"

    install(StandIn(fault), StandIn())
    device, log = job("gpu")
    assert device == "GPU (WebGPU, Stand-in)" and reason in log


@pytest.mark.parametrize("device", ["auto", "gpu"])
def test_a_gpu_that_is_lost_in_the_middle_of_a_job(install, device):
    stand_in = install(StandIn())
    stand_in.fault = lambda fine: len(stand_in.shapes) >= 6 and fine.fill(0)
    if device == "gpu":
        with pytest.raises(DeviceError, match="differ"):
            job(device, chunks=8)
    else:
        last, log = job(device, chunks=8)
        assert last == "CPU" and "Running on the GPU" in log and "differ" in log


def test_chunks_side_by_side_all_move_to_the_next_provider(install):
    first = StandIn()
    first.fault = lambda fine: len(first.shapes) >= 2 and fine.fill(0)
    install(first, StandIn())
    upscaler = Upscaler(MODEL, "gpu", 64, 4, Log())
    with ThreadPoolExecutor(4) as threads:
        for fine in threads.map(lambda _: upscaler.upscale(PIXELS, WANTED), range(8)):
            np.testing.assert_allclose(fine, EXPECTED, rtol=0, atol=1e-4)
    assert upscaler.device == "GPU (WebGPU, Stand-in)"


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_each_real_provider_gives_its_reason(monkeypatch):
    monkeypatch.setattr(providers.onnxruntime, "get_available_providers", lambda: [providers.CUDA])
    monkeypatch.setattr(providers, "find_spec", lambda name: True)
    basic_display = SimpleNamespace(device=SimpleNamespace(vendor_id=providers.MICROSOFT))
    monkeypatch.setattr(providers, "_webgpu_devices", lambda: [basic_display])
    with pytest.raises(DeviceError, match=r"CUDA did not .*; WebGPU did not .*no graphics card"):
        Upscaler(MODEL, "gpu", 64, 4, Log())


def pretend_mps(monkeypatch, available):
    # Cached like the real one, which PyTorch unwraps when it builds its first optimiser.
    monkeypatch.setattr(torch.backends.mps, "is_available", cache(lambda: available))


@pytest.mark.parametrize("name", ["CUDA", "MPS"])
def test_training_leaves_a_gpu_on_which_a_step_fails(monkeypatch, name):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: name == "CUDA")
    pretend_mps(monkeypatch, name == "MPS")
    log, random_state = Log(), torch.get_rng_state()
    assert training.choose_device("auto", log).type == "cpu"
    assert f"a trial step failed on {name}" in log.text
    assert torch.equal(torch.get_rng_state(), random_state)
    with pytest.raises(DeviceError, match=f"No GPU can be used: a trial step failed on {name}"):
        training.choose_device("gpu", Log())


@pytest.mark.parametrize(("error", "chosen"), [(0.001, "mps"), (0.2, "cpu"), (np.nan, "cpu")])
def test_training_takes_a_gpu_only_if_its_gradients_are_right(monkeypatch, error, chosen):
    real_step = training.trial_step

    def step(device):
        output, gradients, weights = real_step(training.CPU)
        return [output, gradients * (1 if device.type == "cpu" else 1 + error), weights]

    pretend_mps(monkeypatch, True)
    monkeypatch.setattr(training, "trial_step", step)
    assert training.choose_device("auto", Log()).type == chosen
