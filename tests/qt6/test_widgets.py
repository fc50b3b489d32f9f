"""The plugin's own windows, menus and signals, built and used on the real Qt 6."""

import importlib
import pkgutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import MagicMock

import pytest
import qgis.utils
from cln_superres.cln_plugin import qgis_app
from cln_superres.cln_plugin.core.errors import SetupError
from cln_superres.cln_plugin.qgis_app import first_use, layer_menu, raster_menu, result_layer
from cln_superres.cln_plugin.qgis_app.algorithms.product_widget import _Wrapper
from cln_superres.cln_plugin.qgis_app.loaded_outputs import PROJECT
from cln_superres.cln_plugin.qgis_app.look import icon, manual_link
from cln_superres.cln_plugin.qgis_app.manual import PICTURE_WIDTH, Manual
from cln_superres.cln_plugin.qgis_app.options_page import OptionsPageFactory
from cln_superres.cln_plugin.runtime import environment
from PyQt6.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PyQt6.QtGui import QDesktopServices, QDragEnterEvent, QDropEvent, QTextDocument
from PyQt6.QtNetwork import QNetworkProxy
from PyQt6.QtWidgets import QApplication, QLineEdit, QMainWindow, QMenu, QMessageBox, QTextBrowser
from PyQt6.QtXml import QDomDocument
from qgis.core import QgsApplication, QgsNetworkAccessManager, QgsProject, QgsSettings

APPLICATION = QApplication(["test", "-platform", "offscreen"])


@pytest.fixture(autouse=True)
def iface(monkeypatch, tmp_path):
    window, errors = QMainWindow(), []
    iface = MagicMock(mainWindow=lambda: window)
    iface.rasterMenu.return_value = QMenu(window)
    QgsApplication.locale.return_value = "en"
    QgsApplication.instance.return_value = APPLICATION
    QgsSettings().value.return_value = ""
    monkeypatch.setattr(qgis.utils, "iface", iface)
    monkeypatch.setenv("CLN_HOME", str(tmp_path))
    monkeypatch.delenv("CLN_PYTHON", raising=False)
    # Or PyQt6 would end the process for an error in a slot.
    monkeypatch.setattr(sys, "excepthook", lambda _, error, __: errors.append(error))
    yield iface
    # As QGIS's event loop would, while the window that owns them still exists.
    APPLICATION.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert not errors


def test_every_module_loads_and_icons_are_drawn(monkeypatch):
    for name in ("osgeo", "osgeo.gdal"):
        monkeypatch.setitem(sys.modules, name, MagicMock())
    for module in pkgutil.walk_packages(qgis_app.__path__, f"{qgis_app.__name__}."):
        importlib.import_module(module.name)
    assert not icon().pixmap(24).isNull()


def test_the_raster_menu_opens_a_dialog_and_the_manual(iface, monkeypatch):
    opened, provider = [], MagicMock()
    provider.algorithm().configure_mock(icon=icon, displayName=lambda: "One", id=lambda: "cln:one")
    monkeypatch.setattr(raster_menu, "open_dialog", lambda *chosen: opened.append(chosen))
    menu, manual = raster_menu.RasterMenu(iface, provider), Manual(iface.mainWindow())
    entries = iface.rasterMenu().actions()[0].menu().actions()
    entries[0].trigger()
    assert opened == [("cln:one", {})]

    entries[-1].trigger()
    pages = iface.mainWindow().findChild(QTextBrowser)
    picture = QUrl("docs/before_and_after.png")
    assert pages.source().fileName() == "README.md"
    kind = QTextDocument.ResourceType.ImageResource
    assert pages.document().resource(kind, picture).width() == PICTURE_WIDTH

    QDesktopServices.openUrl(QUrl(manual_link("docs/parameters.md")))
    pages = iface.mainWindow().findChildren(QTextBrowser)[-1]
    assert pages.document().rootFrame().childFrames()[0].format().cellPadding() == 4
    pages.setSource(QUrl("superresolving.md#which-model"))
    assert pages.cursorForPosition(QPoint(20, 5)).block().text() == "Which model"
    menu.remove()
    manual.remove()
    assert not iface.rasterMenu().actions()


