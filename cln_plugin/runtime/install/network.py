"""The user's proxy, certificates and mirror, as the variables that pip, py-rattler and uv read."""

from __future__ import annotations

import os
import re
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from .socks import http_bridge

PROXY_VARIABLES = ("https_proxy", "http_proxy", "all_proxy")
CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT")


@contextmanager
def proxy_variables(
    chosen: str | None, direct_hosts: Sequence[str] = ()
) -> Iterator[dict[str, str]]:
    """Never arguments, because other users could read a password on the command line."""
    proxy = chosen or _proxy_that_pip_cannot_use()
    with ExitStack() as stack:
        if proxy and proxy.startswith("socks"):
            proxy = stack.enter_context(http_bridge(proxy))
        # NO_PROXY on its own would hide the proxy of Windows or macOS from pip.
        yield _through(proxy) | _bypassing(direct_hosts) if proxy else {}


def conda_variables(pip_settings: dict[str, str]) -> dict[str, str]:
    """What py-rattler would not find by itself: conda's mirror, and a proxy set only for pip."""
    mirror = _conda_setting("channel_alias")
    variables = {"CONDA_CHANNEL_ALIAS": mirror} if mirror else {}
    if own_mirror := _conda_setting("conda-forge"):  # under custom_channels
        variables["CONDA_CHANNEL_ALIAS"] = own_mirror
    proxy = urllib.request.getproxies().get("https") or pip_settings.get("proxy")
    return {**variables, **(_through(proxy) if proxy else {})}


def known_proxies(variables: dict[str, str], pip_settings: dict[str, str]) -> list[str]:
    """The one that an install sets in `variables`, pip's own and the system's."""
    system = urllib.request.getproxies()
    found = [variables.get("HTTPS_PROXY"), pip_settings.get("proxy")]
    return list(filter(None, [*found, *map(system.get, ("https", "http", "all"))]))


def trusting(
    bundle: Path, certificates: str | None, pip_settings: dict[str, str]
) -> dict[str, str]:
    """Variables that make each tool trust `certificates`, and all that another tool is told to."""
    texts = [certificates or ""]
    files = [os.environ.get(name) for name in CERTIFICATE_VARIABLES]
    for file in filter(None, [*files, pip_settings.get("cert"), _conda_setting("ssl_verify")]):
        with suppress(OSError):
            texts.append(Path(file).expanduser().read_text("ascii", "ignore"))
    if not any(texts):
        return {}
    bundle.write_text("\n".join(texts), "ascii")
    return dict.fromkeys(CERTIFICATE_VARIABLES, str(bundle))


def _proxy_that_pip_cannot_use() -> str | None:
    """Any other is left for pip to find, since it also finds the hosts that need none."""
    system = urllib.request.getproxies()
    proxy = system.get("https") or system.get("all") or ""
    if proxy.startswith("https://") and not urllib.request.getproxies_environment():
        # Before 3.10.5, Python reads Windows's plain proxy as one that speaks TLS (cpython #86793).
        return proxy.replace("https", "http", 1)
    return proxy if proxy.startswith("socks") else None


def _through(proxy: str) -> dict[str, str]:
    return _in_any_case(PROXY_VARIABLES, proxy)


def _bypassing(hosts: Sequence[str]) -> dict[str, str]:
    """Variables that keep these hosts from any proxy, as well as those that already were."""
    inherited = urllib.request.getproxies_environment().get("no")
    return _in_any_case(["no_proxy"], ",".join(filter(None, [inherited, *hosts]))) if hosts else {}


def _in_any_case(names: Sequence[str], value: str) -> dict[str, str]:
    # Windows knows no case in these names, and elsewhere the tools differ in which they prefer.
    return dict.fromkeys([name.upper() for name in names] + list(names) * (os.name != "nt"), value)


def _conda_setting(name: str) -> str | None:
    if value := os.environ.get(f"CONDA_{name.upper()}"):
        return value
    home = Path.home()
    files: tuple[str | Path | None, ...] = (
        os.environ.get("CONDARC"),
        home / ".condarc",
        home / ".conda" / ".condarc",
        home / ".mambarc",
    )
    for file in filter(None, files):
        with suppress(OSError):
            # QGIS's Python may have no YAML parser, and these settings are each one line.
            setting = rf"""(?m)^ *{name}: +['"]?([^\s'"#][^'"\n]*?)['"]?(?: +#.*| *)$"""
            if found := re.search(setting, Path(file).read_text("utf-8", "replace")):
                return found[1]
    return None
