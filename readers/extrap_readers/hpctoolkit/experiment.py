"""A database from before version 4: `experiment.xml`, with the values of each thread beside it or within it."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from extrap_pipeline.errors import InputError, listing
from extrap_pipeline.profile import Metric, Profile

from .. import xml_input
from ..sparse_profile import SparseRows, call_tree
from .dbfile import REMEDY
from .meta import Frames
from .metricdb import metric_db_files, read_metric_dbs, thread_locations
from .naming import function_name, metric_name

# As in `CPUTIME (usec):Sum (I)`, or `CPUTIME (usec).[3,0] (E)` for thread 0 of rank 3.
_TITLE = re.compile(
    r"(?P<base>.*?)(?::(?P<statistic>Sum|Mean|StdDev|CfVar|Min|Max)(?::[\w-]+)?)?"
    r"(?:\.\[(?P<rank>\d{1,9})(?:,(?P<thread>\d{1,9}))?\])?(?: \((?P<form>[IE])\))?",
    re.DOTALL,
)
_INLINING_SITES = ("", "<inline>")
_PRINTED_PRECISION = 1e-4  # the XML has six digits


@dataclass
class _Tree(Frames):
    """The functions, and the XML's values as (frame, value) by the id of their metric."""

    on_frames: dict[str, list[tuple[int, float]]] = field(default_factory=lambda: defaultdict(list))
    on_statements: dict[str, list[tuple[int, float]]] = field(default_factory=lambda: defaultdict(list))

    def total(self, metric: str) -> float:
        """The sum of an inclusive metric over the roots."""
        return sum(value for frame, value in self.on_frames[metric] if self.parents[frame] < 0)


@dataclass(frozen=True)
class _MetricColumn:
    """One `<Metric>` or `<MetricDB>`. `thread` is (rank, thread) if it holds the values of just one."""

    id: str
    base: str
    statistic: str
    thread: tuple[int, int] | None
    inclusive: bool
    is_formula: bool


def read_experiment(path: Path) -> Profile:
    """Values come from the `.metric-db` files if there are any, and else from the XML."""
    root = xml_input.parse(xml_input.read_document(path), path)
    header, data = (root.find(f"SecCallPathProfile/{tag}") for tag in ("SecHeader", "SecCallPathProfileData"))
    if header is None or data is None:
        raise InputError(path, "It has no call path profile in HPCToolkit's format", REMEDY)
    try:
        tree = _read_tree(header, data)
    except ValueError as error:
        raise InputError(path, f"An id or value in its XML is not a number ({error})", REMEDY) from None
    columns = [_column(element, "i") for element in header.iterfind("MetricTable/Metric")]
    declared = [_column(element, "db-id") for element in header.iterfind("MetricDBTable/MetricDB")]
    metadata = {"title": root.findall("SecCallPathProfile")[0].get("n", ""), "sampled": "yes"}
    wanted = [column for column in declared if column.inclusive]
    if wanted and (files := metric_db_files(path.parent)):
        metrics = _from_files(list(files), wanted, columns, tree)
        return Profile(call_tree(tree.names, tree.parents), metrics, thread_locations(list(files.values())), metadata)
    return _from_xml(columns, tree, metadata, path)


def _column(element: Element, id_attribute: str) -> _MetricColumn:
    title = _TITLE.fullmatch(element.get("n", ""))
    assert title is not None  # all parts but the base are optional
    thread = (int(title["rank"]), int(title["thread"] or 0)) if title["rank"] else None
    inclusive = element.get("t") == "inclusive" or title["form"] == "I"
    is_formula = element.find("MetricFormula[@t='view']") is not None
    return _MetricColumn(
        element.get(id_attribute, ""), title["base"], title["statistic"] or "", thread, inclusive, is_formula
    )


def _read_tree(header: Element, data: Element) -> _Tree:
    procedures = {element.get("i"): element.get("n", "") for element in header.iterfind("ProcedureTable/Procedure")}
    modules = {element.get("i"): element.get("n", "") for element in header.iterfind("LoadModuleTable/LoadModule")}
    tree, stable_name = _Tree(), cache(function_name)
    pending = [(element, -1) for element in reversed(data) if element.tag != "M"]
    while pending:
        element, frame = pending.pop()
        values = tree.on_statements if element.tag == "S" and frame >= 0 else None
        if element.tag in ("PF", "Pr"):
            name, module = element.get("n", ""), element.get("lm", "")
            name, module = procedures.get(name, name), modules.get(module, module)
            if element.tag == "PF" or name not in _INLINING_SITES:
                frame = tree.add(int(element.get("i", "0")), stable_name(name, module), frame)
                values = tree.on_frames
        for child in reversed(element):
            if child.tag != "M":
                pending.append((child, frame))
            elif values is not None:
                values[child.get("n", "")].append((frame, float(child.get("v", ""))))
    return tree


