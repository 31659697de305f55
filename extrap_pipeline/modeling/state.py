"""The stored state of forecasts: how far their intervals reach. `layout` says what each entry means."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.pmnf import layout
from ..profile import Floats, Indices
from . import priors
from .design import SearchDesign
from .formula import ScaledFormulas, columns_of
from .observations import Observations
from .quality import levels_seen
from .random_walk import Walk
from .stats.least_squares import Solution
from .stats.student import t_quantile

LEVEL = 0.975  # the upper end of a 95% interval
NORMAL = 1.96  # its quantile
DOUBLINGS = layout.HORIZONS[:, None] / np.log(2)
_LEAST_MARGIN = 1e-6  # what 32-bit floats may lose


@dataclass(frozen=True)
class Draft:
    """The state of S forecasts while it is being built, with the series along the last axis."""

    design: SearchDesign
    entries: Floats  # (K, S)

    @classmethod
    def blank(cls, design: SearchDesign, count: int) -> Draft:
        """Forecasts that equal their formulas, without any uncertainty."""
        draft = cls(design, np.zeros((layout.SHARED + layout.PER_PARAMETER * len(design.axes), count)))
        draft.entries[layout.LOG_OFFSET] = layout.NO_LOG_OFFSET
        for axis, own in zip(design.axes, draft.by_parameter, strict=True):
            own[layout.FIRST], own[layout.LAST], own[layout.END] = axis.levels[0], axis.levels[-1], axis.levels[-1]
            own[layout.START], own[layout.STOP] = -layout.UNBOUNDED, layout.UNBOUNDED
        return draft

    @classmethod
    def of(cls, design: SearchDesign, data: Observations, margin: Floats, upward: Floats, downward: Floats) -> Draft:
        """Intervals from the squares of their reach: (S,) in the measured range, and (P, 4, S) at the horizons.

        They never narrow with the distance, and few values of a parameter leave its exponent uncertain.
        """
        draft = cls.blank(design, len(data))
        draft.entries[layout.SIGNED] = data.signed | (data.unit < 0)
        touches = data.offset > 0
        draft.entries[layout.LOG_OFFSET, touches] = np.log(data.offset[touches]) + np.log(np.abs(data.unit[touches]))
        draft.entries[layout.MARGIN] = np.sqrt(margin) + _LEAST_MARGIN
        errors = np.r_[priors.LEAST_EXPONENT_ERROR, 0].take(levels_seen(design, data.seen), mode="clip")
        least = (NORMAL * errors[:, None] * layout.HORIZONS[1:, None]) ** 2
        for side, squares in (layout.UPWARD, upward), (layout.DOWNWARD, downward):
            draft.by_parameter[:, side] = np.sqrt(np.maximum.accumulate(np.maximum(squares[:, 1:] - margin, least), 1))
        return draft

    @property
    def by_parameter(self) -> Floats:
        """(P, PER_PARAMETER, S) a view of the entries."""
        return self.entries[layout.SHARED :].reshape(-1, layout.PER_PARAMETER, self.entries.shape[1])

    def follow_measurements(self, walk: Walk, chosen: dict[int, Indices], rows: Indices, series: Indices) -> None:
        """Inside the measured range a random walk is known, so the forecast there is the curve times the walk."""
        for k, steps in walk.seen.steps.items():
            axis, node = self.design.axes[k], np.broadcast_to(steps.node, steps.height.shape)[rows]
            curve = self.design.curves[k].formula_at_nodes[node, chosen[k][rows, None]]
            misfit = steps.height[rows] - (curve - curve[:, -1:])
            place = axis.positions[axis.nodes][node[:, :-1]]
            valid, length = (np.broadcast_to(a, steps.variance.shape)[rows] for a in (steps.valid, steps.length))
            knots = axis.positions[0] * (1 - layout.INNER_KNOTS[:, None, None])
            left = 1 - np.clip((knots - place) / length, 0, 1)  # the share of each step that lies after a knot
            self.by_parameter[k, layout.INNER][:, series] = -(left * np.diff(misfit, axis=1) * valid).sum(axis=2)


def coefficient_reach(
    data: Observations, fitted: ScaledFormulas, solution: Solution, variance: Floats, dof: Floats
) -> tuple[Floats, Floats]:
    """The squared reach, (S,) at the largest run and (P, 4, S) ahead, of the errors of a formula's coefficients.

    A point with weight 1 has the `variance`, which has `dof` degrees of freedom.
    """
    design = fitted.design
    variance = variance * t_quantile(LEVEL, np.maximum(dof, 1).round()) ** 2
    ahead = np.zeros((len(design.axes), len(layout.HORIZONS), len(data)))
    for k, axis in enumerate(design.axes):
        columns = columns_of(design, fitted.terms, k, axis.ahead)
        error = np.sqrt(variance * solution.leverage(columns))
        ahead[k] = np.log1p(error / (np.abs(fitted.along(k, axis.ahead)) + data.offset + 1e-100)) ** 2
    return np.maximum(ahead[:, 0].max(axis=0, initial=0), np.log1p(np.sqrt(variance / data.count)) ** 2), ahead


def least_squares_state(data: Observations, fitted: ScaledFormulas, solution: Solution) -> Floats:
    """(S, K) the state of forecasts that take the formula for granted, and allow only for its coefficients' errors."""
    dof = np.maximum(data.count - (fitted.coefficients != 0).sum(axis=0), 1)
    margin, ahead = coefficient_reach(data, fitted, solution, solution.rss / dof, dof)
    return Draft.of(fitted.design, data, margin, ahead, ahead).entries.T
