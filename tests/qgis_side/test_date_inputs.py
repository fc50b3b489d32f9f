"""The forms in which other dates and their masks may come, and those that are refused."""

import pickle
import re

import numpy as np
import pytest
from cln_superres.api import Raster, SuperResolveOptions, superresolve
from cln_superres.cln_plugin.core.errors import ClnError, OptionError
from cln_superres.cln_plugin.core.window import Window
from cln_superres.cln_plugin.formats.bundled import bundled_model
from cln_superres.cln_plugin.raster import series_source
from cln_superres.cln_plugin.raster.series_source import SeriesSource, share_out
from ground import Log, ground, rms
from osgeo import gdal
from rasters import read, run, tagged, with_pixel, write
from series import PIXEL, made, moved, sensed


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    return made(tmp_path_factory.mktemp("series"), count=3, size=48)


@pytest.fixture(scope="module")
def usual(series):
    return series.run().values


@pytest.fixture(scope="module")
def clouds(series):
    """For each date, the input's too."""
    flagged = np.zeros((4, 48, 48), bool)
    for number, each in enumerate(flagged):
        each[8 * number :][:9, 10:30] = True
    return flagged


@pytest.fixture(scope="module")
def masked(series, clouds):
    masks = [series.write(f"mask{n}.tif", each.astype("u1")) for n, each in enumerate(clouds)]
    return series.run(mask=masks[0], other_masks=masks[1:]).values


def same(result, expected):
    return np.array_equal(result.values, expected, equal_nan=True)


@pytest.mark.parametrize("interleave", ["PIXEL", "BAND"])
def test_a_time_stack_is_its_dates(series, usual, interleave):
    stack = series.write("stack.tif", series.images[1:], options=[f"INTERLEAVE={interleave}"])
    assert same(series.run([stack]), usual)


@pytest.mark.parametrize("names", [(), "abcd", [f"2020_07_0{n}_LST" for n in range(1, 5)]])
def test_the_input_may_be_a_band_of_the_stack(series, names):
    stack = series.write("all.tif", np.roll(series.images, 2, axis=0), edit=tagged(names=names))
    usual = series.run(model="general").values
    assert same(series.run([stack], stack, bands=[3], model="general"), usual)
    taken_out = gdal.Translate(str(stack.with_name("one.tif")), str(stack), bandList=[3])
    taken_out.FlushCache()
    assert same(series.run([stack], stack.with_name("one.tif"), model="general"), usual)


def test_each_band_of_a_stack_has_the_others_for_its_dates(series, usual):
    stack = series.write("whole.tif", series.images)
    result = series.run([stack], stack).values
    assert np.array_equal(result[0], usual)
    assert np.array_equal(result[2], series.run(series.paths, series.paths[2]).values)


def test_a_netcdf_time_stack(series, usual):
    stack = series.write("for_netcdf.tif", series.images[1:])
    dataset = gdal.Open(str(stack), gdal.GA_Update)
    time = {"EXTRA": "{time}", "time_DEF": "{3,6}", "time_VALUES": "{1,2,3}"}
    dataset.SetMetadata({f"NETCDF_DIM_{key}": text for key, text in time.items()})
    for number in (1, 2, 3):
        items = {"NETCDF_VARNAME": "lst", "NETCDF_DIM_time": str(number)}
        dataset.GetRasterBand(number).SetMetadata(items)
    gdal.Translate(str(stack.with_suffix(".nc")), dataset, format="netCDF").FlushCache()
    assert same(series.run([stack.with_suffix(".nc")]), usual)


@pytest.mark.parametrize("named", [False, True])
def test_rasters_of_the_same_bands_match_band_to_band(series, usual, tmp_path, named):
    second = made(tmp_path, count=3, size=48, seed=1)
    classes = np.random.default_rng(0).integers(0, 3, (48, 48)).astype("f4")
    paths = []
    for number, images in enumerate(zip(series.images, second.images)):
        order = [1, 0, 2] if named and number == 2 else [0, 1, 2]
        names = np.array(["first", "second", "QA"] if named else ["", "", "QA"])[order].tolist()
        bands = np.array([*images, classes])[order]
        paths.append(series.write(f"bands{number}.tif", bands, edit=tagged(names=names)))
    result = series.run(paths, paths[0], log=(log := Log())).values
    assert np.array_equal(result[0], usual) and np.array_equal(result[1], second.run().values)
    assert np.array_equal(result[2, ::3, ::3], classes) and not log.warnings


