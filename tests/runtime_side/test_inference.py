"""Tiles on the CPU, and models from strangers."""

import resource

import numpy as np
import onnx
import pytest
from cln_superres.cln_plugin.core.errors import ModelError
from cln_superres.cln_plugin.formats.bundled import bundled_model
from cln_superres.cln_plugin.inference.upscaler import Upscaler
from ground import Log, ground
from onnx import helper, numpy_helper

MODEL = bundled_model("general", 3)
PIXELS, WANTED = ground(120, 170), np.ones((100, 150), bool)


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
