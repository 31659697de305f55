"""The code inside the page: its own modules joined into one script, its styles, and plotly.js."""

from __future__ import annotations

import base64
import hashlib
import re
from functools import cache
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path

from .packing import compressed

_STYLES = ("theme", "frame", "overview", "explorer", "icicle", "trends", "documents", "phone")
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./(\w+)\.js";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?(?:function|class|const) (\w+))", re.MULTILINE)


def bundle(entry: str) -> str:
    """A module and those that it imports as one script, in which `modules.NAME` holds each one's exports.

    A page that is a single file cannot load modules. They may use `import { a } from "./b.js";`, and `export` in front
    of a declaration.
    """
    parts: dict[str, str] = {}

    def add(name: str) -> None:
        source = _read("scripts", f"{name}.js")
        for _, needed in _IMPORT.findall(source):
            if needed not in parts:
                add(needed)
        exports = ", ".join(exported for _, exported in _EXPORT.findall(source))
        body = _EXPORT.sub(r"\1", _IMPORT.sub(r"const \1 = modules.\2;", source))
        parts[name] = f"modules.{name} = (() => {{\n{body}return {{ {exports} }};\n}})();\n"

    add(entry)
    return '"use strict";\nvar modules = {};\n' + "".join(parts.values())


def styles() -> str:
    """All style sheets."""
    return "".join(_read("styles", f"{name}.css") for name in _STYLES)


@cache
def chart_library() -> tuple[str, str]:
    """The plotly.js of the installed plotly package, compressed, and its digest. The package is not imported."""
    file = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))
    source = file.read_text(encoding="utf-8")
    return compressed(source.encode()), digest(source)


def digest(script: str) -> str:
    """How a Content-Security-Policy names a script that may run."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def _read(folder: str, name: str) -> str:
    return files(__package__).joinpath(folder).joinpath(name).read_text(encoding="utf-8")
