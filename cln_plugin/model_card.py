"""What a model file says about itself. docs/model-format.md describes the fields."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from .errors import ModelError

METADATA_KEY = "cln_card"
FORMAT = 1
SCALES = (2, 3, 4)
MAX_MARGIN = 256


@dataclass(frozen=True)
class ModelCard:
    name: str
    version: str
    scale: int
    margin: int  # coarse pixels of context that a tile needs on each side
    network: str
    spectrum: str = "any"
    pixel_size_m: list[float] = field(default_factory=list)  # least and greatest, of the input
    training: dict[str, Any] = field(default_factory=dict)
    data: list[str] = field(default_factory=list)
    scores: dict[str, float] = field(default_factory=dict)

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
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise ModelError(
                f"The model's card is damaged ({error}). Copy or train the model again."
            ) from error
        return card

    def _check(self) -> None:
        for declared in fields(self):
            if type(getattr(self, declared.name)).__name__ != str(declared.type).partition("[")[0]:
                raise TypeError(f"{declared.name} is not of type {declared.type}")
        if self.scale not in SCALES:
            raise ValueError(f"its scale is {self.scale}")
        if not 0 <= self.margin <= MAX_MARGIN:
            raise ValueError(f"its margin is {self.margin}")
