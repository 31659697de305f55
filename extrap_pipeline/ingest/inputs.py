"""From found files to inputs: what each path says about its run, and which files are parts of one run."""

from __future__ import annotations

import logging
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import xxhash

from ..core.settings import IngestSettings
from ..errors import UsageError, counted, listing
from ..reader import Match
from ..store.records import digest
from . import plugins
from .grouping import grouped
from .name_pieces import Piece, is_usual
from .names import Name, Pattern, joined, read_names, stem

if TYPE_CHECKING:
    import pandas as pd

LOCATION_METADATA = {"p": "processes", "threads": "threads"}
"""The parameters that a profile's system tree gives, and their names among its metadata."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Input:
    """One profile, one table, or the per-rank files of one run. Discovery finds it, and `name_inputs` names it."""

    path: Path
    files: tuple[Path, ...]  # or folders that a reader takes whole
    reader: str = ""
    match: Match = Match.NO
    stamp: str = ""
    root: Path = Path()  # the argument under which it was found
    name: Name = field(default_factory=Name)
    ranks: tuple[int, ...] = ()  # of the files, if the run has a file per rank
    application: str = ""  # the words in the names that carry parameters
    group: str = ""  # the words in the other names below the argument
    fingerprint: str = ""
    extension: str = ""
    is_chosen: bool = False  # by its own argument or by a pattern, and not just found in a folder
    needs_counts: bool = False  # its name leaves open what tells the runs apart, so the profile's counts are taken
    frame: pd.DataFrame | None = None  # which then stands for the files

    @property
    def mark(self) -> str:
        """What tells this repetition from its siblings by name."""
        return ".".join(map(str, self.name.repetitions))

    def members(self) -> Iterator[Path]:
        """The files that hold its content."""
        return (member for file in self.files for member in plugins.members(file))

    def recipe(self, settings: IngestSettings, parameters: Collection[str] = ()) -> str:
        """A digest of all that shapes the rows besides the content. A `--where` on one of `parameters` does not."""
        options = (settings.given, settings.from_metadata, settings.columns, settings.flags)
        declared = {one.name for one in plugins.options_of(plugins.named(self.reader))}
        own = sorted(pair for pair in settings.reader_options.items() if pair[0] in declared)
        files = [Path(text).expanduser() for _, text in own]  # An option that names a file stands for its content.
        own += [(str(file), xxhash.xxh3_64_hexdigest(file.read_bytes())) for file in files if os.path.isfile(file)]  # noqa: PTH113
        return digest(self.reader, self.name.parameters, filters(settings, parameters), options, *own)


def filters(settings: IngestSettings, parameters: Collection[str]) -> dict[str, str]:
    """The part of `--where` that selects what is stored. Parameters are stored whole and sliced later."""
    return {name: wanted for name, wanted in settings.where.items() if name not in parameters}


def name_inputs(
    found: Sequence[Input], settings: IngestSettings, known: Collection[str], quietly: bool = False
) -> list[Input]:
    """Read the paths of found files. `known` are the parameters that the store has already."""
    if found and settings.pattern:
        inputs = _by_pattern(found, settings.pattern, quietly)
        if "{" in settings.pattern:
            return _join_ranks(inputs)
        chosen = {one.path for one in inputs}  # it only chooses, and the names speak for themselves
        found = [one for one in found if one.path in chosen]
    if not found:
        return []
    titles = [_titles(one.path) for one in found]
    shared = len(Path(os.path.commonpath([one.path.parent for one in found])).parts) - 1 if len(found) > 1 else None
    names = read_names({"", *(title for own in titles for title in own)})
    inputs = [_by_names(one, own, names, shared, known) for one, own in zip(found, titles, strict=True)]
    by_folders = [_by_names(one, [*own[:-1], ""], names, shared, known) for one, own in zip(found, titles, strict=True)]
    inputs = by_folders if _only_counts_files(inputs, by_folders, known) else inputs
    if set(settings.from_metadata.values()) - set(LOCATION_METADATA.values()):
        nameless = (replace(one.name, parameters={}, counts={}, unnamed=(), pieces=()) for one in inputs)
        inputs = [replace(one, name=name, application="", group="") for one, name in zip(inputs, nameless, strict=True)]
    needs_counts = _leave_runs_untold(inputs)
    named = {one.path for one in found if one.path == one.root or settings.pattern}
    return _join_ranks([replace(one, is_chosen=one.path in named, needs_counts=needs_counts) for one in inputs])


def frame_input(frame: pd.DataFrame) -> Input:
    """The input that stands for a DataFrame, which is known by its content alone."""
    from pandas.util import hash_pandas_object

    try:
        rows = hash_pandas_object(frame).to_numpy()
    except TypeError:  # cells such as lists, about which the reader will have its say
        rows = hash_pandas_object(frame.astype(str)).to_numpy()
    content = digest([str(name) for name in frame.columns], xxhash.xxh3_128_hexdigest(rows.tobytes()))
    return unstored_frame_input(frame, content)


def unstored_frame_input(frame: pd.DataFrame, content: str = "in memory") -> Input:
    """The input for a DataFrame whose content need not be recognized later."""
    path = Path(f"<DataFrame {content}>")
    return Input(path, (), plugins.frame_reader(), stamp=content, fingerprint=content, frame=frame)


def _by_pattern(found: Sequence[Input], text: str, quietly: bool) -> list[Input]:
    pattern = Pattern(text)
    names = [pattern.read(one.path.parts) for one in found]
    if others := [str(one.path) for one, name in zip(found, names, strict=True) if name is None]:
        if len(others) == len(found):
            raise UsageError(f"--pattern {text!r} fits no folder or file name in paths such as {others[0]}.")
        log.log(
            logging.DEBUG if quietly else logging.INFO,
            "Ignoring %s that --pattern does not fit: %s.",
            counted(len(others), "input"),
            listing(others, 3),
        )
    return [replace(one, name=name) for one, name in zip(found, names, strict=True) if name]


def _only_counts_files(inputs: Sequence[Input], by_folders: Sequence[Input], known: Collection[str]) -> bool:
    """Whether the numbers in the files' names only echo their folders', as in `app.f3/example3.cubex`."""
    for one, folder in zip(inputs, by_folders, strict=True):
        added = {name: value for name, value in one.name.parameters.items() if name not in folder.name.parameters}
        meant = "=" in one.path.name or any(is_usual(name) or name in known for name in added)
        if meant or not added or not set(added.values()) <= set(folder.name.parameters.values()):
            return False
    return len({one.path.parent for one in inputs}) == len(inputs)


def _titles(path: Path) -> list[str]:
    """The names on a path, without a file's extension."""
    return [*path.parts[1:-1], path.name if path.is_dir() else stem(path.name)]


