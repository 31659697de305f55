"""The search with several parameters: a first guess, improved one factor or term at a time while the evidence rises."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..profile import Floats, Indices
from .design import SearchDesign
from .hypotheses import WINDOW, Hypotheses, Regression, count_terms, log_size
from .likelihood import evidence, within_noise
from .observations import Observations
from .one_parameter import HOPEFUL
from .priors import USUAL
from .stats.arrays import Mask
from .stats.least_squares import Screening, screen
from .structures import best_factors, partition_table, with_two_factors

_MISFIT = 3.0  # standard deviations of the RSS that call for a longer formula
_GAIN = 1e-3  # in nats: a change must gain more than rounding errors and tie-breaks can
_ROUGH_BATCH = 0.7  # where more series than this follow no formula, a longer one is sought only if the first is close
_CLOSE = 0.02  # its relative error


def search_several_parameters(design: SearchDesign, data: Observations, max_terms: int) -> Regression:
    """The posterior around the likeliest formula in which each parameter is in at most `max_terms` terms."""
    log_priors = [data.shape_log_prior(design, k) for k in range(len(design.axes))]
    is_rough = data.own(data.priors.rough) > 0
    factors = np.zeros((len(design.axes), len(data)), np.int64)
    for k, axis in enumerate(design.axes):
        is_rare = axis.shapes.weight < min(USUAL / 10, axis.shapes.weight.max())
        factors[k] = best_factors(design, data, k, 1, np.where(is_rare[:, None] & is_rough, -np.inf, log_priors[k]))[0]
    terms = np.zeros((design.room, *factors.shape), np.int64)
    climb = Climb(design, data, log_priors, terms, np.full(len(data), -np.inf), data.total.copy())
    for partition in partition_table(tuple(design.varied), len(design.axes)):
        climb.offer(
            np.arange(len(data)), np.pad(partition, [(0, design.room - len(partition)), (0, 0)])[..., None] * factors
        )
    promising = ~is_rough | (climb.rss < HOPEFUL**2 * data.count)
    climb.refine(promising & climb.unexplained())

    is_close = (data.own(data.priors.walk_share) < _ROUGH_BATCH) | (climb.rss < _CLOSE**2 * data.count)
    open_ = climb.unexplained() & promising & is_close
    if max_terms > 1 and len(series := np.flatnonzero(open_)):
        own = [_of_series(log_prior, series) for log_prior in log_priors]
        for terms in with_two_factors(design, data[series], own):
            allowed = ((terms > 0).sum(axis=0) <= max_terms).all(axis=0)
            climb.offer(series[allowed], terms[..., allowed])
    for _ in range(max_terms + 1):
        if not (open_ := open_ & climb.unexplained()).any():
            break
        open_ = climb.refine(open_) | climb.extend(open_, max_terms)
        climb.refine(open_)
    return _conclude(climb, promising)


@dataclass(frozen=True)
class Scan:
    """N formulas for each of the `series`: the `others` terms, and `rest` times each shape in a row of `subsets`."""

    series: Indices  # (S,)
    others: Indices  # (T, P, S) with room at the end
    rest: Indices  # (P, S) 0 for the parameter that is scanned
    parameter: int
    subsets: Indices  # (N, m)
    fits: Screening
    evidence: Floats  # (N, S)

    def terms(self, rows: Indices) -> Indices:
        """(T, P, S) for each series, the formula in one of the N rows."""
        terms = self.others.copy()
        for term, shapes in zip(terms[::-1], self.subsets[rows].T, strict=False):
            term[:] = self.rest
            term[self.parameter] = shapes
        return _packed(terms)


@dataclass
class Climb:
    """The best formula so far for each of S series. Used terms come first."""

    design: SearchDesign
    data: Observations
    log_priors: list[Floats]  # of each parameter's shapes, (H, S or 1)
    terms: Indices  # (T, P, S)
    evidence: Floats  # (S,)
    rss: Floats  # (S,)

    def unexplained(self) -> Mask:
        """(S,) where the residuals are more than noise."""
        return ~within_noise(self.data, self.rss, count_terms(self.terms), _MISFIT)

    def refine(self, wanted: Mask) -> Mask:
        """Replace or drop one factor after another, where that helps. Returns which series changed."""
        start = self.evidence.copy()
        for k in self.design.varied:
            for nth in range(1, (self.terms[:, k, wanted] > 0).sum(axis=0).max(initial=0) + 1):
                series = np.flatnonzero(wanted & ((self.terms[:, k] > 0).sum(axis=0) >= nth))
                slot = (np.cumsum(self.terms[:, k, series] > 0, axis=0) == nth).argmax(axis=0)
                self.accept(self.rescan(series, slot, k))
        return self.evidence > start

    def extend(self, wanted: Mask, max_terms: int) -> Mask:
        """Make the best of these changes: add a factor to a term, or add a term, alone or as a variant of another."""
        start, terms = self.evidence.copy(), self.terms.copy()
        count, uses = count_terms(terms), (terms > 0).sum(axis=0)
        has_room = (count < len(terms)) & (self.data.count >= count + 4)
        for k in self.design.varied:
            free = wanted & (uses[k] < max_terms)
            self._try(free & has_room, terms, np.zeros_like(terms[0]), k)
            for t, term in enumerate(_trimmed(terms)):
                rest = term * (np.arange(len(term)) != k)[:, None]
                self._try(free & rest.any(axis=0) & (term[k] == 0), _without(terms, t), rest, k)
                self._try(
                    free & rest.any(axis=0) & has_room & (uses + (rest > 0) <= max_terms).all(axis=0), terms, rest, k
                )
        return self.evidence > start

    def offer(self, series: Indices, terms: Indices) -> None:
        """Take `terms` for those of the `series` for which they are better than the present ones."""
        if len(series):
            terms, data = _packed(terms), self.data if len(series) == len(self.data) else self.data[series]
            fits = screen(data, self.design.columns(_trimmed(terms)), free_below=data.free_below)
            support = evidence(data, fits, count_terms(terms), self._log_prior(series, terms))
            self._adopt(series, terms, support[0], fits.rss[0])

    def rescan(self, series: Indices, slot: Indices, k: int) -> Scan:
        """Try every shape, the constant included, as parameter k's factor in the term `slot` of the `series`."""
        others, each = self.terms[..., series], np.arange(len(series))
        rest = others[slot, :, each].T
        others[slot, :, each] = rest[k] = 0
        return self._scan(series, _packed(others), rest, k, np.arange(len(self.design.axes[k].shapes))[:, None])

    def accept(self, scan: Scan) -> None:
        """Take each series' best formula from a scan, if it is better than the present one."""
        best, each = scan.evidence.argmax(axis=0), np.arange(len(scan.series))
        self._adopt(scan.series, scan.terms(best), scan.evidence[best, each], scan.fits.rss[best, each])

    def _try(self, wanted: Mask, others: Indices, rest: Indices, k: int) -> None:
        series = np.flatnonzero(wanted)
        if len(series):
            subsets = self.design.axes[k].shapes.subsets(1)
            self.accept(self._scan(series, others[..., series], rest[:, series], k, subsets))

    def _scan(self, series: Indices, others: Indices, rest: Indices, k: int, subsets: Indices) -> Scan:
        design, axis, size = self.design, self.design.axes[k], subsets.shape[1]
        data = self.data if len(series) == len(self.data) else self.data[series]
        factor = design.columns(rest[None])[0] + ~rest.any(axis=0) if rest.any() else None
        tables = [(axis.at_points if axis.membership is None else axis.at_levels)[shapes] for shapes in subsets.T]
        fits = screen(data, design.columns(_trimmed(others)), tables, factor, data.free_below, axis.membership)
        log_prior = self._log_prior(series, np.concatenate([others, *[rest[None]] * size]))
        log_prior = log_prior + _of_series(self.log_priors[k], series)[subsets].sum(axis=1)
        support = evidence(data, fits, count_terms(others) + size, log_prior)
        if not subsets[0].any() and len(alone := np.flatnonzero(~rest.any(axis=0))):
            # Without its only factor the term is gone, and so is its price.
            part, kept = data[alone], _trimmed(others)[..., alone]
            shorter = screen(part, design.columns(kept), free_below=part.free_below)
            support[0, alone] = evidence(part, shorter, count_terms(kept), log_prior[0, alone])[0]
        return Scan(series, others, rest, k, subsets, fits, support)

    def _log_prior(self, series: Indices, terms: Indices) -> Floats:
        logs = (table[terms[:, k], series * (table.shape[1] > 1)] for k, table in enumerate(self.log_priors))
        return np.asarray(sum(log.sum(axis=0) for log in logs))

    def _adopt(self, series: Indices, terms: Indices, support: Floats, rss: Floats) -> None:
        better = support > self.evidence[series] + _GAIN
        chosen = series[better]
        self.terms[..., chosen], self.evidence[chosen], self.rss[chosen] = (
            terms[..., better],
            support[better],
            rss[better],
        )


