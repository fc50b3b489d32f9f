"""The models that come with the plugin."""

from pathlib import Path

from ..core.about import ROOT

# Near and short-wave infrared measured no better with a model each.
FILES = {"nir": "nir-swir", "swir": "nir-swir", "thermal": "thermal"}
FOLDER = ROOT / "models"
TEACHERS = FOLDER / "compact"
DISTILLED = ("nir-swir_x3",)
SENTINEL2_MODEL = FOLDER / "sentinel2.onnx"
GUIDED_MODEL = FOLDER / "guided.onnx"


def bundled_name(spectrum: str) -> str:
    """What users choose under Model for that spectrum."""
    return spectrum if spectrum in FILES else "general"


def bundled_model(name: str, scale: int) -> Path:
    """The model of that name or spectrum; `general` for any other."""
    return FOLDER / f"{FILES.get(name, 'general')}_x{scale}.onnx"


def undistilled(model: Path) -> Path:
    """The compact network that a bundled model was distilled from, or else that model itself."""
    return model.parent / TEACHERS.name / model.name if model.stem in DISTILLED else model


def dates_model(scale: int) -> Path:
    """The network that finishes the fusion of several dates."""
    return FOLDER / f"dates_x{scale}.onnx"
