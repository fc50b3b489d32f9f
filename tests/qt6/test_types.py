"""Every Qt name, enum, method and argument in the plugin, against PyQt6's own type stubs."""

import subprocess
import sys
from pathlib import Path

from cln_superres.cln_plugin.core.about import ROOT

QT5_ONLY = """\
from qgis.PyQt.QtCore import QRegExp
from qgis.PyQt.QtWidgets import QMessageBox
QMessageBox.Yes
QMessageBox().exec_()
QMessageBox().setTextFormat(0)
"""


def test_the_plugin_suits_pyqt6_and_qt5s_spellings_would_not(tmp_path):
    (tmp_path / "qt5_only.py").write_text(QT5_ONLY)
    (tmp_path / "cln_superres").symlink_to(ROOT)
    settings = f"--config-file={Path(__file__).with_name('mypy.ini')}"
    checked = "-p qgis -p cln_superres.cln_plugin.qgis_app -m qt5_only"
    done = subprocess.run(
        [sys.executable, "-m", "mypy", settings, *checked.split()],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    errors = [line.split(": ")[0] for line in done.stdout.splitlines() if ": error:" in line]
    assert errors == [f"qt5_only.py:{line}" for line in (1, 3, 4, 5)], done.stdout + done.stderr
