"""Read a model file, which may have come from a stranger."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from ..core.errors import ModelError
from ..formats import bundled

MAX_MODEL_BYTES = 256 * 2**20
CURE = "Choose a model that was made with this plugin."


class ModelFile(NamedTuple):
    name: str
    content: bytes
    bundled: bool


def read_model(path: Path) -> ModelFile:
    try:
        with path.open("rb") as file:
            content = file.read(min(path.stat().st_size, MAX_MODEL_BYTES) + 1)
    except OSError as error:
        raise ModelError(
            f"Cannot read the model {path}: {error.strerror}. Choose an .onnx file."
        ) from error
    if len(content) > MAX_MODEL_BYTES:
        raise ModelError(
            f"{path.name} is over {MAX_MODEL_BYTES >> 20} MiB, the limit for a model. {CURE}"
        )
    model = ModelFile(path.name, content, path.parent in (bundled.FOLDER, bundled.TEACHERS))
    if not model.bundled:
        _vet(model)
    return model


def _vet(model: ModelFile) -> None:
    """Let through only arithmetic: no loops, no operators of its own, no data in other files."""
    import onnx  # here, because it would double the time that a small raster takes
    from google.protobuf.message import DecodeError

    try:
        parsed = onnx.load_model_from_string(model.content)
        graph = parsed.graph
        attributes = [attribute for node in graph.node for attribute in node.attribute]
        tensors = [
            *graph.initializer,
            *(tensor for a in attributes for tensor in (a.t, *a.tensors)),
        ]
        faults = {
            "keeps data in other files": any(t.external_data or t.data_location for t in tensors),
            "has loops or branches": any(a.HasField("g") or a.graphs for a in attributes),
            "has operators of its own": parsed.functions or any(node.domain for node in graph.node),
            "has sparse tensors": graph.sparse_initializer
            or any(a.HasField("sparse_tensor") or a.sparse_tensors for a in attributes),
        }
        for fault, found in faults.items():
            if found:
                raise ModelError(f"{model.name} {fault}, which a model may not. {CURE}")
        onnx.checker.check_model(parsed)
    except (DecodeError, ValueError, onnx.checker.ValidationError) as error:
        raise ModelError(
            f"{model.name} is damaged, or is not an ONNX model. Copy or train it again."
        ) from error
