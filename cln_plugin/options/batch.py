"""The options of `cln batch`: its own, and those of the two jobs that it runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core import option_kinds as kinds
from ..core.extent import Extent
from ..core.option import Options, Section
from ..core.raster_ref import Raster
from .product import ProductOptions
from .superresolve import SuperResolveOptions

OF_RASTERS, OF_PRODUCTS = SuperResolveOptions.declared(), ProductOptions.declared()
# Files beside each result, which the single job takes by name, and a batch as a switch.
FURTHER_OUTPUTS = ("loop_error", "uncertainty")
EACH_ITS_OWN = " A * in the name gives each input its own, as in 'masks/**/*_cloud.tif'."


def _as_in_the_single_job(name: str, more_help: str = "") -> Any:
    option = OF_RASTERS.get(name) or OF_PRODUCTS[name]
    return option.field(help=option.help + more_help)


def _beside_each_result(name: str) -> Any:
    single = OF_RASTERS[name]
    text = f"{single.help} It is written beside each result, as NAME.{name}.tif."
    return kinds.Flag(single.label, text, default=False, section=Section.OUTPUTS).field()


@dataclass(frozen=True)
class BatchOptions(Options):
    input: Path = kinds.InputFile(
        "Inputs",
        "A folder of rasters or products, with its subfolders, or a pattern in quotes, such as "
        "'scenes/**/*_B5.TIF'.",
        section=Section.INPUTS,
    ).field()
    output: Path = kinds.OutputFolder(
        "Folder for the results",
        "It gets the same subfolders as the inputs have.",
        section=Section.INPUTS,
    ).field()
    treat_as: str = kinds.Choice(
        "Treat the inputs as",
        "By default a satellite product is done as a whole, and any other raster by itself.",
        default="auto",
        choices={"auto": "Automatic", "rasters": "Rasters", "products": "Products"},
    ).field()
    layer: str = kinds.Text(
        "Layer",
        "Of files that hold several rasters, as netCDF and HDF files do, the one to make finer.",
        default="",
    ).field()
    scheduler: str = kinds.Text(
        "Dask scheduler",
        "Its address, such as tcp://head:8786. Its workers do the work, on a shared file system.",
        default="",
    ).field()
    table: Path | None = kinds.OutputFile(
        "Table",
        "A CSV file with each input's outcome.",
        default=None,
        section=Section.OUTPUTS,
        extensions=("csv",),
    ).field()
    loop_error: bool = _beside_each_result("loop_error")
    uncertainty: bool = _beside_each_result("uncertainty")
    mask: Raster | None = _as_in_the_single_job("mask", EACH_ITS_OWN)
    guide: Sequence[Raster] = _as_in_the_single_job("guide", EACH_ITS_OWN)
    other_dates: Sequence[Raster] = _as_in_the_single_job(
        "other_dates",
        " A pattern such as 'tiles/**/*.tif' gives each input those of its subfolder.",
    )
    other_masks: Sequence[Raster] = _as_in_the_single_job(
        "other_masks", " A * stands for what it matched in the other dates' pattern."
    )
    dates_give: str = _as_in_the_single_job("dates_give")
    scale: int = _as_in_the_single_job("scale")
    model: str = _as_in_the_single_job("model")
    model_file: Path | None = _as_in_the_single_job("model_file")
    bands: Sequence[int] = _as_in_the_single_job("bands")
    extent: Extent | None = _as_in_the_single_job("extent")
    extent_crs: str = OF_PRODUCTS["extent_crs"].field(
        help="Such as EPSG:4326. By default the extent is in each input's own CRS."
    )
    device: str = _as_in_the_single_job("device")
    mask_type: str = _as_in_the_single_job("mask_type")
    data_type: str = _as_in_the_single_job("data_type")
    true_resolution: float | None = _as_in_the_single_job("true_resolution")
    keep_means: bool = _as_in_the_single_job("keep_means")
    nodata: float | None = _as_in_the_single_job("nodata")
    zero_is_fill: bool = _as_in_the_single_job("zero_is_fill")
    tile_size: int = _as_in_the_single_job("tile_size")
    layout: str = _as_in_the_single_job("layout")
    creation_options: str = _as_in_the_single_job("creation_options")
    make: str = _as_in_the_single_job("make")
    temperature_unit: str = _as_in_the_single_job("temperature_unit")
    mask_clouds: bool = _as_in_the_single_job("mask_clouds")

    def check(self) -> None:
        SuperResolveOptions(Raster(""), Path(), **self.passed_on(to_product=False))

    def passed_on(self, to_product: bool) -> dict[str, Any]:
        """What the single job takes as it is, which is all but its input and its outputs."""
        names = OF_PRODUCTS if to_product else OF_RASTERS
        own = ("input", "output", *FURTHER_OUTPUTS)
        return {name: getattr(self, name) for name in names if name not in own}

    def unheeded(self, by_product: bool) -> list[str]:
        """The options that were set, and that this kind of input has no use for."""
        heeded, others = (OF_PRODUCTS, OF_RASTERS) if by_product else (OF_RASTERS, OF_PRODUCTS)
        return [
            name.upper()
            for name, option in self.declared().items()
            if (name in others or (name == "layer" and by_product))
            and name not in (*heeded, "extent_crs")
            and getattr(self, name) != option.checked(name, None)
        ]
