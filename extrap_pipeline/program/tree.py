"""Inclusive values and groups, as sums of exclusive models."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa

from ..core.calltree.callpaths import positions
from ..core.pmnf import Flag
from ..core.settings import View
from ..profile import Indices
from ..store.models import StoredModels
from . import totals
from .members import Ranges, SummedModels
from .rows import summed_table


def added_up(models: StoredModels, view: View, summed: list[str]) -> SummedModels:
    """The models in a view with sums. Those of the `summed` metrics must be exclusive. The others stay as they are.

    A caller includes the callees of its own sort: a host function includes no concurrent kernel and no idle stream.
    """
    metric = positions(models.column("metric"), pa.array(summed, pa.string()))
    is_group = totals.is_group(models)
    sort = np.select([is_group, totals.is_idle(models), totals.is_concurrent(models)], [3, 2, 1], 0)
    tree, nodes = models.tree, models.paths.nodes
    key = (4 * metric + sort) * len(tree) + tree.preorder(np.arange(len(tree)))[nodes]
    order = np.argsort(key, kind="stable")  # each call path is followed by the callees that it includes
    first, count = np.empty_like(order), np.ones_like(order)
    first[order] = np.arange(len(order))
    if view.inclusive:
        count = np.where(metric >= 0, np.searchsorted(key[order], key + tree.sizes[nodes]) - first, 1)
    lists = [order]
    # The user has fixed the shape of a group that is flagged as assumed, so its own fit stands.
    for row in np.flatnonzero(is_group & (metric >= 0) & (models.flags & Flag.ASSUMED_SHAPE == 0)).tolist():
        named = _named_by(models, row, view)
        if len(members := np.flatnonzero(Ranges(first[named], count[named]).covered(len(order)))):
            first[row], count[row] = sum(map(len, lists)), len(members)
            lists.append(order[members])
    in_order = models.take(np.concatenate(lists))
    table = summed_table(in_order, Ranges(first, count), nodes, models.column("paradigm"))
    info = replace(models.info, view=view, summed=summed)
    return SummedModels(models.store, info, table, tree, in_order, level=models.level)


def _named_by(models: StoredModels, group: int, view: View) -> Indices:
    """The rows that the patterns of the group in this row name. A table's total is not added to its parts."""
    metric, name = models.column("metric")[group], models.tree.names[models.paths.nodes[group]].as_py()
    rows = np.flatnonzero((positions(models.column("metric"), pa.array([metric])) == 0) & ~totals.is_group(models))
    paths = models.paths.take(rows)
    chosen = np.any([paths.named(glob) for glob in view.groups[name]], axis=0)
    if (total := models.info.metrics[metric.as_py()].whole) and chosen.sum() > 1:
        chosen &= ~paths.equal_to(total)
    return np.asarray(rows[chosen])
