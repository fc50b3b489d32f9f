"""The options of Evaluate model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core import option_kinds as kinds
from ..core.errors import OptionError
from ..core.option import Options, Section
from ..core.raster_ref import Raster
from ..core.translation import N_
from . import shared


def _more(label: str, help_text: str) -> Any:
    return kinds.InputRasters(label, help_text, default=(), section=Section.ADVANCED).field()


@dataclass(frozen=True)
class EvaluateOptions(Options):
    input: Raster = kinds.InputRaster(
        N_("Raster"), N_("The coarse raster, not a result."), section=Section.INPUTS
    ).field()
    report: Path | None = shared.REPORT.field()
    reference: Raster | None = kinds.InputRaster(
        N_("Finer reference"),
        N_("The same ground and band from a finer sensor, in any CRS and units."),
        default=None,
    ).field()
    scale: int = shared.SCALE.field()
    model: str = shared.MODEL.field()
    model_file: Path | None = shared.MODEL_FILE.field()
    band: int = kinds.BandNumber(
        N_("Band"), N_("The band of the raster to score."), default=1, section=Section.ADVANCED
    ).field()
    reference_band: int | None = kinds.WholeNumber(
        N_("Reference band"),
        N_("The band of the reference, if its number is not the same as the raster's."),
        default=None,
        section=Section.ADVANCED,
        least=1,
    ).field()
    device: str = shared.DEVICE.field()
    zero_is_fill: bool = shared.ZERO_IS_FILL.field()
    mask: Raster | None = shared.MASK.field()
    mask_type: str = shared.MASK_TYPE.field()
    true_resolution: float | None = shared.TRUE_RESOLUTION.field()
    guide: Sequence[Raster] = shared.GUIDE.field(section=Section.MAIN)
    more_inputs: Sequence[Raster] = _more(
        N_("More rasters"), N_("Further coarse rasters to score in the same run.")
    )
    more_references: Sequence[Raster] = _more(
        N_("Their references"),
        N_("One for each further raster, in order. With none, they share the first reference."),
    )
    more_masks: Sequence[Raster] = _more(
        N_("Their masks"), N_("One for each further raster, in order.")
    )
    more_guides: Sequence[Raster] = _more(
        N_("Their guides"),
        N_("One raster or stack for each further raster. With none, they share the first guides."),
    )
    more_models: Sequence[Path] = kinds.InputFiles(
        N_("More model files"),
        N_("Further models of the same scale, to score beside the first and the bundled one."),
        default=(),
        section=Section.ADVANCED,
    ).field()
    table: Path | None = kinds.OutputFile(
        N_("Table"),
        N_("The scores of each raster and model, with confidence intervals."),
        default=None,
        section=Section.OUTPUTS,
        file_type="CSV files",
        extensions=("csv",),
    ).field()
    other_dates: Sequence[Raster] = shared.OTHER_DATES.field(section=Section.MAIN)
    other_masks: Sequence[Raster] = shared.OTHER_MASKS.field()
    dates_give: str = shared.DATES_GIVE.field()

    def check(self) -> None:
        shared.check_dates(self.input, self.other_dates, self.other_masks, self.dates_give)
        for name in ("more_references", "more_masks", "more_guides"):
            count = len(getattr(self, name))
            if count not in (0, len(self.more_inputs)):
                raise OptionError(
                    f"{name.upper()} has {count} rasters, and MORE_INPUTS {len(self.more_inputs)}. "
                    "Give one for each, in the same order."
                )
        if (self.more_references and not self.reference) or (self.more_guides and not self.guide):
            raise OptionError(
                "The further rasters have references or guides, but the first has none, so their "
                "scores cannot be averaged. Give it one too."
            )
