"""A corpus as plain arrays, which a machine with no GDAL can train and score on."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..cln_plugin.core.arrays import Image, cropped
from ..cln_plugin.formats.prepared import Piece, held_stripes
from ..cln_plugin.numerics.resampling import cubic_kernel


class Pair(NamedTuple):
    name: str
    coarse: Image
    fine: Image


class Band(NamedTuple):
    name: str
    image: Image
    spectrum: str
    place: str
    sensor: str
    band: str
    pixel_m: str  # as the corpus lists it


class Arrays(NamedTuple):
    folder: Path
    split: str  # "train" or "test"; or "tuning" and "validation", which share out "train"

    def probav(self, frames: int = 1, masked: bool = True) -> list[Pair]:
        """The clearest frames of each scene. ESA scores a frame as it comes, not `masked`."""
        return [
            Pair(
                f"{name}_{index}",
                np.where(clear | (not masked), frame, np.float32("nan")),
                item["fine"],
            )
            for name, item in self.items("probav")
            for index, (frame, clear) in enumerate(zip(item["frames"][:frames], item["clear"]))
        ]

    def modis_aster(self, scale: int) -> list[Pair]:
        return [
            Pair(name, item["coarse"], item[f"fine_x{scale}"])
            for name, item in self.items("modis-aster")
        ]

    def scenes(self, *spectra: str) -> list[Band]:
        """The bands whose spectrum starts with one of `spectra`, or all."""
        return [
            Band(name, item["fine"], **{key: item[key].item() for key in Band._fields[2:]})
            for name, item in self.items("scenes")
            if str(item["spectrum"]).startswith(spectra or "")
        ]

    def multispectral(self) -> list[tuple[str, dict[str, Image]]]:
        """Scenes that have all their bands, by each band's name."""
        return self.items("guided")

    def items(self, family: str) -> list[tuple[str, dict[str, Any]]]:
        paths = sorted(
            (self.folder / family / ("test" if self.split == "test" else "train")).glob("*.npz")
        )
        if self.split in ("tuning", "validation"):
            held = sorted({path.stem.partition("_")[0] for path in paths})[1::4]  # whole places
            paths = [
                path
                for path in paths
                if (path.stem.partition("_")[0] in held) == (self.split == "validation")
            ]
        if not paths:
            raise SystemExit(
                f"{self.folder} has no {family}/{self.split}. Run `make arrays` first."
            )
        return [(path.stem, dict(np.load(path))) for path in paths]


def piece(name: str, scale: int, coarse: Image | None = None, fine: Image | None = None) -> Piece:
    """One image or a pair, with a stripe of it held out."""
    if fine is not None:
        fine = cropped(fine, scale)
    height, width = next(
        np.array(image.shape) // unit
        for image, unit in ((coarse, 1), (fine, scale))
        if image is not None
    )
    rows = np.broadcast_to(np.arange(height, dtype=np.float32)[:, None], (height, width))
    return Piece(name, held_stripes(rows, height), coarse, fine)


def resize(image: Image, factor: float, antialias: bool = True) -> Image:
    """Cubic resampling by any factor. Whatever a NaN touches is NaN."""
    for _ in range(2):
        size = round(len(image) * factor)
        centres = (np.arange(size) + 0.5) * len(image) / size - 0.5
        stretch = max(1 / factor, 1) if antialias else 1
        weights = cubic_kernel((np.arange(len(image)) - centres[:, None]) / stretch)
        weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
        touched = np.abs(weights) @ np.isnan(image) > 1e-6
        image = np.where(touched, np.float32("nan"), weights @ np.nan_to_num(image)).T
    return image
