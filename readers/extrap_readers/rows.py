"""Building `Samples` row by row, for the formats that state what each of their values means."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from extrap_pipeline.errors import InputError, listing
from extrap_pipeline.profile import Coded, Floats, Samples
from extrap_pipeline.vocabulary import DEFAULT_CALLPATH, DEFAULT_METRIC, canonical_unit, in_base_unit

from .arrow_columns import merged
from .names import MISSING_WORDS, clean_name

MOST_NESTING = 32


class MalformedError(Exception):
    """A fault in one entry of a file. Whoever knows the entry's place turns it into an `InputError`."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause, self.remedy = cause, remedy

    def at(self, path: Path, place: str) -> InputError:
        """The error for the user."""
        return InputError(path, f"{place}: {self.cause}", self.remedy)


def number(item: object) -> float:
    """A number, quoted or not, or a fraction such as `3/2`. Null and words such as `NA` give NaN."""
    if type(item) is float:
        return item
    if item is None or (isinstance(item, str) and item.strip().lower() in MISSING_WORDS):
        return math.nan
    try:
        if type(item) is int:
            return float(item)
        if isinstance(item, str):
            numerator, slash, denominator = item.replace("\N{MINUS SIGN}", "-").partition("/")
            return float(numerator) / float(denominator) if slash else float(numerator)
    except (ValueError, ArithmeticError):
        pass
    raise MalformedError(f"{reprlib.repr(item)} is not a number", "Write numbers like 1024, 0.5 or 1.5e-3.")


def numbers(item: object, depth: int = 0) -> list[float]:
    """The repetitions in a number or a list. Lists inside it are flattened."""
    if not isinstance(item, list):
        return [number(item)]
    if all(type(part) is float for part in item):
        return item
    if depth == MOST_NESTING:
        raise MalformedError(f"lists are nested more than {MOST_NESTING} deep", "Give one list of numbers.")
    return [value for part in item for value in numbers(part, depth + 1)]


def name(item: object, kind: str) -> str:
    """The name of a call path, metric or parameter. It is empty for null."""
    if isinstance(item, str):
        return clean_name(item)
    if item is None or type(item) is int:
        return "" if item is None else str(item)
    raise MalformedError(f"the {kind} {reprlib.repr(item)} is not text", "Write it as one name in quotes.")


def common_unit(units: list[str]) -> tuple[str, list[float]] | None:
    """One unit for values in all of these, and the factor for each. None if they measure different things."""
    if len(set(map(canonical_unit, units))) == 1:
        return units[0], [1.0] * len(units)
    bases = [base for unit in units if (base := in_base_unit(unit))]
    if len(bases) < len(units) or len({name for name, _ in bases}) != 1:
        return None
    return bases[0][0], [factor for _, factor in bases]


def in_one_unit(path: Path, value: Floats, metric: Coded, unit: Coded) -> tuple[Floats, dict[str, str]]:
    """The values, and each metric's unit. A metric with several units of time or size is given in seconds or bytes."""
    factors, units = np.ones((len(metric.names), len(unit.names))), {}
    is_present = np.zeros(factors.shape, bool)
    is_present[metric.codes, unit.codes] = True
    for code, name in enumerate(metric.names):
        stated = [unit.names[k] for k in np.flatnonzero(is_present[code]).tolist()]
        if not any(stated):
            continue
        # Values without a unit are taken to be in the unit of the others, if those have just one.
        common = (max(stated), 1.0) if len({*stated} - {""}) == 1 else common_unit(stated)
        if common is None:
            cause = f"the metric {name!r} comes in several units: {listing(map(repr, stated))}"
            raise InputError(path, cause, "Give its values one unit, or its parts their own metrics.")
        units[name], factors[code, is_present[code]] = common
    return value if (factors == 1).all() else value * factors[metric.codes, unit.codes], units


class RowCollector:
    """The measurements of one file so far. Inside `with`, a `MalformedError` becomes an `InputError` at `place`."""

    def __init__(self, path: Path, place: str = "at the top level") -> None:
        self.path, self.place = path, place
        self.parameters: list[str] = []
        self.labels: list[str] = []
        self.notes: list[str] = []
        self._texts: list[str] = []  # of each row in turn: the call path, the metric, the unit and the labels
        self._counts: list[int] = []  # of the values
        self._points: list[float] = []
        self._values: list[float] = []

    def __enter__(self) -> RowCollector:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if isinstance(error, MalformedError):
            raise error.at(self.path, self.place) from error

    def declare(self, parameters: Iterable[object]) -> None:
        """Add parameters, before the first row."""
        self.parameters += [name(item, "parameter") for item in parameters]
        if not all(self.parameters) or len(set(self.parameters)) < len(self.parameters):
            raise MalformedError(f"the parameters are {self.parameters}", "Give each parameter a name of its own.")

    def point(self, items: Sequence[Any]) -> list[float]:
        """A point from one item per parameter."""
        if len(items) != len(self.parameters):
            cause = f"the point {reprlib.repr(items)} does not fit the parameters {', '.join(self.parameters)}"
            raise MalformedError(cause, "Give one number per parameter.")
        point = list(map(number, items))
        for parameter, value in zip(self.parameters, point, strict=True):
            if not math.isfinite(value):
                raise MalformedError(f"the parameter {parameter!r} has no finite value", "Give it a number.")
        return point

    def add(
        self, callpath: str, metric: str, point: Sequence[float], values: Sequence[float], unit: str = "", *labels: str
    ) -> None:
        """Add repetitions at one point. A point without any has one missing value."""
        self._texts += callpath or DEFAULT_CALLPATH, metric or DEFAULT_METRIC, unit, *labels
        self._counts.append(len(values) or 1)
        self._points += point
        self._values += values or [math.nan]

    def samples(self, **fields: Any) -> Samples:
        """All that was added, with further fields of `Samples`. A file without measurements is an error."""
        if not self._values:
            remedy = " ".join(self.notes) or "Check that the file is complete."
            raise InputError(self.path, "it holds no measurements", remedy)
        rows = np.repeat(np.arange(len(self._counts)), self._counts)
        width = 3 + len(self.labels)
        callpath, metric, unit, *texts = (merged(self._texts[k::width], rows) for k in range(width))
        value, units = in_one_unit(self.path, np.array(self._values, float), metric, unit)
        points = dict(zip(self.parameters, np.reshape(self._points, (len(self._counts), -1)).T[:, rows], strict=True))
        labels = dict(zip(self.labels, texts, strict=True))
        return Samples(callpath, metric, value, points, labels=labels, units=units, notes=self.notes, **fields)
