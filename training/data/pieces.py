"""Loads prepared pieces: standardised, co-registered, and split into training and validation."""

from __future__ import annotations

import hashlib
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from scipy import ndimage

from ...cln_plugin.core.arrays import Image, Mask, cropped, enlarge
from ...cln_plugin.core.block import Block
from ...cln_plugin.core.errors import PairError
from ...cln_plugin.formats.prepared import Piece
from ...cln_plugin.numerics.holes import fill_holes
from ...cln_plugin.numerics.resampling import cubic, degrade
from ...cln_plugin.quality.registration import match
from .sampling import TrainingPiece
from .standardising import FLAT_SIZE, MIN_PIXELS, Scaling, standardised

FILL_REACH = 8  # coarse pixels
CONTEXT = 8  # coarse rows on each side of a validation stripe
MIN_SCORED = 128  # pixels of the truth

Loaded = TypeVar("Loaded")


class ValidationCase(NamedTuple):
    """A held-out stripe with its context. With no coarse image, the truth is degraded to give one."""

    name: str
    coarse: Image | None
    truth: Image
    known: Mask  # where the truth is a measurement
    scored: Mask  # where it is also held out
    scaling: Scaling


@dataclass
class TrainingData:
    """Each image is standardised on its own."""

    scale: int
    pairs: list[TrainingPiece] = field(default_factory=list)
    coarse: list[TrainingPiece] = field(default_factory=list)
    fine: list[TrainingPiece] = field(default_factory=list)
    cases: list[ValidationCase] = field(default_factory=list)
    used: list[tuple[str, str]] = field(default_factory=list)  # names and notes
    dropped: list[tuple[str, str]] = field(default_factory=list)  # names and reasons
    checksum: str = ""  # of the pixels as they were read
    independent_pairs: int = 0  # that share no raster

    def forget_pieces(self) -> None:
        self.pairs, self.coarse, self.fine = [], [], []

    def fingerprint(self) -> str:
        """Checkpoints store this, so the text that is hashed must never change."""
        shapes = [piece.images[0].valid[0].shape for piece in self.pairs + self.coarse + self.fine]
        described = repr((self.scale, [name for name, _ in self.used], shapes))
        return hashlib.sha256(described.encode()).hexdigest()


class _Loaded(NamedTuple):
    training: TrainingPiece
    case: ValidationCase | None
    note: str


def load_pieces(
    read: Callable[[int], Piece], count: int, scale: int, situation: str
) -> TrainingData:
    data = TrainingData(scale)

    def load(piece: Piece) -> tuple[tuple[list[TrainingPiece], _Loaded], str]:
        coarse, fine = piece.coarse, piece.fine
        if coarse is not None and fine is not None:
            group, loaded = data.pairs, _load_pair(piece, coarse, fine, scale)
        else:
            group = data.coarse if fine is None else data.fine
            loaded = _load_single(piece, scale, situation)
        return (group, loaded), loaded.note

    for group, loaded in loaded_pieces(data, read, count, load):
        group.append(loaded.training)
        data.cases += [loaded.case] if loaded.case else []
    return data


def loaded_pieces(
    data: TrainingData,
    read: Callable[[int], Piece],
    count: int,
    load: Callable[[Piece], tuple[Loaded, str]],
) -> list[Loaded]:
    """Lists each piece in `data`: as used, with the note from `load`, or as dropped, with the reason."""

    def attempt(index: int) -> tuple[str, int, Loaded | None, str]:
        piece = read(index)
        checksum = _checksum(piece.coarse, piece.fine, piece.guides)
        try:
            return piece.name, checksum, *load(piece)
        except PairError as error:
            return piece.name, checksum, None, str(error)

    with ThreadPoolExecutor(torch.get_num_threads()) as threads:
        outcomes = list(threads.map(attempt, range(count)))
    for name, _, loaded, note in outcomes:
        (data.dropped if loaded is None else data.used).append((name, note))
    data.independent_pairs = len(data.used)
    data.checksum = hashlib.sha256(repr([each[1] for each in outcomes]).encode()).hexdigest()
    return [loaded for _, _, loaded, _ in outcomes if loaded is not None]


