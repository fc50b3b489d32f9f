"""The rasters and products that FROM holds, found by their names alone."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ...core.feedback import Feedback
from ...products.folder import ARCHIVE_NAME
from ...products.grouping import is_tiff, products_among
from .pattern import Match, Pattern

RASTER = re.compile(r".*\.(tiff?|jp2|vrt|img|nc4?|hdf|he?5|asc|bil|bip|bsq|rst|sdat)", re.I | re.S)
RASTER_IF_IT_HAS_A_HEADER = ("", ".dat", ".raw", ".bin", ".flt", ".envi")
HDF = (".hdf", ".h5", ".he5")
# They say where a raster lies, or what its values mean. They follow its name, or its stem.
SIDECARS = (".aux.xml", ".msk", ".hdr", ".prj", ".wld", ".tfw", ".tifw", ".j2w")
PACKAGING = re.compile(r"(\.safe)?(\.(tar|tar\.gz|tgz|zip|hdf|he?5))?$", re.IGNORECASE)


class Input(NamedTuple):
    path: Path  # for a product that shares its folder, the name that it would have as one file
    place: tuple[str, ...]  # its result's folder below TO
    stem: str  # of its result's name
    files: tuple[Path, ...]  # its own, with sidecars
    match: Match
    is_product: bool = False
    loose: tuple[str, ...] = ()  # the names of a product that is not one file
    folder: Path | None = None  # where those lie


class Search:
    def __init__(self, pattern: Pattern, treat_as: str, results: Path) -> None:
        self._pattern, self._treat_as, self._results = pattern, treat_as, results
        self.unreadable: list[OSError] = []  # of folders
        self.passed_over = 0  # files that are no inputs, and belong to none

    def inputs(self, feedback: Feedback) -> Iterator[Input]:
        base = self._pattern.base
        seen = {os.path.realpath(base), os.path.realpath(self._results)}
        for top, subfolders, names in os.walk(base, True, self.unreadable.append, True):
            feedback.stop_if_cancelled()
            folder = Path(top)
            place = folder.relative_to(base).parts
            subfolders[:] = _shown(subfolders)
            yield from self._in_folder(folder, place, _shown(names), subfolders)
            wanted = [name for name in subfolders if self._pattern.may_match_in((*place, name))]
            subfolders.clear()
            # A folder is searched once, under its own name rather than a link's.
            for name in sorted(wanted, key=lambda name: (folder / name).is_symlink()):
                if (real := os.path.realpath(folder / name)) not in seen:
                    seen.add(real)
                    subfolders.append(name)

    def _in_folder(
        self, folder: Path, place: tuple[str, ...], names: list[str], subfolders: list[str]
    ) -> Iterator[Input]:
        """Takes a product's own subfolders out of `subfolders`."""
        matches = {name: match for name in names if (match := self._pattern.match(place, name))}
        left = dict(matches)
        products = {}
        if matches and self._treat_as != "rasters":
            products = products_among(folder.as_posix(), [*names, *(f"{n}/" for n in subfolders)])
        for product, own in products.items():
            chosen = [name for name in own if name in matches]
            if chosen and self._is_meant_whole(own, chosen, matches[chosen[0]]):
                for name in own:
                    left.pop(name, None)
                    if name.endswith("/"):
                        subfolders.remove(name[:-1])
                yield _product(folder, place, product, own, matches[chosen[0]], len(products) == 1)
        by_lower_case = {name.lower(): name for name in names}
        found = (self._single(folder / name, place, left[name], by_lower_case) for name in left)
        singles = list(filter(None, found))
        self.passed_over += len(
            left.keys() - {file.name for each in singles for file in each.files}
        )
        yield from singles

    def _is_meant_whole(self, own: list[str], chosen: list[str], match: Match) -> bool:
        """A pattern that picks some of a product's bands means those bands."""
        if self._treat_as == "products" or match.in_whole_folder:
            return True
        return not all(map(is_tiff, chosen)) or len(chosen) == len(own) > 1

    def _single(
        self, path: Path, place: tuple[str, ...], match: Match, names: dict[str, str]
    ) -> Input | None:
        """`names` are those of its folder, by their lower case."""
        name, (stem, extension) = path.name, os.path.splitext(path.name)
        is_archive = bool(ARCHIVE_NAME.fullmatch(name))
        if is_archive or self._treat_as == "products":
            if self._treat_as == "rasters" or not (is_archive or extension.lower() in HDF):
                return None
            return Input(path, place, PACKAGING.sub("", name), (path,), match, is_product=True)
        beside = (names.get(f"{start}{end}".lower()) for start in (name, stem) for end in SIDECARS)
        sidecars = sorted({each for each in beside if each})
        has_header = any(each.lower().endswith(".hdr") for each in sidecars)
        if not (
            RASTER.fullmatch(name)
            or (has_header and extension.lower() in RASTER_IF_IT_HAS_A_HEADER)
            or (self._pattern.names_extension and not match.in_whole_folder)
        ):
            return None
        return Input(path, place, stem, (path, *map(path.with_name, sidecars)), match)


def _product(
    folder: Path, place: tuple[str, ...], name: str, own: list[str], match: Match, is_alone: bool
) -> Input:
    files = [folder / each for each in own if not each.endswith("/")]
    for each in own:
        if each.endswith("/"):
            files += sorted(path for path in (folder / each).rglob("[!.]*") if path.is_file())
    path, stem = folder / name, PACKAGING.sub("", name)
    if is_alone and PACKAGING.sub("", folder.name).upper() == stem.upper():
        path, place = folder, place[:-1]  # the folder is the product, as its archive would be
    loose = tuple(each.rstrip("/") for each in own)
    return Input(path, place, stem, tuple(files), match, True, loose, folder)


def _shown(names: list[str]) -> list[str]:
    return sorted(name for name in names if not name.startswith((".", "__MACOSX")))
