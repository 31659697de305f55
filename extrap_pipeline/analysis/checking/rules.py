"""Rules as users give them: on the command line, or in a TOML file."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...core.pmnf.parsing import ParseError, Term, parse_order
from ...core.settings import PathLike, parse_point, to_number
from ...core.text import point_text
from ...core.text_files import parse_toml, read_text
from ...errors import UsageError, unknown_name

MOST_MEGABYTES = 16
MOST_RULES = 10_000
_KEYS = ("callpath", "except", "metric", "expect", "within", "in", "budget", "at")
_CLAUSE = re.compile(r"\b(within|in(?![^(]*\)))\b")  # an `in` inside parentheses is a parameter
_FORMS = "GLOB=O(log p) or GLOB<=2.5 at p=4096"


@dataclass(frozen=True)
class Rule:
    """What is expected of the call paths that fit a pattern: an order of growth, or a budget at a point."""

    callpath: str
    expect: str = ""  # such as `O(log p)`; empty for a budget
    within: str = ""  # the deviation limit; empty for the default
    budget: float | None = None
    at: Mapping[str, float] = field(default_factory=dict)
    metrics: Sequence[str] = ()
    exceptions: Sequence[str] = ()
    origin: str = ""  # such as `rules.toml, rule 3`
    judged: Sequence[str] = ()  # the parameters whose growth counts; empty for all

    @property
    def demand(self) -> str:
        """The rule without its pattern."""
        if self.budget is None:
            parts = {"=": self.expect, " in ": ", ".join(self.judged), " within ": self.within}
        else:
            parts = {"<=": f"{self.budget:.12g}", " at ": point_text(self.at).replace(", ", ",")}
        return "".join(word + text for word, text in parts.items() if text)

    def __str__(self) -> str:
        return self.callpath + self.demand

    def scaled(self, at: Mapping[str, float]) -> Rule:
        """This rule, at that point if it is a budget that names none."""
        return self if self.budget is None or self.at else replace(self, at=at)

    def orders(self, parameters: Sequence[str] | None = None) -> tuple[list[Term], Term | None]:
        """The expected terms, and the deviation limit if one is given."""
        text, start = str(self), len(self.callpath) + 1
        if self.origin:  # positions count within the file's own text
            expected = parse_order(self.expect, parameters)
            text, start = self.within, 0
        else:
            expected = parse_order(text, parameters, start, start + len(self.expect))
            start = len(text) - len(self.within)
        for name in self.judged:
            if parameters is not None and name not in parameters:
                raise unknown_name("modeled parameter", name, parameters)
        if self.judged and (free := sorted({name for term in expected for name in term} - {*self.judged})):
            raise UsageError(f"{self.expect} names {free[0]}, which the rule leaves free. List it after `in` too.")
        if not self.within:
            return expected, None
        limit, *others = parse_order(text, parameters, start)
        if others or any(powers < (0, 0) for powers in limit.values()):
            raise ParseError(text, start, "a deviation limit is one product that does not fall, such as p^(1/4) or 1.")
        return expected, limit

    def blamed(self, error: UsageError) -> UsageError:
        """The error, with the place of this rule before it."""
        if isinstance(error, ParseError) and not self.origin:
            return error
        return UsageError(f"{self.origin or f'Rule {str(self)[:200]!r}'}: {error}")


def read_rules(expect: Sequence[str], expect_file: PathLike | None) -> list[Rule]:
    """Parse rules and a file of rules. An item of `expect` that ends in `.toml` is a file too."""
    rules: list[Rule] = []
    for item in expect:
        rules += read_file(Path(item)) if item.lower().endswith(".toml") else [parse_rule(item)]
    return rules + read_file(Path(expect_file)) if expect_file else rules


def parse_rule(text: str) -> Rule:
    """Parse `GLOB=O(...) [in NAMES] [within LIMIT]` or `GLOB<=NUMBER at NAME=VALUE`. GLOB may hold `=` too."""
    if order := re.match(r"(?s)(.*)=(\s*[OΘ]\s*\()", text):
        starts = {found[1]: found.span() for found in _CLAUSE.finditer(text, order.end())}
        ends = sorted([*(start for start, _ in starts.values()), len(text)])
        spans = {word: (start, min(end for end in ends if end >= start)) for word, (_, start) in starts.items()}
        parse_order(text, None, order.start(2), ends[0])
        if "within" in spans:
            parse_order(text, None, *spans["within"])
        within, scope = (text[slice(*spans.get(word, (0, 0)))].strip() for word in ("within", "in"))
        if "in" in spans and not _names([scope]):
            raise ParseError(text, spans["in"][0], "`in` takes the parameters to judge, as in O(log p) in p.")
        rule = Rule(order[1].strip(), text[order.start(2) : ends[0]].strip(), within, judged=_names([scope]))
        rule.orders()
    elif budget := re.fullmatch(r"(?s)(.*)<=\s*([^\s@]*)\s*(@|at\b)?(.*)", text):
        if (amount := to_number(budget[2])) is None:
            raise ParseError(text, budget.start(2), "a budget is a plain number in the metric's unit, such as 2.5.")
        try:
            at = parse_point(budget[4] if budget[3] or budget[4] else None, "`at`")
        except UsageError as error:
            raise ParseError(text, budget.start(4), f"{error} A budget reads GLOB<=2.5 at p=4096.") from None
        rule = Rule(budget[1].strip(), budget=amount, at=at)
    else:
        raise ParseError(text, text.rfind("=") + 1 or len(text), f"a rule reads {_FORMS}.")
    if not rule.callpath:
        raise ParseError(text, 0, "the call path is missing. * stands for all.")
    return rule


def read_file(file: Path) -> list[Rule]:
    """The `[[rule]]` tables of a TOML file. A `metric` above them holds for all that name none."""
    content = parse_toml(read_text(file, MOST_MEGABYTES), file, 'expect = "O(log p)"')
    for key in content.keys() - {"rule", "metric"}:
        raise UsageError(f"{file}: {key} is not expected here. Start each rule with a line [[rule]].")
    tables = content.get("rule", [])
    tables = [tables] if isinstance(tables, dict) else tables
    if not (isinstance(tables, list) and tables and all(isinstance(table, dict) for table in tables)):
        raise UsageError(f"{file} holds no rules. Start each with a line [[rule]]; `check --init` writes an example.")
    if len(tables) > MOST_RULES:
        raise UsageError(f"{file} has more than the limit of {MOST_RULES:,} rules. Join some with * in a pattern.")
    rules = []
    for number, table in enumerate(tables, 1):
        blank = Rule("", origin=f"{file}, rule {number}")
        try:
            rules.append(_from_table(blank, {"metric": content.get("metric", []), **table}))
        except UsageError as error:
            raise blank.blamed(error) from None
    return rules


def _from_table(blank: Rule, table: Mapping[str, Any]) -> Rule:
    for key in table:
        if key not in _KEYS:
            raise unknown_name("key", key, _KEYS)
    if not _text(table, "callpath"):
        raise UsageError('It names no call path. Add a line such as callpath = "*MPI_Allreduce".')
    rule = replace(
        blank, callpath=table["callpath"], metrics=_texts(table, "metric"), exceptions=_texts(table, "except")
    )
    if "expect" in table and not table.keys() & {"budget", "at"}:
        expect, within = (_text(table, key).strip() for key in ("expect", "within"))
        rule = replace(rule, expect=expect, within=within, judged=_names(_texts(table, "in")))
        rule.orders()
        return rule
    if "budget" not in table or table.keys() & {"expect", "within", "in"}:
        raise UsageError("A rule has either `expect` and perhaps `within` and `in`, or `budget` and `at`.")
    if (amount := to_number(table["budget"])) is None:
        raise UsageError(f"budget takes a plain number in the metric's unit, but is {table['budget']!r}.")
    at = table.get("at")
    return replace(rule, budget=amount, at=parse_point(at if isinstance(at, dict) else _texts(table, "at"), "at"))


def _names(lists: Iterable[str]) -> list[str]:
    """The names in texts such as `p, n`."""
    return [name for text in lists for part in text.split(",") if (name := part.strip().strip("`"))]


def _text(table: Mapping[str, Any], key: str) -> str:
    if not isinstance(value := table.get(key, ""), str):
        raise UsageError(f"{key} takes text in quotes, but is {value!r}.")
    return value


def _texts(table: Mapping[str, Any], key: str) -> list[str]:
    value = table.get(key, [])
    return [_text({key: item}, key) for item in (value if isinstance(value, list) else [value])]
