"""cln:setup"""

from __future__ import annotations

from qgis.core import QgsProcessingContext, QgsProcessingOutputString

from ...options.setup import SetupOptions
from ..look import tr
from .base import Algorithm, Job, installing
from .parameters import Parameters


class SetupAlgorithm(Algorithm):
    options_class = SetupOptions
    manual_page = "installing.md"
    needs_runtime = False

    def name(self) -> str:
        return "setup"

    def displayName(self) -> str:
        return tr("Install runtime")

    def shortHelpString(self) -> str:
        return tr(
            "Downloads Python and ONNX Runtime into a private folder, and tries a model there. "
            "QGIS's own Python is not changed.\n"
            "The other algorithms offer to do this when they first need it. "
            "Run it yourself to repair the runtime, to change its build, or after adding a GPU."
        )

    def initAlgorithm(self, config: object = None) -> None:
        super().initAlgorithm(config)
        self.addOutput(QgsProcessingOutputString("PYTHON", tr("The runtime's Python")))

    def job(
        self, options: SetupOptions, parameters: Parameters, context: QgsProcessingContext
    ) -> Job:
        return installing(options)
