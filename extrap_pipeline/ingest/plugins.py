"""Finds readers through entry points, and the reader for an input."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import Distribution, EntryPoint, entry_points
from pathlib import Path
from typing import Any

from ..errors import UsageError, unknown_name
from ..reader import HEAD_BYTES, KnowsNames, ListsMembers, Match, Reader, ReaderOption, ReadsFrames, ToolName

GROUP = "extrap_pipeline.readers"
_OWN_PACKAGE = "extrap-pipeline"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plugin:
    """A registered reader, or why it cannot be used."""

    name: str
    package: str
    reader: Reader | None
    problem: str = ""
    package_version: str = ""


@cache
def installed() -> tuple[Plugin, ...]:
    """All registered readers by name. A broken one is kept with its problem, and a name counts once."""
    plugins: dict[str, Plugin] = {}
    rivals = []
    for entry in sorted(entry_points(group=GROUP), key=lambda e: (_package(e) != _OWN_PACKAGE, _package(e), e.name)):
        if entry.name in plugins:
            rivals.append(Plugin(entry.name, _package(entry), None, f"{plugins[entry.name].package} has that name"))
        else:
            plugins[entry.name] = _load(entry)
    return tuple(sorted([*plugins.values(), *rivals], key=lambda plugin: plugin.name))


def detectable() -> dict[str, Reader]:
    """The working readers among which detection chooses, with a warning for each broken one."""
    for one in installed():
        if one.reader is None:
            remedy = "Repair or uninstall that package."
            log.warning("The reader %s of %s is left out: %s. %s", one.name, one.package, one.problem, remedy)
    return {one.name: one.reader for one in installed() if one.reader and not getattr(one.reader, "on_request", False)}


def named(name: str) -> Reader:
    """The reader with this name."""
    for plugin in installed():
        if plugin.name == name:
            if plugin.reader is None:
                raise UsageError(f"The reader {name} cannot be used: {plugin.problem}. Repair {plugin.package}.")
            return plugin.reader
    raise unknown_name("reader", name, (plugin.name for plugin in installed()))


def version_of(name: str) -> str:
    """The version of a reader's results: the one that it states, or else that of its package."""
    if hasattr(reader := named(name), "version"):
        return str(reader.version)
    return next(plugin.package_version for plugin in installed() if plugin.reader is reader)


def options_of(reader: Reader | None) -> list[ReaderOption]:
    """The options that a reader declares."""
    declared = getattr(reader, "options", ())
    return [one for one in declared if isinstance(one, ReaderOption)] if isinstance(declared, Sequence) else []


def own_options(reader: Reader | None, given: Mapping[str, str]) -> dict[str, Any]:
    """The value of each option that a reader declares: the given text, parsed, or else the default."""
    values = {}
    for one in options_of(reader):
        try:
            values[one.name] = one.parse(given[one.name]) if one.name in given else one.default
        except ValueError as error:
            raise UsageError(f"--reader-option {one.name}={given[one.name]}: {error}. {one.help}") from error
    return values


def check_options(given: Mapping[str, str]) -> None:
    """Refuse an option that no reader declares, or whose value its reader cannot parse."""
    known = [name for plugin in installed() for name in own_options(plugin.reader, given)]
    for name in given.keys() - known:
        raise unknown_name("reader option", name, known)


def frame_reader() -> str:
    """The name of the reader for DataFrames. The built-in one comes first."""
    able = [plugin for plugin in installed() if isinstance(plugin.reader, ReadsFrames)]
    if not able:
        raise UsageError("No installed reader takes a DataFrame. Install extrap-pipeline again.")
    return min(able, key=lambda plugin: plugin.package != _OWN_PACKAGE).name


@cache
def _following(protocol: type) -> list[Any]:
    """The readers that follow one of the optional protocols."""
    return [plugin.reader for plugin in installed() if isinstance(plugin.reader, protocol)]


def tool_name(name: str) -> ToolName | None:
    """What a name means, if one of the profilers made it up."""
    return next(filter(None, (reader.read_name(name) for reader in _following(KnowsNames))), None)


def members(path: Path) -> list[Path]:
    """The files that make up an input."""
    if not path.is_dir():
        return [path]
    listed = (reader.members(path) for reader in _following(ListsMembers))
    return next(filter(None, listed), None) or sorted(f for f in path.iterdir() if f.is_file() and f.name[0] != ".")


class Detector:
    """Asks each reader about an input. A reader whose `detect` fails is reported once and counts as a no."""

    def __init__(self, readers: Mapping[str, Reader]) -> None:
        self.readers = readers
        self._failed: set[str] = set()

    def detect(self, path: Path) -> tuple[Match, list[str]]:
        """The surest answer, and the readers that gave it; none for `Match.NO`."""
        head = b""
        if not path.is_dir():
            with path.open("rb") as file:
                head = file.read(HEAD_BYTES)
        answers = {name: self._ask(name, path, head) for name in self.readers}
        best = max(answers.values(), default=Match.NO)
        return best, [name for name, answer in answers.items() if best and answer == best]

    def _ask(self, name: str, path: Path, head: bytes) -> Match:
        try:
            return Match(self.readers[name].detect(path, head))
        except Exception as error:
            if name not in self._failed:
                self._failed.add(name)
                log.warning("The reader %s failed to look at %s (%r). The others go on.", name, path, error)
            return Match.NO


def _package(entry: EntryPoint) -> str:
    return _name_and_version(entry.dist)[0]


@cache
def _name_and_version(package: Distribution | None) -> tuple[str, str]:
    """Each access to either parses the package's whole description."""
    return (package.name.replace("_", "-"), package.version) if package else ("an unknown package", "")


def _load(entry: EntryPoint) -> Plugin:
    try:
        reader = entry.load()()
        lacking = [member for member in ("description", "detect", "read") if not hasattr(reader, member)]
    except (Exception, SystemExit) as error:
        return Plugin(entry.name, _package(entry), None, f"loading it failed with {type(error).__name__}: {error}")
    if lacking:
        return Plugin(entry.name, _package(entry), None, f"it lacks {' and '.join(lacking)}")
    return Plugin(entry.name, _package(entry), reader, package_version=_name_and_version(entry.dist)[1])
