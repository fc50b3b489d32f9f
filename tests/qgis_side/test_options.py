"""One declaration gives the parameter, the flag and the validation, and the manual agrees with it."""

import dataclasses
import re
from pathlib import Path

import pytest
from cln_superres import api
from cln_superres.cln_plugin.cli.commands import COMMANDS, parser
from cln_superres.cln_plugin.core import option_kinds as kinds
from cln_superres.cln_plugin.core.about import ROOT
from cln_superres.cln_plugin.core.errors import OptionError


def documented(job):
    """The default and the meaning of each parameter in the job's table."""
    page = (ROOT / "docs" / "parameters.md").read_text()
    section = re.search(rf"^## [^\n]*cln[: ]{job}\b.*?(?=^## )", page, re.M | re.S)[0]
    rows = {}
    for names, default, meaning in re.findall(r"^\| (`.*?) \|(.*?)\| (.*) \|$", section, re.M):
        other = re.match(r"As for `cln:(\w+)`\.", meaning)
        for name in re.findall(r"`(\w+)`", names):
            rows[name] = documented(other[1])[name] if other else (default.strip(), meaning)
    return rows


@pytest.mark.parametrize("job", COMMANDS)
def test_the_manual_lists_the_declared_names_defaults_choices_and_limits(job):
    declared, rows = COMMANDS[job].options.declared(), documented(job)
    assert set(rows) == {name.upper() for name in declared}
    for name, option in declared.items():
        default, meaning = rows[name.upper()]
        if option.required:
            assert default == "required", name
        elif option.default in (None, (), ""):
            assert default not in ("", "required") and not re.fullmatch("`[^`]*`", default), name
        else:
            assert default == f"`{option.default}`".lower().replace(".0`", "`"), name
        if isinstance(option, kinds.Choice):
            named = set(re.findall(r"`([a-z]\w*)`", default + meaning))
            if linked := re.search(r"\((\w+\.md)\S*\) lists them all", meaning):
                page = (ROOT / "docs" / linked[1]).read_text()
                named |= {choice for choice in option.choices if f"`{choice}`" in page}
            assert named == set(option.choices), name
        if limits := re.search(r"from [\d.,]+ to [\d.,]*\d", meaning):
            assert limits[0] in option.cure(), name


RELEASED_FIELDS = {
    api.SuperResolveOptions: "input output scale model model_file bands extent device mask "
    "mask_type data_type true_resolution keep_means nodata zero_is_fill tile_size layout "
    "creation_options loop_error",
    api.EvaluateOptions: "input report reference scale model model_file band reference_band "
    "device zero_is_fill",
    api.DataOptions: "low_res high_res scale data band zero_is_fill",
    api.TrainOptions: "data output report settings checkpoint name",
    api.TrainingSettings: "loop network degradation start_from minutes steps seed device mtf resume",
    api.SetupOptions: "training device proxy",
    api.Raster: "uri name crs nodata_ranges nodata_switched_off",
}


@pytest.mark.parametrize("options", RELEASED_FIELDS)
def test_released_fields_keep_their_positions(options):
    released = RELEASED_FIELDS[options].split()
    assert [field.name for field in dataclasses.fields(options)][: len(released)] == released


def parsed(line):
    arguments = parser().parse_args(line.split())
    return COMMANDS[arguments.job].options.from_values(vars(arguments))


def test_flags_give_the_same_options_as_python():
    assert parsed("superresolve a.tif b.tif") == api.SuperResolveOptions("a.tif", "b.tif")
    assert parsed(
        "superresolve a.tif b.tif --scale 2 --bands 3 1 --extent -1 0 2.5 3 --mask m.tif "
        "--mask-type zero --keep-means --no-zero-is-fill --nodata -9999 --loop-error e.tif"
    ) == api.SuperResolveOptions(
        api.Raster("a.tif"),
        Path("b.tif"),
        2,
        bands=(3, 1),
        extent=api.Extent(-1, 0, 2.5, 3),
        mask=api.Raster("m.tif"),
        mask_type="zero",
        keep_means=True,
        zero_is_fill=False,
        nodata=-9999,
        loop_error=Path("e.tif"),
    )
    assert parsed(
        "train m.onnx --low-res a.tif b.tif --data low_res_only --start-from scratch --resume"
    ) == api.TrainOptions(
        api.DataOptions(["a.tif", "b.tif"], data="low_res_only"),
        "m.onnx",
        settings=api.TrainingSettings(start_from="scratch", resume=True),
    )


@pytest.mark.parametrize("job", COMMANDS)
def test_every_flag_has_its_help(job, capsys):
    with pytest.raises(SystemExit):
        parser().parse_args([job, "--help"])
    shown = re.sub(r"\s", "", capsys.readouterr().out)
    for option in COMMANDS[job].options.declared().values():
        assert option.help.replace(" ", "") in shown


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"scale": 2.5}, "whole number from 1 to 4"),
        ({"keep_means": "ture"}, "true or false"),
        ({"model": "termal"}, "Choose from auto, general"),
        ({"true_resolution": float("nan")}, "TRUE_RESOLUTION"),
        ({"bands": [1.5]}, "such as 4,5"),
        ({"extent": (1, 2, 3)}, "four numbers"),
        ({"mask": 7}, "Give a raster"),
    ],
)
def test_a_value_that_does_not_fit_is_refused_with_its_cure(given, words):
    with pytest.raises(OptionError, match=words):
        api.SuperResolveOptions("a.tif", "b.tif", **given)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"KEEP_MEAN": "true"}, "Did you mean KEEP_MEANS?"),
        ({"ZERO_IS_FILL": "flase"}, "true or false"),
        ({"NODATA": "-9999x"}, "Give a number"),
        ({"LAYOUT": "cgo"}, "Choose from geotiff, cog"),
    ],
)
def test_processing_refuses_what_is_misspelt(scene, qgis_process, given, words):
    output = scene.with_name("out.tif")
    assert words in qgis_process.refusal("cln:superresolve", INPUT=scene, OUTPUT=output, **given)
    assert not output.exists()
