"""Why an install failed, from what its tools printed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from ...core.errors import SetupError
from ..environment import home

SHOWN_LINES = 6
# pip prints this only once it has all that it needs, so whatever failed earlier was retried.
DOWNLOADED = "Installing collected packages"
# All that pip 26 says of a proxy that is down.
FAILED_CONNECTION = re.compile(r"HTTPS?Connection\(host='([^']+)', port=(\d+)\)")
# The first that matches counts: without a network, pip also says that it found no version.
CAUSES = {
    "disk": (
        r"no space left|not enough space|quota exceeded|(errno|os error) 28\b|(winerror|os error) 112\b",
        "The disk is full. Free some space, or set CLN_HOME to a folder on another disk.",
    ),
    "long path": (
        r"long path|name too long|winerror 206|longer than the placeholder",
        "The path of {home} is too long. Set CLN_HOME to a folder with a shorter one.",
    ),
    "certificate": (
        r"certificate.verify.failed|invalid peer certificate",
        "The server's certificate is not trusted, as happens where a firewall inspects traffic. "
        "Add your organisation's certificate to the system's, or name its file in SSL_CERT_FILE.",
    ),
    "proxy": (
        r"proxyerror|tunnel (error|connection failed)|proxy auth",
        "The proxy cannot be reached, or refused. Check its address, user name and password in "
        "Settings > Options > Network, or in HTTPS_PROXY.",
    ),
    "checksum": (
        r"hash mismatch|do not match the hashes",
        "A download does not match its checksum, so it was damaged or changed on the way. Try "
        "again. If it happens again, check your proxy or mirror.",
    ),
    # Windows words its errors in the user's language, so they are known by their numbers.
    "held": (
        r"winerror 32\b|used by another process",
        "Another program, such as a virus scanner, has a file in {home} open. Try again.",
    ),
    "network": (
        r"connection broken|connection(reset|aborted)|error sending request|timed out|urlerror"
        r"|dns error|incomplete.?(read|download)|error decoding response|(http|status).{0,20}\b[45]\d\d\b",
        "The network failed, or {source} cannot be reached. Check the connection and QGIS's proxy "
        "settings. For mirrors and for sites with no network, see docs/installing.md.",
    ),
    "permission": (
        r"permission denied|access is denied|winerror 5\b|read-only file system|not a directory"
        r"|file exists",
        "{home} cannot be written. Set CLN_HOME to a folder that you can write to.",
    ),
    "no build": (
        r"no matching distribution|resolutionimpossible",
        "{source} has no build of a package for this computer. If pip is set to use a mirror, "
        "check that it has the package named below.",
    ),
}


def _failed_at_a_proxy(text: str, proxies: Iterable[str]) -> bool:
    addresses = {proxy.lower().rstrip("/").split("//")[-1].split("@")[-1] for proxy in proxies}
    return any(
        addresses & {host, f"{host}:{port}", f"[{host}]:{port}"}
        for host, port in FAILED_CONNECTION.findall(text)
    )


class InstallError(SetupError):
    def __init__(
        self, printed: Sequence[str], source: str = "PyPI", proxies: Iterable[str] = ()
    ) -> None:
        """`source`: where the failed step downloads from. `proxies`: any that it may have used."""
        text = "\n".join(printed).rpartition(DOWNLOADED)[2]
        if _failed_at_a_proxy(text, proxies):
            text += "\nProxyError"
        self.cause = next(
            (name for name, (signs, _) in CAUSES.items() if re.search(signs, text, re.IGNORECASE)),
            "",
        )
        explanation = CAUSES[self.cause][1].format(home=home(), source=source) if self.cause else ""
        heading = f"Cannot install the runtime. {explanation}".strip()
        super().__init__("\n".join([heading, *printed[-SHOWN_LINES:]]))
