"""Settings, as frozen dataclasses, and the parsing of the values that users type for them."""

from __future__ import annotations

import math
import os
import re
import shlex
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from fractions import Fraction
from functools import cache
from typing import Any, Literal, get_args

from ..errors import UsageError, unknown_name
from .expressions import parse_expressions

DEFAULT_STORE = "extrap-store"
MARKER = "extrap-store.json"
"""The file that makes a folder a store or a study."""
LEVEL = 95.0
"""In percent: the level of the stored intervals, and the default."""
THRESHOLD = 5.0
"""In percent. A smaller change between stores is `same`, however certain it is."""
MOST_TERMS = 4
MOST_EXPONENTS = 64
LARGEST_EXPONENT = 10

Reduce = Literal["wall-clock", "mean", "max", "min", "median", "sum", "active-mean", "main-thread"]
Scaling = Literal["weak", "strong"]
Measure = Literal["robust", "mean", "median", "min", "max"]
Method = Literal["default", "classic"]
ParameterKind = Literal["size", "count"]
Grouping = Literal["callpath", "region", "kind", "program"]

PathLike = str | os.PathLike[str]
Names = str | Iterable[str] | None
"""One name or pattern, or several."""
Pairs = str | Iterable[str] | Mapping[str, Any] | None
"""`NAME=VALUE` settings: `"p=4,n=50"`, `["p=4", "n=50"]` or `{"p": 4, "n": 50}`."""
Exponents = str | Iterable[float | str] | None
"""A set of exponents: `"0,1/2,1"` or `[0, 0.5, 1]`."""

_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?:\^(\d{1,3})|([kKMG]i?))?")
_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "ki": 2**10, "Ki": 2**10, "Mi": 2**20, "Gi": 2**30}


@cache
def release() -> str:
    """The version of this package."""
    from importlib.metadata import version  # which `--help` does without

    return version("extrap-pipeline")


def to_number(text: object) -> float | None:
    """The finite value of `4096`, `1e6`, `2k`, `4Ki` or `2^12`; None for anything else."""
    match = _NUMBER.fullmatch(str(text).strip())
    if not match:
        return None
    try:
        value = float(match[1]) ** int(match[2] or 1) * _MULTIPLES.get(match[3], 1)
    except OverflowError:
        return None
    return value if math.isfinite(value) else None


def as_list(names: Names) -> list[str]:
    """No name, one or several as a list."""
    return [names] if isinstance(names, str) else list(names or ())


def parse_pairs(pairs: Pairs, option: str) -> dict[str, str]:
    """Split `NAME=VALUE` settings. A comma separates two of them only where another `NAME=` follows."""
    if isinstance(pairs, Mapping):
        return {str(name): str(value) for name, value in pairs.items()}
    result: dict[str, str] = {}
    for text in [pairs] if isinstance(pairs, str) else pairs or ():
        if not isinstance(text, str):
            raise UsageError(f"{option} takes NAME=VALUE, but got {text!r}.")
        for item in re.split(r"(?<!^),(?=[^,=]+=)", text) if text.count("=") > 1 else [text]:
            name, equals, value = (part.strip() for part in item.partition("="))
            if not (name and equals and value):
                raise UsageError(f"{option} takes NAME=VALUE, but got {item!r}.")
            if result.setdefault(name, value) != value:
                raise UsageError(f"{option} gives {name} twice, as {result[name]} and as {value}. Keep one.")
    return result


def parse_point(pairs: Pairs, option: str) -> dict[str, float]:
    """Split `NAME=NUMBER` settings, such as `p=4096,n=50`."""
    point = {}
    for name, text in parse_pairs(pairs, option).items():
        value = to_number(text)
        if value is None:
            raise UsageError(f"{option} {name}={text}: that is not a number. Write it like 4096, 0.5, 1e6 or 2^12.")
        point[name] = value
    return point


def numbers_of(selection: Mapping[str, str], parameters: Container[str]) -> dict[str, float]:
    """The part of `--where` that is about parameters. Only the inputs can tell which of its names are such."""
    return parse_point({name: text for name, text in selection.items() if name in parameters}, "--where")


def parse_exponents(exponents: Exponents, option: str) -> tuple[float, ...] | None:
    """Sorted exponents from decimals and fractions. One that does not parse is an error."""
    if exponents is None:
        return None
    values = set()
    for item in re.split(r"[,\s]+", exponents.strip()) if isinstance(exponents, str) else exponents:
        try:
            value = float(Fraction(item) if "/" in str(item) else item)
        except (ValueError, ZeroDivisionError, TypeError, OverflowError):
            value = math.nan
        if not abs(value) <= LARGEST_EXPONENT:
            raise UsageError(
                f"{option}: {item!r} is not an exponent. Give numbers or fractions from -{LARGEST_EXPONENT} to "
                f"{LARGEST_EXPONENT}, such as 0,1/2,1,1.5."
            )
        values.add(value)
    if not 0 < len(values) <= MOST_EXPONENTS:
        raise UsageError(f"{option} takes 1 to {MOST_EXPONENTS} exponents, but got {len(values)}.")
    return tuple(sorted(values))


