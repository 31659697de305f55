"""Bringing a store up to date with its inputs. Nothing enters the store until all inputs are read and checked."""

from __future__ import annotations

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.settings import IngestSettings
from ..core.text import point_text
from ..core.workers import Executor
from ..errors import ExtrapError, InputError, UsageError, listing, unknown_name
from ..results import IngestResult, Skipped
from ..store import Source, Store
from ..store.contents import contents_of
from ..store.measurements import renumber
from ..store.records import Catalog, Seen, digest
from ..store.runs import refresh_runs
from . import plugins
from .bookkeeping import entries_after, lies_in, warnings_about, with_stored_rows
from .discovery import absolute, by_cause, discover
from .grouping import sources_by_point
from .identity import Triage, marked_as_failed, replaced_by, still_exists, triage
from .inputs import Input, frame_input, name_inputs
from .missing import EarlierParts
from .parameters import varying_names
from .remedies import IngestedRuns, another_store
from .staging import Excluded, StagingTask, fingerprint, stage
from .unfinished import unfinished

_HASHED_BYTES_PER_SECOND = 2e9
_READ_BYTES_PER_SECOND = 2e8
_SECONDS_PER_INPUT = 0.01

log = logging.getLogger(__name__)


class Update:
    """One ingest of paths and DataFrames. Unless it is a dry run, the store must be locked."""

    def __init__(
        self,
        store: Store,
        inputs: Sequence[Any],
        settings: IngestSettings,
        executor: Executor,
        dry_run: bool,
        earlier: EarlierParts,
    ) -> None:
        plugins.check_options(settings.reader_options)
        self._store, self._settings, self._executor, self._earlier = store, settings, executor, earlier
        self._staging = None if dry_run else store.staging.absolute()
        self._roots = [absolute(path) for path in inputs if isinstance(path, str | os.PathLike)]
        self._frames = [frame_input(frame) for frame in inputs if not isinstance(frame, str | os.PathLike)]
        self._skipped: list[Skipped] = []
        self._excluded: dict[Path, Excluded] = {}
        self._left_over: list[Input] = []
        self._warnings: list[str] = []
        self._found: list[Input] = []

    def run(self) -> IngestResult:
        inputs = self._without_left_overs(self._find())
        todo = triage(inputs, self._store.sources, self._store.catalog.seen, self._settings)
        dropped = {*todo.overwritten, *self._failed_since(todo)}
        stored = {name: source for name, source in self._store.sources.items() if name not in dropped}
        # Stored files that are read again with other options do not bind this call to their parameters.
        superseded = {todo.same_run.get(one.path) for one in todo.to_read}
        known = self._store.parameters if stored.keys() - superseded else None
        read = self._read(todo.to_read, inputs, known)
        self._require_something(bool(read or todo.unchanged or todo.copies or dropped))
        kept = {**stored, **{name: replace(stored[name], path=str(path)) for path, name in todo.same_run.items()}}
        names = {}
        for task, source in read:
            name = todo.same_run.get(task.input.path) or replaced_by(source, kept) or _file_name(source)
            names[name] = task, source
            kept.pop(name, None)
        _tell_why_read_again((stored[name], source) for name, (_, source) in names.items() if name in stored)
        fresh = [source for _, source in read]
        by_path = {str(one.path): one for one in inputs}
        IngestedRuns([*kept.values(), *fresh], by_path, self._found, self._settings, self._store.path).check(fresh)
        new, staged = _number_repetitions(names, kept.values())
        tell_notes(new.values())
        catalog = self._catalog(inputs, {**kept, **new}, is_checked=bool(new) and not self._settings.pool)
        for line in by_cause(self._skipped):
            log.warning("Skipped %s", line)
        for warning in catalog.warnings:
            log.warning("%s", warning)
        if self._staging:
            # Files with other parameters go first: pandas and DuckDB need one set of columns at every moment.
            stale = [name for name in new if name in stored and stored[name].parameters != new[name].parameters]
            self._store.commit(staged, [*stale, *dropped], catalog)
            self._store.sources = dict(sorted({**kept, **new}.items()))
            refresh_runs(self._store)
        replaced = sum(name in stored for name in new)
        counts = len(new) - replaced, replaced, len(todo.unchanged), len(todo.copies), len(self._excluded)
        return IngestResult(contents_of({**kept, **new}.values()), *counts, self._skipped, dry_run=not self._staging)

    def _without_left_overs(self, inputs: list[Input]) -> list[Input]:
        """In folders that are used again each night, a file that nothing has touched is no run of tonight."""
        own, before = {source.path for source in self._store.sources.values()}, self._earlier
        untouched = [one for one in inputs if before.has_used(str(one.path), one.stamp)]
        if inputs and len(untouched) == len(inputs):  # the same runs under another label, as was asked
            self._warnings.append(f"All new runs are missing: these are the same runs as in {before.title}.")
            return inputs
        self._left_over = [one for one in untouched if str(one.path) not in own]
        reason = f"Its new run is missing: the file is left over from {before.title}. Run it again, or delete it."
        self._skip(Skipped(str(one.path), reason) for one in self._left_over)
        paths = {one.path for one in self._left_over}
        return [one for one in inputs if one.path not in paths]

    def _failed_since(self, todo: Triage) -> list[str]:
        """The stored files of runs that have been renamed as failed. Their content is still there, under that name."""
        claimed = set(todo.same_run.values())
        failed = marked_as_failed({k: s for k, s in self._store.sources.items() if k not in claimed}, self._skipped)
        for name, place in failed.items():
            log.warning("%s is now %s, so its rows leave the store.", self._store.sources[name].path, place)
        return list(failed)

    def _find(self) -> list[Input]:
        """The inputs, each with its fingerprint. Only those whose size or time of change is new are hashed."""
        seen = self._store.catalog.seen
        self._found, skipped = discover(self._roots, self._settings, seen)
        self._skip(skipped)
        inputs = name_inputs(self._found, self._settings, self._store.parameters)
        cut_off = unfinished(inputs, seen)
        self._skip(cut_off.values())
        inputs = [one for one in inputs if one.path not in cut_off]
        prints: dict[Path, str | Skipped] = {
            one.path: entry.fingerprint
            for one in inputs
            if (entry := seen.get(str(one.path))) and entry.stamp == one.stamp
        }
        new = [one for one in inputs if one.path not in prints]
        hashed = self._executor.map(fingerprint, new, "Checking", _size(new) / _HASHED_BYTES_PER_SECOND)
        prints.update(zip((one.path for one in new), hashed, strict=True))
        self._skip(result for result in hashed if isinstance(result, Skipped))
        inputs = [replace(one, fingerprint=text) for one in inputs if isinstance(text := prints[one.path], str)]
        return inputs + list({one.path: one for one in self._frames}.values())

    def _read(
        self, chosen: Sequence[Input], inputs: Sequence[Input], known: Sequence[str] | None
    ) -> list[tuple[StagingTask, Source]]:
        varying = varying_names(inputs)
        tasks: list[StagingTask] = []
        for one in sorted(chosen, key=lambda one: -_size([one])):  # the largest first, so that workers end together
            seen = self._store.catalog.seen.get(str(one.path))
            if seen and seen.fingerprint == one.fingerprint and seen.excluded_by == self._full_recipe(one):
                self._excluded[one.path] = Excluded()
            else:
                explain = not (self._staging or tasks)
                tasks.append(StagingTask(one, self._settings, known, varying, self._staging, explain))
        seconds = _size(chosen) / _READ_BYTES_PER_SECOND + _SECONDS_PER_INPUT * len(tasks)
        results = zip(tasks, self._executor.map(stage, tasks, "Reading", seconds), strict=True)
        ordered = sorted(results, key=lambda pair: pair[0].input.path)
        self._skip(result for _, result in ordered if isinstance(result, Skipped))
        self._excluded |= {task.input.path: result for task, result in ordered if isinstance(result, Excluded)}
        return [(task, result) for task, result in ordered if isinstance(result, Source)]

    def _full_recipe(self, one: Input) -> str:
        return one.recipe(self._settings) + plugins.version_of(one.reader)

    def _skip(self, skipped: Iterable[Skipped]) -> None:
        self._skipped += skipped
        if self._settings.strict and self._skipped:
            first = self._skipped[0]
            raise InputError(first.path, first.reason, "Nothing was stored, because of --strict.")

    def _require_something(self, is_usable: bool) -> None:
        if is_usable:
            return
        offered: dict[str, set[str]] = defaultdict(set)
        for excluded in self._excluded.values():
            for name, texts in excluded.offered.items():
                offered[name].update(texts)
        for name in self._settings.where if offered else ():
            if name not in offered and name not in self._store.parameters:
                raise unknown_name("parameter, metadata or text column", name, offered)
        if self._excluded:
            values = [
                f"{name} is {listing(sorted(offered[name]))}" for name in self._settings.where if offered.get(name)
            ]
            raise UsageError(f"--where leaves no run. {'; '.join(values) or 'Check its values'}.")
        if not self._skipped:
            raise UsageError("There is nothing to ingest. Name a profile, a table or a folder of runs.")
        lines = by_cause(self._skipped)
        more = [f"and {len(lines) - 10} more"] if len(lines) > 10 else []
        raise ExtrapError("\n".join(["No input can be used:", *lines[:10], *more]) if len(lines) > 1 else lines[0])

    def _catalog(self, inputs: Sequence[Input], sources: Mapping[str, Source], is_checked: bool) -> Catalog:
        """The catalog after this call. What it knew about paths outside this call's inputs stays."""
        old, paths = self._store.catalog, {source.path for source in sources.values()}
        roots, failed = set(map(str, self._roots)), {skipped.path for skipped in self._skipped}
        entries = entries_after(self._store, sources, inputs, self._roots, failed)
        lost = {name: old.sources[name] for name, path in self._store.missing().items() if path not in paths}
        seen = {path: entry for path, entry in old.seen.items() if not lies_in(path, roots)}
        usable = [one for one in inputs if one.files and str(one.path) not in failed]
        for one in [*usable, *self._left_over]:
            excluded_by = self._full_recipe(one) if one.path in self._excluded else ""
            seen[str(one.path)] = Seen(one.stamp, one.fingerprint, one.reader, int(one.match), excluded_by)
        # The further lines of a reason quote the input, which may hold secrets, so they are not stored.
        brief = [replace(one, reason=one.reason.partition("\n")[0]) for one in self._skipped]
        self._skipped = with_stored_rows(self._skipped, entries.values())
        earlier = [one for one in old.skipped if not lies_in(one.path, roots) and still_exists(one.path)]
        skipped = with_stored_rows([*earlier, *brief], entries.values())
        apart = [another_store(self._store.path)] if self._store.sources else []
        warnings = warnings_about(sources, entries, apart if is_checked else None)
        warnings += [*self._earlier.warnings(sources.values()), *self._warnings]
        return Catalog({**lost, **entries}, seen, skipped, warnings)


