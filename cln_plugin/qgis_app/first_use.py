"""Asking, in the desktop program, before anything is downloaded."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from urllib.parse import quote

import qgis.utils
from qgis.core import QgsApplication, QgsNetworkAccessManager
from qgis.PyQt.QtCore import QEventLoop, Qt, QThread, QTimer, QUrl
from qgis.PyQt.QtNetwork import QNetworkProxy
from qgis.PyQt.QtWidgets import QMessageBox

from ..core.errors import SetupError
from ..options.setup import SetupOptions
from ..runtime import environment
from ..runtime.install import packages
from ..runtime.install.nvidia import NvidiaGpu, nvidia_gpu
from ..runtime.platforms import conda_platform, this_computer
from .look import tr

# Runtimes that the user has chosen to go on with, until QGIS is closed.
_kept: set[environment.Record] = set()


def in_desktop() -> bool:
    return qgis.utils.iface is not None


def agreed_install(training: bool) -> SetupOptions | None:
    """What to install, if the runtime is lacking and wanted. Headless, the job's error says what to run."""
    if not in_desktop() or QThread.currentThread() != QgsApplication.instance().thread():
        return None
    if not environment.needs_installing(training):
        return None
    record = environment.read_record()
    outdated = record if record and record.can_run(training) else None
    if outdated in _kept:
        return None
    try:
        platform = conda_platform(this_computer())
    except SetupError:
        if record:  # it cannot be replaced here, and may still do
            return None
        raise
    training = training or bool(record and record.training and packages.can_train(platform))
    chosen = record.chosen_build if record else "auto"
    gpu = None if chosen == "small" else _nvidia_gpu()
    build = packages.choose_build(platform, gpu, "auto", chosen, training)
    small = packages.choose_build(platform, gpu, "auto", "small", training)
    options = SetupOptions(training=training)

    box = QMessageBox(qgis.utils.iface.mainWindow())
    box.setIcon(QMessageBox.Icon.Question)
    box.setWindowTitle(tr("Install the runtime"))
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(_question(build, small, is_update=outdated is not None))
    yes = box.addButton(QMessageBox.StandardButton.Yes)
    box.setEscapeButton(box.addButton(QMessageBox.StandardButton.No))
    box.setDefaultButton(yes)
    answers: dict[object, SetupOptions] = {yes: options}
    if build != small:
        yes.setText(tr("Install with CUDA"))
        only_small = box.addButton(tr("Install the small build"), QMessageBox.ButtonRole.YesRole)
        answers[only_small] = replace(options, build="small")
    box.exec()
    agreed = answers.get(box.clickedButton())
    box.deleteLater()
    if agreed is None and outdated:
        _kept.add(outdated)
    elif agreed is None:
        raise SetupError(tr("Nothing was installed. Run this again when you want the runtime."))
    return agreed


def _question(build: packages.Build, small: packages.Build, is_update: bool) -> str:
    def size(of: packages.Build) -> str:
        text = tr("The download is about {:,} MB, and takes about {:,} MB on disk.")
        return text.format(*of.megabytes())

    question = tr("Install it now, and then run?")
    if is_update:
        needs = tr("Your runtime is out of date or damaged.")
        question = tr("Replace it now? If not, the run uses the one that you have.")
    elif build.training:
        needs = tr("Training needs PyTorch and ONNX Runtime.")
    else:
        needs = tr("This plugin needs ONNX Runtime.")
    if build == small:
        paragraphs = [f"{needs} {size(build)}"]
    else:
        cuda = tr("CUDA is made for your NVIDIA GPU, and can train on it.")
        other = tr("The small build runs models on any GPU, and trains on the CPU.")
        paragraphs = [needs, f"{cuda} {size(build)}", f"{other} {size(small)}"]
    where = tr("It goes in {}. QGIS itself is not changed.").format(environment.home())
    return "\n\n".join([*paragraphs, where, question])


def _nvidia_gpu() -> NvidiaGpu | None:
    """Found on another thread, so that QGIS goes on drawing."""
    waiting, timer = QEventLoop(), QTimer()
    with ThreadPoolExecutor(1) as thread:
        found = thread.submit(nvidia_gpu)
        timer.timeout.connect(lambda: waiting.quit() if found.done() else None)
        timer.start(20)
        waiting.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
        timer.stop()
    return found.result()


def trusted_certificates() -> str:
    """The authorities that QGIS trusts, the system's among them, as PEM text."""
    return bytes(QgsApplication.authManager().trustedCaCertsPemText()).decode("ascii")


def direct_hosts() -> tuple[str, ...]:
    """Of the URLs for which QGIS's network settings want no proxy."""
    urls = QgsNetworkAccessManager.instance().noProxyList()
    return tuple(filter(None, (QUrl.fromUserInput(url).host() for url in urls)))


def proxy_url() -> str | None:
    """The proxy in QGIS's network settings. With the system's, pip finds it by itself."""
    proxy = QgsNetworkAccessManager.instance().fallbackProxy()
    if not proxy.hostName():
        return None
    scheme = "socks5h" if proxy.type() == QNetworkProxy.ProxyType.Socks5Proxy else "http"
    login = (
        f"{quote(proxy.user(), safe='')}:{quote(proxy.password(), safe='')}@"
        if proxy.user()
        else ""
    )
    return f"{scheme}://{login}{proxy.hostName()}:{proxy.port()}"
