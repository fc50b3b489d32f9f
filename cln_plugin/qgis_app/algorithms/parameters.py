"""Short ways to declare parameters, in spellings that hold from QGIS 3.22 to 4."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from qgis.core import (
    NULL,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterNumber,
)

from ..look import tr

Parameters = dict[str, Any]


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
    return QgsProcessingParameterNumber(
        name, description, kind, default, default is None, least, most
    )


def decimal(
    name: str, description: str, default: float | None = None, least: float | None = None
) -> QgsProcessingParameterNumber:
    kind = QgsProcessingParameterNumber.Type.Double
    parameter = QgsProcessingParameterNumber(name, description, kind, default, default is None)
    if least is not None:
        parameter.setMinimum(least)
        parameter.setMetadata({"widget_wrapper": {"decimals": 2}})
    return parameter


def report(name: str) -> QgsProcessingParameterFileDestination:
    """This filter is what makes QGIS show the file in its results viewer."""
    return QgsProcessingParameterFileDestination(
        name, tr("Report"), "HTML files (*.html)", optional=True
    )


def is_given(parameters: Parameters, name: str) -> bool:
    value = parameters.get(name)
    return not (value is None or (isinstance(value, (str, list, type(NULL))) and not value))