def _by_names(
    found: Input, titles: Sequence[str], readings: Mapping[str, Name], shared: int | None, known: Collection[str]
) -> Input:
    """All inputs have the first `shared` titles in common. These count only where they plainly should."""
    shared = len(titles) if shared is None else shared
    names = {level: readings[title] for level, title in enumerate(titles) if level >= shared}
    for level in reversed(range(shared)):
        name, below = readings[titles[level]], joined(names.values())
        given, given_below = name.parameters | name.counts, below.parameters | below.counts
        is_known = bool(given) and given.keys() <= set(known) - given_below.keys()
        if is_known or (not given_below and _plainly_a_run(titles[level], name)):
            names = {level: name, **names}
        elif level < len(titles) - 1:
            break
    own = [name for name in names.values() if name.parameters or name.counts or name.is_made_up]
    first_below_argument = len(found.root.parts) - 1
    others = [name for level, name in names.items() if name not in own and level >= first_below_argument]
    application = "/".join(dict.fromkeys(filter(None, (without_numbers(name.words) for name in own))))
    levels = range(min(names, default=len(titles) - 1), len(titles))
    pieces = [piece for k in levels for piece in (Piece("/"), *(readings[titles[k]].pieces or [Piece("*")]))][1:]
    name = replace(joined(names.values()), pieces=tuple(pieces))
    group = "/".join(dict.fromkeys(filter(None, (name.words for name in [*others, *own]))))
    extension = found.path.name.removeprefix(titles[-1]).removesuffix(".gz") if titles[-1] else ""
    return replace(found, name=name, application=application, group=group, extension=extension)


def _leave_runs_untold(inputs: Sequence[Input]) -> bool:
    """Whether some names differ in nothing but numbers that no word explains."""
    unnamed = grouped((tuple(one.name.parameters.items()), one.name.unnamed) for one in inputs)
    return any(len(set(numbers)) > 1 for numbers in unnamed.values())


def _plainly_a_run(title: str, name: Name) -> bool:
    """Whether a name with nothing to compare it with is a run's, and not some folder's that ends in a number."""
    if not name.parameters:
        return bool(name.counts) or (name.says_anything and (name.is_made_up or not name.words))
    usual = any(is_usual(key) and value > 0 for key, value in name.parameters.items())
    usual |= len(name.parameters) > 1 and not name.words
    return bool(name.repetitions) or "=" in title or (usual and not title.startswith("tmp")) or _dotted(title)


def _dotted(title: str) -> bool:
    return bool(re.search(r"\.[A-Za-z]+\d", title)) and not title.startswith("tmp")


def without_numbers(words: str) -> str:
    """The words that do not start with a digit."""
    return ".".join(word for word in re.split("[./]", words) if not word[:1].isdigit())


def _join_ranks(inputs: Sequence[Input]) -> list[Input]:
    """Files whose paths differ only in a rank number are the locations of one run."""
    runs: dict[str, list[Input]] = defaultdict(list)
    for one in inputs:
        path = str(one.path)
        if one.name.rank is not None:
            numbers = list(re.finditer(rf"(?i)(rank[=_-]?)0*{one.name.rank}(?!\d)", path))
            numbers = numbers or list(re.finditer(rf"()(?<!\d)0*{one.name.rank}(?!\d)", path))
            path = path[: numbers[-1].end(1)] + "*" + path[numbers[-1].end() :] if numbers else path
        runs[path].append(one)
    return [parts[0] if parts[0].name.rank is None else _one_run(Path(path), parts) for path, parts in runs.items()]


def _one_run(path: Path, parts: Sequence[Input]) -> Input:
    parts = sorted(parts, key=lambda part: part.name.rank or 0)
    files, ranks = tuple(part.path for part in parts), tuple(part.name.rank or 0 for part in parts)
    return replace(parts[0], path=path, files=files, ranks=ranks, stamp=digest([part.stamp for part in parts]))
