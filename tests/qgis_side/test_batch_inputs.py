"""What `cln batch` takes as inputs, and the names that it gives their results. No pixel is read."""

import dataclasses
import os
from pathlib import Path

import pytest
from cln_superres import api
from cln_superres.cln_plugin.core.errors import OptionError
from cln_superres.cln_plugin.jobs.batch.entries import entries_for
from cln_superres.cln_plugin.jobs.batch.inputs import Input, Search
from cln_superres.cln_plugin.jobs.batch.pattern import Match, Pattern
from cln_superres.cln_plugin.jobs.batch.sharing import huge_and_rest, side_by_side
from cln_superres.cln_plugin.products.folder import Folder
from hypothesis import given
from hypothesis import strategies as st

SCENE, LATER = (f"LC08_L2SP_190031_2020080{day}_20200817_02_T1" for day in (1, 9))
LANDSAT = "ST_B10.TIF SR_B5.TIF QA_PIXEL.TIF SZA.TIF MTL.txt MTL.xml"
SAFE = "S2B_MSIL2A_20240601T095549_N0510_R122_T33SVV_20240601T120000"
BAND = "GRANULE/L2A/IMG_DATA/R20m/T33SVV_20240601T095549_B11_20m.jp2"
HLS = "HLS.L30.T33SVV.2020214T094500.v2.0"


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def landsat(name, folder=""):
    return [f"{folder}{name}_{ending}" for ending in LANDSAT.split()]


def found(root, pattern="", **options):
    """Each entry by its result's path."""
    options = api.BatchOptions(root / pattern, root / "finer", **options)
    search = Search(Pattern(options.input), options.treat_as, options.output)
    entries = entries_for(list(search.inputs(api.Feedback())), options, options.output)
    return {each.output.relative_to(options.output).as_posix(): each for each in entries}


def test_a_folder_is_mirrored_without_sidecars_hidden_files_or_the_results(tmp_path):
    touch(tmp_path, "a.tif", "a.tif.aux.xml", "a.tif.ovr", "a.tfw", "notes.txt", "preview.jpg")
    touch(tmp_path, "._a.tif", ".old/b.tif", "__MACOSX/a.tif", "finer/a.tif")
    touch(tmp_path, "2020/08/B.JP2", "cube", "cube.hdr", "e.envi", "e.hdr", "x.tar.gz")
    (tmp_path / "2020" / "loop").symlink_to(tmp_path)
    entries = found(tmp_path)
    assert set(entries) == {"a.tif", "2020/08/B.tif", "cube.tif", "e.tif", "x.tif"}
    assert {file.name for file in entries["a.tif"].files} == {"a.tif", "a.tif.aux.xml", "a.tfw"}


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*.tif", "a.tif b[1].tif"),
        ("**/a.*", "a.tif 2019/a.tif 2020/a.tif 2020/x/a.tif"),
        ("202?", "2020/a.tif 2020/x/a.tif"),
        ("20[!2]*/*", "2019/a.tif"),
        ("2020/**", "a.tif x/a.tif"),
        ("*.png", "c.tif"),
        ("b[1].tif", "b[1].tif"),
    ],
)
def test_patterns(tmp_path, pattern, expected):
    touch(tmp_path, "a.tif", "b[1].tif", "c.png", "2019/a.tif", "2020/a.tif", "2020/x/a.jp2")
    assert set(found(tmp_path, pattern)) == set(expected.split())


def test_a_products_files_are_not_done_one_by_one(tmp_path):
    touch(tmp_path, *landsat(SCENE, f"own/{SCENE}/"), *landsat(SCENE), *landsat(LATER), "mine.tif")
    touch(tmp_path, f"{SAFE}.SAFE/MTD_MSIL2A.xml", f"{SAFE}.SAFE/{BAND}", f"{SAFE}.SAFE.zip")
    touch(tmp_path, f"{HLS}.B05.tif", f"{HLS}.Fmask.tif", "MOD11A1.A2020001.h18v04.061.hdf")
    touch(tmp_path, "renamed/MTL.txt", *landsat(LATER, "renamed/")[:3])
    entries = found(tmp_path)
    assert {name for name, each in entries.items() if each.input.is_product} == {
        *(f"{name}.tif" for name in (f"own/{SCENE}", SCENE, LATER, SAFE, f"{SAFE}_SAFE")),
        *(f"{HLS.upper()}.tif", "MOD11A1.A2020001.h18v04.061.tif", "renamed/MTL.tif"),
    }
    assert [name for name, each in entries.items() if not each.input.is_product] == ["mine.tif"]
    assert set(entries[f"{LATER}.tif"].input.loose) == set(landsat(LATER))
    assert "mine.tif" not in found(tmp_path, treat_as="products")
    assert f"{SAFE}.SAFE/{BAND[:-3]}tif" in found(tmp_path, treat_as="rasters")


def test_a_pattern_of_bands_means_bands_and_one_of_metadata_means_products(tmp_path):
    touch(tmp_path, *landsat(SCENE), *landsat(LATER))
    assert set(found(tmp_path, "*_B5.TIF")) == {f"{name}_SR_B5.tif" for name in (SCENE, LATER)}
    assert set(found(tmp_path, "*_MTL.txt")) == {f"{SCENE}.tif", f"{LATER}.tif"}


