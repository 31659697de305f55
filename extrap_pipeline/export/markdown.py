"""Changes as Markdown, for a merge request or the summary of a CI job."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from ..analysis.checking.verdicts import Verdicts
from ..compare.difference import Differences
from ..compare.findings import ComparisonFacts, Finding, ProgramVerdict
from ..compare.gate import GateResult
from ..core import outputs
from ..core.answer import Answer
from ..core.short_names import short_paths
from ..core.text import change, number, point_text, printable, signed, with_unit
from ..errors import counted
from ..results import Skipped

MOST_ROWS = 50
"""Of one table. Servers refuse a comment or a summary that is too long."""
_PATH_ROOM = 120


def write_markdown(target: Path, *sections: Iterator[str]) -> None:
    """Write the lines of some sections."""
    text = "\n\n".join([f"<!-- {outputs.MARK} -->", *("\n".join(lines) for lines in sections)])
    outputs.write_text(target, text + "\n")


def gate_section(answer: GateResult) -> Iterator[str]:
    """The outcome of each night that was compared, and its changes."""
    facts = answer.facts
    if facts.problems:
        yield from error_section(facts.problems)
        yield ""
    if facts.counts["worse"] or not facts.problems:
        yield f"## {_outcome(facts.counts['worse'])}"
    for night in facts.compared:
        yield ""
        yield f"{_code(night.part)} {night.standing(_code)}"
        yield from _change_table(answer.where(answer.has("part", night.part)), night.program)


def error_section(problems: Sequence[str]) -> Iterator[str]:
    """Why a night cannot be judged."""
    yield "## Error: the night cannot be judged"
    yield from _table(["Cause"], [[_code(text)] for text in problems[:MOST_ROWS]], len(problems))


def diff_section(answer: Differences) -> Iterator[str]:
    """The outcome of a `diff`, and its changes."""
    facts, listed = answer.facts, answer.where(answer.has("listed", True))
    yield f"## {_outcome(facts.counts['worse'])}"
    yield ""
    same = f"{facts.counts['same'] - facts.undecided:,} of {len(answer):,} stay the same"
    yield f"{_code(facts.new)} against {_code(facts.old)}: {same}."
    yield from _change_table(listed.take(np.argsort(~listed.has("change", "worse"), kind="stable")), facts.program)


def verdict_section(answer: Verdicts) -> Iterator[str]:
    """How many expectations hold, and those that do not."""
    failed = answer.where(answer.has("verdict", "mismatch"))
    yield f"## {len(failed):,} of {counted(len(answer), 'check')} failed"
    rows = failed.rows(MOST_ROWS)
    cells = [
        [_code(path), _code(row.metric), _code(row.expectation), _code(row.formula), number(row.prediction)]
        for row, path in zip(rows, short_paths([row.callpath for row in rows], _PATH_ROOM), strict=True)
    ]
    yield from _table(["Call path", "Metric", "Expected", "Model", "Predicted"], cells, len(failed))


def inputs_section(skipped: Sequence[Skipped], warnings: Sequence[str]) -> Iterator[str]:
    """What was skipped or is missing, since a night without its largest runs proves less."""
    texts = [*warnings, *(f"Skipped {one.path}: {one.reason}" for one in skipped)]
    yield "## Warnings about the runs"
    yield from _table(["Warning"], [[_code(text)] for text in texts[:MOST_ROWS]], len(texts))


def _outcome(regressions: int) -> str:
    return counted(regressions, "performance regression") if regressions else "No performance regression"


def _change_table(listed: Answer[ComparisonFacts, Finding], program: Mapping[str, ProgramVerdict]) -> Iterator[str]:
    rows, at, units = listed.rows(MOST_ROWS), listed.facts.at, listed.facts.units
    paths, since = short_paths([row.callpath for row in rows], _PATH_ROOM), [row.first_night for row in rows]
    columns = {
        "Call path": list(map(_code, paths)),
        "Metric": [_code(with_unit(row.metric, units.get(row.metric, ""))) for row in rows],
        "Change": [f"**{row.words}**" if row.change == "worse" else row.words for row in rows],
        **({"Since": list(map(_code, since))} if any(since) else {}),
        "Measured": [change(row.ratio) for row in rows],
        f"Effect at {_code(point_text(at))}" if at else "Effect": [signed(row.effect) for row in rows],
        "Before": [_code(row.old_formula) for row in rows],
        "Now": [_code(row.new_formula) for row in rows],
    }
    if any(row.match for row in rows):
        columns["Match"] = [_code(row.match) for row in rows]
    yield from _table(list(columns), list(zip(*columns.values(), strict=True)), len(listed))
    for metric, verdict in program.items():
        yield ""
        yield verdict.sentence(_code(metric), f" at {_code(point_text(at))}" if at else "")


def _table(headers: Sequence[str], rows: Sequence[Sequence[str]], total: int) -> Iterator[str]:
    if rows:
        yield ""
        yield from (f"| {' | '.join(cells)} |" for cells in (headers, ["---"] * len(headers), *rows))
    if total > len(rows):
        yield ""
        yield f"{total - len(rows):,} more are left out."


def _code(text: str | None) -> str:
    """Text that stays text. A code span cannot hold a backtick, nor a bar inside a table, so those use HTML."""
    if not text:
        return "-"
    text = printable(text)
    if re.search("[`|]", text):
        return "<code>" + re.sub(r"[^\w ]|_", lambda found: f"&#{ord(found[0])};", text) + "</code>"
    return f"`{text}`"
