"""The file that makes a folder a store or a study, and states its format version."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.settings import MARKER
from ..errors import StoreError
from . import files
from .files import FORMAT_VERSION


@dataclass(frozen=True)
class Marker:
    """The format version, and for a study the names of its labels, outermost first."""

    format_version: int
    labels: list[str]


def read_marker(folder: Path) -> Marker | None:
    """The marker of a folder, if it has one. A format that this release cannot read is an error."""
    with files.reporting_read_errors(folder / MARKER):
        try:
            fields = json.loads((folder / MARKER).read_bytes())
            marker = Marker(int(fields["format_version"]), list(map(str, fields.get("labels", []))))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, KeyError, TypeError, OverflowError):
            marker = Marker(0, [])
    if marker.format_version < 1:
        raise StoreError(
            f'{folder / MARKER} is damaged. Restore its content: {{"format_version": {FORMAT_VERSION}}} for a store, '
            f'or {{"format_version": {FORMAT_VERSION}, "labels": ["NAME"]}} for a study.'
        )
    if marker.format_version > FORMAT_VERSION:
        raise StoreError(
            f"The store {folder} has format version {marker.format_version}, and this release reads up to version "
            f"{FORMAT_VERSION}. Upgrade extrap-pipeline to open it."
        )
    return marker


def write_marker(folder: Path, labels: Sequence[str] = ()) -> None:
    """Mark a folder with the current format version, durably."""
    files.write_json(folder / MARKER, {"format_version": FORMAT_VERSION, **({"labels": labels} if labels else {})})
    files.sync(folder)
