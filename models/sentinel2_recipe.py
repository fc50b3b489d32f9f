"""Train the bundled Sentinel-2 network by Wald's protocol. `make models` runs this.

python launch.py models.sentinel2_recipe ARRAYS [--hold-out] [--steps N] [--output FILE]

The 20 m bands are the truth, and all ten bands, made twice as coarse, are the input. There is
little such ground, so most of this file is about making more of it.
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..benchmarks.arrays import Arrays
from ..cln_plugin.core.arrays import Image, inner
from ..cln_plugin.core.feedback import PrintedFeedback
from ..cln_plugin.formats.bundled import SENTINEL2_MODEL
from ..cln_plugin.numerics.resampling import cubic, degrade
from ..cln_plugin.numerics.sentinel2_fit import (
    BANDS,
    FOCAL_PLANES,
    GUIDES,
    SCALE,
    SWIR,
    USUAL_LOBES,
    fit_responses,
)
from ..training.networks.export import export
from ..training.networks.sentinel2 import PHASES, Guides, Sentinel2Network, psf_taps
from ..training.trainer.devices import CPU, has_bfloat16, placed
from ..training.trainer.fit import Budget, fit, start_run

STEPS = 8000
HELD_OUT = ("araucania", "australia")


class Optics(NamedTuple):
    """A family of PSFs, in the terms of `resampling.psf_weights`. Pairs are by focal plane."""

    name: str
    blurs: tuple[float, float]  # the usual ones
    lobes: tuple[float, float]
    vnir_range: tuple[float, float]
    swir_excess: tuple[float, float]  # the range of how much wider it is; under zero counts as zero
    noisy: float  # the share of its patches that get noise


OPTICS = (
    # The usual choice for Wald's protocol, and bands that were averaged or warped.
    Optics("Gaussian", (0.38, 0.38), (0, 0), (0.33, 0.52), (-0.25, 0.1), 0.1),
    Optics("as in ESA's products", (0.44, 0.5), USUAL_LOBES, (0.39, 0.49), (0, 0.14), 0.6),
)
FIT_ERROR = 0.01
MOST_NOISE = 20  # counts in a 10 m band; a 20 m band gets less

# Shares of the patches.
LANDSAT, MIXED, BURNING, UNGUIDED = 0.15, 0.75, 0.06, 0.02
RIM = 4  # fine pixels of a patch that are not scored
LOOP_WEIGHT, DRIFT_WEIGHT = 1.0, 30.0

# A patch's channels: the truth, and the guides as they lie under each focal plane.
GUIDE_CHANNELS = list(range(len(BANDS), len(BANDS) + len(GUIDES)))
CHANNEL_BANDS = [*range(len(BANDS)), *GUIDE_CHANNELS, *GUIDE_CHANNELS]
BAND_PLANES = [0, 0, 0, 0, 1, 1]

# Blue, green, red, near infrared and the two short-wave bands, and Sentinel-2 counts to one of theirs.
LANDSAT_BANDS = {
    "landsat8": (("B2", "B3", "B4", "B5", "B6", "B7"), 0.2),
    "landsat7": (("B1", "B2", "B3", "B4", "B5", "B7"), 25),
}
# Landsat has no red edge. These mixes of its first four bands stand in, and are never scored.
RED_EDGE = np.array([[0, 0.45, 0.45, 0.12], [0, 0.25, 0, 0.72], [0, 0.05, 0, 0.92], [0, 0, 0, 1]])
# In pixels: it makes Landsat's short-wave bands as soft as Sentinel-2's.
SWIR_SOFTENING = 0.46

CREDITS = ["modified Copernicus Sentinel data", "Landsat (USGS)"]


class Scene(NamedTuple):
    name: str
    channels: Tensor
    softness: Tensor  # for each focal plane: the variance that a fit finds beyond the PSF's own


def sentinel2_scene(name: str, bands: dict[str, Image], optics: Optics) -> Scene:
    truth, guides = (np.stack([bands[band] for band in names]) for names in (BANDS, GUIDES))
    # One scene came with its 20 m bands a whole 10 m pixel off.
    vnir, _ = fit_responses([(truth, guides)])
    guides = np.roll(guides, [-round(SCALE * shift) for shift in (vnir.down, vnir.across)], (1, 2))
    size = (min(truth.shape[1:]) - 2) // SCALE * SCALE
    blurs, lobes = torch.tensor([optics.blurs]), torch.tensor([optics.lobes])
    bands_20m = torch.from_numpy(inner(truth, 1)[None, :, :size, :size])
    guides_10m = torch.from_numpy(inner(guides, SCALE)[None, :, : SCALE * size, : SCALE * size])
    guides_20m = _sampled(guides_10m, blurs[:, 0], lobes[:, 0])
    sample = observed(bands_20m, blurs, lobes)[0].numpy(), guides_20m[0].numpy()
    responses = torch.tensor(fit_responses([sample]))
    aligned = [
        functional.pixel_shuffle(under.phases.flatten(1, 2), SCALE)
        for under in Sentinel2Network().align(
            functional.pixel_unshuffle(guides_20m, SCALE), responses
        )
    ]
    channels = torch.cat([bands_20m, *aligned], dim=1)[0]
    return Scene(name, channels, responses[:, 0] ** 2 - blurs[0] ** 2)


def landsat_scene(name: str, bands: dict[str, Image]) -> Scene | None:
    names, counts = LANDSAT_BANDS.get(name.split("_")[1], (("none",), 0))
    if not set(names) <= set(bands):
        return None
    stack = np.stack([np.where(bands[band] > 0, counts * bands[band], np.nan) for band in names])
    guides, swir = stack[: len(GUIDES)], stack[len(GUIDES) :].astype(np.float32)
    softened = [degrade(band, 1, (SWIR_SOFTENING, SWIR_SOFTENING), reach=1) for band in swir]
    channels = np.concatenate([np.tensordot(RED_EDGE, guides, 1), softened, guides, guides])
    softness = torch.tensor([0, (SWIR_SOFTENING / SCALE) ** 2])
    return Scene(name, torch.from_numpy(channels).float(), softness)


def draw_patch(scenes: Sequence[Scene], size: int) -> tuple[Tensor, Tensor]:
    """Whole ground in any of its eight orientations, less its mean; and its softness."""
    sides = torch.tensor([scene.channels[0].numel() ** 0.5 for scene in scenes])
    while True:
        _, channels, softness = scenes[int(torch.multinomial(sides, 1))]
        y, x = (int(torch.randint(length - size + 1, ())) for length in channels.shape[1:])
        patch = channels[:, y : y + size, x : x + size]
        if not patch.isnan().any():
            patch = torch.rot90(
                patch.mT if _chance(0.5) else patch, int(torch.randint(4, ())), (1, 2)
            )
            return patch - patch.mean((1, 2), keepdim=True), softness


def draw_ground(scenes: Sequence[Scene], size: int) -> tuple[Tensor, Tensor]:
    """The sum of two patches is ground too, with spectra that neither has."""
    patch, softness = draw_patch(scenes, size)
    if _chance(MIXED):
        other, other_softness = draw_patch(scenes, size)
        gains = torch.exp(0.2 * torch.randn(len(BANDS) + len(GUIDES)))[CHANNEL_BANDS, None, None]
        share = _between(0.2, 1) * patch.std() / (other.std() + 1)
        patch, softness = patch + share * gains * other, (softness + other_softness) / 2
    if _chance(BURNING):
        patch[SWIR] += patch[SWIR].std() * _fires(size)
    if _chance(UNGUIDED):
        patch[len(BANDS) :] = draw_patch(scenes, size)[0][len(BANDS) :] * _chance(0.5)
    return patch, softness


def _fires(size: int) -> Tensor:
    """A few spots for B11 and B12, from faint to hundreds of times the ground's spread."""
    count = int(torch.randint(1, 8, ()))
    centres = size * torch.rand(2, count, 1, 1)
    axis = torch.arange(size)
    distances = (axis[:, None] - centres[0]) ** 2 + (axis - centres[1]) ** 2
    spots = torch.exp(-distances / (2 * (0.6 + torch.rand(count, 1, 1) ** 2) ** 2))
    b12 = 200 ** torch.rand(()) * torch.rand(count, 1, 1) * spots
    return torch.stack([(b12 * torch.rand(count, 1, 1)).sum(0), b12.sum(0)])


