"""From a profile's values per call node and location to a few numbers per call path."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..errors import InputError, listing
from ..profile import Floats, Indices, Locations, Metric, Profile
from ..store.measurements import Measurements
from ..store.views import column_for
from .blocks import Block, Converter, Rows, cut_into_blocks
from .callpaths import merge_siblings
from .statistics import MAX, MEAN, MIN, STATISTICS, summarize, summarize_extremes, summary_columns

BLOCK_CELLS = 1 << 20

_COMBINE: dict[str, np.ufunc] = {"sum": np.add, "min": np.fmin, "max": np.fmax}
_COLUMNS = (*STATISTICS, "main_thread")
_ROUNDING = 16 * np.finfo(float).eps


def reduce_profile(profile: Profile, source: str) -> tuple[Measurements, list[str]]:
    """Merge siblings and convert between inclusive and exclusive per location, then reduce over the locations.

    Columns that a profile cannot give are missing. The `sum` of a minimum or maximum is that minimum or maximum.
    A metric that cannot be read is named in the notes. If none can be read, or the call tree is past a limit, the
    `InputError` names `source`.
    """
    tree = merge_siblings(profile.tree, source)
    locations = 1 if profile.locations is None else len(profile.locations.ranks)
    if locations == 0:
        raise InputError(source, "It has no process or thread", "Check that the run finished.")
    main = np.zeros(1, np.int64) if profile.locations is None else profile.locations.main_threads
    blocks = cut_into_blocks(tree, max(BLOCK_CELLS // locations, 1))
    is_summary = any(metric.minimum or metric.maximum for metric in profile.metrics)
    metrics: dict[str, dict[str, Floats]] = {}
    notes, damage = list(profile.notes), list[str]()
    for metric in profile.metrics:
        if metric.name in metrics:
            notes.append(f"Left out a second metric called {metric.name!r}.")
            continue
        try:
            with np.errstate(all="ignore"):
                columns = _name_columns(_reduce_metric(metric, blocks, locations, main), metric, profile.locations)
                if is_summary:
                    columns |= _stated_extremes(metric, blocks, columns)
        except InputError as error:
            damage.append(f"Left out the metric {metric.name!r}: {error.reason}")
        else:
            metrics[metric.name] = {name: column[tree.ordering] for name, column in columns.items()}
    if not metrics:
        reasons = " ".join(damage[:1] or notes[:3]) or "Measure the run again."
        raise InputError(source, "It has no metric that can be read", reasons)
    names = sorted(metrics)
    values = {column: np.concatenate([metrics[name][column] for name in names]) for column in metrics[names[0]]}
    metric_of, callpath = np.indices((len(names), len(tree.paths)), np.int32).reshape(2, -1)
    if (odd := ~np.isfinite(values["value"])).any():
        affected = listing(repr(names[k]) for k in np.unique(metric_of[odd]))
        damage.append(f"{int(odd.sum()):,} values of {affected} are NaN or infinite. Models leave them out.")
    point, repetition = np.zeros_like(callpath), np.ones(len(callpath), np.int64)
    rows = Measurements(tree.paths, tree.paradigms, names, callpath, metric_of, point, repetition, values)
    return rows, notes + damage


def _name_columns(table: Floats, metric: Metric, locations: Locations | None) -> dict[str, Floats]:
    """The statistics that these locations can give, by their names in the store."""
    known = dict(zip(_COLUMNS, table.swapaxes(0, 1), strict=True))
    if locations is None:
        known = {"mean": known["mean"]}
    elif (counts := locations.thread_counts) is not None:
        has_main_threads = counts[locations.main_threads].max() == 1
        known = {
            name: known[name] for name in ("mean", "sum", "main_thread") if name != "main_thread" or has_main_threads
        }
        if metric.combine == "sum":
            known["mean"] = known["sum"] / counts.sum()
    return {column_for(name, kind): both[int(kind)] for kind in (False, True) for name, both in known.items()}


def _stated_extremes(metric: Metric, blocks: list[Block], means: dict[str, Floats]) -> dict[str, Floats]:
    """The columns of a summary's minima and maxima.

    A caller's inclusive maximum less those of its callees is the least that its own maximum can be.
    """
    least, most = (
        _reduce_metric(replace(metric, rows=rows or metric.rows), blocks, 1, np.zeros(1, np.int64))[:, MEAN]
        for rows in (metric.minimum, metric.maximum)
    )
    columns = summary_columns(means["value"], means["inclusive_mean"], least[0], most[0])
    if metric.inclusive:
        columns |= {"inclusive_min": least[1], "inclusive_max": most[1]}
    return columns


def _reduce_metric(metric: Metric, blocks: list[Block], locations: int, main: Indices) -> Floats:
    """Exclusive and inclusive statistics, shaped (2, statistics, call paths)."""
    table = np.empty((2, len(_COLUMNS), blocks[0].stop))
    converter = Converter(_COMBINE[metric.combine])
    subtract = metric.inclusive and metric.combine == "sum"
    for block in blocks:
        stored = _read_block(metric, block, locations)
        own = table[int(subtract), :, block.start : block.stop]
        derived = table[int(not subtract), :, block.start : block.stop]
        own[:] = derived[:] = _summarize(metric, stored, locations, main)
        if metric.inclusive and not subtract:  # a minimum or maximum that includes callees has no other form
            continue
        rows, inner = block.inner, (converter.to_exclusive if subtract else converter.to_inclusive)(block, stored)
        if metric.combine != "sum":
            rows, inner = _changed(rows, stored, inner)
        if subtract and inner.dtype.kind == "f":
            _clear_rounding(inner, np.maximum(own[MAX], -own[MIN])[rows], stored, rows)
        derived[:, rows] = _summarize(metric, inner, locations, main)
    return table


def _changed(rows: Indices, stored: Rows, converted: Rows) -> tuple[Indices, Rows]:
    """Those of the rows that differ, or all if few are alike. A callee seldom outdoes its caller's longest visit."""
    alike = converted[:, 0] == stored[rows, 0]
    alike[alike] = (converted[alike] == stored[rows[alike]]).all(axis=1)
    return (rows[~alike], converted[~alike]) if 4 * alike.sum() > len(rows) else (rows, converted)


