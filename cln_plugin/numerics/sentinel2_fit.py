"""How Sentinel-2's 20 m bands see what its 10 m bands show: by how much blurrier, and how shifted.

Both vary from one product to the next, so they are fitted to each scene. B11 and B12 have their
own focal plane, and are fitted apart from the four bands below 1 µm. Lengths are in 20 m pixels.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, Image, Mask, inner
from ..core.transfer import transferable
from ..core.window import Window
from .holes import grow
from .resampling import psf_weights

BANDS = ("B05", "B06", "B07", "B8A", "B11", "B12")
GUIDES = ("B02", "B03", "B04", "B08")
VNIR, SWIR = FOCAL_PLANES = (slice(0, 4), slice(4, 6))
SCALE = 2
# The Gaussian, down and across, by which Wald's protocol usually makes the bands twice as coarse.
WALD_PSF = (0.38, 0.38)

# For each focal plane, as fitted to ESA's products. Taking their PSF for a Gaussian makes edges ring.
USUAL_BLURS, USUAL_LOBES = (0.44, 0.55), (0.33, 0.22)
BLUR_LIMITS = ((0.3, 0.6), (0.33, 0.72))
# The share of a fitted variance that is not the sensor's sampling: short-wave infrared is softer
# than the guides on any one grid, and stays so in the result.
SOFTNESS = (0.0, 0.05)
MAX_SHIFT, MAX_SWIR_SHIFT = 1.0, 0.25

PATCH, SMALLEST_PATCH, MAX_PATCHES = 40, 100, 24
RIM = 3
# A patch counts if the guides explain this share of its detail.
LEAST_EXPLAINED = 0.4
ITERATIONS, LONGEST_STEP, NUDGE = 8, 0.2, 0.005


@transferable
class Response(NamedTuple):
    """The PSF through which the guides explain one focal plane's bands best."""

    blur: float  # this and `lobes` are as in `resampling.psf_weights`
    down: float = 0.0  # from a pixel's centre to where the guides show what it saw
    across: float = 0.0
    lobes: float = 0.0


def fit_responses(samples: Iterable[tuple[Image, Image]]) -> tuple[Response, Response]:
    """For the two focal planes. A sample is the six bands and the four guides, with NaN in holes.

    Each patch is fitted alone and the median is taken, so that clouds, which shift between bands,
    and fires, which the guides do not show, are outvoted.
    """
    patches = [
        (bands[(..., *part.slices)], guides[(..., *part.scaled(SCALE).slices)])
        for bands, guides in samples
        for part in Window(0, 0, bands.shape[2], bands.shape[1]).split_evenly(PATCH)
    ]
    patches = [patch for patch in patches if _usable(*patch).sum() >= SMALLEST_PATCH]
    patches = patches[:: math.ceil(len(patches) / MAX_PATCHES) or 1]
    # Bands that were averaged or warped since ESA made them have lost their lobes.
    starts = [Response(USUAL_BLURS[0], lobes=lobes) for lobes in (USUAL_LOBES[0], 0.0)]
    fits = [_median_fit(patches, VNIR, start, BLUR_LIMITS[0], MAX_SHIFT) for start in starts]
    vnir, _ = max(fits, key=lambda fit: fit[1])
    likely = vnir._replace(
        blur=vnir.blur + USUAL_BLURS[1] - USUAL_BLURS[0], lobes=vnir.lobes and USUAL_LOBES[1]
    )
    return vnir, _median_fit(patches, SWIR, likely, BLUR_LIMITS[1], MAX_SWIR_SHIFT)[0]


def band_psfs(responses: Sequence[Response]) -> list[Response]:
    """For each of the six bands, the PSF that takes the result back to it."""
    least = BLUR_LIMITS[0][0]
    return [
        Response(math.sqrt(max(response.blur**2 - softness, least**2)), lobes=response.lobes)
        for response, softness, plane in zip(responses, SOFTNESS, FOCAL_PLANES)
        for _ in BANDS[plane]
    ]


