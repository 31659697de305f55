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
_LINE_NUMBER = re.compile(r":\d+(?=\)$)")


class FoldedReader:
    """One run per file. The metric is `samples`, since the file does not say how long one sample is."""

    description = "Folded stacks, as from stackcollapse-perf.pl and py-spy record --format raw"
    version = 1

    def detect(self, path: Path, head: bytes) -> Match:
        lines = head_text(head).split("\n")
        entries = [_split(line) for line in lines[: -1 if len(head) >= HEAD_BYTES else None] if _has_content(line)]
        stacks = [entry[0] for entry in entries if entry]
        is_table = any(stack.endswith(";") or any(map(_COUNT.fullmatch, stack.split(";"))) for stack in stacks)
        if len(stacks) == len(entries) and any(";" in stack for stack in stacks) and not is_table:
            return Match.CONTENT
        return Match.NAME if text_suffix(path) in (".folded", ".collapsed") and not path.is_dir() else Match.NO

    def read(self, path: Path, options: ReadOptions) -> Profile:
        tree, nodes, counts, threads = TreeBuilder(path), [], [], []
        has_two_counts = True
        for number, line in enumerate(read_profile_text(path).split("\n"), 1):
            if _has_content(line):
                if not (entry := _split(line)):
                    raise InputError(path, f"Line {number} does not end in a number of samples", COPY_AGAIN)
                has_two_counts &= bool(entry[0] and _split(entry[0]))
                thread, stack = _thread_and_stack(entry[0])
                frames = [_LINE_NUMBER.sub("", frame.strip()) for frame in stack.split(";") if frame.strip()]
                nodes.append(tree.node(frames or [NO_STACK]))
                counts.append(entry[1])
                threads.append(thread)
        if not nodes:
            raise InputError(path, "It has no stack", "Check that the run was long enough to be sampled.")
        if has_two_counts:
            raise InputError(path, "Each stack has two counts, as in a difference of two runs", "Name the two runs.")
        columns = {thread: column for column, thread in enumerate(sorted(set(threads)))}
        ranks = np.unique([process for process, _, _ in columns], return_inverse=True)[1]
        rows = SparseRows(nodes, [columns[one] for one in threads], counts, len(columns))
        where = None if list(columns) == [("", False, "")] else locations(ranks.tolist())
        return Profile(tree.build(), [Metric("samples", "", rows)], where)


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
