"""The models of a view: which of them are fitted, and which are added up from those."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ..core.calltree.callpaths import CallPaths, positions
from ..core.expressions import parse_expressions
from ..core.settings import View
from ..store import Store
from ..store.derived import view_metrics
from ..store.models import ModelInfo, StoredModels
from ..vocabulary import counts_calls
from . import totals
from .ratios import refers_to_sum, with_derived
from .tree import added_up

Fitter = Callable[[View, Sequence[str], Sequence[str]], StoredModels]
"""Gives the series of a view, each with a fit of its own, for some metrics and patterns of call paths."""

_EXTREME_REDUCTIONS = ("max", "min", "median", "active-mean")  # a caller's value is not the sum of its callees'


def with_summed_metrics(store: Store, info: ModelInfo) -> ModelInfo:
    """A description of models, in which `summed` names the metrics whose inclusive values and groups add up."""
    view = info.view
    if not (view.inclusive or view.group) or (view.inclusive and view.reduce in _EXTREME_REDUCTIONS):
        return replace(info, summed=[])
    known, expressions, summed = info.metrics | view_metrics(store, view), parse_expressions(view.derive), []
    for name in sorted(known.keys() & _with_operands(view, info.metrics)):
        operands = expressions[name].operands if name in expressions else []
        has_own_calls = view.inclusive and any(counts_calls(one.name) and not one.path for one in operands)
        is_linear = not has_own_calls and not any(refers_to_sum(one, view) for one in operands)
        if known[name].combine == "sum" and is_linear:
            summed.append(name)
    return replace(info, summed=summed)


def assembled(info: ModelInfo, metrics: Sequence[str], fitter: Fitter) -> StoredModels:
    """Some metrics of the models that `info` describes. A sum needs all exclusive models, whichever are selected."""
    view, globs = info.view, info.selection["callpath"]
    summed = [name for name in info.summed if name in _with_operands(view, metrics)]
    others = [name for name in metrics if name not in summed]
    if not summed:
        return fitter(view, others, globs)
    fitted = [fitter(replace(view, inclusive=False), summed, [])]
    if others:
        fitted.append(fitter(view, others, globs))
    models = added_up(_joined(fitted), view, summed)
    for name, expression in parse_expressions(view.derive).items():
        if name in others:
            models = with_derived(models, expression)
    metric = positions(models.column("metric"), pa.array(metrics))
    rows = np.flatnonzero((metric >= 0) & (models.paths.select(globs) | totals.is_group(models)))
    if len(rows) < len(models) or others:
        models = models.take(rows[np.argsort(metric[rows], kind="stable")])
    counts = dict(zip(metrics, np.bincount(metric[rows], minlength=len(metrics)).tolist(), strict=True))
    described = {name: replace(one, rows=counts.get(name, one.rows)) for name, one in info.metrics.items()}
    described = {name: one for name, one in described.items() if one.rows}
    return replace(models, info=replace(models.info, metrics=described, selection=info.selection, summed=info.summed))


def _with_operands(view: View, metrics: Collection[str]) -> set[str]:
    derived = [one for name, one in parse_expressions(view.derive).items() if name in metrics]
    return {*metrics, *(operand.name for one in derived for operand in one.operands)}


def _joined(parts: Sequence[StoredModels]) -> StoredModels:
    if len(parts) == 1:
        return parts[0]
    paths = CallPaths.concat([part.paths for part in parts])
    table = pa.concat_tables([part.table for part in parts]).set_column(0, "node", pa.array(paths.nodes))
    metrics = {name: metric for part in parts for name, metric in part.info.metrics.items()}
    hints = list(dict.fromkeys(hint for part in parts for hint in part.info.hints))
    return replace(parts[0], info=replace(parts[0].info, metrics=metrics, hints=hints), table=table, tree=paths.tree)
