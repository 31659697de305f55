"""`--config FILE`: the options of `run` in a TOML file. The command line overrides it."""

from __future__ import annotations

import glob
import os
import re
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer

from ..commands.shared.printout import FormatOptions
from ..core.options import DeclaredOption
from ..core.text_files import parse_toml, read_text
from ..errors import UsageError, listing, unknown_name

MOST_MEGABYTES = 1
_EXPECTED = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}


def take_defaults(context: typer.Context, file: str | None) -> str | None:
    """Typer calls this before it looks at the other options."""
    if file is not None and not context.resilient_parsing:
        context.default_map = read_settings(Path(file))
    return file


def read_settings(file: Path) -> dict[str, Any]:
    """The options in a file, as the command line would give them. Paths are relative to the file."""
    from ..commands.run import RunOptions

    known = {declared.name: declared for declared in (*RunOptions.declared(), *FormatOptions.declared())}
    text, settings = read_text(file, MOST_MEGABYTES), {}
    for key, value in parse_toml(text, file, 'store = "out"').items():
        name = key.replace("-", "_")
        if name not in known:
            message = f"{file}: {unknown_name('setting', key, (k.replace('_', '-') for k in known))}"
            if isinstance(value, dict):
                message += " Settings stand at the top of the file, outside any [section]."
            raise UsageError(message)
        if name in settings:
            raise UsageError(f"{file}: {key} is given twice. Keep one.")
        if isinstance(value, dict) and re.search(rf"(?m)^\s*\[\s*{key}\s*\]", text):
            _refuse_strays(file, key, value, known)
        settings[name] = _converted(value, known[name])
        if settings[name] is None:
            raise UsageError(f"{file}: {key} takes {_expected(known[name].flag_type)}, but is {value!r}.")
        if known[name].accepts(os.PathLike):
            settings[name] = _beside(file, settings[name])
    return settings


def _refuse_strays(file: Path, section: str, entries: dict[str, Any], known: dict[str, DeclaredOption]) -> None:
    """A setting that was added at the end of a file falls under its last section."""
    for key, value in entries.items():
        declared = known.get(key.replace("-", "_"))
        if declared and _converted(value, declared) is not None:
            raise UsageError(
                f"{file}: {key} stands under [{section}]. Move it above that line. If it does belong to {section}, "
                f"write {section} = {{ {key} = ... }}."
            )


def _converted(value: Any, declared: DeclaredOption) -> Any:
    """The value as the command line would give it, or None if it is of the wrong kind."""
    kind = declared.flag_type
    if get_origin(kind) is list:
        items = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else [value]
        if any(isinstance(item, dict | list | bool) for item in items):
            return None
        return [f"{name}={item}" for name, item in value.items()] if isinstance(value, dict) else list(map(str, items))
    if get_origin(kind) is Literal:
        return value if value in get_args(kind) else None
    if declared.option.once and isinstance(value, list):
        return ",".join(map(str, value))
    return value if type(value) is kind or (type(value), kind) == (int, float) else None


def _expected(kind: Any) -> str:
    return (
        f"one of {listing(get_args(kind))}" if get_origin(kind) is Literal else _EXPECTED.get(kind, "a list of texts")
    )


def _beside(file: Path, paths: str | list[str]) -> Any:
    if isinstance(paths, list):
        return [match for path in paths for match in _expanded(_beside(file, path))]
    return str(file.parent / Path(paths).expanduser())


def _expanded(path: str) -> list[str]:
    """The matches of a path with wildcards, as a shell would give them."""
    return [path] if Path(path).exists() else sorted(glob.glob(path)) or [path]  # noqa: PTH207
