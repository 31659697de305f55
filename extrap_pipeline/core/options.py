"""The options that commands share, each declared once with its default, its help and its parser.

A command's options are a subclass of these groups, in its module under `commands/`. The signature of its Python
function, its flags and its keys in a settings file are all made from that class.
"""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import MISSING, Field, dataclass, field, fields
from functools import cache
from numbers import Integral, Real
from types import UnionType
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Generic,
    Literal,
    NamedTuple,
    Self,
    TypeVar,
    Union,
    cast,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

from ..errors import UsageError, listing
from ..vocabulary import WHOLE_PROGRAM
from .expressions import parse_expressions
from .settings import (
    DEFAULT_STORE,
    LEVEL,
    Exponents,
    IngestSettings,
    Measure,
    Method,
    ModelSettings,
    Names,
    Pairs,
    PathLike,
    Reduce,
    Scaling,
    View,
    as_list,
    parse_exponents,
    parse_pairs,
    parse_point,
)

Given = TypeVar("Given")
Value = TypeVar("Value")
Parser = Callable[[Any, str], object]
"""Takes a value and the name of its flag. Gives the value in its normal form, or raises `UsageError`."""


class Parsed(Generic[Given, Value]):
    """The type of an option that users give as `Given` and commands read as `Value`, such as `Point`.

    It is annotated with the parser that leads from one to the other. Type checkers see it as a descriptor.
    """

    if TYPE_CHECKING:

        def __get__(self, options: object, owner: object = None) -> Value: ...
        def __set__(self, options: object, value: Given) -> None: ...


class Option(NamedTuple):
    """What an option says about itself besides its name, type and default."""

    help: str
    metavar: str | None = None
    parse: Parser | None = None
    once: bool = False  # the flag takes one text, though Python takes a list too
    reads: bool = False  # it names files or stores that are read, which no output may replace
    is_argument: bool = False  # on the command line it stands without a flag


def option(
    help: str,
    metavar: str | None = None,
    parse: Parser | None = None,
    once: bool = False,
    reads: bool = False,
    is_argument: bool = False,
    *,
    default: object = MISSING,
    kw_only: bool = True,
) -> Any:
    """Declare a field of `Options`. With `kw_only=False`, Python callers may give it by position."""
    about = Option(help, metavar, parse, once, reads, is_argument)
    return field(default=default, kw_only=kw_only, metadata={"option": about})


@dataclass(frozen=True)
class DeclaredOption:
    """One option of a group."""

    name: str
    given: Any  # the type in which users give it
    default: Any  # `MISSING` where it is required
    option: Option
    convert: Parser | None  # of a `Parsed` type

    @classmethod
    def of(cls, declaration: Field[Any], hint: Any) -> DeclaredOption:
        """The option that a field with this type hint declares."""
        convert = None
        if get_origin(hint) is Annotated:
            parsed, convert = get_args(hint)
            hint = get_args(parsed)[0]
        return cls(declaration.name, hint, declaration.default, declaration.metadata["option"], convert)

    @property
    def kinds(self) -> tuple[Any, ...]:
        """The types in which it may be given."""
        return get_args(self.given) if get_origin(self.given) in (Union, UnionType) else (self.given,)

    @property
    def flag(self) -> str:
        """Its name on the command line."""
        return self.name if self.option.is_argument else "--" + self.name.removesuffix("_").replace("_", "-")

    @property
    def flag_type(self) -> Any:
        """The type in which the command line gives it: a choice, a number, a switch, a text or a list of texts."""
        first = self.kinds[0]
        if first in (bool, int, float) or get_origin(first) is Literal:
            return first
        return list[str] if self.accepts(Iterable) and not self.option.once else str

    def accepts(self, generic: Any) -> bool:
        """Whether one of its types is of this generic kind, such as `Iterable`."""
        return any(get_origin(kind) is generic for kind in self.kinds)

    def parsed(self, value: object) -> object:
        """The value in its normal form, after a check against the declared type."""
        if not any(_is_of_kind(value, kind) for kind in self.kinds):
            choices = [choice for kind in self.kinds if get_origin(kind) is Literal for choice in get_args(kind)]
            wanted = f"one of {listing(choices)}" if choices else _KIND_NAMES.get(self.kinds[0])
            cause = f"takes {wanted}, but got" if wanted else "cannot be"
            shown = repr(value) if isinstance(value, str | Real | None) else f"a {type(value).__name__}"
            raise UsageError(f"{self.flag} {cause} {shown}. {self.option.help}")
        if self.convert:
            return self.convert(value, self.flag)
        return value if value is None or self.option.parse is None else self.option.parse(value, self.flag)


