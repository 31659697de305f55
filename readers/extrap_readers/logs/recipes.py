"""Recipes: how a kind of log is recognized and read. They are tables of a TOML file."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from extrap_pipeline.errors import InputError, listing

from ..decoding import read_text
from .matching import expression, with_groups

_MOST_BYTES = 2**20
_TEXT, _LIST = (str, "text in quotes"), (list, "a list of texts in quotes")
_TYPES = {
    **dict.fromkeys(("detect", "start", "end", "repeated", "total", "separator"), _TEXT),
    **dict.fromkeys(("extract", "between", "metadata"), _LIST),
    "units": (dict, 'a table such as { time = "s" }'),
    "nested": (bool, "true or false"),
}


@dataclass(frozen=True)
class Recipe:
    """Each field but `name` is a key of the file, which docs/logs.md explains."""

    name: str
    detect: re.Pattern[str]
    extract: Sequence[re.Pattern[str]]
    start: re.Pattern[str] | None = None
    end: re.Pattern[str] | None = None
    between: Sequence[re.Pattern[str]] = ()
    units: Mapping[str, str] = field(default_factory=dict)
    metadata: Sequence[str] = ()
    repeated: str = ""
    nested: bool = False
    total: str = ""
    separator: str = ""


@cache
def shipped() -> list[Recipe]:
    """The recipes that come with the package."""
    return load(str(Path(__file__).with_suffix(".toml")))


def load(file: str) -> list[Recipe]:
    """The recipes of a file. A `ValueError` names the key that is wrong."""
    try:
        tables = tomllib.loads(read_text(Path(file).expanduser(), _MOST_BYTES))
    except InputError as error:
        raise ValueError(error.cause) from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"it is not valid TOML ({error}). Write expressions in straight single quotes") from error
    return [_recipe(name, table) for name, table in tables.items()]


def _recipe(name: str, table: object) -> Recipe:
    if not isinstance(table, dict):
        raise ValueError(f"the key {name} stands outside a recipe, which starts with a line such as [my-app]")
    fields = {}
    for key in dict.fromkeys([*table, "detect", "extract"]):
        try:
            fields[key] = _checked(key, table.get(key))
        except ValueError as error:
            raise ValueError(f"the key {name}.{key} cannot be used: {error}") from error
    groups = {group for pattern in fields["extract"] for group in pattern.groupindex}
    for key in ("units", "metadata"):
        if unknown := sorted(set(fields.get(key, ())) - groups):
            raise ValueError(f"the key {name}.{key} names {listing(unknown)}, and no expression has such a group")
    if not fields.get("units") and "value" not in groups:
        raise ValueError(f'the key {name}.units must name the groups that hold values, as in {{ time = "s" }}')
    return Recipe(name, **fields)


def _checked(key: str, value: Any) -> Any:
    """The value of a key, with its expressions compiled."""
    if key not in _TYPES:
        raise ValueError(f"the known keys are {listing(_TYPES)}")
    kind, description = _TYPES[key]
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    if not isinstance(value, kind) or not all(isinstance(member, str) for member in members):
        raise ValueError(f"it must be {description}")
    if key == "repeated" and value not in ("sum", "last"):
        raise ValueError('it must be "sum" or "last"')
    if key == "between" and len(members) != 2:
        raise ValueError("it must have two expressions")
    if key in ("extract", "between"):
        return [with_groups(text) if key == "extract" else expression(text) for text in members]
    return expression(str(value)) if key in ("detect", "start", "end") else value
