"""What was measured and what was skipped, as the page tells it."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import isclose
from pathlib import Path

from ..results import Contents, Skipped
from ..store.contents import contents_of
from ..store.records import Source
from ..store.study import Study
from .subject import Subject


@dataclass(frozen=True)
class Provenance:
    """Paths are relative to the folder that holds all inputs, since the page is meant to be sent around."""

    title: str
    labels: Mapping[str, str]  # of the part of a study
    contents: Contents  # of the runs behind the models
    used: list[tuple[list[float], str, int, str]]  # each point of each input, with its path, its runs and its reader
    unused_runs: int  # that the store has outside the models' slice
    skipped: list[Skipped]
    notes: list[tuple[str, int]]  # what readers warned of, and about how many inputs
    remarks: list[tuple[str, int]]  # the same for how they read them
    warnings: list[str]


def provenance(subject: Subject, study: Study | None) -> Provenance:
    """Describe the store behind the models."""
    store, info, part = subject.models.store, subject.info, subject.part_of(study)
    sliced = (_within(source, info.view.where) for source in store.sources.values())
    sources = sorted((source for source in sliced if source.points), key=lambda source: source.path)
    folders = [os.path.split(path)[0] for path in [s.path for s in sources] + [s.path for s in store.catalog.skipped]]
    root = os.path.commonpath(absolute) if (absolute := [f for f in folders if f.startswith(os.sep)]) else ""

    def short(path: str) -> str:
        return path.removeprefix(root.rstrip(os.sep) + os.sep)

    contents = contents_of(sources)
    used = [
        ([point[own.parameters.index(name)] for name in contents.parameters], short(own.path), runs, own.reader)
        for own in sources
        for point, runs in zip(own.points, own.runs, strict=True)
    ]
    names = {source.application for source in sources}
    place = root and not study and (Path(sources[0].path).stem if len(sources) == 1 else Path(root).name)
    warnings = [*store.warnings, *info.hints]
    if info.data_version != store.data_version:
        warnings.insert(0, "The measurements have changed since the models were fitted. Run `extrap-pipeline model`.")
    return Provenance(
        (len(names) == 1 and names.pop()) or place or (study or store).path.resolve().name,
        part.labels if part else {},
        contents,
        sorted(used),
        sum(sum(source.runs) for source in store.sources.values()) - contents.runs,
        [Skipped(short(entry.path), entry.reason) for entry in store.catalog.skipped],
        Counter(note for source in sources for note in source.notes).most_common(),
        Counter(remark for source in sources for remark in source.remarks).most_common(),
        [warning.replace(root + os.sep, "") if root else warning for warning in warnings],
    )


def _within(source: Source, where: Mapping[str, float]) -> Source:
    """An input with only its runs in a slice."""
    columns = {source.parameters.index(name): value for name, value in where.items() if name in source.parameters}
    kept = [
        k
        for k, point in enumerate(source.points)
        if all(isclose(point[c], v, rel_tol=1e-12) for c, v in columns.items())
    ]
    return replace(source, points=[source.points[k] for k in kept], runs=[source.runs[k] for k in kept])
