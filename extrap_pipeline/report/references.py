"""What each listed finding holds its call path against. `scripts/references.js` draws it into the plot."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, TypedDict

import numpy as np

from ..analysis.checking.rules import Rule
from ..analysis.listing import measured_values
from ..core.pmnf.parsing import ParseError, Term, parse_order
from ..modeling.stats.student import mean_intervals
from ..store.models import StoredModels
from .findings import ReportFindings, Section, paths_of
from .subject import Subject

_AHEAD = 2  # times the largest run. Up to that run, a reference curve is laid through the measurements.


class GrowthReference(TypedDict):
    """An order of growth: for each term and parameter, the exponents of the power and of the logarithm."""

    kind: Literal["expected"]
    label: str
    terms: list[list[tuple[float, float]]]
    axes: Sequence[int]  # the parameters that it speaks of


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
            yield row, _growth(f"expected {rule.expect}", rule.orders(parameters)[0], parameters, axes)
        else:
            yield row, {"kind": "budget", "budget": rule.budget, "at": _budget_point(subject, rule)}
    if findings.waiting:
        yield from _work(findings.waiting, parameters)
        yield from _imbalance(findings.waiting, subject.models)


def aim_of(subject: Subject, findings: ReportFindings, row: Mapping[str, Any]) -> dict[str, Any]:
    """The settings of the page under which the plot shows a finding: a budget's point, or the axis of a growth."""
    parameters, rule = subject.info.parameters, findings.rules.get(row.get("rule", ""))
    if rule and rule.budget is not None:
        return dict.fromkeys(("at", "slice"), _budget_point(subject, rule))
    if rule:
        judged = rule.judged or parameters
        excess = (_order(row["divergence"], parameters) or [{}])[0]
        names = [name for name in judged if excess.get(name, (0, 0)) > (0, 0)] or judged
    else:
        names = [row["along"]] if "along" in row else []
    if not names or subject.along in names:
        return {}
    at = {**subject.target, names[0]: max(subject.target[names[0]], _AHEAD * subject.info.largest[names[0]])}
    return {"axis": parameters.index(names[0]), "at": list(at.values())}


def _budget_point(subject: Subject, rule: Rule) -> list[float]:
    """Where a rule is judged. As in `check`, a parameter that its own point leaves out is that of the largest run."""
    point = {**subject.info.largest, **rule.at} if rule.at else subject.target
    return [point[name] for name in subject.info.parameters]


def _growth(label: str, terms: Sequence[Term], parameters: Sequence[str], axes: Sequence[int]) -> GrowthReference:
    exponents = [[term.get(name, (0.0, 0.0)) for name in parameters] for term in terms]
    return {"kind": "expected", "label": label, "terms": exponents, "axes": axes}


def _order(text: str | None, parameters: Sequence[str]) -> Sequence[Term]:
    try:
        return parse_order(text, parameters) if text else []
    except ParseError:  # a parameter whose name a formula cannot spell
        return []


def _work(waiting: Section, parameters: Sequence[str]) -> Iterator[tuple[Mapping[str, Any], Reference]]:
    for row in waiting.rows:
        if row["badge"] != "imbalance" and (terms := _order(row["work_growth"], parameters)):
            axes = [parameters.index(row["along"])]
            yield row, _growth(f"as its work, O({row['work_growth']})", terms, parameters, axes)


def _imbalance(waiting: Section, models: StoredModels) -> Iterator[tuple[Mapping[str, Any], Reference]]:
    """The slowest location beside the mean, or the mean beside the slowest. A sum has no such counterpart."""
    rows, view = [row for row in waiting.rows if row["imbalance_grows"]], models.info.view
    if not rows or view.reduce == "sum":
        return
    time = models.of_metric(rows[0]["metric"])
    time = time.take(paths_of([row["callpath"] for row in rows]).positions(time.paths))
    other = replace(view, reduce="mean" if view.reduce == "max" else "max")
    points, values = measured_values(replace(time, info=replace(time.info, view=other)))
    label = "mean of the locations" if other.reduce == "mean" else "slowest location"
    for row, means in zip(rows, mean_intervals(values)[0], strict=True):
        known = [{"at": at, "mean": mean} for at, mean in zip(points.tolist(), means, strict=True) if np.isfinite(mean)]
        yield row, {"kind": "compared", "label": label, "means": known}
