"""`run`: the whole pipeline in one call."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from ..api.run import RunOptions, execute
from ..core.options import TOP, option
from ..results import RunResult
from .check import verdict_lines
from .gate import gate_lines
from .ingest import ingest_lines
from .layout import paragraph
from .messages import tell
from .model import model_lines
from .output import FormatOptions, emit
from .rank import ranking_lines
from .settings_file import SettingsFileOptions
from .status_codes import FOUND, SKIPPED


class RunFlags(RunOptions, SettingsFileOptions):
    top: int | None = option(*TOP, default=None)  # JSON and CSV have all rows unless it is given


def run(options: RunFlags, output: FormatOptions) -> int:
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
    if not is_table:
        tell(_plain("\n".join([*_progress_lines(result), *_closing_lines(result)])))
    emit([] if result._ranking is None else result._ranking, output.format, _lines(result))
    if result._verdicts is not None and result._verdicts.facts.counts["mismatch"]:
        return FOUND
    if result._changes is not None and result._changes.facts.counts["worse"]:
        return FOUND
    return SKIPPED if result.ingest.skipped else 0


def _plain(text: str) -> str:
    return re.sub(r"\x1b\[\d+m", "", text)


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