def _from_files(
    files: list[Path], wanted: list[_MetricColumn], columns: list[_MetricColumn], tree: _Tree
) -> list[Metric]:
    sums = {c.base: tree.total(c.id) for c in columns if c.inclusive and c.statistic == "Sum" and not c.is_formula}
    is_root = np.array(tree.parents) < 0
    metrics = []
    all_nodes, metric, all_threads, all_values = read_metric_dbs(files, tree.ids, [column.id for column in wanted])
    for k, column in enumerate(wanted):
        nodes, threads, values = all_nodes[metric == k], all_threads[metric == k], all_values[metric == k]
        with np.errstate(all="ignore"):
            total = float(values[is_root[nodes]].sum())
        if (summary := sums.get(column.base)) and not abs(total - summary) <= _PRINTED_PRECISION * abs(summary):
            cause = f"Its {len(files):,} .metric-db files hold {total:g} of {column.base}, but the XML has {summary:g}"
            raise InputError(files[0].parent, cause, f"Some are missing or damaged. {REMEDY}")
        name, unit, factor = metric_name(column.base)
        metrics.append(Metric(name, unit, SparseRows(nodes, threads, values * factor, len(files)), inclusive=True))
    return metrics


def _from_xml(columns: list[_MetricColumn], tree: _Tree, metadata: dict[str, str], path: Path) -> Profile:
    measured = [column for column in columns if not column.is_formula]
    chosen = [c for c in measured if not c.statistic] or [c for c in measured if c.statistic == "Sum"]
    if not tree.on_frames and not tree.on_statements:
        raise InputError(path, "It holds no values", "Run hpcprof again, with --metric-db yes if it has that option.")
    threads = {thread: k for k, thread in enumerate(sorted({column.thread or (0, 0) for column in chosen}))}
    by_base: dict[str, dict[tuple[int, int], _MetricColumn]] = defaultdict(dict)
    for column in sorted(chosen, key=lambda column: column.inclusive):  # the inclusive form replaces its partner
        by_base[column.base][column.thread or (0, 0)] = column
    metrics = [
        _xml_metric({threads[t]: column for t, column in own.items()}, tree, len(threads)) for own in by_base.values()
    ]
    notes = []
    if others := sorted({column.base for column in columns} - by_base.keys()):
        notes.append(f"Left out {listing(map(repr, others))}: the XML has only formulas or statistics for them.")
    are_sums = any(column.statistic for column in chosen)
    if are_sums:
        notes.append(
            "There are no .metric-db files, so each value is the sum over all processes and threads, as the ':Sum' in "
            "its name says. For values per thread, run hpcprof-mpi --metric-db yes."
        )
    summed = [metric.name for metric in metrics if are_sums]
    where = None if are_sums or not threads else thread_locations(list(threads))
    return Profile(call_tree(tree.names, tree.parents), metrics, where, metadata, notes, summed=summed)


def _xml_metric(columns: dict[int, _MetricColumn], tree: _Tree, width: int) -> Metric:
    """Statements give exclusive values without the subtraction, which would magnify the XML's rounding."""
    first = next(iter(columns.values()))
    total = sum(tree.total(column.id) for column in columns.values())
    on_statements = sum(value for column in columns.values() for _, value in tree.on_statements[column.id])
    inclusive = first.inclusive and abs(on_statements - total) > _PRINTED_PRECISION * abs(total)
    source = tree.on_frames if inclusive or not on_statements else tree.on_statements
    entries = np.array([(*entry, k) for k, column in columns.items() for entry in source[column.id]]).reshape(-1, 3)
    name, unit, factor = metric_name(first.base)
    rows = SparseRows(entries[:, 0].astype(np.int64), entries[:, 2].astype(np.int64), entries[:, 1] * factor, width)
    return Metric(f"{name}:Sum" if first.statistic else name, unit, rows, inclusive)