_KIND_NAMES = {int: "a whole number", float: "a number", str: "text"}
_ACCEPTED = {bool: object, int: Integral, float: Real}


def _is_of_kind(value: object, kind: Any) -> bool:
    if get_origin(kind) is Literal:
        return isinstance(value, str) and value in get_args(kind)
    return isinstance(value, get_origin(kind) or _ACCEPTED.get(kind, kind))


# Type checkers are not told that the classes are frozen, or mypy would give an inherited option its unparsed type.
@dataclass_transform(kw_only_default=True, field_specifiers=(option, field))
class Options:
    """A group of options. Subclasses are frozen dataclasses whose values are checked and parsed on creation."""

    def __new__(cls, *_: object, **keywords: object) -> Self:
        created = super().__new__(cls)
        vars(created)["_given"] = frozenset(keywords)
        return created

    def is_given(self, name: str) -> bool:
        """Whether the user named this option, even if with its default value."""
        return name in vars(self)["_given"]

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True, eq=False, repr=False)(cls)

    @classmethod
    @cache
    def declared(cls) -> tuple[DeclaredOption, ...]:
        """The options of this class: first its own, and then those of its bases in their order."""
        hints, found = get_type_hints(cls, include_extras=True), {one.name: one for one in fields(cast(Any, cls))}
        inherited = (one.name for base in cls.__bases__ if base is not Options for one in cast(Any, base).declared())
        names = dict.fromkeys([*inspect.get_annotations(cls), *inherited])
        return tuple(DeclaredOption.of(found[name], hints[name]) for name in names if "option" in found[name].metadata)

    def __post_init__(self) -> None:
        for declared in self.declared():
            object.__setattr__(self, declared.name, declared.parsed(getattr(self, declared.name)))


def parse_names(names: Names, flag: str) -> list[str]:
    """One text or several as a list."""
    texts = as_list(names)
    if isinstance(names, Mapping) or not all(isinstance(text, str) for text in texts):
        raise UsageError(f"{flag} takes a text or a list of texts, but got {names!r}.")
    return texts


def parse_paths(paths: Any, flag: str = "") -> list[Any]:
    """One path or DataFrame, or several, as a list."""
    return [paths] if isinstance(paths, str | os.PathLike) or hasattr(paths, "columns") else list(paths)


def parse_derived(definitions: Pairs, flag: str) -> list[str]:
    """`NAME=EXPRESSION` as a list of texts, whose syntax is checked."""
    texts = list(dict.fromkeys(_definitions(definitions, flag)))
    parse_expressions(texts)
    return texts


def parse_groups(definitions: Pairs, flag: str) -> list[str]:
    """`NAME=GLOB` as a list of texts. A name may have several patterns."""
    texts = []
    for text in _definitions(definitions, flag):
        name, _, glob = (part.strip() for part in text.partition("="))
        if not (name and glob):
            raise UsageError(f"{flag} takes NAME=GLOB, such as 'MPI=*MPI_*', but got {text!r}.")
        if "->" in name or name == WHOLE_PROGRAM or not name.isprintable():
            raise UsageError(f"{flag} {name!r}: a group cannot have this name. Choose a plain word.")
        texts.append(f"{name}={glob}")
    return texts


def _definitions(definitions: Pairs, flag: str) -> list[str]:
    if not isinstance(definitions, Mapping):
        return parse_names(definitions, flag)
    lists = {name: own if isinstance(own, list | tuple) else [own] for name, own in definitions.items()}
    return [f"{name}={text}" for name, own in lists.items() for text in parse_names(own, flag)]


def parse_count(count: int, flag: str) -> int:
    """Refuse a number below 1."""
    if count < 1:
        raise UsageError(f"{flag} must be at least 1, but is {count}.")
    return count


def parse_level(level: float, flag: str) -> float:
    """Refuse what is no percentage. A fraction such as 0.8 would pass for an interval of almost no width."""
    if not 1 <= level < 100:
        raise UsageError(f"{flag} is in percent, from 1 to below 100, such as 80, but is {level:g}.")
    return float(level)