def _checksum(*images: Image | None) -> int:
    return zlib.crc32(b"".join(image.tobytes() for image in images if image is not None))


def _load_single(piece: Piece, scale: int, situation: str) -> _Loaded:
    image = next(image for image in (piece.coarse, piece.fine) if image is not None)
    if min(image.shape) < FLAT_SIZE * scale:
        raise PairError("it is too narrow")
    held = enlarge(piece.held, len(image) // len(piece.held))
    image, flat, scaling = standardised(image, piece.unit)
    whole = _filled(image, flat, scale)
    truth = Block.of(cropped(whole.values[0], scale), valid=cropped(whole.valid[0], scale))
    weight = 1 / _cubic_rmse(degrade(truth.values[0], scale), truth, scale)
    is_truth = piece.coarse is None or situation == "low_res_only"  # Wald's protocol
    height, width = image.shape
    return _Loaded(
        TrainingPiece((_filled(_without(image, held), flat, scale),), weight),
        _validation_case(piece.name, None, truth, cropped(held, scale), scale, scaling)
        if is_truth
        else None,
        f"{'fine' if piece.coarse is None else 'coarse'}, {width} × {height} pixels",
    )


def _load_pair(piece: Piece, coarse: Image, fine: Image, scale: int) -> _Loaded:
    coarse, flat, scaling = standardised(coarse, piece.unit)
    matched = match(coarse, standardised(fine)[0])
    flat_fine, held_fine = enlarge(flat, scale), enlarge(piece.held, scale)
    whole_coarse = _filled(coarse, flat, 1).values[0]
    truth = Block.of(np.nan_to_num(matched.fine), valid=np.isfinite(matched.fine) & ~flat_fine)
    images = (
        _filled(_without(coarse, piece.held), flat, 1),
        _filled(_without(matched.fine, held_fine), flat_fine, scale),
    )
    down, right = matched.shift
    return _Loaded(
        TrainingPiece(images, 1 / _cubic_rmse(whole_coarse, truth, scale)),
        _validation_case(piece.name, whole_coarse, truth, held_fine, scale, scaling),
        f"detail correlates at {matched.correlation:.2f}; moved {down:+.2f} fine pixels down and "
        f"{right:+.2f} right; {truth.valid.mean():.0%} usable",
    )


def _without(image: Image, held: Mask) -> Image:
    return np.where(held, np.float32("nan"), image)


def _filled(image: Image, flat: Mask, scale: int) -> Block:
    """With stand-in values in its holes. Flat ground keeps its values, but is not learned from."""
    valid = np.isfinite(image)
    return Block.of(fill_holes(image, valid, FILL_REACH * scale), valid=valid & ~flat)


def _cubic_rmse(coarse: Image, truth: Block, scale: int) -> float:
    errors = (cubic(coarse, scale) - truth.values)[truth.valid]
    if errors.size < MIN_PIXELS:
        raise PairError("too little of it is clear")
    return max(float(np.sqrt(np.mean(errors**2))), 1e-3)


def _validation_case(
    name: str, coarse: Image | None, truth: Block, held: Mask, scale: int, scaling: Scaling
) -> ValidationCase | None:
    """The clearest stripe of held-out ground, cropped so that validation stays cheap."""
    values, known = truth.values[0], truth.valid[0]
    scored = known & held
    scored_by_row = scored.reshape(len(scored) // scale, -1).sum(axis=1)  # of coarse pixels
    stripes, _ = ndimage.label(scored_by_row > 0)
    best_rows = np.flatnonzero(stripes == np.bincount(stripes, scored_by_row).argmax())
    if scored_by_row[best_rows].sum() < MIN_SCORED:
        return None
    top, bottom = max(int(best_rows[0]) - CONTEXT, 0), int(best_rows[-1]) + 1 + CONTEXT
    rows = slice(top * scale, bottom * scale)
    stripe = None if coarse is None else coarse[top:bottom].copy()
    return ValidationCase(
        name, stripe, values[rows].copy(), known[rows].copy(), scored[rows].copy(), scaling
    )
