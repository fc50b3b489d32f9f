"""An image of the input's own date, to which a composite lends detail."""

from __future__ import annotations

import numpy as np

from ..core.arrays import Image, Mask, inner
from ..numerics.resampling import cubic, phase_weights, upsample
from .consensus import detail_energy
from .filters import TINY, blurred, local_mean

# Energies, as multiples of the noise's. Up to this much, a difference from the composite is noise.
NOISE_ALLOWANCE = 4.0
# The share of the input's own detail by which aliasing may make it differ, and still be the same ground.
SAME_GROUND = 0.15
# The composite counts for half where its detail differs by this share of the input's.
HALF_TRUST = 0.5
TWICE = 1.0


def lend_detail(
    composite: Image, measured: Image, seen: Image, valid: Mask, noise: float
) -> tuple[Image, Image]:
    """The composite, held to the input; and how far, from 0 to 1, that beats the one-date result.

    `seen` is the composite as the sensor would measure it, and `noise` is the input's about that.
    """
    scale = len(composite) // len(measured)
    error = (measured - seen) * valid
    slow = local_mean(error, valid, 1)
    fast = (error - slow) * valid
    energy, own = local_mean(fast**2, valid, 1), detail_energy(measured, valid)
    change = np.maximum(energy - NOISE_ALLOWANCE * noise**2 - SAME_GROUND * own, 0)
    kept = slow + TWICE * local_mean(fast, valid, 1)
    kept += (error - kept) * valid * (change / (energy + TINY))
    trust = 1 / (
        1 + np.minimum(blurred(change / (own + noise**2 + TINY), 1) / HALF_TRUST, 1e6) ** 2
    )
    return composite + cubic(kept, scale), trust


def blended(first: Image, second: Image, share: Image) -> Image:
    """Two fine images. `share` is the first's, for each coarse pixel and one more around."""
    scale = len(first) // (len(share) - 2)
    linear = phase_weights(scale, lambda d: np.maximum(1 - np.abs(d), 0), 1)
    mixed: Image = second + inner(upsample(share, linear), scale) * (first - second)
    return mixed