Texts = Annotated[Parsed[Names, list[str]], parse_names]
Assignments = Annotated[Parsed[Pairs, dict[str, str]], parse_pairs]
Point = Annotated[Parsed[Pairs, dict[str, float]], parse_point]
ExponentSet = Annotated[Parsed[Exponents, tuple[float, ...] | None], parse_exponents]
Paths = Annotated[Parsed[PathLike | Iterable[PathLike], list[PathLike]], parse_paths]

# Options whose place or default differs between commands. Use them as in `at: Point = option(*AT, default=None)`.
STORE = Option("The folder of the store, or of a study of several.", "DIR", reads=True)
AT = Option("The target scale, such as p=4096,n=50.", "NAME=VALUE,...")
TARGET = AT._replace(help="The target scale.  [default: 16 times the largest run]")
ALONG = Option("The parameter that is scaled up.  [default: the processes]", "NAME")
ONE_METRIC = Option("The metric.  [default: time]", "NAME", once=True)
TOP = Option("Give only the first N places, in any format.", "N", parse_count)
EXPECT = Option("Such as '*MPI_Allreduce=O(log p)' or 'solve<=2.5 at p=4096'. May be repeated.", "RULE")
JUNIT = Option("Write the findings as JUnit XML, for a CI server.", "FILE")
MARKDOWN = Option("Write the findings as Markdown, for a merge request or a job summary.", "FILE")
BASELINE = Option("Compare with this older store.", "STORE", reads=True)
WHERE_READ = Option("Only the runs with this metadata, text column or parameter value.", "NAME=VALUE")
COLUMN = Option("The role of a table's column.", "NAME=ROLE")
PROCESSES = Option("The parameter that counts processes, if its name is unusual.", "NAME")
BY = Option("Add up each region, each kind such as MPI, or the whole program.")
DRY_RUN = Option("Say what would be done, and change nothing.")


class StoreOptions(Options):
    """Which store a command works on."""

    store: PathLike = option(*STORE, default=DEFAULT_STORE)
    label: Assignments = option(
        "The part of a study, such as night=2026-03-05. Queries take the newest part by default.",
        "NAME=VALUE",
        default=None,
    )


class SliceOptions(Options):
    """Which runs count."""

    where: Point = option("Only the runs with this parameter value.", "NAME=VALUE", default=None)


class SeriesOptions(Options):
    """Which series count."""

    metric: Texts = option("Only this metric. Repeat it for several.", "NAME", default=None)
    callpath: Texts = option(
        "Only call paths like this, such as '*MPI_*' or a function's name. May be repeated.",
        "GLOB",
        default=None,
    )


class SelectionOptions(SeriesOptions, SliceOptions):
    """Which series count, and which of their runs."""


class LevelOptions(Options):
    """How sure the intervals are."""

    level: float = option("The level of the intervals.", "PERCENT", parse_level, default=LEVEL)


class TableFlags(Options):
    """The flags for any table, also one in memory."""

    decimal: Literal[".", ","] | None = option("A table's decimal mark, where it is unclear.", "MARK", default=None)
    total: str | None = option(
        "The row or column of a table that includes the others. With 'sum' all are added, and with 'none' none.",
        "NAME",
        default=None,
    )
    unit: Assignments = option(
        "What a count or a bare number is worth, such as 'samples=0.001s' or 'time=ms'.", "METRIC=UNIT", default=None
    )


class ReaderFlags(TableFlags):
    """The flags that readers get in `ReadOptions`. A change in one makes the inputs be read again."""

    sheet: str | None = option("The worksheet of a workbook.", "NAME", default=None)
    extract: Texts = option(
        "Read logs: the named groups of each match are a row of a table. May be repeated.",
        "REGEX",
        default=None,
    )


