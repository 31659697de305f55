"""Labels as text: their check, their folder names, and the order of their values."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from urllib.parse import quote, unquote

from ..errors import UsageError

MOST_LABELS = 8
_REMEMBERED_KEYS = 16_384  # a command puts the parts of a study in order several times
_LONGEST_FOLDER_NAME = 255  # bytes, on Linux file systems
_NAME = re.compile(r"[^\W\d_][\w-]*")
# DuckDB takes a folder NAME=VALUE for a column, which would hide the stored one of that name.
_COLUMNS = re.compile(r"(?i)callpath|metric|repetition|value|paradigm|formula|param_.*")
_ESCAPED = re.compile(r"[^\w.,:+@-]")
_DATE = re.compile(r"(?<!\d)(?:19|20)\d\d([-_.]?)[01]\d\1[0-3]\d(?:(?!\d)|\d{4})")
_DOTTED_DATE = re.compile(r"(?<![\d.])([0-3]\d)\.([01]\d)\.((?:19|20)\d\d)(?!\d)")
_VERSION = re.compile(r"(?i)(?:^|[^a-z])(?:v|ver|version|rel|release)[-_ ]?\d|\d\.\d")
_DAY_AND_MONTH = re.compile(r"(?:.*[^\d.vV])?(?:0?[1-9]|[12]\d|3[01])\.(?:0?[1-9]|[12]\d|3[01])(?:\.\d\d+)?\D*")
_COUNTER = re.compile(r"\D*\d{1,6}")
_COPIED_WITHIN = 3600  # seconds
_NUMBERS = re.compile(r"\d+(?:[-_.:T ]\d+)*")


def check_labels(labels: Mapping[str, str]) -> None:
    """Refuse labels that cannot name a part of a study."""
    if len(labels) > MOST_LABELS:
        raise UsageError(f"A study takes up to {MOST_LABELS} labels, but got {len(labels)}.")
    for name, value in labels.items():
        if not _NAME.fullmatch(name):
            raise UsageError(f"{name!r} cannot name a label. Begin with a letter, and use letters, digits, _ and -.")
        if _COLUMNS.fullmatch(name):
            raise UsageError(f"{name!r} cannot name a label, since the store has such a column. Choose another name.")
        if not value.strip():
            raise UsageError(f"The label {name} has no value. Write it like --label {name}=2026-03-05.")
        if len(os.fsencode(folder_name(name, value))) > _LONGEST_FOLDER_NAME:
            raise UsageError(f"The label {name} is too long for the name of a folder. Shorten {value[:40]!r}...")


def folder_name(name: str, value: str) -> str:
    """`NAME=VALUE`, with slashes and all else that a path or a shell gives a meaning escaped as in a URL."""
    return f"{name}=" + _ESCAPED.sub(lambda found: quote(found[0], safe="", errors="surrogateescape"), value)


def value_in(folder: str, name: str) -> str | None:
    """The inverse of `folder_name`; None for a folder that does not stand for this label."""
    start, _, value = folder.partition("=")
    return unquote(value, errors="surrogateescape") if start == name and value else None


def shape_of(value: str) -> str:
    """A value without its numbers: `v#` for `v1.10` and for `v2`."""
    return _NUMBERS.sub("#", value)


def are_dates(values: Collection[str]) -> bool:
    """Whether each value has a date such as 2026-03-05 or 05.03.2026, after the same text."""
    starts = {value[: found.start()] if (found := _DATE.search(value)) else None for value in map(_year_first, values)}
    return len(starts) == 1 and None not in starts


def have_an_order(values: Collection[str]) -> bool:
    """Whether the values tell which came first, as dates and version numbers do.

    A plain number may be a commit's hash or a counter that is reset, and `30.11.26` may be a version or a date.
    """
    are_versions = len(set(map(shape_of, values))) == 1 and all(map(_VERSION.search, values))
    return are_dates(values) or (are_versions and not all(map(_DAY_AND_MONTH.fullmatch, values)))


def order_of_making(labels: Sequence[Mapping[str, str]], seconds: Sequence[float]) -> list[int]:
    """The order of parts that arrive together: that of their files' times, unless they are counted and were copied."""
    values = [[one[name] for one in labels] for name in labels[0]] if labels else []
    counters = [own for own in values if len(set(map(shape_of, own))) == 1 and all(map(_COUNTER.fullmatch, own))]
    if counters and max(seconds) - min(seconds) > _COPIED_WITHIN:
        counters = []
    return sorted(range(len(labels)), key=lambda k: ([natural_key(own[k]) for own in counters], seconds[k]))


@lru_cache(_REMEMBERED_KEYS)
def natural_key(value: str) -> tuple[str | int, ...]:
    """A key under which `n9` sorts before `n10`, and a date sorts the same with and without hyphens."""
    value = _year_first(value)
    plain = _DATE.sub(lambda date: re.sub(r"\D", "", date[0])[:8] + " " + re.sub(r"\D", "", date[0])[8:], value)
    return tuple(int(piece) if k % 2 else piece for k, piece in enumerate(re.split(r"(\d+)", plain)))


def _year_first(value: str) -> str:
    return _DOTTED_DATE.sub(r"\3-\2-\1", value)
