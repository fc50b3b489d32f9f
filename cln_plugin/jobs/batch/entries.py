"""Each input with outputs of its own, and the options of its single job."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from ...core.raster_ref import Raster
from ...options.batch import FURTHER_OUTPUTS, BatchOptions
from ...options.product import ProductOptions
from ...options.superresolve import SuperResolveOptions
from .companions import ONLY_SERVING, Companions, Rasters, files_of
from .inputs import Input


class Entry(NamedTuple):
    input: Input
    output: Path
    further: tuple[str, ...]  # those of FURTHER_OUTPUTS that are wanted
    companions: Rasters

    @property
    def outputs(self) -> dict[str, Path]:
        """By option."""
        further = {name: self.output.with_suffix(f".{name}.tif") for name in self.further}
        return {"output": self.output, **further}

    @property
    def files(self) -> list[Path]:
        """Those that it is known to read, before any is opened."""
        return [*self.input.files, *files_of(self.companions)]

    def single(self, options: BatchOptions) -> SuperResolveOptions | ProductOptions:
        values: dict[str, Any] = {**options.passed_on(self.input.is_product), **self.outputs}
        if self.input.is_product:
            return ProductOptions(str(self.input.folder or self.input.path), **values)
        values.update(self.companions)
        values["mask"] = next(iter(self.companions["mask"]), None)
        values["model_file"] = options.model_file and options.model_file.absolute()
        return SuperResolveOptions(Raster(str(self.input.path)), **values)


def entries_for(inputs: Sequence[Input], options: BatchOptions, results: Path) -> list[Entry]:
    """In the inputs' order. No two share an output, even where names ignore case."""
    companions = Companions(options)
    further = tuple(name for name in FURTHER_OUTPUTS if getattr(options, name))
    entries = [
        Entry(each, results, (), {})
        if each.is_product
        else Entry(each, results, further, companions.of(each.match))
        for each in inputs
    ]
    files = {
        file
        for each in entries
        for file in files_of(each.companions, ONLY_SERVING)
        if file != each.input.path  # a stack may hold its own mask
    }
    if serving := set(map(os.path.realpath, files)):
        entries = [each for each in entries if os.path.realpath(each.input.path) not in serving]
    taken: set[str] = set()
    # An input that is a .tif keeps its name, whatever else comes into the folder.
    for index in sorted(range(len(entries)), key=lambda n: entries[n].input.path.suffix != ".tif"):
        folder = results.joinpath(*entries[index].input.place)
        for stem in _stems(entries[index].input):
            entries[index] = entries[index]._replace(output=folder / f"{stem}.tif")
            names = {str(path).casefold() for path in entries[index].outputs.values()}
            if taken.isdisjoint(names):
                taken |= names
                break
    return entries


def _stems(each: Input) -> Iterator[str]:
    yield each.stem
    with_extension = each.stem + each.path.name[len(each.stem) :].replace(".", "_")
    yield with_extension
    yield from (f"{with_extension}_{number}" for number in count(2))
