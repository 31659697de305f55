"""The search space of one parameter: the shapes `x^poly * log2(x)^log`."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from ..core.pmnf.formulas import factor_values
from ..core.settings import ModelSettings
from ..profile import Floats, Indices
from . import priors

_MOST_SUBSETS = 100_000


@dataclass(frozen=True)
class Shapes:
    """H shapes. Shape 0 is the constant 1, which stands for an absent factor; the others are ordered by growth."""

    poly: Floats  # (H,)
    log: Floats  # (H,)
    weight: Floats  # (H,) from `priors.shape_weight`; 0 for the constant
    _subsets: dict[int, Indices] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.poly)

    def at(self, x: Floats) -> Floats:
        """Each shape at each of L values, (H, L). NaN or infinite where it is undefined."""
        return factor_values(x, self.poly[:, None], self.log[:, None])

    def index(self, poly: float, log: float) -> int | None:
        """The position of a shape, or None if it is not among these."""
        found = np.flatnonzero(np.isclose(self.poly, poly) & np.isclose(self.log, log))
        return int(found[0]) if len(found) else None

    @cached_property
    def by_growth(self) -> Indices:
        """(H,) the shapes from the fastest-falling to the fastest-growing, with the constant in its place."""
        return np.lexsort((self.log, self.poly))

    @cached_property
    def rank(self) -> Indices:
        """(H,) each shape's place in `by_growth`."""
        return np.argsort(self.by_growth)

    @cached_property
    def prior(self) -> Floats:
        """(H,) the probability of each shape as a factor, before anything is learned."""
        return self.weight / (self.weight.sum() or 1)

    @cached_property
    def given_count(self) -> Floats:
        """(H, H) row g: the probability of each shape for a time, if what it counts has the shape g.

        Time is the count times the cost of one, and that cost is constant or has a shape of its own.
        """
        cost = np.r_[priors.CONSTANT_COST, (1 - priors.CONSTANT_COST) * self.prior[1:]]
        codes = (self.poly + 1j * self.log).round(6)
        ratios = (codes - codes[:, None]).round(4)
        table: Floats = (np.abs(ratios[..., None] - codes) < 1e-3) @ cost
        return np.asarray(table / table.sum(axis=1, keepdims=True))

    def subsets(self, size: int) -> Indices:
        """(N, size) sets of different shapes, likeliest first. If there are too many, rare shapes are left out."""
        if size not in self._subsets:
            pool = 1 + np.argsort(-self.weight[1:], kind="stable")
            while math.comb(len(pool), size) > _MOST_SUBSETS:
                pool = pool[:-1]
            sets = np.array(list(itertools.combinations(pool.tolist(), size)), dtype=np.int64).reshape(-1, size)
            self._subsets[size] = np.sort(sets[np.argsort(-self.weight[sets].prod(axis=1), kind="stable")], axis=1)
        return self._subsets[size]


def search_space(settings: ModelSettings) -> list[tuple[float, float]]:
    """The exponents `(poly, log)` that the settings ask for, sorted."""
    polys = settings.poly_exponents or (priors.PUBLISHED_POLY if settings.method == "classic" else priors.DEFAULT_POLY)
    return sorted({*itertools.product(polys, settings.log_exponents or priors.DEFAULT_LOG), *settings.extra_shapes})


def searches(settings: ModelSettings, poly: float, log: float) -> bool:
    """Whether a factor is among the hypotheses."""
    return bool(np.isclose([(0, 0), *search_space(settings)], (poly, log)).all(axis=1).any())


def usable_shapes(levels: Floats, settings: ModelSettings) -> Shapes:
    """The shapes that are defined, and do not change direction for want of it, on a parameter's sorted values.

    Below 1 the logarithm changes sign, so only the plain `log2(x)` stays. At 0 logarithms and falling powers go, and
    below 0 roots go too. A parameter with one value has only the constant.
    """
    pairs = search_space(settings)
    poly, log = np.array(pairs, dtype=float).T
    size = np.abs(Shapes(poly, log, poly).at(np.r_[levels[0], levels[-1]])).max(axis=1)
    usable = (size > 1e-100) & (size < 1e100) & ((poly != 0) | (log != 0)) & (len(levels) > 1)
    if levels[0] < 1:
        usable &= (log == 0) | ((poly == 0) & (log == 1))
    if levels[0] <= 0:
        usable &= poly > 0
    return _weighted(tuple(itertools.compress(pairs, usable)), settings.extra_shapes)


@lru_cache(maxsize=16)
def _weighted(pairs: tuple[tuple[float, float], ...], expected: tuple[tuple[float, float], ...]) -> Shapes:
    weights = np.array([0, *(priors.shape_weight(*pair, pair in expected) for pair in pairs)])
    poly, log = np.array([(0, 0), *pairs], dtype=float).T
    return Shapes(poly, log, weights * (1 - priors.TIE_BREAK) ** np.arange(len(weights)) ** 1.1)
