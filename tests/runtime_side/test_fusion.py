"""The arithmetic of several dates, on made-up ground."""

from functools import cache

import numpy as np
import pytest
from cln_superres.benchmarks.dates_on_arrays import (
    SAME_GRID,
    part_of,
    sample_views,
    series_of,
    whole_views,
)
from cln_superres.benchmarks.dates_simulation import Conditions, simulate
from cln_superres.cln_plugin.core.arrays import enlarge, inner
from cln_superres.cln_plugin.core.choices import SCALES
from cln_superres.cln_plugin.core.window import Window
from cln_superres.cln_plugin.fusion.findings import THE_INPUT
from cln_superres.cln_plugin.fusion.limits import MARGIN
from cln_superres.cln_plugin.numerics.placement import Placement
from cln_superres.cln_plugin.numerics.resampling import block_means, degrade
from ground import ground, rms
from scipy import ndimage

FINE, SIDE, NOISE = 4, 64, 0.05
PATCH = np.s_[30:36, 20:26]


@cache
def truth(side=SIDE, seed=0):
    return ground(side * FINE, seed=seed)


def measured(places, seed, fine=None, psf=0.45):
    """`places` are down and across, in the input's pixels from its corner."""
    seen = ndimage.gaussian_filter(truth() if fine is None else fine, psf * FINE, mode="nearest")
    image = ndimage.map_coordinates(seen, places * FINE - 0.5, order=1, mode="nearest")
    return (image + np.random.default_rng(seed).normal(0, NOISE, image.shape)).astype(np.float32)


def shifted(shift, seed, fine=None, **sensor):
    """It shows each thing that much further down and across than the input does."""
    side = SIDE if fine is None else len(fine) // FINE
    places = np.indices((side, side)) + 0.5 - np.reshape(shift, (2, 1, 1))
    return measured(places, seed, fine, **sensor)


def series(count, fine=None):
    shifts = [(0, 0), *np.random.default_rng(5).uniform(-1, 1, (count, 2))]
    return [shifted(shift, seed, fine) for seed, shift in enumerate(shifts)]


class Fused:
    def __init__(self, images, composite=False, scale=FINE, placements=None):
        self.views = whole_views(images)
        self.placements = placements or [SAME_GRID] * (len(images) - 1)
        self.series = series_of(self.placements, scale, composite)
        self.findings = self.series.fit(sample_views(self.views, self.placements))
        self.estimate = self.series.estimate(self.views, self.findings)
        self.fine, self.dates = self.estimate.fine, self.findings.dates

    @property
    def single(self):
        return self.series.single(self.views.band, self.views.window)


def error(fine):
    return rms(inner(fine - truth(), 2 * FINE))


@pytest.mark.parametrize("composite", [False, True])
def test_each_further_date_brings_it_nearer_the_truth(composite):
    results = [Fused(series(count), composite) for count in (1, 3, 8)]
    errors = [error(results[0].single), *(error(each.fine) for each in results)]
    assert errors == sorted(errors, reverse=True) and errors[-1] < 0.85 * errors[0]


@pytest.mark.parametrize("scale", SCALES)
def test_it_beats_one_date_at_every_scale_and_the_check_says_so(scale):
    fused = Fused(series(6), scale=scale)
    wanted = block_means(enlarge(truth(), scale), FINE)
    assert rms(fused.fine - wanted) < 0.9 * rms(fused.single - wanted)
    check = fused.findings.check
    assert check.fused < 0.8 * check.single < 0.8 * check.cubic and check.dates > 1


def test_it_beats_one_date_through_changing_ground_and_weather():
    dates = simulate(truth(), 9, Conditions(), np.random.default_rng(0))
    fused = Fused([date.image for date in dates])
    assert rms(fused.fine - dates[0].ground) < 0.97 * rms(fused.single - dates[0].ground)


def test_shift_brightness_and_psf_are_found_under_unmasked_cloud():
    shifts = [(0.3, -0.2), (-4.6, 2.5), (0.5, 9.1)]
    images = [shifted((0, 0), 0), *(shifted(each, 1 + n) for n, each in enumerate(shifts))]
    images[1] = (images[1] - 273.15) * 50
    images[2][10:30, 5:40] = 240
    fused = Fused(images)
    assert np.abs(np.subtract([date.shift for date in fused.dates], shifts)).max() < 0.04
    assert [date.gain for date in fused.dates] == pytest.approx([0.02, 1, 1], rel=0.03)
    for date, usual in zip(fused.dates, [(300 - 273.15) * 50, 300, 300]):
        assert date.gain * usual + date.offset == pytest.approx(300, abs=0.15)
    assert fused.findings.psf == pytest.approx((0.45, 0.45), abs=0.06)


