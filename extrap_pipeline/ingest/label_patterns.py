"""Sorting inputs by the labels in their paths, as `{night:label}` in `--pattern` asks.

A folder of nights is searched at each run, so this opens no file and works on plain strings.
"""

from __future__ import annotations

import logging
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import xxhash

from ..core.settings import MARKER
from ..errors import UsageError, listing
from ..store.labels import shape_of
from ..vocabulary import counts_processes
from .names import is_failed, read_name, stem

_MOST_LEVELS_ABOVE_LABELS = 8
_LABEL = re.compile(r"\{([^{}:]*):label\}")
_FIELD = re.compile(r"(\{[^{}]*\}|\*+)")
_NUMBER = r"-?\d[\d.,]*(?:[eE][-+]?\d+)?(?:[kKMG]i?)?"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LabelledPath:
    """A file or folder whose runs all have these labels."""

    path: str
    labels: Mapping[str, str]


def has_labels(pattern: str | None) -> bool:
    """Whether a `--pattern` has a field such as `{night:label}`."""
    return bool(pattern and _LABEL.search(pattern))


class LabelPattern:
    """A `--pattern` with labels. `rest` is the pattern for the runs of one part, with a `*` for each label."""

    def __init__(self, text: str) -> None:
        self._text, self.names, self.rest = text, _LABEL.findall(text), _LABEL.sub("*", text)
        if len(set(self.names)) < len(self.names):
            raise UsageError(f"--pattern {text!r} has a label twice. Write * for the second.")
        if re.search(r":label\}[{*]|[}*]\{[^{}]*:label\}", text):
            raise UsageError(f"--pattern {text!r} does not say where a label ends. Put some text beside it, such as /.")
        self._levels = text.strip("/").split("/")
        self._regexes = [re.compile("".join(map(_regex, _FIELD.split(level))), re.DOTALL) for level in self._levels]
        self._last = max(k for k, level in enumerate(self._levels) if _LABEL.search(level))
        self._is_loose = "{" not in self.rest  # without numbers to go by, it fits nearly any name

    def find(self, root: Path) -> list[LabelledPath]:
        """The labelled paths below an argument, or else the argument itself with the labels of the names above it."""
        found = self._below(str(root))
        for start in reversed(range(1, len(root.parts))):
            found = found or self._from_above(root, start)
        if not found:
            raise UsageError(f"--pattern {self._text!r} fits no folder or file name in {root} or above it.")
        return found

    def _below(self, root: str) -> list[LabelledPath]:
        folders = [root]
        found: list[LabelledPath] = []
        for _ in range(_MOST_LEVELS_ABOVE_LABELS):
            fruitless = []
            for folder in folders:
                found += (own := self._in_folder(folder, 0, {}))
                fruitless += [] if own else [entry for entry in _entries(folder) if entry.is_dir()]
            folders = [entry.path for entry in fruitless if not (self._is_loose and _names_a_run(entry.name))]
        return found

    def _from_above(self, root: Path, start: int) -> list[LabelledPath]:
        """What fits if the pattern begins at this part of the argument's own path."""
        labels: dict[str, str] = {}
        for level, name in enumerate(root.parts[start : start + len(self._levels)]):
            is_file = start + level == len(root.parts) - 1 and root.is_file()
            own = self._read(level, name, is_file, root.parts[start + level - 1])
            if own is None:
                return []
            labels |= own
        following = len(root.parts) - start
        if following <= self._last:
            return self._in_folder(str(root), following, labels)
        return [LabelledPath(str(root), labels)] if self._goes_on(str(root), following) else []

    def _in_folder(self, folder: str, level: int, labels: Mapping[str, str]) -> list[LabelledPath]:
        """What fits if the entries of a folder stand for this level of the pattern."""
        entries, parent = _entries(folder), Path(folder).name
        readings = {entry: self._read(level, entry.name, entry.is_file(), parent) for entry in entries}
        fitting = {entry: {**labels, **own} for entry, own in readings.items() if own is not None}
        if level < self._last:
            return [one for entry, own in fitting.items() for one in self._in_folder(entry.path, level + 1, own)]
        with_runs = {entry for entry in fitting if self._goes_on(entry.path, level + 1)}
        if _LABEL.fullmatch(self._levels[level]):
            with_runs = _without_stray_files(with_runs)
        # A night in which nothing ran is known by the look of its name, and must not be passed over.
        shapes = {shape_of(entry.name) for entry in with_runs}
        chosen = [e for e in fitting if e in with_runs or (e.is_dir() and shape_of(e.name) in shapes - {e.name})]
        chosen = _without_aliases(chosen)
        if chosen and (others := sorted(entry.path for entry in set(entries) - set(chosen) if entry.is_dir())):
            log.info("Ignoring %s, where --pattern finds no runs of their own.", listing(others, 3))
        return [LabelledPath(entry.path, fitting[entry]) for entry in chosen]

    def _goes_on(self, folder: str, level: int) -> bool:
        """Whether something in a folder fits the pattern from this level on."""
        return level >= len(self._levels) or any(
            self._read(level, entry.name, entry.is_file(), "") is not None and self._goes_on(entry.path, level + 1)
            for entry in _entries(folder)
        )

    def _read(self, level: int, name: str, is_file: bool, parent: str) -> dict[str, str] | None:
        """The labels in one name, or None if it does not fit this level. A file may lose its extension."""
        regex = self._regexes[level]
        match = (regex.fullmatch(stem(name)) if is_file else None) or regex.fullmatch(name)
        if not match or (regex.groups and is_failed(name)):
            return None
        if self._is_loose and regex.groups and any(map(_names_a_run, [*match.groups(), parent if is_file else ""])):
            return None
        return dict(zip(_LABEL.findall(self._levels[level]), match.groups(), strict=True))


