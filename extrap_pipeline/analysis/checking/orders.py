"""The order of growth of formulas against an expected one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.pmnf import Formulas
from ...core.pmnf.growth import outgrows
from ...core.pmnf.parsing import Term
from ...modeling.stats.arrays import Mask
from ...profile import Floats, Indices

VERDICTS = ("mismatch", "inconclusive", "approximate", "match", "better")
MISMATCH, INCONCLUSIVE, APPROXIMATE, MATCH, BETTER = range(len(VERDICTS))
_POLY_THEN_LOG = np.array([1, 1e-3])  # turns an order into one number, in which a logarithm only breaks ties
_GRADE_FIRST = 1e3  # likewise, a verdict outweighs any difference of exponents


@dataclass(frozen=True)
class Summands:
    """The T summands of S formulas in P parameters. The first is the constant."""

    orders: Floats  # (S, T, P, 2)
    counted: Mask  # (S, T) those with a positive coefficient; the constant where there is none

    @classmethod
    def of(cls, formulas: Formulas, least_constant: Floats | float = 0.0) -> Summands:
        """A constant of at most `least_constant` counts only where nothing else does."""
        orders = np.pad(np.stack([formulas.poly, formulas.log], axis=-1), [(0, 0), (1, 0), (0, 0), (0, 0)])
        growing = formulas.coefficients > 0
        return cls(orders, np.column_stack([(formulas.constant > least_constant) | ~growing.any(axis=1), growing]))

    def at_most(self, bound: Floats) -> Summands:
        """With each factor that outgrows the `bound` (S, P, 2) lowered to it."""
        lowered = np.where(outgrows(self.orders, bound[:, None])[..., None], bound[:, None], self.orders)
        return replace(self, orders=lowered)


@dataclass(frozen=True)
class Expectation:
    """A sum of E terms in P parameters, and the fastest growth that still counts as close to each."""

    orders: Floats  # (E, P, 2)
    limits: Floats  # (E, P, 2)
    judged: Mask  # (P,) the other parameters are free

    @classmethod
    def of(
        cls, terms: Sequence[Term], deviation: Term | None, parameters: Sequence[str], judged: Sequence[str] = ()
    ) -> Expectation:
        """By default a factor may deviate by its own root if it is a power, by `sqrt(x)` if it is a logarithm, and by
        `log(x)` if it is constant. Without `judged`, all parameters are."""

        def as_orders(terms: Sequence[Term]) -> Floats:
            pairs = [[term.get(name, (0.0, 0.0)) for name in parameters] for term in terms]
            return np.array(pairs).reshape(len(terms), len(parameters), 2)

        orders = as_orders(terms)
        if deviation is None:
            is_power, is_logarithm = orders[..., :1] != 0, orders[..., 1:] != 0
            allowed = np.where(is_power, np.abs(orders) / 2, np.where(is_logarithm, (0.5, 0.0), (0.0, 1.0)))
        else:
            allowed = as_orders([deviation])
        return cls(orders, orders + allowed, np.array([not judged or name in judged for name in parameters], bool))

    @property
    def falls(self) -> bool:
        """Whether a constant would outgrow each of the terms."""
        return bool(outgrows(0 * self.orders, self.orders).any(axis=1).all())

    def mirrored(self) -> Expectation:
        """The expectation for the inverse of a rate, in which slower growth is worse."""
        return replace(self, orders=-self.orders, limits=self.limits - 2 * self.orders)

    def past_limit(self, growth: Floats) -> Mask:
        """Whether a leading growth (S, P, 2) is past the limits of all terms, in any one parameter."""
        return np.asarray((outgrows(growth[:, None], self.limits).all(axis=1) & self.judged).any(axis=1))

    def judge(self, summands: Summands) -> tuple[Indices, Floats]:
        """The verdict on each formula, and its divergence (S, P, 2).

        Each summand is held against the expected term that suits it best, and the one that fares worst decides.
        """
        orders = summands.orders[:, :, None] * self.judged[:, None]
        above, below = outgrows(orders, self.orders).any(axis=3), outgrows(self.orders, orders).any(axis=3)
        beyond = outgrows(orders, self.limits).any(axis=3)
        grade = np.select([beyond, above, ~below], [MISMATCH, APPROXIMATE, MATCH], BETTER)  # (S, T, E)
        gap = (orders - self.orders) @ _POLY_THEN_LOG
        excess = np.where(above, np.maximum(gap, 0).sum(axis=3), gap.sum(axis=3))
        nearest = (np.minimum(grade, MATCH) * _GRADE_FIRST - np.abs(excess)).argmax(axis=2, keepdims=True)
        fares = np.take_along_axis(grade * _GRADE_FIRST - excess, nearest, axis=2)[..., 0]
        rows, worst = np.arange(len(orders)), np.where(summands.counted, fares, np.inf).argmin(axis=1)
        against = nearest[rows, worst, 0]
        verdict = grade[rows, worst, against]

        # A formula that lacks one of the expected terms is better, by its distance from that term.
        reached = ((grade == MATCH) & summands.counted[..., None]).any(axis=1)
        lacking = (verdict == MATCH) & ~reached.all(axis=1)
        against = np.where(lacking, reached.argmin(axis=1), against)
        distance = np.where(summands.counted, np.abs(gap).sum(axis=3)[rows, :, against], np.inf)
        worst = np.where(lacking, distance.argmin(axis=1), worst)
        return np.where(lacking, BETTER, verdict), (orders[rows, worst, 0] - self.orders[against]).round(9)
