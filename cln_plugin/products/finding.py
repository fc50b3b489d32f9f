"""From whatever the user chose, an archive, a folder or one of its files, to the product."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ..core.errors import InputError
from ..core.feedback import Feedback
from .folder import ARCHIVE_NAME, Folder, Location, opened_archive
from .missions import MISSIONS
from .product import Found, Product

DOWNLOADS = [mission.download for mission in MISSIONS if mission.download]
# A Sentinel-2 band lies this many folders below its product's metadata.
LEVELS_UP = 4
# Unpacking often puts a product in a folder within a folder.
LEVELS_DOWN = 2
KNOWN = (
    "Landsat 4 to 9 Collection 2, Sentinel-2 L1C and L2A, HLS, ECOSTRESS tiles, and MODIS and "
    "VIIRS temperature"
)


@contextmanager
def open_product(
    uri: str, scratch_parent: Path, feedback: Feedback, own: Sequence[str] = ()
) -> Iterator[Product]:
    """Its files can be read until the block ends. `own` are their names, in a folder of many."""
    location = path, part = Location.of(uri)
    if not path.exists():
        raise InputError(f"{path} does not exist. Choose the product's archive, folder or a file.")
    with ExitStack() as stack:
        if location.is_archive:
            root = stack.enter_context(opened_archive(path, scratch_parent, feedback))
            found = _found_by_file(root.path(part)) if part else _found_in(root)
        else:
            found = _found(Folder(path.as_posix(), own), "") if own else _found_on_disk(path)
        if not found and (archives := Folder(path.as_posix()).matching(ARCHIVE_NAME.pattern)):
            raise InputError(
                f"{path.name} holds archives, such as {archives[0][0]}. Choose the archive itself."
            )
        if not found:
            raise InputError(
                f"{path.name} is not a product that can be read. Those are {KNOWN}, with the "
                "file names that their agencies gave them. For other rasters, use Super-resolve "
                "raster."
            )
        if len(found) > 1:
            names = ", ".join([*found][:3]) + (" and more" if len(found) > 3 else "")
            raise InputError(
                f"{path.name} holds {len(found)} products ({names}). Choose a file of one of them."
            )
        product = next(iter(found.values()))()
        yield _for_layer(product, part, path.name)._replace(files=[*product.files, str(path)])


def is_band_of_product(uri: str) -> bool:
    """By its name alone, so that it costs nothing to ask of every layer."""
    path, part = Location.of(uri)
    name = posixpath.basename(part) if uri.startswith("/vsi") else path.name
    return uri.startswith("SENTINEL2_") or any(
        re.fullmatch(download.band_file, name, re.IGNORECASE) for download in DOWNLOADS
    )


@contextmanager
def pointing_to_products(uri: str) -> Iterator[None]:
    """Where a raster fails to open because it is a whole product, say which algorithm takes it."""
    try:
        yield
    except InputError as error:
        location = path, part = Location.of(uri)
        if part or not path.exists() or path.suffix.lower() in (".tif", ".tiff", ".jp2"):
            raise
        if not (location.is_archive or _found_on_disk(path)):
            raise
        what = "an archive" if location.is_archive else "a whole satellite product"
        raise InputError(
            f"{path.name} is {what}, and not one raster. Give a download to 'Sharpen a satellite "
            "product' (cln:product, or the command cln product), which finds its bands and masks."
        ) from error


def _found_on_disk(path: Path) -> Found:
    return _found_in(Folder(path.as_posix())) if path.is_dir() else _found_by_file(path.as_posix())


def _found_in(root: Folder) -> Found:
    found: Found = {}
    folders = [root]
    for level in range(LEVELS_DOWN + 1):
        if level:
            folders = [inner for folder in folders for inner in folder.subfolders()]
        for folder in folders:
            for name, opener in _found(folder, "").items():
                found[folder.path(name) if name in found else name] = opener
        if found:
            break
    return found


def _found_by_file(uri: str) -> Found:
    folder = uri
    for _ in range(LEVELS_UP + 1):
        folder = posixpath.dirname(folder)
        if found := _found(Folder(folder), uri[len(folder) :].lstrip("/")):
            return found
        if folder.endswith("}"):  # the root of an archive
            break
    return {}


def _found(folder: Folder, chosen: str) -> Found:
    return {
        name: opener
        for download in DOWNLOADS
        for name, opener in download.find(folder, chosen).items()
    }


def _for_layer(product: Product, part: str, file_name: str) -> Product:
    """Of a day's and a night's temperature, only the one that the user chose, if either."""
    if product.temperature is None:
        return product
    names = {posixpath.basename(part).upper(), file_name.upper()}
    layers = product.temperature.layers
    chosen = [layer for layer in layers if {layer.name.upper(), layer.file.name.upper()} & names]
    return product._replace(temperature=product.temperature._replace(layers=chosen or layers))
