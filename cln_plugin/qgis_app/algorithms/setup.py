"""cln:setup"""

from __future__ import annotations

from qgis.core import QgsProcessingContext, QgsProcessingOutputString, QgsProcessingParameterBoolean

from ...choices import DEVICES
from ...jobs.setup import SetupOptions, setup
from .base import Algorithm, Job, Parameters, choice, tr

TRAINING = "TRAINING"
DEVICE = "DEVICE"
PYTHON = "PYTHON"


class SetupAlgorithm(Algorithm):
    def name(self) -> str:
        return "setup"

    def displayName(self) -> str:
        return tr("Install runtime")

    def shortHelpString(self) -> str:
        return tr(
            "Downloads ONNX Runtime into a private folder and tries a model with it. "
            "QGIS's own Python is not changed.\n"
            "Run it once before the first use, and again to repair the runtime or after adding a GPU."
        )

    def initAlgorithm(self, config: object = None) -> None:
        self.add(
            QgsProcessingParameterBoolean(TRAINING, tr("Also install PyTorch, for training"), False),
            tr("Super-resolving does not need it."),
        )
        self.add(
            choice(DEVICE, tr("Device"), DEVICES),
            tr("auto installs the GPU builds, several gigabytes, where it finds an NVIDIA driver."),
        )
        self.addOutput(QgsProcessingOutputString(PYTHON, tr("The runtime's Python")))

    def job(self, parameters: Parameters, context: QgsProcessingContext) -> Job:
        options = SetupOptions(
            training=self.parameterAsBoolean(parameters, TRAINING, context),
            device=self.parameterAsString(parameters, DEVICE, context),
        )
        return lambda feedback: {PYTHON: str(setup(options, feedback))}
