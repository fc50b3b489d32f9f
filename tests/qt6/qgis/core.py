from functools import cache
from typing import Any
from unittest.mock import MagicMock

BASES = (
    "QgsProcessingAlgorithm",
    "QgsProcessingLayerPostProcessorInterface",
    "QgsProcessingProvider",
)


@cache
def _stand_in(name: str) -> Any:
    return type(name, (), {}) if name in BASES else MagicMock(name=name)


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return _stand_in(name)
