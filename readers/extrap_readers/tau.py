"""The reader for TAU's text profiles, which have one file for each thread and metric."""

from __future__ import annotations

import html
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from extrap_pipeline.errors import InputError, listing
from extrap_pipeline.profile import INCLUDES_THROTTLED, THROTTLED, CallTree, Metric, Profile
from extrap_pipeline.reader import HEAD_BYTES, Match, ReadOptions

from .decoding import head_text, read_bytes
from .sparse_profile import COPY_AGAIN, SparseRows, TreeBuilder, locations, read_profile_text

SEVERAL_CALLERS = "<several callers>"

_FILE_NAME = re.compile(r"profile\.(\d{1,9})\.(\d{1,9})\.(\d{1,9})")
_HEADER = re.compile(r"\s*(\d{1,9}) templated_functions(?:_MULTI_(.+)|_hw_counters)?\s*")
_METRIC_FOLDER = "MULTI__"
_NUMBER = r"(-?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d+)?)"
_TIMER = re.compile(rf'\s*"(.*)" +{_NUMBER} +{_NUMBER} +{_NUMBER} +\S+ +\S+(?: +GROUP="(.*)")?\s*')
_ATTRIBUTE = re.compile(r"<name>([^<]*)</name><value>([^<]*)</value>")
_OF_ONE_PROCESS = re.compile(r"(?i)time|^[pt]id$|host|node|^CRAY_|MHz|processor name|allowed|metric name")
_OF_A_GPU = re.compile(r"<name>(?:CUDA (?:Stream|Context)|OpenCL Device|(?:ROCM_GPU|L0_GPU|NCCL_STREAM|TAU_TASK)_ID)<")
_DECORATION = re.compile(r"\[\{.*\]$|\[THROTTLED\]$")
_MPI_CALL = re.compile(r"(MPI_\w+)\(\)(?: C)?")
_REPEATING_GROUPS = re.compile(r"TAU_(?:SAMPLE|UNWIND|PARAM|CALLSITE)")
_CLOCK = re.compile(r"(?:\w+_)?TIME|GET_?TIME_?OF_?DAY|\w+_TIMERS|MPI_WTIME|CLOCK_GET_TIME")
_ROUNDING = 1e-9
_CALLERS_SHARE = 0.1

_Path = tuple[str, ...]
_Thread = tuple[int, ...]


class _TimerRow(NamedTuple):
    """One line of a profile."""

    path: _Path
    visits: float
    calls: float  # that it made
    value: float  # exclusive
    is_throttled: bool


class _File(NamedTuple):
    """What one thread measured of one metric."""

    metric: str
    header: str
    timers: list[_TimerRow]
    sums: dict[_Path, list[float]]  # the visits and the value by call path
    has_repeats: bool  # timers that were left out, since they repeat others


class TauReader:
    """A run is a folder of `profile.RANK.CONTEXT.THREAD` files, or of one such `MULTI__` folder for each metric."""

    description = "TAU profiles (profile.0.0.0 and its siblings, or MULTI__ folders)"
    version = 3

    def detect(self, path: Path, head: bytes) -> Match:
        if not path.is_dir():
            return Match.CONTENT if _has_header(head) else Match.NO
        if not (files := self.members(path)):
            return Match.NO
        return Match.CONTENT if _has_header(read_bytes(files[0], HEAD_BYTES)) else Match.NAME

    def members(self, folder: Path) -> list[Path]:
        files = [*folder.glob("profile.*"), *folder.glob(f"{_METRIC_FOLDER}*/profile.*")]
        return sorted(file for file in files if _FILE_NAME.fullmatch(file.name))

    def read(self, path: Path, options: ReadOptions) -> Profile:
        files = self.members(path) if path.is_dir() else [path]
        if not files:
            raise InputError(path, "It has no file such as profile.0.0.0", "Name the folder that PROFILEDIR named.")
        if not path.is_dir() and _FILE_NAME.fullmatch(path.name) and len(self.members(path.parent)) > 1:
            raise InputError(path, "It is only one thread of a TAU profile", "Name the folder it is in.")
        return _read_run(path, files)


