"""Paths as Windows spells them."""

import argparse
import sys

from cln_superres.cln_plugin.cli.arguments import add_options
from cln_superres.cln_plugin.core.raster_ref import Raster
from cln_superres.cln_plugin.options.training_data import PrepareOptions


def test_a_drive_is_not_taken_for_a_login():
    assert Raster(r"C:\maps\LST@30m.tif").label == "LST@30m.tif"
    assert Raster("georaster:u:secret@db").label == "db"


def test_patterns_are_expanded_where_the_shell_does_not(tmp_path):
    folder = tmp_path / "modis [day]"
    folder.mkdir()
    files = [folder / name for name in ("a.tif", "b.tif")]
    for file in reversed(files):
        file.touch()
    parser, pattern = argparse.ArgumentParser(), str(folder / "*.tif")
    add_options(parser, PrepareOptions)
    parsed = parser.parse_args(["out", "--low-res", pattern, "--low-res", "none*.tif"])
    expanded = list(map(str, files)) if sys.platform == "win32" else [pattern]
    assert parsed.low_res == [*expanded, "none*.tif"]
