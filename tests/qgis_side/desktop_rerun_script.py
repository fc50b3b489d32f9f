"""Running again onto a loaded layer, by Windows's rules. `test_desktop_rerun.py` checks it."""

import errno
import os
import subprocess
from contextlib import suppress
from pathlib import Path

import processing
from desktop_driver import (
    FOLDER,
    iface,
    log_of,
    open_dialog,
    pause,
    photograph,
    play,
    project,
    seen,
)
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsRasterRange,
    QgsReadWriteContext,
)
from qgis.PyQt.QtXml import QDomDocument

OUTPUT = FOLDER / "out.tif"
processes = [os.getpid()]


def open_files():
    for pid in processes:
        for link in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(OSError):
                yield os.readlink(link)


def unless_open(function):
    def as_on_windows(*paths, **options):
        if {*map(str, paths)} & {*open_files()}:
            raise PermissionError(errno.EACCES, "Access is denied", str(paths[0]))
        return function(*paths, **options)

    return as_on_windows


def saved(layer):
    """All that a project file holds of it."""
    document = QDomDocument()
    element = document.appendChild(document.createElement("maplayer")).toElement()
    layer.writeLayerXml(element, document, QgsReadWriteContext())
    return document.toString()


def state(layer):
    provider = layer.dataProvider()
    return {
        "width": layer.width(),
        "mean": provider.bandStatistics(1).mean,
        "name": layer.name(),
        "opacity": layer.renderer().opacity(),
        "crs": layer.crs().authid(),
        "nodata": [span.min() for span in provider.userNoDataValues(1)],
        "bands_drawn": layer.renderer().usesBands(),
        "layers": len(project.mapLayers()),
    }


def parameters(name, scale):
    return {"INPUT": str(FOLDER / name), "SCALE": scale, "OUTPUT": str(OUTPUT)}


def failure(feedback=None):
    try:
        processing.run("cln:superresolve", parameters("warm.tif", 4), feedback=feedback)
    except QgsProcessingException as error:
        return str(error)
    return ""


def hold():
    with OUTPUT.open("rb") as file:
        holder = subprocess.Popen(["sleep", "600"], stdin=file)
    processes.append(holder.pid)
    return holder


def let_go(holder):
    processes.remove(holder.pid)
    holder.kill()


def runs_that_fail(layer):
    before = saved(layer), OUTPUT.read_bytes()
    project.setDirty(False)
    feedback, holders = QgsProcessingFeedback(), []
    feedback.progressChanged.connect(lambda: feedback.cancel())
    seen["cancelled"] = failure(feedback)

    holder, feedback = hold(), QgsProcessingFeedback()
    seen["held_before"] = [failure(feedback), feedback.progress()]
    let_go(holder)

    feedback = QgsProcessingFeedback()
    feedback.progressChanged.connect(lambda: holders or holders.append(hold()))
    seen["held_after"] = failure(feedback)
    let_go(holders[0])
    seen["layer_xml"] = [before[0], saved(layer)]
    seen["untouched"] = [OUTPUT.read_bytes() == before[1], project.isDirty()]


def from_the_dialog(name, scale):
    dialog = processing.createAlgorithmDialog("cln:superresolve", parameters(name, scale))
    dialog.show()
    yield pause(0.2)
    open_dialog().runButton().click()
    while not any(word in log_of(dialog) for word in ("finished", "failed")):
        iface.mapCanvas().refreshAllLayers()  # drawing opens the file too
        yield lambda: True
    assert "failed" not in log_of(dialog), log_of(dialog)
    dialog.close()


def story():
    for name in ("rename", "replace", "unlink"):
        setattr(os, name, unless_open(getattr(os, name)))
    layer = iface.addRasterLayer(str(OUTPUT), "mine")
    layer.renderer().setOpacity(0.75)
    layer.setCrs(QgsCoordinateReferenceSystem("EPSG:25833"))
    layer.dataProvider().setUserNoDataValue(1, [QgsRasterRange(7, 7)])
    seen["first"] = state(layer)
    yield pause(0.5)
    seen["qgis_holds_it"] = str(OUTPUT) in open_files()
    runs_that_fail(layer)

    iface.mapCanvas().refreshAllLayers()
    yield lambda: True
    processing.run("cln:superresolve", parameters("three.tif", 3))
    seen["from_a_script"] = state(layer)
    yield pause(0.5)
    photograph("from a script", iface.mainWindow())
    yield from from_the_dialog("warm.tif", 4)
    (layer,) = project.mapLayers().values()
    seen["from_the_dialog"] = state(layer)
    yield pause(0.5)
    photograph("from the dialog", iface.mainWindow())


play(story())
