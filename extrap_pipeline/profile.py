"""What a reader returns: a `Profile` for one run of a profiler, or `Samples` for a table of many runs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

SEPARATOR = "->"
SUM_OF_ALL = ""
"""In place of the call path that holds a total: the whole program is the sum of all call paths."""
THROTTLED, INCLUDES_THROTTLED = "throttled", "includes-throttled"
"""In place of a paradigm: a region that the profiler stopped timing, and a caller that got the rest of its time."""

Indices = NDArray[np.int64]
Floats = NDArray[np.float64]


def escape(name: str) -> str:
    """A region's name as it stands in a call path: `->` inside it becomes `-\\>`."""
    return name.replace(SEPARATOR, "-\\>")


def unescape(name: str) -> str:
    """The region's own name, from one element of a call path."""
    return name.replace("-\\>", SEPARATOR)


@dataclass(frozen=True)
class CallTree:
    """Call nodes, each after its parent. Siblings may share a name: ingest adds them up.

    `names` are unescaped. `parents` holds each node's parent, or -1 for a root. `paradigms` says, where the
    profiler knows it, what each node's region belongs to, in lower case: `mpi`, `openmp`, `cuda`, `compiler`, `user`.
    A group may follow, as in `hip:hip_kernel`. `symbols` are the names that the linker knows, or "".
    """

    names: Sequence[str]
    parents: Indices
    paradigms: Sequence[str] | None = None
    symbols: Sequence[str] | None = None


@dataclass(frozen=True)
class Locations:
    """One entry per column of values: the rank of its process, and whether it is a CPU thread or a GPU stream.

    A process's main thread comes before its other threads. Where the profiler has added up several threads in one
    column, `thread_counts` says how many each column holds.
    """

    ranks: Indices
    is_thread: NDArray[np.bool_]
    thread_counts: Indices | None = None

    @property
    def count(self) -> int:
        """The number of threads and streams."""
        return len(self.ranks) if self.thread_counts is None else int(self.thread_counts.sum())

    @property
    def processes(self) -> int:
        """The number of processes. Threads and GPU streams do not count."""
        return max(len(np.unique(self.ranks[self.is_thread])), 1)

    @property
    def threads(self) -> int:
        """The largest number of CPU threads in one process."""
        counts = self.is_thread if self.thread_counts is None else self.thread_counts
        return int(np.bincount(np.unique(self.ranks, return_inverse=True)[1], counts).max(initial=1))

    @property
    def main_threads(self) -> Indices:
        """The column of each process's first thread. In a profile without threads, that of its first stream."""
        columns = np.flatnonzero(self.is_thread) if self.is_thread.any() else np.arange(len(self.ranks))
        return np.sort(columns[np.unique(self.ranks[columns], return_index=True)[1]])


@dataclass(frozen=True)
class Metric:
    """One metric of a profile, read on demand so that a large profile never sits in memory whole.

    `rows(nodes)` gives the stored values of those call nodes, shaped (len(nodes), locations), as floats or as
    signed integers. Integers are counters: they are subtracted exactly and then clamped at 0. Ingest never
    writes into the array. `rows` may raise `InputError`; that metric is then named as left out.

    `inclusive` says that stored values include callees. `combine` says how two values of the metric merge:
    `min` and `max` metrics are never summed.

    In a profile without locations, `rows` are the means over all processes. `minimum` and `maximum` give the least and
    the greatest value among the processes in the same way, if the input states them.
    """

    name: str
    unit: str
    rows: Callable[[Indices], Floats | Indices]
    inclusive: bool = False
    combine: Literal["sum", "min", "max"] = "sum"
    minimum: Callable[[Indices], Floats] | None = None
    maximum: Callable[[Indices], Floats] | None = None


@dataclass(frozen=True)
class Profile:
    """One run. With `locations=None` each metric has one column, which is already a value per process.

    `metadata` can become parameters or filters. `notes` warn the user of what the reader left out or assumed.
    `remarks` only say how the input was read. `summed` names the metrics that hold the sum over all processes.
    """

    tree: CallTree
    metrics: Sequence[Metric]
    locations: Locations | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    remarks: Sequence[str] = ()
    summed: Sequence[str] = ()


@dataclass(frozen=True)
class Coded:
    """A column of text: row `k` holds `names[codes[k]]`."""

    names: Sequence[str]
    codes: NDArray[np.integer]

    @classmethod
    def constant(cls, name: str, rows: int) -> Coded:
        """A column with the same text in each row."""
        return cls([name], np.zeros(rows, np.int32))


@dataclass(frozen=True)
class Samples:
    """Measurements as parallel columns, one row per value. NaN is a missing value.

    Values are exclusive, but for the metrics that `inclusive` names. Ingest converts those.

    Call paths are joined with `->` already. `parameters` may be empty, and must be finite. Rows that agree in
    call path, metric and parameters are repetitions, unless `location` (a rank or thread) tells them apart as
    parts of one run. `repetition` numbers the runs where the input does. `labels` are further text columns, such as
    the name of an MPI library: ingest selects by them or adds them to the call path, and never pools them.
    `units` go by metric, and `paradigms` by call path.
    `metadata`, `notes`, `remarks` and `summed` are as in `Profile`.

    `wholes` says by metric what the whole program is, where it is not `SUM_OF_ALL`: the call path that holds the total
    of the others, or None if they must not be added, as rates and separate benchmarks must not. `main_metric` is the
    one to rank by where none is called `time`.

    Where locations are threads, `process` says which process each belongs to; its lowest location is its main thread.
    A summary has no locations. Its `value` is the mean over all processes, and `minimum` and `maximum` are the least
    and the greatest among them, or NaN where it does not state them.
    """

    callpath: Coded
    metric: Coded
    value: Floats
    parameters: Mapping[str, Floats] = field(default_factory=dict)
    repetition: Indices | None = None
    location: Indices | None = None
    labels: Mapping[str, Coded] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    metadata: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    remarks: Sequence[str] = ()
    wholes: Mapping[str, str | None] = field(default_factory=dict)
    main_metric: str = ""
    process: Indices | None = None
    minimum: Floats | None = None
    maximum: Floats | None = None
    inclusive: Sequence[str] = ()
    summed: Sequence[str] = ()
    paradigms: Mapping[str, str] = field(default_factory=dict)