def test_a_star_gives_each_input_its_own_mask_and_guides(tmp_path):
    touch(tmp_path, "x/a.tif", "x/a_cloud.tif", "b.tif", "b_cloud.tif", "dem.tif")
    guides = [tmp_path / "dem.tif", "/elsewhere/**/*.jp2"]
    entries = found(tmp_path, mask=tmp_path / "**/*_cloud.tif", guide=guides)
    assert set(entries) == {"x/a.tif", "b.tif"}
    expected = ["x/a.tif", "x/a_cloud.tif", "dem.tif", "/elsewhere/x/a.jp2"]
    assert entries["x/a.tif"].files == [tmp_path / name for name in expected]

    touch(tmp_path, *landsat(SCENE, "2020/"))
    (entry,) = found(tmp_path, "*/*_SR_B5.TIF", mask=tmp_path / "*/*_QA_PIXEL.TIF").values()
    assert entry.files[1] == tmp_path / f"2020/{SCENE}_QA_PIXEL.TIF"
    with pytest.raises(OptionError, match="more stars"):
        found(tmp_path, mask="*/*.tif")


def test_a_stack_that_is_its_own_mask_is_an_input(tmp_path):
    touch(tmp_path, "a.tif", "x/b.tif")
    assert set(found(tmp_path, mask=tmp_path / "**/*.tif")) == {"a.tif", "x/b.tif"}


def test_a_layer_as_the_mask_is_found_from_any_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    touch(tmp_path, "x/a.nc")
    (mask,) = found(tmp_path, mask='NETCDF:"**/*.nc":DQF')["x/a.tif"].companions["mask"]
    assert mask.uri == f'NETCDF:"{tmp_path}/x/a.nc":DQF'


def test_a_drive_that_is_not_there(tmp_path, monkeypatch):
    monkeypatch.setattr(os.path, "isdir", lambda _: False)
    with pytest.raises(api.ClnError, match="Connect that drive"):
        Pattern(tmp_path / "*.tif")


def test_each_input_gets_the_dates_of_its_folder_each_with_its_own_mask(tmp_path):
    names = ("x/a", "x/a2", "y/b")  # a2_cloud sorts before a_cloud, and a2 after a
    touch(tmp_path, *(f"{name}{end}.tif" for name in names for end in ("", "_cloud")))
    patterns = {"other_dates": tmp_path / "**/*.tif", "other_masks": tmp_path / "**/*_cloud.tif"}
    entries = found(tmp_path, **patterns)
    assert set(entries) == {f"{name}.tif" for name in names}
    given = entries["x/a2.tif"].companions
    assert [[Path(each.uri).stem for each in given[option]] for option in patterns] == [
        ["a", "a2"],
        ["a_cloud", "a2_cloud"],
    ]


@given(
    st.sets(
        st.tuples(
            st.sampled_from(["a", "A", "a_jp2", "a.uncertainty", "a_jp2_2"]),
            st.sampled_from([".tif", ".TIF", ".jp2", ".vrt"]),
        )
    )
)
def test_no_two_inputs_get_one_output(names):
    match = Match((), "", True)
    inputs = [Input(Path(stem + end), (), stem, (), match) for stem, end in sorted(names)]
    entries = entries_for(inputs, api.BatchOptions("in", "out", uncertainty=True), Path("out"))
    outputs = [str(path).lower() for each in entries for path in each.outputs.values()]
    assert len(set(outputs)) == 2 * len(names)


def test_finding_products_in_one_folder_is_not_quadratic(tmp_path, monkeypatch):
    looked_at, matching = [], Folder.matching

    def counted(folder, pattern):
        looked_at[-1] += len(folder.names)
        return matching(folder, pattern)

    monkeypatch.setattr(Folder, "matching", counted)
    for count in (5, 100):
        for day in range(count):
            touch(tmp_path, *landsat(SCENE.replace("190031", f"{day:06}")))
        looked_at.append(0)
        assert len(found(tmp_path)) == count
    assert looked_at[1] / 100 <= looked_at[0] / 5


def test_it_has_every_option_of_the_single_commands():
    declared = api.BatchOptions.declared()
    for single in (api.SuperResolveOptions, api.ProductOptions):
        assert {field.name for field in dataclasses.fields(single)} <= set(declared)


@given(st.integers(1, 128), st.integers(0, 10_000), st.integers(1, 8))
def test_the_cores_are_never_oversubscribed_nor_mostly_idle(cores, files, least):
    at_once, each = side_by_side(cores, files, least)
    assert cores / 2 < at_once * each <= cores and at_once <= max(files, 1)


def test_a_huge_file_is_done_alone_and_many_large_ones_side_by_side():
    bands = [(f"band{n}", 500) for n in range(8)]
    huge, rest = huge_and_rest([*bands, ("mosaic", 50_000)], at_once=4)
    assert (huge, len(rest)) == (["mosaic"], 8)


@pytest.mark.parametrize(
    ("source", "results", "options", "words"),
    [
        ("nowhere", "out", {}, "does not exist"),
        ("in/*.jp2", "out", {}, "no raster or product"),
        ("in", "in", {}, "among their inputs"),
        ("in/*.tif", "in/a.tif", {}, "is a file"),
        ("in", "out", {"mask": "none.tif"}, "given as MASK, does not exist"),
        ("in", "out", {"model_file": "none.onnx"}, "Cannot read none.onnx"),
        ("in", "out", {"creation_options": "ZSTD"}, "KEY=VALUE"),
        ("in", "out", {"make": "temperature"}, "only products take MAKE"),
        ("downloads", "out", {"scale": 2, "uncertainty": True}, "not take SCALE, UNCERTAINTY"),
    ],
)
def test_what_would_fail_for_every_file_is_refused_at_once(
    tmp_path, monkeypatch, source, results, options, words
):
    monkeypatch.chdir(tmp_path)
    touch(tmp_path, "in/a.tif", "downloads/a.tar")
    with pytest.raises(api.ClnError, match=words):
        api.batch(api.BatchOptions(source, results, **options))
    assert os.listdir("in") == ["a.tif"]
