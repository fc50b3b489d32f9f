"""cln:superresolve"""

from __future__ import annotations

import re
from pathlib import Path

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingParameterBand,
    QgsProcessingParameterExtent,
    QgsProcessingParameterFile,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
)

from ...bundled import MODELS
from ...errors import OptionError
from ...choices import DEVICES
from ...jobs.superresolve import MAX_TILE_SIZE, MIN_TILE_SIZE, SuperResolveOptions, superresolve
from ...model_card import SCALES
from ...raster.encoding import DATA_TYPES
from ...raster.grid import Extent
from ...raster.quality_mask import MASK_TYPES
from .base import Algorithm, Job, Parameters, choice, decimal, integer, is_given, tr

INPUT = "INPUT"
SCALE = "SCALE"
MODEL = "MODEL"
MODEL_FILE = "MODEL_FILE"
BANDS = "BANDS"
EXTENT = "EXTENT"
DEVICE = "DEVICE"
MASK = "MASK"
MASK_TYPE = "MASK_TYPE"
DATA_TYPE = "DATA_TYPE"
NODATA = "NODATA"
TILE_SIZE = "TILE_SIZE"
CREATION_OPTIONS = "CREATION_OPTIONS"
OUTPUT = "OUTPUT"


class SuperResolveAlgorithm(Algorithm):
    def name(self) -> str:
        return "superresolve"

    def displayName(self) -> str:
        return tr("Super-resolve raster")

    def tags(self) -> list[str]:
        return tr("super-resolution,upsample,downscale,resample,sharpen,thermal,infrared").split(",")

    def shortHelpString(self) -> str:
        return tr(
            "Makes an infrared or thermal raster 2, 3 or 4 times finer. The result covers the same "
            "ground, in the same units, with the same holes.\n"
            "For example, Landsat's 30 m near-infrared band at scale 3 becomes a 10 m grid. "
            "Give the scene's QA_PIXEL band as the mask to leave clouds out.\n"
            "The added detail is an estimate from the pixels around it. "
            "It cannot show an object that left no trace in the input."
        )

    def initAlgorithm(self, config: object = None) -> None:
        self.add(
            QgsProcessingParameterRasterLayer(INPUT, tr("Raster")),
            tr("Measurements in any units, at the resolution that the sensor gave them."),
        )
        self.add(
            integer(SCALE, tr("Scale"), SuperResolveOptions.scale, min(SCALES), max(SCALES)),
            tr("Each pixel becomes this many across and down."),
        )
        self.add(choice(MODEL, tr("Model"), MODELS), tr("A bundled model. auto means general."))
        self.add(
            QgsProcessingParameterFile(MODEL_FILE, tr("Your own model"), optional=True, extension="onnx"),
            tr("Overrides both the model and the scale."),
        )
        self.add(
            QgsProcessingParameterBand(
                BANDS, tr("Bands"), parentLayerParameterName=INPUT, optional=True, allowMultiple=True
            ),
            tr("All of them, if none is chosen."),
        )
        self.add(
            QgsProcessingParameterExtent(EXTENT, tr("Extent"), optional=True),
            tr("Widened to whole pixels. The values are those that the whole raster would give."),
        )
        self.add(
            QgsProcessingParameterRasterLayer(MASK, tr("Cloud or quality mask"), optional=True),
            tr("Landsat QA_PIXEL, Sentinel-2 SCL or QA60, or any raster in which zero is clear."),
        )
        self.add(
            choice(DEVICE, tr("Device"), DEVICES),
            tr("auto takes a GPU if one works, and otherwise says why it took the CPU."),
        )
        self._add_advanced()
        self.addParameter(QgsProcessingParameterRasterDestination(OUTPUT, tr("Super-resolved")))

    def _add_advanced(self) -> None:
        self.add(
            choice(MASK_TYPE, tr("Mask type"), MASK_TYPES),
            tr("Which values of the mask are left out. auto goes by its name and its values."),
            advanced=True,
        )
        self.add(
            choice(DATA_TYPE, tr("Output data type"), DATA_TYPES),
            tr("auto keeps the input's, but gives float32 for 8-bit data, whose steps hide the detail."),
            advanced=True,
        )
        self.add(
            decimal(NODATA, tr("Nodata value")),
            tr("A further value that marks missing pixels. It becomes the output's nodata value."),
            advanced=True,
        )
        self.add(
            integer(TILE_SIZE, tr("Tile size"), SuperResolveOptions.tile_size, MIN_TILE_SIZE, MAX_TILE_SIZE),
            tr("In input pixels. It changes speed and memory, and not the result."),
            advanced=True,
        )
        self.add(
            QgsProcessingParameterString(CREATION_OPTIONS, tr("GeoTIFF creation options"), optional=True),
            tr("For example COMPRESS=ZSTD|ZSTD_LEVEL=3. The default is tiled DEFLATE."),
            advanced=True,
        )

    def job(self, parameters: Parameters, context: QgsProcessingContext) -> Job:
        model_file = self.parameterAsFile(parameters, MODEL_FILE, context)
        options = SuperResolveOptions(
            input=self.raster(parameters, INPUT, context),
            output=Path(self.parameterAsOutputLayer(parameters, OUTPUT, context)),
            scale=self.parameterAsInt(parameters, SCALE, context),
            model=self.parameterAsString(parameters, MODEL, context),
            model_file=Path(model_file) if model_file else None,
            bands=self._bands(parameters, context),
            extent=self._extent(parameters, context),
            device=self.parameterAsString(parameters, DEVICE, context),
            mask=self.raster(parameters, MASK, context) if is_given(parameters, MASK) else None,
            mask_type=self.parameterAsString(parameters, MASK_TYPE, context),
            data_type=self.parameterAsString(parameters, DATA_TYPE, context),
            nodata=self.parameterAsDouble(parameters, NODATA, context) if is_given(parameters, NODATA) else None,
            tile_size=self.parameterAsInt(parameters, TILE_SIZE, context),
            creation_options=self.parameterAsString(parameters, CREATION_OPTIONS, context),
        )
        return lambda feedback: {OUTPUT: str(superresolve(options, feedback))}

    def _bands(self, parameters: Parameters, context: QgsProcessingContext) -> tuple[int, ...]:
        given = parameters.get(BANDS)
        if isinstance(given, str) and given:  # "4,5" from qgis_process, which QGIS would read as 0
            numbers = re.split(r"[,;\s]+", given.strip())
            if not all(map(str.isdigit, numbers)):
                raise OptionError(f"The bands cannot be {given}. Give their numbers, such as 4,5.")
            return tuple(map(int, numbers))
        return tuple(self.parameterAsInts(parameters, BANDS, context)) if given else ()

    def _extent(self, parameters: Parameters, context: QgsProcessingContext) -> Extent | None:
        if not is_given(parameters, EXTENT):
            return None
        crs = self.parameterAsRasterLayer(parameters, INPUT, context).crs()
        box = self.parameterAsExtent(parameters, EXTENT, context, crs)
        return Extent(box.xMinimum(), box.yMinimum(), box.xMaximum(), box.yMaximum())
