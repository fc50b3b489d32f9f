"""A failed install names its cause. The real pip and py-rattler run, against local mocks."""

import importlib.util
import os
import shutil
import subprocess
import sys
import urllib.request
from types import SimpleNamespace
from urllib.parse import quote

import pytest
from cln_superres import api
from cln_superres.cln_plugin.core.about import ROOT
from cln_superres.cln_plugin.core.errors import SetupError
from cln_superres.cln_plugin.runtime.environment import runtime_python
from cln_superres.cln_plugin.runtime.install import folders, network
from cln_superres.cln_plugin.runtime.install.causes import InstallError
from cln_superres.cln_plugin.runtime.install.packages import REQUIREMENTS
from cln_superres.cln_plugin.runtime.install.tools import Tools
from ground import Log
from network_mocks import (
    PASSWORD,
    USER,
    HttpProxy,
    SocksProxy,
    mirror,
    own_certificate,
    refusing,
    serving,
)

LOGIN = f"{USER}:{quote(PASSWORD, safe='')}"


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """A mirror's files: the real py-rattler, and none of conda-forge's."""
    folder = tmp_path_factory.mktemp("mirror")
    download = ["download", "-q", "--no-deps", "-r", REQUIREMENTS / "rattler.txt"]
    subprocess.run(
        [sys.executable, "-m", "pip", *download, "-d", folder / "py-rattler"], check=True
    )
    return folder


@pytest.fixture
def fail(own_home, monkeypatch, tmp_path):
    """Installs from `index` alone, and returns the message of the failure."""
    for name in list(os.environ):
        if name.startswith(("PIP_", "CONDA_CH")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    for name, value in (
        ("PIP_CONFIG_FILE", os.devnull),
        ("PIP_RETRIES", "1"),
        ("PIP_NO_CACHE_DIR", "1"),
    ):
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("CONDARC", str(tmp_path / "condarc"))

    def installing(index, **options):
        monkeypatch.setenv("PIP_INDEX_URL", index)
        (tmp_path / "condarc").write_text(f"channel_alias: '{index}/conda'  # ours\n")
        options, log = api.SetupOptions(device="cpu", **options), Log()
        with pytest.raises(SetupError) as caught:
            api.setup(options, log)
        assert "cret" not in f"{caught.value} {options} {log.text}"
        return str(caught.value)

    return installing


def test_no_network(fail):
    with refusing() as address:
        assert "network failed, or PyPI cannot be reached" in fail(f"https://{LOGIN}@{address}")
    assert not folders.runtime_folders()


def test_an_index_without_the_package(fail, tmp_path):
    with mirror(tmp_path) as server:
        message = fail(f"http://{LOGIN}@{server.address}")
    assert "no build of a package for this computer" in message and "py-rattler" in message


def test_a_changed_installer_is_refused(fail, packages, tmp_path):
    wheel = next(shutil.copytree(packages, tmp_path / "changed").glob("*/*.whl"))
    wheel.write_bytes(wheel.read_bytes() + b"\0")
    with mirror(tmp_path / "changed") as server:
        assert "does not match its checksum" in fail(f"http://{server.address}")


@pytest.mark.parametrize("scheme", ["http", "socks5h"])
def test_a_proxy_that_is_down(fail, scheme):
    with refusing() as address:
        assert "proxy cannot be reached" in fail(
            f"https://{address}", proxy=f"{scheme}://{address}"
        )


@pytest.fixture(scope="module")
def runtimes_pip():
    """It is newer than QGIS's, and words its errors differently."""
    return runtime_python(), "-m", "pip", "download", "--disable-pip-version-check"


@pytest.mark.parametrize("inherited", [True, False])
@pytest.mark.parametrize(("direct_hosts", "cause"), [([], "proxy"), (["127.0.0.1"], "network")])
def test_the_runtimes_pip_tells_a_dead_proxy_from_a_dead_index(
    runtimes_pip, fail, monkeypatch, tmp_path, inherited, direct_hosts, cause
):
    with (
        refusing() as index,
        refusing() as proxy,
        network.proxy_variables(f"http://{LOGIN}@{proxy}", direct_hosts) as variables,
    ):
        while inherited and variables:
            monkeypatch.setenv(*variables.popitem())
        with pytest.raises(InstallError) as caught:
            Tools(tmp_path, variables, None, Log()).run(
                *runtimes_pip, "-i", f"https://{index}", "py-rattler"
            )
    assert caught.value.cause == cause


@pytest.mark.parametrize(("scheme", "kind"), [("http", HttpProxy), ("socks5h", SocksProxy)])
def test_both_tools_use_the_proxy_the_certificate_and_the_mirror(
    fail, packages, tmp_path, scheme, kind
):
    tls, certificate = own_certificate(tmp_path)
    with mirror(packages, tls) as server, serving(kind) as proxy:
        proxy.mirror, index = server, f"https://{server.address}"
        wrong = f"{scheme}://{USER}:wrong@{proxy.address}"
        assert "proxy cannot be reached, or refused" in fail(index, proxy=wrong)
        right = f"{scheme}://{LOGIN}@{proxy.address}"
        message = fail(index, proxy=right, certificates=certificate.read_text())
    assert "conda-forge cannot be reached" in message and "404" in message
    assert any(path.startswith("/conda/conda-forge/") for path in server.seen)
    assert len(proxy.seen) >= len(server.seen)


@pytest.mark.parametrize("excluded", [True, False])
def test_both_tools_follow_qgiss_proxy_and_its_exclusions(
    fail, packages, qgis_process_for, tmp_path, excluded
):
    (plugins := tmp_path / "plugins").mkdir()
    (plugins / "cln").symlink_to(ROOT)
    qgis = qgis_process_for(plugins, "cln")
    with mirror(packages) as server, refusing() as proxy:
        index, (host, port) = f"http://{server.address}", proxy.split(":")
        with next(tmp_path.rglob("QGIS?.ini")).open("a") as settings:
            settings.write(
                f"\n[proxy]\nproxyEnabled=true\nproxyType=HttpProxy\nproxyHost={host}\n"
                f"proxyPort={port}\nnoProxyUrls=https://other.invalid, {index * excluded}\n"
            )
        mirrors = {"PIP_INDEX_URL": index, "CONDA_CHANNEL_ALIAS": f"{index}/conda"}
        message = qgis.refusal("cln:setup", mirrors, DEVICE="cpu")
    assert ("proxy cannot be reached" in message) != excluded
    assert any(path.startswith("/conda/conda-forge/") for path in server.seen) == excluded


def test_a_certificate_that_nothing_trusts(fail, packages, tmp_path):
    with mirror(packages, own_certificate(tmp_path)[0]) as server:
        # By name, because a new pip cannot check a bare address against the system's certificates.
        index = f"https://localhost:{server.server_address[1]}"
        assert "certificate is not trusted" in fail(index)


def test_a_python_with_no_pip_behind_an_inherited_socks_proxy(fail, packages, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with mirror(packages) as server, serving(SocksProxy) as proxy:
        proxy.mirror = server
        monkeypatch.setenv("all_proxy", f"socks5://{LOGIN}@{proxy.address}")
        assert "conda-forge cannot be reached" in fail(f"http://{server.address}")
    assert len(proxy.seen) >= len(server.seen) > 2


def test_too_little_disk_is_refused_before_any_download(fail, monkeypatch, tmp_path):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=50 * 10**6))
    with mirror(tmp_path) as server:
        assert "which has 50 MB" in fail(f"http://{server.address}") and not server.seen


