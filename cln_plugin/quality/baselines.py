"""What a model is compared with."""

from __future__ import annotations

import numpy as np

from ..core.arrays import Image
from ..numerics.holes import fill_holes
from ..numerics.resampling import cubic, lanczos

BASELINE = "cubic"  # the estimate that every gain is measured against
BUNDLED = "bundled model"  # beside any other model
ONE_BAND = "one band"  # beside a result that had guides or other dates
FILL_REACH = 12


def filled(image: Image) -> Image:
    """With stand-in values for its NaN, so that filters can run across holes."""
    return fill_holes(image, np.isfinite(image), FILL_REACH)


def baselines(coarse: Image, scale: int) -> dict[str, Image]:
    """The estimates that plain resampling gives."""
    coarse = filled(coarse)
    return {BASELINE: cubic(coarse, scale), "Lanczos": lanczos(coarse, scale)}
