"""Replacing a file that the project has open as a layer, which then shows the new one."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import qgis.utils
from qgis.core import QgsDataProvider, QgsProject, QgsProviderRegistry, QgsRasterLayer
from qgis.PyQt.QtCore import QCoreApplication, QEventLoop, QObject, pyqtSignal, pyqtSlot

from ..core.held_files import Host, hosted_by

# A script may block the main thread until the job ends, so that it would never answer.
ANSWER_SECONDS = 10


class _MainThread(QObject):
    """It is made as the plugin loads, so its slot runs on the thread that owns the layers."""

    _asked = pyqtSignal(object, object)

    def __init__(self) -> None:
        super().__init__()
        self._asked.connect(self._answer)

    def ran(self, action: Callable[[], None]) -> bool:
        """Waits for the action, and raises what it raised. If False, it will never be taken."""
        outcome: Future[None] = Future()
        self._asked.emit(action, outcome)
        wait([outcome], ANSWER_SECONDS)
        if outcome.cancel():
            return False
        outcome.result()
        return True

    @pyqtSlot(object, object)  # type: ignore[untyped-decorator]
    def _answer(self, action: Callable[[], None], outcome: Future[None]) -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                action()
            except BaseException as error:
                outcome.set_exception(error)
            else:
                outcome.set_result(None)


class _Project(Host):
    def __init__(self) -> None:
        self._main_thread = _MainThread()

    def without(self, files: Sequence[Path], action: Callable[[], None]) -> None:
        if not self._main_thread.ran(partial(_with_layers_closed, files, action)):
            action()


class _Redrawing(Host):
    """A map that was being drawn keeps the file open until the main thread has seen it stop."""

    def pause(self, seconds: float) -> None:
        time.sleep(seconds)
        QCoreApplication.processEvents(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)


PROJECT = _Project()


def _with_layers_closed(files: Sequence[Path], action: Callable[[], None]) -> None:
    """In one go, so that the user can neither see nor save a project with a closed layer."""
    project = QgsProject.instance()
    layers = [layer for layer in project.mapLayers().values() if _reads(layer, files)]
    with ExitStack() as stack:
        stack.enter_context(hosted_by(_Redrawing()))
        if layers:
            stack.callback(project.setDirty, project.isDirty())
            for canvas in qgis.utils.iface.mapCanvases() if qgis.utils.iface else ():
                stack.callback(canvas.refresh)
                stack.callback(canvas.freeze, canvas.isFrozen())
                canvas.freeze(True)
                canvas.stopRendering()
        for layer in layers:
            stack.enter_context(_closed(layer))
        action()


def _reads(layer: object, files: Sequence[Path]) -> bool:
    if not isinstance(layer, QgsRasterLayer) or layer.providerType() != "gdal":
        return False
    if layer.dataProvider() is None:  # its project was read without opening the layers
        return False
    path = Path(QgsProviderRegistry.instance().decodeUri("gdal", layer.source()).get("path", ""))
    # By name first, because another layer's disk may be slow or gone.
    return any(
        path.name.lower() == file.name.lower() and os.path.exists(path) and path.samefile(file)
        for file in files
    )


@contextmanager
def _closed(layer: QgsRasterLayer) -> Iterator[None]:
    """QGIS keeps the style of a layer that has lost its source, but not its CRS and nodata."""
    source, provider = layer.source(), layer.dataProvider()
    crs, files_crs = layer.crs(), provider.crs()
    nodata = {
        number: (
            provider.userNoDataValues(number),
            provider.sourceHasNoDataValue(number) and not provider.useSourceNoDataValue(number),
        )
        for number in range(1, layer.bandCount() + 1)
    }
    _set_source(layer, "")
    try:
        yield
    finally:
        _set_source(layer, source)
        if layer.crs() == files_crs:  # or the user's CRS was a correction of another file
            layer.setCrs(crs)
        for number, (values, switched_off) in nodata.items():
            if number <= layer.bandCount():
                layer.dataProvider().setUserNoDataValue(number, values)
                if switched_off:
                    layer.dataProvider().setUseSourceNoDataValue(number, False)
        if layer.isValid() and max(layer.renderer().usesBands(), default=0) > layer.bandCount():
            fresh = QgsRasterLayer(source, "", "gdal")
            layer.setRenderer(fresh.renderer().clone())
        layer.triggerRepaint()


def _set_source(layer: QgsRasterLayer, source: str) -> None:
    options = QgsDataProvider.ProviderOptions()
    options.transformContext = layer.transformContext()
    layer.setDataSource(source, layer.name(), "gdal", options)
