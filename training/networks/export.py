"""A network as one ONNX file with its card, and a bundled file as a network again."""

from __future__ import annotations

import hashlib
import io
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import numpy_helper

from ...cln_plugin.formats.bundled import bundled_model, undistilled
from ...cln_plugin.formats.model_card import METADATA_KEY, SCENE_INPUT, SCENE_OUTPUT, ModelCard
from . import Network, build_network

# ONNX Runtime 1.19, the last for Python 3.9, reads this.
OPSET = 17


def export(network: Network, name: str, **about: Any) -> bytes:
    """The model file. `about` holds the card's fields that a network does not know of itself."""
    portable = build_network(network.name, network.scale)
    portable.load_state_dict(network.state_dict())
    model = _graph(portable)
    weights = b"".join(value.numpy().tobytes() for value in portable.state_dict().values())
    card = ModelCard(
        name=_card_name(name),
        version=hashlib.sha256(weights).hexdigest()[:8],
        scale=network.scale,
        margin=network.margin,
        network=network.name,
        tiling="scene" if network.scene_statistics else "local",
        **about,
    )
    onnx.helper.set_model_props(model, {METADATA_KEY: card.to_json()})
    return bytes(model.SerializeToString())


def renamed(path: Path, name: str) -> bytes:
    """A bundled model as the outcome of a run that left its weights as they were."""
    model = onnx.load(path, load_external_data=False)
    training = {"start": path.stem, "steps": 0, "share": 0}
    card = replace(_card_of(model), name=_card_name(name), training=training)
    onnx.helper.set_model_props(model, {METADATA_KEY: card.to_json()})
    return bytes(model.SerializeToString())


def bundled_network(spectrum: str, scale: int) -> Network:
    return network_in(bundled_model(spectrum, scale))


def starting_network(spectrum: str, scale: int) -> Network:
    """Never a distilled one, which has too little room to learn another sensor."""
    return network_in(undistilled(bundled_model(spectrum, scale)))


def network_in(path: Path) -> Network:
    card = _card_of(onnx.load(path, load_external_data=False))
    network = build_network(card.network, card.scale)
    load_weights(network, path)
    return network


def load_weights(network: Network, path: Path) -> None:
    stored = {
        tensor.name: tensor
        for tensor in onnx.load(path, load_external_data=False).graph.initializer
    }
    network.load_state_dict(
        {name: torch.tensor(numpy_helper.to_array(stored[name])) for name in network.state_dict()}
    )


def _card_of(model: onnx.ModelProto) -> ModelCard:
    return ModelCard.from_json(
        {each.key: each.value for each in model.metadata_props}[METADATA_KEY]
    )


def _card_name(name: str) -> str:
    return "".join(filter(str.isprintable, name))[:255]


def _graph(network: Network) -> onnx.ModelProto:
    example = {"coarse": torch.rand(1, network.input_channels, 8, 8)}
    axes = {
        "coarse": {0: "batch", 2: "height", 3: "width"},
        "fine": {0: "batch", 2: "fine_height", 3: "fine_width"},
    }
    unmeasured = np.full(network.scene_statistics, np.nan, np.float32)
    if network.scene_statistics:
        example[SCENE_INPUT] = torch.from_numpy(unmeasured)
        axes[SCENE_OUTPUT] = {0: "batch"}
    if network.fitted_numbers:
        example[SCENE_INPUT] = torch.ones(network.fitted_numbers)
    file = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but the newer one takes seconds and writes local paths.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.in_any_units(),
            tuple(example.values()),
            file,  # type: ignore[arg-type]
            input_names=list(example),
            output_names=list(axes)[1:],
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    # Weights that were folded into others stay in the file, so that training can go on from it.
    for name in network.folded:
        model.graph.initializer.append(
            numpy_helper.from_array(network.state_dict()[name].numpy(), name)
        )
        # ONNX Runtime warns of a weight that no node reads.
        model.graph.node.insert(0, onnx.helper.make_node("Identity", [name], [f"{name}.kept"]))
    if network.scene_statistics:  # an initializer makes the input optional
        model.graph.initializer.append(numpy_helper.from_array(unmeasured, SCENE_INPUT))
    return model
