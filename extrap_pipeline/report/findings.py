"""What the analyses say about a report's models: regressions, verdicts, differences and wait states."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..analysis import requirements
from ..analysis.advice import new_points
from ..analysis.checking import verdicts
from ..analysis.checking.rules import Rule
from ..analysis.readings import TOLD_APART, Readings
from ..analysis.serial import serial_parts
from ..analysis.speedup import Speedups, speedup
from ..analysis.speedup_findings import losing_step
from ..compare import difference
from ..compare.policy import Criteria
from ..core.answer import Answer
from ..core.calltree.callpaths import CallPaths
from ..core.pmnf import Flag
from ..core.pmnf.text import formula_texts
from ..errors import ExtrapError
from ..modeling.stats.arrays import Mask
from ..profile import Indices
from ..program import loading
from ..program.prediction import as_points, forecast_at, predictions
from ..program.shares import total_of
from ..store.models import StoredModels, time_metric
from ..vocabulary import seconds_per
from .subject import Subject
from .trend import Renames, Trend, paths_of

MOST_ROWS = 300
"""That one section lists. Its counts and the badges in the call tree cover all."""
URGENT = ("mismatch", "worse", "wait state", "serial part")
"""The badges that call for action. The first screen shows no others."""
_LEAST_APART = 1.5  # two readings that differ by a smaller factor at the target leave no question
_AT_STAKE = 0.1  # of the program at the target, by which two readings must differ to be on the first screen


@dataclass(frozen=True)
class Section:
    """The rows of one analysis that deserve a word, the most pressing first. Their `badge` is that word."""

    paths: CallPaths
    table: pa.Table  # without the text of the call paths, which can be large
    facts: dict[str, Any]
    outside: int = 0  # further rows, which `--callpath` leaves out

    @property
    def counts(self) -> Counter[str]:
        """How many rows have each badge."""
        return Counter(self.table["badge"].to_pylist())

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """The rows that the page lists."""
        listed = self.paths.take(slice(MOST_ROWS)).text()
        return list(self.table.slice(0, MOST_ROWS).append_column("callpath", listed).to_pylist())

    def has(self, column: str, value: str) -> Mask:
        """Which rows have a value in a column."""
        return np.asarray(pc.equal(self.table[column], value))


@dataclass(frozen=True)
class ReportFindings:
    """A section is None if it was not asked for, or if the data cannot give it."""

    verdicts: Section | None
    differences: Section | None
    steps: Section | None  # doubtful last steps in the first metric
    serial: Section | None
    waiting: Section | None
    nightly: Section | None  # the gate's changes in all metrics and call paths, whatever the report is limited to
    scaling: Speedups | None  # of the first metric, for the report's target
    rules: dict[str, Rule]  # by their text, as the verdicts name them

    @property
    def sections(self) -> list[Section]:
        """Those that there are."""
        return [section for section in vars(self).values() if isinstance(section, Section)]

    @property
    def urgent(self) -> int:
        """How many findings call for action."""
        return sum(section.counts[badge] for section in self.sections for badge in URGENT)

    @property
    def regressions(self) -> Counter[str]:
        """How many call paths are worse than on the nights before, in each metric."""
        worse = self.nightly.table["metric"].filter(self.nightly.has("badge", "worse")) if self.nightly else None
        return Counter(worse.to_pylist() if worse else [])

    @property
    def named(self) -> list[str]:
        """The call paths that the page names in its findings."""
        losses = losing_step(self.scaling).losses if self.scaling else []
        rows = [row for section in self.sections for row in section.rows]
        others = [row[key] for row in rows for key in ("callpath", "was", "waiting") if row.get(key)]
        return others + [loss.callpath for loss in losses]

    def names_any_of(self, models: StoredModels) -> Mask:
        """Which models of one metric a report must keep, since they are listed here."""
        (metric,) = models.metrics
        rows = [row for section in self.sections for row in section.rows if row["metric"] == metric]
        return models.paths.positions(paths_of([row["callpath"] for row in rows])) >= 0

    def badges(self, models: StoredModels) -> Indices:
        """For each model of one metric, a bit for each of the `badge_names` that it has."""
        bits, names = np.zeros(len(models), np.int64), self.badge_names
        for section in self.sections:
            for badge in section.counts:
                paths = section.paths.take(section.has("metric", models.metrics[0]) & section.has("badge", badge))
                bits[models.paths.positions(paths) >= 0] |= 1 << names.index(badge)
        return bits

    @property
    def badge_names(self) -> list[str]:
        """The badges that occur."""
        return sorted({badge for section in self.sections for badge in section.counts})


def gather(
    subject: Subject,
    rules: Sequence[Rule],
    directions: Mapping[str, int],
    trend: Trend | None,
    checked: verdicts.Verdicts | None,
) -> ReportFindings:
    """Run the analyses on the report's metrics and call paths. The verdicts on the rules may be known already."""
    rules = [rule.scaled(subject.target) for rule in rules]
    if rules and checked is None:
        checked = _check(subject, rules)
    judged = None if checked is None else _badged(subject, checked, checked.columns["verdict"])
    models, names = _time_and_work(subject)
    parallel = _serial(subject, models.of_metric(names[0])), _waiting(subject, models, names)
    sections = judged, _differences(subject, directions), _steps(subject), *parallel, _nightly(trend)
    return ReportFindings(*sections, _scaling(subject), {str(rule): rule for rule in rules})


