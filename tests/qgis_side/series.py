"""Made-up dates of one place, whose truth is known."""

from typing import NamedTuple

import numpy as np
from ground import ground, rms
from rasters import UTM, run, with_pixel, write

PIXEL = 90.0


def sensed(truth, ratio=3, shift=(0, 0), psf=0.4):
    """Through a Gaussian PSF, from pixel centres that lie `shift` pixels down and across."""
    matrices = []
    for length, move in zip(truth.shape, shift):
        centres = (np.arange(int(length / ratio)) + 0.5 + move) * ratio - 0.5
        weights = np.exp(-0.5 * ((np.arange(length) - centres[:, None]) / (psf * ratio)) ** 2)
        matrices.append(weights / weights.sum(axis=1, keepdims=True))
    return (matrices[0] @ truth @ matrices[1].T).astype("f4")


def moved(down, across, pixel=PIXEL):
    """The georeferencing of a raster whose corner lies so many of the input's pixels from its own."""
    return (UTM[0] + across * PIXEL, pixel, 0.0, UTM[3] - down * PIXEL, 0.0, -pixel)


class Made(NamedTuple):
    truth: np.ndarray  # on the input's date
    images: list  # the input's first
    shifts: np.ndarray  # that the georeferencing does not tell
    paths: list

    @property
    def input(self):
        return self.paths[0]

    @property
    def others(self):
        return self.paths[1:]

    def run(self, others=None, source=None, **options):
        others = self.others if others is None else others
        return run(source or self.input, self.input.parent, other_dates=others, **options)

    def error(self, result):
        return rms((np.where(result.valid, result.values, np.nan) - self.truth)[9:-9, 9:-9])

    def write(self, name, values, transform=None, **options):
        return write(self.input.with_name(name), values, transform or with_pixel(PIXEL), **options)


def made(folder, count=6, size=64, ratio=3, seed=0, noise=0.03):
    """Each other date has its own shift, gain, offset and weather."""
    height, width = np.broadcast_to(size, 2) * ratio
    truth, random = ground(height, width, seed), np.random.default_rng(seed)
    shifts = np.vstack([[0, 0], random.uniform(-0.7, 0.7, (count, 2))])
    images = []
    for number, shift in enumerate(shifts):
        image = sensed(truth, ratio, shift)
        if number:
            weather = np.add.outer(*(np.sin(np.arange(n) / 15 + number) for n in image.shape))
            image = (
                300 + (image - 300) * random.uniform(0.8, 1.2) + random.normal(0, 3) + weather / 3
            )
        images.append((image + random.normal(0, noise, image.shape)).astype("f4"))
    paths = [
        write(folder / f"day{number}.tif", image, with_pixel(PIXEL))
        for number, image in enumerate(images)
    ]
    return Made(truth, images, shifts, paths)
