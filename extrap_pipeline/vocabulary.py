"""The words that readers and the pipeline share: units, the names of process counts, and the kinds of region."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

DEFAULT_CALLPATH, DEFAULT_METRIC = "<root>", "<default>"
"""The names of a call path and a metric that the input leaves unnamed."""
PARAMETER_PREFIX = "param_"
"""A column of the store or of a result that starts so holds a parameter."""

_TIME_UNITS = (  # the first spelling is the usual one
    (1e-9, "ns nsec nsecs nanos nanosecond nanoseconds"),
    (1e-6, "us \N{MICRO SIGN}s \N{GREEK SMALL LETTER MU}s usec usecs micros microsecond microseconds"),
    (1e-3, "ms msec msecs millis millisecond milliseconds"),
    (1.0, "s sec secs second seconds"),
    (60.0, "min mins minute minutes"),
    (3600.0, "h hr hrs hour hours"),
)
_SECONDS = {unit: seconds for seconds, spellings in _TIME_UNITS for unit in spellings.split()}
_USUAL_SPELLING = {unit: spellings.split()[0] for _, spellings in _TIME_UNITS for unit in spellings.split()}
_BYTES = {"b": 1.0} | {
    f"{prefix}{infix}b": float(base**power)
    for power, prefix in enumerate("kmgt", 1)
    for infix, base in (("", 1000), ("i", 1024))
}

_COUNT_OF = r"(?:(?:total_?)?(?:number_?of_?|num_?|no_(?:of_)?|nr_|nb_?|n_?)?)"
_PROCESSES = re.compile(
    rf"p|np|n_?mpi|mpi_?np|{_COUNT_OF}(?:mpi_?)?(?:ranks|procs|processes|processors|tasks|pes)|(?:n|num)_?(?:proc|rank|task)"
    r"|(?:mpi_?)?(?:rank|proc|process|task)_?count|job_?size|mpi_?size|(?:mpi_?)?(?:comm|world|comm_?world)_?size"
)
_OTHER_RESOURCES = re.compile(
    rf"{_COUNT_OF}(?:omp_?)?(?:num_?)?(?:nodes|cores|cpus|gpus|threads|workers)|n(?:node|core|cpu|gpu|thread)"
    r"|(?:node|core|cpu|gpu|thread|worker)_?count"
)
_SIZES = re.compile(r".*(?:size|length|bytes|elements|cells|steps|iterations)|len|dim|n[xyz]")

COUNT_METRICS = ("visits", "calls", "instructions", "papi_tot_ins", "bytes_sent", "bytes_received")
"""The metrics that count what a call path's time is spent on."""


def seconds_per(unit: str) -> float | None:
    """How many seconds a unit is, or None if it is not a known unit of time."""
    return _SECONDS.get(unit.lower())


def seconds_in(metric: str, unit: str) -> float | None:
    """How many seconds a metric's value of 1 is, if it is a time. A time without a unit is taken to be in seconds."""
    return 1.0 if not unit and "time" in metric.lower() else seconds_per(unit)


def in_base_unit(unit: str) -> tuple[str, float] | None:
    """Seconds (`s`) or bytes (`B`), and how many of them one `unit` is. None for other units."""
    key = unit.lower()
    return ("s", _SECONDS[key]) if key in _SECONDS else ("B", _BYTES[key]) if key in _BYTES else None


def canonical_unit(unit: str) -> str:
    """The usual spelling of a unit of time, as `ms` is for `msec` and `millis`. Other units stay as they are."""
    return _USUAL_SPELLING.get(unit.lower(), unit)


def counts_calls(metric: str) -> bool:
    """Whether a metric counts how often a call path was entered."""
    return metric.lower() in ("visits", "calls")


def is_count_unit(unit: str) -> bool:
    """Whether a unit is one of events or of bytes."""
    return unit.lower() in ("occ", "#", "count", "calls", "bytes", "b")


def key_of(name: str) -> str:
    """A name in lower case with `_` between its words: `problem_size` for `Problem Size`."""
    return "_".join(re.findall(r"[^\W_]+", name.casefold()))


def counts_processes(name: str) -> bool:
    """Whether a name says that its parameter counts processes, as `p`, `No. Ranks` and `mpi_ranks` do."""
    return bool(_PROCESSES.fullmatch(key_of(name)))


