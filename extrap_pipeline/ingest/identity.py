"""Telling which inputs the store has already: unchanged, changed, moved or copied."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..config import IngestSettings
from ..errors import listing
from ..store import Source
from .inputs import Input
from .staging import filters

log = logging.getLogger(__name__)


@dataclass
class Triage:
    """The inputs of one call, sorted by what has to be done about them."""

    to_read: list[Input] = field(default_factory=list)
    unchanged: list[Input] = field(default_factory=list)
    copies: list[Input] = field(default_factory=list)
    same_run: dict[Path, str] = field(default_factory=dict)  # an input's file in the store, where its content is there


def triage(inputs: Sequence[Input], sources: Mapping[str, Source], settings: IngestSettings) -> Triage:
    """Match inputs with stored runs by content.

    Equal content is the same run unless the names insist otherwise, by other parameter values or by another
    repetition number beside an original that still exists.
    """
    result = Triage()
    by_content: dict[str, dict[str, Source]] = defaultdict(dict)
    for name, source in sources.items():
        by_content[source.fingerprint][name] = source
    for one in inputs:
        for name, source in by_content[one.fingerprint].items():
            if source.path == str(one.path):
                result.same_run[one.path] = name
    present = {str(one.path) for one in inputs}
    for must_share_mark in (True, False):
        for one in inputs:
            for name, source in by_content[one.fingerprint].items():
                is_free = one.path not in result.same_run and name not in result.same_run.values()
                fits = _same_point(one, source.fixed, settings) and (source.mark == one.mark or not must_share_mark)
                if is_free and fits and source.path not in present and not _exists(source.path):
                    result.same_run[one.path] = name
    read: dict[str, list[Input]] = defaultdict(list)
    for one in sorted(inputs, key=lambda one: len(one.name.parameters)):  # a copy's folder may add a number
        if one.path in result.same_run:
            source = sources[result.same_run[one.path]]
            is_current = source.recipe == one.recipe(settings, filters(settings, source.parameters))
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


def replaced_by(source: Source, sources: Mapping[str, Source]) -> str | None:
    """The stored file that holds an earlier content of the same path and point."""
    return next((name for name, old in sources.items() if old.path == source.path and old.fixed == source.fixed), None)


def _same_point(one: Input, fixed: Mapping[str, float], settings: IngestSettings) -> bool:
    return all(fixed.get(name, value) == value for name, value in {**one.name.parameters, **settings.given}.items())


def _same_mark(first: str, second: str) -> bool:
    """Marks are numbers joined by dots, outermost first. Outer ones depend on where the search began."""
    return all(a == b for a, b in zip(first.split(".")[::-1], second.split(".")[::-1], strict=False))


def _exists(path: str) -> bool:
    """Whether a source is still there. The path of a run with one file per rank has a `*` for the rank."""
    try:
        return Path(path).exists() or ("*" in path and any(Path("/").glob(path.lstrip("/"))))
    except (OSError, ValueError):
        return True
