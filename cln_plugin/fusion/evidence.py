"""What the network is shown of a consensus. Every plane is in proportion to the band's contrast."""

from __future__ import annotations

import numpy as np

from ..core.arrays import Image
from .consensus import Consensus
from .surface import by_pixel

# The surface's two slopes and three other nodes; four nodes' residuals and errors; the scatter.
PLANES = 14
# In dates' worth of weight: what a node is taken to know before any sample reaches it.
PRIOR = 0.25
# Residuals are small beside slopes, and a network learns faster from planes of like size.
EMPHASIS = 4


def evidence(found: Consensus) -> tuple[Image, Image]:
    """The surface at the pixels' centres, and the planes from which the network corrects that."""
    *others, centres = by_pixel(found.nodes)
    scatter = np.sqrt(found.variance)
    planes = np.zeros((PLANES, *centres.shape), np.float32)
    planes[0, :-1], planes[1, :, :-1] = np.diff(centres, axis=0), np.diff(centres, axis=1)
    planes[2:5] = others - centres
    planes[5:9] = by_pixel(found.residuals / (found.weights + PRIOR))
    planes[9:13] = by_pixel(np.sqrt(PRIOR / (found.weights + PRIOR))) * scatter
    planes[13] = scatter
    planes[5:] *= EMPHASIS
    planes *= found.known
    planes[0, :-1] *= found.known[1:]
    planes[1, :, :-1] *= found.known[:, 1:]
    return centres, planes
