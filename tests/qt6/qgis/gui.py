"""QGIS's widgets, as the Qt classes that they derive from."""

from typing import Any
from unittest.mock import MagicMock

from PyQt6.QtCore import QObject, pyqtSignal
from PyQt6.QtWidgets import QLineEdit, QWidget

QgsGui: Any = MagicMock()
QgsProcessingGui: Any = MagicMock()


class QgsOptionsPageWidget(QWidget):
    pass


class QgsOptionsWidgetFactory(QObject):
    pass


class QgsAbstractProcessingParameterWidgetWrapper(QObject):
    widgetValueHasChanged = pyqtSignal(object)
    parameterDefinition: Any = MagicMock(**{"return_value.toolTip.return_value": ""})

    def __init__(self, parameter: Any = None, kind: Any = None) -> None:
        super().__init__()


class QgsFileWidget(QLineEdit):
    StorageMode: Any = MagicMock()
    setStorageMode: Any = MagicMock()
    setFilePath: Any = MagicMock()
    filePath: Any = MagicMock()
