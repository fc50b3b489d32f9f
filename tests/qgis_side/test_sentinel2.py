"""Super-resolve raster, given Sentinel-2's ten bands."""

import numpy as np
import pytest
from cln_superres.api import EvaluateOptions, evaluate
from cln_superres.cln_plugin.core.errors import ModelError
from cln_superres.cln_plugin.formats.bundled import SENTINEL2_MODEL
from cln_superres.cln_plugin.numerics.resampling import block_means, cubic
from cln_superres.cln_plugin.numerics.sentinel2_fit import BANDS, GUIDES
from ground import Log, rms
from osgeo import gdal
from rasters import UTM, read, run, with_pixel, write
from sentinel2_ground import at_20m, sentinel2_ground

TRUTH, FINE = sentinel2_ground(80)
COARSE, FINE = (np.rint(images).astype("uint16") for images in (at_20m(TRUTH), FINE))
NANOMETRES = dict(zip(BANDS + GUIDES, (705, 740, 783, 865, 1610, 2190, 490, 560, 665, 842)))


def stack(path, images, names, pixel=20, **options):
    def describe(dataset):
        for number, name in enumerate(names, 1):
            dataset.GetRasterBand(number).SetDescription(name)

    return write(path, images, with_pixel(pixel), edit=describe, **options)


def model_of(result, number=1):
    return result.dataset.GetRasterBand(number).GetMetadataItem("CLN_MODEL")


@pytest.fixture(scope="module")
def bands(tmp_path_factory):
    return stack(tmp_path_factory.mktemp("stacks") / "coarse.tif", COARSE, BANDS)


@pytest.fixture(scope="module")
def guides(bands):
    return [stack(bands.with_name("fine.tif"), FINE, GUIDES, 10)]


@pytest.fixture(scope="module")
def expected(bands, guides):
    return run(bands, guide=guides)


def test_through_qgis_it_gains_far_more_than_one_band_can(qgis_process, bands, guides, tmp_path):
    qgis_process.run("cln:superresolve", INPUT=bands, GUIDE=guides, OUTPUT=tmp_path / "out.tif")
    result = read(tmp_path / "out.tif")
    assert result.dataset.GetGeoTransform() == with_pixel(10) and model_of(result, 6) == "sentinel2"
    assert result.dataset.GetRasterBand(5).GetDescription().startswith("B11")
    for found, band, truth in zip(result.values, COARSE, TRUTH):
        assert rms(found - truth) < 0.35 * rms(cubic(band.astype("f4"), 2) - truth)


def test_files_named_as_esas_in_any_order_and_a_vrt_of_them(expected, tmp_path):
    files = {
        name: write(
            tmp_path / f"T33UUU_20200101T101010_{name}_{size}m.tif", image, with_pixel(size)
        )
        for names, images, size in ((BANDS, COARSE, 20), (GUIDES, FINE, 10))
        for name, image in zip(names, images)
    }
    vrt = tmp_path / "stack.vrt"
    gdal.BuildVRT(str(vrt), [str(files[name]) for name in BANDS[::-1]], separate=True).FlushCache()
    result = run(vrt, guide=[files[name] for name in GUIDES[::-1]])
    assert np.array_equal(result.values[::-1], expected.values)
    alone = run(files.pop("B11"), guide=list(files.values()))
    assert np.array_equal(alone.values, expected.values[4])


def test_wavelengths_alone_tell_and_georeferencing_is_not_needed(expected, tmp_path):
    def with_wavelengths(names):
        def edit(dataset):
            for number, name in enumerate(names, 1):
                dataset.GetRasterBand(number).SetMetadataItem("WAVELENGTH", str(NANOMETRES[name]))

        return edit

    coarse = write(tmp_path / "a.tif", COARSE, None, edit=with_wavelengths(BANDS))
    fine = write(tmp_path / "b.tif", FINE, None, edit=with_wavelengths(GUIDES))
    assert np.abs(run(coarse, guide=[fine]).values - expected.values.astype(int)).max() <= 1


def test_other_bands_of_the_stack_keep_their_places(guides, expected, tmp_path):
    classes = np.where(COARSE[3] > 3000, 4, 5).astype("uint16")
    images = [*COARSE[:3], classes, *COARSE[3:], COARSE[0]]
    names = [*BANDS[:3], "SCL", *BANDS[3:], "WVP"]
    result = run(stack(tmp_path / "more.tif", images, names), guide=guides)
    assert np.array_equal(result.values[[0, 1, 2, 4, 5, 6]], expected.values)
    assert np.array_equal(result.values[3, ::2, ::2], classes) and model_of(result, 8) == "guided"


def test_with_a_band_short_it_is_guided_as_any_other_and_says_what_to_add(guides, tmp_path):
    log = Log()
    result = run(stack(tmp_path / "two.tif", COARSE[4:], BANDS[4:]), log=log, guide=guides)
    assert model_of(result) == "guided" and "add B05, B06, B07, B8A" in log.text


def test_holes_fill_tiles_and_extents(tmp_path):
    coarse, fine = COARSE.copy(), FINE.copy()
    coarse[:, :9], fine[:, :18], coarse[:, 30:45, 30:60], fine[1, 120:, 100:] = 0, 0, 65535, 65535
    source = stack(tmp_path / "holed.tif", coarse, BANDS, nodata=65535)
    options = {"guide": [stack(tmp_path / "fine.tif", fine, GUIDES, 10, nodata=65535)]}
    whole = run(source, **options)
    assert np.array_equal(whole.valid[:, ::2, ::2], coarse != 65535)
    assert not whole.values[:, :18].any()
    beside = np.s_[:, 18:60, 40:130]
    interpolated = np.stack([cubic(band.astype("f4"), 2) for band in COARSE])
    assert rms((whole.values - TRUTH)[beside]) < 0.4 * rms((interpolated - TRUTH)[beside])

    x, y = UTM[0], UTM[3]
    extent = (x + 20 * 41, y - 20 * 77, x + 20 * 80, y - 20 * 33)
    part = run(source, tile_size=32, extent=extent, **options)
    assert np.array_equal(part.values, whole.values[:, 66:154, 82:160])


def test_keeping_the_means_and_the_loop_error(bands, guides, tmp_path):
    kept = run(bands, guide=guides, keep_means=True)
    assert np.array_equal([block_means(band.astype(float), 2) for band in kept.values], COARSE)
    run(bands, guide=guides, loop_error=tmp_path / "loop.tif")
    errors = read(tmp_path / "loop.tif").values
    assert errors.shape == COARSE.shape and 0 < rms(errors) < 0.02 * COARSE.std(axis=(1, 2)).mean()


def test_one_band_of_the_stack_still_draws_on_the_others(bands, guides, expected):
    assert np.array_equal(run(bands, guide=guides, bands=[6]).values, expected.values[5])


def test_an_evaluation_scores_this_network_one_scale_down(bands, guides, tmp_path):
    log = Log()
    found = evaluate(EvaluateOptions(input=bands, report=tmp_path / "r.html", guide=guides), log)
    assert found.gain_db > 8 and "the guides explain" not in log.text


def test_it_is_refused_as_a_model_file(scene):
    with pytest.raises(ModelError, match="needs several bands"):
        run(scene, model_file=SENTINEL2_MODEL)


def test_other_dates_do_not_displace_the_network(bands, guides, expected):
    later = stack(bands.with_name("later.tif"), COARSE + np.uint16(50), BANDS)
    result = run(bands, guide=guides, other_dates=[later], log=(log := Log()))
    assert np.array_equal(result.values, expected.values)
    assert "the other dates are not" in log.warnings[0]
