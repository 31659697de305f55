"""Telling which inputs the store has already: unchanged, changed, moved or copied."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..core.settings import IngestSettings
from ..errors import listing
from ..results import Skipped
from ..store import Source
from ..store.labels import natural_key
from ..store.records import Seen
from . import plugins
from .inputs import Input
from .names import is_failed
from .staging import fingerprint

log = logging.getLogger(__name__)


@dataclass
class Triage:
    """The inputs of one call, sorted by what has to be done about them."""

    to_read: list[Input] = field(default_factory=list)
    unchanged: list[Input] = field(default_factory=list)
    copies: list[Input] = field(default_factory=list)
    same_run: dict[Path, str] = field(default_factory=dict)  # an input's file in the store, where its content is there
    overwritten: list[str] = field(default_factory=list)  # the files of runs over which another run was moved


def triage(
    inputs: Sequence[Input], sources: Mapping[str, Source], seen: Mapping[str, Seen], settings: IngestSettings
) -> Triage:
    """Match inputs with stored runs by content.

    Equal content is the same run unless the original is still in its place and the names insist otherwise, by other
    parameter values or by another repetition number.
    """
    by_content: dict[str, dict[str, Source]] = defaultdict(dict)
    for name, source in sources.items():
        by_content[source.fingerprint][name] = source
    result = Triage(same_run=_stored_files(inputs, by_content, seen, settings))
    moved_in = {str(one.path): one for one in inputs if one.path in result.same_run}
    for name in sources.keys() - result.same_run.values():
        if (rival := moved_in.get(sources[name].path)) and _same_point(rival, sources[name].fixed, settings):
            result.overwritten.append(name)
    read: dict[str, list[Input]] = defaultdict(list)
    for one in sorted(inputs, key=lambda one: len(one.name.parameters)):  # a copy's folder may add a number
        if one.path in result.same_run:
            source = sources[result.same_run[one.path]]
            is_current = source.recipe == one.recipe(settings, source.parameters)
            is_current &= source.reader_version == plugins.version_of(one.reader)
            (result.unchanged if is_current else result.to_read).append(one)
            continue
        twins = [(source.fixed, source.mark) for source in by_content[one.fingerprint].values()]
        twins += [(other.name.parameters, other.mark) for other in read[one.fingerprint]]
        marks = [mark for fixed, mark in twins if _same_point(one, fixed, settings)]
        if any(not mark or not one.mark or _same_mark(mark, one.mark) for mark in marks):
            result.copies.append(one)
        else:
            if marks:
                log.warning("%s is identical to another repetition. If it is a copy, delete it.", one.path)
            result.to_read.append(one)
            read[one.fingerprint].append(one)
    if result.copies:
        log.info("Not counted twice, being copies of other inputs: %s.", listing((c.path for c in result.copies), 3))
    return result


def _stored_files(
    inputs: Sequence[Input],
    by_content: Mapping[str, Mapping[str, Source]],
    seen: Mapping[str, Seen],
    settings: IngestSettings,
) -> dict[Path, str]:
    """The stored file of each input that is in its old place or has moved. The likeliest moves are taken first."""
    found = {
        one.path: name
        for one in inputs
        for name, source in by_content[one.fingerprint].items()
        if source.path == str(one.path)
    }
    present, taken = {str(one.path): one.fingerprint for one in inputs}, set(found.values())

    def has_left(source: Source) -> bool:
        return present[source.path] != source.fingerprint if source.path in present else not still_exists(source.path)

    def is_renamed(one: Input, source: Source) -> bool:
        """A rename keeps the time stamp. Without that sign, a file that is written anew is equal only by chance."""
        keeps_stamp = source.path in seen and seen[source.path].stamp == one.stamp
        is_written_anew = str(one.path) in seen or source.path in present
        return _agree(settings.given, source.fixed) and (keeps_stamp or not is_written_anew)

    for same_point, same_mark in ((True, True), (True, False), (False, True), (False, False)):
        for one in (one for one in inputs if one.path not in found):
            for name, source in by_content[one.fingerprint].items():
                fits = _same_point(one, source.fixed, settings) if same_point else is_renamed(one, source)
                if fits and (source.mark == one.mark or not same_mark) and name not in taken and has_left(source):
                    found[one.path] = name
                    taken.add(name)
                    break
    return found


def marked_as_failed(sources: Mapping[str, Source], skipped: Iterable[Skipped]) -> dict[str, str]:
    """The stored files whose input has moved to a name that marks it as failed, each with that skipped path."""
    places = [Path(one.path) for one in skipped if is_failed(Path(one.path).name)]
    gone = {name: source for name, source in sources.items() if places and not still_exists(source.path)}
    found: dict[str, str] = {}
    for title in {Path(source.path).name for source in gone.values()}:
        for place in places:
            for content in _fingerprints_in(place, title):
                name = next((n for n, source in gone.items() if source.fingerprint == content and n not in found), None)
                if name:
                    found[name] = str(place)
    return found


def _fingerprints_in(place: Path, title: str) -> set[str | Skipped]:
    """Those of a file or folder, and of what lies in it under this name. A `*` in the name stands for the ranks."""
    runs: dict[Path, list[Path]] = defaultdict(list, {place: [place]})
    with suppress(OSError, ValueError):
        for path in sorted(place.rglob(title), key=lambda path: natural_key(path.name)):
            runs[path.with_name(title)].append(path)
    return {fingerprint(Input(path, tuple(files))) for path, files in runs.items()}


def replaced_by(source: Source, sources: Mapping[str, Source]) -> str | None:
    """The stored file that holds an earlier content of the same path and point."""
    return next((name for name, old in sources.items() if old.path == source.path and old.fixed == source.fixed), None)


def _same_point(one: Input, fixed: Mapping[str, float], settings: IngestSettings) -> bool:
    return _agree({**one.name.parameters, **settings.given}, fixed)


def _agree(wanted: Mapping[str, float], fixed: Mapping[str, float]) -> bool:
    return all(fixed.get(name, value) == value for name, value in wanted.items())


def _same_mark(first: str, second: str) -> bool:
    """Marks are numbers joined by dots, outermost first. Outer ones depend on where the search began."""
    return all(a == b for a, b in zip(first.split(".")[::-1], second.split(".")[::-1], strict=False))


def still_exists(path: str) -> bool:
    """Whether a source is still there. The path of a run with one file per rank has a `*` for the rank."""
    try:
        return Path(path).exists() or ("*" in path and any(Path("/").glob(path.lstrip("/"))))
    except (OSError, ValueError):
        return True
