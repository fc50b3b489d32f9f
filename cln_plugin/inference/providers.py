"""The ways to reach a GPU: CUDA for NVIDIA's, and WebGPU for any."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import Any, NamedTuple

import onnxruntime
from onnxruntime import InferenceSession

from ..core.errors import DeviceError
from . import adapters, devices
from .model_file import ModelFile

CUDA, WEBGPU = "CUDAExecutionProvider", "WebGpuExecutionProvider"
# TF32 is off: it would keep 10 bits of each input.
CUDA_OPTIONS = {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}
# ONNX Runtime's own switch, with which the tests run on a driver that only imitates a GPU.
ALLOW_SOFTWARE = "ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER"
MICROSOFT = 0x1414  # the PCI vendor of Windows' basic and virtual displays


class GpuSession(NamedTuple):
    session: InferenceSession
    adapter: str  # the GPU's own name


class Provider(NamedTuple):
    name: str
    open: Callable[[ModelFile], GpuSession]


def installed() -> list[Provider]:
    """In order of preference. Nothing is loaded yet."""
    found = []
    if CUDA in onnxruntime.get_available_providers():
        found.append(Provider("CUDA", _open_on_cuda))
    if find_spec("onnxruntime_ep_webgpu"):
        found.append(Provider("WebGPU", _open_on_webgpu))
    return found


def _open_on_cuda(model: ModelFile) -> GpuSession:
    providers = [(CUDA, CUDA_OPTIONS), devices.CPU]
    with _native_log() as log:
        if hasattr(onnxruntime, "preload_dlls"):
            onnxruntime.preload_dlls()
        session = devices.open_session(model, devices.session_options(), providers)
    # A provider that cannot load is dropped with no more than a line in the log.
    if session.get_providers()[0] != CUDA:
        raise DeviceError(devices.gist("".join(log)))
    session.disable_fallback()
    return GpuSession(session, adapters.cuda_adapter())


def _open_on_webgpu(model: ModelFile) -> GpuSession:
    device, adapter = _webgpu_device()
    options = devices.session_options()
    options.add_provider_for_devices([device], {"powerPreference": "high-performance"})
    session = devices.open_session(model, options, None)
    if session.get_providers()[0] != WEBGPU:
        raise DeviceError("ONNX Runtime left it out")
    session.disable_fallback()
    return GpuSession(session, adapter)


def _webgpu_device() -> tuple[Any, str]:
    """ONNX Runtime's entry for the GPU that WebGPU will choose, and that GPU's name."""
    found = [each for each in _webgpu_devices() if each.device.vendor_id != MICROSOFT]
    if not found:
        raise DeviceError("it finds no graphics card")
    best = min(found, key=lambda each: each.device.metadata.get("DxgiHighPerformanceIndex", "9"))
    if sys.platform != "linux":
        return best, best.device.metadata.get("Description") or best.device.vendor
    # Any display counts as a GPU there, even a virtual machine's, and WebGPU would then settle
    # for Mesa's software driver. The loader's filter is too new to be relied on alone.
    software_allowed = os.environ.get(ALLOW_SOFTWARE) == "1"
    if not software_allowed:
        os.environ.setdefault("VK_LOADER_DRIVERS_DISABLE", "*lvp*,*swiftshader*")
    adapter = adapters.best_vulkan_adapter()
    if adapter is None or (adapter.is_software and not software_allowed):
        raise DeviceError("no graphics card has a Vulkan driver; install the one for yours")
    return best, adapter.name


@cache
def _webgpu_devices() -> list[Any]:
    import onnxruntime_ep_webgpu

    library = onnxruntime_ep_webgpu.get_library_path()
    onnxruntime.register_execution_provider_library("webgpu", library)
    return [each for each in onnxruntime.get_ep_devices() if each.ep_name == WEBGPU]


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
