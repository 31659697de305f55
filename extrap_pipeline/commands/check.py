"""`check`: models against expectations."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.options import AT, EXPECT, JUNIT, Point, RuleOptions, Texts, option
from ..core.settings import PathLike
from ..core.terminal import heading, paragraph, table
from ..core.text import interval, number, probability
from ..errors import UsageError, counted
from .shared.destinations import OutputOptions
from .shared.printout import (
    FOUND,
    Printout,
    TableOptions,
    left_out,
)
from .shared.query import DirectionOptions, SummingOptions
from .shared.signature import takes
from .shared.stores import store_of

if TYPE_CHECKING:
    import pandas as pd

    from ..analysis.checking.rules import Rule
    from ..analysis.checking.verdicts import Verdict, Verdicts

_ROWS = 20

DEFAULT_RULES = "expectations.toml"


class CheckOptions(RuleOptions, SummingOptions, DirectionOptions, OutputOptions):
    expect: Texts = option(*EXPECT, default=None, kw_only=False)
    metric: Texts = option("The metric to check. May be repeated.  [default: time]", "NAME", default=None)
    at: Point = option(*AT._replace(help="The scale of budgets that name none."), default=None)
    junit: PathLike | None = option(*JUNIT, default=None)
    init: bool = option("Write the file of rules from today's models.", default=False)


def execute(options: CheckOptions) -> Verdicts:
    from ..analysis.checking.rules import read_rules

    if options.init:
        return _initialize(options)
    if not options.expect and options.expect_file is None:
        if not Path(DEFAULT_RULES).exists():
            raise UsageError(
                "There is nothing to check against. Give a rule, as in --expect '*MPI_Allreduce=O(log p)', "
                f"or let `check --init` write {DEFAULT_RULES} from today's models."
            )
        options = replace(options, expect_file=DEFAULT_RULES)
    return verdicts(options, read_rules(options.expect, options.expect_file))


def verdicts(options: CheckOptions, rules: Sequence[Rule]) -> Verdicts:
    """Judge the models by rules that are parsed already."""
    from ..analysis.checking import verdicts as judging
    from ..export.junit import verdict_cases, write_junit
    from ..program import loading

    junit = options.destination(options.junit)
    store = store_of(options)
    pairs = judging.rule_metrics(loading.load_info(store), rules, options.metric)
    models = replace(options, store=store, label=None, metric=[name for _, name in pairs]).models()
    answer = judging.check(models, pairs, options.callpath, options.at, options.directions, options.by)
    if junit:
        write_junit(junit, "check", verdict_cases(answer))
    return answer


def _initialize(options: CheckOptions) -> Verdicts:
    from ..analysis.checking.starter import write_starter

    if options.expect:
        raise UsageError("--init writes the rules itself. Leave --expect out, and name the file with --expect-file.")
    options.destination(options.junit)
    target = replace(options, expect_file=None).destination(options.expect_file or DEFAULT_RULES, replace_own=False)
    rules = write_starter(target, options.rows(options.models(one_metric=not options.metric)))
    answer = verdicts(replace(options, expect_file=target), rules)
    return replace(answer, facts=replace(answer.facts, written=str(target)))


@takes(CheckOptions)
def check(options: CheckOptions) -> pd.DataFrame:
    """Hold models against rules such as `"*MPI_Allreduce=O(log p)"` or `"solve<=2.5 at p=4096"`.

    There is one row for each rule and each model that it fits, with the mismatches first. `attrs["counts"]` counts the
    verdicts. Without rules, those in `expectations.toml` are used. `init` writes that file, or `expect_file`, from
    today's models, and then checks it.
    """
    return execute(options).frame()


def terminal(options: CheckOptions, output: TableOptions) -> Printout:
    """Check models against expected growth or budgets.

    Without rules it reads expectations.toml. A mismatch gives exit status 1.

    The stored models are judged. Only an exponent that the modeler did not search, as in O(n^2.8074), makes it fit
    again with that exponent, and those fits are not stored.

    \b
    Examples:
      extrap-pipeline check --expect '*MPI_Allreduce=O(log p)'
      extrap-pipeline check --expect 'solve=O(n^3 / p) within log p' --expect 'solve<=60 at p=4096'
      extrap-pipeline check --expect '*MPI_Allreduce=O(log p) in p'
      extrap-pipeline check --by program --expect '*<=3600 at p=4096' --level 80
      extrap-pipeline check --init
      extrap-pipeline check --expect-file expectations.toml --junit scaling.xml
    """
    answer = execute(options)
    return Printout(verdict_lines(answer, output.top or _ROWS), answer, FOUND if answer.facts.counts["mismatch"] else 0)


def verdict_lines(answer: Verdicts, top: int = _ROWS) -> Iterator[str]:
    """The first verdicts, each with its model below it, and then the counts of all."""
    rows, facts = answer.rows(top), answer.facts
    several, counts = len(facts.units) > 1, facts.counts
    yield heading(f"{', '.join(facts.units)} against expectations ({facts.view})")
    columns = {
        "Call path": [row.callpath for row in rows],
        **({"Metric": [row.metric for row in rows]} if several else {}),
        "Expected": [_expected(row) for row in rows],
        "Verdict": [row.verdict for row in rows],
    }
    notes = [_note(row, facts.units[row.metric]) for row in rows]
    yield from table(list(columns), list(zip(*columns.values(), strict=True)), 0, notes)
    yield from left_out(len(rows), sum(counts.values()), "verdict")
    yield ""
    found = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items() if count)
    yield paragraph(f"{counted(sum(counts.values()), 'check')}: {found}.")
    if counts["inconclusive"]:
        yield paragraph("Inconclusive checks do not fail. `advise` says what to measure next.")
    if written := facts.written:
        yield paragraph(f"Wrote these rules to {written}. Edit them, and run `check --expect-file {written}`.")


def _expected(row: Verdict) -> str:
    return row.expectation.replace(" * ", " ")


def _note(row: Verdict, unit: str) -> str:
    parts = [row.formula]
    if row.budget is not None:
        predicted = f"{number(row.prediction)} {unit}".strip()
        parts.append(f"predicted {predicted} ({interval(row.lower, row.upper)})")
        parts.append(f"kept with a probability of {probability(row.probability)}")
    else:
        if row.r2 is not None:
            parts.append(f"R\u00b2 {row.r2:.3f}")
        if row.divergence != "1":
            parts.append(f"divergence {row.divergence}")
    return "; ".join(filter(None, [*parts, row.reason]))
