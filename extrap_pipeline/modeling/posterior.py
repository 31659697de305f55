"""From many hypotheses to one choice, with an account of how sure it is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..pmnf.formulas import Floats
from .design import Design
from .evidence import accounts
from .layout import HORIZONS
from .noise import Observations
from .shapes import Indices

WINDOW = 7.0  # hypotheses whose evidence is more nats than this below the best are forgotten
_CENTRE_STEPS = 2


@dataclass
class Choice:
    """The chosen formula of each of S series. Terms hold one shape per parameter, and unused terms are all 0."""

    terms: Indices  # (T, P, S)
    evidence: Floats  # (S,)
    rss: Floats  # (S,) weighted
    rival: Indices  # (T, P, S) the best formula of another growth
    doubt: Floats  # (S,) the probability that the growth is another than the chosen formula's
    shift: Floats  # (P, 4, S) at each parameter's horizons, ln of the hypotheses' central value over the chosen one's
    spread: Floats  # (P, 4, S) the variance of that logarithm

    @classmethod
    def undisputed(cls, design: Design, terms: Indices, evidence: Floats, rss: Floats) -> Choice:
        """A choice without alternatives."""
        shape = (len(design.axes), len(HORIZONS), len(rss))
        return cls(terms, evidence, rss, np.zeros_like(terms), np.zeros(len(rss)), np.zeros(shape), np.zeros(shape))

    @property
    def term_count(self) -> Floats:
        """(S,) how many terms each formula has."""
        return count_terms(self.terms)

    def misfit_odds(self, data: Observations) -> Floats:
        """(S,) the log odds that the chosen formula's residuals are something other than noise."""
        noise, misfit = accounts(data, self.rss, self.term_count)
        return np.clip(misfit - noise, -50, 50)


def count_terms(terms: Indices) -> Floats:
    """(S,) the number of used terms among `terms` (T, P, S)."""
    count: Floats = terms.any(axis=1).sum(axis=0).astype(float)
    return count


@dataclass(frozen=True)
class Candidates:
    """C hypotheses worth keeping, as one flat list for all series. Each series has at least one."""

    series: Indices  # (C,)
    evidence: Floats  # (C,)
    rss: Floats  # (C,)
    shapes: Indices  # (T, C) the shapes of the parameter in question
    growth: Indices  # (C,) as in `Shapes.growth`
    ahead: Floats  # (4, C) the values at the parameter's horizons

    @classmethod
    def concatenate(cls, parts: Sequence[Candidates]) -> Candidates:
        """One list from several."""
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(np.concatenate(column, axis=-1) for column in columns))

    def best(self, count: int, evidence: Floats) -> Indices:
        """(S,) for each of `count` series, the candidate with the most `evidence` (C,)."""
        top = np.full(count, -np.inf)
        np.maximum.at(top, self.series, evidence)
        winners = np.flatnonzero(evidence == top[self.series])
        best = np.zeros(count, np.int64)
        best[self.series[winners]] = winners
        return best


@dataclass(frozen=True)
class Verdict:
    """What the candidates of S series say, with `best` and `rival` as places in their list. See `Choice`."""

    best: Indices
    rival: Indices
    doubt: Floats
    shift: Floats  # (4, S)
    spread: Floats  # (4, S)


def weigh(candidates: Candidates, count: int) -> Verdict:
    """Average the candidates' predictions by their posterior probability.

    The centre is near the median, so that an unlikely but steep hypothesis widens the interval and leaves the
    prediction alone: a few steps of Weiszfeld's iteration lead there from the mean.
    """
    series = candidates.series

    def total(values: Floats) -> Floats:
        return np.bincount(series, values, count).astype(float, copy=False)

    best = candidates.best(count, candidates.evidence)
    weight = np.exp(candidates.evidence - candidates.evidence[best[series]])
    weight /= total(weight)[series]
    # Few points fit many sums of terms alike. Together these may outweigh a single term that beats each of them.
    is_sum = candidates.shapes[1:].any(axis=0)
    if (needs_sum := total(weight * is_sum) > 0.5).any():
        best = candidates.best(count, np.where(needs_sum[series] & ~is_sum, -np.inf, candidates.evidence))
    chosen = best[series]
    other = candidates.growth != candidates.growth[chosen]
    rival = candidates.best(count, np.where(other, candidates.evidence, -np.inf))

    reference = candidates.ahead.take(chosen, axis=1)
    change = (candidates.ahead - reference) / np.maximum(np.abs(reference), 1e-100)
    logs = np.log1p(np.clip(change, -0.99, 1e3))
    central, middle = weight, logs[2]
    for _ in range(_CENTRE_STEPS):
        distance = np.abs(middle - total(central * middle)[series])
        central = weight / (distance + 0.3 * total(weight * distance)[series] + 1e-12)
        central /= total(central)[series]
    shift = np.array([total(central * row) for row in logs])
    spread = np.array([total(weight * (row - centre[series]) ** 2) for row, centre in zip(logs, shift, strict=True)])
    return Verdict(best, rival, total(weight * other), shift, spread)
