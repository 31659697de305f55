"""One metric tonight: its call paths in the sums that the match calls for, the whole program, and new work."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from ..analysis.ranking import NEGLIGIBLE
from ..core.calltree.callpaths import CallPaths
from ..core.calltree.tree import inverse
from ..core.short_names import short_paths
from ..errors import listing
from ..modeling.stats.arrays import Mask
from ..profile import Floats, Indices
from ..program import sums, totals
from ..program.prediction import as_points, forecast_at
from ..store.columns import finite
from ..store.models import StoredModels
from ..store.records import RATIO
from ..vocabulary import WHOLE_PROGRAM, counts_calls
from .baseline import MOST_TERMS, Texts, Tracked, has_program
from .findings import ACCEPTED, ADDED, BETTER, CHANGES, FIXED, REMOVED, SAME, SCHEMA, UNDECIDED, WORSE, ProgramVerdict
from .moved_work import TreeMatch
from .policy import LASTING, Terms, judge
from .ratios import top_of

_FEWEST_SAMPLES = 30  # in all runs together, for a call path to be more than stray ones
_LEAST_UNDECIDED = 0.02  # of the whole program
_LEAST_OF_NEW_WORK = 0.1  # of the largest new call path; smaller ones are only listed as added
_GROWING_SHARE = 2.0  # times its share now, from which new work is judged by its forecast
_NAME_ROOM = 60


class Tonight:
    """`old` and `new` have their call paths in the tree of the match. Rows are the call paths of either.

    A ratio is negligible where the `time` is.
    """

    def __init__(
        self, old: Tracked, new: Tracked, models: StoredModels, match: TreeMatch, terms: Terms, time: Tonight | None
    ) -> None:
        tree, images, metric = new.paths.tree, match.image[old.paths.nodes], models.info.metrics[models.metrics[0]]
        is_summed = metric.combine == "max" or (has_program(models) and not models.info.view.inclusive)
        container = match.container if is_summed else np.arange(len(tree))
        nodes = np.union1d(images, new.paths.nodes)
        nodes = np.union1d(nodes, container[nodes])
        self.paths, self._models, self.terms, self._runs = CallPaths(tree, nodes), models, terms, new.runs
        self.old_row, self.new_row = inverse(images, len(tree))[nodes], inverse(new.paths.nodes, len(tree))[nodes]
        self._container = np.searchsorted(nodes, container[nodes])
        self._is_moved = match.is_moved[nodes] & (time is None)  # which is news in one metric only
        self._is_member, self._is_whole = self._container != np.arange(len(nodes)), self.paths.equal_to(WHOLE_PROGRAM)
        self.is_alone = ~np.isin(self._container, self._container[self._is_member])

        before, self._own = old.series.arranged(self.old_row), new.series.arranged(self.new_row)
        if not is_summed:  # a ratio, a count of calls or an inclusive value of other work than before starts afresh
            afresh = replace(before.scaled(self._own.value, before.value), forecast=self._own.forecast)
            before = afresh.where(match.is_reshaped[nodes] & np.isnan(before.size) & self._own.is_known, before)
        origin, was = np.append(old.paths.nodes, -1)[self.old_row], before.was.copy()
        is_renamed = (origin >= 0) & (origin != nodes)
        was[is_renamed] = tree.text(origin[is_renamed]).to_numpy(zero_copy_only=False)
        combine = np.maximum if metric.combine == "max" else np.add
        self._old = replace(before.summed(self._container, combine), was=was)
        self._new = self._own.summed(self._container, combine)

        self._matters, self._share, self._step = self._weigh()
        if not is_summed:
            self._matters &= ~match.is_reshaped[nodes]
        if time and metric.combine == RATIO:
            self._matters &= ~np.isin(nodes, time.paths.nodes[~time._matters])
        self._judge()

    def _weigh(self) -> tuple[Mask, Floats, Floats]:
        """Which series are not negligible, their shares tonight, and by which share they differ.

        Shares are of the whole program, and in maxima and calls of the largest series. Without any, a series matters.
        """
        old, new, metric = self._old, self._new, self._models.metrics[0]
        now, far = np.fmax(np.abs(old.value), np.abs(new.value)), np.fmax(old.forecast[:, 1], new.forecast[:, 1])
        if self._models.info.metrics[metric].combine == "max" or counts_calls(metric):
            total, far_total = np.fmax.reduce(now), np.fmax.reduce(far)
        else:
            total = np.fmin.reduce(np.fmin(old.value, new.value)[self._is_whole], initial=np.nan)
            far_total = np.fmin.reduce(np.fmin(old.forecast, new.forecast)[self._is_whole, 0], initial=np.nan)
        top = top_of(np.isfinite(np.where(new.is_known[:, None], new.value, old.value)), self.terms.new.points)
        total = np.where(total > 0, total, np.nan)[top[1]]
        is_negligible = (now[top] < NEGLIGIBLE * total) & ~(far >= NEGLIGIBLE * far_total)
        for glob in self.terms.criteria.callpaths:
            is_negligible &= ~self.paths.matching(glob)
        is_stray = np.nansum(now * self.terms.new.count.max(axis=0), axis=1) < _FEWEST_SAMPLES * self.terms.new.sample
        return ~is_negligible & ~is_stray, new.value[top] / total, np.abs(new.value - old.value)[top] / total

    def _judge(self) -> None:
        """In the whole program, a call path with a wider threshold of its own counts with its normal value."""
        old, new, whole, terms = self._old, self._new, self._is_whole, self.terms
        least = terms.criteria.least_changes(self.paths)
        np.maximum.at(least, self._container, least.copy())
        is_inclusive = self._models.info.view.inclusive
        parts = totals.whole_program(self._models) if is_inclusive else totals.parts_of_program(self._models)
        is_counted = (self.paths.positions(parts.paths) >= 0) & ~self._is_member
        is_free = is_counted & (least > least[whole].min(initial=np.inf))
        value = np.where(whole[:, None], new.value - np.nansum((new.value - old.value)[is_free], axis=0), new.value)
        new = replace(new, value=value, past=value[:, None])
        self.verdicts, self._about, self._following = judge(
            old, new, terms, least, self._matters & ~self._is_member, whole
        )
        change, effect = self.verdicts.change, self.verdicts.effect
        if not (whole & old.is_known & new.is_known).any():
            return
        threshold, ratio = np.expm1(least[whole].item()), self.verdicts.ratio[whole].item()
        if change[whole] in (SAME, UNDECIDED):
            change[whole] = UNDECIDED if terms.direction * (ratio - 1) >= threshold > 0 else SAME
        if terms.direction <= 0 or is_inclusive:
            return
        is_work = is_counted & (old.is_new | ~old.is_known) & ~is_free & self._matters
        self._following.is_blamed[:] = False
        if is_work.any():
            self._blame_new_work(is_work, ratio - 1, threshold)
        change[old.is_blamed & np.isin(change, [SAME, BETTER, REMOVED])] = FIXED
        # The findings may add up at the target, though the sum of all call paths shows no change of growth.
        found = np.nansum(effect[is_counted & np.isin(change, [terms.worse, BETTER, REMOVED])])
        if terms.worse in change[is_work] or (terms.worse in change and found > threshold * old.forecast[whole, 0]):
            change[whole], effect[whole] = terms.worse, found or effect[whole]
            if not terms.accept:
                self._following.value[whole], self._following.forecast[whole] = old.value[whole], old.forecast[whole]

    def _blame_new_work(self, is_work: Mask, slowdown: float, threshold: float) -> None:
        """New call paths are worse if together they make up the threshold.

        That may be now, in a program that is as much slower. Or it is at the target, as far as their interval supports
        it and other call paths have not saved as much.
        """
        models, verdicts, about = self._models, self.verdicts, self._about
        target = as_points({name: self.terms.target[name] for name in models.info.parameters})
        work = forecast_at(sums.sum_by(models.take(self.new_row[is_work]), pa.repeat("new", is_work.sum())), target)
        predicted, shares = work.prediction.item(), np.where(is_work, np.nan_to_num(self._share), 0)
        is_open = self._old.is_blamed.any()  # then it takes less to stay so
        supported, least = (predicted, threshold / 2) if is_open else (work.lower.item(), threshold)
        saved = max(-np.nansum(verdicts.effect[~is_work & ~self._is_member & ~self._is_whole & self._old.is_known]), 0)
        rest = self._new.forecast[self._is_whole, 0].item() - predicted + saved
        is_growing = supported - saved > rest * max(threshold, _GROWING_SHARE * shares.sum())
        if not is_growing and (shares.sum() < threshold or slowdown < least):
            self._following.is_new[is_work] &= saved < predicted / 2  # otherwise that work has only moved there
            return
        size = np.where(is_work, self._new.forecast[:, 0], 0) if is_growing else shares
        blamed = (size >= _LEAST_OF_NEW_WORK * np.nanmax(size)) & (verdicts.change != self.terms.worse)
        verdicts.change[blamed], verdicts.ratio[blamed] = self.terms.worse, np.nan
        verdicts.effect[blamed], about.kind[blamed] = self._new.forecast[blamed, 0], "growth" if is_growing else "level"
        about.formula[blamed], about.forecast[blamed] = None, np.nan
        self._following.is_blamed[blamed] = not self.terms.accept

    @property
    def program(self) -> ProgramVerdict | None:
        """The verdict on the whole program, if there is one."""
        rows, verdicts = np.flatnonzero(self._is_whole & self._old.is_known & self._new.is_known), self.verdicts
        if not len(rows):
            return None
        columns = verdicts.ratio, verdicts.effect, self._old.forecast[:, 0], self._new.forecast[:, 0]
        return ProgramVerdict(CHANGES[verdicts.change[rows[0]]], *finite(np.array(columns)[:, rows[0]]).to_pylist())

    @cached_property
    def findings(self) -> tuple[pa.Table, Indices]:
        """The rows in the order of their verdict and their effect, and their positions in `paths`.

        The whole program has a row only where no call path accounts for its verdict.
        """
        verdicts, about, whole, is_member = self.verdicts, self._about, self._is_whole, self._is_member
        alone = np.select([self.old_row < 0, self.new_row < 0], [ADDED, REMOVED], SAME)
        change = np.where(is_member, alone, verdicts.change)
        change[(change == UNDECIDED) & (self._step < _LEAST_UNDECIDED) & ~verdicts.is_found & ~whole] = SAME
        was_there = np.isfinite(self._old.past[:, -1]).any(axis=1)
        is_news = ((change != SAME) & (was_there | (change != REMOVED))) | self._is_moved
        is_news[self._container[is_member & self._matters]] = True
        listed = ((is_news & self._matters & ~is_member) | (change <= FIXED)) & ~whole
        is_explained = np.isin(change, change[listed]) | (WORSE in change[listed])
        listed |= whole & np.isin(change, [WORSE, ACCEPTED, FIXED, UNDECIDED]) & ~is_explained
        ratio, effect = np.where(is_member, np.nan, [verdicts.ratio, verdicts.effect])
        columns = {
            **{name: getattr(about, name) for name in ("kind", "along", "was", "first_night", "last_good_night")},
            "metric": pa.repeat(self._models.metrics[0], len(listed)),
            "change": pa.array(CHANGES).take(change),
            "ratio": finite(ratio),
            "effect": finite(effect),
            "p_value": finite(about.p_value),
            "old_prediction": finite(about.forecast[:, 0]),
            "new_prediction": finite(self._new.forecast[:, 0]),
            "old_formula": about.formula,
            "new_formula": self._new.formula,
            "includes": self._includes(),
            "listed": listed,
        }
        order = np.lexsort((-np.abs(effect), change, ~listed))
        order = order[(listed | ~whole)[order]]
        return pa.table(columns, schema=SCHEMA).take(order), order

    def _includes(self) -> Texts:
        """For each sum, the names of its largest other members."""
        members, names = np.flatnonzero(self._is_member), defaultdict[int, list[str]](list)
        members = members[np.argsort(-np.nansum(np.fmax(self._old.value, self._new.value)[members], axis=1))]
        for head, name in zip(self._container[members], self.paths.take(members).regions().to_pylist(), strict=True):
            names[head].append(name)
        includes = np.full(len(self.paths), None)
        for head, own in names.items():
            includes[head] = listing([*short_paths(own[:MOST_TERMS], _NAME_ROOM), *own[MOST_TERMS:]], MOST_TERMS)
        return includes

    def missing(self) -> CallPaths:
        """The benchmarks of a suite that lack their largest runs tonight, or all. A whole call tree is one too."""
        top = top_of(np.isfinite(self._old.value), self.terms.new.points)
        lacks = self._old.is_known & np.isnan(self._new.value[top]) & ~self._is_member & ~self._is_whole
        tree, nodes = self.paths.tree, self.paths.nodes
        if self._models.info.metrics[self._models.metrics[0]].whole is None:
            return self.paths.take(lacks & (self.paths.depths() == 0))
        is_gone = tree.parents < 0
        is_gone[tree.with_callers(nodes[self._new.is_known])] = False
        return self.paths.take(lacks & self._matters & (tree.with_callees(is_gone) & ~is_gone)[nodes])

    def following(self, keeps_absent: bool) -> Tracked:
        """The next night's baselines.

        A sum with an open regression stays one series. Any other is dealt out to its members by tonight's shares.
        """
        series, is_split = self._following, ~self.is_alone & np.isnan(self._following.size[self._container])
        own, heads = self._own[is_split], self._container[is_split]
        shares = series[heads].scaled(own.value, self._new.value[heads])
        series = series.put(is_split, replace(shares, forecast=own.forecast, formula=own.formula, orders=own.orders))
        is_recent = np.isfinite(series.past[:, -LASTING:]).any(axis=(1, 2))
        kept = np.flatnonzero(series.is_known & (is_split | ~self._is_member) & (is_recent | keeps_absent))
        return Tracked(self.paths.take(kept).pruned(), series.arranged(kept), self._runs)
