"""Which models make up the whole program, and of what kind each is."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.pmnf import Flag
from ..modeling.stats.arrays import Mask
from ..profile import SUM_OF_ALL
from ..store.models import StoredModels
from ..store.sums import are_groups
from ..vocabulary import IDLE_REGIONS, KIND_RULES, SLEEPING, TAU_ROOT, Kind

_LOCAL_CALL = r"(?i)^p?(mpi|shmem)_(init|wtime|wtick|comm_(rank|size)|type_|(un)?pack|get_count|my_pe|n_pes)"
_WAITING_NAME = (
    r"(?i)barrier|wait|sync|critical|mutex|sem_|(^|[^a-z])(spin_?)?lock|pthread_(join|cond)|^nccl|"
    r"halo|exchange|communicat|(^|[^a-z])comms?([^a-z]|$)|send|recv|receive|bcast|broadcast|allreduce|allgather|alltoall"
)


def kinds(models: StoredModels) -> pa.Array:
    """The `Kind` of each model, by what the profiler said or else by name."""
    paradigms, paths = models.column("paradigm").fill_null(""), models.paths.pruned()
    found = np.zeros(len(models), np.int64)
    for number, rule in enumerate(KIND_RULES, 1):
        named = np.asarray(pc.match_substring_regex(paths.tree.names, rule.region))
        named = paths.tree.with_callees(named) if rule.includes_callees else named
        found[named[paths.nodes] | np.asarray(pc.match_substring_regex(paradigms, rule.paradigm))] = number
    return pa.array([Kind.COMPUTATION.value, *(rule.kind.value for rule in KIND_RULES)]).take(found)


def is_group(models: StoredModels) -> Mask:
    """Which models are those of `--group`. They repeat what others hold."""
    return are_groups(models.column("paradigm"))


def is_idle(models: StoredModels) -> Mask:
    """Which models are of a GPU stream or a further thread that has nothing to do, which is no work."""
    names, nodes = models.tree.names, models.paths.nodes
    idle = np.asarray(pc.is_in(names, pa.array(IDLE_REGIONS, names.type)))[nodes]
    if not (concurrent := is_concurrent(models)).any():
        return idle
    sleeps = models.tree.with_callees(np.asarray(pc.match_substring_regex(names, SLEEPING)))
    return np.asarray(idle | (concurrent & (sleeps | np.asarray(pc.equal(names, TAU_ROOT)))[nodes]))


def is_named(models: StoredModels, pattern: str) -> Mask:
    """Whether each call path's own function fits the pattern. Its arguments and template arguments do not count."""
    names = pc.replace_substring_regex(models.paths.regions(), r"(.)[(<].*", r"\1")
    return np.asarray(pc.match_substring_regex(names, pattern))


def is_waiting(models: StoredModels) -> Mask:
    """Which call paths communicate or synchronise, by their kind or their name."""
    in_library = np.asarray(pc.is_in(kinds(models), pa.array([Kind.MPI.value, Kind.SHMEM.value])))
    return np.asarray((in_library & ~is_named(models, _LOCAL_CALL)) | is_named(models, _WAITING_NAME))


def is_concurrent(models: StoredModels) -> Mask:
    """Which models are of what runs beside the main threads, and so adds nothing to the wall clock."""
    return np.asarray(models.flags & Flag.CONCURRENT != 0)


def is_total(models: StoredModels) -> Mask:
    """Which models of one metric are the total that a table or a log states."""
    total = models.info.metrics[models.metrics[0]].whole if len(models) else None
    return models.paths.equal_to(total) if total else np.zeros(len(models), bool)


def has_share(models: StoredModels, total: StoredModels) -> Mask:
    """Which models are a part of a total. Concurrent and idle ones are, only if the total consists of such."""
    return ~((is_concurrent(models) & ~is_concurrent(total)) | (is_idle(models) & ~is_idle(total)))


def unless_none(chosen: Mask) -> Mask:
    """The chosen rows, or all if none is chosen."""
    return chosen if chosen.any() else ~chosen


def without_groups(models: StoredModels) -> StoredModels:
    """All but the models of `--group`, unless there are no others."""
    return models.take(unless_none(~is_group(models)))


def without_idle(models: StoredModels) -> StoredModels:
    """The models of work: all but the idle ones, unless there are no others."""
    return models.take(unless_none(~is_idle(models)))


def adds_up(models: StoredModels) -> bool:
    """Whether the values of these models may be summed. Alternatives may not, nor may a total with its parts."""
    metrics = [models.info.metrics[name] for name in models.metrics]
    return all(info.combine == "sum" and (info.whole == SUM_OF_ALL or len(models) == 1) for info in metrics)


def in_program(models: StoredModels) -> Mask:
    """Which models of one metric add up to the whole program: the total, or else all, or the roots if inclusive."""
    if (stated := is_total(models)).any():
        return stated
    counted = _without(models, is_group, is_idle, is_concurrent)
    if models.info.view.inclusive:
        counted[counted] = models.paths.take(counted).parents() < 0
    return counted


def whole_program(models: StoredModels) -> StoredModels:
    """The models that are `in_program`."""
    return models.take(in_program(models))


def parts_of_program(models: StoredModels) -> StoredModels:
    """The exclusive models of one metric that the whole program consists of: a total's parts, if it has any."""
    return models.take(_without(models, is_group, is_total, is_idle, is_concurrent))


def _without(models: StoredModels, *sorts: Callable[[StoredModels], Mask]) -> Mask:
    """The rows that are of none of these sorts. A sort stays if nothing else would."""
    kept = np.ones(len(models), bool)
    for is_of_sort in sorts:
        kept[kept] = unless_none(~is_of_sort(models)[kept])
    return kept