def _scaling(subject: Subject) -> Speedups | None:
    """None where `speedup` has no answer, as without a time or without evidence of the kind of scaling."""
    info, name = subject.info, subject.info.design.resource_parameter
    if name is None:
        return None
    at = {**subject.target, name: max(subject.target[name], info.largest[name])}
    try:
        answer = speedup(subject.models.of_metric(subject.metrics[0]), at)
    except ExtrapError:
        return None
    # A lone `n` or `x` under which the time rises may as well be a problem size, and nobody has asked for a speed-up.
    counts = info.design.is_named_as_resource(name) or answer.facts.scaling == "strong"
    return answer if counts and len(answer) > 1 else None


def _check(subject: Subject, rules: Sequence[Rule]) -> verdicts.Verdicts:
    narrowed = subject.models.metrics if subject.is_narrowed else []
    pairs = verdicts.rule_metrics(subject.info, rules, narrowed)
    return verdicts.check(subject.models, pairs, subject.globs)


def _differences(subject: Subject, directions: Mapping[str, int]) -> Section | None:
    """Its facts have the `renames` since the baseline."""
    if subject.baseline is None:
        return None
    shared = [name for name in subject.metrics if name in subject.baseline.info.metrics]
    criteria = Criteria(at=subject.target, directions=directions, metrics=shared if subject.is_narrowed else [])
    answer = difference.diff(subject.baseline, subject.models, criteria)
    rows, is_moved = answer.columns, np.asarray(pc.is_valid(answer.columns["was"]))
    badges = pc.if_else(pc.equal(rows["change"], "same"), pc.if_else(is_moved, "renamed", None), rows["change"])
    badges = pc.if_else(rows["listed"], pc.if_else(rows["undecided"], "undecided", badges), None)
    assert answer.paths is not None
    renames = Renames(paths_of(rows["was"].filter(is_moved)), answer.paths.take(is_moved))
    return _badged(subject, answer, badges, renames=renames)


