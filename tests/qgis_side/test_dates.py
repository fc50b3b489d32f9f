"""Several dates through the whole job: what the result holds."""

import re
from dataclasses import replace

import numpy as np
import pytest
from cln_superres.api import EvaluateOptions, Extent, evaluate
from cln_superres.benchmarks.device_cases import several_dates
from cln_superres.cln_plugin.core.errors import InputError
from cln_superres.cln_plugin.formats.model_card import ModelCard
from cln_superres.cln_plugin.fusion.findings import Check, Levels, SeriesFindings
from cln_superres.cln_plugin.methods.fused_series import SeriesState
from cln_superres.cln_plugin.methods.several_dates import WithDates
from cln_superres.cln_plugin.numerics.resampling import block_means, cubic, degrade
from ground import Log, ground, rms
from osgeo import gdal
from rasters import UTM, enlarged, like_landsat, read, run, with_pixel, write
from series import PIXEL, made, moved, sensed

BOTH = pytest.mark.parametrize("give", ["detail", "composite"])
CLOUD = np.s_[20:30, 24:40]
FINE_CLOUD = np.s_[60:90, 72:120]


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    return made(tmp_path_factory.mktemp("series"), count=8)


@pytest.fixture(scope="module")
def usual(series):
    return series.run()


@pytest.fixture(scope="module")
def alone(series):
    return run(series.input)


@pytest.fixture(scope="module")
def clouded(series):
    """The options for an input with a masked cloud."""
    image, mask = series.images[0].copy(), np.zeros((64, 64), "u1")
    image[CLOUD], mask[CLOUD] = 250, 1
    return {"source": series.write("clouded.tif", image), "mask": series.write("cloud.tif", mask)}


def test_the_gain_rises_with_the_number_of_dates(series, usual, alone):
    few = [series.error(series.run(series.others[:count])) for count in (1, 3)]
    assert series.error(alone) >= few[0] > few[1] > series.error(usual)
    assert series.error(usual) < 0.9 * series.error(alone)


@pytest.mark.parametrize("scale", [2, 4])
def test_it_gains_at_every_scale(tmp_path, scale):
    series = made(tmp_path, size=48, ratio=scale)
    result = series.run(scale=scale)
    assert result.dataset.GetGeoTransform() == with_pixel(PIXEL / scale)
    assert series.error(result) < 0.95 * series.error(run(series.input, scale=scale))


def test_the_log_and_the_metadata_say_what_was_found(series):
    log = Log()
    unrelated = series.write("elsewhere.tif", sensed(ground(192, seed=77)))
    result = series.run([*series.others, unrelated], log=log)
    found = re.findall(r"day\d.tif: shift (\S+) pixels down, (\S+) across", log.text)
    # A date that was sampled further on shows each thing sooner.
    assert np.array(found, float) == pytest.approx(-series.shifts[1:], abs=0.05)
    assert any("elsewhere.tif is dropped, because" in line for line in log.warnings)
    assert "other dates used: 8 of 9" in log.text
    tags = result.dataset.GetMetadata()
    assert "day3.tif" in tags["CLN_OTHER_DATES"] and tags["CLN_DATES_GIVE"] == "detail"
    assert "other dates for detail" in tags["CLN_PROCESSING"]


def test_the_log_has_the_check_that_leaves_a_date_out(series):
    series.run(log=(log := Log()))
    check = re.search(
        r"left out with an RMSE of (\S+), against (\S+) for one date and (\S+)", log.text
    )
    fused, single, plain = map(float, check.groups())
    assert fused < single < plain and "no date to fuse" not in log.text
    series.run(series.others[:1], log=(log := Log()))
    assert "no date to fuse" in log.text


def test_dates_that_the_check_shows_to_do_harm_lend_nothing():
    method, _ = several_dates(12, lambda path: ModelCard("any", "1", 3, 4, "compact"))
    for fused, composite, sharpen in ((0.9, False, True), (1.1, False, False), (1.1, True, True)):
        findings, log = SeriesFindings([], [0, 1], Levels(), check=Check(fused, 1, 1.2, 2)), Log()
        method = replace(method, series=replace(method.series, composite=composite))
        state = method.joined([None, SeriesState(findings)], log)
        assert state.dates_sharpen == sharpen != bool(log.warnings)


