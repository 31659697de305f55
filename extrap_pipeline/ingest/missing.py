"""Naming the runs that are missing tonight, so that older ones never fill the gap in silence."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median_high

from ..core.text import point_text
from ..errors import StoreError, counted, listing
from ..store import Source, Store, files
from ..store.contents import runs_by_point
from ..store.records import Entry, Point, Presence, Seen
from ..store.study import StudyPart
from ..vocabulary import PARAMETER_PREFIX
from .grouping import grouped, sources_by_point

COMPARED_PARTS = 7
_MOST_NAMED = 12


@dataclass(frozen=True)
class EarlierParts:
    """What the nights before this one say about it. A store outside a study has none."""

    title: str = ""  # of the last of them
    seen: Mapping[str, Seen] = field(default_factory=dict)  # its inputs
    usual_runs: Mapping[Point, int] = field(default_factory=dict)
    inputs: Mapping[Point, Sequence[str]] = field(default_factory=dict)  # of the last part that had all those runs

    @classmethod
    def of(cls, parts: Sequence[StudyPart]) -> EarlierParts:
        """Look at some parts, oldest first. One that cannot be read is passed over."""
        nights: dict[Point, list[list[str]]] = defaultdict(list)
        title, seen = "", {}
        for part in reversed(parts):
            with suppress(StoreError):
                store = Store.open(part.path)
                for point, paths in _inputs_by_point(store).items():
                    nights[point].append(paths)
                if not title:
                    title, seen = part.title, store.catalog.seen
        usual = {point: median_high(map(len, lists)) for point, lists in nights.items()}
        inputs = {point: next(p for p in lists if len(p) >= usual[point]) for point, lists in nights.items()}
        return cls(title, seen, usual, inputs)

    def has_used(self, path: str, stamp: str) -> bool:
        """Whether the night before had this very file among its inputs."""
        return path in self.seen and self.seen[path].stamp == stamp and not self.seen[path].excluded_by

    def warnings(self, sources: Collection[Source]) -> list[str]:
        """A warning about the points at which these sources have fewer runs than the earlier parts had."""
        if not self.usual_runs:
            return []
        runs, present = runs_by_point(sources), sources_by_point(sources)
        gaps = []
        for point, usual in sorted(self.usual_runs.items()):
            if runs[point] < usual and dict(point).keys() == dict(next(iter(runs), point)).keys():
                names = {_run_name(source.path) for source in present.get(point, ())}
                absent = sorted(set(map(_run_name, self.inputs[point])) - names)
                named = f": {listing(absent, 3)}" if absent and len(set(self.inputs[point])) >= usual else ""
                gaps.append(f"{point_text(dict(point))} ({usual - runs[point]} of {usual}{named})")
        if not gaps:
            return []
        return [f"Runs are missing, compared with {self.title} and before: {listing(gaps, _MOST_NAMED)}."]


def presence_warnings(entries: Iterable[Entry]) -> list[str]:
    """Warnings about the stored runs that the last ingest did not find, or found as they were among renewed ones."""
    paths = grouped((entry.presence, entry.path) for entry in entries)
    warnings = []
    if renewed := paths.get(Presence.RENEWED):
        warnings.append(
            f"{counted(len(renewed), 'input')} replaced earlier runs of the same names, which are no longer in the "
            "store. To keep each night, add --label night=$(date +%F) and use a new --store."
        )
    if stale := paths.get(Presence.STALE):
        warnings.append(
            f"New runs are missing for {counted(len(stale), 'input')}, whose files are left from an earlier time: "
            f"{_paths_text(stale)}. The old rows are used beside the new ones. `remove` takes them out."
        )
    if gone := paths.get(Presence.GONE):
        warnings.append(
            f"The files of {counted(len(gone), 'stored input')} are missing: {_paths_text(gone)}. "
            "The rows that were read earlier are still used. `remove` takes them out."
        )
    return warnings


def _inputs_by_point(store: Store) -> dict[Point, list[str]]:
    """The input of each run of a store."""
    with files.reading_parquet(store.runs_file) as file:
        table = file.read(use_threads=False)
    columns = sorted(name for name in table.column_names if name.startswith(PARAMETER_PREFIX))
    inputs = defaultdict(list)
    for run in table.select([*columns, "source"]).to_pylist():
        point = tuple((name.removeprefix(PARAMETER_PREFIX), run[name]) for name in columns)
        inputs[point].append(run["source"])
    return inputs


def _run_name(path: str) -> str:
    """The innermost name in a path that has a number, and so tells the run from its neighbours."""
    return next((name for name in reversed(Path(path).parts) if any(map(str.isdigit, name))), path)


def _paths_text(paths: Sequence[str]) -> str:
    if len(paths) == 1:
        return paths[0]
    folder = os.path.commonpath(paths)
    return f"{listing(sorted(str(Path(path).relative_to(folder)) for path in paths), _MOST_NAMED)} in {folder}"
