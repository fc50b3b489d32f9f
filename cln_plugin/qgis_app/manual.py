"""The manual that ships with the plugin, shown in a window of its own and with no network."""

from __future__ import annotations

import re
from typing import Any, cast

from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, Qt, QUrl, pyqtSlot
from qgis.PyQt.QtGui import QDesktopServices, QImage, QTextDocument, QTextTable
from qgis.PyQt.QtWidgets import (
    QApplication,
    QDialog,
    QDialogButtonBox,
    QTextBrowser,
    QVBoxLayout,
    QWidget,
)

from ..core.about import ROOT
from .look import MANUAL_SCHEME, tr

PICTURE_WIDTH = 800


class Manual(QObject):
    """Takes the links of the Help buttons, since few systems have a program that shows Markdown."""

    def __init__(self, main_window: QWidget) -> None:
        super().__init__(main_window)
        self._window: _Window | None = None
        QDesktopServices.setUrlHandler(MANUAL_SCHEME, self, "show_page")

    def remove(self) -> None:
        QDesktopServices.unsetUrlHandler(MANUAL_SCHEME)
        self._close_window()
        self.deleteLater()

    @pyqtSlot(QUrl)  # type: ignore[untyped-decorator]
    def show_page(self, link: QUrl) -> None:
        self._close_window()
        # A modal dialog, such as the model designer's, blocks every window but its own children.
        self._window = _Window(QApplication.activeModalWidget() or cast(QWidget, self.parent()))
        self._window.pages.setSource(QUrl.fromLocalFile(str(ROOT / link.path())))
        self._window.show()

    def _close_window(self) -> None:
        if self._window and not sip.isdeleted(self._window):
            self._window.close()


class _Window(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(tr("Closed-loop super-resolution: manual"))
        self.resize(PICTURE_WIDTH + 100, 750)
        self.pages = _Pages()
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.close)
        back = buttons.addButton(tr("Back"), QDialogButtonBox.ButtonRole.ResetRole)
        back.setEnabled(False)
        back.clicked.connect(self.pages.backward)
        self.pages.backwardAvailable.connect(back.setEnabled)
        layout = QVBoxLayout(self)
        layout.addWidget(self.pages)
        layout.addWidget(buttons)


class _Pages(QTextBrowser):
    def __init__(self) -> None:
        super().__init__()
        self.setOpenExternalLinks(True)
        self.document().setDocumentMargin(16)
        self.sourceChanged.connect(self._pad_tables)
        self.sourceChanged.connect(self._scroll_to_heading)

    def loadResource(self, kind: int, name: QUrl) -> Any:
        content = super().loadResource(kind, name)
        if kind != QTextDocument.ResourceType.ImageResource or not content:
            return content
        picture = QImage.fromData(content)
        width = min(picture.width(), PICTURE_WIDTH)
        return picture.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)

    def _pad_tables(self) -> None:
        for table in self.document().rootFrame().childFrames():
            if isinstance(table, QTextTable):
                style = table.format()
                style.setCellPadding(4)
                style.setBorderCollapse(True)
                table.setFormat(style)

    def _scroll_to_heading(self, page: QUrl) -> None:
        """Qt gives Markdown's headings no anchors."""
        document = self.document()
        for block in map(document.findBlockByNumber, range(document.blockCount())):
            anchor = re.sub(r"[^\w -]", "", block.text().lower()).replace(" ", "-")
            if block.blockFormat().headingLevel() and anchor == page.fragment():
                top = document.documentLayout().blockBoundingRect(block).top()
                self.verticalScrollBar().setValue(int(top))