def test_a_long_series_is_set_aside_only_if_it_fails_the_check_clearly():
    method, _ = several_dates(12, lambda path: ModelCard("any", "1", 3, 4, "compact"))
    for dates, fused, sharpen in ((2, 1.02, False), (20, 1.02, True), (100, 1.04, False)):
        findings = SeriesFindings([], list(range(dates)), Levels(), check=Check(fused, 1, 1.2, 3))
        assert method.joined([None, SeriesState(findings)], Log()).dates_sharpen == sharpen


def test_order_and_repeats_change_nothing(series, usual):
    copy = series.write("copy.tif", series.images[2])
    others = [copy, *series.others[::-1], series.input, series.others[0]]
    assert np.array_equal(series.run(others, log=(log := Log())).values, usual.values)
    assert "given twice" in log.text and "repeats copy" in log.text


@pytest.mark.parametrize("kind", [gdal.GDT_Float32, gdal.GDT_UInt16])
@pytest.mark.parametrize("kernel", ["near", "bilinear", "cubic", "cubicspline", "lanczos"])
def test_a_reprojected_copy_of_the_input_is_no_date(series, usual, kernel, kind):
    counts = series.write("counts.tif", np.round((series.images[0] - 250) * 10))
    copy, log = series.input.with_name(f"{kernel}{kind}.tif"), Log()
    gdal.Warp(
        str(copy), str(counts), dstSRS="EPSG:3857", resampleAlg=kernel, outputType=kind, dstNodata=0
    )
    assert np.array_equal(series.run([*series.others, copy], log=log).values, usual.values)
    assert f"{copy.name} is dropped, because it is the input again" in log.text


def test_a_reprojected_mosaic_that_holds_the_input_still_fills_its_cloud(series):
    clouded, mosaic = series.images[0].copy(), series.input.with_name("mosaic.tif")
    clouded[CLOUD] = np.nan
    gdal.Warp(str(mosaic), str(series.input), dstSRS="EPSG:3857", resampleAlg="cubic", dstNodata=0)
    result = series.run([mosaic], series.write("gap.tif", clouded), dates_give="composite")
    assert result.valid[FINE_CLOUD].all()


def test_quiet_dates_in_coarse_counts_are_not_taken_for_copies(series):
    counts = (series.images[0] - 250) * 20 / np.ptp(series.images[0])
    noise = np.random.default_rng(0).normal(0, 0.15, (3, *counts.shape))
    own, *others = (
        series.write(f"quiet{number}.tif", np.round(counts + each).astype("u2"))
        for number, each in enumerate(noise)
    )
    series.run(others, own, log=(log := Log()))
    assert "other dates used: 2 of 2" in log.text


def test_with_no_date_that_agrees_the_result_is_the_single_bands(series, alone):
    log, unrelated = Log(), series.write("other.tif", sensed(ground(192, seed=78)))
    assert np.array_equal(series.run([unrelated], log=log).values, alone.values)
    assert "from its own alone" in log.warnings[-1]


def test_it_is_an_image_of_the_inputs_date(series):
    errors = series.input.with_name("loop.tif")
    result = series.run(loop_error=errors)
    seen = degrade(result.values, 3, (0.4, 0.4)) - series.images[0]
    assert abs(seen.mean()) < 0.01 and rms(seen[3:-3, 3:-3]) < 0.15
    assert read(errors).values.shape == (64, 64) and rms(read(errors).values) < 0.15


@pytest.mark.parametrize("size", [3.0, -40.0])
def test_a_change_stays_if_it_is_the_inputs_and_does_not_if_it_is_another_dates(
    series, usual, size
):
    def shown(result):
        return (result.values - usual.values)[84:114, 84:114].sum() / (18**2 * size)

    own, other = (series.images[number].copy() for number in (0, 1))
    own[30:36, 30:36] += size
    other[30:36, 30:36] += size
    assert 0.9 < shown(series.run(source=series.write("changed.tif", own))) < 1.1
    assert abs(shown(series.run([series.write("changed.tif", other), *series.others[1:]]))) < 0.05