def _steps(subject: Subject) -> Section | None:
    """Both readings of each doubtful last step, and the smallest run that tells them apart. Most is at stake first."""
    every, target = subject.models.of_metric(subject.metrics[0]), as_points(subject.target)
    if not (models := every.take(every.flags & Flag.DOUBTFUL_LAST_STEP != 0)):
        return None
    models = models.take(np.argsort(-forecast_at(models, target).upper[:, 0])[:MOST_ROWS])
    readings, names, total = Readings.of(models), models.info.parameters, total_of(every)
    points = np.vstack([new_points(models.info.design.points, target[0]), target])
    points = points[np.argsort(points.prod(axis=1), kind="stable")]
    settles, values = readings.told_apart(models, points) >= TOLD_APART, readings.at(points)
    first, (gentle, steep) = np.where(settles.any(axis=1), settles.argmax(axis=1), -1), readings.at(target)[..., 0]
    gaps = [readings.steep.growth(k)[0] - readings.gentle.growth(k)[0] for k in range(len(names))]
    texts = [formula_texts(one, names).to_pylist() for one in (readings.gentle, readings.steep)]
    columns = {
        "metric": models.column("metric").take(readings.rows),
        "badge": pa.repeat("two readings", len(first)),
        "along": np.take(names, np.argmax(gaps, axis=0)),
        "formulas": list(zip(*texts, strict=True)),
        "at_target": np.column_stack([gentle, steep]).tolist(),
        "run": [dict(zip(names, point, strict=True)) for point in points[first].tolist()],
        "at_run": values[:, np.arange(len(first)), first].T.tolist(),
        "settles": first >= 0,
        "matters": steep - gentle > _AT_STAKE * (predictions(total, target)[0] if total else gentle.max(initial=0)),
    }
    order = np.argsort(gentle - steep, kind="stable")
    order = order[(steep > _LEAST_APART * gentle)[order]]
    table = pa.table(columns).take(order)
    return _section(subject, models.paths.take(readings.rows[order]), table, {}) if len(order) else None


def _time_and_work(subject: Subject) -> tuple[StoredModels, list[str]]:
    """The models of the time and of the counts of work, even where the report does not show them, and their names."""
    models, metrics, shown = subject.models, subject.info.metrics, subject.metrics[0]
    time = shown if seconds_per(metrics[shown].unit) else time_metric(metrics)
    names = [time, *requirements.requirement_metrics(subject.info, time)]
    if not set(names) <= set(models.metrics):
        models = loading.load_models(models.store.path, names, subject.where, level=models.level)
    return models, names


def _serial(subject: Subject, time: StoredModels) -> Section | None:
    rows = [{**asdict(part), "metric": time.metrics[0], "badge": "serial part"} for part in serial_parts(time)]
    paths = paths_of([row.pop("callpath") for row in rows])
    return _section(subject, paths, pa.Table.from_pylist(rows), {}) if rows else None


def _waiting(subject: Subject, models: StoredModels, names: Sequence[str]) -> Section | None:
    if subject.along is None:
        return None
    answer = requirements.requirements(models, names, subject.target)
    waits = np.flatnonzero(answer.has("finding", "wait state"))
    widens = np.flatnonzero(answer.has("imbalance_grows", True))
    outgrows = np.flatnonzero(answer.has("finding", "outgrows work"))
    badges = np.repeat(["wait state", "imbalance", "outgrows work"], [len(waits), len(widens), len(outgrows)])
    found = answer.take(np.concatenate([waits, widens, outgrows]))
    return _badged(subject, found, pa.array(badges, pa.string()), metric=names[0], examined=len(answer))


def _nightly(trend: Trend | None) -> Section | None:
    if trend is None:
        return None
    is_tonight = np.asarray(pc.equal(trend.changes["night"], trend.nights[-1]))
    return Section(trend.paths.take(is_tonight), trend.changes.filter(is_tonight), {})


def _badged(subject: Subject, answer: Answer[Any, Any], badges: pa.Array, **more: object) -> Section:
    """The rows of an answer that have a badge, with its facts and perhaps `more`."""
    assert answer.paths is not None
    table, has_one = answer.columns.append_column("badge", badges), np.asarray(pc.is_valid(badges))
    return _section(subject, answer.paths.take(has_one), table.filter(has_one), {**asdict(answer.facts), **more})


def _section(subject: Subject, paths: CallPaths, table: pa.Table, facts: dict[str, Any]) -> Section:
    fits = subject.fits(paths)
    return Section(paths.take(fits), table.filter(fits), facts, int((~fits).sum()))
