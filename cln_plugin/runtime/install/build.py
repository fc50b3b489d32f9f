"""Building a runtime: a Python of its own, and then the packages."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path

from ...core.errors import SetupError
from ...core.feedback import Feedback
from ..environment import python_in
from . import network
from .bootstrap import PIP_INSTALL, install_python
from .causes import InstallError
from .packages import TORCH_BUILDS, Build
from .tools import Tools


def build_runtime(
    folder: Path,
    build: Build,
    proxy: str | None,
    certificates: str | None,
    feedback: Feedback,
    direct_hosts: Sequence[str] = (),
) -> None:
    needed, free = build.megabytes()[1], shutil.disk_usage(folder).free // 10**6
    if free < needed:
        raise SetupError(
            f"Cannot install the runtime. It needs about {needed:,} MB of disk space in "
            f"{folder.parent}, which has {free:,} MB. Free some, or set CLN_HOME to a folder on "
            "another disk."
        )
    with network.proxy_variables(proxy, direct_hosts) as variables:
        tools = Tools(folder, variables, certificates, feedback)
        install_python(tools, build.platform)
        feedback.status("Downloading and installing packages")
        install = (python_in(folder), "-m", "pip", *PIP_INSTALL)
        if variant := build.torch_variant():
            # On its own, because pip would read PyTorch's long list of builds for every package.
            torch = (*install, "--no-deps", f"{build.torch()}+{variant}")
            try:
                tools.run(*torch)  # the user's mirror may have it
            except InstallError:
                tools.run(
                    *torch, "--find-links", TORCH_BUILDS.format(variant), source="PyTorch's site"
                )
        tools.run(*install, *build.requirements())
    shutil.rmtree(tools.scratch, ignore_errors=True)
