"""One metric tonight: its call paths in the sums that the match calls for, the whole program, and new work."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from ..analysis.ranking import NEGLIGIBLE
from ..core.calltree.callpaths import CallPaths
from ..core.calltree.tree import TEXT, inverse
from ..core.short_names import short_paths
from ..errors import listing
from ..modeling.stats.arrays import Mask
from ..profile import Floats, Indices
from ..program import sums, totals
from ..program.observations import Observed
from ..program.prediction import as_points, forecast_at
from ..store.columns import finite
from ..store.design import largest
from ..store.models import StoredModels
from ..store.records import RATIO
from ..vocabulary import WHOLE_PROGRAM, counts_calls
from .baseline import MOST_TERMS, Baseline, observed_on
from .findings import ACCEPTED, ADDED, BETTER, CHANGES, FIXED, REMOVED, SAME, SCHEMA, UNDECIDED, WORSE, ProgramVerdict
from .policy import LASTING, Terms, Verdicts, judge

_FEWEST_SAMPLES = 30  # in all runs together, for a call path to be more than stray ones
_LEAST_UNDECIDED = 0.02  # of the whole program
_LEAST_OF_NEW_WORK = 0.1  # of the largest new call path; smaller ones are only listed as added
_NAME_ROOM = 60
_GROWING_SHARE = 2.0  # times its share now, from which new work is judged by its forecast


@dataclass(frozen=True)
class Tracked:
    """The baselines of one metric. That of the whole program is blank where the call paths do not add up."""

    paths: CallPaths
    series: Baseline
    program: Baseline
    runs: list[float]  # `run_scatter` and `run_dof` of the last night

    @classmethod
    def of(cls, models: StoredModels, observed: Observed, target: Mapping[str, float]) -> Tracked:
        """One night."""
        series = Baseline.of(models, observed, target)
        program = series.arranged(np.array([-1]))
        if has_program(models):
            whole = sums.program_model(models)
            program = Baseline.of(whole, observed_on(whole, observed.names, observed.points), target)
        return cls(models.paths, series, program, [observed.run_scatter, observed.run_dof])

    def with_regressions(self, rows: Indices, findings: pa.Table) -> Tracked:
        """One night in which these series have the regressions of some findings."""
        own, size = self.series[rows], np.log(np.asarray(findings["ratio"].fill_null(1e9)))
        pattern = size[:, None]
        if "pattern" in findings.column_names:  # release 2 kept the ratio at each point
            kept = np.nan_to_num(findings["pattern"].to_pylist())
            pattern = kept if kept.shape == own.value.shape else pattern
        value = own.value / np.exp(pattern)
        texts = {name: findings[name].to_numpy() for name in ("kind", "first_night", "last_good_night")}
        opened = replace(own, value=value, excess=own.value - value, size=np.abs(size), **texts)
        opened.marks[:], opened.forecast[:] = 1, np.nan
        opened.is_sloped[:], opened.formula[:] = texts["kind"] == "growth", findings["old_formula"]
        return replace(self, series=self.series.put(rows, opened))


def has_program(models: StoredModels) -> bool:
    """Whether a metric's sum is a cost of the program. That of calls is not: outlining raises it for nothing."""
    is_suite = models.info.metrics[models.metrics[0]].whole is None
    return not is_suite and totals.adds_up(totals.whole_program(models)) and not counts_calls(models.metrics[0])


@dataclass(frozen=True)
class TreeMatch:
    """For each node of a tree that holds both nights: what it has become, and the sum that it is judged in."""

    image: Indices
    container: Indices
    is_reshaped: Mask  # it has gained or lost work, or with inclusive values a callee
    is_moved: Mask  # it has another name or another caller, and has not just followed its caller


