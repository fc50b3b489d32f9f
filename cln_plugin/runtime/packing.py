"""A message's content as JSON and raw arrays, and back. Nothing is pickled."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.errors import ChildError
from ..core.transfer import TRANSFERABLE

NUMBER_TYPES = {np.dtype(code).name for code in "bBhHiIqQefd"}


class Packed(NamedTuple):
    tree: Any  # JSON, in which all but numbers and text is a pair of a tag and its content
    arrays: list[Array]


def pack(content: object) -> Packed:
    arrays: list[Array] = []
    return Packed(_packed(content, arrays), arrays)


def unpack(content: Packed) -> Any:
    try:
        return _unpacked(content.tree, content.arrays)
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise garbled(error) from error


# Not a closure: a recursive one is a cycle, and would hold the arrays until a garbage collection.
def _packed(value: Any, arrays: list[Array]) -> Any:
    name = type(value).__name__
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    if TRANSFERABLE.get(name) is type(value):
        return [
            name,
            {field: _packed(getattr(value, field), arrays) for field in _field_names(value)},
        ]
    if isinstance(value, dict):
        return ["dict", {key: _packed(item, arrays) for key, item in value.items()}]
    if type(value) in (list, tuple):
        return [name, [_packed(item, arrays) for item in value]]
    if isinstance(value, Path):
        return ["path", str(value.absolute())]  # a warm child may be in another folder
    if isinstance(value, np.dtype):
        return ["dtype", value.name]
    if isinstance(value, bytes):
        arrays.append(np.frombuffer(value, np.uint8))
        return ["bytes", len(arrays) - 1]
    if isinstance(value, np.ndarray) and value.dtype == bool:
        arrays.append(np.packbits(value))
        return ["mask", [len(arrays) - 1, value.shape]]
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return ["array", len(arrays) - 1]
    raise TypeError(f"A {name} cannot pass between the processes. Mark it @transferable.")


def _unpacked(tree: Any, arrays: list[Array]) -> Any:
    if not isinstance(tree, list):
        return tree
    tag, inside = tree
    if tag in ("list", "tuple"):
        return (list if tag == "list" else tuple)([_unpacked(item, arrays) for item in inside])
    if tag == "path":
        return Path(inside)
    if tag == "dtype" and inside in NUMBER_TYPES:
        return np.dtype(inside)
    if tag == "bytes":
        return arrays[inside].tobytes()
    if tag == "array":
        return arrays[inside]
    if tag == "mask":
        index, shape = inside
        return np.unpackbits(arrays[index])[: np.prod(shape)].reshape(shape).view(bool)
    record = dict if tag == "dict" else TRANSFERABLE[tag]
    return record(**{key: _unpacked(item, arrays) for key, item in inside.items()})


def _field_names(record: Any) -> Sequence[str]:
    return getattr(record, "_fields", None) or [field.name for field in fields(record)]


def garbled(cause: object) -> ChildError:
    return ChildError(
        f"QGIS and the runtime do not understand each other ({cause}). If the plugin was just "
        "updated, restart QGIS. Otherwise run 'Install runtime' (cln:setup) to repair it."
    )
