"""The whole program, and sums over groups of its call paths."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.calltree.callpaths import CallPaths
from ..core.calltree.tree import inverse
from ..core.settings import Grouping
from ..errors import UsageError
from ..modeling.stats.arrays import Numbers
from ..profile import SUM_OF_ALL, Floats, Indices
from ..store.models import StoredModels
from ..store.sums import are_groups
from ..vocabulary import IDLE_REGIONS, KIND_RULES, WHOLE_PROGRAM, Kind


@dataclass(frozen=True)
class Groups:
    """Models of one metric that are added up under common names."""

    members: StoredModels
    names: CallPaths
    member_of: Indices  # for each member, the position of its name

    @classmethod
    def of(cls, members: StoredModels, labels: pa.Array) -> Groups:
        """The members with the same label together. The groups are in the order in which they first appear."""
        coded = labels.dictionary_encode()
        return cls(members, CallPaths.parse(coded.dictionary), np.asarray(coded.indices, dtype=np.int64))

    def total(self, values: Numbers) -> Floats:
        """For each group, the sum of its members' values."""
        return np.bincount(self.member_of, np.nan_to_num(values), len(self.names)).astype(float)

    def first_by(self, order: Indices) -> Indices:
        """For each group, the member that comes first in this order of all members."""
        return order[inverse(self.member_of[order], len(self.names))]


def group(models: StoredModels, by: Grouping) -> Groups:
    """The call paths of one metric by their region, by their kind, or as the whole program."""
    info = models.info
    is_all = len(models) == info.metrics[models.metrics[0]].rows and not info.selection["callpath"]
    models = without_groups(models)
    if by == "program":
        models = whole_program(models)
        if len(models) > 1 and info.metrics[models.metrics[0]].whole != SUM_OF_ALL:
            raise UsageError(
                f"The call paths of {models.metrics[0]} are ratios or alternatives, which add up to no whole program. "
                "Choose one with --callpath, or make it with --group."
            )
        labels = pa.repeat(WHOLE_PROGRAM if is_all else "selected call paths", len(models))
    elif info.view.inclusive or not adds_up(models):
        raise UsageError(
            f"--by {by} adds values up, which is wrong for inclusive ones, extremes, ratios, totals and alternatives."
        )
    else:
        labels = models.paths.regions() if by == "region" else kinds(models)
    return Groups.of(models, labels)


def kinds(models: StoredModels) -> pa.Array:
    """The `Kind` of each model, by what the profiler said or else by name."""
    paradigms, paths = models.column("paradigm").fill_null(""), models.paths.pruned()
    found = np.zeros(len(models), np.int64)
    for number, rule in enumerate(KIND_RULES, 1):
        named = np.asarray(pc.match_substring_regex(paths.tree.names, rule.region))
        named = paths.tree.with_callees(named) if rule.includes_callees else named
        found[named[paths.nodes] | np.asarray(pc.match_substring_regex(paradigms, rule.paradigm))] = number
    return pa.array([Kind.COMPUTATION.value, *(rule.kind.value for rule in KIND_RULES)]).take(found)


def without_groups(models: StoredModels) -> StoredModels:
    """All but the models of `--group`, which repeat what others hold, unless there are no others."""
    is_group = are_groups(models.column("paradigm"))
    return models.take(~is_group) if is_group.any() and not is_group.all() else models


def without_idle(models: StoredModels) -> StoredModels:
    """The models of work: all but those of a GPU stream's idle time, unless there are no others."""
    names = models.tree.names
    is_idle = np.asarray(pc.is_in(names, pa.array(IDLE_REGIONS, names.type)))[models.paths.nodes]
    return models.take(~is_idle) if is_idle.any() and not is_idle.all() else models


def adds_up(models: StoredModels) -> bool:
    """Whether the values of these models may be summed. Alternatives may not, nor may a total with its parts."""
    metrics = [models.info.metrics[name] for name in models.metrics]
    return all(info.combine == "sum" and (info.whole == SUM_OF_ALL or len(models) == 1) for info in metrics)


def whole_program(models: StoredModels) -> StoredModels:
    """The models of one metric whose sum is the whole program: all, the total, or the roots if they are inclusive."""
    models = without_groups(models)
    for name in models.metrics:
        if (total := models.info.metrics[name].whole) and (found := models.paths.equal_to(total)).any():
            return models.take(found)
    return models.take(models.paths.parents() < 0) if models.info.view.inclusive else without_idle(models)


def parts_of_program(models: StoredModels) -> StoredModels:
    """The exclusive models of one metric that the whole program consists of: a total's parts, if it has any."""
    models, total = without_groups(models), models.info.metrics[models.metrics[0]].whole
    return without_idle(models.take(~models.paths.equal_to(total)) if total and len(models) > 1 else models)
