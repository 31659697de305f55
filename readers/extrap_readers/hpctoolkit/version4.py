"""A version 4 database: the values of each thread and GPU stream in `profile.db`, on the functions of `meta.db`."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from extrap_pipeline.errors import listing
from extrap_pipeline.profile import Floats, Indices, Metric, Profile

from ..sparse_profile import SparseRows, call_tree, locations
from .dbfile import DbFile, open_db
from .meta import read_frames, read_header, read_metrics
from .naming import metric_name

OUTSIDE = "<no calling context>"

_VALUE = np.dtype([("metric", "<u2"), ("value", "<f8")])
_INDEX = np.dtype([("context", "<u4"), ("start", "<u8")])
_ENTRY = np.dtype([("metric", "u2"), ("node", "i4"), ("column", "i4"), ("value", "f8")])
_IS_SUMMARY = 1
_GLOBAL_CONTEXT = 0
_ROUNDING = 1e-9


class _Thread(NamedTuple):
    """A thread or GPU stream, and where its values lie. The order of the fields sorts the columns."""

    rank: int
    on_gpu: bool
    number: tuple[int, ...]
    values: tuple[int, int]  # offset, count
    indices: tuple[int, int]


def read_database(folder: Path) -> Profile:
    """Read the threads one by one, and keep only the values that lie on functions."""
    with open_db(folder / "meta.db", b"meta") as db:
        (title, kinds), stored, frames = read_header(db), list(read_metrics(db)), read_frames(db)
    names, parents = frames.names, frames.parents
    contexts = np.array([*frames.ids, _GLOBAL_CONTEXT])
    order = np.argsort(contexts)
    known = {number: (name, inclusive) for name, number, inclusive in stored if number is not None}
    with open_db(folder / "profile.db", b"prof") as db:
        recorded = _threads(db, kinds)
        threads, ordered, wanted = _with_values(recorded), contexts[order], np.isin(np.arange(2**16), list(known))
        entries = np.concatenate([_entries(db, one, k, ordered, order, wanted) for k, one in enumerate(threads)])
    entries = entries.take(np.argsort(entries["metric"], kind="stable"))
    ids = np.ascontiguousarray(entries["metric"], np.int32)
    is_root = np.array([*parents, 0]) < 0
    metrics, has_outside = [], False
    for number, (stored_name, inclusive) in known.items():
        own = entries[slice(*np.searchsorted(ids, np.array([number, number + 1], np.int32)))]
        name, unit, factor = metric_name(stored_name)
        values = own["value"] * factor
        if inclusive:
            _subtract_roots(values, own["node"], own["column"], is_root, len(threads))
        has_outside |= bool(values[own["node"] == len(names)].any())
        metrics.append(Metric(name, unit, SparseRows(own["node"], own["column"], values, len(threads)), inclusive))
    tree = call_tree([*names, OUTSIDE], [*parents, -1]) if has_outside else call_tree(names, parents)
    unknown = [repr(name) for name, number, _ in stored if number is None]
    notes = [f"Left out {listing(unknown)}: stored neither inclusive nor per function."] if unknown else []
    where = locations([one.rank for one in threads], [not one.on_gpu for one in threads])
    started = locations([one.rank for one in recorded], [not one.on_gpu for one in recorded]).threads
    return Profile(tree, metrics, where, {"title": title, "threads": str(started), "sampled": "yes"}, notes)


def _threads(db: DbFile, kind_names: list[str]) -> list[_Thread]:
    start, count, stride = db.fields("QIB", db.section(0))
    kinds, threads = dict(enumerate(kind_names)), []
    for values, values_at, indices, indices_at, identity, flags in db.array("QQI4xQQI", start, count, stride)[1:]:
        if not flags & _IS_SUMMARY:
            parts = db.array("B3xI", identity + 8, db.fields("H", identity)[0], 16)
            ids = {kinds.get(kind, ""): number for kind, number in parts}
            on_gpu = any(kind.startswith("GPU") for kind in ids)
            number = tuple(ids.get(kind, 0) for kind in ("THREAD", "GPUCONTEXT", "GPUSTREAM"))
            rank = ids.get("RANK", ids.get("NODE", 0))
            threads.append(_Thread(rank, on_gpu, number, (values_at, values), (indices_at, indices)))
    if not threads:
        raise db.damaged(f"the list of profiles at byte {start:,} has no thread")
    return sorted(threads)


def _with_values(threads: list[_Thread]) -> list[_Thread]:
    """An empty profile would only dilute the mean: a stream's costs lie on the thread that launched its kernels.

    The first of each rank stays, so that the process counts.
    """
    return [one for k, one in enumerate(threads) if one.values[1] or k == 0 or threads[k - 1].rank != one.rank]


def _entries(
    db: DbFile, thread: _Thread, column: int, contexts: Indices, nodes: Indices, wanted: NDArray[np.bool_]
) -> NDArray[Any]:
    """A thread's values of the `wanted` metrics on the sorted `contexts`, each of which is one of `nodes`."""
    values = np.frombuffer(db.read(thread.values[0], thread.values[1] * _VALUE.itemsize), _VALUE)
    indices = np.frombuffer(db.read(thread.indices[0], thread.indices[1] * _INDEX.itemsize), _INDEX)
    edges = np.append(indices["start"].astype(np.int64), len(values))
    if edges[0] != 0 or (edges[1:] < edges[:-1]).any():
        raise db.damaged(f"the index at byte {thread.indices[0]:,} does not fit its values")
    places = np.searchsorted(contexts, indices["context"]).clip(max=len(contexts) - 1)
    node = np.repeat(np.where(contexts[places] == indices["context"], nodes[places], -1), np.diff(edges))
    kept = np.flatnonzero((node >= 0) & wanted[values["metric"]])
    entries = np.empty(len(kept), _ENTRY)
    entries["metric"], entries["value"] = values["metric"][kept], values["value"][kept]
    entries["node"], entries["column"] = node[kept], column
    return entries


def _subtract_roots(values: Floats, nodes: Indices, columns: Indices, is_root: NDArray[np.bool_], width: int) -> None:
    """Reduce the totals on the global context, the last node, to what lies under none of the roots."""
    on_roots, totals = is_root[nodes], np.flatnonzero(nodes == len(is_root) - 1)
    with np.errstate(all="ignore"):
        rest = values[totals] - np.bincount(columns[on_roots], values[on_roots], width)[columns[totals]]
        values[totals] = np.where(rest > _ROUNDING * np.abs(values[totals]), rest, 0.0)
