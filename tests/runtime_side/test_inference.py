"""The choice of device, with a stand-in for the GPU; and models from strangers."""

import resource

import numpy as np
import onnx
import pytest
from cln_superres.cln_plugin.core.errors import DeviceError, ModelError
from cln_superres.cln_plugin.formats.bundled import bundled_model
from cln_superres.cln_plugin.inference import devices
from cln_superres.cln_plugin.inference.upscaler import Upscaler
from ground import Log, ground
from onnx import helper, numpy_helper

MODEL = bundled_model("general", 3)
PIXELS, WANTED = ground(120, 170), np.ones((100, 150), bool)


class SmallGpu:
    """Runs on the CPU, and fails as CUDA does when a batch is too large."""

    def __init__(self, model, room, failure):
        self._session, self._room, self._failure = devices.open_on_cpu(model, 1), room, failure
        self.shapes = []

    def __getattr__(self, name):
        return getattr(self._session, name)

    def run(self, outputs, feed):
        if feed["coarse"].size > self._room:
            raise RuntimeError(f"[ONNXRuntimeError] : 6 : RUNTIME_EXCEPTION : {self._failure}")
        self.shapes.append(feed["coarse"].shape)
        return self._session.run(outputs, feed)


def on_gpu(
    monkeypatch, device, room, failure="Failed to allocate memory for requested buffer of size 1"
):
    monkeypatch.setattr(
        devices, "open_on_gpu", lambda model: (SmallGpu(model, room, failure), "CUDA")
    )
    log = Log()
    upscaler = Upscaler(MODEL, device, 64, 4, log)
    gpu = upscaler._gpu._session
    expected = Upscaler(MODEL, "cpu", 256, 1, Log()).upscale(PIXELS, WANTED)
    np.testing.assert_array_equal(upscaler.upscale(PIXELS, WANTED), expected)
    return upscaler.device, set(gpu.shapes), log.text


@pytest.mark.parametrize(
    ("room", "shape"), [(10**6, (4, 1, 88, 88)), (20000, (2, 1, 88, 88)), (4000, (1, 1, 56, 56))]
)
def test_out_of_memory_it_goes_on_with_less_in_one_shape(monkeypatch, room, shape):
    device, shapes, log = on_gpu(monkeypatch, "gpu", room)
    assert (device, shapes) == ("GPU (CUDA)", {shape})
    assert ("ran out of memory" in log) == (shape[0] < 4)


@pytest.mark.parametrize(
    ("failure", "reason"),
    [
        ("CUDA failure 2: out of memory", "too little free memory"),
        ("CUDA failure 700: illegal access", "illegal access"),
    ],
)
def test_a_gpu_that_cannot_do_it(monkeypatch, failure, reason):
    device, _, log = on_gpu(monkeypatch, "auto", 0, failure)
    assert device == "CPU" and reason in log
    with pytest.raises(DeviceError, match=reason):
        on_gpu(monkeypatch, "gpu", 0, failure)


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_providers_are_tried_in_order_and_each_gives_its_reason(monkeypatch):
    monkeypatch.setattr(
        devices.onnxruntime,
        "get_available_providers",
        lambda: [gpu.provider for gpu in devices.GPUS[::-1]],
    )
    with pytest.raises(
        DeviceError, match=r"CUDA did not start .*; DirectML did not start .*; CoreML did not start"
    ):
        Upscaler(MODEL, "gpu", 64, 4, Log())


def test_tiles_with_nothing_wanted_are_not_run():
    wanted = np.zeros_like(WANTED)
    wanted[70, 70] = True
    fine = Upscaler(MODEL, "cpu", 64, 1, Log()).upscale(PIXELS, wanted)
    assert fine[210:213, 210:213].all() and np.count_nonzero(fine) <= 9 * 136 * 45 < fine.size / 2


def external(model):
    tensor = model.graph.initializer[0]
    tensor.ClearField("raw_data")
    tensor.data_location = onnx.TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="secret.txt")


def looping(model):
    model.graph.node.append(
        helper.make_node("Loop", ["", ""], ["never"], body=helper.make_graph([], "body", [], []))
    )


def custom(model):
    model.graph.node[-1].domain = "com.example"


def no_card(model):
    del model.metadata_props[:]


def lying_card(model):
    model.metadata_props[0].value = model.metadata_props[0].value.replace(
        '"scale": 3', '"scale": 2'
    )


def boastful(model):
    model.graph.initializer[0].dims[0] = 2**33


def then(*nodes, **constants):
    def edit(model):
        model.graph.node[-1].output[0] = "honest"
        model.graph.initializer.extend(
            numpy_helper.from_array(value, name) for name, value in constants.items()
        )
        model.graph.node.extend(helper.make_node(*node) for node in nodes)

    return edit


greedy = then(
    ("ConstantOfShape", ["size"], ["heap"]),
    ("ReduceSum", ["heap"], ["sum"]),
    ("Add", ["honest", "sum"], ["fine"]),
    size=np.array([2**31]),
)
not_numbers = then(("Div", ["honest", "zero"], ["fine"]), zero=np.float32(0))


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (external, "other files"),
        (looping, "loops"),
        (custom, "operators of its own"),
        (no_card, "no model card"),
        (lying_card, "does not enlarge"),
        (boastful, "again"),
        (greedy, "failed on a tile"),
        (not_numbers, "not numbers"),
    ],
)
def test_a_strangers_model(tmp_path, edit, words):
    model = onnx.load(MODEL)
    edit(model)
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    with pytest.raises(ModelError, match=words):
        Upscaler(tmp_path / "model.onnx", "cpu", 256, 1, Log()).upscale(PIXELS, WANTED)
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 2**20
