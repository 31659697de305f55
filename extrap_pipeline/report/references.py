"""What each listed finding holds its call path against. `scripts/references.js` draws it into the plot."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, TypedDict

import numpy as np

from ..analysis.checking.rules import Rule
from ..analysis.listing import measured_values
from ..analysis.scaling_line import fullest_line
from ..core.pmnf.parsing import ParseError, Term, parse_order
from ..core.text import point_text
from ..modeling.stats.student import mean_intervals
from ..profile import Floats
from ..store.models import StoredModels
from .findings import ReportFindings, Section, paths_of
from .subject import Subject

_PAST_CROSSING = 2  # a plot of two curves that cross goes on to this multiple of the crossing


class GrowthReference(TypedDict):
    """An order of growth: for each term and parameter, the exponents of the power and of the logarithm."""

    kind: Literal["expected"]
    label: str
    terms: list[list[tuple[float, float]]]
    axes: Sequence[int]  # the parameters that it speaks of
    isOutgrown: bool  # whether the finding is that the call path grows faster


class BudgetReference(TypedDict):
    """The most that a call path may cost at a point."""

    kind: Literal["budget"]
    budget: float
    at: list[float]


class MeasuredReference(TypedDict):
    """Other measurements of the same call path: the `mean` `at` each point that has it."""

    kind: Literal["compared"]
    label: str
    means: list[dict[str, Any]]


Reference = GrowthReference | BudgetReference | MeasuredReference


def references(subject: Subject, findings: ReportFindings) -> Iterator[tuple[Mapping[str, Any], Reference]]:
    """Each listed row that has a reference, with that reference."""
    parameters = subject.info.parameters
    for row in findings.verdicts.rows if findings.verdicts else ():
        rule = findings.rules[row["rule"]]
        if rule.budget is None:
            axes = [parameters.index(name) for name in rule.judged or parameters]
            terms, is_outgrown = rule.orders(parameters)[0], row["verdict"] not in ("match", "better")
            yield row, _growth(f"expected {rule.expect}", terms, parameters, axes, is_outgrown)
        else:
            yield row, {"kind": "budget", "budget": rule.budget, "at": _budget_point(subject, rule)}
    if findings.waiting:
        yield from _work(findings.waiting, parameters)
        yield from _imbalance(findings.waiting, subject.models)


def aim_of(subject: Subject, findings: ReportFindings, row: Mapping[str, Any]) -> dict[str, Any]:
    """The settings of the plot that shows a finding's evidence: its axis, its line of runs, and where it ends."""
    aim = {"against": row["last_good_night"]} if row.get("last_good_night") else {}
    if (along := _along(subject, findings, row)) is None:
        return aim
    axis, rule = subject.info.parameters.index(along), findings.rules.get(row.get("rule", ""))
    if rule and rule.budget is not None:
        return {"along": axis, "slice": _budget_point(subject, rule)}
    end = _runs_along(subject, along)[-1].tolist()
    end[axis] = max(end[axis], _PAST_CROSSING * (row.get("crosses_at") or -np.inf))
    return aim | {"along": axis, "slice": end}


def runs_of(subject: Subject, findings: ReportFindings, row: Mapping[str, Any]) -> str:
    """The runs in a finding's plot, such as `p=27 to 343 at size=45`."""
    along = _along(subject, findings, row)
    assert along is not None
    first, last = (
        dict(zip(subject.info.parameters, point, strict=True)) for point in _runs_along(subject, along)[[0, -1]]
    )
    span = f"{point_text({along: first[along]})} to {last.pop(along):.12g}"
    return f"{span} at {point_text(last)}" if last else span


def _along(subject: Subject, findings: ReportFindings, row: Mapping[str, Any]) -> str | None:
    """The parameter that a row names, or else the scaled one."""
    if (rule := findings.rules.get(row.get("rule", ""))) and rule.budget is None:
        judged = rule.judged or subject.info.parameters
        excess = (_order(row["divergence"], subject.info.parameters) or [{}])[0]
        names = [name for name in judged if excess.get(name, (0, 0)) > (0, 0)] or judged
        return subject.along if subject.along in names else next(iter(names), None)
    return subject.along if row["badge"] == "imbalance" else row.get("along") or subject.along


def _runs_along(subject: Subject, along: str) -> Floats:
    """(N, P) the points of the line with the most runs along a parameter, in rising order."""
    info, axis = subject.info, subject.info.parameters.index(along)
    line, points = list(fullest_line(info, along, {}).values()), info.design.points
    return np.unique(points[np.delete(points == line, axis, axis=1).all(axis=1)], axis=0)


def _budget_point(subject: Subject, rule: Rule) -> list[float]:
    """Where a rule is judged. As in `check`, a parameter that its own point leaves out is that of the largest run."""
    point = {**subject.info.largest, **rule.at} if rule.at else subject.target
    return [point[name] for name in subject.info.parameters]


def _growth(
    label: str, terms: Sequence[Term], parameters: Sequence[str], axes: Sequence[int], is_outgrown: bool
) -> GrowthReference:
    exponents = [[term.get(name, (0.0, 0.0)) for name in parameters] for term in terms]
    return {"kind": "expected", "label": label, "terms": exponents, "axes": axes, "isOutgrown": is_outgrown}


def _order(text: str | None, parameters: Sequence[str]) -> Sequence[Term]:
    try:
        return parse_order(text, parameters) if text else []
    except ParseError:  # a parameter whose name a formula cannot spell
        return []


def _work(waiting: Section, parameters: Sequence[str]) -> Iterator[tuple[Mapping[str, Any], Reference]]:
    for row in waiting.rows:
        if row["badge"] != "imbalance" and (terms := _order(row["work_growth"], parameters)):
            axes = [parameters.index(row["along"])]
            yield row, _growth(f"as its work, O({row['work_growth']})", terms, parameters, axes, is_outgrown=True)


def _imbalance(waiting: Section, models: StoredModels) -> Iterator[tuple[Mapping[str, Any], Reference]]:
    """The slowest location beside the mean, or the mean beside the slowest. A sum has no such counterpart."""
    rows, view = [row for row in waiting.rows if row["badge"] == "imbalance"], models.info.view
    if not rows or view.reduce == "sum" or waiting.facts["metric"] not in models.metrics:
        return
    time = models.of_metric(rows[0]["metric"])
    time = time.take(paths_of([row["callpath"] for row in rows]).positions(time.paths))
    other = replace(view, reduce="wall-clock" if view.reduce == "max" else "max")
    points, values = measured_values(replace(time, info=replace(time.info, view=other)))
    label = "mean of the locations" if other.reduce == "wall-clock" else "slowest location"
    for row, means in zip(rows, mean_intervals(values)[0], strict=True):
        known = [{"at": at, "mean": mean} for at, mean in zip(points.tolist(), means, strict=True) if np.isfinite(mean)]
        yield row, {"kind": "compared", "label": label, "means": known}
