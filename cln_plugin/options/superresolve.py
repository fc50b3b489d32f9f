"""The options of Super-resolve raster."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from ..core import choices
from ..core import option_kinds as kinds
from ..core.errors import OptionError
from ..core.extent import Extent
from ..core.option import Options, Section
from ..core.raster_ref import Raster
from ..core.translation import N_
from . import shared


@dataclass(frozen=True)
class SuperResolveOptions(Options):
    input: Raster = kinds.InputRaster(
        N_("Raster"),
        N_("Measurements in any units, at the resolution that the sensor gave them."),
        section=Section.INPUTS,
    ).field()
    output: Path = kinds.OutputRaster(
        N_("Super-resolved"), N_("The GeoTIFF to write."), section=Section.OUTPUTS
    ).field()
    scale: int = shared.SCALE.field(
        least=1,
        help=N_(
            "Each pixel becomes this many across and down. 1 keeps the grid, for a band that was "
            "measured more coarsely than its pixels, such as Landsat's thermal bands."
        ),
    )
    model: str = shared.MODEL.field()
    model_file: Path | None = shared.MODEL_FILE.field()
    bands: Sequence[int] = kinds.BandList(
        N_("Bands"), N_("All of them, if none is chosen."), default=()
    ).field()
    extent: Extent | None = kinds.Area(
        N_("Extent"),
        N_("Widened to whole pixels. The values are those that the whole raster would give."),
        default=None,
    ).field()
    device: str = shared.DEVICE.field()
    mask: Raster | None = shared.MASK.field()
    mask_type: str = shared.MASK_TYPE.field()
    data_type: str = kinds.Choice(
        N_("Output data type"),
        N_(
            "By default the input's, but float32 for 8-bit data, whose steps would hide the detail."
        ),
        default="auto",
        section=Section.ADVANCED,
        choices={
            "auto": N_("Automatic"),
            "same": N_("Same as the input"),
            "float32": N_("32-bit floating point"),
        },
    ).field()
    true_resolution: float | None = shared.TRUE_RESOLUTION.field()
    keep_means: bool = kinds.Flag(
        N_("Keep each input pixel's mean"),
        N_("Each block of output pixels averages exactly to its input pixel, for budgets."),
        default=False,
        section=Section.ADVANCED,
    ).field()
    nodata: float | None = kinds.Number(
        N_("Nodata value"),
        N_("A further value that marks missing pixels. It becomes the output's nodata value."),
        default=None,
        section=Section.ADVANCED,
    ).field()
    zero_is_fill: bool = shared.ZERO_IS_FILL.field()
    tile_size: int = kinds.WholeNumber(
        N_("Tile size"),
        N_("In input pixels. It changes speed and memory, and not the result."),
        default=choices.TILE_SIZE,
        section=Section.ADVANCED,
        least=8,
        most=1024,
    ).field()
    layout: str = kinds.Choice(
        N_("File layout"),
        N_("A Cloud Optimized GeoTIFF takes a second pass to write."),
        default="geotiff",
        section=Section.ADVANCED,
        choices={"geotiff": N_("GeoTIFF"), "cog": N_("Cloud Optimized GeoTIFF")},
    ).field()
    creation_options: str = kinds.Text(
        N_("GeoTIFF creation options"),
        N_("For example COMPRESS=ZSTD,ZSTD_LEVEL=3. The default is tiled DEFLATE."),
        default="",
        section=Section.ADVANCED,
    ).field()
    loop_error: Path | None = kinds.OutputRaster(
        N_("Loop error"),
        N_(
            "A second GeoTIFF: the result, degraded again, less the input. Where it is large, "
            "trust the result less."
        ),
        default=None,
        section=Section.OUTPUTS,
    ).field()
    guide: Sequence[Raster] = shared.GUIDE.field()
    uncertainty: Path | None = kinds.OutputRaster(
        N_("Uncertainty"),
        N_(
            "A further GeoTIFF: each output pixel's expected error, as a standard deviation in the "
            "band's units."
        ),
        default=None,
        section=Section.OUTPUTS,
    ).field()
    other_dates: Sequence[Raster] = shared.OTHER_DATES.field()
    other_masks: Sequence[Raster] = shared.OTHER_MASKS.field()
    dates_give: str = shared.DATES_GIVE.field()

    def check(self) -> None:
        shared.check_dates(self.input, self.other_dates, self.other_masks, self.dates_give)
        if self.keep_means and self.scale == 1 and not self.guide:
            raise OptionError(
                "At scale 1, keeping the means would give the input back. Change one of the two."
            )
        paths = {
            "uncertainty": self.uncertainty,
            "loop error": self.loop_error,
            "output": self.output,
        }
        files = {name: path.resolve() for name, path in paths.items() if path}
        for first, second in combinations(files, 2):
            if files[first] == files[second]:
                raise OptionError(
                    f"The {first} and the {second} are the same file. Give one another name."
                )
