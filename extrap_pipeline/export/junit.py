"""Verdicts and changes as the JUnit XML that CI servers show."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree as xml

from ..analysis.checking.verdicts import Verdicts
from ..compare.difference import Differences, may_have_changed
from ..compare.gate import GateResult, NightChange
from ..core import outputs
from ..core.text import change, point_text, signed

Outcome = Literal["failure", "skipped", "passed"]
_NOT_IN_XML = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_OF_VERDICT: dict[str, Outcome] = {"mismatch": "failure", "inconclusive": "skipped"}


@dataclass(frozen=True)
class JUnitCase:
    """One test case."""

    suite: str
    name: str
    outcome: Outcome
    message: str
    detail: str = ""


def verdict_cases(verdicts: Verdicts) -> Iterator[JUnitCase]:
    """One suite per metric and one case per verdict. A mismatch is a failure, and an inconclusive case is skipped."""
    for row in verdicts.rows():
        found = f"divergence {row.divergence}" if row.prediction is None else f"predicted {row.prediction:.4g}"
        parts = [f"{row.verdict}: expected {row.expectation}", f"model {row.formula}", found, row.reason]
        outcome, message = _OF_VERDICT.get(row.verdict, "passed"), "; ".join(filter(None, parts))
        yield JUnitCase(row.metric, f"{row.callpath} {row.expectation}", outcome, message, f"Rule: {row.rule}")


def change_cases(answer: Differences | GateResult) -> Iterator[JUnitCase]:
    """One suite per metric and one case per change. A regression is a failure, and an undecided change is skipped.

    All that stayed the same in a metric is one case, which passes.
    """
    target = f" at {point_text(answer.facts.at)}" * bool(answer.facts.at)
    for row in answer.where(may_have_changed(answer)).rows():
        effect = f"{signed(row.effect)} {answer.facts.units.get(row.metric, '')}".strip()
        since = f" since {row.first_night}" if isinstance(row, NightChange) else ""
        message = f"{row.words}{since}: {change(row.ratio)} as measured, {effect}{target}"
        formulas = f"was {row.old_formula or 'absent'}; now {row.new_formula or 'absent'}"
        outcome: Outcome = "failure" if row.change == "worse" else "skipped" if row.words == "undecided" else "passed"
        detail = f"Labels: {row.part}" if isinstance(row, NightChange) else ""
        yield JUnitCase(row.metric, row.callpath, outcome, f"{message}; {formulas}", detail)
    for metric in answer.facts.units:
        yield JUnitCase(metric, "all other call paths", "passed", "no change was found")


def write_junit(target: Path, command: str, cases: Iterable[JUnitCase]) -> None:
    """Write the cases of a command, grouped by their suite."""
    suites, cases = defaultdict(list), list(cases)
    for case in cases:
        suites[case.suite].append(case)
    root = xml.Element("testsuites", {"name": f"extrap-pipeline {command}", **_counts(cases)})
    for name, own in suites.items():
        suite = xml.SubElement(root, "testsuite", {"name": _safe(name), **_counts(own)})
        for case in own:
            element = xml.SubElement(suite, "testcase", classname=_safe(name), name=_safe(case.name), time="0")
            message = _safe(case.message)
            if case.outcome == "passed":
                xml.SubElement(element, "system-out").text = message
            else:
                xml.SubElement(element, case.outcome, message=message).text = f"{message}\n{_safe(case.detail)}".strip()
    xml.indent(root)
    head = f'<?xml version="1.0" encoding="UTF-8"?>\n<!-- {outputs.MARK} -->\n'
    outputs.write_text(target, head + xml.tostring(root, encoding="unicode") + "\n")


def _counts(cases: Sequence[JUnitCase]) -> dict[str, str]:
    outcomes = Counter(case.outcome for case in cases)
    counts = {"tests": len(cases), "failures": outcomes["failure"], "skipped": outcomes["skipped"], "errors": 0}
    return {name: str(count) for name, count in counts.items()}


def _safe(text: str) -> str:
    return _NOT_IN_XML.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
