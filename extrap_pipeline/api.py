"""The Python interface: one function per command, with the command's options as keyword arguments.

Numerical libraries are imported inside the functions, so that importing the package is quick.
"""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from .analysis.commands import advise as advise
from .analysis.commands import check as check
from .analysis.commands import diff as diff
from .analysis.commands import filter as filter
from .analysis.commands import history as history
from .analysis.commands import requirements as requirements
from .analysis.commands import verdicts
from .config import (
    DEFAULT_STORE,
    Exponents,
    Grouping,
    IngestSettings,
    Measure,
    Method,
    ModelSettings,
    Names,
    Pairs,
    PathLike,
    Reduce,
    Scaling,
    View,
    as_list,
    check_top,
    parse_pairs,
    parse_point,
)
from .errors import UsageError
from .export import export as export
from .report import plot as plot
from .report import report as report
from .results import IngestResult, ModelResult, RunResult, Status

if TYPE_CHECKING:
    import pandas as pd

    from .analysis.checking.rules import Rule
    from .execution import Executor
    from .store import Store

    Inputs = PathLike | pd.DataFrame | Iterable[PathLike | pd.DataFrame]


log = logging.getLogger(__name__)
_report = report  # `run` has an argument of that name


def run(
    inputs: Inputs,
    *,
    store: PathLike = DEFAULT_STORE,
    reader: str | None = None,
    pattern: str | None = None,
    param: Pairs = None,
    where: Pairs = None,
    column: Pairs = None,
    decimal: str | None = None,
    sheet: str | None = None,
    strict: bool = False,
    dry_run: bool = False,
    metric: Names = None,
    callpath: Names = None,
    reduce: Reduce | None = None,
    scaling: Scaling = "weak",
    inclusive: bool = False,
    processes: str | None = None,
    method: Method = "default",
    measure: Measure = "robust",
    max_terms: int = 2,
    poly_exponents: Exponents = None,
    log_exponents: Exponents = None,
    segments: bool = True,
    at: Pairs = None,
    top: int | None = 10,
    expect: Names = None,
    expect_file: PathLike | None = None,
    junit: PathLike | None = None,
    report: PathLike | None = None,
    baseline: PathLike | None = None,
    summary: PathLike | None = None,
    force: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> RunResult:
    """`ingest`, then `model`, then the first `top` places of `rank`.

    With expectations it goes on to `check`, and with `report` it writes that file.
    """
    from .analysis import loading, prediction, ranking
    from .analysis.summary import write_summary
    from .execution import executor_for
    from .ingest.update import opened, update
    from .store import Store
    from .store.outputs import check_output

    reading = IngestSettings.from_options(
        param, where, column, reader=reader, pattern=pattern, decimal=decimal, sheet=sheet, strict=strict
    )
    view = View.from_options(reduce, scaling, inclusive, None, processes)
    settings = ModelSettings.from_options(method, measure, max_terms, poly_exponents, log_exponents, segments)
    parse_point(at, "--at")
    check_top(top)
    summary_file, junit_file, _ = (
        None if out is None else check_output(out, force) for out in (summary, junit, report)
    )
    rules = _rules(expect, expect_file, junit)
    if baseline is not None:
        if report is None:
            raise UsageError("--baseline is shown in the report. Add --report FILE, or compare stores with `diff`.")
        Store.open(baseline)
    seconds: dict[str, float] = {}
    with executor_for(jobs, scheduler) as executor, opened(store, dry_run) as target:
        with _timed(seconds, "ingest"):
            ingested = update(target, _as_inputs(inputs), reading, executor, dry_run)
        if dry_run:
            return RunResult(ingested, seconds=seconds)
        sliced = {name: value for name, value in reading.where.items() if name in target.parameters}
        view = replace(view, where=parse_point(sliced, "--where"))
        with _timed(seconds, "model"):
            modeled = _fit(target, view, settings, metric, callpath, False, executor)
        with _timed(seconds, "rank"):
            models = loading.load_one_metric(store)
            ranked = ranking.rank(models, prediction.target_point(models.info, at) if at else None, top=top)
        checked = written = None
        if rules:
            with _timed(seconds, "check"):
                checked = verdicts(store, rules, junit_file, at=at).frame()
        if report is not None:
            with _timed(seconds, "report"):
                written = _report(
                    report, store=store, at=at, expect=expect, expect_file=expect_file, baseline=baseline, force=force
                ).path
    result = RunResult(ingested, modeled, seconds, checked, written, ranked)
    if summary_file:
        write_summary(summary_file, result)
    return result


def ingest(
    inputs: Inputs,
    *,
    store: PathLike = DEFAULT_STORE,
    reader: str | None = None,
    pattern: str | None = None,
    param: Pairs = None,
    where: Pairs = None,
    column: Pairs = None,
    decimal: str | None = None,
    sheet: str | None = None,
    strict: bool = False,
    dry_run: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> IngestResult:
    """Add profiles, tables, folders of them, or DataFrames to the store. What it has already is not read again."""
    from .execution import executor_for
    from .ingest.update import opened, update

    settings = IngestSettings.from_options(
        param, where, column, reader=reader, pattern=pattern, decimal=decimal, sheet=sheet, strict=strict
    )
    with executor_for(jobs, scheduler) as executor, opened(store, dry_run) as target:
        result = update(target, _as_inputs(inputs), settings, executor, dry_run)
    for name in settings.where.keys() & result.contents.parameters.keys():
        log.info("All values of the parameter %s are stored. Give --where to `model` to fit one of them.", name)
    return result


def model(
    *,
    store: PathLike = DEFAULT_STORE,
    metric: Names = None,
    callpath: Names = None,
    where: Pairs = None,
    reduce: Reduce | None = None,
    scaling: Scaling = "weak",
    inclusive: bool = False,
    processes: str | None = None,
    method: Method = "default",
    measure: Measure = "robust",
    max_terms: int = 2,
    poly_exponents: Exponents = None,
    log_exponents: Exponents = None,
    segments: bool = True,
    backtest: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> ModelResult:
    """Fit every call path and metric, unless the stored models come from the same data and settings.

    `backtest` also fits without the largest runs, and reports how well they are predicted.
    """
    from .execution import executor_for
    from .store import Store

    view = View.from_options(reduce, scaling, inclusive, where, processes)
    settings = ModelSettings.from_options(method, measure, max_terms, poly_exponents, log_exponents, segments)
    with executor_for(jobs, scheduler) as executor, Store.changing(store) as target:
        return _fit(target, view, settings, metric, callpath, backtest, executor)


def measurements(
    *,
    store: PathLike = DEFAULT_STORE,
    metric: Names = None,
    callpath: Names = None,
    where: Pairs = None,
    reduce: Reduce | None = None,
    scaling: Scaling = "weak",
    inclusive: bool = False,
    processes: str | None = None,
) -> pd.DataFrame:
    """One row per run, call path and metric."""
    from .analysis import listing
    from .store import Store

    view = View.from_options(reduce, scaling, inclusive, where, processes)
    return listing.measurements(Store.open(store), view, metric, callpath).frame()


def show(
    *,
    store: PathLike = DEFAULT_STORE,
    metric: Names = None,
    callpath: Names = None,
    where: Pairs = None,
    detail: bool = False,
) -> pd.DataFrame:
    """The models with their quality, in the order of the call tree. `detail` adds each point with its interval."""
    from .analysis import listing, loading

    return listing.show(loading.load_models(store, metric, where).selected(callpath), detail).frame()


def predict(
    at: Pairs, *, store: PathLike = DEFAULT_STORE, metric: Names = None, callpath: Names = None, where: Pairs = None
) -> pd.DataFrame:
    """The value of each call path and metric at a point such as `{"p": 4096}`, with a 95% interval."""
    from .analysis import loading, prediction

    if not parse_point(at, "--at"):
        raise UsageError("Say where to predict, as in --at p=4096.")
    models = loading.load_models(store, metric, where).selected(callpath)
    return prediction.predict(models, prediction.target_point(models.info, at)).frame()


def rank(
    at: Pairs = None,
    *,
    store: PathLike = DEFAULT_STORE,
    metric: Names = None,
    callpath: Names = None,
    where: Pairs = None,
    by: Grouping = "callpath",
    along: str | None = None,
    top: int | None = None,
) -> pd.DataFrame:
    """Call paths by their predicted value at a point or, without one, by their growth.

    `attrs` holds the whole program's `total`, today's `leader`, and under strong scaling the `fastest` scale.
    """
    from .analysis import loading, prediction, ranking

    check_top(top)
    models = loading.load_one_metric(store, metric, where)
    point = prediction.target_point(models.info, at) if at else None
    return ranking.rank(models, point, callpath, by, along, top).frame()


def remove(
    paths: PathLike | Iterable[PathLike] = (),
    *,
    store: PathLike = DEFAULT_STORE,
    where: Pairs = None,
    dry_run: bool = False,
) -> list[str]:
    """Take inputs out of the store, by path, pattern or `where`. Returns their paths. The inputs are not touched."""
    from .ingest import removal
    from .store import Store

    with nullcontext(Store.open(store)) if dry_run else Store.changing(store) as target:
        return removal.remove(target, _as_inputs(paths), parse_pairs(where, "--where"), dry_run)


def status(*, store: PathLike = DEFAULT_STORE, verify: bool = False) -> Status:
    """What the store holds and what was skipped. `verify` reads every file to find damage."""
    from .analysis.status import status as describe
    from .store import Store

    return describe(Store.open(store), verify)


def readers() -> pd.DataFrame:
    """The installed readers, each with its package, and with its `problem` if it cannot be used."""
    import pandas as pd

    from .plugins import installed

    rows = [(p.name, p.reader.description if p.reader else None, p.package, p.problem or None) for p in installed()]
    return pd.DataFrame(rows, columns=["name", "description", "package", "problem"])


def _as_inputs(inputs: Any) -> list[Any]:
    return [inputs] if isinstance(inputs, str | os.PathLike) or hasattr(inputs, "columns") else list(inputs)


def _rules(expect: Names, expect_file: PathLike | None, junit: PathLike | None) -> list[Rule]:
    if not expect and expect_file is None:
        if junit is not None:
            raise UsageError("--junit writes the verdicts on expectations. Add --expect or --expect-file.")
        return []
    from .analysis.checking.rules import read_rules

    return read_rules(expect, expect_file)


def _fit(
    store: Store, view: View, settings: ModelSettings, metric: Names, callpath: Names, test: bool, executor: Executor
) -> ModelResult:
    from .analysis.backtest import backtest
    from .fitting import fit_store

    info, refitted = fit_store(store, view, settings, as_list(metric), as_list(callpath), executor)
    for hint in info.hints:
        log.warning("%s", hint)
    counts = {name: metric.rows for name, metric in info.metrics.items()}
    scores = backtest(store, info, executor) if test else None
    return ModelResult(counts, info.parameters, str(view), refitted, info.hints, scores)


@contextmanager
def _timed(seconds: dict[str, float], stage: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[stage] = time.perf_counter() - start
