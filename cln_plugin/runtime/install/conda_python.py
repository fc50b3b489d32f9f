"""Install pinned conda-forge packages with py-rattler. This is a script, run in its own process.

    python conda_python.py RATTLER_FOLDER [PINS PLATFORM PREFIX CACHE]

With only the first argument, it shows whether this Python can load py-rattler.
"""

from __future__ import annotations

import asyncio
import os
import sys
from pathlib import Path
from typing import Any


def records(rattler: Any, pins: Path) -> list[Any]:
    """Made from the pins alone, which spares the download of the channel's index."""
    mirror = os.environ.get("CONDA_CHANNEL_ALIAS")
    config = rattler.ChannelConfig(mirror.rstrip("/") + "/") if mirror else rattler.ChannelConfig()
    channel = rattler.Channel("conda-forge", config).base_url
    found = []
    for line in pins.read_text("utf-8").splitlines():
        if not line.startswith("#"):
            path, sha256 = line.split()
            subdir, file_name = path.split("/")
            name, version, build = file_name.removesuffix(".conda").rsplit("-", 2)
            noarch = "python" if build.startswith("py") else "generic"
            package = rattler.PackageRecord(
                *(name, version, build, 0, subdir),
                noarch=noarch if subdir == "noarch" else None,
                sha256=bytes.fromhex(sha256),
            )
            found.append(rattler.RepoDataRecord(package, file_name, channel + path, channel))
    return found


def main(rattler_folder: str, *arguments: str) -> None:
    sys.path[0] = rattler_folder
    import rattler

    if arguments:
        pins, platform, prefix, cache = arguments
        wanted = records(rattler, Path(pins))
        asyncio.run(
            rattler.install(
                wanted,
                prefix,
                Path(cache),
                platform=rattler.Platform(platform),
                show_progress=False,
            )
        )


if __name__ == "__main__":
    status = 0
    try:
        main(*sys.argv[1:])
    except Exception as error:
        print(error, flush=True)
        status = 1
    os._exit(status)  # py-rattler's threads can crash a Python that shuts down in the usual way
