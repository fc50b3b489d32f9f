"""Times runs in a QGIS that is already running. It reads them as JSON, and prints their seconds."""

from __future__ import annotations

import json
import sys
import time
from pathlib import Path

from qgis.core import QgsApplication

from ..cln_plugin.qgis_app.plugin import Plugin


def main() -> None:
    application = QgsApplication([], False)
    application.initQgis()
    sys.path.append(str(Path(QgsApplication.pkgDataPath()) / "python" / "plugins"))
    import processing

    plugin, seconds = Plugin(None), []
    plugin.initProcessing()
    for algorithm, parameters in json.loads(sys.stdin.read()):
        started = time.perf_counter()
        processing.run(algorithm, parameters)
        seconds.append(time.perf_counter() - started)
    print(json.dumps(seconds))
    plugin.unload()


if __name__ == "__main__":
    main()
