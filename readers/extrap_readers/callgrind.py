"""The reader for Valgrind's callgrind and cachegrind, whose format the manual of callgrind specifies."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from extrap_pipeline.errors import InputError
from extrap_pipeline.profile import Samples
from extrap_pipeline.reader import Match, ReadOptions, ToolName

from .decoding import head_text
from .sparse_profile import COPY_AGAIN, flat_samples, read_profile_text

_START = re.compile(r"\s*(?:# callgrind format|(?:version|creator|desc|cmd|pid|positions|events):)")
_EVENTS = re.compile(r"^events: +\w", re.MULTILINE)
_KEYED = re.compile(r"(\w+)[=:] *(?:(\(\d+\)) ?)?(.*)")
_RECURSION = re.compile(r"'\d+$")
_FILE_NAME = re.compile(r"(?:callgrind|cachegrind)\.out\.(\d+)")
_METRICS = {"Ir": "instructions"}
_MOST_EVENTS = 100
_COMBINE = "Run callgrind with --combine-dumps=yes, so that one file holds the whole run."


class CallgrindReader:
    """One run per file, with each function's own cost. The file has callers and callees, but no call tree."""

    description = "Valgrind's callgrind and cachegrind"

    def detect(self, path: Path, head: bytes) -> Match:
        text = head_text(head)
        return Match.CONTENT if _START.match(text) and _EVENTS.search(text) else Match.NO

    def read(self, path: Path, options: ReadOptions) -> Samples:
        costs = _Costs(path)
        for number, line in enumerate(read_profile_text(path).split("\n"), 1):
            try:
                costs.add(line.strip())
            except (ValueError, LookupError) as error:
                raise InputError(path, f"Line {number} is damaged", COPY_AGAIN) from error
        return flat_samples(path, costs.checked())

    def read_name(self, name: str) -> ToolName | None:
        found = _FILE_NAME.fullmatch(name)
        return ToolName(identifier=found[1], is_run=False) if found else None

    def superseded(self, paths: Sequence[Path]) -> Mapping[Path, str]:
        return {}


class _Costs:
    """The sums of the lines so far. A line's meaning depends on those above it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._sums: dict[str, Counter[str]] = defaultdict(Counter)
        self._calls: Counter[str] = Counter()
        self._events: list[str] = []
        self._latest = {"positions": "line", "ob": "???"}  # the latest text of each key
        self._names: dict[tuple[str, str], str] = {}  # A name is written once, and then referred to by a number.
        self._positions, self._stated = 1, 0
        self._is_call = False

    def add(self, line: str) -> None:
        if not line or line[0] == "#":
            return
        if line[0] not in "0123456789+-*":
            self._add_keyed(line)
        elif self._is_call:  # This line has the cost of a call, which the callee's own lines hold already.
            self._is_call = False
        else:
            for event, count in zip(self._events, line.split()[self._positions :], strict=False):
                self._sums[event][self._latest["fn"]] += 0 if count == "." else int(count)

    def _add_keyed(self, line: str) -> None:
        if not (found := _KEYED.fullmatch(line)):
            raise ValueError(line)
        key, number, text = found.groups("")
        if key in ("fn", "cfn", "ob", "cob") and number:
            text = self._names.setdefault((key[-2:], number), text or "???")
        if key in ("fn", "cfn"):
            file = self._latest.pop("cob", self._latest["ob"])  # `cob` holds for one call only.
            text = f"[{Path(file).name}]" if text.startswith(("0x", "???")) else _RECURSION.sub("", text)
        elif key == "calls":
            self._calls[self._latest["cfn"]] += int(text.split()[0])
            self._is_call = True
        elif key == "events":
            self._events = [_METRICS.get(event, event) for event in text.split()[:_MOST_EVENTS]]
        elif key == "positions":
            self._positions = len(text.split())
        elif key in ("part", "thread") and key not in self._latest and int(text) > 1:
            raise InputError(self._path, f"It holds only {key} {text} of a run", _COMBINE)
        elif key == "totals" or (key == "summary" and "fn" in self._latest and "part" not in self._latest):
            self._stated += int(text.split()[0])  # Cachegrind ends with `summary`, and callgrind with `totals`.
        self._latest[key] = text

    def checked(self) -> dict[str, Counter[str]]:
        """The sums by metric and function. Valgrind ends a file with their total, which shows that it is whole."""
        if not self._sums:
            raise InputError(self._path, "It has no costs", "Check that the run finished with collection turned on.")
        has_threads = "thread" in self._latest and self._path.with_name(f"{self._path.name[:-3]}-02").exists()
        if has_threads or "--dump-every" in self._latest.get("desc", ""):
            raise InputError(self._path, "It holds only the first part or thread of a run", _COMBINE)
        event, sums = next(iter(self._sums.items()))
        if "desc" in self._latest and sums.total() != self._stated:
            cause = f"Its {event} add up to {sums.total():,}, and it does not end with that total"
            raise InputError(self._path, cause, COPY_AGAIN)
        return {**self._sums, "calls": self._calls} if self._calls else self._sums
