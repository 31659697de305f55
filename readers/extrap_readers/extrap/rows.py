"""Collects the measurements of Extra-P's formats, point by point, into `Samples`."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from extrap_pipeline.errors import InputError
from extrap_pipeline.profile import Coded, Samples
from extrap_pipeline.vocabulary import DEFAULT_CALLPATH, DEFAULT_METRIC

from ..names import MISSING_WORDS, clean_name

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


def coordinate(parameter: str, item: object) -> float:
    """The value of a parameter, which must be finite."""
    value = number(item)
    if not math.isfinite(value):
        raise MalformedError(f"the parameter {parameter!r} has no finite value", "Give each parameter a number.")
    return value


def name(item: object, kind: str) -> str:
    """The name of a call path, metric or parameter. It is empty for null."""
    if isinstance(item, str):
        return clean_name(item)
    if item is None or type(item) is int:
        return "" if item is None else str(item)
    raise MalformedError(f"the {kind} {reprlib.repr(item)} is not text", "Write it as one name in quotes.")


class RowCollector:
    """The measurements of one file so far."""

    def __init__(self, parameters: Sequence[str]) -> None:
        if not all(parameters) or len(set(parameters)) < len(parameters):
            raise MalformedError(f"the parameters are {list(parameters)}", "Give each parameter a name of its own.")
        self.parameters = list(parameters)
        self._callpaths: dict[str, int] = {}
        self._metrics: dict[str, int] = {}
        self._keys: list[tuple[int, int, int]] = []  # call path, metric and the number of values
        self._points: list[Sequence[float]] = []
        self._values: list[float] = []

    def point(self, items: Sequence[Any]) -> list[float]:
        """A point from one item per parameter."""
        if len(items) != len(self.parameters):
            cause = f"the point {reprlib.repr(items)} does not fit the parameters {', '.join(self.parameters)}"
            raise MalformedError(cause, "Give one number per parameter.")
        return list(map(coordinate, self.parameters, items))

    def add(self, callpath: str, metric: str, point: Sequence[float], values: Sequence[float]) -> None:
        """Add repetitions at one point. A point without any has one missing value."""
        values = values or [math.nan]
        callpath_code = self._callpaths.setdefault(callpath or DEFAULT_CALLPATH, len(self._callpaths))
        metric_code = self._metrics.setdefault(metric or DEFAULT_METRIC, len(self._metrics))
        self._keys.append((callpath_code, metric_code, len(values)))
        self._points.append(point)
        self._values.extend(values)

    def samples(self, path: Path, notes: Sequence[str] = (), units: Mapping[str, str] | None = None) -> Samples:
        """All that was added. A file without measurements is an error."""
        if not self._keys:
            raise InputError(path, "it holds no measurements", " ".join(notes) or "Check that the file is complete.")
        callpaths, metrics, counts = np.array(self._keys).T
        points = np.array(self._points, np.float64).reshape(len(counts), len(self.parameters))
        return Samples(
            Coded(list(self._callpaths), callpaths.repeat(counts)),
            Coded(list(self._metrics), metrics.repeat(counts)),
            np.array(self._values, np.float64),
            {parameter: column.repeat(counts) for parameter, column in zip(self.parameters, points.T, strict=True)},
            units=units or {},
            notes=notes,
        )
