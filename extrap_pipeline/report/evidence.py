"""The plot that proves a finding: the runs that it shows, and the line that they are held against."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..analysis.checking.rules import Rule
from ..analysis.listing import measured_values
from ..analysis.readings import runner_ups
from ..analysis.scaling_line import fullest_line
from ..core.pmnf.parsing import ParseError, Term, parse_order
from ..core.settings import Reduce, View
from ..core.text import number, point_text
from ..modeling.stats.student import mean_intervals
from ..profile import Floats
from ..program.prediction import as_points
from ..store.design import point_positions
from ..store.models import StoredModels
from .findings import ReportFindings
from .subject import Subject
from .trend import paths_of
from .wording import unit_of

_PAST_CROSSING = 2  # a plot of two curves that cross goes on to this multiple of the crossing
_STEPS = 24
_CLEAR_GAP = 1.2  # of the last run over the curve of a growth that it outgrows

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Evidence:
    """For the rows of some findings."""

    subject: Subject
    findings: ReportFindings

    def aim(self, row: Row) -> dict[str, Any]:
        """The settings of a finding's plot: its axis, the point where its line of runs ends, and the other night."""
        aim = {"against": row["last_good_night"]} if row.get("last_good_night") else {}
        if self.subject.along is None:
            return aim
        (axis, line), rule = self._line(row), self._rule(row)
        end = line[-1].tolist()
        if rule and rule.budget is not None:  # as in `check`, what its point leaves out is as in the largest run
            end = list(({**self.subject.info.largest, **rule.at} if rule.at else self.subject.target).values())
        elif row.get("run"):
            end[axis] = max(end[axis], row["run"][row["along"]])
        elif row.get("crosses_at"):
            end[axis] = max(end[axis], _PAST_CROSSING * row["crosses_at"])
        return aim | {"along": axis, "slice": end}

    def runs(self, row: Row) -> str:
        """The runs in a finding's plot, such as `p=27 to 343 at size=45`."""
        (axis, line), names = self._line(row), self.subject.info.parameters
        others = dict(zip(names, line[0], strict=True))
        span = f"{point_text({names[axis]: others.pop(names[axis])})} to {line[-1, axis]:.12g}"
        return f"{span} at {point_text(others)}" if others else span

    def references(self, models: StoredModels) -> Iterator[tuple[str, dict[str, Any]]]:
        """The call paths with findings among the models of one metric, each with a line for scripts/curves.js."""
        findings, (metric,) = self.findings, models.metrics
        sections = filter(None, [findings.verdicts, findings.steps, findings.serial, findings.waiting])
        rows = [row for section in sections for row in section.rows if row["metric"] == metric]
        found = paths_of([row["callpath"] for row in rows]).positions(models.paths)
        named, known = np.unique(found[found >= 0]), dict[str, tuple[Floats, Floats]]()

        def means(place: int, line: Floats, view: View) -> Floats:
            if str(view) not in known:
                known[str(view)] = measured_values(replace(models.take(named), info=replace(models.info, view=view)))
            points, values = known[str(view)]
            own = mean_intervals(values[named == place])[0]
            return np.asarray(np.append(own, np.nan)[point_positions(line, points)])

        for row, place in zip(rows, found.tolist(), strict=True):
            if place < 0 or not self.subject.along:
                continue
            if row["badge"] == "two readings":
                yield row["callpath"], self.aim(row) | self._other_reading(row, models.take(np.array([place])))
            elif reference := self._reference(row, partial(means, place)):
                yield row["callpath"], self.aim(row) | reference

    def _other_reading(self, row: Row, model: StoredModels) -> dict[str, Any]:
        """The formula that the forecast does not take, from the last but one run to the target."""
        (axis, line), names = self._line(row), model.info.parameters
        end = max(self.subject.target[names[axis]], line[-1, axis])
        ahead = line[-1, axis] + (end - line[-1, axis]) * np.geomspace(1e-3, 1, _STEPS)
        x = np.unique([*line[-2:, axis], *ahead, row["run"][names[axis]]])
        y = runner_ups(model)[1].evaluate(as_points(dict(zip(names, line[-1], strict=True)), names[axis], x))[0]
        return _drawn("expected", f"other reading, {model.column('runner_up')[0]}", x, y)

    def _reference(self, row: Row, means: Callable[[Floats, View], Floats]) -> dict[str, Any] | None:
        """`means` gives the call path's measurements at some points."""
        (axis, line), rule, info = self._line(row), self._rule(row), self.subject.info
        if rule and rule.budget is not None:
            point = dict(zip(info.parameters, self.aim(row)["slice"], strict=True))
            amount = f"{number(rule.budget, 6)} {unit_of(info, row['metric'])}".strip()
            ends = np.array([line[0, axis], point[info.parameters[axis]]])
            return _drawn("budget", f"budget of {amount} at {point_text(point)}", ends, np.full(2, rule.budget))
        if row["badge"] in ("imbalance", "serial part"):
            if info.view.reduce == "sum":  # a sum has no slowest location
                return None
            label = "mean of the locations" if info.view.reduce == "max" else "slowest location"
            reduce: Reduce = "wall-clock" if info.view.reduce == "max" else "max"
            view = replace(info.view, reduce=reduce, inclusive=info.view.inclusive or row.get("with_callees", False))
            return _drawn("compared", label, line[:, axis], means(line, view))
        label = f"expected {rule.expect}" if rule else f"as its work, O({row['work_growth']})"
        if not (terms := rule.orders(info.parameters)[0] if rule else self._order(row["work_growth"])):
            return None
        poly, log = max(term.get(info.parameters[axis], (0, 0)) for term in terms)
        with np.errstate(all="ignore"):
            shape = line[:, axis] ** poly * np.log2(line[:, axis]) ** log
        curve = _anchored(shape, means(line, info.view), row["badge"] not in ("match", "better"))
        return _drawn("expected", label, line[:, axis], curve)

    def _rule(self, row: Row) -> Rule | None:
        return self.findings.rules.get(row.get("rule", ""))

    def _line(self, row: Row) -> tuple[int, Floats]:
        """The axis that a row names, or else the scaled one, and the points (N, P) of the line with the most runs."""
        info, along = self.subject.info, self.subject.along
        assert along is not None
        if (rule := self._rule(row)) and rule.budget is None:
            judged, (excess, *_) = rule.judged or info.parameters, self._order(row["divergence"]) or [{}]
            names = [name for name in judged if excess.get(name, (0, 0)) > (0, 0)] or judged
            along = along if along in names else names[0]
        elif row["badge"] != "imbalance":
            along = row.get("along") or along
        axis, points = info.parameters.index(along), info.design.points
        is_on_line = np.delete(points == list(fullest_line(info, along, {}).values()), axis, axis=1).all(axis=1)
        return axis, np.unique(points[is_on_line], axis=0)

    def _order(self, text: str | None) -> list[Term]:
        try:
            return parse_order(text, self.subject.info.parameters) if text else []
        except ParseError:  # a parameter whose name a formula cannot spell
            return []


def _anchored(shape: Floats, means: Floats, is_outgrown: bool) -> Floats:
    """A curve that starts at the first run and rises in proportion to a shape.

    Where most of the first run is a constant, that curve can pass above runs that outgrow it. It then takes the slope
    of the first half of the runs.
    """
    if not len(usable := np.flatnonzero(np.isfinite(shape * means) & (shape * means != 0))):
        return np.full(len(shape), np.nan)
    first, middle, last = usable[[0, len(usable) // 2, -1]]
    slope, rise = means[first] / shape[first], shape - shape[first]
    if is_outgrown and rise[middle] > 0 and _CLEAR_GAP * slope * shape[last] > means[last]:
        slope = min(max((means[middle] - means[first]) / rise[middle], 0), slope)
    return np.asarray(means[first] + slope * rise)


def _drawn(kind: str, label: str, x: Floats, y: Floats) -> dict[str, Any]:
    return {"kind": kind, "label": label, "points": np.column_stack([x, y])[np.isfinite(y)].tolist()}