def test_unmasked_cloud_and_haze_lose_their_weight(series, usual):
    images = [image.copy() for image in series.images[1:4]]
    for number, image in enumerate(images):
        image[10 + 12 * number :][:14, 15:45] = ground(14, 30, number, level=270, spread=8)
    images[0][40:, 40:] += ground(24, level=4, spread=1)
    spoiled = [series.write(f"spoiled{n}.tif", image) for n, image in enumerate(images)]
    assert series.error(series.run([*spoiled, *series.others[3:]])) < 1.05 * series.error(usual)


def test_the_inputs_holes_stay_and_a_composite_fills_them(series, clouded):
    holes = np.zeros((192, 192), bool)
    holes[FINE_CLOUD] = True
    assert np.array_equal(~series.run(**clouded).valid, holes)
    composite = series.run(**clouded, dates_give="composite")
    plain = cubic(series.images[0], 3)
    assert composite.valid.all()
    assert rms((composite.values - series.truth)[holes]) < rms((plain - series.truth)[holes])
    assert composite.dataset.GetMetadataItem("CLN_DATES_GIVE") == "composite"


def test_a_composite_fills_undeclared_gaps_and_keeps_what_no_date_saw(series):
    images = [np.rint(image * 50).astype("u2") for image in series.images]
    images[0][CLOUD] = 0
    for image in images:
        image[:, :10] = 0
    paths = [series.write(f"counts{n}.tif", image) for n, image in enumerate(images)]
    values = series.run(paths[1:], paths[0], dates_give="composite").values
    assert values.dtype == "u2" and not values[:, :27].any()
    assert np.abs(values / 50 - series.truth)[:, 30:].max() < 12


@BOTH
def test_means_are_kept(series, clouded, give):
    result = series.run(**clouded, dates_give=give, keep_means=True)
    gaps = block_means(result.values.astype(float), 3) - series.images[0]
    if give == "composite":
        assert rms(gaps[CLOUD]) < 1
    gaps[CLOUD] = 0
    assert np.abs(gaps).max() < 1e-4


@BOTH
@pytest.mark.parametrize("keep_means", [False, True])
def test_an_extent_has_the_pixels_of_the_whole(series, clouded, give, keep_means):
    def outputs(name, **options):
        more = {key: series.input.with_name(f"{name}_{key}.tif") for key in names}
        result = series.run(**clouded, dates_give=give, keep_means=keep_means, **more, **options)
        return [result.values, *(read(path).values for path in more.values())]

    names = ["uncertainty"] if keep_means else ["uncertainty", "loop_error"]
    x, y = UTM[0] + 30 * PIXEL, UTM[3] - 25 * PIXEL
    part = outputs("part", extent=Extent(x, y - 20 * PIXEL, x + 17 * PIXEL, y))
    for whole, own, scale in zip(outputs("whole"), part, (3, 3, 1)):
        expected = whole[25 * scale : 45 * scale, 30 * scale : 47 * scale]
        np.testing.assert_allclose(own, expected, rtol=0, atol=1e-3)


def test_chunks_show_no_seams_and_the_shift_is_followed_over_a_large_scene(tmp_path):
    series = made(tmp_path, count=3, size=(48, 600), ratio=3)
    stretched = sensed(series.truth, 3 * 1.002)  # it strays by over a pixel from end to end
    others = [*series.others, series.write("stretched.tif", stretched)]
    whole = series.run(others, log=(log := Log()))
    assert float(re.search(r"stretched.tif: .*varying by (\S+);", log.text)[1]) > 0.9
    assert series.error(whole) < series.error(series.run())
    x = UTM[0] + 490 * PIXEL
    part = series.run(others, extent=Extent(x, UTM[3] - 48 * PIXEL, x + 50 * PIXEL, UTM[3]))
    np.testing.assert_allclose(part.values, whole.values[:, 1470:1620], rtol=0, atol=1e-3)


@BOTH
def test_the_uncertainty_covers_the_errors_and_falls_with_dates(series, clouded, give):
    path = series.input.with_name("uncertainty.tif")
    run(clouded["source"], mask=clouded["mask"], uncertainty=path)
    of_one = read(path).values
    result = series.run(**clouded, dates_give=give, uncertainty=path)
    deviations = read(path)
    assert np.array_equal(deviations.valid, result.valid)
    within = np.abs(result.values - series.truth) < 2 * deviations.values
    assert 0.88 < within[result.valid].mean() < 0.995
    assert np.nanmedian(deviations.values) < np.nanmedian(of_one)