def _conclude(climb: Climb, promising: Mask) -> Regression:
    """Scan each leading factor of the `promising` series once more, for its posterior."""
    design, count = climb.design, len(climb.data)
    samples, spread = {}, np.zeros(count)
    for k in design.varied:
        present = climb.terms[:, k].any(axis=0) & promising
        parts = [_as_it_is(climb, np.flatnonzero(~present), k)]
        if len(series := np.flatnonzero(present)):
            scan = climb.rescan(series, climb.terms[:, k, series].argmax(axis=0), k)
            climb.accept(scan)
            parts.append(_near_best(climb, scan))
        samples[k], total = Hypotheses.concatenate(parts).from_evidence(count)
        spread += total - climb.evidence
    return Regression(climb.terms, climb.rss, climb.evidence + spread, samples)


def _as_it_is(climb: Climb, series: Indices, k: int) -> Hypotheses:
    """The present formulas of some series."""
    design, terms, data = climb.design, climb.terms[..., series], climb.data[series]
    ahead = np.zeros((4, len(series)))
    if len(series):
        fits = screen(data, design.columns(_trimmed(terms)), free_below=data.free_below)
        columns = design.columns(_trimmed(terms), k, design.axes[k].ahead)
        ahead += fits.constant + sum(c * column for c, column in zip(fits.coefficients, columns, strict=True))
    rank = design.axes[k].shapes.rank[terms[:, k]].max(axis=0)
    return Hypotheses(series, climb.evidence[series], terms[:, k], rank, log_size(ahead, data))


