"""`run`: the whole pipeline in one call."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core import outputs
from ..core.options import (
    AT,
    BASELINE,
    JUNIT,
    MARKDOWN,
    TOP,
    LevelOptions,
    Point,
    RuleOptions,
    option,
)
from ..core.settings import PathLike, numbers_of
from ..core.terminal import paragraph
from ..errors import ExtrapError, UsageError, listing
from ..results import IngestResult, ModelResult, RunResult
from . import check, rank, report
from .check import verdict_lines
from .ingest import IngestOptions, ingest_lines
from .model import FittingOptions, model_lines, refit
from .rank import ranking_lines
from .shared import gate
from .shared.destinations import OutputOptions
from .shared.gate import GateOptions, gate_lines
from .shared.printout import FOUND, SKIPPED, UNUSABLE, FormatOptions, Printout, SettingsFileOptions
from .shared.signature import takes
from .shared.stores import store_of

if TYPE_CHECKING:
    from ..analysis.checking.rules import Rule
    from ..analysis.checking.verdicts import Verdicts
    from ..compare.gate import GateResult
    from ..store import Store


_OUTPUTS = ("summary", "junit", "markdown", "report")


class RunOptions(IngestOptions, FittingOptions, RuleOptions, GateOptions, OutputOptions, LevelOptions):
    at: Point = option(*AT, default=None)
    top: int | None = option(*TOP, default=10)
    junit: PathLike | None = option(*JUNIT, default=None)
    markdown: PathLike | None = option(*MARKDOWN, default=None)
    report: PathLike | None = option("Write the HTML report to this file.", "FILE", default=None)
    baseline: PathLike | None = option(*BASELINE, default=None)
    summary: PathLike | None = option("Write counts, findings and times to this JSON file.", "FILE", default=None)


def execute(options: RunOptions) -> RunResult:
    _check_before_work(options)
    rules = _rules(options)
    try:
        return _stages(options, rules)
    except ExtrapError as error:
        if options.compare is not None and not options.dry_run:
            _write_error(options, str(error))
        raise


def _stages(options: RunOptions, rules: list[Rule]) -> RunResult:
    seconds: dict[str, float] = {}
    ingested, modeled = _ingest_and_fit(options, seconds)
    if options.dry_run:
        return RunResult(ingested, seconds=seconds)
    options.check_destinations(*_OUTPUTS)  # only now is it known which files of an input folder are inputs
    is_named = options.compare in options.label
    options = replace(options, label=ingested.labels)  # the questions are about the newest part that was given
    with _timed(seconds, "rank"):
        asked = rank.RankOptions(options.at, store=options.store, label=options.label, **_directions(options))
        ranked = rank.execute(replace(asked, top=options.top, level=options.level))
    checked = changes = written = None
    if rules:
        with _timed(seconds, "check"):
            checked = check.verdicts(_check_options(options), rules)
    if options.compare is not None:
        with _timed(seconds, "compare"):
            changes = gate.compare(options, options.compare, ingested, options.at, is_named)
    _write_findings(options, ingested, checked, changes)
    if options.report is not None:
        with _timed(seconds, "report"):
            written = report.execute(_report_options(options, options.report), rules, checked).path
    verdicts = None if checked is None else checked.frame()
    result = RunResult(ingested, modeled, seconds, verdicts, written, ranked, checked, changes)
    if summary := options.destination(options.summary):
        _write_summary(summary, result)
    return result


def _ingest_and_fit(options: RunOptions, seconds: dict[str, float]) -> tuple[IngestResult, ModelResult | None]:
    """Bring the store up to date, or each part of a study that has new inputs. The models are those of the newest."""
    from ..core.workers import executor_for
    from ..ingest.routing import FollowUp, Ingestion
    from ..store.records import digest

    fitted: list[ModelResult] = []

    def fit(store: Store) -> None:
        with _timed(seconds, "model"):
            fitted.append(refit(store, options.view(numbers_of(options.where, store.parameters)), options, executor))

    names = ["where", *(declared.name for declared in FittingOptions.declared())]
    recipe = digest([repr(getattr(options, name)) for name in names])
    with executor_for(options.jobs, options.scheduler, _load_modeler) as executor, _timed(seconds, "ingest"):
        ingestion = Ingestion(options.ingest_settings(), executor, options.dry_run, FollowUp(fit, recipe))
        ingested = ingestion.into(options.store, options.inputs, options.label)
    seconds["ingest"] -= seconds.get("model", 0)
    return ingested, fitted[-1] if fitted else None


def _load_modeler() -> None:
    for module in "..program.storing", "scipy.special", "..analysis.ranking":
        import_module(module, __package__)


def _directions(options: RunOptions) -> dict[str, Any]:
    return {"higher_is_better": options.higher_is_better, "lower_is_better": options.lower_is_better}


def _check_options(options: RunOptions) -> check.CheckOptions:
    return check.CheckOptions(
        store=options.store, label=options.label, at=options.at, level=options.level, **_directions(options)
    )


def _report_options(options: RunOptions, out: PathLike) -> report.ReportOptions:
    return report.ReportOptions(
        out,
        store=options.store,
        label=options.label,
        at=options.at,
        baseline=options.baseline,
        level=options.level,
        force=options.force,
        **_directions(options),
    )


def _check_before_work(options: RunOptions) -> None:
    from ..store import Store

    options.ingest_settings()
    options.view()
    options.model_settings()
    if options.compare is not None or options.accept:
        gate.check_before_work(options, options.pattern)
    options.check_destinations(*_OUTPUTS)
    if options.baseline is not None:
        if options.report is None:
            raise UsageError("--baseline is shown in the report. Add --report FILE, or compare stores with `diff`.")
        Store.open(options.baseline)


def _rules(options: RunOptions) -> list[Rule]:
    if not options.expect and options.expect_file is None:
        for flag, path in ("--junit", options.junit), ("--markdown", options.markdown):
            if path is not None and options.compare is None:
                raise UsageError(f"{flag} writes verdicts and regressions. Add --expect, --expect-file or --compare.")
        return []
    from ..analysis.checking.rules import read_rules

    return [rule.scaled(options.at) for rule in read_rules(options.expect, options.expect_file)]


def _write_findings(
    options: RunOptions, ingested: IngestResult, checked: Verdicts | None, changes: GateResult | None
) -> None:
    if options.junit is None and options.markdown is None:
        return
    from ..export import junit, markdown
    from ..store import Store

    cases, sections = [], []
    if changes is not None:
        cases.append(junit.gate_cases(changes))
        sections.append(markdown.gate_section(changes))
    if checked is not None:
        cases.append(junit.verdict_cases(checked))
        sections.append(markdown.verdict_section(checked))
    if target := options.destination(options.junit):
        junit.write_junit(target, "check" if changes is None else "run", chain(*cases))
    if target := options.destination(options.markdown):
        warnings = Store.open(store_of(options)).warnings
        if ingested.skipped or warnings:
            sections.append(markdown.inputs_section(ingested.skipped, warnings))
        markdown.write_markdown(target, *sections)


def _write_error(options: RunOptions, error: str) -> None:
    """A CI server must not show the findings of the night before for a night that stopped early."""
    from ..export import junit, markdown

    with suppress(ExtrapError):
        if target := options.destination(options.junit):
            junit.write_junit(target, "run", [junit.judged_case([error])])
        if target := options.destination(options.markdown):
            markdown.write_markdown(target, markdown.error_section([error]))


def _write_summary(target: Path, result: RunResult) -> None:
    changes = result._changes
    content = {
        "about": outputs.mark_with_release(),
        "ingest": asdict(result.ingest),
        "model": result.model and asdict(result.model),
        "verdicts": None if result.verdicts is None else result.verdicts["verdict"].value_counts().to_dict(),
        "comparison": None if changes is None else {**asdict(changes.facts), "changes": changes.table.to_pylist()},
        "seconds": result.seconds,
    }
    outputs.write_text(target, json.dumps(content, indent=1) + "\n")


@contextmanager
def _timed(seconds: dict[str, float], stage: str) -> Iterator[None]:
    start, before = time.perf_counter(), seconds.setdefault(stage, 0)
    yield
    seconds[stage] = before + time.perf_counter() - start


@takes(RunOptions)
def run(options: RunOptions) -> RunResult:
    """`ingest`, then `model`, then the first `top` places of `rank`.

    With expectations it goes on to `check`, and with `report` it writes that file. `compare` holds the newest
    value of a label against those before it, and the result's `changes` lists what differs. A night that cannot be
    judged raises `UsageError`, after its files are written.
    """
    result = execute(options)
    if result._changes is not None and (problems := result._changes.facts.problems):
        worse = [row.callpath for row in result._changes.rows() if row.change == "worse"]
        found = f" These are worse: {listing(worse)}." if worse else ""
        raise UsageError(f"{' '.join(problems)}{found} Mend that, or start from this night with --accept.")
    return result


class RunFlags(RunOptions, SettingsFileOptions):
    top: int | None = option(*TOP, default=None)  # JSON and CSV have all rows unless it is given


def terminal(options: RunFlags, output: FormatOptions) -> Printout:
    """Ingest, model, and show the top of the ranking.

    Run it again when there are more profiles: only the new work is done.

    \b
    Examples:
      extrap-pipeline run scorep-runs/ --at p=4096 --report report.html
      extrap-pipeline run timings.csv --scaling strong
      extrap-pipeline run caliper-runs/ --param p=@jobsize
      extrap-pipeline run runs/ --store study --label night=2026-03-05 --compare night
      extrap-pipeline run --config nightly.toml
    """
    is_table = output.format == "table"
    result = execute(replace(options, top=RunOptions.top) if options.top is None and is_table else options)
    rows = [] if result._ranking is None else result._ranking
    return Printout(_lines(result), rows, _status(result), chain(_progress_lines(result), _closing_lines(result)))


def _status(result: RunResult) -> int:
    if result._changes is not None and result._changes.facts.problems:
        return UNUSABLE
    if result._verdicts is not None and result._verdicts.facts.counts["mismatch"]:
        return FOUND
    if result._changes is not None and result._changes.facts.counts["worse"]:
        return FOUND
    return SKIPPED if result.ingest.skipped else 0


def _progress_lines(result: RunResult) -> Iterator[str]:
    yield from ingest_lines(result.ingest)
    if result.model:
        yield from model_lines(result.model)


def _lines(result: RunResult) -> Iterator[str]:
    yield from _progress_lines(result)
    if answer := result._ranking:  # the rows behind `result.ranking`, which spare the import of pandas
        yield ""
        yield from ranking_lines(answer)
        if not answer.facts.at and (along := answer.facts.along):
            target = f"{along}={answer.facts.largest_run[along] * 16:.12g}"
            yield paragraph(f"To see what dominates at your target scale, add --at {target}, here or to `rank`.")
    yield from _closing_lines(result)


def _closing_lines(result: RunResult) -> Iterator[str]:
    if result._verdicts is not None:
        yield ""
        yield from verdict_lines(result._verdicts)
    if result._changes is not None:
        yield ""
        yield from gate_lines(result._changes)
    if result.report:
        yield ""
        yield paragraph(f"Report: {result.report}")
