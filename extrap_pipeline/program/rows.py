"""The row that stands for a sum among the models: its formula, its flags and what else follows from its members."""

from __future__ import annotations

from functools import partial

import numpy as np
import pyarrow as pa

from ..core.pmnf import Flag, Formulas
from ..core.pmnf.growth import outgrows
from ..modeling.stats.arrays import TINY
from ..profile import Floats, Indices
from ..store.columns import combined, finite, lists
from ..store.models import StoredModels, encode_flags, encode_formulas
from .intervals import steadiness
from .members import Ranges, with_columns
from .merging import merged_formulas, probes
from .prediction import as_points, predictions
from .targets import default_target
from .totals import is_group

FLAGGED_SHARE = 0.25
"""A sum has the flags of members that make up this share of it, in the largest run or at the default target."""
_NEARLY_ALL = 0.99


def summed_table(members: StoredModels, ranges: Ranges, node: Indices, paradigm: pa.Array) -> pa.Table:
    """The rows of a `SummedModels` with these call paths. Those of several members lack their quality."""
    is_sum = ranges.count > 1
    table, steady = members.table, np.ones(len(ranges))
    if is_sum.any():
        table = pa.concat_tables([table, _sums(members, ranges[is_sum])])
        steady[is_sum] = steadiness(partial(predictions, members), ranges[is_sum], members.info.design.points)
    table = table.take(np.where(is_sum, len(members) + is_sum.cumsum() - 1, ranges.first))
    return with_columns(
        table, node=node, paradigm=paradigm, first_member=ranges.first, member_count=ranges.count, steadiness=steady
    )


def _sums(members: StoredModels, ranges: Ranges) -> pa.Table:
    info, count = members.info, len(ranges)
    formulas = merged_formulas(members.formulas, ranges, probes(info))
    sizes = np.abs(members.formulas.evaluate(np.vstack([as_points(info.largest), as_points(default_target(info))])))
    sizes = np.nan_to_num(sizes, posinf=1e300) + TINY
    leader = ranges.largest(sizes[:, 1])
    is_measured = ranges.reduce(np.isfinite(members.measured), np.logical_or)
    columns = {
        **{name: members.column(name).take(leader) for name in ("node", "metric", "forecast")},
        **dict(zip(("formula", "constant", "terms"), encode_formulas(formulas, info.parameters), strict=True)),
        "flags": encode_flags(_flags(members.flags, sizes, ranges)),
        "points": pa.array(ranges.reduce(np.asarray(members.column("points")), np.maximum)),
        "measured": finite(np.where(is_measured, ranges.reduce(np.nan_to_num(members.measured)), np.nan)),
        "outgrow_probability": finite(_outgrowing(members, sizes[:, 1], ranges)),
        "growth_bounds": _growth_bounds(formulas, members.take(leader)),
    }
    schema = members.table.schema
    return pa.table([columns.get(field.name, pa.nulls(count, field.type)) for field in schema], schema=schema)


def _outgrowing(members: StoredModels, sizes: Floats, ranges: Ranges) -> Floats:
    """The members' probabilities, weighted by size. A sum that is nearly all there is has nothing to outgrow."""
    own = np.asarray(members.column("outgrow_probability"), dtype=float)
    metric, weights = np.asarray(members.column("metric").dictionary_encode().indices), np.isfinite(own) * sizes
    distinct = np.unique(combined(metric, members.paths.nodes), return_index=True)[1]
    whole = np.bincount(metric[distinct], (sizes * ~is_group(members))[distinct])[metric[ranges.first]]
    with np.errstate(invalid="ignore"):
        mean = ranges.reduce(np.nan_to_num(own) * weights) / ranges.reduce(weights)
    return np.where(ranges.reduce(sizes) < _NEARLY_ALL * whole, mean.round(3), np.nan)


def _flags(of_members: Indices, sizes: Floats, ranges: Ranges) -> Indices:
    """One concurrent member makes a sum concurrent. No sum is throttled. Other flags need the `FLAGGED_SHARE`."""
    of_any, least = ranges.reduce(of_members, np.bitwise_or), FLAGGED_SHARE * ranges.reduce(sizes)
    flags = of_any & Flag.CONCURRENT
    for flag in Flag(int(np.bitwise_or.reduce(of_any))) & ~Flag.THROTTLED:
        flagged = np.where((of_members & flag != 0)[:, None], sizes, 0)
        flags[(ranges.reduce(flagged) >= least).any(axis=1)] |= flag
    return np.asarray(flags)


def _growth_bounds(formulas: Formulas, leaders: StoredModels) -> pa.Array:
    """The range of growth of each sum's largest member, widened to hold the growth of the sum's formula."""
    parameters = len(leaders.info.parameters)
    own = np.array([formulas.growth(k) for k in range(parameters)]).reshape(parameters, 2, len(formulas))
    own, (slowest, fastest) = own.transpose(2, 0, 1), leaders.growth_bounds
    slowest = np.where(outgrows(slowest, own)[..., None], own, slowest)
    fastest = np.where(outgrows(own, fastest)[..., None], own, fastest)
    return lists(np.full(len(own), 4 * parameters), pa.array(np.stack([slowest, fastest], axis=2).ravel()))