def _has_header(head: bytes) -> bool:
    return bool(_HEADER.fullmatch(head_text(head).lstrip().partition("\n")[0]))


def _read_run(run: Path, paths: Sequence[Path]) -> Profile:
    files: dict[str, dict[_Thread, _File]] = defaultdict(dict)
    known: dict[str, _Path] = {}
    for path in paths:
        file, numbers = _read_file(path, known), _FILE_NAME.fullmatch(path.name)
        thread = tuple(map(int, numbers.groups())) if numbers else (0, 0, 0)
        if files[file.metric].setdefault(thread, file) is not file:
            raise InputError(run, f"It holds {file.metric} twice, as if from two runs", "Give each run its own folder.")
    threads = _all_threads(files, run)
    everything = [file for own in files.values() for file in own.values()]
    whole = _whole_paths(dict.fromkeys(path for file in everything for path in file.sums))
    builder = TreeBuilder(run)
    nodes = {path: builder.node(names) for path, names in whole.items()}
    notes = _notes(everything, whole.values())
    tree = _with_throttling(builder.build(), everything, notes)
    is_thread = [thread[2] == 0 or not _OF_A_GPU.search(files[min(files)][thread].header) for thread in threads]
    where = locations([thread[0] for thread in threads], is_thread)
    return Profile(tree, _metrics(files, threads, nodes), where, _metadata(everything[0].header), notes)


def _metrics(
    files: Mapping[str, Mapping[_Thread, _File]], threads: Sequence[_Thread], nodes: Mapping[_Path, int]
) -> list[Metric]:
    """Clocks, which TAU counts in microseconds, become seconds."""

    def rows(metric: str, field: int, factor: float) -> SparseRows:
        own = [files[metric][thread].sums for thread in threads]
        values = np.array([pair[field] for sums in own for pair in sums.values()]) * factor
        columns = np.repeat(np.arange(len(own)), [len(sums) for sums in own])
        return SparseRows([nodes[path] for sums in own for path in sums], columns, values, len(own))

    clocks = sorted(filter(_CLOCK.fullmatch, files), key=lambda name: (name != "TIME", name))
    metrics = [Metric("time" if name == clocks[0] else name, "s", rows(name, 1, 1e-6)) for name in clocks]
    metrics += [Metric(name, "", rows(name, 1, 1)) for name in files if name not in clocks]
    return [*metrics, Metric("visits", "occ", rows(min(files), 0, 1))]


def _metadata(header: str) -> dict[str, str]:
    stated = {html.unescape(key): html.unescape(text) for key, text in _ATTRIBUTE.findall(header)}
    return {key: text for key, text in stated.items() if not _OF_ONE_PROCESS.search(key)}


def _notes(files: Sequence[_File], paths: Collection[_Path]) -> list[str]:
    notes = []
    if any(file.has_repeats for file in files):
        notes.append("Left out TAU's samples and its timers by parameter or call site, which repeat the other timers.")
    if any(names[0] == SEVERAL_CALLERS for names in paths):
        notes.append(
            f"TAU cut its call paths short, and some now start at {SEVERAL_CALLERS}. Their callers' inclusive values "
            "lack them. Measure with TAU_CALLPATH_DEPTH=100 for whole paths."
        )
    return notes


def _with_throttling(tree: CallTree, files: Sequence[_File], notes: list[str]) -> CallTree:
    """Mark the functions that TAU stopped timing, and their callers, which got the rest of their time."""
    throttled = {timer.path[-1]: timer.visits for file in files for timer in file.timers if timer.is_throttled}
    if not throttled:
        return tree
    is_throttled = np.isin(tree.names, list(throttled))
    is_caller = np.isin(np.arange(len(tree.names)), tree.parents[is_throttled])
    if not is_caller.any():  # Without call paths, a caller shows only by the many calls that it made.
        many = _CALLERS_SHARE * min(throttled.values())
        is_caller = np.isin(tree.names, [one.path[-1] for file in files for one in file.timers if one.calls >= many])
    callers = sorted(set(np.array(tree.names)[is_caller & ~is_throttled]))
    notes.append(
        f"TAU stopped timing {listing(sorted(throttled), 4)} during the run, so there is no forecast for that. The "
        f"rest of the time is included in {listing(callers, 4) or 'the callers'}. Measure with TAU_THROTTLE=0."
    )
    paradigms = np.select([is_throttled, is_caller], [THROTTLED, INCLUDES_THROTTLED], np.array(tree.paradigms))
    return replace(tree, paradigms=paradigms.tolist())