def test_a_shift_that_varies_over_the_scene_is_followed():
    fine, places = truth(320), np.indices((320, 320)) + 0.5
    shift = np.stack([1.2 * np.sin(places[1] / 80), places[0] / 200 - 1])
    images = [measured(places, 0, fine), measured(places - shift, 1, fine)]
    views = whole_views(images)
    (date,) = series_of([SAME_GRID], 2).fit(sample_views(views, [SAME_GRID])).dates
    assert rms(inner(np.array(date.shifts.over(views.window)) - shift, 32)) < 0.06


@pytest.mark.parametrize(("turn", "width"), [(0.2, 1), (0.8, 1), (np.pi / 2, 0.8), (3, 1.25)])
def test_dates_on_turned_grids_with_other_pixels_lend_their_detail(turn, width):
    images, placements = [shifted((0, 0), 0)], []
    for seed in range(1, 5):
        angle, middle = turn * seed, 60 + np.random.default_rng(seed).random((2, 1, 1))
        onto = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]) / width
        places = np.tensordot(np.linalg.inv(onto), np.indices((120, 120)) + 0.5 - middle, 1)
        images.append(measured(places + SIDE / 2, seed))
        lattice = np.tensordot(onto, np.indices((3, 3)) * 32 - SIDE / 2, 1) + middle
        placements.append(Placement(lattice[:, 0, 0], onto, lattice, 32))
    fused = Fused(images, placements=placements)
    assert np.abs([date.shift for date in fused.dates]).max() < 0.04
    assert error(fused.fine) < 0.93 * error(fused.single)


def test_a_south_up_date_gives_what_it_would_the_right_way_up():
    images = series(2)
    flipped = Placement(np.array([SIDE, 0.0]), np.diag([-1.0, 1]))
    fused = Fused([*images[:2], images[2][::-1]], placements=[SAME_GRID, flipped])
    assert rms(fused.fine - Fused(images).fine) < 0.01


def test_order_and_repeats_change_nothing():
    images = series(4)
    wanted = Fused(images)
    copy_of_input = (images[0] - 273.15) * 100
    fused = Fused([images[0], *images[:0:-1], images[2], copy_of_input])
    assert np.array_equal(fused.fine, wanted.fine)
    assert [date.same_as for date in fused.dates] == [None] * 4 + [2, THE_INPUT]


def test_dates_of_no_use_are_dropped_with_their_reasons():
    images, wide = series(1), Placement.parallel(4)
    useless = [shifted((0, 0), 1, truth(seed=9)), images[0] * np.nan, images[0] * 0, images[1]]
    fused = Fused([*images, *useless], placements=[SAME_GRID] * 4 + [wide])
    for date, reason in zip(fused.dates[1:], ["not match", "no clear", "varied", "4 times"]):
        assert reason in date.dropped
    assert np.array_equal(fused.fine, Fused(images).fine)


@pytest.mark.parametrize("composite", [False, True])
def test_it_works_in_any_units(composite):
    images = series(3)
    wanted = Fused(images, composite).fine
    for gain, offset in ((1e-4, 0), (1e4, -3e6)):
        fine = Fused([image * gain + offset for image in images], composite).fine
        assert rms((fine - offset) / gain - wanted) < 0.002


@pytest.mark.parametrize("composite", [False, True])
def test_no_value_depends_on_the_chunk(composite):
    images = series(3, truth(160))
    images[0][60:75, 50:70] = images[1][20:90, 80:95] = np.nan
    images[2][70:100, 30:60] += 30
    fused = Fused(images, composite, scale=2)
    for window in (Window(56, 60, 30, 25), Window(0, 100, 70, 60)):
        part = part_of(fused.views, window, fused.placements, MARGIN)
        found, known = fused.series.estimate(part, fused.findings), fused.estimate.known
        apart = found.fine - fused.fine[window.scaled(2).slices]
        assert np.abs(apart[enlarge(known[window.slices], 2)]).max() < 1e-4
        assert np.array_equal(found.support, fused.estimate.support[window.slices])


