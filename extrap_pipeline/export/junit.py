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
from ..compare.findings import ComparisonFacts, Finding
from ..compare.gate import GateResult
from ..core import outputs
from ..core.answer import Answer
from ..core.text import at_point, change, signed

Outcome = Literal["failure", "error", "skipped", "passed"]
_NOT_IN_XML = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_OF_VERDICT: dict[str, Outcome] = {
    "mismatch": "failure",
    "inconclusive": "skipped",
    "worse": "failure",
    "undecided": "skipped",
}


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


def change_cases(answer: Answer[ComparisonFacts, Finding], series: str = "") -> Iterator[JUnitCase]:
    """One suite per metric and one case per change. A regression is a failure, and an undecided change is skipped.

    All that stayed the same in a metric is one case, which passes. `series` tells the names from those of other parts.
    """
    suffix = f" [{series}]" if series else ""
    for row in answer.rows():
        effect = f"{signed(row.effect)} {answer.facts.units[row.metric]}".strip()
        since = f" since {row.first_night}" if row.first_night else ""
        message = f"{row.words}{since}: {change(row.ratio)} as measured, {effect}{at_point(answer.facts.at)}"
        yield JUnitCase(
            row.metric,
            row.callpath + suffix,
            _OF_VERDICT.get(row.words.split()[0], "passed"),
            f"{message}; {row.note()}",
        )
    for metric in answer.facts.units:
        yield JUnitCase(metric, "all other call paths" + suffix, "passed", "no change was found")


def gate_cases(answer: GateResult) -> Iterator[JUnitCase]:
    """The changes of each night that was compared, and whether it could be judged."""
    for night in answer.facts.compared:
        yield judged_case(night.problems, night.series)
        yield from change_cases(answer.where(answer.has("part", night.part)), night.series)


def judged_case(problems: Sequence[str], series: str = "") -> JUnitCase:
    """A night that cannot be judged is an error."""
    name = f"the night can be judged [{series}]" if series else "the night can be judged"
    return JUnitCase("gate", name, "error" if problems else "passed", " ".join(problems) or "it is complete")


def write_junit(target: Path, command: str, cases: Iterable[JUnitCase]) -> None:
    """Write the cases of a command, grouped by their suite."""
    suites, cases = defaultdict(list), list(cases)
    for case in cases:
        suites[case.suite].append(case)
    root = xml.Element("testsuites", {"name": f"extrap-pipeline {command}", **_counts(cases)})
    del root.attrib["skipped"]  # Jenkins allows it on a suite only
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
    counts = {
        "tests": len(cases),
        "failures": outcomes["failure"],
        "skipped": outcomes["skipped"],
        "errors": outcomes["error"],
    }
    return {name: str(count) for name, count in counts.items()}


def _safe(text: str) -> str:
    return _NOT_IN_XML.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
