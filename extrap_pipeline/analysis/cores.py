"""The cores that a run occupies."""

from __future__ import annotations

import numpy as np

from ..core.settings import to_number
from ..profile import Floats, Indices
from ..store.design import Design, point_positions
from ..store.models import StoredModels
from ..vocabulary import counts_processes, counts_resources, counts_threads


def cores_at(models: StoredModels, points: Floats, counted: str | None) -> Floats:
    """(Q,) the cores of a run at each of the `points` (Q, P). `counted` is the parameter for its resources, if any.

    What no parameter gives comes from the profiles, and at a new point from the run before it. A count of nodes or the
    like stands for itself where they state no processes.
    """
    design = models.info.design
    known, run = {**design.fixed, **dict(zip(design.parameters, points.T, strict=True))}, _runs(design, points, counted)
    known_processes = stated(models, "processes")[run]
    thread_name = next(filter(counts_threads, design.names), None)
    threads = known[thread_name] if thread_name else np.fmax(stated(models, "threads"), 1)[run]
    if counted is None or counted == thread_name:
        name = design.process_name or next(filter(counts_processes, design.names), None)
        processes = known[name] if name and name != thread_name else np.fmax(known_processes, 1)
    elif counts_processes(counted) or counted == design.process_name or not counts_resources(counted):
        processes = known[counted]
    else:
        measured = design.full[run, design.names.index(counted)]
        per_count: Floats = known_processes * threads / np.where(measured > 0, measured, np.nan)
        return np.asarray(known[counted] * np.nan_to_num(per_count, nan=1))
    return np.broadcast_to(processes * threads, len(points))


def _runs(design: Design, points: Floats, counted: str | None) -> Indices:
    """For each point its place in the design or, for a new one, that of the last run with no larger count."""
    own = point_positions(points, design.points)
    if counted is None:
        return own  # -1 is the largest run
    axis = design.parameters.index(counted)
    order = np.argsort(design.points[:, axis], kind="stable")
    before = np.searchsorted(design.points[order, axis], points[:, axis], "right") - 1
    return np.where(own >= 0, own, order[np.maximum(before, 0)])


def stated(models: StoredModels, key: str) -> Floats:
    """(M,) the largest number that the metadata of a run state under a key, at each point of the design, or NaN."""
    design = models.info.design
    counts = np.full(len(design.full) + 1, np.nan)  # the last takes the runs that are sliced away
    for source in models.store.sources.values():
        # A table of runs at several counts states only the largest.
        spans_counts = any(counts_resources(name) and name not in source.fixed for name in source.parameters)
        count = to_number(source.metadata.get(key))
        if count and not spans_counts and source.parameters == list(design.names):
            np.fmax.at(counts, design.position(source.point_array()), count)
    return counts[:-1]
