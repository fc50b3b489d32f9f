"""A job's declared options as command-line arguments."""

from __future__ import annotations

import argparse
import glob
import sys
from typing import Any

from ..core import option_kinds as kinds
from ..core.option import Option, Options

BATCH_NAMES = {"input": "FROM", "output": "TO"}


def add_options(
    parser: argparse.ArgumentParser, options: type[Options], of_batch: bool = False
) -> None:
    """What is not given parses as None, for `Options.from_values`."""
    for name, option in options.declared().items():
        settings = {"help": _help(option), **_shape(option)}
        if of_batch and settings.get("action") is _Files:  # it reads patterns in its own way
            settings["action"] = "extend"
        if option.required and "nargs" not in settings:
            parser.add_argument(
                name, metavar=BATCH_NAMES[name] if of_batch else None, help=settings["help"]
            )
        else:
            flag = f"--{name.replace('_', '-')}"
            parser.add_argument(flag, required=option.required, **settings)


def _shape(option: Option) -> dict[str, Any]:
    if isinstance(option, kinds.Flag):
        return {"action": argparse.BooleanOptionalAction if option.default else "store_true"}
    if isinstance(option, kinds.Choice):
        return {"choices": list(option.choices)}
    if isinstance(option, kinds.Area):
        return {"nargs": 4, "metavar": ("XMIN", "YMIN", "XMAX", "YMAX")}
    if isinstance(option, kinds.BandList):
        return {"nargs": "+", "action": "extend", "metavar": "NUMBER"}
    if isinstance(option, kinds.InputRasters):
        return {"nargs": "+", "action": _Files, "metavar": "RASTER"}
    if isinstance(option, kinds.InputFiles):
        return {"nargs": "+", "action": _Files, "metavar": "PATH"}
    if isinstance(option, kinds.InputRaster):
        return {"metavar": "RASTER"}
    if isinstance(option, kinds.Number):
        return {"metavar": "NUMBER"}
    return {"metavar": "TEXT" if isinstance(option, kinds.Text) else "PATH"}


class _Files(argparse.Action):
    """Windows's shells leave a pattern such as modis/*.tif to the program."""

    def __call__(self, parser: object, parsed: object, given: Any, flag: object = None) -> None:
        names = getattr(parsed, self.dest) or []
        for name in given:
            is_pattern = sys.platform == "win32" and "*" in name
            matches = glob.glob(name.replace("[", "[[]")) if is_pattern else []
            names += sorted(matches) or [name]
        setattr(parsed, self.dest, names)


def _help(option: Option) -> str:
    text = f"{option.label}. {option.help}"
    if not option.required and option.default not in (None, (), ""):
        text += f" Default: {str(option.default).lower()}."
    return text.replace("%", "%%")  # argparse formats it
