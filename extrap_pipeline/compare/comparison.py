"""One night against what is normal: the step that `history` takes for each store, and `diff` and the gate once."""

from __future__ import annotations

import logging
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from ..core.calltree.callpaths import CallPaths
from ..core.calltree.tree import inverse
from ..core.text import point_text
from ..errors import UsageError, listing
from ..profile import Floats
from ..program.direction import direction_of
from ..program.targets import default_target
from ..store.design import point_positions
from ..store.models import ModelInfo, StoredModels, time_metric
from . import alignment
from .alignment import Side
from .baseline import Tracked, observed_on
from .findings import PLAIN_CHANGES, SCHEMA, ComparisonFacts, ProgramVerdict, counts_of
from .moved_work import TreeMatch
from .noise import EXACT
from .policy import Criteria, Terms
from .significance import FALSE_ALARMS
from .tonight import Tonight

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Normal:
    """All that a comparison needs to know of the nights before."""

    title: str  # of the last of them
    info: ModelInfo  # its models, with the metrics of all
    nights: list[str]  # since the last accepted one
    names: list[str]  # of the parameters
    points: Floats
    target: dict[str, float]
    reach: dict[str, float]  # the largest value of each parameter that a complete night has
    metrics: dict[str, Tracked]

    @classmethod
    def of(cls, night: str, models: StoredModels, criteria: Criteria) -> Normal:
        """A first night."""
        info, names = models.info, models.info.parameters
        points, target = alignment.points_of(info, names), target_of(info, criteria.at)
        own = {name: models.of_metric(name) for name in alignment.judged_metrics(models, criteria.metrics)}
        tracked = {name: Tracked.of(one, observed_on(one, names, points), target) for name, one in own.items()}
        return cls(str(models.store.path), info, [night], names, points, target, _reach(info), tracked)

    def extended(self, info: ModelInfo, names: Sequence[str], target: dict[str, float]) -> Normal:
        """With the parameters and the points of another night too. Forecasts for another target are forgotten."""
        names = list(dict.fromkeys([*self.names, *names]))
        fixed = [self.info.design.fixed[name] for name in names[len(self.names) :]]
        own = np.c_[self.points, np.tile(fixed, (len(self.points), 1))]
        points = np.unique(np.vstack([own, alignment.points_of(info, names)]), axis=0) if names else own
        grid = point_positions(points, own), inverse(np.arange(len(self.names)), len(names))
        is_same = all(target.get(name, value) == value for name, value in self.target.items())
        metrics = {name: replace(one, series=one.series.on_grid(*grid, is_same)) for name, one in self.metrics.items()}
        return replace(self, names=names, points=points, target=target, metrics=metrics)


