"""The state of forecasts that follow their formula. `layout` says what each entry means."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..pmnf.formulas import Floats
from . import layout
from .design import Design
from .posterior import Choice
from .search import Fitted

WIDTH = 2.0  # of half the interval, in standard deviations
_LEAST_MARGIN = 1e-6  # what 32-bit floats may lose
# However well a formula fits one, two or three values of a parameter, its exponent is at least this uncertain.
_LEAST_DOUBT = {1: 0.5, 2: 0.25, 3: 0.1}


@dataclass(frozen=True)
class Draft:
    """The state of S forecasts while it is being built: transposed, and with variances in place of half-widths."""

    design: Design
    entries: Floats  # (K, S)

    @classmethod
    def blank(cls, design: Design, count: int) -> Draft:
        """Forecasts that equal their formulas, without any uncertainty."""
        draft = cls(design, np.zeros((layout.SHARED + layout.PER_PARAMETER * len(design.axes), count)))
        draft.entries[layout.CUSHION] = layout.NO_CUSHION
        for axis, own in zip(design.axes, draft.by_parameter, strict=True):
            own[layout.FIRST], own[layout.LAST], own[layout.END] = axis.levels[0], axis.levels[-1], axis.levels[-1]
            own[layout.START], own[layout.STOP] = -layout.UNBOUNDED, layout.UNBOUNDED
        return draft

    @property
    def by_parameter(self) -> Floats:
        """(P, PER_PARAMETER, S) a view of the entries."""
        return self.entries[layout.SHARED :].reshape(-1, layout.PER_PARAMETER, self.entries.shape[1])

    def finish(self) -> Floats:
        """(S, K) the state, with half-widths that never narrow with the distance. The draft is used up."""
        self.entries[layout.MARGIN] = WIDTH * np.sqrt(self.entries[layout.MARGIN]) + _LEAST_MARGIN
        for axis, own in zip(self.design.axes, self.by_parameter, strict=True):
            least = (_LEAST_DOUBT.get(len(axis.levels), 0) * layout.HORIZONS[1:, None]) ** 2
            own[layout.WIDENING] = WIDTH * np.sqrt(np.maximum.accumulate(np.maximum(own[layout.WIDENING], least)))
        return self.entries.T


def follow_formula(fitted: Fitted, choice: Choice, variance: Floats) -> Draft:
    """Forecasts that allow for the coefficients' errors and the choice of formula, but not for a lack of fit.

    `variance` (S,) is that of a point with weight 1.
    """
    design, data = fitted.design, fitted.data
    draft = Draft.blank(design, len(data))
    entries = draft.entries
    entries[layout.SIGNED] = (data.values * data.unit < 0).any(axis=0)
    # A series that touches 0 has errors that do not shrink with its value.
    touches = ((data.values <= 0) & data.seen).any(axis=0)
    cushion = touches * data.finest
    entries[layout.CUSHION, touches] = np.log(cushion[touches]) + np.log(np.abs(data.unit[touches]))
    margin = variance * (choice.term_count + 1) / data.count
    for k, (axis, own) in enumerate(zip(design.axes, draft.by_parameter, strict=True)):
        error = np.sqrt(variance * fitted.solution.leverage(fitted.along(k, axis.ahead)))
        coefficients = np.log1p(error / (np.abs(fitted.ahead[k]) + cushion + 1e-100)) ** 2
        total = coefficients + choice.spread[k]
        own[layout.WIDENING] = np.maximum(total[1:] - total[0], 0)
        own[layout.OUTER] = (choice.shift[k, 1:] - choice.shift[k, 0]) * (fitted.ahead[k] > 0).all(axis=0)
        margin = np.maximum(margin, coefficients[0])
    entries[layout.MARGIN] = margin + choice.spread[:, 0].sum(axis=0)
    return draft


def least_squares_state(fitted: Fitted) -> Floats:
    """(S, K) the state of forecasts that take the formula for granted, and allow only for its coefficients' errors."""
    rss = fitted.solution.rss
    choice = Choice.undisputed(fitted.design, fitted.terms, np.zeros(len(rss)), rss)
    dof = np.maximum(fitted.data.count - 1 - choice.term_count, 1)
    return follow_formula(fitted, choice, widened(rss / dof, dof)).finish()


def widened(variance: Floats, dof: Floats) -> Floats:
    """A variance estimated with `dof` degrees of freedom, raised so that `WIDTH` acts about like Student's t."""
    return variance * (1 + 2.5 / dof + 5 / dof**2)
