"""The reader for folded stacks: one line for each stack, as in `main;solve;dot 42`."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from extrap_pipeline.errors import InputError
from extrap_pipeline.profile import Metric, Profile
from extrap_pipeline.reader import HEAD_BYTES, Match, ReadOptions

from .decoding import head_text, text_suffix
from .sparse_profile import COPY_AGAIN, SparseRows, TreeBuilder, locations, read_profile_text

NO_STACK = "<no stack>"

_COUNT = re.compile(r"[0-9]{1,18}(?:\.[0-9]{1,18})?")
_PROCESS = re.compile(r'(?:process (\d+):".*?"(?:;|$))+')
_THREAD = re.compile(r"thread \((\w+)\)(?:: ([^;]*))?(?:;|$)")
_ONLY_IDS = re.compile(r"(?:\[tid=\d+\]|P\d+;T[\da-fx:]+)(?:;|$)")  # from async-profiler and Austin
_ID_IN_ROOT = re.compile(r" tid=\d+(?=\]$)|-(?:\?|\d{3,}|[\d?]+/\d+)$")  # `[main tid=12]`, and perf's `app-120/121`
_LINE_NUMBER = re.compile(r":\d+(?=\)$)")
_MOST_SAMPLES = 1e7
_PERIODS = (
    "Its counts are too large for samples. They are periods, which stackcollapse-perf.pl adds up: nanoseconds for the "
    "events cpu-clock and task-clock, and else cycles. --unit samples=1ns makes nanoseconds a time."
)


class FoldedReader:
    """One run per file. The metric is `samples`, since the file does not say how long one sample is."""

    description = "Folded stacks, as from stackcollapse-perf.pl and py-spy record --format raw"
    version = 2

    def detect(self, path: Path, head: bytes) -> Match:
        lines = head_text(head).split("\n")
        entries = [_split(line) for line in lines[: -1 if len(head) >= HEAD_BYTES else None] if _has_content(line)]
        stacks = [entry[0] for entry in entries if entry]
        like_rows = [stack for stack in stacks if stack.endswith(";") or any(map(_COUNT.fullmatch, stack.split(";")))]
        if len(stacks) == len(entries) and any(";" in stack for stack in stacks) and 2 * len(like_rows) < len(stacks):
            return Match.CONTENT
        return Match.NAME if text_suffix(path) in (".folded", ".collapsed") and not path.is_dir() else Match.NO

    def read(self, path: Path, options: ReadOptions) -> Profile:
        entries = _entries(path)
        tree, nodes, threads = TreeBuilder(path), [], []
        for text, _ in entries:
            thread, stack = _thread_and_stack(text)
            nodes.append(tree.node(_frames(stack)))
            threads.append(thread)
        columns = {thread: column for column, thread in enumerate(sorted(set(threads)))}
        ranks = np.unique([process for process, _, _ in columns], return_inverse=True)[1]
        counts = [count for _, count in entries]
        rows = SparseRows(nodes, [columns[one] for one in threads], counts, len(columns))
        where = None if list(columns) == [("", False, "")] else locations(ranks.tolist())
        if max(counts) < _MOST_SAMPLES:
            return Profile(tree.build(), [Metric("samples", "", rows)], where, {"sampled": "yes"})
        return Profile(
            tree.build(), [Metric("samples", "periods", rows)], where, {"sampled": "yes"}, remarks=[_PERIODS]
        )


def _entries(path: Path) -> list[tuple[str, float]]:
    """The stacks of a file, each with its count."""
    entries = []
    for number, line in enumerate(read_profile_text(path).split("\n"), 1):
        if _has_content(line):
            if not (entry := _split(line)):
                raise InputError(path, f"Line {number} does not end in a number of samples", COPY_AGAIN)
            entries.append(entry)
    if not entries:
        raise InputError(path, "It has no stack", "Check that the run was long enough to be sampled.")
    if all(_split(stack) for stack, _ in entries):
        raise InputError(path, "Each stack has two counts, as in a difference of two runs", "Name the two runs.")
    return entries


def _frames(stack: str) -> list[str]:
    """The names in a stack, without the ids and line numbers that differ from run to run."""
    root, _, rest = stack.partition(";")
    ids = _ONLY_IDS.match(stack)
    stack = stack[ids.end() :] if ids else f"{_ID_IN_ROOT.sub('', root)};{rest}"
    return [_LINE_NUMBER.sub("", frame.strip()) for frame in stack.split(";") if frame.strip()] or [NO_STACK]


def _has_content(line: str) -> bool:
    return bool(line.strip()) and not line.startswith("#")


def _split(line: str) -> tuple[str, float] | None:
    """A line's stack, which py-spy leaves empty outside Python code, and its count."""
    stack, blank, count = line.rstrip().replace("\t", " ").rpartition(" ")
    return (stack.strip(), float(count)) if blank and _COUNT.fullmatch(count) else None


def _thread_and_stack(stack: str) -> tuple[tuple[str, bool, str], str]:
    """py-spy can put ids of processes and threads in front. They differ in each run, so they become locations."""
    process = _PROCESS.match(stack)
    stack = stack[process.end() :] if process else stack
    thread = _THREAD.match(stack)
    number = process[1] if process else ""
    if not thread:
        return (number, False, ""), stack
    return (number, thread[2] != "MainThread", thread[1]), stack[thread.end() :]
