"""What the algorithms share: declaring parameters, and running a job under Processing."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from qgis.core import (
    NULL,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterEnum,
    QgsProcessingParameterNumber,
)
from qgis.PyQt.QtCore import QCoreApplication
from qgis.PyQt.QtGui import QIcon

from ...about import ROOT
from ...errors import ClnError, InputError
from ...feedback import Feedback
from ...raster.source import Raster
from ..layers import raster_of

Parameters = dict[str, Any]
Job = Callable[[Feedback], dict[str, Any]]


def tr(text: str) -> str:
    return str(QCoreApplication.translate("cln", text))


def icon() -> QIcon:
    return QIcon(str(ROOT / "resources" / "icon.svg"))


def choice(name: str, description: str, options: Sequence[str]) -> QgsProcessingParameterEnum:
    """A choice that scripts give by name. The first is the default."""
    return QgsProcessingParameterEnum(
        name, description, list(options), defaultValue=options[0], usesStaticStrings=True
    )


def integer(
    name: str, description: str, default: int | None, least: int, most: int = 2**31 - 1
) -> QgsProcessingParameterNumber:
    """A whole number, which is optional if it has no default."""
    kind = QgsProcessingParameterNumber.Type.Integer
    return QgsProcessingParameterNumber(name, description, kind, default, default is None, least, most)


def decimal(name: str, description: str, default: float | None = None) -> QgsProcessingParameterNumber:
    kind = QgsProcessingParameterNumber.Type.Double
    return QgsProcessingParameterNumber(name, description, kind, default, default is None)


def is_given(parameters: Parameters, name: str) -> bool:
    value = parameters.get(name)
    return not (value is None or (isinstance(value, (str, list, type(NULL))) and not value))


class Algorithm(QgsProcessingAlgorithm):
    """Reads its parameters on the main thread, which owns the layers, and then runs a job."""

    def job(self, parameters: Parameters, context: QgsProcessingContext) -> Job:
        """The work to do, holding nothing that belongs to QGIS."""
        raise NotImplementedError

    def createInstance(self) -> Algorithm:
        return type(self)()

    def icon(self) -> QIcon:
        return icon()

    def add(self, parameter: QgsProcessingParameterDefinition, help: str, *, advanced: bool = False) -> None:
        parameter.setHelp(help)
        if advanced:
            parameter.setFlags(parameter.flags() | QgsProcessingParameterDefinition.Flag.FlagAdvanced)
        self.addParameter(parameter)

    def raster(self, parameters: Parameters, name: str, context: QgsProcessingContext) -> Raster:
        layer = self.parameterAsRasterLayer(parameters, name, context)
        if layer is None:
            raise InputError(
                f"The layer given as {name} cannot be opened. Check that the file exists and is a "
                "raster that QGIS can draw; of a container such as NetCDF, choose one variable."
            )
        return raster_of(layer)

    def prepareAlgorithm(
        self, parameters: Parameters, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> bool:
        try:
            self._job: Job | ClnError = self.job(parameters, context)
        except ClnError as error:
            self._job = error  # raised here, QGIS would show it with a traceback
        return True

    def processAlgorithm(
        self, parameters: Parameters, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        try:
            if isinstance(self._job, ClnError):
                raise self._job
            return self._job(_ProcessingFeedback(feedback))
        except ClnError as error:  # a cancel too, or qgis_process would report success
            raise QgsProcessingException(str(error)) from None


class _ProcessingFeedback(Feedback):
    def __init__(self, feedback: QgsProcessingFeedback) -> None:
        self._feedback = feedback

    def info(self, text: str) -> None:
        self._feedback.pushInfo(text)

    def warn(self, text: str) -> None:
        self._feedback.pushWarning(text)

    def status(self, text: str) -> None:
        self._feedback.setProgressText(text)

    def progress(self, fraction: float) -> None:
        self._feedback.setProgress(100 * fraction)

    def is_cancelled(self) -> bool:
        return bool(self._feedback.isCanceled())