class Comparison:
    """The verdicts on one night. Stores that cannot be compared at all are refused with a `UsageError`."""

    def __init__(
        self, normal: Normal, night: str, models: StoredModels, criteria: Criteria, accept: bool = False
    ) -> None:
        models = alignment.as_suite_if(models, normal.info)
        self._sides = Side(normal.title, normal.info), Side.of(models)
        self._night, self.criteria, self._accept, info = night, criteria, accept, models.info
        names = alignment.common_parameters(*self._sides, criteria.ignore)
        own = {name: models.of_metric(name) for name in alignment.judged_metrics(models, criteria.metrics)}
        alignment.check_metrics(*self._sides, list(own))
        if (time := time_metric(normal.info.metrics)) in own and not info.metrics[time].has_data:
            own = {name: one for name, one in own.items() if name != time or not normal.info.metrics[time].has_data}
        if (point_positions(alignment.points_of(info, normal.names), normal.points) < 0).all():
            raise UsageError(
                f"{normal.title} and {models.store.path} have no runs at the same values of {listing(names)}. "
                "Measure some again, or compare them through their models with `diff`."
            )
        self.target = target_of(info, criteria.at)
        if not criteria.at and not accept:  # a night that lacks its largest runs keeps the target
            self.target = {name: max(value, normal.target.get(name, value)) for name, value in self.target.items()}
        self._old = old = normal.extended(info, names, self.target)
        observed = {name: observed_on(one, old.names, old.points) for name, one in own.items()}
        self._new = {name: Tracked.of(one, observed[name], self.target) for name, one in own.items()}
        shared = {name: (old.info.metrics[name], info.metrics[name]) for name in own if name in old.metrics}
        self.units = {name: b.unit or a.unit for name, (a, b) in shared.items() if a.has_data or b.has_data}
        pairs = _in_one_tree([(old.metrics[name], self._new[name]) for name in shared])
        tops = zip(old.names, old.points.max(axis=0), strict=True)
        unscaled = {name: self.target.get(name, 0) <= top for name, top in tops}
        self.metrics: dict[str, Tonight] = {}
        for name, (before, after) in zip(shared, pairs, strict=True):
            if not self.metrics:
                self._tree, self._match = after.paths.tree, TreeMatch.of(before, after, own[name], old.points)
            first = next(iter(self.metrics.values()), None)
            earlier = replace(observed[name], run_scatter=before.runs[0], run_dof=before.runs[1])
            direction, rate = direction_of(models, name, criteria.directions), FALSE_ALARMS / max(len(self.units), 1)
            terms = Terms(
                earlier, observed[name], [*old.nights, night], direction, rate, self.target, unscaled, accept, criteria
            )
            self.metrics[name] = Tonight(before, after, own[name], self._match, terms, first)

    @property
    def doubts(self) -> list[str]:
        """What the user must settle before there can be a verdict."""
        return [
            f"{name} has changed, but nothing tells whether that is better or worse. "
            f"Add --higher-is-better {shlex.quote(name)} or --lower-is-better {shlex.quote(name)}."
            for name, one in self.metrics.items()
            if not one.terms.direction and one.verdicts.is_found.any()
        ]

    @property
    def is_noisy(self) -> bool:
        """Whether any repetitions differ."""
        return any((tracked.series.scatter > EXACT).any() for tracked in self._new.values())

    def refuse_or_warn(self) -> None:
        """For a store that the user has chosen: stop where there can be no verdict, and warn of what is left out."""
        if self.doubts:
            raise UsageError(" ".join(self.doubts))
        old, new = self._sides
        if (time := time_metric(old.info.metrics)) not in self._new and not self.criteria.metrics:
            raise UsageError(f"{new.title} lacks the metric {time}. Measure it, or choose others with --metric.")
        alignment.warn_of_gaps(old, new, self.criteria.ignore)
        for gap in self.gaps():
            log.warning("%s is incomplete, so the gate would not judge it. %s", new.title, gap)

    def followed(self, paths: CallPaths) -> CallPaths:
        """What some old call paths are called tonight."""
        node = paths.positions(CallPaths(self._tree, np.arange(len(self._tree))))
        both = CallPaths.concat([paths, CallPaths(self._tree, self._match.image[node])])
        return both.take(np.arange(len(paths)) + (node >= 0) * len(paths))

    def findings(self) -> tuple[pa.Table, CallPaths]:
        """The rows of all metrics that have data, with the time first."""
        own = [self.metrics[name] for name in self.units]
        table = pa.concat_tables([SCHEMA.empty_table(), *(one.findings[0] for one in own)])
        return table, CallPaths.concat([one.paths.take(one.findings[1]) for one in own])

    @property
    def program(self) -> dict[str, ProgramVerdict]:
        """The verdict on the whole program, in each metric that has one."""
        return {name: verdict for name in self.units if (verdict := self.metrics[name].program)}

    def facts(self, table: pa.Table) -> ComparisonFacts:
        """Those of an answer with these rows."""
        info, counts = self._sides[1].info, counts_of(table, PLAIN_CHANGES)
        shared = str(info.view), self.units, info.largest, self.target
        return ComparisonFacts(*shared, self.criteria.threshold, counts, self.program)

    def gaps(self) -> Iterator[str]:
        """What the night lacks to be complete."""
        old, time = self._old, time_metric(self._old.info.metrics)
        for name, tracked in old.metrics.items():
            if name not in self._new and (name == time or np.isfinite(tracked.series.size).any()):
                yield f"It lacks the metric {name}."
        if time not in self.metrics:
            return
        tonight, series = self.metrics[time], self._new[time].series
        reach = dict(zip(old.names, old.points[(series.count > 0).any(axis=0)].max(axis=0), strict=True))
        if short := {name: value for name, value in old.reach.items() if reach[name] < value}:
            yield f"It lacks the runs of the largest scale, {point_text(short)}."
        elif len(absent := tonight.missing()):
            yield f"It lacks {listing(absent.text().to_pylist(), 5)}, or the largest runs of it."

    def following(self) -> Normal:
        """What is normal after this night."""
        old, info = self._old, self._sides[1].info
        kept = {} if self._accept else old.metrics
        keeps_absent = any(self.gaps()) and not self._accept
        metrics = {**kept, **self._new, **{name: one.following(keeps_absent) for name, one in self.metrics.items()}}
        described = (info if self._accept else old.info).metrics | {name: info.metrics[name] for name in self._new}
        # A larger scale is expected of each night once two in a row have had it.
        twice = {name: min(value, _reach(old.info).get(name, 0)) for name, value in _reach(info).items()}
        reach = {name: max(twice.get(name, 0), old.reach.get(name, 0)) for name in old.names}
        return replace(
            old,
            title=self._sides[1].title,
            info=replace(info, metrics=described),
            nights=[self._night] if self._accept else [*old.nights, self._night],
            reach=_reach(info) if self._accept else reach,
            metrics=metrics,
        )


def target_of(info: ModelInfo, at: Mapping[str, float]) -> dict[str, float]:
    """`--at`, as far as the models have its parameters."""
    return {name: at.get(name, value) for name, value in (info.largest if at else default_target(info)).items()}


def _reach(info: ModelInfo) -> dict[str, float]:
    return dict(zip(info.parameters, info.design.points.max(axis=0).tolist(), strict=True))


def _in_one_tree(pairs: Sequence[tuple[Tracked, Tracked]]) -> list[tuple[Tracked, Tracked]]:
    sides = [side for pair in pairs for side in pair]
    every = CallPaths.concat([side.paths for side in sides])
    nodes = np.split(every.nodes, np.cumsum([len(side.paths) for side in sides])[:-1])
    sides = [replace(side, paths=CallPaths(every.tree, own)) for side, own in zip(sides, nodes, strict=False)]
    return list(zip(sides[::2], sides[1::2], strict=True))
