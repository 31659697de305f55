"""From Caliper's records to a `Profile`."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from extrap_pipeline.errors import InputError
from extrap_pipeline.profile import CallTree, Floats, Indices, Locations, Metric, Profile

from ..sparse_profile import COPY_AGAIN, SparseRows, TreeBuilder, locations
from .attributes import RANK, THREADS, Attribute

OUTSIDE = "<no region>"
PRECISE_MEAN = 1e-3
"""From here on, a printed mean has enough digits to be divided by."""

_SAMPLED_PATH = "source.function#callpath.address"
_LEAVES = ("cupti.kernel.name", "rocm.kernel.name", "source.function#cali.sampler.pc")
_WORKERS = (("pthread.is_master", "false"), ("omp.thread.type", "worker"))  # the id of a pthread is only its address
_PRINTED_PRECISION = 1e-6  # Caliper prints six decimals
_SOME_RANKS = (
    "It holds fewer ranks than its job had, as when Caliper is built without MPI or writes after MPI_Finalize. "
    "The ranks that it holds stand for all."
)

Rows = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Records:
    """Each row maps attributes to values, or to lists of names where they nest. Its key is its place, as `Line 7`."""

    rows: Rows
    attributes: Sequence[Attribute]
    metadata: Mapping[str, str]
    notes: Sequence[str] = ()


def build_profile(records: Records, path: Path, ranks: str | None) -> Profile:
    """Records of one call path and location are added up, whatever else tells them apart. `ranks` is the option."""
    notes = list(records.notes)
    rows = {place: row for place, row in records.rows.items() if row.get("spot.channel") != "timeseries"}
    if len(rows) < len(records.rows):
        notes.append("Left out the time series, which repeats the region profile by iteration.")
    columns = {a: _numbers(rows, a.name, path) for a in records.attributes if a.is_metric}
    columns = {attribute: values for attribute, values in columns.items() if not np.isnan(values).all()}
    if not columns:
        raise InputError(path, "It has no record with a measured value", "Record one with CALI_CONFIG=spot.")
    tree, nodes = _tree(rows.values(), path)
    where, threads = _locations(rows, path)
    processes = _job_size(records.metadata)
    stated = dict(columns)
    with np.errstate(all="ignore"):
        _count_idle_ranks(columns, processes, notes)
        factors = _seconds(columns, notes)
    time = _main_time(list(factors))
    has_ranks = any(RANK in row for row in rows.values())
    if processes > 1 and time and not (has_ranks or time.is_rank_mean):
        if (ranks or _ranks_held(time, records.metadata, path)) == "summed":
            columns = {one: values / processes if one.combine == "sum" else values for one, values in columns.items()}
        elif not ranks:
            notes.append(_SOME_RANKS)
    elif where and has_ranks and where.processes < processes:
        notes.append(_SOME_RANKS)

    def source(attribute: Attribute, values: Floats) -> SparseRows:
        given = ~np.isnan(values)
        entries = nodes[given], threads[given], values[given] * factors.get(attribute, 1.0)
        if attribute.inclusive and attribute.combine == "sum":
            entries = _with_unrecorded_callers(*entries, tree.parents)
        return SparseRows(*entries, int(threads.max()) + 1, attribute.combine)

    metrics: dict[str, Metric] = {}
    totals, summed = [_name_across_ranks(one, "sum") for one in columns], []
    for attribute, values in sorted(columns.items(), key=lambda item: item[0] != time):
        own_name = attribute.name if attribute.alias in ("", *metrics) else attribute.alias
        name = "time" if attribute == time else own_name
        unit = "s" if attribute in factors else attribute.unit
        metrics[name] = Metric(name, unit, source(attribute, values), attribute.inclusive, attribute.combine)
        if attribute.name.lower() in totals:
            summed.append(name)
        if where is None and (most := _across_ranks(columns, attribute, "max")) is not None:
            metrics[name] = replace(metrics[name], maximum=source(attribute, most))
        if where is None and (least := _across_ranks(columns, attribute, "min")) is not None:
            has_idle_rank = (values < stated[attribute]) | (values < least)
            metrics[name] = replace(metrics[name], minimum=source(attribute, np.where(has_idle_rank, 0, least)))
    metadata = {**records.metadata, **({"processes": str(processes)} if processes and where else {})}
    return Profile(tree, list(metrics.values()), where, metadata, list(dict.fromkeys(notes)), summed=summed)


def _numbers(rows: Rows, name: str, path: Path) -> Floats:
    """One attribute of each row, NaN where absent. A recorded NaN becomes infinity, or it would count as 0."""
    numbers = [math.nan] * len(rows)
    for k, row in enumerate(rows.values()):
        if (value := row.get(name)) is not None:
            try:
                number = float(value[-1] if isinstance(value, list) else value)
            except (ValueError, TypeError, OverflowError, IndexError):
                cause = f"{list(rows)[k]} has {str(value)[:40]!r} for {name}, which is not a number"
                raise InputError(path, cause, COPY_AGAIN) from None
            numbers[k] = math.inf if math.isnan(number) else number
    return np.array(numbers)


def _tree(rows: Collection[Mapping[str, Any]], path: Path) -> tuple[CallTree, Indices]:
    """The tree of annotated regions, or else of sampled call stacks, and the node of each row."""
    key = "path" if any("path" in row for row in rows) else _SAMPLED_PATH
    leaves = _LEAVES if key == "path" or not any(key in row for row in rows) else ()
    tree = TreeBuilder(path)
    parts = [part for part in (key, *leaves) if any(part in row for row in rows)]
    known: dict[tuple[int, ...], int] = {}  # the rows of all ranks share the very same lists of names
    node_of_row = []
    for row in rows:
        found = [row[part] for part in parts if part in row]
        if (identity := tuple(map(id, found))) not in known:
            names = [name for one in found for name in (one if isinstance(one, list) else [one])] or [OUTSIDE]
            known[identity] = tree.node([str(name) or "(unnamed)" for name in names])
        node_of_row.append(known[identity])
    return tree.build(), np.array(node_of_row)


def _locations(rows: Rows, path: Path) -> tuple[Locations | None, Indices]:
    """The ranks and threads, if the records tell them apart, and the column of each row."""
    thread = next((name for name in THREADS if any(name in row for row in rows.values())), THREADS[0])
    ids = np.column_stack([_numbers(rows, name, path) for name in (RANK, thread)])
    if np.isnan(ids).all():
        return None, np.zeros(len(rows), np.int64)
    if (odd := (ids[:, 0] < 0) | (ids[:, 0] >= 2**31)).any():
        raise InputError(path, f"{list(rows)[int(odd.argmax())]} has an impossible {RANK}", COPY_AGAIN)
    # What was recorded before MPI or OpenMP had started belongs to the first rank or thread of the file.
    ids = np.where(np.isnan(ids), np.nan_to_num(np.fmin.reduce(ids)), ids)
    is_worker = [any(row.get(key) in (text, [text]) for key, text in _WORKERS) for row in rows.values()]
    threads = np.unique(np.column_stack([is_worker, ids[:, 1]]), axis=0, return_inverse=True)[1].ravel()
    distinct, columns = np.unique(ids[:, 0].astype(np.int64) * len(rows) + threads, return_inverse=True)
    return locations((distinct // len(rows)).tolist()), columns


def _job_size(metadata: Mapping[str, str]) -> int:
    """The number of ranks that the job had, or 0 if the file does not say."""
    stated = metadata.get("mpi.world.size") or metadata.get("jobsize", "")
    return int(stated) if re.fullmatch("[0-9]{1,9}", stated) else 0


def _ranks_held(time: Attribute, metadata: Mapping[str, str], path: Path) -> str:
    """Whether times without a rank are of `one` or are `summed`. Caliper adds up ranks only if it knows of MPI."""
    if RANK in metadata or "mpi.world.size" not in metadata:
        return "one"
    if "host.duration" in time.name:  # the profiles of GPU activities add them up
        return "summed"
    cause = "It does not say whether its times are those of one rank or the sum over all ranks of its job"
    raise InputError(
        path, cause, "Add --reader-option ranks=one or ranks=summed, or group by mpi.rank when you record."
    )


def _name_across_ranks(mean: Attribute, operation: str) -> str | None:
    """In lower case, the name of the `min`, `max` or `sum` over the ranks that belongs to a mean over them."""
    name = mean.name.lower().replace("avg", operation, 1).replace("sum time/rank", "total time")
    return name if mean.is_rank_mean else None


def _across_ranks(columns: Mapping[Attribute, Floats], mean: Attribute, operation: str) -> Floats | None:
    name = _name_across_ranks(mean, operation)
    return next((values for attribute, values in columns.items() if attribute.name.lower() == name), None)


def _count_idle_ranks(columns: dict[Attribute, Floats], processes: int, notes: list[str]) -> None:
    """Caliper averages over the ranks that entered a region. Make it the mean over all, so that regions add up.

    Where each region has one rank, the others were not idle: the file holds a single rank of the job.
    """
    for attribute, means in columns.items():
        total = _across_ranks(columns, attribute, "sum")
        if total is not None and (precise := means > PRECISE_MEAN).any():
            counted = np.nan_to_num(np.rint(total[precise] / means[precise]), nan=1, posinf=1).max(initial=1)
            if counted == 1 and processes > 1 and attribute.is_duration:
                notes.append(_SOME_RANKS)
            exact = total / (counted if counted == 1 else processes or counted)
            columns[attribute] = np.where(np.abs(exact - means) > _PRINTED_PRECISION, exact, means)


def _seconds(columns: Mapping[Attribute, Floats], notes: list[str]) -> dict[Attribute, float]:
    """For each duration, the factor to seconds. Old files name no unit: they have whole microseconds, or seconds."""
    durations = [attribute for attribute in columns if attribute.is_duration]
    unknown = [attribute for attribute in durations if attribute.seconds is None]
    known = {attribute: columns[attribute][np.isfinite(columns[attribute])] for attribute in unknown}
    whole = [not (values % 1).any() for attribute, values in known.items() if "avg#" not in attribute.name]
    # Whole seconds, as in a file that was typed, are not to be taken for a run of less than a millisecond.
    in_microseconds = bool(whole) and all(whole) and max(values.sum() for values in known.values()) >= 1_000
    if unknown:
        unit = "whole numbers, so they were taken for microseconds" if in_microseconds else "taken for seconds"
        notes.append(f"The file names no unit of time. Its durations are {unit}.")
    return {attribute: attribute.seconds or (1e-6 if in_microseconds else 1.0) for attribute in durations}


def _main_time(durations: Sequence[Attribute]) -> Attribute | None:
    """The attribute that best gives the time of one rank."""

    def fitness(attribute: Attribute) -> tuple[bool, ...]:
        on_host = bool(re.search(r"time\.(inclusive\.)?duration|host\.duration|time/rank", attribute.name))
        is_mean = attribute.is_rank_mean
        return "time" in (attribute.alias, attribute.name), on_host, is_mean, attribute.inclusive == is_mean

    return max((attribute for attribute in durations if attribute.combine == "sum"), key=fitness, default=None)


def _with_unrecorded_callers(
    nodes: Indices, threads: Indices, values: Floats, parents: Indices
) -> tuple[Indices, Indices, Floats]:
    """An inclusive metric's entries. A caller without a record gets what its callees have, and no more."""
    width = threads.max() + 1
    recorded, parts = np.unique(nodes * width + threads), []
    while len(nodes):
        parts.append((nodes, threads, values))
        callers = parents[nodes]
        lacking = (callers >= 0) & ~np.isin(callers * width + threads, recorded)
        nodes, threads, values = callers[lacking], threads[lacking], values[lacking]
    nodes, threads, values = map(np.concatenate, zip(*parts, strict=True))
    return nodes, threads, values
