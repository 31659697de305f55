"""Finding the profiles among the paths that the user gave, at any depth."""

from __future__ import annotations

import difflib
import logging
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import cast

from ..core.settings import MARKER, IngestSettings
from ..errors import InputError, UsageError, listing
from ..reader import Advises, KnowsNames, Match, Reader, ReadOptions
from ..results import Skipped
from ..store.records import Seen, digest
from . import plugins
from .grouping import grouped
from .inputs import Input
from .names import is_failed, read_name, stem

MOST_FOLDER_LEVELS = 64
LFS_POINTER = "It is a pointer of Git LFS, without the content", "Run `git lfs pull` in its repository."
_LARGEST_LFS_POINTER = 1024
_FAILED = "Its name marks a failed or unfinished run. Rename it if the run is sound."
_NO_PROFILE = "It is named like a run but holds no profile. Check the job's log, or wait for it."
_MOST_STRAYS, _LARGEST_STRAY = 3, 16 * 2**20

log = logging.getLogger(__name__)


def absolute(path: str | os.PathLike[str]) -> Path:
    """An absolute path without `..`. Links stay, since their names may carry the parameters."""
    return Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100


def stamp_of(path: Path) -> str:
    """A digest of sizes and times of change, which tells without reading that an input is as before."""
    states = [file.stat() for file in plugins.members(path)]
    return digest([(state.st_size, state.st_mtime_ns) for state in states])


def discover(
    roots: Sequence[Path], settings: IngestSettings, seen: Mapping[str, Seen]
) -> tuple[list[Input], list[Skipped]]:
    """Search below some absolute paths. An unchanged file that was read before keeps its reader and is not opened."""
    forced = settings.reader
    detector = plugins.Detector({forced: plugins.named(forced)} if forced else plugins.detectable())
    # The user's expressions or recipes say which files are meant, whatever else detection would recognize.
    asked = plugins.Detector({}) if "extract" in settings.flags or "recipes" in settings.reader_options else detector
    found: dict[Path, Input] = {}
    skipped: list[Skipped] = []
    unknown: dict[Path, list[Path]] = {}
    distinct = dict.fromkeys(roots)
    for root in distinct:
        search = _Search(root, asked, seen)
        try:
            _require_existing(root)
            search.run(settings, is_alone=len(distinct) == 1)
        except OSError as error:
            skipped.append(Skipped(str(root), _closed(error)))
            continue
        if not (search.found or search.skipped):
            unknown[root] = search.unclaimed
        found |= {one.path: one for one in search.found}
        skipped += search.skipped
    if unknown:
        reason = _why_unknown([file for files in unknown.values() for file in files], detector.readers)
        skipped += [Skipped(str(root), reason) for root in unknown]
    return _without_superseded(list(found.values()), detector.readers), list(dict.fromkeys(skipped))


def read_options(settings: IngestSettings, reader: Reader, explain: bool = False) -> ReadOptions:
    """The user's settings as a reader takes them."""
    own = plugins.own_options(reader, settings.reader_options)
    return ReadOptions(settings.columns, own=own, explain=explain, **settings.flags)


def _require_existing(root: Path) -> None:
    if not root.exists():
        siblings = [entry.name for entry in root.parent.iterdir()] if root.parent.is_dir() else []
        close = difflib.get_close_matches(root.name, siblings, n=1)
        raise UsageError(f"{root} does not exist. " + (f"Did you mean {close[0]!r}?" if close else "Check the path."))


def _closed(error: OSError) -> str:
    return f"It cannot be opened ({error.strerror}). Check its permissions."


def _why_unknown(files: Sequence[Path], readers: Mapping[str, object]) -> str:
    if lfs_pointer_among(files):
        return ". ".join(LFS_POINTER)
    advice = (reader.advice(files) for reader in readers.values() if files and isinstance(reader, Advises))
    known = f"It holds no profile in a known format. The known formats, for --reader, are: {listing(readers, 99)}."
    return "\n".join([known, *filter(None, advice)])