def counts_resources(name: str) -> bool:
    """Whether a name says that its parameter counts processes, nodes, cores, threads or GPUs."""
    return counts_processes(name) or bool(_OTHER_RESOURCES.fullmatch(key_of(name)))


def counts_threads(name: str) -> bool:
    """Whether a name says that its parameter counts threads, as `threads` and `OMP_NUM_THREADS` do."""
    return counts_resources(name) and "thread" in key_of(name)


def is_size(name: str) -> bool:
    """Whether a name says that its parameter is a size, such as `block_size`, and so counts no resource."""
    return bool(_SIZES.fullmatch(key_of(name))) and not counts_resources(name)


class Kind(StrEnum):
    """What the time of a region is spent on."""

    COMPUTATION = "computation"
    KOKKOS = "Kokkos"
    OPENMP = "OpenMP"
    GPU = "GPU"
    SHMEM = "SHMEM"
    MPI = "MPI"
    IDLE = "idle"
    """A GPU stream that has nothing to do. This is no work, so it is left out of rankings and totals."""


class KindRule(NamedTuple):
    """How a kind is recognized, as regular expressions that both Python and Arrow understand."""

    kind: Kind
    paradigm: str
    """Found in what the profiler says, which is a paradigm or `paradigm:group`, in lower case."""
    region: str
    """Found in the region's name."""
    includes_callees: bool = False
    """Whether all that such a region calls has its kind too, as the inside of an MPI library does."""


WHOLE_PROGRAM = "whole program"
"""The name of the series that stands for all call paths together."""
GROUP_PARADIGM = "--group"
"""In place of a paradigm, this marks a series that is the sum of others."""
MPI_CALL = r"^(P?MPI_[A-Z]|p?mpi_[a-z_]+_$)"  # the second form is Fortran's
IDLE_REGIONS = ("COMPUTE IDLE", "GPU IDLE", "<gpu idle>", "<omp idle>")
TAU_ROOT = ".TAU application"
"""On another location than a main thread, its own time is the time between that location's tasks."""
SLEEPING = (
    r"(?i)^(<omp .*wait|!\$omp .*barrier|OpenMP_(IDLE|.*BARRIER)|.*(kmp|gomp)_.*(barrier|wait|suspend|yield)"
    r"|_*(GI_+|libc_)?(pthread_cond_\w*wait|(new_)?sem_\w*wait|futex|e?poll|(clock_nano|nano|u)?sleep|select|sigwait)"
    r"(_\w+)?($|[^\w:]))"
)
"""Where a thread has nothing to do. Beside the main threads, such a region is idle, and so is all that it calls."""
_NEVER = "^\n$"

KIND_RULES = (
    KindRule(Kind.KOKKOS, "^kokkos(:|$)", _NEVER),
    KindRule(Kind.OPENMP, "^openmp(:|$)", r"^(!\$omp|_*GOMP_|gomp_|omp_|__kmp)"),
    KindRule(Kind.GPU, "^(cuda|hip|opencl|openacc|openmp.target)(:|$)", r"^(<gpu |cu(da)?[A-Z]|hip[A-Z])"),
    KindRule(Kind.SHMEM, "^shmem(:|$)", "^p?shmem_"),
    KindRule(Kind.MPI, "^mpi(:|$)", MPI_CALL, includes_callees=True),
    KindRule(Kind.IDLE, _NEVER, f"^({'|'.join(IDLE_REGIONS)})$"),
)
"""The last rule that fits gives the kind. Where none does, it is computation."""


def look_like_scales(values: Collection[float]) -> bool:
    """Whether numbers grow by factors, as 2, 4, 8 do. 1, 2, 4 could be repetitions of which one failed."""
    ordered = sorted(set(values))
    return len(ordered) > 2 and ordered[0] > 0 and ordered[-1] >= 8 and all(b >= 1.5 * a for a, b in pairwise(ordered))


def counts_up(values: Iterable[float]) -> bool:
    """Whether different numbers are 0, 1, 2 and so on, or 1, 2, 3 and so on."""
    ordered = sorted(values)
    return ordered in (list(range(len(ordered))), list(range(1, len(ordered) + 1)))