@pytest.mark.parametrize("composite", [False, True])
def test_where_no_other_date_has_data_it_is_the_one_date_result(composite):
    images = series(3)
    for image in images[1:]:
        image[:, 40:] = np.nan
    fused = Fused(images, composite)
    assert np.array_equal(fused.fine[:, 44 * FINE :], fused.single[:, 44 * FINE :])
    assert not fused.estimate.support[:, 43:].any() and fused.estimate.support[:, :38].mean() > 2


def test_only_a_composite_fills_the_inputs_clouds():
    images = series(5)
    images[0][20:40, 20:40] = np.nan
    for image in images:
        image[28:33, 28:33] = np.nan
    assert np.array_equal(Fused(images).estimate.known, np.isfinite(images[0]))
    fused = Fused(images, composite=True)
    known = fused.estimate.known
    assert not known[30, 30] and known.sum() >= known.size - 25
    filled = enlarge(known & np.isnan(images[0]), FINE)
    assert rms((fused.fine - truth())[filled]) < 1.3 * error(Fused(series(5)).fine)


@pytest.mark.parametrize("clear", [0, 24])
def test_a_composite_uses_dates_that_share_no_clear_ground_with_the_input(clear):
    images = series(3)
    images[0][:, clear:] = images[1][:, :36] = np.nan
    fused = Fused(images, composite=True)
    assert len(fused.findings.used) == 3 and inner(fused.estimate.known, 2).all()
    assert abs(inner(fused.fine - truth(), 2 * FINE).mean()) < 0.2


@pytest.mark.parametrize("size", [0.4, -4, 40])
@pytest.mark.parametrize("count", [1, 2, 8])
def test_a_change_in_the_input_stays_and_one_in_another_date_does_not_appear(count, size):
    images = series(count)
    before = Fused(images).fine

    def shown(number):
        changed = [image.copy() for image in images]
        changed[number][PATCH] += size
        return block_means(Fused(changed).fine - before, FINE) / size

    assert 0.9 < shown(0)[PATCH].mean() < 1.1
    leaked = shown(1)
    assert abs(leaked[PATCH].mean()) < 0.02
    assert size != 40 or np.abs(leaked).max() < 0.05


def test_a_change_in_all_the_other_dates_does_not_appear():
    harvested = truth().copy()
    harvested[120:144, 80:104] += 20
    images = [series(0)[0], *series(6, harvested)[1:]]
    assert np.abs(block_means(Fused(images).fine - Fused(series(6)).fine, FINE)).max() < 1


@pytest.mark.parametrize("count", [1, 8])
def test_a_fire_of_one_pixel_stays(count):
    images = series(count)
    before = Fused(images).fine
    images[0][40, 40] += 30
    added = (Fused(images).fine - before) / 30
    assert added.max() > 0.9 and added.sum() / FINE**2 == pytest.approx(1, abs=0.15)


def test_the_result_gives_back_the_input_through_its_sensor():
    dates = simulate(truth(), 9, Conditions(noise=0.02), np.random.default_rng(1))
    detail, composite = (
        rms(degrade(fused.fine, FINE, fused.findings.psf) - dates[0].image)
        for fused in (Fused([date.image for date in dates], each) for each in (False, True))
    )
    assert detail < 0.25 * composite


def test_unmasked_cloud_and_haze_stay_out_of_a_composite():
    images = series(6)
    clean = Fused(images, composite=True).fine
    images[0][5:25, 5:25] = 250
    images[1][15:50, 30:60] = 340
    images[2] += 6 * np.exp(-(((np.indices((SIDE, SIDE)) - 45) / 8) ** 2).sum(axis=0))
    assert error(Fused(images, composite=True).fine) < 1.1 * error(clean)


@pytest.mark.parametrize("shape", [(1, 1), (2, 70), (9, 9), (20, 20)])
@pytest.mark.parametrize("composite", [False, True])
def test_tiny_and_flat_rasters_give_finite_results(shape, composite):
    images = [image[: shape[0], : shape[1]] for image in series(2, truth(160))]
    assert np.isfinite(Fused(images, composite).fine).all()
    assert np.all(Fused([np.full(shape, 7, "f4"), *images[1:]], composite).fine == 7)