def _near_best(climb: Climb, scan: Scan) -> Hypotheses:
    """The formulas of a scan over one factor whose evidence is near the best."""
    design, k = climb.design, scan.parameter
    axis, fits, others = design.axes[k], scan.fits, _trimmed(scan.others)
    cells = np.flatnonzero(scan.evidence >= scan.evidence.max(axis=0) - WINDOW)
    shapes, series = np.divmod(cells, len(scan.series))
    rest = design.columns(scan.rest[None], k, axis.ahead)[0] + ~scan.rest.any(axis=0)
    columns = [column.take(series, 1) for column in design.columns(others, k, axis.ahead)]
    columns.append(rest.take(series, 1) * axis.ahead.T.take(shapes, 1))
    ahead = fits.constant.take(cells) + sum(
        coefficients.take(cells) * column for coefficients, column in zip(fits.coefficients, columns, strict=True)
    )
    factors = scan.others[:, k].take(series, 1)
    factors[-1] = shapes
    rank, owner = axis.shapes.rank[factors].max(axis=0), scan.series[series]
    return Hypotheses(owner, scan.evidence.take(cells).astype(float), factors, rank, log_size(ahead, climb.data, owner))


def _of_series(log_prior: Floats, series: Indices) -> Floats:
    return log_prior if log_prior.shape[1] == 1 else log_prior[:, series]


def _packed(terms: Indices) -> Indices:
    """The same terms with the used ones first."""
    return np.take_along_axis(terms, np.argsort(~terms.any(axis=1), axis=0, kind="stable")[:, None], axis=0)


def _without(terms: Indices, t: int) -> Indices:
    """Packed terms without the one in place t."""
    return np.concatenate([terms[:t], terms[t + 1 :], np.zeros_like(terms[:1])])


def _trimmed(terms: Indices) -> Indices:
    """Packed terms without those that no series uses."""
    return terms[: terms.any(axis=(1, 2)).sum()]