def test_dates_on_other_grids_are_read_where_they_lie(series, alone):
    others = []
    for n, (down, across) in enumerate([(5.3, -0.4), (-0.35, 7.6), (2.5, 3.25), (0.2, 0.7)]):
        image = sensed(series.truth, 3, (down, across))[:55, :52]
        others.append(series.write(f"moved{n}.tif", image, moved(down, across)))
    flipped = (UTM[0], PIXEL, 0, UTM[3] - 64.5 * PIXEL, 0, PIXEL)
    others.append(series.write("flipped.tif", sensed(series.truth, 3, (0.5, 0))[::-1], flipped))
    others.append(series.write("wider.tif", sensed(series.truth, 3.6), moved(0, 0, 1.2 * PIXEL)))
    fine = series.write("blurred.tif", degrade(series.truth, 1, (1.2, 1.2)), with_pixel(PIXEL / 3))
    others.append(enlarged(fine, PIXEL, "cubic", dstSRS="EPSG:32634", dstNodata=-1))
    result = series.run(others, log=(log := Log()))
    shifts = re.findall(r"shift (\S+) pixels down, (\S+) across", log.text)
    assert len(shifts) == 7 and np.abs(np.array(shifts, float)).max() < 0.06
    assert series.error(result) < 0.92 * series.error(alone)


def test_each_date_may_have_its_own_units_and_holes(series, usual):
    def scaled(dataset):
        dataset.GetRasterBand(1).SetScale(0.01)

    counts, celsius, collar = np.rint(series.images[1] * 100), *series.images[2:4]
    counts[:6], celsius = 65535, np.where(np.eye(64) > 0, -9999, celsius - 273.15)
    collar = np.where(np.arange(64) < 8, 0, collar * 1000).astype("i4")
    others = [
        series.write("scaled.tif", counts.astype("u2"), nodata=65535, edit=scaled),
        series.write("celsius.tif", celsius, nodata=-9999),
        series.write("collar.tif", collar),
    ]
    result = series.run([*others, *series.others[3:]], log=(log := Log()))
    assert series.error(result) < 1.03 * series.error(usual) and "8 of 8" in log.text
    assert 0.7 < float(re.search(r"scaled.tif: .*brightness × (\S+)", log.text)[1]) < 1.4


@pytest.mark.parametrize(("gain", "offset"), [(1e-4, 0), (30, 1e9)])
def test_it_works_in_any_units(series, usual, gain, offset):
    images = [image.astype("f8") * gain + offset for image in series.images]
    paths = [series.write(f"units{n}.tif", image) for n, image in enumerate(images)]
    values = (series.run(paths[1:], paths[0]).values - offset) / gain
    assert rms(values - usual.values) < 0.01


@BOTH
def test_enlarged_exports_are_fused_from_their_samples(series, alone, give):
    exports = [enlarged(path, PIXEL / 3, "near") for path in series.paths]
    result = series.run(exports[1:], exports[0], scale=1, dates_give=give)
    assert series.error(result) < 0.92 * series.error(alone)


def test_landsats_thermal_bands_are_not_made_worse(tmp_path):
    truth, random = ground(240), np.random.default_rng(0)
    paths = [
        write(tmp_path / f"{n}_B10.tif", like_landsat(truth, 3.33 + n / 100) + n + noise)
        for n in range(5)
        for noise in [like_landsat(random.normal(0, 1, truth.shape).astype("f4"))]
    ]
    settings = {"scale": 1, "true_resolution": 100}
    errors = [
        rms((run(paths[0], other_dates=others, **settings).values - truth)[20:-20, 20:-20])
        for others in (paths[1:], [])
    ]
    assert errors[0] <= errors[1]


