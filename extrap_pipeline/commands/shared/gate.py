"""`run --compare`: the newest night of a study against the nights before it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...core.options import ChangeOptions, StoreOptions, option
from ...core.terminal import heading, paragraph, table
from ...core.text import at_point, change, signed
from ...errors import UsageError, counted, unknown_name
from ...results import IngestResult

if TYPE_CHECKING:
    from ...compare.gate import GateResult

CHANGE_ROWS = 15
UNDECIDED_LEGEND = "An undecided change is large, but the noise could explain it. More repetitions would tell."


class GateOptions(StoreOptions, ChangeOptions):
    """The options of `run` that make it a gate."""

    compare: str | None = option(
        "Hold the newest value of this label against those before it. A regression gives exit status 1.",
        "NAME",
        default=None,
    )
    accept: bool = option("With --compare, make this night the new normal.", default=False)


def check_before_work(options: GateOptions, pattern: str | None) -> None:
    """Refuse a gate that the runs' labels cannot serve, before any run is stored without them."""
    from ...compare.significance import least_change
    from ...ingest.label_patterns import LabelPattern, has_labels

    least_change(options.threshold)
    names = [
        *options.label,
        *(LabelPattern(pattern).names if pattern and has_labels(pattern) else ()),
    ]
    if options.compare is None:
        raise UsageError(f"--accept needs the label of the nights. Add --compare {(*names, 'night')[0]}.")
    if not names:
        raise UsageError(
            f"--compare {options.compare} needs runs with that label. Add --label {options.compare}=VALUE, "
            f"or put {{{options.compare}:label}} into --pattern."
        )
    if options.compare not in names:
        raise unknown_name("label", options.compare, names)


def compare(options: GateOptions, label: str, ingested: IngestResult, at: dict[str, float]) -> GateResult:
    """Judge the newest night that was given, for each value of the other labels."""
    from ...compare import gate
    from ...store.study import Study

    study = Study.open_or_blank(options.store, list(ingested.labels))
    given = study.in_order([study.part(labels) for labels in ingested.parts or [ingested.labels]])
    newest = {tuple(value for name, value in part.labels.items() if name != label): part for part in given}
    settings = gate.GateSettings(label, at, options.threshold, options.ignore)
    return gate.compare([study.series(part, label) for part in newest.values()], settings, options.accept)


def formulas_note(old: str | None, new: str | None) -> str:
    """Both formulas, or the only one."""
    return f"was {old}; now {new}" if old and new else old or new or ""


def gate_lines(answer: GateResult) -> Iterator[str]:
    """The changes of each night that was compared, each with both formulas, and then the outcome."""
    facts = answer.facts
    for night in facts.compared:
        yield heading(f"{night.part} {night.standing()}")
        yield from _change_lines(answer.where(answer.has("part", night.part)))
    if facts.counts["undecided"]:
        yield paragraph(UNDECIDED_LEGEND)
    if worse := facts.counts["worse"]:
        yield paragraph(
            f"{counted(worse, 'regression')}. Each fails every night until it is fixed, or until "
            f"`run --compare {facts.label} --accept` makes it the new normal."
        )
    elif any(night.baseline for night in facts.compared) and not facts.counts["accepted"]:
        yield paragraph(f"No regression beyond the noise and of {facts.threshold:g}% or more.")


def _change_lines(answer: GateResult) -> Iterator[str]:
    facts, rows = answer.facts, answer.rows(CHANGE_ROWS)
    if not rows:
        return
    target = at_point(facts.at)
    columns = {
        "Call path": [row.callpath for row in rows],
        **({"Metric": [row.metric for row in rows]} if len(facts.units) > 1 else {}),
        "Change": [row.words for row in rows],
        "Since": [row.first_night for row in rows],
        ">Measured": [change(row.ratio) for row in rows],
        f">Effect{target}": [f"{signed(row.effect)} {facts.units.get(row.metric, '')}".strip() for row in rows],
    }
    notes = [formulas_note(row.old_formula, row.new_formula) for row in rows]
    yield from table(list(columns), list(zip(*columns.values(), strict=True)), 0, notes)
    if len(answer) > len(rows):
        yield paragraph(f"{len(answer) - len(rows):,} more changes are left out. --summary and --junit list all.")
    yield ""