class _Search:
    """The walk below one argument."""

    def __init__(self, root: Path, detector: plugins.Detector, seen: Mapping[str, Seen]) -> None:
        self._root, self._detector, self._seen = root, detector, seen
        self._folders: list[Path] = []
        self.found: list[Input] = []
        self.skipped: list[Skipped] = []
        self.unclaimed: list[Path] = []

    def run(self, settings: IngestSettings, is_alone: bool) -> None:
        """A failed run is read if it alone is named, and skipped if a shell has made it one of many arguments."""
        if not is_alone and is_failed(self._root.name):
            self._skip(self._root, _FAILED)
        elif not self._claim(self._root) and self._root.is_dir():
            self._walk(self._root, frozenset())
        if settings.reader and not self.found:  # the user knows better than detection
            for path in self._of_one_kind(plugins.named(settings.reader), settings):
                self._take(path, settings.reader, Match.GUESS)
        if not settings.reader:
            self._pass_over_strays(settings)
        self.found = self._one_format(self.found)
        self._note_runs_without_profile()
        if not settings.reader:
            self._doubt_guesses()
        if self._root.is_file() and not (self.found or self.skipped or self._root.stat().st_size):
            self._skip(self._root, "It is empty. Check that the run finished and that the file was copied whole.")

    def _of_one_kind(self, reader: Reader, settings: IngestSettings) -> list[Path]:
        """The unclaimed files with an extension of which the reader accepts some, or else with the most usual one."""
        kinds = grouped((without_digits(path.suffix), path) for path in self.unclaimed)
        options, asked = read_options(settings, reader), cast(object, reader)
        if len(kinds) > 1 and isinstance(asked, Advises):
            accepted = [paths for paths in kinds.values() if any(asked.accepts(path, options) for path in paths)]
            if accepted:
                return sorted(path for paths in accepted for path in paths)
        return max(kinds.values(), key=len, default=[])

    def _walk(self, folder: Path, above: frozenset[Path]) -> None:
        real = folder.resolve()
        if real in above:  # a link back to a folder on the way here
            return
        if len(above) > MOST_FOLDER_LEVELS:
            self._skip(folder, f"It lies more than {MOST_FOLDER_LEVELS} levels down. Name it as an input of its own.")
            return
        try:
            entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "~$", "__MACOSX")))
            (folder / MARKER).exists()  # fails where the folder may be listed but not entered
        except OSError as error:
            self._skip(folder, f"It cannot be listed ({error.strerror}). Check its permissions.")
            return
        if folder / MARKER in entries:
            if folder == self._root:
                self._skip(folder, "It is a store, not a folder of profiles. Name it with --store.")
            return
        self._folders.append(folder)
        for entry in entries:
            if entry.is_dir() and is_failed(entry.name):
                self._skip(entry, _FAILED)
            elif not self._claim(entry) and entry.is_dir():
                self._walk(entry, above | {real})

    def _claim(self, path: Path) -> bool:
        """Record a path if a reader takes it, and say whether it is dealt with."""
        if path.is_symlink() and not path.exists():
            if plugins.tool_name(stem(path.name)) or read_name(stem(path.name)).parameters:
                self._skip(path, "It is a link to something that is gone. Restore its target or delete it.")
            return True
        if not (path.is_file() or path.is_dir()):
            if path == self._root:
                self._skip(path, "It is a pipe or a device. Save its content to a file and name that.")
            return True
        try:
            match, readers = self._detect(path)
            if len(readers) == 1:
                self._take(path, readers[0], match)
        except OSError as error:
            self._skip(path, _closed(error))
            return True
        if len(readers) > 1:
            self._skip(
                path, f"The readers {' and '.join(readers)} each claim it. Choose, as with --reader {readers[0]}"
            )
        elif not readers and path.is_file():
            self.unclaimed.append(path)
        return bool(readers)

    def _detect(self, path: Path) -> tuple[Match, list[str]]:
        seen = self._seen.get(str(path))
        if seen and seen.reader in self._detector.readers and seen.match and seen.stamp == stamp_of(path):
            return Match(seen.match), [seen.reader]
        return self._detector.detect(path)

    def _pass_over_strays(self, settings: IngestSettings) -> None:
        """Notes and spreadsheets beside many files of another kind may look like inputs. Drop those that are none."""
        if any(one.match == Match.CONTENT for one in self.found):
            return
        paths = [*self.unclaimed, *(one.path for one in self.found)]
        counts = Counter(without_digits(path.suffix) for path in paths)
        for suffix, own in grouped((without_digits(one.path.suffix), one) for one in self.found).items():
            if len(own) <= _MOST_STRAYS and counts[suffix] < max(counts.values()):
                faults = [_fault(one, settings) for one in own]
                if all(faults):
                    log.warning("Passing over %s", "\nPassing over ".join(faults))
                    self.found = [one for one in self.found if one not in own]

    def _one_format(self, found: Sequence[Input]) -> list[Input]:
        """Keep the format of the surest finds. The rest are notes, or other views of the same runs."""
        best = max((one.match for one in found), default=Match.NO)
        votes = Counter(one.reader for one in found if one.match == best).most_common()
        if len(votes) > 1 and votes[0][1] == votes[1][1]:
            kinds = listing(f"{count} {reader}" for reader, count in votes)
            raise UsageError(f"{self._root} holds several formats ({kinds}). Choose, as with --reader {votes[0][0]}")
        kept = {one.path for one in found if one.reader == votes[0][0] and one.match >= min(best, Match.NAME)}
        if others := [one for one in found if one.path not in kept]:
            level = logging.WARNING if any(one.match == best for one in others) else logging.INFO
            names = listing((one.path.relative_to(self._root) for one in others), 3)
            rivals = [one.reader for one in others if one.reader != votes[0][0]]
            remedy = f" To read those instead: --reader {rivals[0]}" if rivals else ""
            log.log(level, "Reading the %s inputs and ignoring %s.%s", votes[0][0], names, remedy)
        for one in found:
            if one.path in kept and one.path != self._root and is_failed(one.path.name):
                self._skip(one.path, _FAILED)
                kept.remove(one.path)
        return [one for one in found if one.path in kept]

    def _doubt_guesses(self) -> None:
        """A program's own files may look like tables, while its times stand in the logs beside them."""
        found = [one.path for one in self.found if one.match == Match.GUESS and one.reader == "table"]
        if 0 < len(self.found) == len(found) < len(self.unclaimed):
            read, others = (listing(dict.fromkeys(path.name for path in paths), 3) for paths in (found, self.unclaimed))
            log.warning("Taking %s for tables, and ignoring %s. A log is read with --extract.", read, others)

    def _note_runs_without_profile(self) -> None:
        """List the files and folders that are named like their neighbours with a profile, and have none."""
        forms = {without_digits(str(one.path)) for one in self.found if one.match >= Match.NAME}
        for path in self.unclaimed:
            if without_digits(str(path)) in forms:
                self._skip(path, _NO_PROFILE)
        paths = [one.path for one in self.found] + [Path(one.path) for one in self.skipped]
        holding = {folder for path in paths for folder in (path, *path.parents)}
        kinds = {_kind(folder.name) for folder in self._folders if folder in holding and folder != self._root}
        for folder in self._folders[1:]:
            if folder not in holding and folder.parent in holding and _kind(folder.name) in kinds - {None}:
                self._skip(folder, _NO_PROFILE)

    def _take(self, path: Path, reader: str, match: Match) -> None:
        self.found.append(Input(path, (path,), reader, match, stamp_of(path), self._root))

    def _skip(self, path: Path, reason: str) -> None:
        self.skipped.append(Skipped(str(path), reason))