class ReadingOptions(ReaderFlags):
    """How inputs are found, read and given their parameters."""

    reader: str | None = option("Use this reader and do not detect the format.", "NAME", default=None)
    pattern: str | None = option(
        "How names give parameters, such as 'app_{p}_{n}' or '{night:label}/p{p}/try{rep}'.", "TEXT", default=None
    )
    param: Assignments = option(
        "A parameter that the input lacks: n=50, or p=@jobsize from its metadata.",
        "NAME=VALUE",
        default=None,
    )
    where: Assignments = option(*WHERE_READ, default=None)
    column: Assignments = option(*COLUMN, default=None)
    reader_option: Assignments = option("An option of one reader; `readers` lists them.", "NAME=VALUE", default=None)
    strict: bool = option("Stop at an unusable input, and store nothing.", default=False)
    pool: bool = option("Take all runs at one point for repetitions, also where they differ.", default=False)

    def ingest_settings(self) -> IngestSettings:
        """These options as ingest takes them."""
        return IngestSettings(
            reader=self.reader or ("log" if self.extract or "recipes" in self.reader_option else None),
            pattern=self.pattern,
            given=parse_point({name: text for name, text in self.param.items() if not text.startswith("@")}, "--param"),
            from_metadata={name: text[1:] for name, text in self.param.items() if text.startswith("@")},
            where=self.where,
            columns=self.column,
            flags={one.name: value for one in ReaderFlags.declared() if (value := getattr(self, one.name))},
            strict=self.strict,
            pool=self.pool,
            reader_options=self.reader_option,
        )


class ViewOptions(Options):
    """Which of a run's stored numbers is its value."""

    reduce: Reduce | None = option(
        "How the threads and ranks of one run are combined.  [default: wall-clock]", default=None
    )
    scaling: Scaling | None = option(
        "Whether the problem grows with the processes. strong takes the sum over them, as --reduce sum does.",
        default=None,
    )
    inclusive: bool = option("Include callees in each value.", default=False)
    processes: str | None = option(*PROCESSES, default=None)
    derive: Annotated[Parsed[Pairs, list[str]], parse_derived] = option(
        "Add a metric, such as 'per_visit=time/visits'. May be repeated.",
        "NAME=EXPRESSION",
        default=None,
    )
    group: Annotated[Parsed[Pairs, list[str]], parse_groups] = option(
        "Add the sum of some call paths, such as 'MPI=*MPI_*'. May be repeated.",
        "NAME=GLOB",
        default=None,
    )

    def view(self, where: Mapping[str, float] | None = None) -> View:
        """The view of the runs that `where` leaves."""
        if self.scaling == "strong" and self.reduce not in (None, "sum"):
            raise UsageError(
                f"--scaling strong means --reduce sum, but --reduce is {self.reduce}. Leave one of them out."
            )
        reduce = "sum" if self.scaling == "strong" else self.reduce or View.reduce
        return View(reduce, self.inclusive, where or {}, self.processes, self.derive, self.group, self.scaling)


class SearchOptions(Options):
    """How formulas are searched."""

    method: Method = option(
        "classic is the published procedure, for comparing with papers.", default=ModelSettings.method
    )
    measure: Measure = option("How the repetitions of one point are combined.", default=ModelSettings.measure)
    max_terms: int = option("The most terms in which one parameter may appear.", "N", default=ModelSettings.max_terms)
    poly_exponents: ExponentSet = option(
        "The powers of a parameter, such as -1,0,1/2,1,2.", "LIST", once=True, default=None
    )
    log_exponents: ExponentSet = option("The powers of its logarithm, such as 0,1,2.", "LIST", once=True, default=None)
    segments: bool = option("Look for changes of behaviour.", default=ModelSettings.segments)
    assume: Texts = option(
        "Fit this shape to the times of some call paths, as in 'solve=p^(1/3)*size^4'.",
        "GLOB=SHAPE",
        default=None,
    )
    parameter_kind: Assignments = option(
        "Whether a parameter is a size or a count of processes or threads, as in w=count.  [default: by its name]",
        "NAME=KIND",
        default=None,
    )

    def model_settings(self) -> ModelSettings:
        """These options as the modeler takes them. Each goes to the field of its own name."""
        given = {one.name: getattr(self, one.name) for one in SearchOptions.declared()}
        kinds = tuple(sorted(self.parameter_kind.items()))
        return ModelSettings(**{**given, "assume": tuple(self.assume), "parameter_kind": kinds})


class WorkerOptions(Options):
    """Where the work is done."""

    jobs: int | None = option("Worker processes.  [default: a Slurm job's cores, or else up to 4]", "N", default=None)
    scheduler: str | None = option("Work on this Dask scheduler's workers.", "ADDRESS", default=None)


class RuleOptions(Options):
    """Expectations about growth, and budgets."""

    expect: Texts = option(*EXPECT, default=None)
    expect_file: PathLike | None = option("A TOML file of rules.", "FILE", reads=True, default=None)
