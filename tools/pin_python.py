"""Pin the runtime's Python anew, for every platform: python launch.py tools.pin_python

It needs the py-rattler of resources/requirements/rattler.txt.
"""

import asyncio
from collections.abc import Sequence
from typing import Any

import rattler

from ..cln_plugin.core.about import ROOT
from ..cln_plugin.runtime.install.packages import REQUIREMENTS

HEADING = "# conda-forge's files and their SHA-256. Written by tools/pin_python.py."
PYTHON = (ROOT / ".python-version").read_text("utf-8").strip()
# The oldest system that each platform's packages must run on.
LINUX = {"__unix": "0", "__linux": "4", "__glibc": "2.28"}
SYSTEMS = {
    "linux-64": LINUX,
    "linux-aarch64": LINUX,
    "osx-64": {"__unix": "0", "__osx": "12"},
    "osx-arm64": {"__unix": "0", "__osx": "14"},
    "win-64": {"__win": "10"},
}
# ONNX Runtime's last build for macOS 12 on Intel has none for a later Python.
PYTHONS = {**dict.fromkeys(SYSTEMS, PYTHON), "osx-64": "3.12"}
# Conda's C++ library would hide the system's, which a newer graphics driver needs.
CONSTRAINTS = ["libstdcxx <0"]


async def solve(platform: str, specs: Sequence[Any]) -> Any:
    system = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), "0")
        for name, version in SYSTEMS[platform].items()
    ]
    return await rattler.solve(
        ["conda-forge"],
        specs,
        platforms=[platform, "noarch"],
        virtual_packages=system,
        constraints=CONSTRAINTS,
    )


def pins_of(records: Sequence[Any]) -> list[str]:
    return sorted(f"{each.subdir}/{each.file_name} {each.sha256.hex()}" for each in records)


if __name__ == "__main__":
    for name in SYSTEMS:
        specs = [f"python {PYTHONS[name]}.*", "pip"]
        lines = [HEADING, *pins_of(asyncio.run(solve(name, specs))), ""]
        (REQUIREMENTS / f"python-{name}.txt").write_text("\n".join(lines), "utf-8")