def check_choice(kind: str, value: str, choices: object) -> None:
    """Refuse a value that is not one of a `Literal` type's."""
    if value not in get_args(choices):
        raise unknown_name(kind, str(value), get_args(choices))


@dataclass(frozen=True)
class View:
    """Which of a run's stored numbers is its value, and which runs count.

    `processes` names the parameter that counts processes, where `sum` must multiply a per-process value. `derive`
    and `group` add series, each as `NAME=...`.
    """

    reduce: Reduce = "wall-clock"
    inclusive: bool = False
    where: Mapping[str, float] = field(default_factory=dict)
    processes: str | None = None
    derive: Sequence[str] = field(default_factory=list)
    group: Sequence[str] = field(default_factory=list)
    scaling: Scaling | None = None  # as the user has stated it

    def __post_init__(self) -> None:
        check_choice("reduction", self.reduce, Reduce)

    @property
    def groups(self) -> dict[str, list[str]]:
        """The patterns of each group."""
        pairs = [text.split("=", 1) for text in self.group]
        return {name: [glob for other, glob in pairs if other == name] for name, _ in pairs}

    @property
    def definitions(self) -> dict[str, object]:
        """What each added name stands for, however it was spaced or ordered."""
        derived = {name: (one.unit, one.tree) for name, one in parse_expressions(self.derive).items()}
        return {**derived, **{name: set(globs) for name, globs in self.groups.items()}}

    @property
    def additions(self) -> list[str]:
        """The options that give the added series, as one would type them."""
        return [f"--{key} {shlex.quote(text)}" for key in ("derive", "group") for text in getattr(self, key)]

    def without(self, names: Container[str]) -> View:
        """This view without the added series of some names."""
        derive = [one.text for name, one in parse_expressions(self.derive).items() if name not in names]
        return replace(self, derive=derive, group=[text for text in self.group if text.partition("=")[0] not in names])

    def __str__(self) -> str:
        sliced = "".join(f", {name}={value:g}" for name, value in self.where.items())
        reduced = "per process" if self.reduce == "wall-clock" else f"{self.reduce} over locations"
        return f"{'inclusive' if self.inclusive else 'exclusive'}, {reduced}{sliced}"


@dataclass(frozen=True)
class ModelSettings:
    """How formulas are searched. An exponent set of None stands for the method's own."""

    method: Method = "default"
    measure: Measure = "robust"
    max_terms: int = 2
    poly_exponents: tuple[float, ...] | None = None
    log_exponents: tuple[float, ...] | None = None
    segments: bool = True
    extra_shapes: tuple[tuple[float, float], ...] = ()  # (poly, log) pairs that join the search space
    assume: tuple[str, ...] = ()  # each as GLOB=SHAPE
    parameter_kind: tuple[tuple[str, str], ...] = ()  # (name, kind) where the name must not decide

    def __post_init__(self) -> None:
        check_choice("method", self.method, Method)
        check_choice("measure", self.measure, Measure)
        for _, kind in self.parameter_kind:
            check_choice("kind of parameter", kind, ParameterKind)
        if not 1 <= self.max_terms <= MOST_TERMS:
            raise UsageError(f"--max-terms takes 1 to {MOST_TERMS}, but got {self.max_terms}.")

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> ModelSettings:
        """The inverse of `to_json`."""
        restored: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in fields.items()}
        for name in "extra_shapes", "parameter_kind":
            restored[name] = tuple(map(tuple, fields.get(name, ())))
        return cls(**restored)

    def to_json(self) -> dict[str, Any]:
        """The settings in the types that JSON gives back."""
        return {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(self).items()}


@dataclass(frozen=True)
class IngestSettings:
    """How inputs are found, read and given their parameters."""

    reader: str | None = None
    pattern: str | None = None
    given: Mapping[str, float] = field(default_factory=dict)  # --param n=50
    from_metadata: Mapping[str, str] = field(default_factory=dict)  # --param p=@jobsize
    where: Mapping[str, str] = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)
    flags: Mapping[str, Any] = field(default_factory=dict)  # the `ReaderFlags` that are set
    strict: bool = False
    pool: bool = False
    reader_options: Mapping[str, str] = field(default_factory=dict)
