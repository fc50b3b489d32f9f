"""An image of the input's own date, to which a composite lends detail."""

from __future__ import annotations

import numpy as np

from ..core.arrays import Image, Mask, inner
from ..numerics.resampling import cubic, phase_weights, upsample
from .consensus import detail_energy
from .filters import TINY, local_mean

# The input's pixel-to-pixel difference from the composite is taken for noise and aliasing up to
# about this many times the noise's energy, plus this share of the energy of the ground's detail.
NOISE_ALLOWANCE, ALIASING_ALLOWANCE = 32.0, 0.3
# Past this share, the composite shows other ground than the input does.
OTHER_GROUND = 2.0
# A patch that stands out with this many times the noise's energy is put back, edges and all.
CHANGED_PATCH = 2.0


def lend_detail(
    composite: Image, measured: Image, seen: Image, valid: Mask, noise: float
) -> tuple[Image, Image]:
    """The composite, held to the input; and how far, from 0 to 1, it beats the one-date result.

    `seen` is the composite as the sensor would measure it, and `noise` is the input's about that.
    All of the loop error is put back but the part that looks like noise.
    """
    error = (measured - seen) * valid
    slow = local_mean(error, valid, 1)
    fast = (error - slow) * valid
    energy = local_mean(fast**2, valid, 1)
    ground = np.minimum(detail_energy(measured, valid), detail_energy(seen, valid))

    def unchanged(share: float) -> Image:
        allowed = NOISE_ALLOWANCE * noise**2 + share * ground + TINY
        likelihood: Image = 1 / (1 + np.minimum(energy / allowed, 1e6) ** 2)
        return likelihood

    patches = local_mean(slow, valid, 1) - local_mean(slow, valid, 7)
    changed = local_mean(patches**2, valid, 1) / (CHANGED_PATCH * noise**2 + TINY)
    like_noise = unchanged(ALIASING_ALLOWANCE) / (1 + np.minimum(changed, 1e3) ** 4)
    put_back = slow + fast * (1 - like_noise)
    return composite + cubic(put_back, len(composite) // len(measured)), unchanged(OTHER_GROUND)


def blended(first: Image, second: Image, share: Image) -> Image:
    """Two fine images. `share` is the first's, for each coarse pixel and one more around."""
    scale = len(first) // (len(share) - 2)
    linear = phase_weights(scale, lambda distance: np.maximum(1 - np.abs(distance), 0), 1)
    mixed: Image = second + inner(upsample(share, linear), scale) * (first - second)
    return mixed
