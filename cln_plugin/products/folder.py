"""A product's files, on disk or in an archive, found whatever the case of their names."""

from __future__ import annotations

import gzip
import posixpath
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from osgeo import gdal

from ..core.errors import InputError
from ..core.feedback import Feedback
from ..core.scratch import scratch_folder
from ..core.staging import explained

ARCHIVE_NAME = re.compile(r".*\.(tar|tar\.gz|tgz|zip)", re.IGNORECASE)
# How QGIS and GDAL name a layer of a Sentinel-2 product, of an HDF file and of an archive.
WRAPPED = (
    re.compile(r"SENTINEL2_L\w+:(?P<file>.+):\w+:EPSG_\d+"),
    re.compile(r'[A-Z0-9_:]+:"(?P<file>.+)":(.*[:/])?(?P<part>[^:/]+)'),
    re.compile(
        r"/vsi(tar|zip)/\{?(?P<file>.+?\.(tar|tar\.gz|tgz|zip))\}?(/(?P<part>.*))?", re.IGNORECASE
    ),
)
GZIP_MAGIC = b"\x1f\x8b"
COPY_BYTES = 2**22


class Location(NamedTuple):
    path: Path
    part: str = ""  # a file of the archive, or a layer of the HDF file

    @classmethod
    def of(cls, uri: str) -> Location:
        """From a path, or from the source of a layer."""
        part = ""
        for wrapping in WRAPPED:
            if match := wrapping.fullmatch(uri):
                uri, part = match["file"], match.groupdict().get("part") or ""
        return cls(Path(uri).absolute(), part)

    @property
    def is_archive(self) -> bool:
        return self.path.is_file() and bool(ARCHIVE_NAME.fullmatch(self.path.name))


class Folder:
    """Anything that GDAL's virtual file systems can list."""

    def __init__(self, uri: str, only: Sequence[str] = ()) -> None:
        """With `only`, it is not listed, and seems to hold just those names."""
        self.uri, self._only = uri.rstrip("/"), only

    @cached_property
    def names(self) -> list[str]:
        """Less hidden files, and what macOS adds to archives."""
        listed = self._only or gdal.ReadDir(self.uri or "/") or ()
        return sorted(name for name in listed if not name.startswith((".", "__MACOSX")))

    def path(self, name: str) -> str:
        return f"{self.uri}/{name}"

    def matching(self, pattern: str) -> list[re.Match[str]]:
        found = (re.fullmatch(pattern, name, re.IGNORECASE) for name in self.names)
        return [match for match in found if match]

    def find(self, *patterns: str) -> str | None:
        """The first file that matches the last pattern, in folders that match the others."""
        paths = (self.path(match[0]) for match in self.matching(patterns[0]))
        if len(patterns) == 1:
            return next(paths, None)
        return next(filter(None, (Folder(path).find(*patterns[1:]) for path in paths)), None)

    def subfolders(self) -> list[Folder]:
        states = ((path, gdal.VSIStatL(path)) for path in map(self.path, self.names))
        return [Folder(path) for path, state in states if state and state.IsDirectory()]

    def files_below(self) -> list[str]:
        return list(map(self.path, gdal.ReadDirRecursive(self.uri) or ()))


def read_text(uri: str) -> str:
    state = gdal.VSIStatL(uri)
    file = gdal.VSIFOpenL(uri, "rb") if state and state.size else None
    if file is None:
        raise InputError(f"{posixpath.basename(uri)} is empty or cannot be read. Copy it again.")
    try:
        return bytes(gdal.VSIFReadL(1, state.size, file) or b"").decode("utf-8-sig", "replace")
    finally:
        gdal.VSIFCloseL(file)


@contextmanager
def opened_archive(path: Path, scratch_parent: Path, feedback: Feedback) -> Iterator[Folder]:
    """A compressed tar is expanded once into `scratch_parent`, because gzip cannot seek."""
    if path.suffix.lower() == ".zip":
        with _whole(path):
            zipfile.ZipFile(path).close()
        yield Folder(f"/vsizip/{{{path.as_posix()}}}")
        return
    with _whole(path), path.open("rb") as file:
        compressed = file.read(len(GZIP_MAGIC)) == GZIP_MAGIC
    if path.suffix.lower() == ".tar" and not compressed:
        yield _tar_folder(path, path)
        return
    with scratch_folder(scratch_parent) as scratch:
        with explained(scratch_parent):
            _expand(path, compressed, scratch / "product.tar", feedback)
        yield _tar_folder(scratch / "product.tar", path)


def _tar_folder(tar: Path, original: Path) -> Folder:
    with _whole(original), tarfile.open(tar, "r:") as archive:
        archive.getmembers()  # GDAL would list what is left of one that was cut short
    return Folder(f"/vsitar/{{{tar.as_posix()}}}")


def _expand(path: Path, compressed: bool, tar: Path, feedback: Feedback) -> None:
    """Some browsers decompress a .tar.gz and keep its name, and GDAL goes by the name."""
    feedback.status(f"Decompressing {path.name}")
    with (gzip.open if compressed else open)(path, "rb") as file, tar.open("wb") as copy:
        while True:
            feedback.stop_if_cancelled()
            with _whole(path):
                piece = file.read(COPY_BYTES)
            if not piece:
                return
            copy.write(piece)


@contextmanager
def _whole(archive: Path) -> Iterator[None]:
    try:
        yield
    except (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"{archive.name} is cut short or damaged ({error}). Download it again."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot read {archive}: {error.strerror}. Copy it again.") from error
