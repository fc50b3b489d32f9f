"""Where things are on each platform. Each function takes the facts that it needs, to be testable."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path, PurePath, PurePosixPath

# QGIS's bundle for macOS loads only libraries that were signed with it, so pip's do not work there.
MACOS_PYTHONS = (
    "/Library/Frameworks/Python.framework/Versions/Current/bin/python3",
    "/opt/homebrew/bin/python3",
    "/usr/local/bin/python3",
)


def data_folder(platform: str, variables: Mapping[str, str], user_home: Path) -> Path:
    """Flatpak points XDG_DATA_HOME inside its sandbox."""
    variable, default = {
        "win32": ("LOCALAPPDATA", "AppData/Local"),
        "darwin": ("XDG_DATA_HOME", "Library/Application Support"),
    }.get(platform, ("XDG_DATA_HOME", ".local/share"))
    return Path(variables.get(variable) or user_home / default)


def base_pythons(platform: str, base_prefix: PurePath, version: tuple[int, int]) -> list[PurePath]:
    """Interpreters to build the runtime from. Inside QGIS, sys.executable can be QGIS itself."""
    if platform == "win32":
        return [base_prefix / "python.exe"]
    if platform == "darwin" and any(part.endswith(".app") for part in base_prefix.parts):
        return list(map(PurePosixPath, MACOS_PYTHONS))
    return [base_prefix / "bin" / "python{}.{}".format(*version), base_prefix / "bin" / "python3"]


def venv_python(platform: str) -> str:
    return "Scripts/python.exe" if platform == "win32" else "bin/python"