@pytest.mark.parametrize(
    ("name", "cause"), [("file/home", "cannot be written"), ("x" * 300, "too long")]
)
def test_a_home_that_cannot_be_made(fail, monkeypatch, tmp_path, name, cause):
    (tmp_path / "file").touch()
    monkeypatch.setenv("CLN_HOME", str(tmp_path / name))
    assert cause in fail(tmp_path.as_uri())


@pytest.mark.parametrize(
    ("printed", "cause"),
    [
        (
            "Could not install packages due to an OSError: [Errno 28] No space left on device",
            "disk",
        ),
        ("Caused by: Espace insuffisant sur le disque. (os error 112)", "disk"),
        ("HINT: ... this system does not have Windows Long Path support enabled.", "long path"),
        ("OSError: [WinError 5] Zugriff verweigert: 'torch_cpu.dll'", "permission"),
        (
            "WARNING: Retrying after connection broken by 'ProxyError'\n"
            "Installing collected packages: numpy\n"
            "OSError: [WinError 32] Der Prozess kann nicht auf die Datei zugreifen",
            "held",
        ),
        ("Caused by: hash mismatch when extracting", "checksum"),
        ("Downloading filelock (404 kB)\nSomething new", ""),
    ],
)
def test_causes_that_are_hard_to_stage(printed, cause):
    error = InstallError(printed.splitlines())
    assert error.cause == cause and printed in str(error)


@pytest.mark.parametrize(
    ("proxy", "host"), [("http://Proxy.invalid/", "proxy.invalid"), ("http://[::1]:80", "::1")]
)
def test_a_dead_proxy_is_known_however_its_address_is_written(proxy, host):
    printed = [f"connection broken by HTTPConnection(host='{host}', port=80): refused"]
    assert InstallError(printed, proxies=[proxy]).cause == "proxy"


def test_condas_own_mirror_and_pips_own_proxy_reach_rattler(fail, tmp_path):
    (tmp_path / "condarc").write_text("custom_channels:\n  conda-forge: file:///mirror\n")
    variables = network.conda_variables({"proxy": "http://proxy.invalid"})
    assert variables["CONDA_CHANNEL_ALIAS"] == "file:///mirror"
    assert variables["HTTPS_PROXY"] == "http://proxy.invalid"


def test_exclusions_alone_do_not_hide_the_systems_proxy(fail):
    with network.proxy_variables(None, ["mirror.invalid"]) as variables:
        assert not variables


def test_windows_own_proxy_is_not_taken_for_one_that_speaks_tls(fail, monkeypatch):
    misread = "https://proxy.invalid:8080"
    monkeypatch.setattr(urllib.request, "getproxies", lambda: {"https": misread})
    with network.proxy_variables(None) as variables:
        assert variables["HTTPS_PROXY"] == "http://proxy.invalid:8080"
    monkeypatch.setenv("https_proxy", misread)  # here the user means it
    with network.proxy_variables(None) as variables:
        assert not variables
