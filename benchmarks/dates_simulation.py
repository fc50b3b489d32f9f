"""A series of dates made from one real scene: the ground changes, and so does the weather."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from ..cln_plugin.core.arrays import Array, Image
from ..cln_plugin.numerics.placement import Placement
from ..cln_plugin.numerics.resampling import block_means, cubic
from .arrays import Arrays, resize

# The ground is this much finer than the dates, which are this many pixels a side.
FINE, SIDE = 4, 64
# Landsat's thermal bands come on a grid that is about this much finer than they resolve.
LANDSAT_THERMAL = 3


class Conditions(NamedTuple):
    """Lengths are in the dates' pixels, and sizes are shares of the ground's detail."""

    psf: float = 0.45
    psf_variation: float = 0.1  # between dates, as a share
    noise: float = 0.1
    shift: float = 0.5  # its standard deviation
    weather: float = 0.5  # slow changes of brightness and of contrast
    growth: float = 0.3  # by how much every field changes
    harvests: float = 0.03  # the share of the fields that change outright
    cloud: float = 0.1  # the share of the ground; a third of it is not masked
    gridded: bool = False  # by nearest neighbour, from a swath


class Date(NamedTuple):
    image: Image  # NaN where it is masked
    ground: Image  # as it was on that date


def grounds(corpus: Arrays, thermal: bool) -> list[Image]:
    """Real scenes that hold a whole square of ground."""
    if thermal:
        images = [pair.fine for pair in corpus.modis_aster(FINE)] + [
            resize(band.image, 1 / LANDSAT_THERMAL) if "landsat" in band.sensor else band.image
            for band in corpus.scenes("thermal")
        ]
    else:
        images = [band.image for band in corpus.scenes("red", "nir", "swir")]
    return [image for image in images if len(_corners(image))]


def square_of(ground: Image, random: Generator) -> Image:
    y, x = random.choice(_corners(ground))
    square = ground[y : y + FINE * SIDE // 2, x : x + FINE * SIDE // 2]
    whole = ground[y : y + FINE * SIDE, x : x + FINE * SIDE]
    if whole.shape == (FINE * SIDE,) * 2 and np.isfinite(whole).all():
        return whole
    return np.pad(square, (0, len(square)), mode="symmetric")


def simulate(
    ground: Image, count: int, conditions: Conditions, random: Generator, typical: bool = False
) -> list[Date]:
    """The first date is the input: it has no shift and no cloud. If `typical`, it has no change."""
    coarse = block_means(ground, FINE)
    detail = float((coarse - ndimage.gaussian_filter(coarse, 1.5)).std())
    fields = _fields(ground, random)
    dates = []
    for number in range(count):
        today = (
            ground
            if typical and not number
            else _changed(ground, fields, detail, conditions, random)
        )
        image = _measured(today, conditions, random, shifted=number > 0)
        image += (
            conditions.noise * detail * random.uniform(0.7, 1.4) * random.normal(size=image.shape)
        )
        if number:
            image = _clouded(image, detail, conditions.cloud * random.exponential(), random)
            image = (image - coarse.mean()) * random.uniform(0.8, 1.25) + coarse.mean()
        dates.append(Date(image.astype(np.float32), today))
    return dates


def reprojected(image: Image, order: int, random: Generator) -> tuple[Image, Placement]:
    """Onto pixels of another size, by nearest neighbour (order 0) or bilinearly (1)."""
    sizes, corner = np.exp(random.uniform(-0.25, 0.25, 2)), random.random(2)
    shape = tuple(np.ceil(image.shape / sizes + 1).astype(int))
    start = (0.5 - corner) * sizes - 0.5
    moved = ndimage.affine_transform(image, sizes, start, shape, order=order, cval=np.nan)
    return moved, Placement(corner, np.diag(1 / sizes))


def _corners(ground: Image) -> Array:
    """Of squares, half as wide as is wanted, that have no holes."""
    side, step = FINE * SIDE // 2, 16
    holes = ~np.isfinite(ground)
    starts = (range(0, length - side + 1, step) for length in ground.shape)
    ys, xs = starts
    return np.array([(y, x) for y in ys for x in xs if not holes[y : y + side, x : x + side].any()])


def _smooth(random: Generator, width: float) -> Image:
    field = ndimage.gaussian_filter(random.normal(size=(SIDE, SIDE)), width, mode="wrap")
    return np.asarray(field / field.std(), np.float32)


def _fields(ground: Image, random: Generator) -> Array:
    """Numbered patches of like brightness, whose edges are the ground's own."""
    smooth = ndimage.gaussian_filter(ground, 1.0)
    classes = np.digitize(smooth, np.quantile(smooth, [0.2, 0.4, 0.6, 0.8]))
    turn, (y, x) = random.uniform(0, np.pi), np.indices(ground.shape) / FINE / random.uniform(4, 12)
    down, across = y * np.cos(turn) + x * np.sin(turn), x * np.cos(turn) - y * np.sin(turn)
    _, numbers = np.unique((down // 1 * 100 + across // 1) * 5 + classes, return_inverse=True)
    return np.asarray(numbers.reshape(ground.shape))


def _changed(
    ground: Image, fields: Array, detail: float, conditions: Conditions, random: Generator
) -> Image:
    count = fields.max() + 1
    sizes = np.where(random.random(count) < conditions.harvests, 3, conditions.growth)
    brightness, contrast = (
        cubic(conditions.weather * _smooth(random, width), FINE)
        for width in (random.uniform(2, 8), 12)
    )
    changes = (sizes * random.normal(size=count))[fields] + brightness
    return np.asarray(ground + detail * changes + 0.1 * contrast * (ground - ground.mean()), "f4")


def _measured(ground: Image, conditions: Conditions, random: Generator, shifted: bool) -> Array:
    sigmas = conditions.psf * np.exp(conditions.psf_variation * random.normal(size=2))
    places = np.indices((SIDE, SIDE)) + 0.5
    if shifted:
        places += (
            conditions.shift * random.normal(size=(2, 1, 1)) * (0.3 if conditions.gridded else 1)
        )
    if conditions.gridded:
        turn, corner = random.uniform(-0.3, 0.3), random.random((2, 1, 1))
        swath = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
        swath /= random.uniform(1, 1.15)
        nearest = np.round(np.tensordot(swath, places, 1) + corner) - corner
        places = np.tensordot(np.linalg.inv(swath), nearest, 1)
    seen = ndimage.gaussian_filter(ground, FINE * sigmas, mode="nearest")
    return np.asarray(ndimage.map_coordinates(seen, places * FINE - 0.5, order=1, mode="nearest"))


def _clouded(image: Array, detail: float, share: float, random: Generator) -> Array:
    for masked, part in ((False, share / 3), (True, 2 * share / 3)):
        field = _smooth(random, random.uniform(1.5, 6))
        depth = field - np.quantile(field, 1 - min(part, 0.6))
        if masked:
            image = np.where(depth > 0, np.nan, image)
        else:
            top = image.mean() + random.choice([-1, 1]) * detail * random.uniform(4, 30)
            image = image + np.clip(2 * depth, 0, 1) * (top - image)
    return image
