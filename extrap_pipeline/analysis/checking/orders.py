"""The order of growth of formulas against an expected one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...pmnf import Formulas
from ...pmnf.parsing import Term
from ...profile import Floats, Indices
from ..likelihood import above, capped

VERDICTS = ("mismatch", "inconclusive", "approximate", "match", "better")
MISMATCH, INCONCLUSIVE, APPROXIMATE, MATCH, BETTER = range(len(VERDICTS))


@dataclass(frozen=True)
class Expectation:
    """A sum of E terms in P parameters, and the fastest growth that still counts as close to each. All are (E, P)."""

    poly: Floats
    log: Floats
    limit_poly: Floats
    limit_log: Floats

    @classmethod
    def of(cls, terms: Sequence[Term], deviation: Term | None, parameters: Sequence[str]) -> Expectation:
        """By default a factor may deviate by its own root if it is a power, by `sqrt(x)` if it is a logarithm, and by
        `log(x)` if it is constant."""

        def exponents(terms: Sequence[Term]) -> Floats:
            pairs = [[term.get(name, (0.0, 0.0)) for name in parameters] for term in terms]
            return np.moveaxis(np.array(pairs).reshape(len(terms), len(parameters), 2), 2, 0)

        poly, log = exponents(terms)
        if deviation is None:
            more_poly = np.where(poly != 0, np.abs(poly) / 2, np.where(log != 0, 0.5, 0.0))
            more_log = np.where(poly != 0, np.abs(log) / 2, np.where(log != 0, 0.0, 1.0))
        else:
            more_poly, more_log = exponents([deviation])
        return cls(poly, log, poly + more_poly, log + more_log)

    def judge(self, formulas: Formulas) -> tuple[Indices, Floats, Floats]:
        """The verdict on each formula, and the exponents (S, P) of its divergence.

        The terms with a positive coefficient count, and the constant is one of them. Each is held against the
        expected term that suits it best, and the one that fares worst decides.
        """
        poly, log = (np.pad(e, [(0, 0), (1, 0), (0, 0)])[:, :, None] for e in (formulas.poly, formulas.log))
        counts = np.column_stack([formulas.constant, formulas.coefficients]) > 0
        counts[:, 0] |= ~counts.any(axis=1)
        over, under = (
            above(poly, log, self.poly, self.log).any(axis=3),
            above(self.poly, self.log, poly, log).any(axis=3),
        )
        beyond = above(poly, log, self.limit_poly, self.limit_log).any(axis=3)
        grade = np.select([beyond, over, ~under], [MISMATCH, APPROXIMATE, MATCH], BETTER)  # (S, T + 1, E)
        gap = poly - self.poly + 1e-3 * (log - self.log)
        excess = np.where(over, np.maximum(gap, 0).sum(axis=3), gap.sum(axis=3))
        nearest = (np.minimum(grade, MATCH) * 1e3 - np.abs(excess)).argmax(axis=2, keepdims=True)
        fares = np.take_along_axis(grade * 1e3 - excess, nearest, axis=2)[..., 0]
        rows, worst = np.arange(len(formulas)), np.where(counts, fares, np.inf).argmin(axis=1)
        against = nearest[rows, worst, 0]
        verdict = grade[rows, worst, against]
        reached = ((grade == MATCH) & counts[..., None]).any(axis=1)
        short = (verdict == MATCH) & ~reached.all(axis=1)
        against = np.where(short, reached.argmin(axis=1), against)
        worst = np.where(
            short, np.where(counts, np.abs(gap).sum(axis=3)[rows, :, against], np.inf).argmin(axis=1), worst
        )
        divergence = poly[rows, worst, 0] - self.poly[against], log[rows, worst, 0] - self.log[against]
        return np.where(short, BETTER, verdict), divergence[0].round(9), divergence[1].round(9)

    def held(self, formulas: Formulas, to_limit: bool) -> Formulas:
        """The formulas with each term lowered to the nearest expected term, or to its limit."""
        poly, log = (self.limit_poly, self.limit_log) if to_limit else (self.poly, self.log)
        gap = formulas.poly[:, :, None] - poly + 1e-3 * (formulas.log[:, :, None] - log)
        nearest = np.maximum(gap, 0).sum(axis=3).argmin(axis=2)
        return capped(formulas, poly[nearest], log[nearest])