def _chance(share: float) -> bool:
    return bool(torch.rand(()) < share)


def _between(low: float, high: float, *shape: int) -> Tensor:
    return low + (high - low) * torch.rand(shape)


def observed(images: Tensor, blurs: Tensor, lobes: Tensor) -> Tensor:
    """The six bands, through a PSF for each patch and focal plane."""
    planes = [images[:, plane] for plane in FOCAL_PLANES]
    return torch.cat(list(map(_sampled, planes, blurs.T, lobes.T)), dim=1)


def _sampled(squares: Tensor, blurs: Tensor, lobes: Tensor) -> Tensor:
    fine = (torch.arange(squares.shape[-1]) + 0.5) / SCALE
    distances = fine - (torch.arange(len(fine) // SCALE)[:, None] + 0.5)
    taps = psf_taps(distances, blurs[:, None, None, None], lobes[:, None, None, None])
    return taps @ squares @ taps.mT


def estimate(
    network: Sentinel2Network, bands: Tensor, guides: Tensor, blurs: Tensor, lobes: Tensor
) -> Tensor:
    aligned = [
        Guides(
            functional.pixel_unshuffle(fine, SCALE).unflatten(1, (-1, PHASES)), _sampled(fine, *psf)
        )
        for fine, *psf in zip(guides.chunk(2, dim=1), blurs.T, lobes.T)
    ]
    return network.sharpen(bands, aligned, blurs, lobes)


def batch_loss(
    network: Sentinel2Network, sentinel2: dict[Optics, list[Scene]], landsat: list[Scene]
) -> Tensor:
    """The logarithm of each band's error in each patch, which is what a mean PSNR rewards."""
    count, size = network.hyperparameters.batch, SCALE * network.hyperparameters.patch
    from_landsat, families = torch.rand(count) < LANDSAT, OPTICS * (count // len(OPTICS))
    drawn = [
        draw_ground(landsat if chosen else sentinel2[optics], size)
        for chosen, optics in zip(from_landsat, families)
    ]
    patches, softness = map(torch.stack, zip(*drawn))
    truth, guides = patches[:, : len(BANDS)], patches[:, len(BANDS) :]

    vnir = torch.stack([_between(*optics.vnir_range) for optics in families])
    excess = torch.stack([_between(*optics.swir_excess) for optics in families]).clamp(min=0)
    psfs = torch.stack([vnir, vnir + excess], dim=1)
    lobes = torch.tensor([optics.lobes for optics in families])
    blurs = (psfs**2 + softness).sqrt() + FIT_ERROR * torch.randn(count, 2)
    # Averaging to make the input takes out noise, which the real input still has.
    noise = torch.tensor([_chance(optics.noisy) for optics in families]) * _between(
        0, MOST_NOISE, count
    )
    noise = noise[:, None, None, None]
    guides = guides + (noise * torch.randn_like(guides[:, : len(GUIDES)])).repeat(1, 2, 1, 1)
    bands = observed(truth, psfs, lobes)
    bands = bands + 0.3 * noise * torch.randn_like(bands)

    errors = estimate(network, bands, guides, blurs, lobes) - truth
    inside = errors[..., RIM:-RIM, RIM:-RIM]
    seen = observed(errors, psfs, lobes)[
        ..., RIM // SCALE : -RIM // SCALE, RIM // SCALE : -RIM // SCALE
    ]
    power = (
        inside.square().mean((2, 3))
        + LOOP_WEIGHT * seen.square().mean((2, 3))
        + DRIFT_WEIGHT * inside.mean((2, 3)).square()
    )
    # A band that is already nearly exact must not take over.
    floor = 0.01 * truth.diff(dim=3).square().mean((2, 3)) + 1
    scored = ~from_landsat[:, None] | torch.tensor(BAND_PLANES).bool()
    return ((power + floor).log() * scored).mean()


@torch.no_grad()
def gains(network: Sentinel2Network, scenes: Sequence[Scene], optics: Optics) -> Tensor:
    """Scenes x bands, in decibels over cubic."""
    rows, psfs, lobes = [], torch.tensor([optics.blurs]), torch.tensor([optics.lobes])
    for _, channels, softness in scenes:
        truth, guides = channels[: len(BANDS)], channels[None, len(BANDS) :]
        bands = observed(truth[None], psfs, lobes)
        ours = estimate(network, bands, guides, (psfs**2 + softness).sqrt(), lobes)[0]
        baseline = torch.from_numpy(np.stack([cubic(band, SCALE) for band in bands[0].numpy()]))
        before, after = (
            (image - truth)[:, RIM:-RIM, RIM:-RIM].square().mean((1, 2))
            for image in (baseline, ours)
        )
        rows.append(10 * torch.log10(before / after))
    return torch.stack(rows)


def train(corpus: Arrays, steps: int, hold_out: bool) -> bytes:
    """With `hold_out`, two places are kept from training, to compare one recipe with another."""
    scenes = corpus.multispectral()
    landsat = list(filter(None, (landsat_scene(*scene) for scene in scenes)))
    sentinel2, validation = {}, {}
    for optics in OPTICS:
        every = [sentinel2_scene(*scene, optics) for scene in scenes if "sentinel2" in scene[0]]
        validation[optics] = [scene for scene in every if scene.name.startswith(HELD_OUT)]
        sentinel2[optics] = [s for s in every if not (hold_out and s.name.startswith(HELD_OUT))]

    def validated() -> list[Tensor]:
        return [gains(network, validation[optics], optics).mean(0) for optics in OPTICS]

    torch.manual_seed(0)
    network = Sentinel2Network()
    placed(network, CPU)
    network.mixed_precision = has_bfloat16(CPU)
    fit(
        start_run(network),
        lambda: batch_loss(network, sentinel2, landsat),
        lambda: torch.stack(validated()).mean().item(),
        Budget(float("inf"), steps),
        0,
        PrintedFeedback(),
    )
    for optics, by_band in zip(OPTICS, validated()):
        print(f"Gain by band, with a PSF that is {optics.name}: {by_band.numpy().round(2)}")
    return export(
        network,
        "sentinel2",
        bands=list(BANDS),
        guides=list(GUIDES),
        pixel_size_m=[20, 20],
        training={"recipe": "models/sentinel2_recipe.py", "steps": steps},
        data=CREDITS,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arrays", type=Path)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--hold-out", action="store_true")
    parser.add_argument("--output", type=Path, default=SENTINEL2_MODEL)
    arguments = parser.parse_args()
    torch.set_flush_denormal(True)
    model = train(Arrays(arguments.arrays, "train"), arguments.steps, arguments.hold_out)
    arguments.output.write_bytes(model)


if __name__ == "__main__":
    main()
