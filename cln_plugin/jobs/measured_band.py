"""One band as its sensor measured it, for training and evaluation."""

from __future__ import annotations

from collections import Counter

from ..core.errors import InputError
from ..core.feedback import Feedback
from ..core.raster_ref import Raster
from ..products.describe import describe
from ..products.masks import open_mask
from ..raster.file_reader import FileReader
from ..raster.quality_mask import QualityMask
from ..raster.reader import Reader
from ..raster.sensor_view import AtSensorSpacing
from ..raster.source import Source
from ..raster.views import InPhysicalUnits


class MeasuredBand:
    """Three readers of it: `stored`, `physical` on the file's grid, and `sensor` on the sensor's."""

    def __init__(
        self,
        raster: Raster | Source,
        number: int,
        zero_is_fill: bool = True,
        true_resolution: float | None = None,
        mask: Raster | None = None,
        mask_type: str = "auto",
        model_chosen: bool = False,
    ) -> None:
        self.source = source = raster if isinstance(raster, Source) else Source(raster)
        # A single band is the one that is meant, whichever was chosen of the stacks beside it.
        (band,) = source.measurements([1 if len(source.bands) == 1 else number])
        self.name, insisted = source.label, model_chosen or bool(true_resolution)
        self.info = describe(source, band.number, zero_is_fill, true_resolution, insisted)
        if not self.info.is_quantity:
            raise InputError(
                f"{source.label}: {self.info.summary} Only measurements can be scored or learned from."
            )
        if self.info.resolution.sharpened:
            raise InputError(
                f"{source.label} was super-resolved by this plugin, so its detail is no "
                "measurement. Choose the raster that it was made from."
            )
        self.use_mask(open_mask(mask, source.grid, mask_type) if mask else None)

    def use_mask(self, mask: QualityMask | None) -> None:
        self.mask = mask
        self.stored = FileReader(self.source, self.info, mask)
        self.physical = InPhysicalUnits(self.stored)
        self.sensor: Reader = self.physical
        if self.info.oversampling > 1:
            self.sensor = AtSensorSpacing(self.physical)
        self.grid, self.files = self.sensor.grid, self.stored.files
        self.stored.close()

    def announce(self, feedback: Feedback) -> None:
        feedback.info(f"{self.name}: {self.info.summary}")
        if self.mask:
            feedback.info(f"The mask of {self.name} is read as {self.mask.meaning}.")
        if self.info.oversampling > 1:
            feedback.info(f"{self.name} is read at its true resolution.")


def number_namesakes(bands: list[MeasuredBand]) -> None:
    """Files in different folders often share a name, and the log must say which it means."""
    counts = Counter(band.name for band in set(bands))
    for number, band in enumerate(bands, 1):
        if counts[band.name] > 1:
            band.name += f" (no. {number})"
