"""cln:prepare"""

from __future__ import annotations

from pathlib import Path

from qgis.core import QgsProcessingContext, QgsProcessingParameterFolderDestination

from ..look import tr
from .base import Job
from .parameters import Parameters
from .training_data import TrainingDataAlgorithm

OUTPUT = "OUTPUT"


class PrepareAlgorithm(TrainingDataAlgorithm):
    needs_runtime = False

    def name(self) -> str:
        return "prepare"

    def displayName(self) -> str:
        return tr("Export training data")

    def shortHelpString(self) -> str:
        return tr(
            "Samples your rasters into a folder of plain arrays, to train on another machine.\n"
            "For example, copy the folder and this plugin to a GPU server that has PyTorch, and "
            "run: python launch.py training FOLDER model.onnx"
        )

    def initAlgorithm(self, config: object = None) -> None:
        self.add_data()
        self.addParameter(QgsProcessingParameterFolderDestination(OUTPUT, tr("Prepared folder")))

    def job(self, parameters: Parameters, context: QgsProcessingContext) -> Job:
        from ...jobs.prepare import export_prepared

        options = self.data_options(parameters, context)
        folder = Path(self.parameterAsFileOutput(parameters, OUTPUT, context))
        return lambda feedback: {OUTPUT: str(export_prepared(options, folder, feedback))}
