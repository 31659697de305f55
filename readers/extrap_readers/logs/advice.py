"""What to tell a user whose logs no recipe knows. Which number is the measurement is not guessed."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from extrap_pipeline.errors import InputError

from .matching import read_lines, shortened

_NUMBER = re.compile(r" *\d[\d.]*(?:[eE][-+]?\d+)? *")
_TIMER = re.compile(r"(?i)time|elapsed|wall|took|\d ?(?:[mu]?s|secs?|seconds)\b")
_HOW = (
    "A log is read with --extract and a regular expression: copy the words of a line, and put a named group in the "
    r"place of its number. For the line `Solver took 1.5 s`, that is --extract 'Solver took (?P<time_s>\S+)'. "
    "--dry-run shows what matches. For plain columns of numbers, pass --reader table."
)
_LARGEST_FILE = 20 * 2**20
_KINDS_COMPARED = 5
_LINES_SHOWN = 10


def how_to_extract(paths: Sequence[Path]) -> str:
    """How an expression is written, and the lines whose numbers differ between two logs that are named alike."""
    kinds = defaultdict(list)
    for path in paths:
        if 0 < path.stat().st_size <= _LARGEST_FILE:
            kinds[_NUMBER.sub("0", path.name)].append(path)
            kinds[_NUMBER.sub("0", path.suffix)].append(path)
    largest = sorted(kinds.values(), key=len, reverse=True)[:_KINDS_COMPARED]
    pairs = {(files[0], files[-1]): _differing(files[0], files[-1]) for files in largest if len(files) > 1}
    if not any(pairs.values()):
        return _HOW
    first, last = max(pairs, key=lambda pair: (any(map(_TIMER.search, pairs[pair])), len(pairs[pair])))
    lines = sorted(pairs[first, last], key=lambda line: not _TIMER.search(line))[:_LINES_SHOWN]
    return f"{_HOW}\nThese lines of {first} have other numbers in {last}:" + "".join(f"\n  {line}" for line in lines)


def _differing(first: Path, second: Path) -> list[str]:
    """Of lines that are alike but for their numbers, only the last is compared."""
    with suppress(InputError):
        ours, theirs = ({_NUMBER.sub("0", line): line for line in read_lines(path)} for path in (first, second))
        return [shortened(line) for form, line in ours.items() if theirs.get(form, line) != line]
    return []
