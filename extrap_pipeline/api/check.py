"""`check`: models against expectations."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.options import AT, EXPECT, JUNIT, RuleOptions, SelectionOptions, StoreOptions, option, parse_names
from ..core.settings import Names, Pairs, PathLike, parse_point
from ..errors import UsageError
from .destinations import OutputOptions
from .signature import takes
from .stores import store_of

if TYPE_CHECKING:
    import pandas as pd

    from ..analysis.checking.rules import Rule
    from ..analysis.checking.verdicts import Verdicts

DEFAULT_RULES = "expectations.toml"


class CheckOptions(RuleOptions, SelectionOptions, StoreOptions, OutputOptions):
    expect: Names = option(*EXPECT, default=None, kw_only=False)
    metric: Names = option("The metric to check. May be repeated.  [default: time]", "NAME", parse_names, default=None)
    at: Pairs = option(*AT._replace(help="The scale of budgets that name none."), default=None)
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
    models = loading.load_models(store, [name for _, name in pairs], options.where)
    answer = judging.check(models, pairs, options.callpath, parse_point(options.at, "--at"))
    if junit:
        write_junit(junit, "check", verdict_cases(answer))
    return answer


def _initialize(options: CheckOptions) -> Verdicts:
    from ..analysis.checking.starter import write_starter
    from ..program.loading import load_models

    if options.expect:
        raise UsageError("--init writes the rules itself. Leave --expect out, and name the file with --expect-file.")
    options.destination(options.junit)
    target = replace(options, expect_file=None).destination(options.expect_file or DEFAULT_RULES, replace_own=False)
    models = load_models(store_of(options), options.metric, options.where, time=True)
    rules = write_starter(target, models.selected(options.callpath))
    answer = verdicts(replace(options, expect_file=target, metric=None, callpath=None, at=None), rules)
    return replace(answer, facts=replace(answer.facts, written=str(target)))


@takes(CheckOptions)
def check(options: CheckOptions) -> pd.DataFrame:
    """Hold models against rules such as `"*MPI_Allreduce=O(log p)"` or `"solve<=2.5 at p=4096"`.

    There is one row for each rule and each model that it fits, with the mismatches first. `attrs["counts"]` counts the
    verdicts. Without rules, those in `expectations.toml` are used. `init` writes that file, or `expect_file`, from
    today's models, and then checks it.
    """
    return execute(options).frame()
