"""Ask the drivers which GPU is there, since ONNX Runtime says so only on Windows."""

from __future__ import annotations

import ctypes
import struct
import sys
from ctypes import byref, c_int, c_uint32, c_void_p
from typing import NamedTuple

from ..core.errors import DeviceError

NAME_BYTES, MOST_ADAPTERS = 256, 32
# Vulkan's VkPhysicalDeviceType, in the order that WebGPU prefers for high performance.
DISCRETE, INTEGRATED, VIRTUAL, OTHER, SOFTWARE = PREFERRED = (2, 1, 3, 0, 4)
# VkInstanceCreateInfo with nothing set but its type.
INSTANCE_INFO = struct.pack("i60x", 1)
# VkPhysicalDeviceProperties: the type and the name follow four numbers. The rest is room to spare.
PROPERTIES = struct.Struct(f"16xi{NAME_BYTES}s2048x")


class Adapter(NamedTuple):
    kind: int
    name: str

    @property
    def is_software(self) -> bool:
        return self.kind == SOFTWARE


def best_vulkan_adapter() -> Adapter | None:
    try:
        vulkan = ctypes.CDLL("libvulkan.so.1")
    except OSError as error:
        raise DeviceError("the system lacks libvulkan.so.1; install its Vulkan packages") from error
    instance, count = c_void_p(), c_uint32(MOST_ADAPTERS)
    handles, found = (c_void_p * MOST_ADAPTERS)(), []
    if vulkan.vkCreateInstance(INSTANCE_INFO, None, byref(instance)) < 0:
        return None
    if vulkan.vkEnumeratePhysicalDevices(instance, byref(count), handles) >= 0:
        for handle in handles[: count.value]:
            properties = ctypes.create_string_buffer(PROPERTIES.size)
            vulkan.vkGetPhysicalDeviceProperties(c_void_p(handle), properties)
            kind, name = PROPERTIES.unpack(properties.raw)
            found.append(Adapter(kind, name.partition(b"\0")[0].decode(errors="replace")))
    vulkan.vkDestroyInstance(instance, None)
    return min(found, key=lambda adapter: PREFERRED.index(adapter.kind), default=None)


def cuda_adapter() -> str:
    """The name of the first GPU, once CUDA has started on it."""
    driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    device, name = c_int(), ctypes.create_string_buffer(NAME_BYTES)
    driver.cuDeviceGet(byref(device), 0)
    driver.cuDeviceGetName(name, NAME_BYTES, device)
    return name.value.decode(errors="replace") or "NVIDIA"
