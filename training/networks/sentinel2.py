"""The Sentinel-2 network: a local regression on the 10 m bands, which a small network corrects.

All of it works on the 20 m grid, where each 10 m band is four phases. It sees each band only as
detail over that band's own local contrast, so no band's gain or offset changes the picture.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...cln_plugin.numerics.resampling import (
    LANCZOS_REACH,
    LOBE_WIDENING,
    TYPICAL_BLUR,
    phase_weights,
)
from ...cln_plugin.numerics.sentinel2_fit import BANDS, FOCAL_PLANES, GUIDES, SCALE, Response
from .base import Hyperparameters, Network, convolution

PHASES = SCALE**2
CHANNELS = 32
DILATIONS = (1, 1, 2)
# The guides are shifted and blurred within this many 20 m pixels.
FILTER_REACH = 2
# The regression's Gaussian window, and its penalty on coefficients of standardised bands.
WINDOW_SIGMA, WINDOW_REACH, RIDGE = 2.0, 4, 0.003
# A band's texture is what a Gaussian of this width takes out of it.
TEXTURE_SIGMA = 0.8
# Contrast under this share of a value is float32's rounding.
ROUNDING = 2e-6
EVIDENCE = 74


class Guides(NamedTuple):
    """The 10 m bands, as they lie under one focal plane."""

    phases: Tensor  # N x guides x phases x H x W
    seen: Tensor  # N x guides x H x W: through that plane's PSF


class _Regression(NamedTuple):
    """Of one focal plane's bands. Everything is in units of its own band's local contrast."""

    guide_detail: Tensor  # N x guides x phases x H x W: what cubic interpolation misses
    guide_texture: Tensor  # N x guides x H x W
    coefficients: Tensor  # N x guides x bands x H x W
    detail: Tensor  # N x bands x phases x H x W: the regression's estimate
    residual: Tensor  # N x bands x H x W
    misfit: Tensor  # the same: the residual's RMS in the window


class Sentinel2Network(Network):
    """Takes the six bands and the guides' sixteen phases, and each focal plane's `Response`."""

    hyperparameters = Hyperparameters(
        optimiser="muon", rate=0.01, batch=8, patch=28, validation_pixels=100_000
    )
    input_channels = len(BANDS) + len(GUIDES) * PHASES
    fitted_numbers = len(FOCAL_PLANES) * len(Response._fields)

    def __init__(self) -> None:
        margin = FILTER_REACH + 1 + WINDOW_REACH + sum(DILATIONS)
        super().__init__("sentinel2", SCALE, CHANNELS, margin)
        self.head = convolution(EVIDENCE, CHANNELS, 1)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(CHANNELS, CHANNELS, 3, padding=dilation, dilation=dilation, bias=False),
                nn.ReLU(),
                convolution(CHANNELS, CHANNELS, 1),
            )
            for dilation in DILATIONS
        )
        # For each band: detail of its own, changes to its coefficients, and trust in the regression.
        self.tail = convolution(CHANNELS, len(BANDS) * (PHASES + len(GUIDES) + 1), 1)
        nn.init.zeros_(self.tail.weight)
        self.mixed_precision = False

    def forward(self, pixels: Tensor, responses: Tensor) -> Tensor:
        bands, phases = pixels.split([len(BANDS), len(GUIDES) * PHASES], dim=1)
        responses = responses.reshape(len(FOCAL_PLANES), -1)
        blurs, _, _, lobes = responses[None].unbind(2)
        return self.sharpen(bands, self.align(phases, responses), blurs, lobes)

    def align(self, phases: Tensor, responses: Tensor) -> list[Guides]:
        kernels = torch.cat([_response_kernels(*response) for response in responses.unbind()])
        filtered = self._filtered(phases.reshape(-1, PHASES, *phases.shape[2:]), kernels, groups=1)
        filtered = filtered.reshape(-1, len(GUIDES), len(kernels), *phases.shape[2:])
        parts = filtered.split([PHASES, 1] * len(FOCAL_PLANES), dim=2)
        return [Guides(moved, seen[:, :, 0]) for moved, seen in zip(parts[::2], parts[1::2])]

    def sharpen(self, bands: Tensor, guides: list[Guides], blurs: Tensor, lobes: Tensor) -> Tensor:
        """For each focal plane, `guides` has an item, and `blurs` and `lobes` have a column."""
        cubic, texture = self._cubic_and_texture(bands)
        contrast = self._windowed(texture * texture).sqrt()
        unit = _unit(contrast, bands)
        vnir, swir = regressions = [
            self._regress(texture[:, plane], unit[:, plane], under)
            for plane, under in zip(FOCAL_PLANES, guides)
        ]
        # The constant stands in for biases, which Muon does not train.
        conditions = torch.cat(
            [10 * (blurs - TYPICAL_BLUR), 5 * lobes[:, :1], torch.ones_like(lobes[:, :1])], dim=1
        )
        evidence = [
            texture / unit,
            vnir.guide_texture,
            vnir.guide_detail.flatten(1, 2),
            swir.coefficients.flatten(1, 2),
            conditions[:, :, None, None].expand_as(bands[:, :4]),
            *(fit.detail.flatten(1, 2) for fit in regressions),
            *(part for fit in regressions for part in (fit.residual, fit.misfit)),
        ]
        corrections = self._corrections(torch.cat(evidence, dim=1))
        sizes = [len(BANDS[plane]) * (PHASES + len(GUIDES) + 1) for plane in FOCAL_PLANES]
        detail = torch.cat(
            [_corrected(*pair) for pair in zip(regressions, corrections.split(sizes, dim=1))], dim=1
        )
        fine = cubic + detail * contrast[:, :, None]
        return functional.pixel_shuffle(fine.flatten(1, 2), SCALE)

    def _corrections(self, evidence: Tensor) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=self.mixed_precision):
            if self.training:
                evidence = evidence.contiguous(memory_format=torch.channels_last)
            features = self.head(evidence)
            for block in self.blocks:
                features = features + block(features)
            corrections: Tensor = self.tail(features)
        return corrections.float().contiguous()

    def _regress(self, texture: Tensor, unit: Tensor, guides: Guides) -> _Regression:
        count = len(GUIDES)
        cubic, guide_texture = self._cubic_and_texture(guides.seen)
        guide_detail = guides.phases - cubic
        products = guide_texture[:, :, None] * torch.cat([guide_texture, texture], dim=1)[:, None]
        moments = self._windowed(products.flatten(1, 2))
        columns = products.shape[2]
        # Detail can be there where the 20 m grid shows none, and must not be divided by nothing.
        variance = moments[:, :: int(columns) + 1] + 0.02 * (guide_detail * guide_detail).mean(2)
        guide_unit = _unit(variance.sqrt(), guides.seen)
        units = torch.cat([guide_unit, unit], dim=1)
        correlations = moments.reshape(products.shape) / guide_unit[:, :, None] / units[:, None]
        coefficients = _solved(correlations)
        guide_texture = guide_texture / guide_unit
        guide_detail = guide_detail / (2 * guide_unit)[:, :, None]
        explained = (coefficients * correlations[:, :, count:]).sum(1)
        return _Regression(
            guide_detail,
            guide_texture,
            coefficients,
            _weighed(coefficients, guide_detail),
            2 * (texture / unit - (coefficients * guide_texture[:, :, None]).sum(1)),
            2 * (1 - explained).clamp(min=1e-3).sqrt(),
        )

    def _cubic_and_texture(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """N x C x phases x H x W, and N x C x H x W."""
        count = int(images.shape[1])
        taps = torch.tensor(phase_weights(SCALE), dtype=torch.float32)
        kernels = torch.einsum("ai,bj->abij", taps, taps).flatten(0, 1).repeat(count, 1, 1)
        repeated = torch.stack([images] * PHASES, dim=2)
        cubic = self._filtered(repeated.flatten(1, 2), kernels[:, None], count * PHASES)
        taps = _gaussian(torch.arange(-1, 2) / TEXTURE_SIGMA)
        smooth = self._filtered(images, torch.outer(taps, taps).repeat(count, 1, 1, 1), count)
        return cubic.reshape(repeated.shape), images - smooth

    def _windowed(self, images: Tensor) -> Tensor:
        count = int(images.shape[1])
        taps = _gaussian(torch.arange(-WINDOW_REACH, WINDOW_REACH + 1) / WINDOW_SIGMA)
        across = taps.repeat(count, 1, 1, 1)
        return self._filtered(self._filtered(images, across, count), across.transpose(2, 3), count)

    def _filtered(self, images: Tensor, kernels: Tensor, groups: int) -> Tensor:
        """In use the margin is thrown away. A training patch is too small for that."""
        down, across = (int(size) // 2 for size in kernels.shape[2:])
        if self.training:
            padded = functional.pad(images, (across, across, down, down), mode="replicate")
            return functional.conv2d(padded, kernels, groups=groups)
        return functional.conv2d(images, kernels, padding=(down, across), groups=groups)


def build(scale: int) -> Sentinel2Network:
    return Sentinel2Network()


def _corrected(fit: _Regression, corrections: Tensor) -> Tensor:
    bands = int(fit.detail.shape[1])
    own, changes, trust = torch.split(corrections, [bands * PHASES, bands * len(GUIDES), bands], 1)
    coefficients = fit.coefficients * (2 + trust)[:, None] + changes.reshape(fit.coefficients.shape)
    return _weighed(coefficients, fit.guide_detail) + own.view_as(fit.detail)


def _weighed(coefficients: Tensor, guide_detail: Tensor) -> Tensor:
    terms: list[Tensor] = [
        weights.transpose(1, 2) * detail
        for weights, detail in zip(coefficients.split(1, dim=1), guide_detail.split(1, dim=1))
    ]
    return sum(terms[1:], terms[0])


def _solved(system: Tensor) -> Tensor:
    """Ridge regression at each pixel, by Gauss-Jordan elimination. Each step uses up a column."""
    count = len(GUIDES)
    identity = torch.eye(count, int(system.shape[2]))[:, :, None, None]
    system = system + RIDGE * identity
    for index in range(count):
        column, rest = system[:, :, :1], system[:, :, 1:]
        row = rest[:, index : index + 1] / column[:, index : index + 1]
        system = rest - (column - identity[:, index : index + 1]) * row
    return system


def _response_kernels(blur: Tensor, down: Tensor, across: Tensor, lobes: Tensor) -> Tensor:
    """From a guide's phases to those of the shifted guide, and to what the band would see of it."""
    size = 2 * FILTER_REACH + 1
    # In 10 m pixels from the 20 m pixel's centre, by phase and then by 20 m pixel.
    centres = torch.arange(SCALE) - (SCALE - 1) / 2
    positions = centres[:, None] + SCALE * torch.arange(-FILTER_REACH, FILTER_REACH + 1)

    def along(shift: Tensor) -> tuple[Tensor, Tensor]:
        distances = (positions - SCALE * shift).flatten()
        return _lanczos(distances - centres[:, None]), psf_taps(
            distances[None] / SCALE, blur, lobes
        )

    return torch.cat(
        [
            (
                rows.reshape(-1, 1, SCALE, 1, size, 1) * columns.reshape(-1, 1, SCALE, 1, size)
            ).reshape(-1, PHASES, size, size)
            for rows, columns in zip(along(down), along(across))
        ]
    )


def psf_taps(distances: Tensor, blur: Tensor, lobes: Tensor) -> Tensor:
    """`resampling.psf_weights`, in rows that sum to one."""
    squared = (distances / (blur * (1 + LOBE_WIDENING * lobes))) ** 2
    weights: Tensor = torch.exp(-0.5 * squared) * (1 - lobes * squared)
    return weights / weights.sum(-1, keepdim=True)


def _gaussian(distances: Tensor) -> Tensor:
    weights = torch.exp(-0.5 * distances * distances)
    return weights / weights.sum()


def _lanczos(distances: Tensor) -> Tensor:
    angles = math.pi * distances.abs().clamp(1e-4, LANCZOS_REACH)
    weights = torch.sin(angles) * torch.sin(angles / LANCZOS_REACH) / (angles * angles)
    return weights / weights.sum(1, keepdim=True)


def _unit(contrast: Tensor, images: Tensor) -> Tensor:
    """The contrast, or far more where that is only rounding, as in a saturated band.

    Rounding differs from one processor to another, so it must not pass for texture.
    """
    rounding = ROUNDING * images.abs() + 1e-12
    flatness = rounding / (contrast + 0.01 * rounding)
    return contrast + rounding * (1 + 25 * flatness * flatness)
