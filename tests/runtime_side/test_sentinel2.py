"""The Sentinel-2 method and its bundled network, on arrays."""

import numpy as np
import pytest
import torch
from cln_superres.benchmarks.on_arrays import SERVICE, bundled
from cln_superres.cln_plugin.core.band_info import BandInfo
from cln_superres.cln_plugin.core.block import Block
from cln_superres.cln_plugin.formats.bundled import SENTINEL2_MODEL, bundled_model
from cln_superres.cln_plugin.inference import devices
from cln_superres.cln_plugin.inference.model_file import read_model
from cln_superres.cln_plugin.methods.base import BAND, LOOP_ERROR, RESULT, Chunk, Delivery
from cln_superres.cln_plugin.methods.model_choice import Model
from cln_superres.cln_plugin.methods.sentinel2 import Sentinel2
from cln_superres.cln_plugin.methods.service import MethodService
from cln_superres.cln_plugin.numerics.encoding import FLOATS
from cln_superres.cln_plugin.numerics.resampling import block_means, cubic, degrade
from cln_superres.cln_plugin.numerics.sentinel2_fit import BANDS, GUIDES, fit_responses
from cln_superres.training.networks.export import load_weights
from cln_superres.training.networks.sentinel2 import Sentinel2Network
from ground import Log, ground, rms
from sentinel2_ground import PSFS, SPECTRA, at_20m, sentinel2_ground

TRUTH, FINE = sentinel2_ground()
COARSE = at_20m(TRUTH)


def sharpened(bands, guides, service=SERVICE, output=RESULT, info=None, **delivery):
    models = [
        Model(path, SERVICE.card(path)) for path in (SENTINEL2_MODEL, bundled_model("swir", 2))
    ]
    infos = dict.fromkeys(BANDS + GUIDES, info or BandInfo())
    method = Sentinel2(BANDS, infos, *models, Delivery(FLOATS, **delivery))
    blocks = {BAND: Block.of(bands), **dict(zip(GUIDES, map(Block.of, guides)))}
    chunk = Chunk(blocks[BAND].window.scaled(2), blocks)
    return service.apply(method, chunk, service.fit(method, [chunk]))[output].values


def gains(result, bands=COARSE, truth=TRUTH):
    return np.array(
        [20 * np.log10(rms(cubic(b, 2) - t) / rms(r - t)) for r, b, t in zip(result, bands, truth)]
    )


@pytest.mark.parametrize("kind", ["forest", "water", "snow", "cloud"])
def test_it_gains_on_any_ground_and_keeps_the_means(kind):
    truth, guides = sentinel2_ground(kinds=("crop", "soil", kind), seed=3)
    bands = at_20m(truth)
    result = sharpened(bands, guides)
    assert gains(result, bands, truth).min() > 6
    moved = result.mean((1, 2), dtype=float) - bands.mean((1, 2), dtype=float)
    assert (np.abs(moved) < 0.003 * bands.std((1, 2))).all()


def test_units_and_offsets_change_nothing():
    counts = sharpened(COARSE, FINE)
    assert np.abs(sharpened(COARSE + 1000, FINE + 1000) - 1000 - counts).max() < 0.5
    assert np.abs(sharpened(COARSE / 1e4, FINE / 1e4) * 1e4 - counts).max() < 0.5
    assert np.abs(sharpened(COARSE, FINE / 1e4 - 0.1) - counts).max() < 0.5


def test_flat_bands_stay_flat_whatever_the_guides_show():
    assert np.abs(sharpened(np.full_like(COARSE, 1234), FINE) - 1234).max() < 0.01


@pytest.mark.parametrize("guides", [np.full_like(FINE, 900), sentinel2_ground(seed=20)[1]])
def test_flat_or_unrelated_guides_do_no_harm(guides):
    assert gains(sharpened(COARSE, guides)).min() > 0


def test_saturated_guides_do_not_turn_rounding_into_detail():
    saturated = np.full_like(FINE, 6000)
    last_digits = np.random.default_rng(0).choice(np.float32([0, 0.0005]), FINE.shape)
    moved = sharpened(COARSE, saturated + last_digits) - sharpened(COARSE, saturated)
    assert np.abs(moved).max() < 0.05


def test_seen_through_the_sensor_it_gives_back_the_input():
    interpolated = np.stack([cubic(band, 2) for band in COARSE])
    cubics_error = rms(at_20m(interpolated) - COARSE)
    assert rms(at_20m(sharpened(COARSE, FINE)) - COARSE) < 0.25 * cubics_error
    assert (
        0 < rms(sharpened(COARSE, FINE, output=LOOP_ERROR, loop_error=True)) < 0.25 * cubics_error
    )
    kept = sharpened(COARSE, FINE, keep_means=True)
    assert np.abs([block_means(band, 2) for band in kept] - COARSE).max() < 0.01


