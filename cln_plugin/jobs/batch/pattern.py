"""FROM as a folder and a pattern below it, and the names that its wildcards lead to."""

from __future__ import annotations

import os
import re
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ...core.errors import InputError, OptionError

WILDCARD = re.compile(r"(\*+|\?|\[[^\]/]+\])")
ANY_DEPTH = "**"
CASE = re.IGNORECASE if os.name == "nt" else 0


class Match(NamedTuple):
    stars: tuple[str, ...]  # what each * stood for; in a whole folder, the name less its extension
    subfolder: str  # what ** stood for
    in_whole_folder: bool  # the pattern names a folder above the file, and not the file

    def filled(self, template: str) -> str:
        """The name of a file that goes with this one. The last * stands for FROM's last."""
        pieces = re.split(r"(\*\*[/\\]|\*)", template)
        count = pieces.count("*")
        if count > len(self.stars):
            raise OptionError(
                f"{template} has more stars than FROM. Each * stands for what the * in its place "
                "matched there, or for the input's name if FROM is a folder."
            )
        stars = iter(self.stars[len(self.stars) - count :])
        pieces[1::2] = (next(stars) if sign == "*" else self.subfolder for sign in pieces[1::2])
        return "".join(pieces)


class Pattern:
    def __init__(self, given: Path) -> None:
        """What exists is taken at its word, whatever signs its name has."""
        path = Path(os.path.abspath(given.expanduser()))
        exists = os.path.lexists(path)
        base = next(filter(os.path.isdir, (path, *path.parents)), None)
        if base is None:
            raise InputError(f"{path.anchor} cannot be reached. Connect that drive or share.")
        self.base = base
        self._parts = parts = path.relative_to(self.base).parts
        if not (exists or any(map(WILDCARD.search, parts))):
            raise InputError(
                f"{given} does not exist. Give a folder, or a pattern such as 'scenes/*.tif'."
            )
        if parts[-1:] == (ANY_DEPTH,):
            self._parts = parts = parts[:-1]
        suffix = PurePosixPath(parts[-1]).suffix if parts else ""
        self.names_extension = exists or bool(suffix and not WILDCARD.search(suffix))
        self._levels = [re.escape(part) if exists else _expression(part) for part in parts]
        self._whole = re.compile(
            "".join(
                "((?:[^/]+/)*)" if part == ANY_DEPTH else f"{level}/"
                for part, level in zip(parts, self._levels)
            )
            + "(.*)",
            CASE | re.DOTALL,
        )
        self._signs = [
            ANY_DEPTH if part == ANY_DEPTH else "*"
            for part in (() if exists else parts)
            for sign in WILDCARD.findall(part)
            if sign.startswith("*")
        ]

    def may_match_in(self, folder: tuple[str, ...]) -> bool:
        for name, part, level in zip(folder, self._parts, self._levels):
            if part == ANY_DEPTH:
                break
            if not re.fullmatch(level, name, CASE):
                return False
        return True

    def match(self, folder: tuple[str, ...], name: str) -> Match | None:
        subfolder = "".join(f"{part}/" for part in folder)
        found = self._whole.fullmatch(f"{subfolder}{name}/")
        if not found:
            return None
        *texts, below = found.groups()
        stars = [text for text, sign in zip(texts, self._signs) if sign == "*"]
        if below or not stars:
            stars.append(os.path.splitext(name)[0])
        if ANY_DEPTH in self._signs and not below:
            subfolder = texts[self._signs.index(ANY_DEPTH)]
        return Match(tuple(stars), subfolder, bool(below))


def _expression(part: str) -> str:
    def of_wildcard(sign: str) -> str:
        if not sign.startswith("["):
            return "[^/]" if sign == "?" else "([^/]*)"
        letters = re.escape(sign[1:-1]).replace(r"\-", "-")
        return f"[^/{letters[1:]}]" if letters.startswith("!") else f"[{letters}]"

    pieces = WILDCARD.split(part)
    text = "".join(of_wildcard(each) if n % 2 else re.escape(each) for n, each in enumerate(pieces))
    try:
        re.compile(text)
    except re.error as error:
        raise OptionError(f"{part} is not a pattern ({error.msg}). Check its brackets.") from None
    return text
