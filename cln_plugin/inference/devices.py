"""ONNX Runtime's sessions and its errors, as every device needs them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache

import onnxruntime
from onnxruntime import InferenceSession

from .model_file import ModelFile

CPU = "CPUExecutionProvider"
MAX_WORKING_BYTES = 4 * 2**30


def open_on_cpu(model: ModelFile, threads: int) -> InferenceSession:
    options = session_options()
    options.intra_op_num_threads = threads
    if not model.bundled:
        _limit_memory()
        options.add_session_config_entry("session.use_env_allocators", "1")
    return open_session(model, options, [CPU])


def gist(report: str) -> str:
    """The cause in one of ONNX Runtime's reports, without its colours and source lines."""
    plain = re.sub(r"\x1b\[[\d;]*m", "", report)
    cause = re.search(r"(?:with error: |was false\. (?=\w)|(?=CUDA failure))([^;\n]+)", plain)
    if cause:
        return cause[1].strip()
    return plain.strip().rpartition(" : ")[2][:300] or "it gave no reason"


def session_options() -> onnxruntime.SessionOptions:
    onnxruntime.disable_telemetry_events()
    return onnxruntime.SessionOptions()


def open_session(
    model: ModelFile, options: onnxruntime.SessionOptions, providers: Sequence[object] | None
) -> InferenceSession:
    # Folding constants would let a stranger's model allocate outside the limit, as it loads.
    disabled = [] if model.bundled else ["ConstantFolding"]
    return InferenceSession(
        model.content, options, providers, enable_fallback=0, disabled_optimizers=disabled
    )


@cache
def _limit_memory() -> None:
    memory = onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    )
    onnxruntime.create_and_register_allocator(
        memory, onnxruntime.OrtArenaCfg(MAX_WORKING_BYTES, 1, -1, -1)
    )
