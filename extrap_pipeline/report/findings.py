"""What the analyses say about a report's models: regressions, verdicts, differences and wait states."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..analysis import requirements
from ..analysis.checking import verdicts
from ..analysis.checking.rules import Rule
from ..compare import difference
from ..compare.comparison import Criteria
from ..core.answer import Answer
from ..core.calltree.callpaths import CallPaths
from ..core.calltree.tree import TEXT
from ..modeling.stats.arrays import Mask
from ..program import loading
from ..store.models import time_metric
from ..vocabulary import seconds_per
from .scaling import ScalingPanel, scaling_of
from .subject import Subject
from .trend import Trend

MOST_ROWS = 300
"""That one section lists. Its counts and the badges in the call tree cover all."""
URGENT = ("mismatch", "worse", "wait state")
"""The badges that call for action. The first screen shows no others."""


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
    waiting: Section | None
    nightly: Section | None  # the gate's changes in all metrics and call paths, whatever the report is limited to
    scaling: ScalingPanel | None
    rules: dict[str, Rule]  # by their text, as the verdicts name them

    @property
    def sections(self) -> list[Section]:
        """Those that there are."""
        return [section for section in (self.nightly, self.verdicts, self.differences, self.waiting) if section]

    @property
    def urgent(self) -> int:
        """How many findings call for action."""
        return sum(section.counts[badge] for section in self.sections for badge in URGENT)

    @property
    def regressions(self) -> int:
        """How many call paths are worse than on the nights before, in any metric."""
        return len(self.nightly.paths.take(self.nightly.has("badge", "worse")).unique()) if self.nightly else 0

    @property
    def named(self) -> list[str]:
        """The call paths that the page names in its findings."""
        losses = self.scaling.losing.losses if self.scaling else []
        listed = [row["callpath"] for section in self.sections for row in section.rows]
        return listed + [loss.callpath for loss in losses]

    def is_listed(self, metric: str, paths: CallPaths) -> Mask:
        """Which call paths a report must keep, since they are listed here."""
        listed = [part.paths.take(np.flatnonzero(part.has("metric", metric)[:MOST_ROWS])) for part in self.sections]
        return np.asarray(np.any([np.zeros(len(paths), bool), *(paths.positions(own) >= 0 for own in listed)], axis=0))

    def badges(self, metric: str, paths: CallPaths) -> pa.Array:
        """The badges of each call path, joined by commas. Null where it has none."""
        marks = [pa.schema({"row": pa.int64(), "badge": pa.string()}).empty_table()]
        for section in self.sections:
            own = section.has("metric", metric)
            badges = section.table["badge"].filter(own).cast(pa.string())
            marks.append(pa.table({"row": section.paths.take(own).positions(paths), "badge": badges}))
        grouped = pa.concat_tables(marks).group_by("row", use_threads=False).aggregate([("badge", "distinct")])
        group = pc.index_in(pa.array(np.arange(len(paths))), grouped["row"].combine_chunks())
        return pc.binary_join(grouped["badge_distinct"].combine_chunks(), ",").take(group)


def paths_of(texts: Sequence[str]) -> CallPaths:
    """The call paths that some findings name."""
    return CallPaths.parse(pa.array(texts, TEXT))


def gather(
    subject: Subject, rules: Sequence[Rule], trend: Trend | None, checked: verdicts.Verdicts | None = None
) -> ReportFindings:
    """Run the analyses on the report's metrics and call paths. The verdicts on the rules may be known already."""
    rules = [rule.scaled(subject.target) for rule in rules]
    if rules and checked is None:
        checked = _check(subject, rules)
    judged = None if checked is None else _section(subject, checked, checked.columns["verdict"])
    sections = judged, _differences(subject), _waiting(subject), _nightly(trend)
    return ReportFindings(*sections, scaling_of(subject), {str(rule): rule for rule in rules})


def _check(subject: Subject, rules: Sequence[Rule]) -> verdicts.Verdicts:
    narrowed = subject.models.metrics if subject.is_narrowed else None
    pairs = verdicts.rule_metrics(subject.info, rules, narrowed)
    return verdicts.check(subject.models, pairs, subject.globs)


def _differences(subject: Subject) -> Section | None:
    if subject.baseline is None:
        return None
    shared = [name for name in subject.metrics if name in subject.baseline.info.metrics]
    narrowed = shared if subject.is_narrowed else []
    answer = difference.diff(subject.baseline, subject.models, Criteria(at=subject.target, metrics=narrowed))
    change = answer.columns["change"]
    changed = pc.if_else(pc.equal(change, "same"), None, change)
    return _section(subject, answer, pc.if_else(answer.columns["undecided"], "undecided", changed))


def _waiting(subject: Subject) -> Section | None:
    """Wait states are a matter of time, so that is examined even where the report does not show it."""
    if subject.along is None:
        return None
    models, metrics, shown = subject.models, subject.info.metrics, subject.metrics[0]
    time = shown if seconds_per(metrics[shown].unit) else time_metric(metrics)
    names = [time, *requirements.requirement_metrics(subject.info, time)]
    if not set(names) <= set(models.metrics):
        models = loading.load_models(models.store.path, names, subject.where)
    answer = requirements.requirements(models, names, subject.target)
    waits = np.flatnonzero(answer.has("finding", "wait state"))
    widens = np.flatnonzero(answer.has("imbalance_grows", True))
    outgrows = np.flatnonzero(answer.has("finding", "outgrows work"))
    badges = np.repeat(["wait state", "imbalance", "outgrows work"], [len(waits), len(widens), len(outgrows)])
    section = _section(subject, answer.take(np.concatenate([waits, widens, outgrows])), pa.array(badges, pa.string()))
    return replace(section, facts=section.facts | {"metric": time, "examined": len(answer)})


def _nightly(trend: Trend | None) -> Section | None:
    if trend is None:
        return None
    table = trend.tonight
    paths = CallPaths.parse(table["callpath"].combine_chunks())
    return Section(paths, table.drop_columns("callpath").append_column("badge", table["change"]), {})


def _section(subject: Subject, answer: Answer[Any, Any], badges: pa.Array) -> Section:
    marked = replace(answer, columns=answer.columns.append_column("badge", badges))
    marked = marked.where(np.asarray(pc.is_valid(badges)))
    assert marked.paths is not None
    fits = subject.fits(marked.paths)
    return Section(marked.paths.take(fits), marked.columns.filter(fits), asdict(answer.facts), int((~fits).sum()))