def without_digits(text: str) -> str:
    """The form of a name, which its siblings share."""
    return re.sub(r"\d+", "0", text)


def _fault(one: Input, settings: IngestSettings) -> str:
    """Why a small file cannot be read, or ""."""
    reader = plugins.named(one.reader)
    try:
        if one.path.is_file() and one.path.stat().st_size <= _LARGEST_STRAY:
            reader.read(one.path, read_options(settings, reader))
    except InputError as error:
        return str(error)
    except Exception:  # Any other fault is reported when the input is read in earnest.
        return ""
    return ""


def _kind(folder: str) -> tuple[object, ...] | None:
    name = read_name(folder)
    return (frozenset(name.parameters | name.counts), name.is_made_up) if name.says_anything else None


def _without_superseded(found: Sequence[Input], readers: Mapping[str, object]) -> list[Input]:
    """Leave out what a reader says only repeats or precedes another input, unless nothing else was named."""
    reasons: dict[Path, str] = {}
    for name, reader in readers.items():
        if isinstance(reader, KnowsNames) and (own := [one.path for one in found if one.reader == name]):
            reasons |= reader.superseded(own)
    reasons = reasons if len(reasons) < len(found) else {}
    for reason, own in grouped((reason, path) for path, reason in reasons.items()).items():
        log.info("Left out %s: %s", listing(own, 2), reason)
    return [one for one in found if one.path not in reasons]


def lfs_pointer_among(files: Iterable[Path]) -> bool:
    """Whether a file is only the note that Git LFS leaves until its content is fetched."""
    with suppress(OSError):
        small = (file for file in files if file.stat().st_size < _LARGEST_LFS_POINTER)
        return any(file.read_bytes().startswith(b"version https://git-lfs.") for file in small)
    return False


def by_cause(skipped: Iterable[Skipped]) -> list[str]:
    """One line for each cause, with the inputs that share it. Causes that differ only in numbers count as one."""
    groups = grouped((re.sub(r"\d[\d,]*", "", one.reason), one) for one in skipped)
    return [f"{listing((one.path for one in group), 3)}: {group[0].reason}" for group in groups.values()]
