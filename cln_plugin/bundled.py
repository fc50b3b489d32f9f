"""The models that come with the plugin."""

from pathlib import Path

from .about import ROOT

MODELS = ("auto", "general")


def bundled_model(name: str, scale: int) -> Path:
    return ROOT / "models" / f"{'general' if name == 'auto' else name}_x{scale}.onnx"