def test_the_layer_menu_lists_guides(iface, monkeypatch):
    opened, guide = [], MagicMock(id=lambda: "pan_1")
    guide.name.return_value = "pan"
    proposals = MagicMock(finer_layers=lambda *_: [guide], proposed_scale=lambda _: 3)
    monkeypatch.setitem(sys.modules, f"{qgis_app.__name__}.proposals", proposals)
    monkeypatch.setattr(layer_menu, "open_dialog", lambda _, values: opened.append(values))
    menu = layer_menu.LayerMenu(iface)
    actions = [call.args[0] for call in iface.addCustomActionForLayerType.call_args_list]
    (guides,) = (action.menu() for action in actions if action.menu())
    guides.aboutToShow.emit()
    for action in (*actions, *guides.actions()):
        action.trigger()
    assert len(opened) == len(actions) and opened[-1]["GUIDE"] == ["pan_1"]
    menu.remove()


def test_a_product_can_be_dropped_on_its_box(tmp_path):
    wrapper, changes, data = _Wrapper(), [], QMimeData()
    wrapper.widgetValueHasChanged.connect(changes.append)
    box = wrapper.createWidget().findChild(QLineEdit).parent()
    data.setUrls([QUrl.fromLocalFile(str(tmp_path))])
    rest = Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    for event in (QDragEnterEvent(QPoint(5, 5), *rest), QDropEvent(QPointF(5, 5), *rest)):
        QApplication.sendEvent(box, event)
    assert wrapper.widgetValue() == str(tmp_path) and changes


def test_the_options_page(iface):
    page = OptionsPageFactory(iface).createWidget(iface.mainWindow())
    assert page.runtime.text().startswith("Not installed") and not page.remove.isEnabled()


def answer(button, training=False):
    timer = QTimer(interval=10)
    timer.timeout.connect(
        lambda: (box := QApplication.activeModalWidget()) and box.button(button).click()
    )
    timer.start()
    return first_use.agreed_install(training)


def test_the_question_before_an_install():
    assert answer(QMessageBox.StandardButton.Yes)
    with pytest.raises(SetupError, match="Nothing was installed"):
        answer(QMessageBox.StandardButton.No)


def test_an_outdated_runtime_may_be_kept_for_what_it_can_do(tmp_path):
    python = environment.python_in(tmp_path / "runtime-1")
    python.parent.mkdir(parents=True)
    python.touch()
    environment.write_record(environment.Record("runtime-1", "cpu", "auto", False, "CPU", "old"))
    assert answer(QMessageBox.StandardButton.Yes)
    assert answer(QMessageBox.StandardButton.No) is None
    assert answer(QMessageBox.StandardButton.Yes) is None  # it did not ask again
    with pytest.raises(SetupError, match="Nothing was installed"):
        answer(QMessageBox.StandardButton.No, training=True)


@pytest.mark.parametrize(
    ("button", "build"), [("Install with CUDA", "auto"), ("Install the small build", "small")]
)
def test_the_choice_of_cuda_is_found_while_the_interface_runs(monkeypatch, button, build):
    interface_ran = threading.Event()

    def choose():
        interface_ran.set()
        if box := QApplication.activeModalWidget():
            next(each for each in box.buttons() if each.text() == button).click()

    def slow_search():
        assert interface_ran.wait(30)
        return first_use.NvidiaGpu(8.6, 580)

    monkeypatch.setattr(first_use, "nvidia_gpu", slow_search)
    timer = QTimer(interval=10)
    timer.timeout.connect(choose)
    timer.start()
    assert first_use.agreed_install(training=False).build == build


def test_the_proxy():
    proxy = QNetworkProxy(QNetworkProxy.ProxyType.Socks5Proxy, "proxy.example", 1080)
    QgsNetworkAccessManager.instance().fallbackProxy.return_value = proxy
    assert first_use.proxy_url() == "socks5h://proxy.example:1080"


def test_a_style_is_copied_with_its_bands_renumbered():
    def write_style(root, document, *_):
        style = QDomDocument()
        style.setContent('<rasterrenderer band="3"><limits>MinMax</limits></rasterrenderer>')
        root.appendChild(document.importNode(style.documentElement(), True))

    source, result, read = MagicMock(writeStyle=write_style), MagicMock(), []
    result.readStyle = lambda root, *_: read.append(root.ownerDocument().toString(-1))
    result_layer._copy_style(source, result, [3])
    assert ' band="1"' in read[0] and "<limits>None</limits>" in read[0]


def test_a_job_replaces_its_output_on_the_main_thread(tmp_path):
    QgsProject.instance().mapLayers.return_value, threads = {}, []
    with ThreadPoolExecutor(1) as job:
        done = job.submit(
            PROJECT.without, [tmp_path], lambda: threads.append(threading.get_ident())
        )
        while not done.done():
            APPLICATION.processEvents()
    assert done.result() is None and threads == [threading.get_ident()]
