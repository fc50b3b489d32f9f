"""What differs between platforms. Each function takes the facts that it needs, to be testable."""

from __future__ import annotations

import os
import platform
import sys
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import NamedTuple

from ..core.errors import SetupError

OLDEST_GLIBC = (2, 28)
# The kernel's version, because a program built for an old macOS is told an old macOS's.
DARWIN_OF_MACOS_12, DARWIN_OF_MACOS_14 = (21,), (23,)


class Computer(NamedTuple):
    system: str  # as sys.platform names it
    processor: str  # that this program was built for
    version: str = ""  # of glibc on Linux, and of the kernel on macOS
    is_apple_silicon: bool = False  # QGIS 3 runs there as an Intel program


def this_computer() -> Computer:
    if sys.platform == "darwin":
        kernel = os.uname()
        return Computer("darwin", kernel.machine, kernel.release, "ARM64" in kernel.version)
    if sys.platform == "win32":
        return Computer("win32", platform.machine())
    return Computer(sys.platform, platform.machine(), platform.libc_ver()[1])


def conda_platform(computer: Computer) -> str:
    """Whose builds this computer gets, by conda's name for them."""
    system, processor, version_text, is_apple_silicon = computer
    version = tuple(int(part) for part in version_text.split(".") if part.isdigit())
    if system == "win32":
        if processor in ("AMD64", "ARM64"):  # Windows on Arm runs Intel programs
            return "win-64"
        need = "a 64-bit Windows"
    elif system == "darwin":
        if is_apple_silicon and version >= DARWIN_OF_MACOS_14:
            return "osx-arm64"
        if processor == "x86_64" and version >= DARWIN_OF_MACOS_12:
            return "osx-64"
        need = "macOS 14 or later" if is_apple_silicon else "macOS 12 or later"
    elif system == "linux" and processor in ("x86_64", "aarch64"):
        if version >= OLDEST_GLIBC:
            return "linux-64" if processor == "x86_64" else "linux-aarch64"
        need = "a Linux with glibc 2.28 or later"
    else:
        need = "Windows, macOS or Linux, on a 64-bit Intel, AMD or Arm processor"
    raise SetupError(
        f"There is no build of the runtime for this computer ({system}, {processor}). It needs "
        f"{need}. If you have a Python with ONNX Runtime, name it in CLN_PYTHON."
    )


def data_folder(system: str, variables: Mapping[str, str], user_home: Path) -> Path:
    """Flatpak points XDG_DATA_HOME inside its sandbox."""
    variable, default = {
        "win32": ("LOCALAPPDATA", "AppData/Local"),
        "darwin": ("XDG_DATA_HOME", "Library/Application Support"),
    }.get(system, ("XDG_DATA_HOME", ".local/share"))
    return Path(variables.get(variable) or user_home / default)


def host_python() -> Path | None:
    version = "{}.{}".format(*sys.version_info)
    candidates = map(Path, host_pythons(Path(sys.executable), Path(sys.base_prefix), version))
    return next(filter(Path.is_file, candidates), None)


def host_pythons(executable: PurePath, base_prefix: PurePath, version: str) -> list[PurePath]:
    """Where this program's own interpreter may be. On Windows and macOS, `executable` is QGIS."""
    names = ("python.exe", f"bin/python{version}", "bin/python3", "python", f"python{version}")
    return [executable] * executable.name.lower().startswith("python") + [
        folder / name for folder in (base_prefix, executable.parent) for name in names
    ]


def runtime_python_name(system: str, is_venv: bool) -> str:
    if system == "win32":
        return "Scripts/python.exe" if is_venv else "python.exe"
    return "bin/python"
