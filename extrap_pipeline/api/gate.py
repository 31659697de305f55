"""`run --compare`: the newest night of a study against the nights before it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..core.options import ChangeOptions, StoreOptions, option
from ..core.settings import Pairs, parse_pairs, parse_point
from ..errors import UsageError, unknown_name
from ..results import IngestResult

if TYPE_CHECKING:
    from ..compare.gate import GateResult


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
    from ..compare.significance import least_change
    from ..ingest.label_patterns import LabelPattern, has_labels

    least_change(options.threshold)
    names = [
        *parse_pairs(options.label, "--label"),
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


def compare(options: GateOptions, label: str, ingested: IngestResult, at: Pairs) -> GateResult:
    """Judge the newest night that was given, for each value of the other labels."""
    from ..compare import gate
    from ..store.study import Study

    study = Study.open_or_blank(options.store, list(ingested.labels))
    given = study.in_order([study.part(labels) for labels in ingested.parts or [ingested.labels]])
    newest = {tuple(value for name, value in part.labels.items() if name != label): part for part in given}
    settings = gate.GateSettings(label, parse_point(at, "--at"), options.threshold, options.ignore)
    return gate.compare([study.series(part, label) for part in newest.values()], settings, options.accept)
