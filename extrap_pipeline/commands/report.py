"""`report`: one HTML file that works offline."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..core.options import (
    BASELINE,
    TARGET,
    LevelOptions,
    Point,
    RuleOptions,
    SelectionOptions,
    StoreOptions,
    option,
)
from ..core.outputs import writing
from ..core.settings import PathLike
from ..core.terminal import paragraph
from ..errors import counted
from ..results import ReportResult
from .shared.destinations import OutputOptions
from .shared.printout import Printout
from .shared.query import DirectionOptions
from .shared.signature import takes
from .shared.stores import store_of

if TYPE_CHECKING:
    from ..analysis.checking.rules import Rule
    from ..analysis.checking.verdicts import Verdicts


class ReportOptions(StoreOptions, OutputOptions, SelectionOptions, RuleOptions, LevelOptions, DirectionOptions):
    out: PathLike = option("The HTML file to write.", "FILE", kw_only=False)
    at: Point = option(*TARGET, default=None)
    baseline: PathLike | None = option(*BASELINE, default=None)


def execute(options: ReportOptions, rules: Sequence[Rule] = (), checked: Verdicts | None = None) -> ReportResult:
    """`run` hands over the `rules` that it has read, and its verdicts on them."""
    from ..analysis.checking.rules import read_rules
    from ..program.direction import with_directions
    from ..program.loading import load_models
    from ..report.findings import gather
    from ..report.page import fitting_page
    from ..report.provenance import provenance
    from ..report.subject import subject_of
    from ..report.trend import trend_of
    from ..store.study import Study

    target = options.destination(options.out)
    rules = rules or read_rules(options.expect, options.expect_file)
    models = load_models(store_of(options), options.metric, options.where, level=options.level)
    models = with_directions(models, options.directions)
    subject = subject_of(models, options.at, options.callpath, options.where, options.baseline)
    study = Study.find(options.store)
    trend = trend_of(study, subject)
    findings = gather(subject, rules, options.directions, trend, checked)
    content, kept, left_out = fitting_page(subject, provenance(subject, study), findings, trend)
    with writing(target) as file:
        file.write_bytes(content)
    return ReportResult(target, len(content), subject.target, kept, left_out)


@takes(ReportOptions)
def report(options: ReportOptions) -> ReportResult:
    """Write the ranking, the call tree, plots and findings as one HTML file that needs no network.

    It opens at the target `at`, by default 16 times the largest run. `expect` and `expect_file` add the verdicts of
    `check`, and `baseline` the differences from another store. For a study it shows the trends of the last nights.
    """
    return execute(options)


def terminal(options: ReportOptions) -> Printout:
    """Write one HTML file with the ranking, call tree and plots.

    It opens in any browser, needs no network, and can be sent to a colleague.

    \b
    Examples:
      extrap-pipeline report --out report.html --at p=16384
      extrap-pipeline report --out report.html --baseline last-week --expect '*MPI_Allreduce=O(log p)'
    """
    result = execute(options)
    return Printout(
        [paragraph(f"Report: {result.path} ({counted(result.models, 'model')}, {result.size / 1e6:.1f} MB)")]
    )
