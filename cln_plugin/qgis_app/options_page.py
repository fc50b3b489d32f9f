"""The plugin's page in Settings > Options > Processing."""

from __future__ import annotations

from typing import Any

from qgis.gui import QgsFileWidget, QgsOptionsPageWidget, QgsOptionsWidgetFactory
from qgis.PyQt.QtCore import QCoreApplication, Qt
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QFormLayout, QHBoxLayout, QLabel, QMessageBox, QPushButton, QWidget

from ..core.errors import ClnError
from ..runtime import environment
from . import user_models
from .look import icon, tr


class OptionsPageFactory(QgsOptionsWidgetFactory):
    def __init__(self, iface: Any) -> None:
        super().__init__()
        self._iface = iface
        self._register()
        # A page that is registered before Processing's gets a stray group of that name, and at
        # QGIS's start this plugin may load first.
        iface.initializationCompleted.connect(self._register)

    def remove(self) -> None:
        self._iface.initializationCompleted.disconnect(self._register)
        self._iface.unregisterOptionsWidgetFactory(self)

    def _register(self) -> None:
        """As the last of the pages."""
        self._iface.unregisterOptionsWidgetFactory(self)
        self._iface.registerOptionsWidgetFactory(self)

    def title(self) -> str:
        return tr("Super-resolution")

    def icon(self) -> QIcon:
        return icon()

    def path(self) -> list[str]:
        """QGIS finds the parent page by its title, in the user's language."""
        return [QCoreApplication.translate("ProcessingPlugin", "Processing")]

    def createWidget(self, parent: QWidget | None = None) -> OptionsPage:
        return OptionsPage(parent)


class OptionsPage(QgsOptionsPageWidget):
    def __init__(self, parent: QWidget | None) -> None:
        super().__init__(parent)
        self.setObjectName("cln_options")
        self.runtime, self.device = QLabel(), QLabel()
        for label in (self.runtime, self.device):
            label.setTextFormat(Qt.TextFormat.PlainText)
            label.setWordWrap(True)
        self.remove = QPushButton(tr("Remove the runtime"))
        self.remove.setToolTip(tr("Frees its disk space. Your models stay."))
        self.remove.clicked.connect(self._remove_runtime)
        self.models = QgsFileWidget()
        self.models.setStorageMode(QgsFileWidget.StorageMode.GetDirectory)
        self.models.setFilePath(str(user_models.folder()))
        self.models.setToolTip(
            tr("Models that you train are kept here, and those here are listed under Model.")
        )
        buttons = QHBoxLayout()
        buttons.addWidget(self.remove)
        buttons.addStretch()
        form = QFormLayout(self)
        form.addRow(tr("Runtime"), self.runtime)
        form.addRow(tr("Device"), self.device)
        form.addRow("", buttons)
        form.addRow(tr("Your models"), self.models)
        self._show_runtime()

    def apply(self) -> None:
        user_models.set_folder(self.models.filePath())

    def _show_runtime(self) -> None:
        from ..runtime.install import folders  # here, because NumPy would slow QGIS's start

        record = environment.read_record()
        self.remove.setEnabled(bool(folders.runtime_folders()))
        if environment.users_python_name():
            self.runtime.setText(
                tr("{} (set by CLN_PYTHON)").format(environment.users_python_name())
            )
            self.device.setText(tr("Whatever that environment has. Each run's log names it."))
        elif record:
            contents = (
                tr("With PyTorch, for training") if record.training else tr("Without PyTorch")
            )
            self.runtime.setText(f"{record.folder}\n{contents}")
            self.device.setText(record.device)
        else:
            self.runtime.setText(tr("Not installed. You will be asked when it is first needed."))
            self.device.setText(tr("Not known yet"))

    def _remove_runtime(self) -> None:
        from ..runtime.install import folders

        title = tr("Remove the runtime")
        if folders.is_busy():
            QMessageBox.warning(
                self, title, tr("A job is using it. Try again when that has finished.")
            )
            return
        question = tr("It will have to be downloaded again before the next use. Remove it?")
        if QMessageBox.question(self, title, question) == QMessageBox.StandardButton.Yes:
            try:
                folders.remove_runtime()
            except ClnError as error:
                QMessageBox.warning(self, title, str(error))
            self._show_runtime()