def _size(inputs: Iterable[Input]) -> int:
    try:
        return sum(member.stat().st_size for one in inputs for member in one.members())
    except OSError:  # reading will say what is wrong
        return 0


def _file_name(source: Source) -> str:
    """A name that a person can recognize and that no other input gets."""
    title = re.sub(r"[^A-Za-z0-9.]+", "-", "-".join(Path(source.path).parts[-2:]))[-60:].strip(".-")
    return f"{title or 'input'}-{digest(source.path, source.fingerprint, source.fixed)}.parquet"


def _number_repetitions(
    read: Mapping[str, tuple[StagingTask, Source]], kept: Iterable[Source]
) -> tuple[dict[str, Source], dict[str, Path]]:
    """Shift an input's repetition numbers where another input has them at one of its points."""
    taken = sources_by_point(kept)
    sources, staged = {}, {}
    for name, (task, source) in sorted(read.items(), key=lambda item: not item[1][1].mark):
        (first, last), file = source.repetitions, task.file
        others = [other.repetitions for point in source.named_points() for other in taken.get(point, ())]
        if any(low <= last and first <= high for low, high in others):
            shift = max(high for _, high in others) + 1 - first
            source = replace(source, repetitions=[first + shift, last + shift])
            if file:
                renumber(file, file := file.with_suffix(".renumbered"), shift)
        for point in source.named_points():
            taken.setdefault(point, []).append(source)
        sources[name] = source
        if file:
            staged[name] = file
    return sources, staged


def _tell_why_read_again(pairs: Iterable[tuple[Source, Source]]) -> None:
    """Explain why inputs were read whose content the store had. Each pair is the stored source and the new one."""
    paths = defaultdict(list)
    for old, new in pairs:
        if old.fingerprint != new.fingerprint:
            continue
        if old.path != new.path and old.fixed != new.fixed:
            log.info("%s has moved to %s, and now stands for %s.", old.path, new.path, point_text(new.fixed))
        elif old.recipe == new.recipe:
            paths[f"the {new.reader} reader has a new version"].append(new.path)
        else:
            paths["the names or the options have changed"].append(new.path)
    for cause, own in paths.items():
        log.info("Read again, since %s: %s.", cause, listing(own, 3))


def tell_notes(sources: Iterable[Source]) -> None:
    """Pass on what readers said, once for all inputs that share a note."""
    paths = defaultdict(list)
    for source in sources:
        for level, notes in ((logging.INFO, source.remarks), (logging.WARNING, source.notes)):
            for note in notes:
                paths[level, note].append(source.path)
    for (level, note), (first, *others) in paths.items():
        log.log(level, "%s: %s", f"{first} and {len(others)} more" if others else first, note)
