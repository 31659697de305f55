"""hyperfine's JSON and CSV."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, product
from pathlib import Path
from typing import Any

from extrap_pipeline.errors import listing
from extrap_pipeline.profile import Samples, escape
from extrap_pipeline.reader import Match, ReadOptions
from extrap_pipeline.vocabulary import key_of

from ..decoding import head_text
from ..extrap.json_syntax import member
from ..extrap.rows import RowCollector, name, number, numbers
from ..names import SUMMARY_WORDS
from ..tables.cells import parse_number
from .records import Results, header_line, read_results

_FIELDS = ("command", "mean", "stddev", "user", "system")
_RESULTS = re.compile(r'\s*\{\s*"results"\s*:\s*\[\s*\{')
_OWN_KEYS = re.compile(r'"(command|mean|stddev|times)"\s*:')
_PREFIX = re.compile(r"(?i)parameter[_ ]")
_MOST_WAYS = 1024


class HyperfineReader:
    """The wall time of each run, and the mean user and system time. Numeric parameters are modeled."""

    description = "hyperfine's JSON and CSV"

    def detect(self, path: Path, head: bytes) -> Match:
        text = head_text(head)
        is_json = _RESULTS.match(text) and len(set(_OWN_KEYS.findall(text))) > 2
        return Match.CONTENT if is_json or header_line(text, _FIELDS) is not None else Match.NO

    def read(self, path: Path, options: ReadOptions) -> Samples:
        return read_results(path, "results", _FIELDS, _samples)


def _samples(path: Path, records: Results) -> Samples:
    notes = []
    if _ends_with_summary(records):
        notes.append(f"Left out the last row, which sums up the rows above it ({records[-1]['command']!r}).")
        records = records[:-1]
    settings = [_settings(record) for record in records]
    keys = dict.fromkeys(key for one in settings for key in one)
    numeric = [key for key in keys if all(parse_number(one.get(key, "")) for one in settings)]
    commands = _templates([name(member(record, "command"), "command") for record in records], settings, numeric)
    rows, failed = RowCollector(numeric), []
    for record, one, command in zip(records, settings, commands, strict=True):
        unseen = [f"{key}={text}" for key, text in one.items() if key not in numeric and not _holds(command, text)]
        callpath = escape(command + f" ({', '.join(unseen)})" * bool(unseen))
        point = rows.point([parsed.with_point for key in numeric if (parsed := parse_number(one[key]))])
        times, codes = numbers(record.get("times") or member(record, "mean")), record.get("exit_codes")
        if isinstance(codes, list) and len(codes) == len(times) and 0 < codes.count(0) < len(codes):
            times = [time for time, code in zip(times, codes, strict=True) if code == 0]
        if isinstance(codes, list) and codes.count(0) < len(codes):
            failed.append(repr(record["command"]))
        rows.add(callpath, "time", point, times)
        for key in ("user", "system"):
            rows.add(callpath, key, point, [number(record.get(key))])
    note = f"Runs of {listing(failed, 3)} failed. They are left out where other runs of that command succeeded."
    return rows.samples(path, notes + [note] * bool(failed), dict.fromkeys(("time", "user", "system"), "s"))


def _ends_with_summary(records: Results) -> bool:
    """A command may be called `sum` too. That one has a full row, and its mean does not follow from the others."""
    if len(records) < 2 or "times" in records[-1] or key_of(str(records[-1].get("command"))) not in SUMMARY_WORDS:
        return False
    *means, last = (number(record.get("mean")) for record in records)
    follows = any(math.isclose(last * count, sum(means), rel_tol=1e-3) for count in (1, len(means)))
    return follows or records[-1].keys() < records[0].keys()


def _settings(record: dict[str, Any]) -> dict[str, str]:
    columns = {key[found.end() :]: text for key, text in record.items() if (found := _PREFIX.match(key))}
    given = member(record, "parameters", dict) if "parameters" in record else columns
    return {key: name(text, "parameter") for key, text in given.items()}


def _holds(command: str, text: str) -> bool:
    return re.search(rf"(?<![^\W_]){re.escape(text)}(?![^\W_])", command) is not None


def _templates(commands: Sequence[str], settings: Sequence[dict[str, str]], numeric: Sequence[str]) -> list[str]:
    """The commands with `{n}` in place of the parameter `n`. Of the ways to put it, that shared by most is taken."""
    ways = [_ways(command, {key: one[key] for key in numeric}) for command, one in zip(commands, settings, strict=True)]
    votes = Counter(way for own in ways for way in own)
    return [max(own, key=votes.__getitem__) for own in ways]


def _ways(command: str, values: dict[str, str]) -> list[str]:
    """Templates that give this command. The first has a field for each number that equals a value as a whole.

    A spreadsheet may have written the value as `1,600` or `1600.0`.
    """
    values = {key: text if text in command else re.sub(r",|\.0+$", "", text) for key, text in values.items()}
    texts = sorted(map(re.escape, values.values()), key=len, reverse=True)
    parts = re.split(f"({'|'.join(texts)})", command) if texts else [command]
    choices = [[part] for part in parts]
    for k in range(1, len(parts), 2):
        fields = [f"{{{key}}}" for key, text in values.items() if text == parts[k]]
        is_whole = parts[k - 1] and not (parts[k - 1][-1].isdigit() or parts[k + 1][:1].isdigit())
        choices[k] = [*fields, parts[k]] if is_whole else [parts[k], *fields]
    return ["".join(way) for way in islice(product(*choices), _MOST_WAYS)]
