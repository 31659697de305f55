"""`--config FILE`: the options of `run` in a TOML file. The command line overrides it."""

from __future__ import annotations

import glob
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

import typer

from ..errors import UsageError, listing, unknown_name
from ..toml_file import read_toml

MOST_MEGABYTES = 1
_PATHS = frozenset({"inputs", "store", "report", "summary", "junit", "baseline", "expect_file"})
_JOINED = frozenset({"poly_exponents", "log_exponents"})


def _apply(context: typer.Context, file: str | None) -> str | None:
    if file is not None and not context.resilient_parsing:
        from .run import run

        kinds = {
            name: kind for name, kind in get_type_hints(run).items() if name not in ("context", "config", "return")
        }
        context.default_map = read_settings(Path(file), kinds)
    return file


Config = Annotated[
    str | None,
    typer.Option(metavar="FILE", callback=_apply, is_eager=True, help="Take options from this TOML file."),
]


def read_settings(file: Path, kinds: dict[str, Any]) -> dict[str, Any]:
    """The options in a file, checked against their types. Paths are relative to the file."""
    settings = {}
    for key, value in read_toml(file, MOST_MEGABYTES, 'store = "out"').items():
        name = key.replace("-", "_")
        if name not in kinds:
            known = (name.replace("_", "-") for name in kinds)
            remark = " Settings stand at the top of the file, outside any [section]." * isinstance(value, dict)
            raise UsageError(f"{file}: {unknown_name('setting', key, known)}{remark}")
        if name in settings:
            raise UsageError(f"{file}: {key} is given twice. Keep one.")
        if isinstance(value, dict) and (
            lost := [k for k in value if k.replace("-", "_") in kinds and k != "processes"]
        ):
            raise UsageError(f"{file}: {lost[0]} stands under [{key}]. Move it above that line.")
        settings[name] = _converted(
            ",".join(map(str, value)) if name in _JOINED and isinstance(value, list) else value, kinds[name]
        )
        if settings[name] is None:
            raise UsageError(f"{file}: {key} takes {_expected(kinds[name])}, but is {value!r}.")
        if name in _PATHS:
            settings[name] = _beside(file, settings[name])
    return settings


def _without_none(kind: Any) -> Any:
    return get_args(kind)[0] if type(None) in get_args(kind) else kind


def _converted(value: Any, kind: Any) -> Any:
    """The value as the command line would give it, or None if it is of the wrong kind."""
    kind = _without_none(kind)
    if get_origin(kind) is list:
        items = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else [value]
        if any(isinstance(item, dict | list | bool) for item in items):
            return None
        return [f"{name}={item}" for name, item in value.items()] if isinstance(value, dict) else list(map(str, items))
    if get_origin(kind) is Literal:
        return value if value in get_args(kind) else None
    return value if type(value) is kind else None


def _expected(kind: Any) -> str:
    kind = _without_none(kind)
    if get_origin(kind) is Literal:
        return f"one of {listing(get_args(kind))}"
    return {bool: "true or false", int: "a whole number", str: "text in quotes"}.get(kind, "a list of texts")


def _beside(file: Path, paths: str | list[str]) -> Any:
    if isinstance(paths, list):
        return [match for path in paths for match in _expanded(_beside(file, path))]
    return str(file.parent / Path(paths).expanduser())


def _expanded(path: str) -> list[str]:
    """The matches of a path with wildcards, as a shell would give them."""
    return [path] if Path(path).exists() else sorted(glob.glob(path)) or [path]  # noqa: PTH207
