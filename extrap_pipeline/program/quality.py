"""How well the formulas of sums fit the measured sums. This reads measurements, so it is done only on request."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..modeling import fit_errors
from ..store.columns import finite
from ..store.models import StoredModels
from .members import SummedModels, by_metric, with_columns
from .observations import observe

_FIGURES = ("rss", "adjusted_r2", "smape")


def with_quality(models: StoredModels) -> StoredModels:
    """The models, of which the sums too have their `rss`, `adjusted_r2` and `smape`."""
    if not isinstance(models, SummedModels):
        return models
    figures = np.array([np.asarray(models.column(name), dtype=float) for name in _FIGURES])
    for _, own, _ in by_metric(models):
        if len(rows := own[np.isnan(figures[0, own])]):
            sums = models.take(rows)
            measured = observe(sums)
            values, terms = measured.value.T, (sums.formulas.coefficients != 0).sum(axis=1)
            fitted = sums.formula_values(measured.points_in(sums.info.parameters)).T
            unit, seen = np.fmax.reduce(np.abs(values), initial=1e-300), np.isfinite(values)
            with np.errstate(all="ignore"):
                figures[:, rows] = fit_errors(np.nan_to_num(values) / unit, seen, unit, fitted / unit, terms)
    return replace(models, table=with_columns(models.table, **dict(zip(_FIGURES, map(finite, figures), strict=True))))