def test_a_stack_of_several_variables_gives_the_inputs_and_its_own_masks(series, clouds, masked):
    bands, names = [], []
    for day, (image, cloud) in enumerate(zip(series.images, clouds), 1):
        bands += [image, ground(48, seed=day), cloud]
        names += [f"2020_07_0{day}_{name}" for name in ("day", "night", "Fmask")]
    bands = np.array(bands, "f4")
    stack = series.write("variables.tif", bands, edit=tagged(names=names))
    assert same(
        series.run([stack], stack, bands=[1], other_masks=[stack], mask_type="nonzero"), masked
    )


def test_masked_pixels_play_no_part(series, clouds, masked):
    images = np.where(clouds, np.array(series.images) + 0.5, series.images)
    paths = [series.write(f"hazy{n}.tif", image) for n, image in enumerate(images)]
    masks = [series.input.with_name(f"mask{n}.tif") for n in range(4)]
    assert same(series.run(paths[1:], paths[0], mask=masks[0], other_masks=masks[1:]), masked)


def test_an_input_among_the_dates_takes_its_mask_from_theirs(series, masked):
    masks = [series.input.with_name(f"mask{n}.tif") for n in range(4)]
    for mask in (None, masks[0]):
        assert same(series.run(series.paths, mask=mask, other_masks=masks), masked)


@pytest.mark.parametrize(
    ("clear", "cloud", "mask_type"), [(0, 1, "auto"), (21824, 22280, "auto"), (1, 0, "zero")]
)
def test_a_stack_of_masks_serves_the_input_too(series, clouds, masked, clear, cloud, mask_type):
    stack = series.write("days.tif", series.images)
    masks = series.write("flags.tif", np.where(clouds, cloud, clear).astype("u2"))
    for mask in (None, masks):
        options = {"bands": [1], "mask": mask, "other_masks": [masks], "mask_type": mask_type}
        assert same(series.run([stack], stack, **options), masked)


def test_proba_vs_files_as_they_come(series, clouds, masked):
    def png(name, values):
        plain = write(series.input.with_name("plain.tif"), values, transform=None)
        gdal.Translate(str(plain.with_name(name)), str(plain)).FlushCache()
        return plain.with_name(name)

    frames = [
        png(f"LR00{n}.png", np.rint(i * 100).astype("u2")) for n, i in enumerate(series.images)
    ]
    masks = [png(f"QM00{n}.png", (~cloud).astype("u1") * 255) for n, cloud in enumerate(clouds)]
    result = series.run(frames[1:], frames[0], mask=masks[0], other_masks=masks[1:])
    assert np.array_equal(result.valid, np.isfinite(masked))
    assert rms((result.values / 100 - masked)[result.valid]) < 0.05


def test_dates_that_cannot_serve_are_dropped_with_the_reason(series, usual):
    own = run(series.others[0]).dataset.GetDescription()
    unfit = {
        series.write("far.tif", series.images[1], moved(500, 0)): "does not overlap",
        series.write("blank.tif", np.full((48, 48), np.nan, "f4")): "",
        series.write("fine.tif", series.truth, with_pixel(PIXEL / 3)): "Give it as a guide",
        write(series.input.with_name("bare.tif"), series.images[1][:30], None): "georeferencing",
        series.input.with_name(own.rpartition("/")[2]): "no measurement",
    }
    assert same(series.run([*unfit, *series.others], log=(log := Log())), usual)
    for path, reason in unfit.items():
        assert re.search(f"{path.name} is dropped, because .*{reason}", "\n".join(log.warnings))


@pytest.mark.parametrize("give", ["detail", "composite"])
def test_an_input_with_nothing_to_match_the_dates_to(series, give):
    """It is blank, flat or tiny."""
    for image in (np.full((48, 48), np.nan), np.full((48, 48), 300.5), series.images[0][:3, :2]):
        source = series.write("poor.tif", image.astype("f4"))
        alone, log = run(source, model="general").values, Log()
        assert same(series.run(source=source, model="general", dates_give=give, log=log), alone)
        assert "from its own" in " ".join(log.warnings)


