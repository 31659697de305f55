"""hyperfine's JSON and CSV."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, product

from extrap_pipeline.errors import listing
from extrap_pipeline.vocabulary import canonical_unit

from ..json_syntax import member
from ..rows import name, number, numbers
from .records import BenchmarkReader, Record, Result, shared_points

_METRICS = {"time_wall_clock": "time", "time_user": "user", "time_system": "system", "time_cpu": "cpu_time"}
_PREFIX = re.compile(r"(?i)parameter[_ ]")
_MOST_WAYS = 1024

_Run = tuple[object, dict[str, tuple[object, object]]]
"""An exit code, and the value and the unit of each metric."""


class HyperfineReader(BenchmarkReader):
    """The wall time of each run, and what else hyperfine measured. Numeric parameters are modeled."""

    description = "hyperfine's JSON and CSV"
    version = 3
    json_start = re.compile(
        r'(?s)\s*\{(?:.*?"hyperfine_version"|\s*"results"\s*:\s*\[\s*\{(?=.*?"command")(?=.*?"mean").*?"(?:stddev|times)")'
    )
    json_key = "results"
    csv_headers = ({"command", "mean", "stddev", "user", "system"}, {"command", "time_wall_clock_mean"})

    def results(self, records: list[Record], document: Record, notes: list[str]) -> Iterator[Result]:
        commands = [name(member(record, "command"), "command") for record in records]
        runs = _without_failed(commands, list(map(_runs, records)), notes)
        settings = [_settings(record) for record in records]
        points = shared_points(settings)
        for title, point, own in zip(_titles(commands, settings, points), points, runs, strict=True):
            for _, measured in own:
                for metric, (value, stated) in measured.items():
                    unit = canonical_unit(name(stated, "unit")).replace("byte", "B")
                    yield Result(title, point, _METRICS.get(metric, metric), [number(value)], unit)


def _runs(record: Record) -> list[_Run]:
    """The runs of one command. CSV has only their mean, which counts as one run."""
    if "measurements" in record:  # JSON of version 2
        return [(member(run, "exit_code"), _measurements(run)) for run in member(record, "measurements", list)]
    if keys := [key.removesuffix("_mean") for key in record if key.endswith("_mean")]:  # CSV of version 2
        return [(0, {key: (record[f"{key}_mean"], record.get(f"{key}_unit")) for key in keys})]
    return _runs_of_version_1(record)


def _measurements(run: Record) -> dict[str, tuple[object, object]]:
    return {key: (item.get("value"), item.get("unit")) for key, item in run.items() if isinstance(item, dict)}


def _runs_of_version_1(record: Record) -> list[_Run]:
    times, codes = numbers(record.get("times") or member(record, "mean")), record.get("exit_codes")
    if not isinstance(codes, list) or len(codes) != len(times):
        codes = [0] * len(times)
    runs: list[_Run] = [(code, {"time": (time, "s")}) for code, time in zip(codes, times, strict=True)]
    if runs and codes.count(codes[0]) == len(codes):  # These two are means, which a failed run would spoil.
        runs[0][1].update(user=(record.get("user"), "s"), system=(record.get("system"), "s"))
    return runs


def _without_failed(commands: list[str], runs: list[list[_Run]], notes: list[str]) -> list[list[_Run]]:
    """Some programs always end with the status 1, as `diff` does. That is no failure if all runs agree in it."""
    codes = [code for own in runs for code, _ in own]
    if codes.count(1) == len(codes):
        notes.append("All runs ended with the exit status 1. They are taken for successful ones.")
        return runs
    kept = [[run for run in own if run[0] == 0] for own in runs]
    if failed := [repr(command) for command, own, good in zip(commands, runs, kept, strict=True) if own != good]:
        notes.append(f"Runs of {listing(failed, 3)} failed, and are left out.")
    return kept


def _settings(record: Record) -> dict[str, str]:
    columns = {key[found.end() :]: text for key, text in record.items() if (found := _PREFIX.match(key))}
    given = member(record, "parameters", dict) if "parameters" in record else columns
    return {key: name(one.get("value") if isinstance(one, dict) else one, "parameter") for key, one in given.items()}


def _titles(commands: list[str], settings: list[dict[str, str]], points: list[dict[str, float]]) -> list[str]:
    """The commands with `{n}` in place of the parameter `n`, and with the other settings that they do not show.

    Of the ways to put `{n}` into a command, the one that most commands share is taken.
    """
    numbers = [{key: own[key] for key in point} for own, point in zip(settings, points, strict=True)]
    ways = list(map(_ways, commands, numbers))
    votes = Counter(way for own in ways for way in own)
    titles = []
    for own_ways, own, point in zip(ways, settings, points, strict=True):
        title = max(own_ways, key=votes.__getitem__)
        unseen = [f"{key}={text}" for key, text in own.items() if key not in point and not _holds(title, text)]
        titles.append(f"{title} ({', '.join(unseen)})" if unseen else title)
    return titles


def _holds(command: str, text: str) -> bool:
    return re.search(rf"(?<![^\W_]){re.escape(text)}(?![^\W_])", command) is not None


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
