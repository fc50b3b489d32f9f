"""The masks, guides and other dates that go with each raster."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from ...core.errors import InputError, OptionError
from ...core.feedback import Feedback
from ...core.raster_ref import Raster
from ...options.batch import BatchOptions
from .inputs import Search
from .pattern import Match, Pattern

# Their files are no inputs themselves, unlike the other dates.
ONLY_SERVING = ("mask", "guide", "other_masks")
OPTIONS = (*ONLY_SERVING, "other_dates")
LAYER_OF_A_FILE = re.compile(r'(\w\w+:(?:\w+:)*)"([^"]+)"(.*)')  # as in NETCDF:"a.nc":DQF

Rasters = dict[str, list[Raster]]  # by option


class Companions:
    def __init__(self, options: BatchOptions) -> None:
        given = {name: getattr(options, name) or () for name in OPTIONS}
        self._given = {
            name: [
                _located(name, each) for each in ([value] if name == "mask" and value else value)
            ]
            for name, value in given.items()
        }
        self._results = options.output
        self._series_in = cache(self._series)

    def of(self, match: Match) -> Rasters:
        own = {
            name: [replace(raster, uri=match.filled(raster.uri)) for raster in self._given[name]]
            for name in ("mask", "guide")
        }
        return {**own, **self._series_in(match.subfolder)}

    def _series(self, subfolder: str) -> Rasters:
        """In the other dates, a * matches any name. In their masks, it stands for what it matched."""
        dates, masks = (
            [
                replace(each, uri=re.sub(r"\*\*[/\\]", lambda _: subfolder, each.uri))
                for each in given
            ]
            for given in (self._given["other_dates"], self._given["other_masks"])
        )
        has_pattern = any("*" in mask.uri for mask in masks)
        if has_pattern and len(dates) != len(masks):
            raise OptionError("Give as many patterns in OTHER_MASKS as in OTHER_DATES.")
        found = [(number, *each) for number, date in enumerate(dates) for each in self._all(date)]
        if not has_pattern:
            return {"other_dates": [date for _, date, _ in found], "other_masks": masks}
        pairs = [
            (date, replace(masks[number], uri=match.filled(masks[number].uri)))
            for number, date, match in found
        ]
        serving = {Path(mask.uri) for _, mask in pairs}  # as text, Windows has two spellings
        pairs = [pair for pair in pairs if Path(pair[0].uri) not in serving]
        return {"other_dates": [date for date, _ in pairs], "other_masks": [m for _, m in pairs]}

    def _all(self, date: Raster) -> Sequence[tuple[Raster, Match]]:
        """A pattern that matches nothing stays as it is, so that its rasters fail to open it."""
        search = "*" in date.uri and Search(Pattern(Path(date.uri)), "rasters", self._results)
        inputs = search.inputs(Feedback()) if search else ()
        found = [(replace(date, uri=str(each.path)), each.match) for each in inputs]
        return found or [(date, Match((Path(date.uri).stem,), "", False))]


def files_of(rasters: Rasters, options: Sequence[str] = OPTIONS) -> list[Path]:
    uris = (raster.uri for name in options for raster in rasters.get(name, ()))
    return [Path(uri) for uri in uris if os.path.isabs(uri) and not uri.startswith("/vsi")]


def _located(option: str, raster: Raster) -> Raster:
    """With its whole path, since a cluster's workers have working folders of their own."""
    if layer := LAYER_OF_A_FILE.fullmatch(raster.uri):
        driver, file, name = layer.groups()
        return replace(raster, uri=f'{driver}"{_located(option, Raster(file)).uri}"{name}')
    if re.match(r"/vsi|\w\w+:|<", raster.uri):  # GDAL's own ways to name a raster
        return raster
    path = os.path.abspath(os.path.expanduser(raster.uri))
    if "*" not in path and not os.path.exists(path):
        raise InputError(
            f"{raster.uri}, given as {option.upper()}, does not exist. Check its name."
        )
    return replace(raster, uri=path)
