"""Which of a folder's files belong to which product, by their names alone."""

from __future__ import annotations

from collections.abc import Sequence

from .finding import DOWNLOADS
from .folder import Folder
from .product import Download

TIFF = (".tif", ".tiff")


def products_among(folder: str, names: Sequence[str]) -> dict[str, list[str]]:
    """Each product's name and files. A subfolder's name ends in a slash.

    The cost is in proportion to the names, since one folder may hold ten years of products.
    """
    products: dict[str, list[str]] = {}
    for download in DOWNLOADS:
        if whole := list(download.find(Folder(folder, names), "")):
            products.update(_grouped(download, folder, names, whole))
    return products


def _grouped(
    download: Download, folder: str, names: Sequence[str], whole: list[str]
) -> dict[str, list[str]]:
    """`whole` has the products that the folder shows when all its files are seen together."""
    products: dict[str, list[str]] = {}
    unclaimed = []
    for name in names:
        if product := next(iter(download.find(Folder(folder, [name]), "")), None):
            products.setdefault(product, []).append(name)
        elif name.lower().endswith((*TIFF, "/")):
            unclaimed.append(name)
    # Metadata may claim files whose own names say nothing.
    for name in unclaimed:
        starts = {name[:end].upper() for end in range(len(name))}
        for product in whole if len(whole) == 1 else starts & products.keys():
            if product in download.find(Folder(folder, [*products[product], name]), name):
                products[product].append(name)
    # Metadata that was renamed, beside bands that were not.
    if len(whole) == 1 and len(products) == 2 and not any(map(is_tiff, products[whole[0]])):
        return {whole[0]: [name for own in products.values() for name in own]}
    return products


def is_tiff(name: str) -> bool:
    return name.lower().endswith(TIFF)
