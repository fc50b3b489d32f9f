"""Options that are chosen by name."""

from collections.abc import Sequence

from .errors import OptionError

DEVICES = ("auto", "gpu", "cpu")


def check_choice(what: str, value: object, allowed: Sequence[object]) -> None:
    if value not in allowed:
        raise OptionError(f"The {what} cannot be {value}. Choose from {', '.join(map(str, allowed))}.")