@BOTH
@pytest.mark.parametrize(("own_part", "used"), [(0.02, "guides"), (3, "other dates")])
def test_with_a_guide_the_better_is_used(series, clouded, usual, give, own_part, used):
    guide = series.truth + ground(192, seed=5, level=0, spread=5 * own_part)
    guide = series.write("guide.tif", guide, with_pixel(PIXEL / 3))
    more = {name: series.input.with_name(f"{name}.tif") for name in ("loop_error", "uncertainty")}
    result = series.run(**clouded, guide=[guide], dates_give=give, log=(log := Log()), **more)
    both = (give, used) == ("composite", "guides")
    assert ("both are used" if both else f"the {used} are used") in log.text
    guided = run(clouded["source"], mask=clouded["mask"], guide=[guide])
    assert series.error(result) < (1.6 if both else 1.05) * min(map(series.error, (guided, usual)))
    assert result.valid.all() == (give == "composite")
    assert np.array_equal(read(more["uncertainty"]).valid, result.valid)
    assert rms(read(more["loop_error"]).values) < 0.6


def test_with_a_weak_guide_the_result_still_has_its_grid(series, alone):
    truth = series.write("truth.tif", series.truth, with_pixel(PIXEL / 3))
    on_guide = enlarged(truth, 25, "cubic", dstSRS="EPSG:32634", dstNodata=np.nan)
    guide = gdal.Open(str(on_guide))
    noise = ground(guide.RasterYSize, guide.RasterXSize, seed=9)
    useless = series.write("useless.tif", noise, guide.GetGeoTransform(), epsg=32634)
    result = series.run(guide=[useless])
    assert result.dataset.GetGeoTransform()[1] == 25
    on_grid = gdal.GetDriverByName("MEM").CreateCopy("", result.dataset)
    gdal.Warp(on_grid, str(truth), resampleAlg="cubic")
    assert rms((result.values - on_grid.ReadAsArray())[30:-30, 30:-30]) < series.error(alone)


@pytest.fixture(scope="module")
def larger(tmp_path_factory):
    return made(tmp_path_factory.mktemp("larger"), count=6, size=120)


def gains(found):
    return found.gain_db, float(re.search(r"one band (\S+) dB", found.verdict)[1])


def test_evaluate_scores_the_fused_result_and_reports_the_check(larger):
    reference = larger.write("reference.tif", larger.truth, with_pixel(PIXEL / 3))
    report = reference.with_name("report.html")
    twice = [*larger.others, larger.others[0]]
    found = evaluate(EvaluateOptions(larger.input, report, reference, other_dates=twice))
    assert "dropped, because" not in report.read_text()
    fused, one_band = gains(found)
    assert fused > one_band + 0.5 and "date that was left out" in found.verdict
    assert "Leave-one-date-out check" in report.read_text() and "day4.tif" in report.read_text()
    options = {"other_dates": larger.others, "dates_give": "composite"}
    assert "A composite is scored" in evaluate(EvaluateOptions(larger.input, **options)).verdict
    clip = larger.write("clip.tif", larger.truth[:300, :300], with_pixel(PIXEL / 3))
    with pytest.raises(InputError, match="its own truth"):
        evaluate(EvaluateOptions(larger.input, None, reference, other_dates=[*larger.others, clip]))


def test_walds_protocol_degrades_the_dates_and_does_not_flatter_them(larger):
    fused, one_band = gains(evaluate(EvaluateOptions(larger.input, other_dates=larger.paths)))
    assert one_band + 0.3 < fused < one_band + 4
    # These sampled the input's own points, however their corners lie, so they hold no more detail.
    noise = np.random.default_rng(0).normal(0, 0.03, (4, 120, 120)).astype("f4")
    alike = [
        larger.write(f"alike{n}.tif", (larger.images[0] + each)[n:, n // 2 :], moved(n, n // 2))
        for n, each in enumerate(noise, 1)
    ]
    fused, one_band = gains(evaluate(EvaluateOptions(larger.input, other_dates=alike)))
    # Their network is bolder than the single band's. A real truth shows what that alone is worth.
    reference = larger.write("truth.tif", larger.truth, with_pixel(PIXEL / 3))
    real = gains(evaluate(EvaluateOptions(larger.input, None, reference, other_dates=alike)))
    assert fused - one_band < real[0] - real[1] + 0.3


def test_walds_protocol_scores_no_dates_that_the_result_leaves_out(larger, monkeypatch):
    verdicts = iter([False, True])  # at the input's scale, and then one scale down
    monkeypatch.setattr(WithDates, "_dates_help", lambda *_: next(verdicts))
    fused, one_band = gains(evaluate(EvaluateOptions(larger.input, other_dates=larger.others)))
    assert fused == pytest.approx(one_band, abs=0.01)
