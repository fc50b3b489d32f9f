"""The real WebGPU provider. `make test-gpu` runs these on lavapipe, which only the last needs."""

import json
from pathlib import Path

import numpy as np
import pytest
from cln_superres.benchmarks.device import check_method
from cln_superres.benchmarks.device_cases import CASES
from cln_superres.cln_plugin.core.about import ROOT
from cln_superres.cln_plugin.core.errors import DeviceError
from cln_superres.cln_plugin.formats.bundled import SENTINEL2_MODEL, bundled_model
from cln_superres.cln_plugin.inference import adapters, automatic, devices, gpu, networks, providers
from cln_superres.cln_plugin.inference.cpu import cpu_model
from cln_superres.cln_plugin.inference.upscaler import Upscaler
from cln_superres.training.networks import build_network
from cln_superres.training.networks.export import export
from ground import Log, ground

ADAPTER = adapters.best_vulkan_adapter().name
ON_WEBGPU = f"Running on the GPU (WebGPU, {ADAPTER})"


def inputs_for(path, height, width):
    """Ground of its own in each channel, and any numbers that the network wants of the scene."""
    model = cpu_model(path)
    image, *others = devices.open_on_cpu(model.file, 1).get_inputs()
    both = 2 * model.card.margin
    pixels = np.stack([ground(height + both, width + both, seed) for seed in range(image.shape[1])])
    if len(pixels) > 1:  # a stack may have to be standardised
        pixels = (pixels - 300) / 5
    scene = np.full(others[0].shape, 0.4, "f4") if others else None
    if model.card.tiling == "scene":
        scene = model.measure(pixels[0])
    return pixels, np.ones((height, width), bool), scene


def assert_agrees(path, *inputs, tile_size=16, batch=2):
    log = Log()
    found = Upscaler(path, "gpu", tile_size, batch, log).upscale(*inputs)
    expected = Upscaler(path, "cpu", 256, 1, Log()).upscale(*inputs)
    assert ON_WEBGPU in log.text
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4 * inputs[0].std() + 1e-4)


@pytest.mark.parametrize("path", sorted((ROOT / "models").glob("*.onnx")), ids=lambda p: p.stem)
def test_each_bundled_network_agrees_and_leaves_the_cpu_no_image(path, tmp_path, monkeypatch):
    inputs, usual_options = inputs_for(path, 17, 37), devices.session_options

    def profiled():
        options = usual_options()
        options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "profile")
        return options

    gpu._session.cache_clear()
    monkeypatch.setattr(devices, "session_options", profiled)
    assert_agrees(path, *inputs)
    session = gpu._session(providers.installed()[-1], cpu_model(path).file).session
    events = json.loads(Path(session.end_profiling()).read_text())
    nodes = [event["args"] for event in events if event["cat"] == "Node"]
    assert {node["provider"] for node in nodes if "Conv" in node["op_name"]} == {providers.WEBGPU}
    # It may work out shapes, which are a few numbers each.
    assert not [n for n in nodes if n["provider"] == devices.CPU and int(n["output_size"]) > 256]


def test_batches_of_which_the_last_is_not_full():
    path = bundled_model("thermal", 3)
    pixels, wanted, _ = inputs_for(path, 51, 55)
    assert_agrees(path, pixels[0], wanted, batch=4)


def test_a_network_that_takes_statistics_of_the_scene(tmp_path):
    path = tmp_path / "paper.onnx"
    path.write_bytes(export(build_network("paper_cbam", 2), "paper"))
    pixels, sample = ground(8)[None, None], ground(12)
    model = cpu_model(path)
    feed = {"coarse": pixels, "scene": model.measure(sample)}
    found = providers.installed()[-1].open(model.file).session.run(["fine"], feed)
    expected = devices.open_on_cpu(model.file, 1).run(["fine"], feed)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-3)


def test_saturated_guides_do_not_pass_for_a_faulty_gpu():
    pixels, wanted, scene = inputs_for(SENTINEL2_MODEL, 16, 16)
    pixels[6:] = np.minimum(pixels[6], -0.6)
    log = Log()
    Upscaler(SENTINEL2_MODEL, "gpu", 16, 1, log).upscale(pixels, wanted, scene)
    assert ON_WEBGPU in log.text


@pytest.mark.parametrize("name", CASES)
def test_each_method_agrees_in_the_benchmark(name, capsys, monkeypatch):
    monkeypatch.setattr(networks, "MAX_BATCH", 2)
    assert check_method(name, "gpu", 36, seconds=0)
    assert ON_WEBGPU in capsys.readouterr().out


@pytest.mark.parametrize(("worthwhile", "device"), [(0, "GPU"), (np.inf, "CPU")])
def test_auto_tries_it_beside_the_cpu_and_gives_the_same(monkeypatch, worthwhile, device):
    monkeypatch.setattr(automatic, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(automatic, "WORTHWHILE", worthwhile)
    path, log = bundled_model("thermal", 3), Log()
    upscaler, inputs = Upscaler(path, "auto", 16, 2, log), inputs_for(path, 17, 37)
    first = upscaler.upscale(*inputs)
    automatic._TRIALS.submit(int).result()
    np.testing.assert_allclose(upscaler.upscale(*inputs), first, rtol=0, atol=1e-3)
    assert upscaler.device.startswith(device) and ADAPTER in log.text


@pytest.mark.parametrize("filtered", [True, False])
def test_users_never_get_the_software_driver(monkeypatch, filtered):
    assert providers._webgpu_devices()  # as with a virtual machine's display
    gpu._session.cache_clear()
    monkeypatch.delenv(providers.ALLOW_SOFTWARE)
    monkeypatch.setenv("VK_LOADER_DRIVERS_DISABLE", "as an old loader does, filter nothing")
    if filtered:
        monkeypatch.delenv("VK_LOADER_DRIVERS_DISABLE")
    with pytest.raises(DeviceError, match="no graphics card has a Vulkan driver"):
        Upscaler(bundled_model("thermal", 3), "gpu", 16, 1, Log())
    assert (adapters.best_vulkan_adapter() is None) == filtered
