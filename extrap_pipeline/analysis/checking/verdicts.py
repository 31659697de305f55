"""Applying rules to a store's models."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...core.answer import Answer, Facts
from ...core.calltree.callpaths import CallPaths
from ...core.settings import Grouping
from ...core.text import point_text
from ...errors import UsageError, listing
from ...profile import Indices
from ...program.direction import with_directions
from ...program.prediction import REACH, target_point
from ...program.quality import with_quality
from ...program.sums import summed_by
from ...store.columns import finite
from ...store.folder import choose_metrics
from ...store.models import ModelInfo, StoredModels, default_metric
from .judging import REASONS, Judgement, judge_budget, judge_growth, with_expected_shapes
from .orders import VERDICTS, Expectation
from .rules import Rule

_Group = Sequence[tuple[int, Rule, Indices]]
"""Rules that demand the same, each with its number and the rows of its models."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CheckFacts(Facts):
    """How many rows have each verdict, and the file of rules if it was written just now."""

    counts: dict[str, int]
    written: str | None = None


@dataclass(frozen=True)
class Verdict:
    """One rule on one model."""

    callpath: str
    metric: str
    verdict: str
    divergence: str | None
    expectation: str
    formula: str
    r2: float | None
    prediction: float | None
    lower: float | None
    upper: float | None
    budget: float | None
    probability: float | None  # that the budget is kept
    rule: str
    reason: str | None


Verdicts = Answer[CheckFacts, Verdict]


def rule_metrics(info: ModelInfo, rules: Sequence[Rule], metric: Sequence[str] = ()) -> list[tuple[Rule, str]]:
    """Each rule with each metric that it is checked on: its own, or else those of `metric`, or else time."""
    chosen = choose_metrics(info.metrics, metric) if metric else []
    usual = chosen or ([] if all(rule.metrics for rule in rules) else [default_metric(info.metrics)])
    pairs = []
    for rule in rules:
        try:
            own = choose_metrics(info.metrics, rule.metrics) if rule.metrics else usual
        except UsageError as error:
            raise rule.blamed(error) from None
        pairs += [(rule, name) for name in own if name in (chosen or own)]
    if not pairs:
        raise UsageError(f"No rule is about {listing(chosen)}. Leave --metric out to check them all.")
    if empty := sorted({name for _, name in pairs if not info.metrics[name].has_data}):
        pairs = [(rule, name) for rule, name in pairs if name not in empty]
        if not pairs:
            raise UsageError(
                f"There is no data for {listing(empty)}: all values are 0. Measure it, or check another metric."
            )
        log.warning("There is no data for %s, so the rules about that are not checked.", listing(empty))
    return pairs


def check(
    models: StoredModels,
    rules: Sequence[tuple[Rule, str]],
    callpath: Sequence[str] = (),
    at: Mapping[str, float] | None = None,
    directions: Mapping[str, int] | None = None,
    by: Grouping = "callpath",
) -> Verdicts:
    """One row for each rule and each model that it fits, with the mismatches first.

    `rules` come from `rule_metrics`. `at` is the point of the budgets that name none.
    """
    models = with_directions(models, directions or {})
    by_metric: dict[str, list[tuple[int, Rule]]] = defaultdict(list)
    for number, (rule, name) in enumerate(rules):
        by_metric[name].append((number, rule.scaled(at or {})))
    selected = None
    if by != "callpath":
        models = models.selected(callpath)
    elif callpath:
        selected = models.selected(callpath).paths.unique()
    parts = [
        part
        for name in models.metrics
        for part in _apply(summed_by(models.of_metric(name), by), by_metric[name], selected)
    ]
    if not parts:
        raise UsageError("No rule is about the call paths that --callpath selects. Widen it, or leave it out.")
    table, paths = pa.concat_tables(rows for rows, _ in parts), CallPaths.concat([own for _, own in parts])
    verdict = np.asarray(pc.index_in(table["verdict"], pa.array(VERDICTS)))
    size = np.nan_to_num(np.abs(np.asarray(table["measured"], dtype=float)))
    order = np.lexsort((-size, np.asarray(table["number"]), verdict))
    counts = dict(zip(VERDICTS, np.bincount(verdict, minlength=len(VERDICTS)).tolist(), strict=True))
    units = {name: models.info.metrics[name].unit for name in by_metric}
    facts = CheckFacts(str(models.info.view), units, models.info.largest, counts)
    return Answer(table.drop_columns("number"), facts, Verdict, paths).take(order)


