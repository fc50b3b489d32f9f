"""A batch on Dask distributed, whose scheduler places the work and repeats what a lost worker had."""

from __future__ import annotations

import logging
import pickle  # only of what this batch made itself  # nosec B403
import time
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from ...core import about
from ...core.errors import SetupError
from . import journal
from .mosaic import make_in_chunks
from .replies import Failed
from .run import Run
from .sharing import huge_and_rest

try:
    import distributed
except ImportError as error:
    raise SetupError(
        f"A scheduler needs Dask, which cannot be imported ({error}). Install it on every machine "
        "with: pip install distributed"
    ) from error

# One machine writes a file that was split, so more cores than this make it little faster.
MOST_GAIN_FROM_SPLITTING = 8
SECONDS_BETWEEN_COUNTS = 2


def run_on_cluster(run: Run, address: str, results: Path) -> None:
    """Each file on one core, except that a huge raster's chunks go to all of them."""
    with closing(_Cluster(run, address, results)) as cluster:
        large = run.do_small(cluster)
        huge, rest = huge_and_rest(large, MOST_GAIN_FROM_SPLITTING)
        # A product's size is bounded, and its archive may have to be decompressed first.
        products = [index for index in huge if run.entries[index].input.is_product]
        run.do(cluster, [*products, *rest])
        for index, request in run.requests(n for n in huge if n not in products):
            run.finish(index, make_in_chunks(request, cluster, run))


class _Cluster:
    def __init__(self, run: Run, address: str, results: Path) -> None:
        self._feedback, self._address = run.feedback, address
        try:
            self._client = distributed.Client(address, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise SetupError(
                f"Cannot reach the scheduler at {address}: {error}. Give the address that `dask "
                "scheduler` printed."
            ) from error
        self._batch, self._on_worker = uuid.uuid4().hex, _carrier(str(about.ROOT / "launch.py"))
        self._arguments = self._batch, about.version(), str(results / journal.NAME)
        self._cores, self._counted = 0, -float("inf")

    def cores(self) -> int:
        """Workers come and go."""
        if time.monotonic() > self._counted + SECONDS_BETWEEN_COUNTS:
            self._cores = sum(self._reaching(self._client.nthreads).values())
            self._counted = time.monotonic()
        return self._cores

    def room(self) -> int:
        return 2 * self.cores() + 2

    def submit(self, request: bytes) -> Any:
        arguments = self._on_worker, "call", *self._arguments, request
        return self._reaching(self._client.submit, *arguments, key=f"cln-{uuid.uuid4().hex}")

    def reply_to(self, future: Any) -> bytes:
        try:
            return bytes(self._reaching(future.result))
        except distributed.KilledWorker:
            cause = "Each worker that took it died. Look at the workers' logs, and run it again."
            return pickle.dumps(Failed(cause))
        except ImportError as error:
            raise SetupError(
                f"A worker cannot import {error.name}. Install cln-superres and GDAL's bindings in "
                "the Python that runs `dask worker`."
            ) from error

    def waiting(self) -> None:
        if not self.cores():
            self._feedback.status("Waiting for workers")

    def close(self) -> None:
        """The workers' lanes end with the batch, which cancels what they were doing."""
        if self._client.status == "running":
            with suppress(OSError):
                self._client.run(self._on_worker, "close", self._batch, on_error="ignore")
        # Dask logs a traceback when its attempt to reach a lost scheduler is cut off.
        log = logging.getLogger("distributed.client")
        log.disabled, was_disabled = True, log.disabled
        try:
            self._client.close()
        finally:
            log.disabled = was_disabled

    def _reaching(self, function: Callable[..., Any], *arguments: object, **more: object) -> Any:
        try:
            return function(*arguments, **more)
        except Exception as error:
            if self._client.status == "running" and not isinstance(
                error, (OSError, CancelledError)
            ):
                raise
            raise SetupError(
                f"The scheduler at {self._address} was lost. Start it again, and repeat the "
                "command: what was finished is kept."
            ) from error


def _carrier(launcher: str) -> Callable[..., Any]:
    """Dask sends an inner function as code, so neither scheduler nor worker must have this package.

    A worker that has none loads this machine's copy, if the shared file system shows it.
    """

    def cln(operation: str, *arguments: object) -> object:
        import importlib.util
        import os
        import runpy

        if not importlib.util.find_spec("cln_superres") and os.path.exists(launcher):
            runpy.run_path(launcher)["load_package"]()
        module = importlib.import_module("cln_superres.cln_plugin.jobs.batch.cluster_side")
        return getattr(module, operation)(*arguments)

    return cln