@dataclass(frozen=True)
class TreeState:
    """What tells, without opening a file, whether anything below some paths has changed."""

    stamp: str
    modified: int  # the time of the newest file in nanoseconds, or 0 if there is no file

    @classmethod
    def of(cls, paths: Iterable[str]) -> TreeState:
        """Look at every file."""
        found = sorted(state for path in paths for state in _states(path, set()))
        return cls(xxhash.xxh3_64_hexdigest(ascii(found).encode()), max((state[1] for state in found), default=0))


def _states(path: str, links: set[str]) -> Iterator[tuple[str, int, int, int]]:
    """The path, time of change, size and mode of each file. Folders that cannot be listed give their path alone."""
    pending = [path]
    while pending:
        folder = pending.pop()
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    if entry.is_file():
                        state = entry.stat()
                        yield entry.path, state.st_mtime_ns, state.st_size, state.st_mode
                    elif entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
                    elif entry.is_symlink() and (target := os.path.realpath(entry.path)) not in links:
                        links.add(target)
                        pending.append(entry.path)
        except OSError:
            with suppress(OSError):
                state = Path(folder).stat()
                yield folder, state.st_mtime_ns, state.st_size, state.st_mode


def _regex(piece: str) -> str:
    if not _FIELD.fullmatch(piece):
        return re.escape(piece)
    return "(.+?)" if _LABEL.fullmatch(piece) else ".*?" if piece[0] == "*" else _NUMBER


def _entries(folder: str) -> list[os.DirEntry[str]]:
    """What is visible in a folder. A file or a store has nothing."""
    try:
        with os.scandir(folder) as entries:
            found = {entry.name: entry for entry in entries if entry.name[0] != "."}
    except OSError:
        return []
    return [] if MARKER in found else [found[name] for name in sorted(found)]


def _names_a_run(title: str) -> bool:
    name = read_name(title)
    return name.is_made_up or any(map(counts_processes, name.parameters))


def _without_stray_files(entries: set[os.DirEntry[str]]) -> set[os.DirEntry[str]]:
    """Where a whole name is the label, folders go before files, and a lone file must have a number in its name."""
    folders = {entry for entry in entries if entry.is_dir() and not Path(entry.path, MARKER).is_file()}
    suffixes = Counter(Path(entry.name).suffix for entry in entries if entry.is_file())
    if folders or not suffixes:
        return folders
    suffix, count = max(sorted(suffixes.items()), key=lambda item: item[1])
    return {e for e in entries if Path(e.name).suffix == suffix and (count > 1 or re.search(r"\d", e.name))}


def _without_aliases(entries: Sequence[os.DirEntry[str]]) -> list[os.DirEntry[str]]:
    """Leave out a link such as `latest` that leads to one of the others."""
    plain = {entry.inode() for entry in entries if not entry.is_symlink()}
    return [e for e in entries if not e.is_symlink() or (Path(e.path).exists() and e.stat().st_ino not in plain)]
