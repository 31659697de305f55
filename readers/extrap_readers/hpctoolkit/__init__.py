"""The reader for the databases that HPCToolkit's `hpcprof` writes."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from extrap_pipeline.errors import InputError
from extrap_pipeline.profile import Profile
from extrap_pipeline.reader import HEAD_BYTES, Match, ReadOptions, ToolName
from extrap_pipeline.vocabulary import counts_resources

from ..decoding import head_text, read_bytes

_MAGIC = b"HPCTOOLKIT"
_XML_NAMES = ("experiment.xml", "experiment.xml.gz")
_FOLDER = re.compile(
    r"hpctoolkit-(?P<program>.+?)-(?:database|measurements)(?P<job>(?:-(?:\d+|[0-9a-f]{8}|database)(?![^-]))*)(?P<rest>.*)"
)
_NAMES_A_COUNT = re.compile(r"(?<![^\W_])(?P<word>[^\W\d_]+)[=_-]?\d")
_RUN_HPCPROF = "Make a database with `hpcstruct FOLDER && hpcprof FOLDER`, and name that."


class HPCToolkitReader:
    """A database is a folder: `meta.db` and `profile.db` in version 4, and `experiment.xml` before that."""

    description = "HPCToolkit databases (meta.db and profile.db, or experiment.xml)"
    version = 3

    def detect(self, path: Path, head: bytes) -> Match:
        if not path.is_dir():
            if _is_experiment(head):
                return Match.CONTENT
            return Match.NAME if head.startswith(_MAGIC) or path.suffix == ".hpcrun" else Match.NO
        names = _file_names(path)
        for name in names.intersection(("meta.db", "profile.db", *_XML_NAMES)):
            start = read_bytes(path / name, HEAD_BYTES)
            if start.startswith(_MAGIC) or _is_experiment(start):
                return Match.CONTENT
            if not start:
                return Match.NAME
        if {"meta.db", "profile.db"} <= names or any(name.endswith(".metric-db") for name in names):
            return Match.NAME
        if any(name.endswith(".hpcrun") for name in names):
            return Match.GUESS if _has_database_beside(path) else Match.NAME
        return Match.NO

    def read(self, path: Path, options: ReadOptions) -> Profile:
        from .experiment import read_experiment
        from .version4 import read_database

        if not path.is_dir():
            if path.suffix == ".hpcrun":
                raise InputError(path, "It is one of HPCToolkit's raw measurements, not a database", _RUN_HPCPROF)
            if read_bytes(path, len(_MAGIC)) == _MAGIC:
                raise InputError(path, "It is only one part of an HPCToolkit database", "Name the folder it is in.")
            return read_experiment(path)
        names = _file_names(path)
        if "meta.db" in names:
            return read_database(path)
        for name in _XML_NAMES:
            if name in names:
                return read_experiment(path / name)
        if any(name.endswith(".hpcrun") for name in names):
            raise InputError(path, "It holds HPCToolkit's raw measurements, not a database", _RUN_HPCPROF)
        raise InputError(path, "It has neither meta.db nor experiment.xml", "Copy all of it, or run hpcprof again.")

    def read_name(self, name: str) -> ToolName | None:
        """The program's name holds parameters only if they are plain ones, unlike the `2.0` of `lulesh2.0`."""
        if not (folder := _FOLDER.fullmatch(name.removesuffix(".d"))):
            return ToolName(chosen=name.removesuffix(".d"), is_run=False) if name.endswith(".d") else None
        words = [found["word"] for found in _NAMES_A_COUNT.finditer(folder["program"])]
        if any(word in ("n", "size") or counts_resources(word) for word in words):
            return ToolName(chosen=folder["program"] + folder["rest"], identifier=folder["job"], is_run=False)
        is_run = not any(map(str.isdigit, folder["rest"]))
        return ToolName(folder["program"], folder["rest"], identifier=folder["job"], is_run=is_run)

    def superseded(self, paths: Sequence[Path]) -> Mapping[Path, str]:
        return {}


def _is_experiment(head: bytes) -> bool:
    if not head.startswith((b"\x1f\x8b", b"\xff\xfe", b"\xfe\xff")) and b"HPCToolkitExperiment" not in head:
        return False
    text = head_text(head)
    return text.lstrip().startswith("<") and "HPCToolkitExperiment" in text


def _file_names(folder: Path) -> set[str]:
    try:
        with os.scandir(folder) as entries:
            return {entry.name for entry in entries if entry.is_file()}
    except OSError:  # ingest reports a folder that it cannot list
        return set()


def _has_database_beside(measurements: Path) -> bool:
    """Whether hpcprof has been run on these measurements, going by the names that it gives its output."""
    name = measurements.name
    usual = {name.replace("measurements", "database"), name.removesuffix(".m") + ".d", f"{name}-database"} - {name}
    return any((measurements.parent / database).is_dir() for database in usual)
