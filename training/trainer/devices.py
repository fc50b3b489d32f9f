"""Where PyTorch trains, and in what precision."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

from ...cln_plugin.core.errors import DeviceError, no_gpu
from ...cln_plugin.core.feedback import Feedback
from ..networks import STARTING_NETWORK, Network, build_network
from .optimisers import build_optimiser

# Mixed precision must be this much faster to be worth its rounding.
WORTHWHILE = 1.1
TRIAL_SECONDS = 0.3
# Wide, because training lets cuDNN convolve in TF32.
TRIAL_TOLERANCE = 0.05
CPU = torch.device("cpu")


def choose_device(wanted: str, feedback: Feedback) -> torch.device:
    if wanted == "cpu":
        feedback.info("Training on the CPU.")
        return CPU
    try:
        device, name = _working_gpu()
    except DeviceError as error:
        if wanted == "gpu":
            raise no_gpu(error) from error
        feedback.info(f"Training on the CPU, because no GPU can be used: {error}.")
        return CPU
    feedback.info(f"Training on the GPU ({name}).")
    return device


def _working_gpu() -> tuple[torch.device, str]:
    """PyTorch calls a GPU available even when its build has no kernels for it."""
    if torch.cuda.is_available():
        device, name = torch.device("cuda"), "CUDA"
    elif torch.backends.mps.is_available():
        device, name = torch.device("mps"), "MPS"
    else:
        raise DeviceError(
            "no CUDA driver answers"
            if torch.version.cuda
            else "this is the CPU build of PyTorch, and training needs NVIDIA's GPU or Apple's"
        )
    expected = trial_step(CPU)
    try:
        found = trial_step(device)
        adapter = f", {torch.cuda.get_device_name()}" if device.type == "cuda" else ""
    except Exception as error:  # PyTorch raises anything from AssertionError to TypeError here
        cause = str(error).strip().partition("\n")[0]
        raise DeviceError(f"a trial step failed on {name} ({cause})") from error
    if not all((a - b).norm() <= TRIAL_TOLERANCE * b.norm() for a, b in zip(found, expected)):
        raise DeviceError(f"a trial step on {name} gave other values than on the CPU")
    return device, name + adapter


def placed(network: Network, device: torch.device) -> Network:
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network


def trial_step(device: torch.device) -> list[Tensor]:
    """One seeded step of the default network: its output, gradients and new weights."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        network = build_network(STARTING_NETWORK, 2)
        for weights in network.parameters():  # some start as zeros, which would hide the others
            weights.data += 0.02 * torch.randn_like(weights)
        coarse, fine = torch.randn(2, 1, 24, 24), torch.randn(2, 1, 48, 48)
    placed(network, device)
    usual = network.hyperparameters
    optimiser = build_optimiser(usual.optimiser, network, usual.rate)
    output = network(coarse.to(device))
    (output - fine.to(device)).square().mean().backward()
    gradients = _joined([each.grad for each in network.parameters() if each.grad is not None])
    optimiser.step()
    return [_joined([output]), gradients, _joined(network.parameters())]


def _joined(tensors: Iterable[Tensor]) -> Tensor:
    return torch.cat([tensor.detach().flatten() for tensor in tensors]).cpu()


def in_precision(
    network: nn.Module, device: torch.device, mixed: bool
) -> Callable[[Tensor], Tensor]:
    """The network alone in bfloat16 if `mixed`; sensors and losses stay in float32."""

    def run(image: Tensor) -> Tensor:
        with torch.autocast(device.type, torch.bfloat16, enabled=mixed):
            fine: Tensor = network(image)
        return fine.float()

    return run


def mixed_precision_pays(network: nn.Module, example: Tensor) -> bool:
    def seconds(mixed: bool) -> float:
        run = in_precision(network, example.device, mixed)
        times: list[float] = []
        while len(times) < 2 or (sum(times) < TRIAL_SECONDS and len(times) < 6):
            started = time.perf_counter()
            run(example).square().mean().backward()
            next(network.parameters()).sum().item()  # waits for a GPU
            times.append(time.perf_counter() - started)
        network.zero_grad()
        return min(times)

    return has_bfloat16(example.device) and seconds(False) > WORTHWHILE * seconds(True)


def has_bfloat16(device: torch.device) -> bool:
    """In hardware. Emulated, it is so slow that even timing it would cost seconds."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    if device.type == "mps":
        return bool(torch.backends.mps.is_macos_or_newer(14, 0))
    return bool(torch.cpu._is_avx512_bf16_supported())
