from PyQt6.QtGui import QAction as QAction  # QGIS keeps it here too
from PyQt6.QtWidgets import *  # noqa: F403