def _summarize(metric: Metric, values: Rows, locations: int, main: Indices) -> Floats:
    if values.dtype.kind == "i":
        values = np.maximum(values, 0).astype(np.float64)
    if metric.combine == "sum":
        table = summarize(values, locations)
    else:
        table = summarize_extremes(values, locations, MIN if metric.combine == "min" else MAX)
    if len(main) == locations:
        return np.vstack([table, table[MEAN]])
    on_main = values.take(main, axis=1) if values.shape[1] > 1 else values
    return np.vstack([table, (on_main if metric.combine == "sum" else np.nan_to_num(on_main)).mean(axis=1)])


def _clear_rounding(exclusive: Floats, largest: Floats, inclusive: Floats, rows: Indices) -> None:
    """Set differences that are only rounding to 0, or an idle thread would count as active."""
    suspects = np.flatnonzero(exclusive.min(axis=1) < _ROUNDING * largest)
    if len(suspects):
        values = exclusive[suspects]
        values[np.abs(values) < _ROUNDING * np.abs(inclusive[rows[suspects]])] = 0
        exclusive[suspects] = values


def _read_block(metric: Metric, block: Block, locations: int) -> Rows:
    """The stored rows of a block, with same-named siblings merged. Equal columns become one."""
    values = _read(metric, block.nodes, locations)
    if len(block.twins):
        values = values.copy()
        combine = _COMBINE[metric.combine]
        step = max(BLOCK_CELLS // locations, 1)
        for start in range(0, len(block.twins), step):
            rows, firsts = np.unique(block.twin_rows[start : start + step], return_index=True)
            twins = _read(metric, block.twins[start : start + step], locations)
            values[rows] = combine(values[rows], combine.reduceat(twins, firsts))
    first = values[:, :1]
    if values.strides[1] == 0 or ((first == values[:, -1:]).all() and (first == values).all()):
        return first
    return values


def _read(metric: Metric, nodes: Indices, locations: int) -> Rows:
    values = np.asarray(metric.rows(nodes))
    if values.shape != (len(nodes), locations) or values.dtype.kind not in "fiu":
        cause = f"The reader gave {values.dtype} shaped {values.shape} for numbers shaped {(len(nodes), locations)}"
        raise InputError(metric.name, cause, "Report this to the reader's authors.")
    return values.astype(np.float64 if values.dtype.kind == "f" else np.int64, copy=False)
