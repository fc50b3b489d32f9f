"""The options of Install runtime."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..core import option_kinds as kinds
from ..core.option import Options, Section
from ..core.translation import N_
from . import shared


@dataclass(frozen=True)
class SetupOptions(Options):
    training: bool = kinds.Flag(
        N_("Also install PyTorch, for training"),
        N_("Only training needs PyTorch. Super-resolving and evaluating do not."),
        default=False,
    ).field()
    device: str = shared.DEVICE.field(
        section=Section.MAIN,
        help=N_(
            "By default the runtime can use this computer's GPU. With the CPU, it gets nothing "
            "for GPUs."
        ),
    )
    proxy: str | None = field(default=None, repr=False)  # a URL, which may hold a password
    build: str = kinds.Choice(
        N_("GPU build"),
        N_(
            "CUDA is for NVIDIA GPUs and trains on them too, but is a download of about 2 GB. The "
            "small build runs models on any GPU. By default your last choice is kept, or else CUDA "
            "is installed where it can run."
        ),
        default="auto",
        choices={
            "auto": N_("Automatic"),
            "small": N_("Small: any GPU, through WebGPU"),
            "cuda": N_("CUDA: NVIDIA GPUs, about 2 GB more"),
        },
    ).field()
    certificates: str | None = field(default=None, repr=False)  # more to trust, as PEM text
    direct_hosts: tuple[str, ...] = ()  # that are reached without the proxy