def _all_threads(files: Mapping[str, Collection[_Thread]], run: Path) -> list[_Thread]:
    threads = sorted({thread for own in files.values() for thread in own})
    ranks = sorted({thread[0] for thread in threads})
    if len(ranks) > 1 and ranks[-1] >= len(ranks):
        lacking = next(rank for rank, found in enumerate(ranks) if rank != found)
        raise InputError(run, f"The profile of rank {lacking} is missing", COPY_AGAIN)
    for metric, own in files.items():
        if len(own) < len(threads):
            raise InputError(run, f"{metric} has the profiles of {len(own)} of its {len(threads)} threads", COPY_AGAIN)
    return threads


def _read_file(path: Path, known: dict[str, _Path]) -> _File:
    """`known` holds the call paths of the run's other files by their text, so that each is parsed once."""
    first, columns, *lines = [*filter(str.strip, read_profile_text(path).split("\n")), "", ""]
    if not (header := _HEADER.fullmatch(first)):
        raise InputError(path, "Its first line does not count TAU's templated_functions", COPY_AGAIN)
    count = int(header[1])
    if count >= len(lines) or "aggregates" not in lines[count]:
        raise InputError(
            path, f"It is cut short or damaged: it does not list the {count:,} timers it counts", COPY_AGAIN
        )
    timers = []
    for number, line in enumerate(lines[:count], 1):
        if not (timer := _TIMER.fullmatch(line)):
            raise InputError(path, f"Its timer {number} is not a name with five numbers", COPY_AGAIN)
        text, visits, calls, value, groups = timer.groups("")
        if not _REPEATING_GROUPS.search(groups):
            names = known.get(text) or known.setdefault(text, tuple(map(_function_name, text.split(" => "))))
            timers.append(_TimerRow(names, float(visits), float(calls), float(value), "[THROTTLED]" in text))
    return _File((header[2] or "TIME").strip(), columns, timers, _counted_once(timers), len(timers) < count)


def _counted_once(timers: Sequence[_TimerRow]) -> dict[_Path, list[float]]:
    """TAU lists each function alone and again by call path. Alone, it keeps only what its call paths leave over."""
    sums: dict[_Path, list[float]] = defaultdict(lambda: [0.0, 0.0])
    for timer in timers:
        sums[timer.path][0] += timer.visits
        sums[timer.path][1] += timer.value
    alone = {names: tuple(own) for names, own in sums.items() if len(names) == 1}
    for names, (visits, value) in list(sums.items()):
        if len(names) > 1 and names[-1:] in alone:
            sums[names[-1:]][0] -= visits
            sums[names[-1:]][1] -= value
    for names, (visits, value) in alone.items():
        is_spent = sums[names][0] < 1 and sums[names][1] <= _ROUNDING * abs(value) + 1
        if is_spent and sums[names] != [visits, value]:
            del sums[names]
    return sums


def _function_name(text: str) -> str:
    """The name without its place in the source, which changes with each edit."""
    name = _DECORATION.sub("", text.strip()).strip()
    return call[1] if (call := _MPI_CALL.fullmatch(name)) else name or "(unnamed)"


def _whole_paths(paths: Collection[_Path]) -> dict[_Path, _Path]:
    """TAU keeps only the last few names of a call path. The rest is known where just one path leads there."""
    depth = max(map(len, paths), default=1)
    leading_to = defaultdict(list)
    for path in paths:
        leading_to[path[1:] if len(path) == depth else path].append(path)
    whole = {}
    for path in paths:
        names, start, passed = path, path, {path}
        while len(start) == depth > 1 and (callers := leading_to.get(start[:-1], [])) not in ([], [start[:-1]]):
            if len(callers) > 1 or callers[0] in passed:
                names = (SEVERAL_CALLERS, *names)
                break
            passed.add(start := callers[0])
            names = (start[0], *names)
        whole[path] = names
    return whole