class Tonight:
    """`old` and `new` have their call paths in the tree of the match. Rows are the call paths of either.

    A ratio is negligible where the `time` is.
    """

    def __init__(
        self, old: Tracked, new: Tracked, models: StoredModels, match: TreeMatch, terms: Terms, time: Tonight | None
    ) -> None:
        tree, images = new.paths.tree, match.image[old.paths.nodes]
        nodes = np.union1d(images, new.paths.nodes)
        metric = models.info.metrics[models.metrics[0]]
        is_summed = metric.combine == "max" or (has_program(models) and not models.info.view.inclusive)
        nodes = np.union1d(nodes, match.container[nodes]) if is_summed else nodes
        self.paths, self._models, self.terms, self._match = CallPaths(tree, nodes), models, terms, match
        self.old_row, self.new_row = inverse(images, len(tree))[nodes], inverse(new.paths.nodes, len(tree))[nodes]
        self._container = np.searchsorted(nodes, match.container[nodes]) if is_summed else np.arange(len(nodes))
        self._is_member = self._container != np.arange(len(nodes))
        self.is_alone = ~np.isin(self._container, self._container[self._is_member])
        origin = np.append(old.paths.nodes, -1)[self.old_row]
        renamed = np.flatnonzero((origin >= 0) & (origin != nodes))
        before, self._own = old.series.arranged(self.old_row), new.series.arranged(self.new_row)
        was = before.was.copy()
        was[renamed] = tree.text(origin[renamed]).to_numpy(zero_copy_only=False)
        combine = np.maximum if metric.combine == "max" else np.add
        self._old = replace(replace(before, was=was).summed(self._container, combine), was=was)
        self._new = self._own.summed(self._container, combine)
        self._least = terms.criteria.least_changes(self.paths)
        np.maximum.at(self._least, self._container, self._least.copy())
        self._top = self._largest_points()
        self._total = np.fmin(old.program.value[0], new.program.value[0])
        self._matters = self._matter(old.program, new.program)
        if time and metric.combine == RATIO:
            self._matters &= ~np.isin(nodes, time.paths.nodes[~time._matters])
        if not is_summed:  # a ratio, a count of calls or an inclusive value of other work than before starts afresh
            is_other = match.is_reshaped[nodes] & np.isnan(before.size) & before.is_known & self._new.is_known
            afresh = replace(before.scaled(_quotient(self._new.value, before.value)), forecast=self._new.forecast)
            self._old = replace(afresh.where(is_other, before), was=was)
        self.verdicts, self._about, self._following = judge(
            self._old, self._new, terms, self._least, self._matters & ~self._is_member
        )
        self._judge_program(old.program, new.program)
        self._runs = new.runs

    def _largest_points(self) -> tuple[Indices, Indices]:
        """The index of each series' value at the largest point that it has."""
        preference = np.arange(1.0, len(self.terms.new.points) + 1)
        preference[largest(self.terms.new.points)] *= len(preference) + 1
        known = np.where(self._new.is_known[:, None], np.isfinite(self._new.value), np.isfinite(self._old.value))
        return np.arange(len(known)), (known * preference).argmax(axis=1)

    def _matter(self, old: Baseline, new: Baseline) -> Mask:
        """The series that are not negligible both now and at the target. All ratios and alternatives matter."""
        now = np.fmax(np.abs(self._old.value), np.abs(self._new.value))
        far, metric = np.fmax(self._old.forecast[:, 1], self._new.forecast[:, 1]), self._models.metrics[0]
        total, far_total = self._total, np.fmin(old.forecast[0, 0], new.forecast[0, 0])
        if self._models.info.metrics[metric].combine == "max" or counts_calls(metric):
            total, far_total = np.fmax.reduce(now), np.fmax.reduce(far)
        is_negligible = (now[self._top] < NEGLIGIBLE * total[self._top[1]]) & ~(far >= NEGLIGIBLE * far_total)
        for glob in self.terms.criteria.callpaths:
            is_negligible &= ~self.paths.matching(glob)
        counted = np.nansum(now * self.terms.new.count.max(axis=0), axis=1)
        return np.asarray(~is_negligible & (counted >= _FEWEST_SAMPLES * self.terms.new.sample))

    def _judge_program(self, old: Baseline, new: Baseline) -> None:
        """A call path with a wider threshold of its own counts with its normal value."""
        least = self.terms.criteria.least_changes(CallPaths.parse(pa.array([WHOLE_PROGRAM])))
        is_counted = (self.paths.positions(totals.whole_program(self._models).paths) >= 0) & ~self._is_member
        is_free = is_counted & (self._least > least)
        value = new.value - np.nansum((self._new.value - self._old.value)[is_free], axis=0)
        new = replace(new, value=value, past=value[:, None])
        alone = [replace(side, run_scatter=0, run_dof=0) for side in (self.terms.old, self.terms.new)]
        verdict, about, following = judge(
            old, new, replace(self.terms, old=alone[0], new=alone[1]), least, new.is_known
        )
        if verdict.change[0] in (SAME, UNDECIDED):
            verdict.change[:] = UNDECIDED if self.terms.direction * np.log(verdict.ratio[0]) >= least[0] > 0 else SAME
        is_work = is_counted & (self._old.is_new | ~self._old.is_known) & ~is_free & self._matters
        self._following.is_blamed[:] = False
        is_cost = self.terms.direction > 0 and old.is_known[0] and not self._models.info.view.inclusive
        threshold = float(np.expm1(least[0]))
        is_blamed = is_cost and is_work.any() and self._blame_new_work(is_work, new, verdict.ratio[0] - 1, threshold)
        # The findings about its call paths may add up at the target, where the sum of all shows no change of growth.
        change, effect = self.verdicts.change[is_counted], self.verdicts.effect[is_counted]
        found = np.nansum(effect[np.isin(change, [WORSE, ACCEPTED, BETTER, REMOVED])])
        is_open = np.isin(change, [WORSE, ACCEPTED]).any()
        if is_blamed or (is_cost and is_open and found > threshold * old.forecast[0, 0]):
            verdict.change[:], verdict.effect[:] = ACCEPTED if self.terms.accept else WORSE, found
            if not self.terms.accept:
                following = replace(following, value=old.value, forecast=old.forecast)
        self.verdicts.change[self._old.is_blamed & np.isin(self.verdicts.change, [SAME, BETTER, REMOVED])] = FIXED
        self._program = verdict, about, new, following

    def _blame_new_work(self, is_work: Mask, program: Baseline, slowdown: float, threshold: float) -> bool:
        """New call paths are worse if together they make up the threshold.

        That may be now, in a program that is as much slower. Or it is at the target, as far as their interval supports
        it and other call paths have not saved as much.
        """
        target = {name: self.terms.target[name] for name in self._models.info.parameters}
        work = forecast_at(sums.program_model(self._models.take(self.new_row[is_work])), as_points(target))
        predicted = work.prediction.item()
        is_open = self._old.is_blamed.any()  # then it takes less to stay so
        supported, least = (predicted, threshold / 2) if is_open else (work.lower.item(), threshold)
        saved = max(-np.nansum(self.verdicts.effect[~is_work & ~self._is_member & self._old.is_known]), 0)
        rest = program.forecast[0, 0] - predicted + saved
        shares = np.nan_to_num(_quotient(self._new.value, self._total)[self._top]) * is_work
        is_growing = supported - saved > rest * max(threshold, _GROWING_SHARE * shares.sum())
        if not is_growing and (shares.sum() < threshold or slowdown < least):
            self._following.is_new[is_work] &= saved < predicted / 2  # otherwise that work has only moved there
            return False
        size = np.nan_to_num(self._new.forecast[:, 0]) * is_work if is_growing else shares
        blamed = (size >= _LEAST_OF_NEW_WORK * size.max()) & ~np.isin(self.verdicts.change, [WORSE, ACCEPTED])
        self.verdicts.change[blamed] = ACCEPTED if self.terms.accept else WORSE
        self.verdicts.ratio[blamed], self.verdicts.effect[blamed] = np.nan, self._new.forecast[blamed, 0]
        kind = np.where(blamed, "growth" if is_growing else "level", self._about.kind)
        absent = self._about.arranged(np.where(blamed, -1, np.arange(len(blamed))))
        self._about = replace(self._about, kind=kind, formula=absent.formula, forecast=absent.forecast)
        self._following.is_blamed[:] = blamed & (not self.terms.accept)
        return True

    @property
    def program(self) -> ProgramVerdict | None:
        """The verdict on the whole program, if there is one."""
        verdict, about, new, _ = self._program
        numbers = finite(
            np.array([verdict.ratio[0], verdict.effect[0], about.forecast[0, 0], new.forecast[0, 0]])
        ).to_pylist()
        return ProgramVerdict(CHANGES[verdict.change[0]], *numbers) if about.is_known[0] and new.is_known[0] else None

    @cached_property
    def findings(self) -> tuple[pa.Table, CallPaths, Indices]:
        """The rows in the order of their verdict and their effect, their call paths, and their positions in `paths`.

        The whole program has a row, at the position -1, where no call path accounts for its verdict.
        """
        alone = np.select([self.old_row < 0, self.new_row < 0], [ADDED, REMOVED], SAME)
        change, includes = np.where(self._is_member, alone, self.verdicts.change), self._includes()
        step = _quotient(np.abs(self._new.value - self._old.value), self._total)[self._top]
        change[(change == UNDECIDED) & (step < _LEAST_UNDECIDED) & ~self.verdicts.is_found] = SAME
        was_there = np.isfinite(self._old.past[:, -1]).any(axis=1)
        is_news = ((change != SAME) & (was_there | (change != REMOVED))) | self._match.is_moved[self.paths.nodes]
        is_news[self._container[self._is_member & self._matters]] = True
        listed = is_news & self._matters & ~self._is_member
        listed |= change <= FIXED
        effect = np.where(self._is_member, np.nan, self.verdicts.effect)
        ratio = np.where(self._is_member, np.nan, self.verdicts.ratio)
        table = self._table(
            replace(self.verdicts, change=change, effect=effect, ratio=ratio), self._about, self._new, includes, listed
        )
        rows, paths = np.arange(len(change)), self.paths
        verdict, about, new, _ = self._program
        if (own := verdict.change[0]) in (WORSE, ACCEPTED, FIXED, UNDECIDED) and not np.isin(
            [own, WORSE], change[listed]
        ).any():
            table = pa.concat_tables([table, self._table(verdict, about, new, pa.nulls(1, TEXT), np.ones(1, bool))])
            rows, paths = np.append(rows, -1), CallPaths.concat([paths, CallPaths.parse(pa.array([WHOLE_PROGRAM]))])
            change, effect, listed = np.append(change, own), np.append(effect, verdict.effect), np.append(listed, True)
        order = np.lexsort((-np.abs(effect), change, ~listed))
        return table.take(order), paths.take(order), rows[order]

    def _table(self, verdicts: Verdicts, old: Baseline, new: Baseline, includes: pa.Array, listed: Mask) -> pa.Table:
        numbers = {"ratio": verdicts.ratio, "effect": verdicts.effect, "p_value": old.p_value}
        numbers |= {"old_prediction": old.forecast[:, 0], "new_prediction": new.forecast[:, 0]}
        columns = {
            "metric": pa.repeat(self._models.metrics[0], len(listed)),
            "change": pa.array(CHANGES).take(verdicts.change),
            **{name: getattr(old, name) for name in ("kind", "along", "was", "first_night", "last_good_night")},
            **{name: finite(values) for name, values in numbers.items()},
            "old_formula": old.formula,
            "new_formula": new.formula,
            "includes": includes,
            "listed": listed,
        }
        return pa.table(columns, schema=SCHEMA)

    def _includes(self) -> pa.Array:
        """For each sum, the names of its largest other members."""
        members, names = np.flatnonzero(self._is_member), defaultdict(list)
        members = members[np.argsort(-np.fmax(self._old.value, self._new.value)[self._top][members], kind="stable")]
        regions = self.paths.take(members).regions().to_pylist()
        for head, name in zip(self._container[members], regions, strict=True):
            names[head].append(name)
        includes = np.full(len(self.paths), None)
        includes[list(names)] = [_listed_names(list(dict.fromkeys(own))) for own in names.values()]
        return pa.array(includes, TEXT)

    def missing(self) -> CallPaths:
        """The benchmarks of a suite that lack their largest runs tonight, or all. A whole call tree is one too."""
        last = self._old.value.shape[1] - 1 - np.isfinite(self._old.value)[:, ::-1].argmax(axis=1)
        lacks = self._old.is_known & np.isnan(self._new.value[np.arange(len(last)), last]) & ~self._is_member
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
        series, container = self._following, self._container
        is_split = ~self.is_alone & np.isnan(series.size[container])
        rows = np.flatnonzero(is_split)
        if len(rows):
            own = self._own[rows]
            whole = series[container[rows]].scaled(_quotient(own.value, self._new.value[container[rows]]))
            series = series.put(rows, replace(whole, forecast=own.forecast, formula=own.formula, orders=own.orders))
        is_kept = series.is_known & (is_split | ~self._is_member)
        if not keeps_absent:
            is_kept &= np.isfinite(series.past[:, -LASTING:]).any(axis=(1, 2))
        kept = np.flatnonzero(is_kept)
        return Tracked(self.paths.take(kept).pruned(), series.arranged(kept), self._program[3], self._runs)


def _listed_names(regions: list[str]) -> str:
    return listing([*short_paths(regions[:MOST_TERMS], _NAME_ROOM), *regions[MOST_TERMS:]], MOST_TERMS)


def _quotient(part: Floats, whole: Floats) -> Floats:
    return np.divide(part, whole, out=part * 0, where=whole != 0)
