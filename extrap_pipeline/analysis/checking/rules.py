"""Rules as users give them: on the command line, or in a TOML file."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...config import Names, PathLike, as_list, parse_point, to_number
from ...errors import UsageError, unknown_name
from ...pmnf.parsing import ParseError, Term, parse_order
from ...toml_file import read_toml

MOST_MEGABYTES = 16
MOST_RULES = 10_000
_KEYS = ("callpath", "except", "metric", "expect", "within", "budget", "at")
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

    @property
    def demand(self) -> str:
        """The rule without its pattern."""
        if self.budget is None:
            return f"={self.expect}" + f" within {self.within}" * bool(self.within)
        point = ",".join(f"{name}={value:.12g}" for name, value in self.at.items())
        return f"<={self.budget:.12g}" + f" at {point}" * bool(point)

    def __str__(self) -> str:
        return self.callpath + self.demand

    def orders(self, parameters: Sequence[str] | None = None) -> tuple[list[Term], Term | None]:
        """The expected terms, and the deviation limit if one is given."""
        text, start = str(self), len(self.callpath) + 1
        if self.origin:  # positions count within the file's own text
            expected = parse_order(self.expect, parameters)
            text, start = self.within, 0
        else:
            expected = parse_order(text, parameters, start, start + len(self.expect))
            start = len(text) - len(self.within)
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


def read_rules(expect: Names = None, expect_file: PathLike | Iterable[PathLike] | None = None) -> list[Rule]:
    """Parse rules and files of rules. An item of `expect` that ends in `.toml` is a file."""
    rules: list[Rule] = []
    for item in [expect] if isinstance(expect, os.PathLike) else as_list(expect):
        is_file = isinstance(item, os.PathLike) or item.lower().endswith(".toml")
        rules += read_file(Path(item)) if is_file else [parse_rule(str(item))]
    for file in [expect_file] if isinstance(expect_file, str | os.PathLike) else expect_file or ():
        rules += read_file(Path(file))
    return rules


def parse_rule(text: str) -> Rule:
    """Parse `GLOB=O(...)`, `GLOB=O(...) within LIMIT` or `GLOB<=NUMBER at NAME=VALUE`. GLOB may hold `=` too."""
    if order := re.match(r"(?s)(.*)=(\s*[OΘ]\s*\()", text):
        limit = re.compile(r"\bwithin\b").search(text, order.end())
        parse_order(text, None, order.start(2), limit.start() if limit else None)
        if limit:
            parse_order(text, None, limit.end())
        expect, within = text[order.start(2) : limit.start() if limit else None], text[limit.end() :] if limit else ""
        rule = Rule(order[1].strip(), expect.strip(), within.strip())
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
    content = read_toml(file, MOST_MEGABYTES, 'expect = "O(log p)"')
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
        rule = replace(rule, expect=_text(table, "expect").strip(), within=_text(table, "within").strip())
        rule.orders()
        return rule
    if "budget" not in table or table.keys() & {"expect", "within"}:
        raise UsageError("A rule has either `expect` and perhaps `within`, or `budget` and `at`.")
    if (amount := to_number(table["budget"])) is None:
        raise UsageError(f"budget takes a plain number in the metric's unit, but is {table['budget']!r}.")
    at = table.get("at")
    return replace(rule, budget=amount, at=parse_point(at if isinstance(at, dict) else _texts(table, "at"), "at"))


def _text(table: Mapping[str, Any], key: str) -> str:
    if not isinstance(value := table.get(key, ""), str):
        raise UsageError(f"{key} takes text in quotes, but is {value!r}.")
    return value


def _texts(table: Mapping[str, Any], key: str) -> list[str]:
    value = table.get(key, [])
    return [_text({key: item}, key) for item in (value if isinstance(value, list) else [value])]
