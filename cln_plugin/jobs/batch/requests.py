"""What a lane can be asked to do."""

from __future__ import annotations

from typing import NamedTuple, Union

from ...core.window import Window
from ...options.product import ProductOptions
from ...options.superresolve import SuperResolveOptions


class WholeFile(NamedTuple):
    """Answered by `Done`, or by `Large` if the result would have more than `most_pixels`."""

    options: SuperResolveOptions | ProductOptions
    extent_crs: str
    layer: str  # of a raster that is a container
    loose: tuple[str, ...]  # a product's files, in the folder that `options` names
    most_pixels: int | None = None


class Planning(NamedTuple):
    """Answered by a `Fitted` plan, whose chunks can be made anywhere."""

    file: WholeFile


class OneChunk(NamedTuple):
    """Answered by its blocks."""

    job: bytes  # the `Fitted.jobs` item of one of the plan's tasks
    window: Window


Request = Union[WholeFile, Planning, OneChunk]
