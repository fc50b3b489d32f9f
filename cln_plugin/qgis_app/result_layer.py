"""Show a result so that it compares with its source at a glance."""

from __future__ import annotations

from collections.abc import Sequence

from qgis.core import (
    QgsContrastEnhancement,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsProject,
    QgsRasterLayer,
    QgsReadWriteContext,
)
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtXml import QDomDocument, QDomElement

BAND_ATTRIBUTES = ("band", "grayBand", "redBand", "greenBand", "blueBand", "alphaBand")

# QGIS drops a post-processor unless Python keeps a reference to it.
_waiting: list[LikeSource] = []


def like_source(source_id: str, bands: Sequence[int]) -> LikeSource:
    _waiting.append(LikeSource(source_id, bands))
    return _waiting[-1]


class LikeSource(QgsProcessingLayerPostProcessorInterface):
    def __init__(self, source_id: str, bands: Sequence[int]) -> None:
        super().__init__()
        self._source_id, self._bands = source_id, list(bands)

    def postProcessLayer(
        self, layer: QgsRasterLayer, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> None:
        source = QgsProject.instance().mapLayer(self._source_id)
        if source is not None:
            _copy_style(source, layer, self._bands)
        result_id = layer.id()
        # Some versions of QGIS put the layer in the tree only after this returns.
        QTimer.singleShot(0, lambda: self._place_above_source(result_id))

    def _place_above_source(self, result_id: str) -> None:
        _waiting.remove(self)
        tree = QgsProject.instance().layerTreeRoot()
        source, result = tree.findLayer(self._source_id), tree.findLayer(result_id)
        if source and result:
            group = source.parent()
            group.insertChildNode(group.children().index(source), result.clone())
            result.parent().removeChildNode(result)


def _copy_style(source: QgsRasterLayer, result: QgsRasterLayer, bands: list[int]) -> None:
    style = QDomDocument()
    root = style.appendChild(style.createElement("qgis")).toElement()
    source.writeStyle(root, style, "", QgsReadWriteContext())
    renderer = root.elementsByTagName("rasterrenderer").at(0).toElement()
    for attribute in BAND_ATTRIBUTES if bands else ():
        number = int(renderer.attribute(attribute, "-1"))
        if number in bands:
            renderer.setAttribute(attribute, str(bands.index(number) + 1))
        elif attribute == "alphaBand":
            renderer.setAttribute(attribute, "-1")
        elif number > 0:  # the style draws a band that was left out
            return
    if source.dataProvider().dataType(1) != result.dataProvider().dataType(1):
        _spell_out_stretch(renderer, source)
    # Or QGIS would work out a new stretch from the result's own values.
    renderer.elementsByTagName("limits").at(0).firstChild().setNodeValue("None")
    result.readStyle(root, "", QgsReadWriteContext())
    result.triggerRepaint()


def _spell_out_stretch(renderer: QDomElement, source: QgsRasterLayer) -> None:
    """No stretch means the whole range of the data type, and the result may have another type."""
    data_type = source.dataProvider().dataType(1)
    limits = {
        "minValue": QgsContrastEnhancement.minimumValuePossible(data_type),
        "maxValue": QgsContrastEnhancement.maximumValuePossible(data_type),
    }
    algorithms = renderer.elementsByTagName("algorithm")
    for algorithm in map(algorithms.at, range(algorithms.count())):
        if algorithm.firstChild().nodeValue() == "NoEnhancement":
            algorithm.firstChild().setNodeValue("StretchToMinimumMaximum")
            for name, value in limits.items():
                algorithm.parentNode().namedItem(name).firstChild().setNodeValue(str(value))
