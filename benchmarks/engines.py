"""Each job on long rows by NumPy, by Arrow's engine and by DuckDB, on one thread and in a process of its own.

The program keeps code of its own only where both libraries lose by a quarter in time or by half in memory. Of the two
it takes Arrow, which it needs anyway and which is quicker at regrouping, the one job that each `model` has.
"""

from __future__ import annotations

import resource
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from extrap_pipeline.cli.startup import tune_process
from extrap_pipeline.store.columns import combined, grouped, joined, numbered, sorted_groups
from extrap_pipeline.store.records import digest

from .harness import Figure, timed

CALLPATHS, METRICS, POINTS, REPETITIONS = 30_000, 6, 5, 3
KEYS = ["metric", "callpath", "point", "repetition"]
TABLE_KEYS = ["metric", "name", "point", "repetition"]  # A table lists its call paths in an order of its own.
Arrays = list[Any]


def _rows() -> pa.Table:
    """2.7 million rows, run by run as a store or a table has them."""
    point, repetition, metric, callpath = np.indices((POINTS, REPETITIONS, METRICS, CALLPATHS), np.int32).reshape(4, -1)
    value = np.random.default_rng(0).integers(1000, size=len(point) // REPETITIONS).astype(float)
    value = value[(point * METRICS + metric) * CALLPATHS + callpath]  # repetitions agree, so their order is free
    name = np.random.default_rng(0).permutation(CALLPATHS).astype(np.int32)[callpath]
    return pa.table([metric, callpath, point, repetition, name, value], [*KEYS, "name", "value"])


def _numpy(rows: pa.Table, *names: str) -> Arrays:
    return [np.asarray(rows[name]) for name in names]


def _sql(query: str, rows: pa.Table) -> pa.Table:
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.register("rows", rows)
        return connection.sql(query).to_arrow_table()


def _cells(rows: pa.Table) -> pa.Table:
    metric, callpath, point = _numpy(rows, *KEYS[:3])
    return pa.table({"cell": (metric * np.int64(CALLPATHS) + callpath) * POINTS + point, "value": rows["value"]})


def _numpy_merge(rows: pa.Table) -> Arrays:
    cell, value = _numpy(_cells(rows), "cell", "value")
    order = np.argsort(cell, kind="stable")
    return [cell[order], value[order]]


def _numpy_totals(rows: pa.Table) -> Arrays:
    metric, point, value = _numpy(rows, "metric", "point", "value")
    return [np.bincount(metric * POINTS + point, value)]


def _arrow_totals(rows: pa.Table) -> Arrays:
    sums = grouped(rows, ["metric", "point"], [("value", "sum")])
    return [sums.sort_by([("metric", "ascending"), ("point", "ascending")])["value_sum"]]


def _arrow_group(rows: pa.Table) -> Arrays:
    members = pa.table({"callpath": np.arange(0, CALLPATHS, 2, dtype=np.int32)})
    sums = grouped(joined(rows, members, ["callpath"]), ["metric", "point", "repetition"], [("value", "sum")])
    return [sums["value_sum"].sort()]


def _duckdb_group(rows: pa.Table) -> Arrays:
    members = f"(select range as callpath from range(0, {CALLPATHS}, 2))"
    query = f"select sum(value) from rows join {members} using (callpath) group by metric, point, repetition order by 1"
    return list(_sql(query, rows).columns)


def _arrow_numbers(rows: pa.Table) -> Arrays:
    codes = pa.array(combined(*_numpy(rows, "callpath", "point"))).dictionary_encode()
    return [pc.subtract(pc.rank(codes.dictionary), 1).take(codes.indices)]


JOBS: dict[str, dict[str, Callable[[pa.Table], Arrays]]] = {
    "Regrouping runs by series": {
        "Arrow": lambda rows: _cells(rows).sort_by("cell"),
        "DuckDB": lambda rows: _sql("select * from rows order by cell", _cells(rows)),
        "NumPy": _numpy_merge,
    },
    "Joining and summing a group": {"Arrow": _arrow_group, "DuckDB": _duckdb_group},
    "The total of each metric and point": {
        "NumPy": _numpy_totals,
        "Arrow": _arrow_totals,
        "DuckDB": lambda rows: _sql("select sum(value) from rows group by metric, point order by metric, point", rows),
    },
    "Sorting a table's rows": {
        "NumPy": lambda rows: [np.asarray(rows["value"])[sorted_groups(combined(*_numpy(rows, *TABLE_KEYS)))[0]]],
        "Arrow": lambda rows: [rows["value"].take(pc.sort_indices(pa.array(combined(*_numpy(rows, *TABLE_KEYS)))))],
        "DuckDB": lambda rows: _sql(f"select value from rows order by {', '.join(TABLE_KEYS)}", rows),
    },
    "Numbering the distinct keys": {
        "NumPy": lambda rows: [numbered(*_numpy(rows, "callpath", "point"))],
        "Arrow": _arrow_numbers,
        "DuckDB": lambda rows: _sql(
            "select n from (select dense_rank() over (order by callpath, point) - 1 as n, * from rows) "
            "order by point, repetition, metric, callpath",
            rows,
        ),
    },
}
"""The first contender of each job is the one that the program uses."""


def measure(work: Path) -> Iterator[Figure]:
    """Each figure is the time of the quickest rival over that of the contender in use."""
    for job, contenders in JOBS.items():
        found = {name: timed(sys.executable, "-m", __name__, job, name).output.split() for name in contenders}
        if len({result for _, _, result in found.values()}) > 1:
            raise SystemExit(f"{job}: the contenders disagree.")
        own, *rivals = (float(seconds) for seconds, _, _ in found.values())
        detail = "; ".join(f"{name} {seconds} s, {megabytes} MB" for name, (seconds, megabytes, _) in found.items())
        yield Figure(f"{job}: the best rival over {next(iter(found))}", min(rivals) / own, "x", detail)


def _contend(job: str, name: str) -> None:
    """Print the least CPU time of five rounds, the growth of the peak memory, and a digest of the result."""
    tune_process()
    pa.set_cpu_count(1)
    rows, seconds = _rows(), []
    JOBS[job][name](rows[:10])  # for the imports
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    for _ in range(5):
        start = time.process_time()
        JOBS[job][name](rows)
        seconds.append(time.process_time() - start)
    megabytes = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) // 1024
    result = [np.asarray(column, float)[::7].tolist() for column in JOBS[job][name](rows)]
    print(f"{min(seconds):.3f}", megabytes, digest(result))


if __name__ == "__main__":
    _contend(*sys.argv[1:])
