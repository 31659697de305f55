"""The functions that turn models into decisions. Numerical libraries are imported when one is called."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..config import DEFAULT_STORE, Names, Pairs, PathLike, parse_point
from ..errors import UsageError

if TYPE_CHECKING:
    import pandas as pd

    from ..store.models import ModelInfo, StoredModels
    from .answer import Answer
    from .checking.rules import Rule

__all__ = ["advise", "check", "diff", "filter", "history", "requirements"]

DEFAULT_RULES = "expectations.toml"
THRESHOLD = 5.0
"""In percent. A smaller change is `same`, however certain it is."""
SHORT = 10.0
"""In microseconds per call."""

log = logging.getLogger(__name__)


def check(
    expect: Names = None,
    *,
    store: PathLike = DEFAULT_STORE,
    expect_file: PathLike | None = None,
    metric: Names = None,
    callpath: Names = None,
    where: Pairs = None,
    at: Pairs = None,
    junit: PathLike | None = None,
    init: bool = False,
    force: bool = False,
) -> pd.DataFrame:
    """Hold models against rules such as `"*MPI_Allreduce=O(log p)"` or `"solve<=2.5 at p=4096"`.

    There is one row for each rule and each model that it fits, with the mismatches first. `attrs["counts"]` counts the
    verdicts. Without rules, those in `expectations.toml` are used. `init` writes that file, or `expect_file`, from
    today's models, and then checks it.
    """
    from ..store.outputs import check_output
    from .checking.rules import read_rules

    report = None if junit is None else check_output(junit, force)
    if not init:
        if not expect and expect_file is None and not Path(DEFAULT_RULES).exists():
            raise UsageError(
                "There is nothing to check against. Give a rule, as in --expect '*MPI_Allreduce=O(log p)', "
                f"or let `check --init` write {DEFAULT_RULES} from today's models."
            )
        rules = read_rules(expect, expect_file or (None if expect else DEFAULT_RULES))
        return verdicts(store, rules, report, metric, callpath, where, at).frame()
    if expect:
        raise UsageError("--init writes the rules itself. Leave --expect out, and name the file with --expect-file.")
    from .checking.starter import write_starter
    from .loading import load_models

    target = check_output(expect_file or DEFAULT_RULES, force, replace_own=False)
    rules = write_starter(target, load_models(store, metric, where, time=True).selected(callpath))
    answer = verdicts(store, rules, report, where=where)
    answer.facts["written"] = str(target)
    return answer.frame()


def verdicts(
    store: PathLike,
    rules: Sequence[Rule],
    junit: Path | None = None,
    metric: Names = None,
    callpath: Names = None,
    where: Pairs = None,
    at: Pairs = None,
) -> Answer:
    """`check` for rules that are parsed already, and a JUnit file that is known to be writable."""
    from .checking import verdicts as judging
    from .checking.junit import write_junit
    from .loading import load_models

    pairs = judging.rule_metrics(_info(store), rules, metric)
    models = load_models(store, [name for _, name in pairs], where)
    answer = judging.check(models, pairs, callpath, parse_point(at, "--at"))
    if junit:
        write_junit(junit, answer)
    return answer


def diff(
    old: PathLike,
    new: PathLike,
    *,
    metric: Names = None,
    callpath: Names = None,
    where: Pairs = None,
    at: Pairs = None,
    threshold: float = THRESHOLD,
    ignore: Names = None,
) -> pd.DataFrame:
    """Compare two stores. `change` is `worse`, `better`, `same`, `added` or `removed`, and `effect` its size at `at`.

    A change must stand out from the noise and reach `threshold` percent. `ignore` names parameters that may have one
    value in the old store and another in the new. `attrs["counts"]` counts the changes.
    """
    from .comparing import difference

    before, after = (_load_compared(store, metric, where) for store in (old, new))
    return difference.diff(before, after, metric, callpath, at, threshold, ignore).frame()


def history(
    stores: Iterable[PathLike],
    *,
    metric: Names = None,
    callpath: Names = None,
    where: Pairs = None,
    threshold: float = THRESHOLD,
    ignore: Names = None,
) -> pd.DataFrame:
    """Follow stores from oldest to newest. `store` and `night`, from 1, tell where a call path first changed."""
    from .comparing import history as following

    paths = [stores] if isinstance(stores, str | os.PathLike) else list(stores)
    if len(paths) < 2:
        raise UsageError("A history needs two stores or more, the oldest first, as in `history nightly/*`.")
    nights = [_load_compared(store, metric, where) for store in paths]
    return following.history(nights, metric, callpath, threshold, ignore).frame()


def requirements(
    *,
    store: PathLike = DEFAULT_STORE,
    metric: str | None = None,
    requirement: Names = None,
    callpath: Names = None,
    where: Pairs = None,
    at: Pairs = None,
    along: str | None = None,
) -> pd.DataFrame:
    """Set the growth of time beside that of visits, bytes and counters, or of the metrics in `requirement`.

    `wait_state` marks time that outgrows them all, and `imbalance_grows` a maximum that outgrows the mean.
    `attrs["requirements"]` lists the metrics used. Where it is empty, wait states cannot be told.
    """
    from ..store.models import default_metric
    from . import requirements as comparing
    from .loading import load_models
    from .targets import chosen_target

    info = _info(store)
    metric = metric or default_metric(info.metrics)
    if not (work := comparing.requirement_metrics(info, metric, requirement)):
        log.warning("Cannot tell wait states from work: there is no requirement metric, such as visits or bytes.")
    models = load_models(store, [metric, *work], where)
    point = chosen_target(models.info, at, along)
    return comparing.requirements(models, metric, requirement, callpath, point, along).frame()


def advise(
    at: Pairs = None,
    *,
    store: PathLike = DEFAULT_STORE,
    metric: str | None = None,
    callpath: Names = None,
    where: Pairs = None,
    budget: float | None = None,
) -> pd.DataFrame:
    """Possible next runs, the best for its cost first, with the repetitions that each measured point lacks.

    `narrowing` is the share by which one run would narrow the top call paths' predictions at `at`. Runs that cost more
    than `budget` core hours come last.
    """
    from . import advice
    from .loading import load_one_metric
    from .targets import chosen_target

    models = load_one_metric(store, metric, where)
    return advice.advise(models, chosen_target(models.info, at), callpath, budget).frame()


def filter(
    out: PathLike | None = None,
    *,
    store: PathLike = DEFAULT_STORE,
    metric: str | None = None,
    keep: Names = None,
    where: Pairs = None,
    at: Pairs = None,
    shorter_than: float = SHORT,
    force: bool = False,
) -> pd.DataFrame:
    """Decide for each region whether the next Score-P measurement should `exclude`, `keep` or `refine` it.

    The filter file is written to `out`, and is in `attrs["text"]`. `shorter_than` is in microseconds per call. The call
    paths that fit a pattern in `keep` are never excluded.
    """
    from ..store import outputs
    from . import scorep_filter
    from .loading import load_models
    from .targets import chosen_target

    target = None if out is None else outputs.check_output(out, force)
    names = scorep_filter.needed_metrics(_info(store), metric)
    models = load_models(store, names, where)
    answer = scorep_filter.decide(models, names, chosen_target(models.info, at), shorter_than, keep)
    if target:
        with outputs.writing(target) as file:
            file.write_text(answer.facts["text"], encoding="utf-8")
    return answer.frame()


def _info(store: PathLike) -> ModelInfo:
    from ..store import Store
    from ..store.models import read_info, read_models

    return read_info(Store.open(store)) or read_models(store).info  # which explains that there are no models


def _load_compared(store: PathLike, metric: Names, where: Pairs) -> StoredModels:
    """As `load_models`, with the store's name in an error about the selection."""
    from .loading import load_models

    try:
        return load_models(store, metric, where)
    except UsageError as error:
        raise UsageError(f"{store}: {error}") from None
