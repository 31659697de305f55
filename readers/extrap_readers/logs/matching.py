"""The lines of a log, and what regular expressions find in them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from extrap_pipeline.errors import InputError

from ..decoding import read_text

LONGEST_LINE = 10_000
"""Longer lines are not searched, since an expression can take very long on them."""
MOST_BYTES = 4 << 30
MOST_MATCHES = 5_000_000

_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_PERL_GROUP = re.compile(r"(?<!\\)\(\?<(?=[^\W\d])")
_LONGEST_SHOWN = 100


@dataclass(frozen=True, slots=True)
class LogMatch:
    """One match, with the groups that took part in it."""

    line: int
    pattern: int
    groups: dict[str, str]


def plain(text: str) -> str:
    """Text without a terminal's colours, and without the no-break spaces that a mail or a web page puts into it."""
    return _COLOURS.sub("", text).replace("\N{NO-BREAK SPACE}", " ")


def read_lines(path: Path) -> list[str]:
    """The lines of a log. One past the limit is empty."""
    lines = plain(read_text(path, MOST_BYTES)).split("\n")
    return [line if len(line) <= LONGEST_LINE else "" for line in lines]


def expression(text: str) -> re.Pattern[str]:
    """Compile an expression, or raise `ValueError`."""
    try:
        return re.compile(_PERL_GROUP.sub("(?P<", text), re.MULTILINE)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(str(error)) from error


def with_groups(text: str) -> re.Pattern[str]:
    """Compile an expression that must have a named group, or raise `ValueError`."""
    pattern = expression(text)
    if not pattern.groupindex:
        raise ValueError(r"it has no named group, as (?P<time>\S+) is one")
    return pattern


def search(path: Path, patterns: Sequence[re.Pattern[str]], lines: Sequence[str]) -> list[LogMatch]:
    """All matches in the order of the lines. The groups `key` and `setting` give a group that the log itself names."""
    found = []
    for number, line in enumerate(lines, 1):
        for index, pattern in enumerate(patterns):
            for match in pattern.finditer(line):
                groups = {name: text.strip() for name, text in match.groupdict().items() if text}
                if "key" in groups and "setting" in groups:
                    key, setting = groups.pop("key"), groups.pop("setting")
                    groups[key] = setting
                if groups:
                    found.append(LogMatch(number, index, groups))
        if len(found) > MOST_MATCHES:
            raise InputError(path, f"it has more than {MOST_MATCHES:,} matches, the limit", "Narrow the expression.")
    return found


def shortened(line: str) -> str:
    """A line as a message shows it."""
    line = line.rstrip()
    return line if len(line) <= _LONGEST_SHOWN else line[:_LONGEST_SHOWN] + "..."
