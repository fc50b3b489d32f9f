"""What the parent sends to be scored, and what comes back. It needs only NumPy."""

from __future__ import annotations

from typing import NamedTuple

from ..core.block import Block
from ..core.transfer import transferable
from ..core.window import Window


@transferable
class Subject(NamedTuple):
    """The raster that is evaluated."""

    name: str
    reference: str | None  # its name; None under Wald's protocol
    unit: str  # of the values, such as K
    peak: float  # of PSNR and SSIM: the input's range
    area: Window  # in the sensor's pixels
    model: str  # the name of the one that is judged
    psf: tuple[float, float]  # of the sensor that it undoes: sigma down and across, in its pixels
    facts: dict[str, str]  # about the model, for the report
    unguided: tuple[str, ...]  # the estimates that were made from the input alone
    trained_shares: dict[
        str, float
    ]  # by estimate: how much of this ground its model was trained on
    is_composite: bool = False  # the result shows a period, and need not agree with the input


@transferable
class Evidence(NamedTuple):
    """Blocks of one piece of ground, in physical units."""

    core: Window  # to score, in the sensor's pixels; the rest of the blocks is context
    coarse: Block  # the input, at the sensor's spacing
    delivered: Block  # what Super-resolve makes of it
    reference: Block | None  # on the grid of that; without one, the input is the truth
    source: Block  # what the estimates were made from: the input, or the input degraded
    estimates: dict[str, Block]  # on the truth's grid, the model's first


@transferable
class Conclusion(NamedTuple):
    """The model's figures are means over the inputs."""

    psnr: float
    ssim: float
    rmse: float
    gain: float
    verdict: str
    report: bytes
    table: bytes
