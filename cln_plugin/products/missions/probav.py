"""PROBA-V, as ESA's super-resolution challenge gives it."""

from ..mission import ZERO, Mission, QualityLayer

# Only as PNG: a copy in another format may have been turned into a mask of clouds.
MISSION = Mission(sensors=(), quality_layers=(QualityLayer(r"QM\d{3}\.PNG", ZERO),))
