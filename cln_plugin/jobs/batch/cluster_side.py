"""A batch's lanes on one Dask worker: one for each of its threads, on one core each."""

from __future__ import annotations

import os
import pickle  # only of what this batch made itself  # nosec B403
import socket
import threading

from ...core import about
from .lanes import Lanes
from .replies import Failed

_lanes: dict[str, Lanes] = {}  # by batch


def call(batch: str, version: str, shared_file: str, request: bytes) -> bytes:
    if batch not in _lanes and (fault := _fault(version, shared_file)):
        return pickle.dumps(Failed(f"The worker on {socket.gethostname()} {fault}", True))
    return _lanes.setdefault(batch, Lanes(cores_each=1)).call(request)


def close(batch: str) -> None:
    """It is called on the worker's event loop, and so must not wait."""
    threading.Thread(target=_lanes.setdefault(batch, Lanes(cores_each=1)).close).start()


def _fault(version: str, shared_file: str) -> str:
    if about.version() != version:
        return (
            f"has version {about.version()} of cln-superres, and this machine has {version}. "
            "Install the same on both, and start the workers again."
        )
    if not os.path.exists(shared_file):
        return (
            f"does not see {os.path.dirname(shared_file)}. Put FROM and TO on a file system that "
            "every machine has under the same path."
        )
    return ""
