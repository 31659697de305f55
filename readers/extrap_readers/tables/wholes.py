"""What the whole program is in a table: the sum of its call paths, a total among them, or nothing."""

from __future__ import annotations

import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from extrap_pipeline.errors import listing, unknown_name
from extrap_pipeline.profile import SEPARATOR, SUM_OF_ALL, Coded, Samples

from . import titles as words
from .columns import Column
from .meanings import TIME, UNNAMED, Meaning
from .titles import Dimension, Title

_ROUNDING = 0.02
"""A total may differ by this share from the sum of its parts."""
_NAMES_JUDGED = 1000
_ROWS_JUDGED = 100_000
_ROOTS = ("main", "program")

_Whole = tuple[str | None, str]
"""An entry of `Samples.wholes`, and what the user should know about it."""


def with_wholes(samples: Samples, found: Sequence[Meaning], callpaths: Sequence[Column], total: str | None) -> Samples:
    """The samples with `wholes`, `inclusive` and `main_metric`. `total` is the user's word."""
    main, inclusive = found[0].metric, _inclusive_metrics(samples, found)
    whole, note = _stated(total, samples) if total else _inferred(samples, found, callpaths, bool(inclusive))
    is_tree = inclusive and any(SEPARATOR in name for name in samples.callpath.names)
    converted = _exclusive_names(inclusive, samples.metric.names) if is_tree else {}
    names = [converted.get(name, name) for name in samples.metric.names]
    wholes: dict[str, str | None] = dict.fromkeys(
        names if callpaths or not main else [converted.get(main, main)], whole
    )
    ratios = [one.metric for one in found if one.column.dimension in (Dimension.RATIO, Dimension.TIME_PER)]
    for metric in {*ratios, *inclusive - converted.keys()}:  # Their sum means nothing.
        wholes[metric] = whole if whole or (total and metric == main) else None
    return replace(
        samples,
        metric=Coded(names, samples.metric.codes),
        units={converted.get(name, name): unit for name, unit in samples.units.items()},
        wholes=wholes,
        main_metric=converted.get(main, main),
        inclusive=list(converted.values()),
        notes=[*samples.notes, note] if note else samples.notes,
    )


def _inclusive_metrics(samples: Samples, found: Sequence[Meaning]) -> set[str]:
    """In a long table, the names of the metrics say it, or else the one column of values does for all."""
    if found[0].metric:
        return {one.metric for one in found if one.column.is_inclusive}
    return {name for name in samples.metric.names if found[0].column.is_inclusive or words.INCLUSIVE.search(name)}


def _exclusive_names(inclusive: set[str], metrics: Sequence[str]) -> dict[str, str]:
    """The names of inclusive metrics after their conversion. One beside its exclusive twin is not converted."""
    renamed: dict[str, str] = {}
    for name in sorted(inclusive):
        bare = words.INCLUSIVE.sub("", name).strip(" _-#") or TIME
        if bare == name or bare not in (*metrics, *renamed.values()):
            renamed[name] = bare
    return renamed


def _stated(total: str, samples: Samples) -> _Whole:
    if total not in ("sum", "none", *samples.callpath.names):
        raise unknown_name("call path for --total", total, [*samples.callpath.names, "sum", "none"])
    return {"sum": SUM_OF_ALL, "none": None}.get(total, total), ""


def _inferred(samples: Samples, found: Sequence[Meaning], callpaths: Sequence[Column], has_inclusive: bool) -> _Whole:
    main = found[0]
    sizes, sum_of_all = _largest(samples, main.metric)
    if len(sizes) < 2:
        return SUM_OF_ALL, ""
    is_region = _are_regions(samples, main, callpaths)
    is_suite = any(column.key == "benchmark" for column in callpaths)
    named = _named_total(sizes, is_region, is_suite)
    whole, note = named or _sum_with_doubts(sizes, sum_of_all, main.column, has_inclusive)
    if main.metric == UNNAMED and main.callpath:
        options = " ".join(one.column.option("value:time") for one in found[:50] if one.callpath)
        shown = listing((name for name in samples.callpath.names if name in sizes), 4)
        return whole or None, f"Nothing says what {shown} measure, so they are not added up. For times, pass {options}."
    if whole is None and any(len(label.names) > 1 for label in samples.labels.values()):
        return None, ""  # Ingest tells the user about the labels.
    return whole, note


