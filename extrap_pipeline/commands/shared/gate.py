"""`run --compare`: the newest night of a study against the nights before it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...core.options import StoreOptions, option
from ...core.terminal import heading, paragraph
from ...errors import UsageError, counted, unknown_name
from ...results import IngestResult
from .comparing import CHANGE_ROWS, ChangeOptions, change_lines

if TYPE_CHECKING:
    from ...compare.gate import GateResult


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
    from ...ingest.label_patterns import LabelPattern, has_labels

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


def compare(
    options: GateOptions, label: str, ingested: IngestResult, at: dict[str, float], is_named: bool
) -> GateResult:
    """Judge the newest night that was given, for each value of the other labels."""
    from ...compare import gate
    from ...store.study import Study

    study = Study.open_or_blank(options.store, list(ingested.labels))
    given = study.in_order([study.part(labels) for labels in ingested.parts or [ingested.labels]])
    newest = {part.title_without(label): part for part in given}
    parts = study.in_order(list(newest.values()))
    return gate.compare(study, parts, label, options.criteria(at), options.accept, is_named)


def gate_lines(answer: GateResult) -> Iterator[str]:
    """The changes of each night that was compared, and then the outcome."""
    facts, accept = answer.facts, f"`run --compare {answer.facts.label} --accept`"
    for night in facts.compared:
        yield heading(f"{night.part} {night.standing()}")
        yield from map(paragraph, night.problems)
        if night.baseline:
            yield from change_lines(answer.where(answer.has("part", night.part)), night.program, CHANGE_ROWS)
    if worse := facts.counts["worse"]:
        yield paragraph(
            f"{counted(worse, 'regression')}. Each fails every night until it is fixed, or until {accept} makes it "
            "the new normal."
        )
    if facts.problems:
        yield paragraph(f"A night that cannot be judged fails until that is mended, or until {accept} starts from it.")
    elif any(night.baseline for night in facts.compared) and not worse and not facts.counts["accepted"]:
        yield paragraph(f"No regression beyond the noise and of {facts.threshold:g}% or more.")
