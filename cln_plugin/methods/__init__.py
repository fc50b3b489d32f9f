"""The ways to make a band finer. Both processes import these files, so they need only NumPy."""

from importlib import import_module

from .base import Method, Request

# A band goes to the first that takes it. Those after `Copy` are planned in `jobs`.
FILES_AND_CLASSES = (
    ("interpolated", "Interpolated"),
    ("enlarged", "Enlarged"),
    ("oversampled", "Oversampled"),
    ("single_band", "SingleBand"),
    ("copy", "Copy"),
    ("guided", "Guided"),
    ("sentinel2", "Sentinel2"),
    ("several_dates", "SeveralDates"),
    ("with_uncertainty", "WithUncertainty"),
)
METHODS: list[type[Method]] = [
    getattr(import_module(f".{file}", __name__), name) for file, name in FILES_AND_CLASSES
]


def method_for(request: Request) -> Method:
    return next(filter(None, (kind.for_band(request) for kind in METHODS)))
