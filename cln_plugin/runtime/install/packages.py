"""Which packages the runtime has on each computer. Their versions are in resources/requirements."""

from __future__ import annotations

import hashlib
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from ...core.about import ROOT
from ...core.errors import SetupError

if TYPE_CHECKING:
    from .nvidia import NvidiaGpu

REQUIREMENTS = ROOT / "resources" / "requirements"
TORCH = "2.16.0"
TORCH_BUILDS = "https://download.pytorch.org/whl/{}/torch/"


class Cuda(NamedTuple):
    oldest_driver: int
    compute_capabilities: tuple[float, float]  # the least and the most that it has kernels for
    onnxruntime: str
    torch: str
    torch_variant: str
    platforms: tuple[str, ...]


# The newest first. CUDA 12 has the last ONNX Runtime and PyTorch that were built for it.
CUDAS = {
    "cuda13": Cuda(
        580, (7.5, float("inf")), "1.32.0", TORCH, "cu132", ("linux-64", "win-64", "linux-aarch64")
    ),
    "cuda12": Cuda(525, (5.0, 9.0), "1.26.0", "2.14.1", "cu126", ("linux-64", "win-64")),
}


class Build(NamedTuple):
    platform: str  # as conda names it
    kind: str  # "cpu", "webgpu" or one of CUDAS
    training: bool

    def requirements(self) -> list[str]:
        """The arguments of `pip install`."""
        cuda = CUDAS.get(self.kind)
        wanted = [f"onnxruntime-gpu[cuda,cudnn]=={cuda.onnxruntime}" if cuda else "onnxruntime"]
        wanted += ["onnxruntime-ep-webgpu"] * (self.kind != "cpu") + _listed("inference")
        wanted += [self.torch(), *_listed("training")] * self.training
        pins = ["pinned"]
        # On Linux, PyTorch's CUDA 12 build pins those libraries itself.
        if cuda and self != Build("linux-64", "cuda12", training=True):
            pins.append(f"pinned-{self.kind}")
        return wanted + [f"--constraint={REQUIREMENTS / name}.txt" for name in pins]

    def torch(self) -> str:
        return f"torch=={CUDAS[self.kind].torch if self.kind in CUDAS else TORCH}"

    def torch_variant(self) -> str | None:
        """PyTorch's name for its build, unless that is the one on the ordinary package index."""
        wanted = CUDAS[self.kind].torch_variant if self.kind in CUDAS else "cpu"
        ordinary = "cu132" if self.platform.startswith("linux") else "cpu"
        return wanted if self.training and wanted != ordinary else None

    def megabytes(self) -> tuple[int, int]:
        """Roughly how much is downloaded, and how much that takes on disk."""
        if self.kind in CUDAS:
            return (4000, 7000) if self.training else (2000, 3000)
        return (400, 1400) if self.training else (200, 600)


def choose_build(
    platform: str, gpu: NvidiaGpu | None, device: str, build: str, training: bool
) -> Build:
    """`device` and `build` are the options of Install runtime."""
    if training and not can_train(platform):
        raise SetupError(
            "PyTorch has no build for this Mac: it needs Apple silicon and macOS 14 or later. "
            "Use 'Export training data' here, and train on another computer."
        )
    if device == "cpu":
        return Build(platform, "cpu", training)
    small = "cpu" if platform == "osx-64" else "webgpu"
    if build == "small":
        return Build(platform, small, training)
    kinds = [kind for kind, cuda in CUDAS.items() if platform in cuda.platforms]
    if gpu:
        kinds = [kind for kind in kinds if _runs_on(CUDAS[kind], gpu)]
    elif build != "cuda" and not (device == "gpu" and platform.startswith("linux")):
        kinds = []  # otherwise the GPU is elsewhere, as it is for a cluster's login node
    if build == "cuda" and not kinds:
        reason = why_no_cuda(gpu) if gpu else "CUDA has no build for macOS."
        raise SetupError(f"{reason} Choose the small build, which uses the GPU through WebGPU.")
    return Build(platform, kinds[0] if kinds else small, training)


def can_train(platform: str) -> bool:
    return platform != "osx-64"


def why_no_cuda(gpu: NvidiaGpu) -> str:
    for cuda in reversed(CUDAS.values()):
        if gpu.driver < cuda.oldest_driver and _runs_on(
            cuda, gpu._replace(driver=cuda.oldest_driver)
        ):
            return (
                f"CUDA needs NVIDIA's driver {cuda.oldest_driver} or later for this GPU, and "
                f"this computer has {gpu.driver}."
            )
    return f"CUDA has no build for this GPU, of compute capability {gpu.compute_capability}."


@cache
def requirements_digest() -> str:
    """Changes with the packages and their versions, and not with comments or line ends."""
    names = sorted(file.stem for file in REQUIREMENTS.glob("*.txt"))
    pins = (TORCH, [tuple(cuda) for cuda in CUDAS.values()], [_listed(name) for name in names])
    return hashlib.sha256(repr(pins).encode()).hexdigest()


def _runs_on(cuda: Cuda, gpu: NvidiaGpu) -> bool:
    least, most = cuda.compute_capabilities
    return gpu.driver >= cuda.oldest_driver and least <= gpu.compute_capability <= most


@cache
def _listed(name: str) -> list[str]:
    lines = (REQUIREMENTS / f"{name}.txt").read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]
