"""Running the tools of an install, so that it shows its progress and can be cancelled."""

from __future__ import annotations

import queue
import re
import subprocess  # never through a shell  # nosec B404
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, cast

from ...core.feedback import Feedback
from ..environment import POLL_SECONDS, start
from . import network
from .causes import InstallError

# The lines of pip's that are logged, and what share of the rest each stands for.
MILESTONES = {"Collecting": 0.02, "Downloading": 0.01, "Installing": 0.15, "Successfully": 0.15}
LOGIN_IN_URL = re.compile(r"(?<=//)[^/\s]*@|(?<=/t/)[\w-]+(?=/)")


class Tools:
    """Those of the install in `folder`. All that they leave behind is in `scratch`."""

    def __init__(
        self, folder: Path, proxy: Mapping[str, str], certificates: str | None, feedback: Feedback
    ) -> None:
        self.folder, self.scratch, self.feedback = folder, folder / "tmp", feedback
        self.pip_settings: dict[str, str] = {}
        self._certificates = certificates
        self._done = 0.0
        self._variables = {
            # The system's temporary folder is often too small for CUDA.
            "TMPDIR": str(self.scratch),
            "PIP_REQUIRE_VIRTUALENV": "0",
            "PIP_ROOT_USER_ACTION": "ignore",
            **proxy,
        }
        self.scratch.mkdir()

    def run(
        self, *command: object, source: str = "PyPI", variables: Mapping[str, str] | None = None
    ) -> list[str]:
        """Returns what it printed. `source` is where it downloads from."""
        words = list(map(str, command))
        try:
            return self._run(words, source, variables or {})
        except InstallError as error:
            if error.cause != "certificate":
                raise
            # Only now, because these variables replace the certificates that the tool would use.
            bundle = self.scratch / "certificates.pem"
            self._variables.update(network.trusting(bundle, self._certificates, self.pip_settings))
            return self._run(words, source, variables or {})

    def _run(self, command: Sequence[str], source: str, variables: Mapping[str, str]) -> list[str]:
        lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        process = start(
            list(command),
            stdin=subprocess.DEVNULL,
            stderr=subprocess.STDOUT,
            extra={**variables, **self._variables},
            holding=self.folder,
        )

        def listen() -> None:
            with cast(IO[bytes], process.stdout) as output:
                for line in output:
                    lines.put(line)
            lines.put(b"")

        threading.Thread(target=listen, daemon=True).start()
        printed = []
        try:
            while line := self._next(lines):
                if text := line.decode(errors="replace").strip():
                    printed.append(text)
                    self._show(LOGIN_IN_URL.sub("", text))
            if process.wait():
                shown = [LOGIN_IN_URL.sub("", text) for text in printed]
                proxies = network.known_proxies(self._variables, self.pip_settings)
                raise InstallError(shown, source, proxies)
        finally:
            process.kill()
            process.wait()
        return printed

    def _next(self, lines: queue.SimpleQueue[bytes]) -> bytes:
        while True:
            self.feedback.stop_if_cancelled()
            try:
                return lines.get(timeout=POLL_SECONDS)
            except queue.Empty:
                continue

    def _show(self, line: str) -> None:
        if share := MILESTONES.get(line.partition(" ")[0]):
            self.feedback.info(line.partition(" (from ")[0])
            self._done += (0.9 - self._done) * share
            self.feedback.progress(self._done)
