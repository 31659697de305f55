"""Student's t distribution: p-values, quantiles and the confidence interval of a mean."""

from __future__ import annotations

import numpy as np
import scipy

from ...core.pmnf.formulas import Floats

_FEWEST_DOF = 0.5


def t_tail(t: Floats, dof: Floats) -> Floats:
    """The probability that Student's t with `dof` degrees of freedom exceeds `t`: the one-sided p-value."""
    return np.asarray(scipy.special.stdtr(np.maximum(dof, _FEWEST_DOF), -t), dtype=float)


def t_quantile(probability: float, dof: Floats) -> Floats:
    """The quantile for each of many degrees of freedom, which are rounded to a tenth. NaN for none."""
    distinct, index = np.unique(np.round(dof, 1), return_inverse=True)
    return np.asarray(scipy.special.stdtrit(distinct, probability)[index], dtype=float).reshape(np.shape(dof))


def mean_intervals(values: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean over the last axis and its 95% t-interval. NaN is absent; one value alone has no interval."""
    count = np.isfinite(values).sum(axis=-1)
    with np.errstate(all="ignore"):
        mean = np.nansum(values, axis=-1) / count
        error = np.sqrt(np.nansum((values - mean[..., None]) ** 2, axis=-1) / (count - 1) / count)
    margin = t_quantile(0.975, count - 1.0) * error
    return mean, mean - margin, mean + margin
