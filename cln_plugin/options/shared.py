"""The options that several jobs take."""

from __future__ import annotations

from collections.abc import Sequence

from ..core import choices
from ..core import option_kinds as kinds
from ..core.errors import OptionError
from ..core.option import Section
from ..core.raster_ref import Raster
from ..core.translation import N_

SCALE = kinds.WholeNumber(
    N_("Scale"),
    N_("Each pixel becomes this many across and down."),
    default=choices.DEFAULT_SCALE,
    least=min(choices.SCALES),
    most=max(choices.SCALES),
)
MODEL = kinds.ModelName(
    N_("Model"),
    N_("By default it is chosen for each band, from the band's wavelength, unit and name."),
    default="auto",
    choices={
        "auto": N_("Automatic"),
        "general": N_("General"),
        "nir": N_("Near infrared"),
        "swir": N_("Short-wave infrared"),
        "thermal": N_("Thermal"),
    },
)
MODEL_FILE = kinds.InputFile(
    N_("Model file"),
    N_("A model that you trained. It overrides both the model and the scale."),
    default=None,
    extension="onnx",
)
GUIDE = kinds.InputRasters(
    N_("Guides"),
    N_(
        "Finer rasters of the same ground, such as optical bands, an index or elevation. The result "
        "gets the first one's pixels, and far more true detail than from one band alone."
    ),
    default=(),
    section=Section.INPUTS,
)
OTHER_DATES = kinds.InputRasters(
    N_("Other dates"),
    N_(
        "The same band on 1 to 100 other dates, as layers or as a time stack, each on its original "
        "grid. Together they hold real detail that no one date has."
    ),
    default=(),
    section=Section.INPUTS,
)
OTHER_MASKS = kinds.InputRasters(
    N_("Masks of the other dates"),
    N_("A cloud or quality mask for each other date, in the same order, as layers or as a stack."),
    default=(),
)
DATES_GIVE = kinds.Choice(
    N_("The other dates give"),
    N_(
        "By default the result shows the raster's own date, with its values and its holes. A "
        "composite is the best image of the whole period, and fills the raster's clouds."
    ),
    default="detail",
    choices={
        "detail": N_("Detail for the raster's own date"),
        "composite": N_("A composite of the period"),
    },
)
MASK = kinds.InputRaster(
    N_("Cloud or quality mask"),
    N_("The product's quality layer, a stack that has one, or any raster in which zero is clear."),
    default=None,
)
MASK_TYPE = kinds.Choice(
    N_("Mask type"),
    N_("Which values of the mask are left out. By default its name and its values decide."),
    default="auto",
    section=Section.ADVANCED,
    choices={
        "auto": N_("Automatic"),
        "nonzero": N_("Leave out all but zero"),
        "zero": N_("Leave out zero"),
        "landsat": N_("Landsat Collection 2 QA_PIXEL"),
        "landsat_c1": N_("Landsat Collection 1 BQA"),
        "sentinel2": N_("Sentinel-2 scene classification (SCL)"),
        "probability": N_("Cloud probability, in per cent"),
        "fmask": N_("Fmask classes (0 to 4)"),
        "hls": N_("HLS Fmask"),
        "ecostress_c1": N_("ECOSTRESS Collection 1 cloud mask"),
        "ecostress_confidence": N_("ECOSTRESS cloud confidence"),
        "modis_qc": N_("MODIS, VIIRS or ECOSTRESS QC"),
        "modis21_qc": N_("MOD21 or VNP21 QC"),
        "modis_state": N_("MODIS or VIIRS state flags"),
        "modis_reliability": N_("MODIS pixel reliability"),
        "viirs_qf1": N_("VIIRS QF1"),
        "goes": N_("GOES DQF"),
    },
)
TRUE_RESOLUTION = kinds.Number(
    N_("True resolution in metres"),
    N_(
        "The sensor's own resolution, where it is coarser than the raster's pixels. Set it only "
        "if the log shows that it was not recognised."
    ),
    default=None,
    section=Section.ADVANCED,
    least=0,
    most=10_000_000,
)
ZERO_IS_FILL = kinds.Flag(
    N_("Areas of exact zeros are fill"),
    N_("If they stand apart from the data, as Landsat's collars and scan-line gaps do."),
    default=True,
    section=Section.ADVANCED,
)
DEVICE = kinds.Choice(
    N_("Device"),
    N_("By default a GPU is used if one works. Otherwise the log says why the CPU was used."),
    default="auto",
    section=Section.ADVANCED,
    choices=choices.DEVICES,
)
REPORT = kinds.OutputFile(
    N_("Report"),
    N_("A web page with the scores and pictures."),
    default=None,
    section=Section.OUTPUTS,
    file_type="HTML files",  # QGIS shows files of this type in its results viewer
    extensions=("html", "htm"),
)


def check_dates(
    raster: Raster, dates: Sequence[Raster], masks: Sequence[Raster], give: str
) -> None:
    """What can be refused before any raster is opened."""
    if (count := sum(date.key != raster.key for date in dates)) > choices.MOST_DATES:
        raise too_many_dates(count)
    if masks and not dates:
        raise OptionError(
            "OTHER_MASKS are the masks of OTHER_DATES, and there are none of those. Give the "
            "raster's own mask as MASK."
        )
    if give == "composite" and not dates:
        raise OptionError("A composite needs other dates. Give them as OTHER_DATES.")


def too_many_dates(count: int) -> OptionError:
    return OptionError(
        f"There are {count} other dates, and the limit is {choices.MOST_DATES}. Choose the clearest "
        "dates nearest to the raster's own. Rearrange bands takes them out of a stack."
    )
