"""What a model file says about itself. docs/model-format.md describes the fields."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import numpy as np

from ..core.choices import SCALES
from ..core.errors import ModelError
from ..core.transfer import transferable
from ..numerics.resampling import TYPICAL_BLUR
from .footprints import Footprint

METADATA_KEY = "cln_card"
FORMAT = 1
MAX_MARGIN = 160
# It corrects a stack of planes on their own grid, and serves only the guided method.
GUIDED_NETWORK = "guided"
# It takes what several dates agree on, and serves only their fusion.
DATES_NETWORK = "dates"
MAX_SOURCES_SHOWN = 5
# The optional input and the second output of a model whose tiling is "scene".
SCENE_INPUT, SCENE_OUTPUT = "scene", "measured"


@transferable
@dataclass(frozen=True)
class ModelCard:
    name: str
    version: str
    scale: int
    margin: int  # coarse pixels of context that a tile needs on each side
    network: str
    tiling: str = "local"  # or "scene": tiles share statistics that are measured once
    spectrum: str = "any"
    sensor: dict[str, Any] = field(default_factory=dict)  # that it was trained to undo
    pixel_size_m: list[float] = field(default_factory=list)  # least and greatest, of the input
    training: dict[str, Any] = field(default_factory=dict)
    data: list[str] = field(default_factory=list)
    scores: dict[str, float] = field(default_factory=dict)
    # A network for one sensor names the bands that it makes finer, and the finer ones that it needs.
    bands: list[str] = field(default_factory=list)
    guides: list[str] = field(default_factory=list)
    ground: list[str] = field(default_factory=list)  # that it was trained on, as `Footprint`s

    @property
    def blur(self) -> tuple[float, float]:
        """Of the sensor that it was trained for, down and across, in coarse pixels."""
        down, across = self.sensor.get("blur", (TYPICAL_BLUR, TYPICAL_BLUR))
        return float(down), float(across)

    @property
    def band_count(self) -> int:
        """That it makes finer."""
        return len(self.bands) or 1

    @property
    def footprints(self) -> list[Footprint]:
        return list(map(Footprint.from_text, self.ground))

    def facts(self) -> dict[str, str]:
        """What a report says about the model."""
        more = " and more" if len(self.data) > MAX_SOURCES_SHOWN else ""
        return {
            "Model": f"{self.name}, version {self.version}, {self.network} network, ×{self.scale}",
            "Trained on": "; ".join(map(str, self.data[:MAX_SOURCES_SHOWN])) + more,
            "Sensor's PSF": "sigma of {:.2f} input pixels down, {:.2f} across".format(*self.blur),
        }

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)}, allow_nan=False)

    @classmethod
    def from_json(cls, text: str | None) -> ModelCard:
        """Read a card from a file that anyone may have written."""
        if text is None:
            raise ModelError(
                "The file has no model card, so its scale and units are unknown. "
                "Choose a model that was made with this plugin."
            )
        try:
            stored = json.loads(text)
            if stored["format"] > FORMAT:
                raise ModelError(
                    f"The model is in format {stored['format']}, newer than the format {FORMAT} "
                    "that this version of the plugin reads. Update the plugin."
                )
            card = cls(**{f.name: stored[f.name] for f in fields(cls) if f.name in stored})
            card._check()
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
            raise ModelError(
                f"The model's card is damaged ({error}). Copy or train the model again."
            ) from error
        return card

    def _check(self) -> None:
        for declared in fields(self):
            if type(getattr(self, declared.name)).__name__ != str(declared.type).partition("[")[0]:
                raise TypeError(f"{declared.name} is not of type {declared.type}")
        if self.scale not in ((1,) if self.network == GUIDED_NETWORK else SCALES):
            raise ValueError(f"its scale is {self.scale}")
        if not 0 <= self.margin <= MAX_MARGIN:
            raise ValueError(f"its margin is {self.margin}")
        if self.tiling not in ("local", "scene"):
            raise ValueError("its tiling is unknown")
        if not all(0.05 <= blur <= 2 for blur in self.blur):
            raise ValueError("its blur is out of range")
        if len(self.pixel_size_m) not in (0, 2) or not all(
            0 < size < 1e9 for size in self.pixel_size_m
        ):
            raise ValueError("its pixel sizes are not a range")
        if not all(np.isfinite(footprint.outline).all() for footprint in self.footprints):
            raise ValueError("its ground is not on the globe")
        for text in (self.name, self.version, self.network, self.spectrum):
            if not text.isprintable() or len(text) > 255:
                raise ValueError("a name is not one short line")
