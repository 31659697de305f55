"""A Cube4 profile as pycubexr, and so Extra-P, reads it. It shares no parsing or arithmetic with our own reader."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from pycubexr import CubexParser
from pycubexr.utils.exceptions import MissingMetricError

from extrap_pipeline.errors import InputError
from extrap_pipeline.profile import CallTree, Locations, Metric, Profile
from extrap_pipeline.vocabulary import canonical_unit

from .anchor import instance_name
from .metrics import COMBINE, DTYPES


def read_with_pycubexr(path: Path) -> Profile:
    """Read all values at once. Those of additive metrics are made exclusive by pycubexr."""
    try:
        with warnings.catch_warnings(action="ignore"), CubexParser(path) as parser:
            return _profile(parser)
    except Exception as error:  # it checks its input with assertions, or not at all
        cause = f"pycubexr cannot read it ({type(error).__name__}: {error})"
        raise InputError(path, cause, "Try --reader cube.") from error


def _profile(parser: Any) -> Profile:
    cnodes = [cnode for root in parser.get_root_cnodes() for cnode in root.get_all_children()]
    places = {cnode.id: place for place, cnode in enumerate(cnodes)}
    parent_of = {child.id: places[cnode.id] for cnode in cnodes for child in cnode.get_children()}
    tree = CallTree(
        [instance_name(cnode.region.name, cnode.parameters.items()) for cnode in cnodes],
        np.array([parent_of.get(cnode.id, -1) for cnode in cnodes], np.int64),
        [(cnode.region.paradigm or "").lower() for cnode in cnodes],
    )
    where = _locations(parser)
    readable = [metric for metric in parser.all_metrics() if DTYPES.get(metric.data_type, np.dtype("V")).kind != "V"]
    metrics = [_metric(parser, metric, cnodes, len(where.ranks)) for metric in readable]
    others = [repr(metric.name) for metric in parser.all_metrics() if metric not in readable]
    notes = [f"Left out {', '.join(others)}: not a single number."] if others else []
    return Profile(tree, metrics, where, notes=notes)


def _locations(parser: Any) -> Locations:
    """pycubexr has no public way from a location to its process."""
    groups = [group for node in parser._anchor_result.system_tree_nodes for group in node.all_location_groups()]
    columns = sorted((int(one.id), int(group.rank), one.type) for group in groups for one in group.all_locations())
    ranks = np.array([rank for _, rank, _ in columns], np.int64)
    return Locations(ranks, np.array(["thread" in (kind or "thread") for _, _, kind in columns]))


def _metric(parser: Any, metric: Any, cnodes: list[Any], width: int) -> Metric:
    combine = COMBINE.get(metric.data_type, "sum")
    values = np.zeros((len(cnodes), width))
    try:
        stored = parser.get_metric_values(metric, cache=False)
    except MissingMetricError:
        stored = None
    for place, cnode in enumerate(cnodes if stored else ()):
        values[place] = stored.cnode_values(cnode, convert_to_exclusive=combine == "sum").astype(float)
    return Metric(metric.name, canonical_unit(metric.units or ""), lambda nodes: values[nodes], combine=combine)