def _are_regions(samples: Samples, main: Meaning, callpaths: Sequence[Column]) -> bool:
    """Whether the call paths are parts of one run: the user says so, or they are regions and two share a point."""
    if any(column.is_given for column in callpaths) or (main.column.name and main.callpath):
        return True
    if not any(column.key in words.REGIONS for column in callpaths):
        return False
    if len(samples.value) > _ROWS_JUDGED or not samples.parameters:
        return True
    points = np.column_stack([*samples.parameters.values(), samples.callpath.codes])
    return len(np.unique(points, axis=0)) > len(np.unique(points[:, :-1], axis=0))


def _largest(samples: Samples, name: str) -> tuple[dict[str, float], float]:
    """The call paths with the largest sums of one metric, from the top down, and the sum of all."""
    metric = samples.metric.names.index(name) if name in samples.metric.names else 0
    used = (samples.metric.codes == metric) & np.isfinite(samples.value)
    codes, values = (column if used.all() else column[used] for column in (samples.callpath.codes, samples.value))
    present = np.flatnonzero(np.bincount(codes))
    with np.errstate(over="ignore", invalid="ignore"):
        sums = np.bincount(codes, values)
        largest = present[np.argsort(-sums[present], kind="stable")[:_NAMES_JUDGED]].tolist()
        return {samples.callpath.names[k]: float(sums[k]) for k in largest}, float(sums.sum())


def _named_total(sizes: dict[str, float], is_region: bool, is_suite: bool) -> _Whole | None:
    """What the names say: that one is the total, or that they are alternatives. None if they may be added up."""
    top = next(iter(sizes))
    titles = [Title.of(name) for name in sizes if name == top or not (is_region and SEPARATOR in name)]
    totals = [title.text for title in titles if title.is_total and title.text in sizes]
    if totals and sizes[totals[0]] >= (1 - _ROUNDING) * sizes[top]:
        return _as_total(totals[0])
    if not is_region and (is_suite or totals or len({title.phases for title in titles}) == 1):
        shown = listing(map(repr, sizes), 3)
        return None, f"{shown} may be alternatives, so they are not added up. For parts of one run, pass --total sum."
    return None


def _as_total(name: str) -> _Whole:
    return name, f"{name!r} is taken for the total, and is not added to its parts. If it is a part, pass --total sum."


def _sum_with_doubts(sizes: dict[str, float], sum_of_all: float, value: Column, has_inclusive: bool) -> _Whole:
    """The sum of all, with a note if the values suggest otherwise. A `main` that holds the rest is the total."""
    top = next(iter(sizes))
    rest = sum_of_all - sizes[top]
    is_root = top.lower().strip("_") in _ROOTS
    is_sum = len(sizes) > 2 and abs(sizes[top] - rest) <= _ROUNDING * rest
    if any(SEPARATOR in name for name in sizes):
        if not has_inclusive and not value.is_given and _callers_exceed_callees(sizes):
            return (
                SUM_OF_ALL,
                f"Callers exceed their callees. If they include them, pass {value.option('inclusive')}.",
            )
    elif is_root and (is_sum or value.is_inclusive):
        return _as_total(top)
    elif is_sum or (is_root and sizes[top] >= rest) or _is_prefix(top, sizes):
        return SUM_OF_ALL, f"{top!r} is added to the others. If it includes them, pass --total {shlex.quote(top)}."
    return SUM_OF_ALL, _doubt_variants(sizes)


def _is_prefix(top: str, sizes: dict[str, float]) -> bool:
    return any(name.startswith((f"{top}/", f"{top}.", f"{top}:")) for name in sizes)


def _callers_exceed_callees(sizes: dict[str, float]) -> bool:
    below: dict[str, float] = defaultdict(float)
    for name, size in sizes.items():
        if (caller := name.rpartition(SEPARATOR)[0]) in sizes:
            below[caller] += size
    return len(below) > 1 and all(sizes[caller] >= (1 - _ROUNDING) * size for caller, size in below.items())


def _doubt_variants(sizes: dict[str, float]) -> str:
    for name in sizes:
        if SEPARATOR not in name and words.VARIANTS & {*Title.of(name).words}:
            return f"{name!r} is added to the others. If it is an alternative, pass --total none."
    return ""