@pytest.mark.parametrize("height", [2000, 30000])
def test_a_fire_that_only_the_short_wave_bands_see_keeps_its_heat(height):
    y, x = np.ogrid[-60.3:67, -70.8:57]
    fire = np.multiply.outer([0, 0, 0, 0, height / 2, height], np.exp(-(y**2 + x**2) / 2))
    truth = (TRUTH + fire).astype("f4")
    bands, near = at_20m(truth), np.s_[..., 48:72, 58:82]
    result = sharpened(bands, FINE)
    added = result - sharpened(COARSE, FINE)
    assert added[near][5].sum() == pytest.approx(fire[5].sum(), rel=0.1)
    assert added[5].max() > cubic(at_20m(fire.astype("f4"))[5], 2).max()
    assert gains(result[near], bands[..., 24:36, 29:41], truth[near]).min() > 2


def test_dark_water_stays_above_zero():
    truth, guides = sentinel2_ground(kinds=("soil", "water", "water"), seed=5)
    bands = np.maximum(at_20m(truth) - 200, 1)
    assert sharpened(bands, guides).min() < 0
    assert sharpened(bands, guides, info=BandInfo(bounds=(0, np.inf))).min() > 0


@pytest.mark.parametrize("psfs", [((0.38, 0), (0.38, 0)), ((0.5, 0), (0.6, 0)), PSFS])
def test_the_fit_finds_each_focal_planes_blur_and_the_shift(psfs):
    bands = at_20m(TRUTH, psfs)
    vnir, swir = fit_responses([(bands, np.roll(FINE, (1, -1), (1, 2)))])
    assert vnir == pytest.approx((psfs[0][0], 0.5, -0.5, psfs[0][1]), abs=0.02)
    assert swir == pytest.approx((np.hypot(psfs[1][0], 0.22), 0.5, -0.5, psfs[1][1]), abs=0.03)


def test_with_nothing_to_fit_the_usual_sensor_is_taken():
    for samples in ([], [(COARSE * 0, FINE)], [(COARSE * np.nan, FINE)]):
        assert np.allclose(fit_responses(samples), [(0.44, 0, 0, 0.33), (0.55, 0, 0, 0.22)])


def test_guides_that_are_a_pixel_off_are_put_right_with_a_warning():
    log = Log()
    result = sharpened(COARSE, np.roll(FINE, 1, axis=2), MethodService(log, "cpu", 256))
    inside = np.s_[..., 24:-24, 24:-24]
    assert np.abs(result - sharpened(COARSE, FINE))[inside].max() < 0.01 * COARSE.std()
    assert "1 further right" in log.warnings[0]


def test_where_a_guide_is_missing_each_band_is_made_finer_alone():
    guides = FINE.copy()
    guides[2, :, 64:] = np.nan
    result = sharpened(COARSE, guides)
    assert np.allclose(result[4, :, 64:], bundled("swir", 2)(COARSE[4])[:, 64:], atol=0.01)
    assert gains(result[..., 48:64], COARSE[..., 24:32], TRUTH[..., 48:64]).min() > 5


def test_a_hole_where_the_guides_are_missing_leaves_no_mark():
    bands = COARSE.copy()
    bands[:, 20:40, 20:40] = np.nan
    result = sharpened(bands, FINE * np.nan, keep_means=True)
    alone = bundled("swir", 2, keep_means=True)(bands[4])
    assert np.allclose(result[4], alone, atol=0.01 * COARSE[4].std(), equal_nan=True)


def test_the_file_is_the_network_and_its_margin_is_enough():
    network = Sentinel2Network()
    load_weights(network, SENTINEL2_MODEL)
    phases = torch.pixel_unshuffle(torch.from_numpy(FINE), 2)
    pixels = torch.cat([torch.from_numpy(COARSE), phases])[None]
    responses = torch.tensor([0.45, 0.1, -0.2, 0.33, 0.6, 0.2, 0, 0.22])
    feed = {"coarse": pixels.numpy(), "scene": responses.numpy()}
    (exported,) = devices.open_on_cpu(read_model(SENTINEL2_MODEL), 1).run(None, feed)
    # In training, it pads in another way.
    rim = 2 * network.margin
    difference = network.train()(pixels, responses).detach().numpy() - exported
    assert np.abs(difference[..., rim:-rim, rim:-rim]).max() < 0.1


def test_a_cloud_that_each_band_sees_in_another_place_does_no_harm():
    opacity = degrade(ground(128, None, 30, -0.3, 1).clip(0, 1), 1, (1.5, 1.5))
    parallax = (2, 3, 4, 5, 3, 5, 0, 1, 2, 1)  # in 10 m pixels
    clouds = np.stack([np.roll(opacity, pixels, axis=0) for pixels in parallax])
    scene = np.concatenate([TRUTH, FINE])
    scene += clouds * (np.array(SPECTRA["cloud"], "f4")[:, None, None] - scene)
    bands = at_20m(scene[:6])
    assert gains(sharpened(bands, scene[6:]), bands, scene[:6]).min() > 0