@pytest.mark.parametrize("give", ["detail", "composite"])
def test_dates_in_other_units_stay_out_of_an_input_that_is_nearly_all_cloud(series, give):
    image = np.full((48, 48), np.nan, "f4")
    image[20:26, 20:26] = series.images[0][20:26, 20:26]
    source = series.write("glimpse.tif", image)
    celsius = series.write("celsius.tif", np.array(series.images[1:]) - 273.15)
    result = series.run([celsius], source, dates_give=give, log=(log := Log()))
    assert same(result, run(source).values) and "too few clear pixels" in log.warnings[0]


def test_a_model_file_sets_the_scale(series):
    result = series.run(model_file=bundled_model("thermal", 2), log=(log := Log()))
    assert result.values.shape == (96, 96) and "3 of 3" in log.text


def test_a_hundred_dates_are_taken_and_more_are_refused(series):
    shifts = np.random.default_rng(0).uniform(-0.5, 0.5, (101, 2))
    images = [sensed(series.truth, 3, shift) for shift in shifts]
    series.run([series.write("100.tif", images[:100])], log=(log := Log()))
    assert "has 100 other dates" in log.text
    with pytest.raises(OptionError, match="101 other dates, and the limit is 100"):
        series.run([series.write("101.tif", images)])
    with pytest.raises(OptionError, match="101 other dates"):
        SuperResolveOptions("a.tif", "b.tif", other_dates=[f"{n}.tif" for n in range(101)])


def test_refusals(series):
    flags = series.write("QA_PIXEL.tif", np.full((48, 48), 21824, "u2"))
    two = series.write("two.tif", [series.images[0], ground(48)])
    colours = series.write(
        "colours.tif", series.images[1:], edit=tagged(names=["red", "nir", "swir"])
    )
    for options, words in (
        ({"other_masks": [flags]}, "OTHER_MASKS is 1, and that of dates in OTHER_DATES 3"),
        ({"others": [], "other_masks": [flags]}, "none of those"),
        ({"others": [], "dates_give": "composite"}, "needs other dates"),
        ({"others": [flags]}, "only flags"),
        ({"others": [colours]}, "different wavelengths"),
        ({"others": [flags.with_name("none.tif")]}, "Cannot open none.tif"),
        ({"source": two}, "Choose one band"),
    ):
        with pytest.raises(ClnError, match=words):
            series.run(**options)


def test_an_output_may_not_replace_a_date_or_its_mask(series, masked):
    mask = series.input.with_name("mask1.tif")
    far = series.write("far_away.tif", series.images[1], moved(500, 0))
    dates = {"other_dates": [series.others[0], far], "other_masks": [mask, mask]}
    for path in (series.others[0], mask, far):
        before = path.read_bytes()
        with pytest.raises(ClnError, match="input"):
            superresolve(SuperResolveOptions(series.input, path, **dates))
        assert path.read_bytes() == before


@pytest.mark.parametrize("interleave", ["PIXEL", "BAND"])
def test_a_series_holds_few_pixels_and_few_files(tmp_path, monkeypatch, interleave):
    for name, value in (("SERIES_BYTES", 100_000), ("SLAB_BYTES", 50_000), ("MOST_OPEN_FILES", 1)):
        monkeypatch.setattr(series_source, name, value)
    values = np.random.default_rng(0).random((3, 90, 700), "f4")
    path = write(tmp_path / "stack.tif", values, options=[f"INTERLEAVE={interleave}"])
    sources = [SeriesSource(Raster(str(path))) for _ in range(2)]
    share_out([(source, number) for source in sources for number in (1, 3)])
    sources[1], cached = pickle.loads(pickle.dumps(sources[1])), gdal.GetCacheUsed()
    for window in Window(0, 0, 700, 90).split(40):
        window = window.grown(5).clipped(sources[0].grid.whole)
        for source, number in ((each, number) for each in sources for number in (1, 3)):
            assert np.array_equal(
                source.read(number, window).values[0], values[number - 1][window.slices]
            )
            assert source._kept_bytes <= 50_000 and gdal.GetCacheUsed() <= cached
    assert ["dataset" in vars(source) for source in sources] == [True, False]


def test_through_processing(series, usual, qgis_process):
    output = series.input.with_name("processing.tif")
    qgis_process.run(
        "cln:superresolve", INPUT=series.input, OTHER_DATES=series.others, OUTPUT=output
    )
    assert same(read(output), usual)
