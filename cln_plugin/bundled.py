"""The models that come with the plugin."""

from pathlib import Path

from .about import ROOT
from .choices import MODELS


def bundled_model(name: str, scale: int) -> Path:
    """The model of that name or spectrum; `general` for any other."""
    return ROOT / "models" / f"{name if name in MODELS[1:] else 'general'}_x{scale}.onnx"