def _apply(
    models: StoredModels, rules: Sequence[tuple[int, Rule]], selected: CallPaths | None
) -> Iterator[tuple[pa.Table, CallPaths]]:
    """Rules of one metric that demand the same are judged in one batch."""
    allowed = np.full(len(models), True) if selected is None else models.paths.positions(selected) >= 0
    exact = CallPaths.parse(pa.array([rule.callpath for _, rule in rules], pa.string())).positions(models.paths)
    groups: dict[str, list[tuple[int, Rule, Indices]]] = defaultdict(list)
    for (number, rule), position in zip(rules, exact, strict=True):
        rows = _matches(models, rule, position)
        if len(rows := rows[allowed[rows]]):
            groups[rule.demand].append((number, rule, rows))
    for group in groups.values():
        rule, rows = group[0][1], np.concatenate([rows for *_, rows in group])
        try:
            judged, judgement = _judge(models.take(rows), rule)
        except UsageError as error:
            raise rule.blamed(error) from None
        yield _rows(judged, judgement, group), judged.paths


def _judge(models: StoredModels, rule: Rule) -> tuple[StoredModels, Judgement]:
    """The models that a rule was held against, and its verdicts."""
    info = models.info
    if rule.budget is None:
        expected = Expectation.of(*rule.orders(info.parameters), info.parameters, rule.judged)
        models = with_quality(with_expected_shapes(models, expected))
        return models, judge_growth(models, expected)
    if not rule.at and info.parameters:
        example = point_text({name: REACH * value for name, value in info.largest.items()})
        raise UsageError(f"A budget needs its scale. Add one such as `at {example}`, or give --at.")
    return models, judge_budget(models, rule.budget, target_point(info, rule.at))


def _matches(models: StoredModels, rule: Rule, exact: int) -> Indices:
    """A pattern that is a whole call path means that one alone, whatever `*` its C++ names hold."""
    try:
        rows = np.array([exact]) if exact >= 0 else np.flatnonzero(models.paths.select(rule.callpath))
        if rule.exceptions:
            rows = rows[~models.paths.select(rule.exceptions)[rows]]
        if not len(rows):
            raise UsageError("Its exceptions leave no call path. Narrow them.")
    except UsageError as error:
        raise rule.blamed(UsageError(f"It matches nothing in {models.metrics[0]}. {error}")) from None
    return rows


def _rows(models: StoredModels, judgement: Judgement, group: _Group) -> pa.Table:
    member, rule = np.repeat(np.arange(len(group)), [len(rows) for *_, rows in group]), group[0][1]
    nothing, forecast = pa.nulls(len(models), pa.float64()), judgement.forecast
    has_terms = models.formulas.coefficients.any(axis=1)
    columns = {
        "metric": models.column("metric"),
        "verdict": pa.array(VERDICTS).take(judgement.verdict),
        "divergence": judgement.divergence,
        "expectation": pa.repeat(rule.demand.removeprefix("="), len(models)),
        "formula": models.column("formula"),
        "r2": nothing if forecast else pc.if_else(has_terms, models.column("adjusted_r2"), nothing),
        "measured": models.column("measured"),
        "prediction": finite(forecast.prediction[:, 0]) if forecast else nothing,
        "lower": finite(forecast.lower[:, 0]) if forecast else nothing,
        "upper": finite(forecast.upper[:, 0]) if forecast else nothing,
        "budget": pa.repeat(pa.scalar(rule.budget, pa.float64()), len(models)),
        "probability": nothing if judgement.probability is None else finite(judgement.probability),
        "rule": pa.array([str(rule) for _, rule, _ in group]).take(member),
        "reason": pa.array(REASONS, pa.string()).take(judgement.reason),
        "number": np.array([number for number, *_ in group])[member],
    }
    return pa.table(columns)
