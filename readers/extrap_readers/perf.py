"""The reader for the text of `perf script`: a line for each sample, with its stack below it."""

from __future__ import annotations

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from extrap_pipeline.errors import InputError
from extrap_pipeline.profile import Metric, Profile
from extrap_pipeline.reader import Match, ReadOptions

from .decoding import head_text, read_bytes
from .folded import NO_STACK
from .sparse_profile import COPY_AGAIN, SparseRows, TreeBuilder, locations, read_profile_text

_RAW = b"PERFILE2"
_SAMPLE = re.compile(
    r"(?!\t) *+\S.{0,31}? ++(?:(?P<process>-?\d+)/)?(?P<thread>-?\d+) +(?:\[\d+\] +)?(?:\d+\.\d+: +)?"
    r"(?:(?P<period>\d{1,18}) +)?(?P<event>[A-Za-z]\S*):(?P<frame>\s.*|$)"
)
_FRAME = re.compile(r"\s*+[\da-f]++ (?P<symbol>.*) \((?P<file>(?:[^()]|\(deleted\))*+)\)\s*")
_OFFSET = re.compile(r"\+0x[\da-f]+$")
_EVENT_DETAILS = re.compile(r"^cpu\w*/|[/:][ukhIGHpPSDWe]*$")  # `cpu_core/cycles/u` and `cycles:ppp` are `cycles`
_CLOCKS = ("cpu-clock", "task-clock")
_MINOR = 0.05
"""A thread with less than this share of the busiest one's samples is no location, since some runs would miss it."""

_Thread = tuple[int, int]
"""The id of the process, or 0 if it is not printed, and that of the thread."""


class PerfReader:
    """One run per file. Each event is a metric: the sum of its periods, which is `time` for a clock."""

    description = "Linux perf, as the text of perf script"

    def detect(self, path: Path, head: bytes) -> Match:
        if head.startswith(_RAW):
            return Match.GUESS
        lines = [line for line in head_text(head).split("\n") if line.strip() and not line.startswith("#")]
        sample = _SAMPLE.match(lines[0]) if lines else None
        has_frame = sample and any(map(_FRAME.fullmatch, [sample["frame"], *lines[1:9]]))
        return Match.CONTENT if has_frame else Match.NO

    def read(self, path: Path, options: ReadOptions) -> Profile:
        if read_bytes(path, len(_RAW)) == _RAW:
            command = f"perf script -i {shlex.quote(str(path))} > {shlex.quote(f'{path}.txt')}"
            raise InputError(path, "It is perf's raw data, which lacks the names", f"Convert it with: {command}")
        tree = TreeBuilder(path)
        events: dict[tuple[str, bool], Counter[tuple[int, _Thread]]] = defaultdict(Counter)
        moments: dict[_Thread, list[int]] = defaultdict(list)
        for moment, (sample, stack) in enumerate(_samples(path)):
            event = _EVENT_DETAILS.sub("", sample["event"]), bool(sample["period"])
            thread = int(sample["process"] or 0), int(sample["thread"])
            events[event][tree.node(stack[::-1] or [NO_STACK]), thread] += int(sample["period"] or 1)
            moments[thread].append(moment)
        if not events:
            raise InputError(path, "It has no sample", "Check that the run was long enough to be sampled.")
        columns, processes = _columns(moments)
        metrics = []
        for event, sums in events.items():
            name, unit, scale = _metric(*event, is_alone=len(events) == 1)
            nodes, places = zip(*((node, columns.get(thread, 0)) for node, thread in sums), strict=True)
            values = [scale * value for value in sums.values()]
            metrics.append(Metric(name, unit, SparseRows(nodes, places, values, len(processes))))
        ranks = [sorted(set(processes)).index(process) for process in processes]
        return Profile(tree.build(), metrics, locations(ranks) if len(ranks) > 1 else None, {"sampled": "yes"})


def _columns(moments: Mapping[_Thread, list[int]]) -> tuple[dict[_Thread, int], list[int]]:
    """The column of each thread that is not minor, and each column's process. Threads that run in turn share one."""
    least = _MINOR * max(map(len, moments.values()))
    columns: dict[_Thread, int] = {}
    ends: list[int] = []
    for thread in sorted(thread for thread, own in moments.items() if len(own) >= least):
        columns[thread] = column = next((k for k, end in enumerate(ends) if end < moments[thread][0]), len(ends))
        ends[column : column + 1] = moments[thread][-1:]
    first = {column: process for (process, _), column in reversed(columns.items())}
    return columns, [first[column] for column in range(len(ends))]


def _samples(path: Path) -> Iterator[tuple[re.Match[str], list[str]]]:
    """Each sample's first line, and its functions with the innermost first."""
    text, function = read_profile_text(path), cache(_function)
    sample, stack = None, list[str]()
    for number, line in enumerate((found[0] for found in re.finditer("(?m)^.*", text)), 1):
        if following := _SAMPLE.match(line):
            if sample:
                yield sample, stack
            own = function(following["frame"])  # Without -g, the one frame stands on the sample's line.
            sample, stack = following, [own] if own else []
        elif sample and (name := function(line)):
            stack.append(name)
        elif line.strip() and not line.startswith("#"):
            remedy = f"Run perf script without -F. If it was: {COPY_AGAIN}"
            raise InputError(path, f"Line {number} is neither a sample nor a frame of its stack", remedy)
    if sample:
        yield sample, stack


def _function(line: str) -> str:
    """The function of a frame, or "" for another line. Code without a name goes by its file."""
    if not (frame := _FRAME.fullmatch(line)):
        return ""
    name = _OFFSET.sub("", frame["symbol"].strip())
    return f"[{Path(frame['file']).name.strip('[]')}]" if name in ("", "[unknown]") else name


def _metric(event: str, has_periods: bool, is_alone: bool) -> tuple[str, str, float]:
    """The name and the unit of an event's metric, and what one period is worth."""
    if not has_periods:
        return "samples" if is_alone else f"{event} samples", "", 1.0
    return ("time", "s", 1e-9) if event in _CLOCKS else (event, "", 1.0)
