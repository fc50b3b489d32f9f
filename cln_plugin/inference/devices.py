"""Open a model on the best device that really works, and say which that is."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

import onnxruntime
from onnxruntime import InferenceSession

from ..core.errors import DeviceError
from .model_file import ModelFile

CPU = "CPUExecutionProvider"
MAX_WORKING_BYTES = 4 * 2**30
GPU_CURE = (
    "Run 'Install runtime' (cln:setup) on a machine with a GPU and its driver, or choose the CPU."
)


class Gpu(NamedTuple):
    name: str
    provider: str
    options: dict[str, str]


# In order of preference. TF32 is off: it would keep 10 bits of each input.
GPUS = (
    Gpu("CUDA", "CUDAExecutionProvider", {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}),
    Gpu("DirectML", "DmlExecutionProvider", {}),
    Gpu(
        "CoreML",
        "CoreMLExecutionProvider",
        {"ModelFormat": "MLProgram", "MLComputeUnits": "CPUAndGPU"},
    ),
)


def open_on_cpu(model: ModelFile, threads: int) -> InferenceSession:
    options = _session_options()
    options.intra_op_num_threads = threads
    if not model.bundled:
        _limit_memory()
        options.add_session_config_entry("session.use_env_allocators", "1")
    return _session(model, options, [CPU])


def open_on_gpu(model: ModelFile) -> tuple[InferenceSession, str]:
    """A session and its provider's name. Raises DeviceError with each provider's reason."""
    reasons = []
    for gpu in GPUS:
        if gpu.provider in onnxruntime.get_available_providers():
            try:
                return _open_with(gpu, model), gpu.name
            except DeviceError as error:
                reasons.append(f"{gpu.name} did not start ({error})")
    raise DeviceError("; ".join(reasons) or "this runtime has the CPU build of ONNX Runtime")


def is_out_of_memory(error: Exception) -> bool:
    signs = "out of memory|failed to allocate|alloc_failed|bad.alloc|8007000e|available memory of"
    return isinstance(error, MemoryError) or bool(re.search(signs, str(error), re.IGNORECASE))


def gist(report: str) -> str:
    """The cause in one of ONNX Runtime's reports, without its colours and source lines."""
    plain = re.sub(r"\x1b\[[\d;]*m", "", report)
    cause = re.search(r"(?:with error: |(?=CUDA failure))([^;\n]+)", plain)
    if cause:
        return cause[1].strip()
    return plain.strip().rpartition(" : ")[2][:300] or "it gave no reason"


def _open_with(gpu: Gpu, model: ModelFile) -> InferenceSession:
    options = _session_options()
    options.enable_mem_pattern = gpu.name != "DirectML"  # which does not support it
    with _native_log() as log:
        try:
            if gpu.name == "CUDA" and hasattr(onnxruntime, "preload_dlls"):
                onnxruntime.preload_dlls()
            providers = [(gpu.provider, gpu.options), CPU]
            session = _session(model, options, providers)
        except Exception as error:  # ONNX Runtime's errors have no base class of their own
            raise DeviceError(gist(str(error))) from error
    # A provider that cannot load is dropped with no more than a line in the log.
    if session.get_providers()[0] != gpu.provider:
        raise DeviceError(gist("".join(log)))
    session.disable_fallback()
    return session


def _session_options() -> onnxruntime.SessionOptions:
    onnxruntime.disable_telemetry_events()
    return onnxruntime.SessionOptions()


def _session(
    model: ModelFile, options: onnxruntime.SessionOptions, providers: Sequence[object]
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


@contextmanager
def _native_log() -> Iterator[list[str]]:
    """Collects what C++ code prints to standard error."""
    log: list[str] = []
    original = os.dup(2)
    with tempfile.TemporaryFile() as capture:
        os.dup2(capture.fileno(), 2)
        try:
            yield log
        finally:
            os.dup2(original, 2)
            os.close(original)
            capture.seek(0)
            log.append(capture.read().replace(b"\0", b"").decode(errors="replace"))
