"""Parsed JSON as the dataclasses that it stands for, with every value checked against its annotation."""

import sys
from dataclasses import is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")

_annotations = cache(get_type_hints)


def typed(kind: type[T], value: Any) -> T:
    """`value` as a `kind`, or a ValueError that names the entry at fault.

    Annotations may be dataclasses, str, bool, int, float, Any, lists, tuples and dicts of them, and any of these or
    None. Numbers are finite, and whole ones are exact in a float.
    """
    return cast(T, _converted(kind, value, "the content"))


def _converted(kind: Any, value: Any, name: str) -> Any:
    origin, inner = get_origin(kind), get_args(kind)
    if kind is Any or (kind in (str, bool) and type(value) is kind):
        return value
    if kind is float and type(value) in (int, float) and abs(value) <= sys.float_info.max:
        return float(value)
    if kind is int and type(value) in (int, float) and abs(value) <= 2**53 and value % 1 == 0:
        return int(value)
    if origin is UnionType:
        return None if value is None and NoneType in inner else _converted(inner[0], value, name)
    if origin in (list, tuple) and isinstance(value, list | tuple):
        return origin(_converted(inner[0], item, name) for item in value)
    if origin is dict and isinstance(value, dict):
        return {key: _converted(inner[1], item, name) for key, item in value.items()}
    if isinstance(kind, type) and is_dataclass(kind) and isinstance(value, dict):
        if absent := _annotations(kind).keys() - value.keys():
            raise ValueError(f"{min(absent)!r} is missing")
        return kind(**{key: _converted(hint, value[key], repr(key)) for key, hint in _annotations(kind).items()})
    raise ValueError(f"{name} has a value of the wrong kind")
