"""Fit a batch of series."""

from __future__ import annotations

import numpy as np

from ..config import ModelSettings
from ..pmnf import Flag, Formulas, Models, Segments
from ..pmnf.formulas import Floats
from .calibration import Calibration
from .repetitions import combine


def fit(points: Floats, values: Floats, settings: ModelSettings, calibration: Calibration) -> Models:
    """One product term per series, found by coordinate descent."""
    y = combine(values, settings.measure)
    seen = np.isfinite(y)
    y = np.where(seen, y, 0)
    count, (series, parameters) = seen.sum(axis=1), (len(y), points.shape[1])
    polys = settings.poly_exponents or (-1, 0, 1 / 3, 0.5, 2 / 3, 1, 1.5, 2, 3)
    shapes = np.array([(0, 0)] + [(i, j) for i in polys for j in settings.log_exponents or (0, 1, 2)], dtype=float)
    with np.errstate(all="ignore"):
        columns = points.T[:, None] ** shapes[:, :1] * np.log2(points.T[:, None]) ** shapes[:, 1:]
        columns[~np.isfinite(columns).all(axis=2)] = 1
        mean = y.sum(axis=1) / count
        centred = (y - mean[:, None]) * seen
        total = (centred**2).sum(axis=1)
        chosen = np.zeros((series, parameters), dtype=int)
        slope, constant, rss, rows = np.zeros(series), mean, total, np.arange(series)
        for k in list(range(parameters)) * min(parameters, 3):
            rest = seen * np.prod([columns[o][chosen[:, o]] for o in range(parameters) if o != k], axis=0)
            sums, cross = rest @ columns[k].T, (rest * centred) @ columns[k].T
            squares = rest**2 @ columns[k].T ** 2
            spread = squares - sums**2 / count[:, None]
            slopes = np.where(spread > 1e-12 * squares, cross / spread, 0)
            best = chosen[:, k] = (slopes * cross).argmax(axis=1)
            slope = slopes[rows, best]
            constant, rss = mean - slope * sums[rows, best] / count, np.maximum(total - slope * cross[rows, best], 0)
        grows = (total > count * (calibration.noise * mean) ** 2 * 4) & (count > 2)
        exponents = shapes[chosen][:, None] * grows[:, None, None, None]
        formulas = Formulas(np.where(grows, constant, mean), (slope * grows)[:, None], *np.moveaxis(exponents, -1, 0))
        fitted = formulas.evaluate(points)
        rss = ((fitted - y) ** 2 * seen).sum(axis=1)
        smape = np.nan_to_num(200 * abs(fitted - y) / (abs(fitted) + abs(y)) * seen).sum(axis=1) / count
        r2 = np.where(count > 3, 1 - np.nan_to_num(rss / total) * (count - 1) / (count - 2 - grows), np.nan)
    flags = (count < 5) * Flag.TOO_FEW_POINTS + (count < len(points)) * Flag.MISSING_POINTS + (smape > 10) * Flag.POOR_FIT
    state = np.column_stack([np.where(y.min(axis=1) < 0, -1e30, 0), 0.05 + smape / 30])
    runner_up = Formulas.constants(np.full(series, np.nan), parameters)
    return Models(formulas, runner_up, Segments.none(parameters), rss, r2, smape, count, flags.astype(np.int64), state)
