"""The models of the whole program, of kinds and of regions."""

from __future__ import annotations

import logging
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.calltree.callpaths import CallPaths, positions
from ..core.settings import Grouping
from ..errors import UsageError, listing
from ..fitting.stores import fit_rows
from ..modeling.stats.arrays import Mask
from ..profile import SUM_OF_ALL
from ..store.models import StoredModels
from ..vocabulary import WHOLE_PROGRAM
from . import totals
from .members import Ranges, SummedModels, by_metric, members_of, with_columns
from .observations import rows_of
from .prediction import own_forecasts
from .rows import summed_table

log = logging.getLogger(__name__)


def program_model(models: StoredModels) -> StoredModels:
    """The one model of the whole program, or of the sum of some call paths, from those of one metric."""
    return summed_by(models, "program")


def summed_by(models: StoredModels, by: Grouping) -> StoredModels:
    """The models of each metric's sums. Of several metrics, those are left out that have no such sum."""
    if by == "callpath":
        return models
    counted, labels, refused = [], [], {}
    for name, rows, own in by_metric(models):
        try:
            is_counted, own_labels = _labels(own, by)
        except UsageError as error:
            refused[name] = error
            continue
        counted.append(rows[is_counted])
        labels.append(own_labels.cast(pa.large_string()))
    if not counted:
        raise next(iter(refused.values()))
    if refused:
        log.info("Leaving out %s, whose values do not add up.", listing(refused))
    return sum_by(models.take(np.concatenate(counted)), pa.concat_arrays(labels))


def sum_by(models: StoredModels, labels: pa.Array) -> SummedModels:
    """For each metric and label, the sum of its models. A member that several of them hold counts once."""
    names, metrics = CallPaths.parse(labels), models.metrics
    key = positions(models.column("metric"), pa.array(metrics)) * len(names.tree) + names.nodes
    members, own = members_of(models)
    owner, member = own.pairs()
    first = np.unique(key[owner] * len(members.tree) + members.paths.nodes[member], return_index=True)[1]
    keys, count = np.unique(key[owner[first]], return_counts=True)
    members, ranges = members.take(member[first]), Ranges.consecutive(count)
    metric, node = np.divmod(keys, len(names.tree))
    table = summed_table(members, ranges, node, pa.nulls(len(keys), pa.string()))
    rows = zip(metrics, np.bincount(metric).tolist(), strict=True)
    described = {name: replace(models.info.metrics[name], rows=count) for name, count in rows}
    info = replace(models.info, metrics=described)
    sums = SummedModels(models.store, info, table, names.tree, members, are_labels=True, level=models.level)
    return _with_fitted_extremes(sums, ranges)


def _labels(models: StoredModels, by: Grouping) -> tuple[Mask, pa.Array]:
    """Which models of one metric go into a sum, and the name of that sum for each of them."""
    info, (metric,) = models.info, models.metrics
    if by == "program":
        counted = totals.in_program(models)
        if counted.sum() > 1 and info.metrics[metric].whole != SUM_OF_ALL:
            raise UsageError(
                f"The call paths of {metric} are ratios or alternatives, which add up to no whole program. "
                "Choose one with --callpath, or make it with --group."
            )
        is_all = len(models) == info.metrics[metric].rows and not info.selection["callpath"]
        if not is_all and info.metrics[metric].whole == SUM_OF_ALL and isinstance(models, SummedModels):
            members, ranges = models.used
            counted |= totals.is_group(models) & ~totals.is_group(members)[ranges.first]  # unless fitted on their own
        return counted, pa.repeat(WHOLE_PROGRAM if is_all else "selected call paths", counted.sum())
    counted = totals.unless_none(~totals.is_group(models))
    models = models.take(counted)
    if info.view.inclusive or not totals.adds_up(models):
        raise UsageError(
            f"--by {by} adds values up, which is wrong for inclusive ones, extremes, ratios, totals and alternatives."
        )
    labels = (models.paths.regions() if by == "region" else totals.kinds(models)).cast(pa.string())
    is_beside = totals.is_concurrent(models)
    is_mixed = is_beside & np.asarray(pc.is_in(labels, labels.filter(~is_beside)))
    return counted, pc.if_else(is_mixed, pc.binary_join_element_wise(labels, "(concurrent)", " "), labels)


def _with_fitted_extremes(sums: SummedModels, ranges: Ranges) -> SummedModels:
    """A metric of minima or maxima has no sum. Its extreme in each run is fitted as a series."""
    table, order, forecasters = sums.table, np.arange(len(sums)), {}
    for name, rows, own in by_metric(sums):
        if sums.info.metrics[name].combine in ("min", "max") and ranges.count[rows].max() > 1:
            fitted = fit_rows(rows_of(own), own)
            fits = fitted.table.take(own.paths.positions(fitted.paths))
            columns = {column: fits[column] for column in fits.column_names if column != "node"}
            order[rows], forecasters[name] = len(table) + np.arange(len(rows)), own_forecasts
            table = pa.concat_tables([table, with_columns(own.table, **columns)])
    return replace(sums, table=table.take(order), forecasters=forecasters)
