"""What the algorithms share: parameters from declared options, and running a job under Processing.

Jobs are imported where they are made, because NumPy and GDAL would slow QGIS's start.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
)
from qgis.PyQt.QtGui import QIcon

from ...core.errors import ClnError
from ...core.feedback import Feedback
from ...core.held_files import hosted_by
from ...core.option import Options
from ...options.setup import SetupOptions
from .. import first_use
from ..loaded_outputs import PROJECT
from ..look import icon, manual_link
from .parameters import Parameters, parameter_for
from .values import ParameterValues

# Returns the outputs other than files, which are added from the options.
Job = Callable[[Feedback], dict[str, Any]]


class Algorithm(QgsProcessingAlgorithm):
    """Reads its parameters on the main thread, which owns the layers, and then runs a job."""

    options_class: type[Options]
    manual_page: str  # in docs/; the Help button opens it
    icon_name = "icon"
    needs_runtime = True
    needs_pytorch = False

    def job(self, options: Any, parameters: Parameters, context: QgsProcessingContext) -> Job:
        """The work to do for an `options_class`, holding nothing that belongs to QGIS."""
        raise NotImplementedError

    def createInstance(self) -> Algorithm:
        return type(self)()

    def icon(self) -> QIcon:
        return icon(self.icon_name)

    def helpUrl(self) -> str:
        return manual_link(f"docs/{self.manual_page}") if first_use.in_desktop() else ""

    def initAlgorithm(self, config: object = None) -> None:
        for name, option in self.options_class.declared().items():
            self.addParameter(parameter_for(name, option))

    def checkParameterValues(
        self, parameters: Parameters, context: QgsProcessingContext
    ) -> tuple[bool, str]:
        try:
            ParameterValues(self, parameters, context).check(self.options_class)
        except ClnError as error:
            return False, str(error)
        return True, ""

    def prepareAlgorithm(
        self, parameters: Parameters, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> bool:
        self._refusal: ClnError | None = None
        self.results: dict[str, Any] = {}
        try:
            values = ParameterValues(self, parameters, context)
            options = values.read(self.options_class)
            self._files = values.destinations
            self._jobs = [self.job(options, parameters, context)]
            if self.needs_runtime and (install := first_use.agreed_install(self.needs_pytorch)):
                self._jobs.insert(0, installing(install))
        except ClnError as error:
            self._refusal = error  # raised here, QGIS would show it with a traceback
        return True

    def processAlgorithm(
        self, parameters: Parameters, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        try:
            if self._refusal:
                raise self._refusal
            with hosted_by(PROJECT):
                for job in self._jobs:
                    outputs = job(_ProcessingFeedback(feedback))
        except ClnError as error:  # a cancel too, or qgis_process would report success
            raise QgsProcessingException(str(error)) from None
        self.results = {**self._files, **outputs}
        return self.results


def installing(options: SetupOptions) -> Job:
    from ...jobs.setup import setup

    options = replace(
        options,
        proxy=first_use.proxy_url(),
        certificates=first_use.trusted_certificates(),
        direct_hosts=first_use.direct_hosts(),
    )
    return lambda feedback: {"PYTHON": str(setup(options, feedback))}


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
