"""Models of sums: the whole program, a kind or a region is added up for each run, and fitted as one series."""

from __future__ import annotations

import logging
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ..core.calltree.callpaths import CallPaths
from ..core.settings import Grouping
from ..errors import StoreError, UsageError, listing
from ..fitting.stores import fit_rows
from ..modeling.stats.arrays import TINY
from ..profile import Indices
from ..store.columns import numbered
from ..store.derived import summed_rows
from ..store.measurements import Measurements
from ..store.memory import MemoryStore
from ..store.models import StoredModels
from ..store.rows import Rows
from ..store.views import column_for
from . import totals
from .prediction import FARTHEST, SummedModels, as_points, predictions

MOST_TERMS = 256

log = logging.getLogger(__name__)


def summed_by(models: StoredModels, by: Grouping) -> StoredModels:
    """The models of each metric's sums. Of several metrics, those are left out that have no such sum."""
    if by == "callpath":
        return models
    parts, refused = [], {}
    for name in models.metrics:
        try:
            parts.append(totals.group(models.of_metric(name), by))
        except UsageError as error:
            refused[name] = error
    if not parts:
        raise next(iter(refused.values()))
    if refused:
        log.info("Leaving out %s, whose values do not add up.", listing(refused))
    return fit_sums(parts)


def program_model(models: StoredModels) -> StoredModels:
    """The one model of the whole program, from those of one metric."""
    return fit_sums([totals.group(models, "program")])


def fit_sums(parts: list[totals.Groups]) -> StoredModels:
    """The models of groups, whose `parts` each have one metric. A group of one keeps the model of its member."""
    fitted, tables, terms, keys = _fit(parts), [], [], []
    for part in (part for part in parts if part.members.metrics[0] in fitted.info.metrics):
        own = fitted.of_metric(name := part.members.metrics[0])
        group = own.paths.positions(part.names)
        is_alone = np.bincount(part.member_of)[group] == 1
        first = part.members.take(part.first_by(np.arange(len(part.members)))[group]).table
        both = pa.concat_tables([own.table, first.set_column(0, "node", own.table["node"])])
        tables.append(both.take(np.arange(len(own)) + is_alone * len(own)))
        table, member_of = _terms(part)
        node = np.append(own.paths.nodes, -1)[part.names.positions(own.paths)][member_of]
        terms.append(table.filter(node >= 0))
        keys.append(list(fitted.info.metrics).index(name) * len(fitted.tree) + node[node >= 0])
    members = replace(parts[0].members, table=pa.concat_tables(terms))
    return SummedModels(fitted.store, fitted.info, pa.concat_tables(tables), fitted.tree, members, np.concatenate(keys))


def _fit(parts: list[totals.Groups]) -> StoredModels:
    like, names = parts[0].members, CallPaths.concat([part.names for part in parts]).unique()
    metrics, found = [part.members.metrics[0] for part in parts], []
    for part, metric in zip(parts, metrics, strict=True):
        rows = summed_rows(like.store, like.info.view, metric, part.members.paths, part.names.take(part.member_of))
        callpath = rows.paths.positions(names).astype(np.int32)[rows.callpath]
        rows = replace(rows, paths=names, paradigms=pa.nulls(len(names), pa.string()), callpath=callpath)
        found.append(rows.of_metrics(metrics))
    if not any(len(rows.value) for rows in found) or found[0].design.parameters != like.info.parameters:
        raise StoreError("The store's runs have changed since it was modeled. Run `extrap-pipeline model`.")
    rows = found[0].followed_by(found[1:])
    return replace(fit_rows(rows, like), store=_as_store(rows, like))


def _terms(groups: totals.Groups) -> tuple[pa.Table, Indices]:
    """The models whose forecasts add up to those of the groups, and the group of each. Extremes have none.

    Past the `MOST_TERMS` largest members of a group, now or far away, the rest is fitted as one more sum.
    """
    models, sizes = groups.members, np.bincount(groups.member_of)
    kept = (sizes[groups.member_of] > 1) & (models.info.metrics[models.metrics[0]].combine == "sum")
    if sizes.max() <= MOST_TERMS or not kept.any():
        return models.take(kept).table, groups.member_of[kept]
    far = as_points(models.info.largest) * FARTHEST
    values = np.abs(np.nan_to_num(predictions(models, np.vstack([models.info.design.points[[0, -1]], far]))))
    order = np.lexsort((-(values / np.maximum(values.sum(axis=0), TINY)).max(axis=1), groups.member_of))
    is_rest = np.argsort(order) - (sizes.cumsum() - sizes)[groups.member_of] >= MOST_TERMS
    rest, kept = _fit([totals.Groups(models.take(is_rest), groups.names, groups.member_of[is_rest])]), kept & ~is_rest
    table = pa.concat_tables([models.take(kept).table, rest.table])
    return table, np.append(groups.member_of[kept], rest.paths.positions(groups.names))


def _as_store(rows: Rows, like: StoredModels) -> MemoryStore:
    """A store in memory that gives these rows in the view of some models."""
    first = np.unique(numbered(rows.point, rows.repetition), return_index=True)[1]
    source = replace(
        next(iter(like.store.sources.values())),
        path=str(like.store.path),
        parameters=list(rows.design.names),
        points=rows.design.full.tolist(),
        runs=np.bincount(rows.point[first], minlength=len(rows.design.full)).tolist(),
        metrics={name: like.info.metrics[name] for name in rows.metrics},
        has_locations=True,
        main_threads=1,
        locations=1,
    )
    values = {column_for(like.info.view.reduce, like.info.view.inclusive): rows.value}
    columns = rows.callpath, rows.metric, rows.point, rows.repetition
    return MemoryStore(source, Measurements(rows.paths, None, rows.metrics, *columns, values))