def _median_fit(
    patches: Sequence[tuple[Image, Image]],
    plane: slice,
    likely: Response,
    blur_limits: tuple[float, float],
    max_shift: float,
) -> tuple[Response, float]:
    """It keeps `likely`'s lobes. Also gives the sum of what the patches have explained."""
    centre = np.array([likely.down, likely.across])
    limits = np.array(
        [[blur_limits[0], *centre - max_shift], [blur_limits[1], *centre + max_shift]]
    )
    fits = [_fit_patch(bands[plane], guides, likely, limits) for bands, guides in patches]
    good = [fit for fit in fits if fit[1] >= LEAST_EXPLAINED] or [(np.clip(likely[:3], *limits), 0)]
    responses, explained = zip(*good)
    blur, down, across = np.median(responses, axis=0).tolist()
    return Response(blur, down, across, likely.lobes), sum(explained)


def _fit_patch(bands: Image, guides: Image, start: Response, limits: Array) -> tuple[Array, float]:
    """By Gauss and Newton's method. Also gives the share of the detail that it explains."""
    usable = _usable(bands, guides)
    fine = _centred(guides)
    wanted = _standardised(_detail(_centred(bands), usable))

    def residuals(response: Array) -> Array:
        blur, *shifts = response
        rows, columns = (
            _sampling(count, blur, shift, start.lobes) for count, shift in zip(usable.shape, shifts)
        )
        regressors = _standardised(_detail(rows @ fine @ columns.T, usable))
        gram = regressors @ regressors.T + 1e-6 * np.eye(len(regressors))
        return np.ravel(wanted - np.linalg.solve(gram, regressors @ wanted.T).T @ regressors)

    response = np.clip(start[:3], *limits)
    for _ in range(ITERATIONS):
        errors = residuals(response)
        slopes = np.array([residuals(response + nudge) - errors for nudge in NUDGE * np.eye(3)])
        step = NUDGE * np.linalg.solve(slopes @ slopes.T + 1e-9 * np.eye(3), -slopes @ errors)
        response = np.clip(response + step.clip(-LONGEST_STEP, LONGEST_STEP), *limits)
        if np.abs(step).max() < NUDGE / 2:
            break
    return response, float(np.sum(wanted**2) - np.sum(errors**2)) / len(bands)


def _usable(bands: Image, guides: Image) -> Mask:
    """Pixels that are away from every hole and edge."""
    missing = np.isnan(guides).reshape(-1, bands.shape[1], SCALE, bands.shape[2], SCALE)
    holes = np.isnan(bands).any(axis=0) | missing.any(axis=(0, 2, 4))
    return inner(~grow(np.pad(holes, 1, constant_values=True), RIM), 1)


def _sampling(count: int, blur: float, shift: float, lobes: float) -> Array:
    """A row of weights on the guides' pixels, for each of `count` pixels of a band."""
    distance = (np.arange(count * SCALE) + 0.5) / SCALE - (np.arange(count)[:, None] + 0.5 + shift)
    weights = psf_weights(np.minimum(np.abs(distance), 10 * blur), blur, lobes)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _detail(images: Array, usable: Mask) -> Array:
    """Images x usable pixels: each pixel less the mean of its four neighbours."""
    around = images[:, :-2, 1:-1] + images[:, 2:, 1:-1] + images[:, 1:-1, :-2] + images[:, 1:-1, 2:]
    return np.asarray((inner(images, 1) - around / 4)[:, inner(usable, 1)])


def _centred(images: Image) -> Array:
    """Less the median, which leaves flat ground at exactly zero. Holes are zero too."""
    centred: Array = images.astype(np.float64) - np.nanmedian(images, (1, 2), keepdims=True)
    return np.nan_to_num(centred)


def _standardised(rows: Array) -> Array:
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-30))
