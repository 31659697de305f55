"""A Score-P filter file for the next measurement."""

from __future__ import annotations

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core import outputs
from ..core.answer import Answer
from ..core.settings import Reduce
from ..core.text import point_text
from ..errors import UsageError, listing
from ..modeling.stats.arrays import TINY, Mask
from ..profile import Floats, unescape
from ..program import totals
from ..program.loading import in_view
from ..program.prediction import TargetFacts, describe, predicted_at
from ..store import Store
from ..store.columns import finite
from ..store.folder import choose_metrics
from ..store.models import ModelInfo, StoredModels, default_metric
from ..store.views import is_hybrid
from ..vocabulary import Kind, seconds_per
from .symbols import symbols_of

FREQUENT = 1_000
"""In visits per process or thread."""
KERNELS = 10
HARMLESS_GROWTH = 1.5
"""A function is harmless if it grows by at most this factor more than most of the program, or stays `SMALL`."""
SMALL, KERNEL, COARSE = 0.001, 0.01, 0.1
"""Shares of the program's time. Own time above `COARSE` deserves finer instrumentation."""

_VISITS = re.compile(r"(?i)visits|calls|count|(n|num|no)[_ .]?calls|call[_ .]?count")
_INSTANCE = r"\[[^\[\]=]*[^\[\]= ]=[^ ][^\[\]]*\]$"  # as in `solve[level=2]`, but not in `f() [with T = int]`
_KEYWORD = re.compile(r"EXCLUDE|INCLUDE|(DE)?MANGLED|SCOREP_(FILE|REGION)_NAMES_(BEGIN|END)")
_FILTERABLE = "^(|compiler|user|unknown|kokkos|libwrap)(:|$)"  # paradigms
_DECISIONS = (
    ("keep", "it belongs to MPI, OpenMP, the GPU or another runtime"),
    ("refine", "its own time is large"),
    ("keep", "it is a top kernel"),
    ("keep", "it was asked for"),
    ("keep", "it is on the path to a top kernel, to MPI, or to something that grows"),
    ("keep", "it is not short and frequently called"),
    ("keep", "it is short, but its time grows"),
    ("exclude", "it is short, frequently called and harmless"),
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FilterFacts(TargetFacts):
    """The filter file, and the share of all visits that it saves."""

    visits_saved: float
    text: str


@dataclass(frozen=True)
class RegionDecision:
    """What the next measurement should do with one region."""

    region: str
    visits: float | None
    microseconds_per_visit: float | None
    share: float | None


FilterDecisions = Answer[FilterFacts, RegionDecision]


def needed_metrics(info: ModelInfo, metric: str | None = None) -> list[str]:
    """The metrics of time and of visits."""
    visits = sorted(filter(_VISITS.fullmatch, info.metrics), key=lambda name: name.lower() != "visits")
    if not visits:
        raise UsageError(
            f"A filter needs the number of calls, but no metric is called visits or calls: there are "
            f"{listing(info.metrics)}. Score-P profiles have it, unless `model --metric` left it out."
        )
    time = choose_metrics(info.metrics, metric or default_metric(info.metrics))[0]
    if time == visits[0] or not seconds_per(info.metrics[time].unit or "s"):
        raise UsageError(f"A filter needs the time per call, but {time} is not a time. Name one with --metric.")
    return [time, visits[0]]


def decide(
    models: StoredModels, names: Sequence[str], point: Mapping[str, float], short: float, keep: Sequence[str] = ()
) -> FilterDecisions:
    """One row per region, since Score-P filters by name. `names` are the `needed_metrics`."""
    if not short > 0:
        raise UsageError(f"--shorter-than takes a positive number of microseconds, but got {short:g}.")
    # A time per call needs both on the same threads, as the default has them if each process has one.
    reduce: Reduce = "mean" if is_hybrid(models.store) or models.info.view.reduce == "mean" else "wall-clock"
    models = in_view(models, replace(models.info.view, inclusive=False, reduce=reduce))
    models = totals.without_groups(models)
    time, counts = totals.without_idle(models.of_metric(names[0])), models.of_metric(names[1])
    row = time.paths.positions(counts.paths)
    regions = pc.replace_substring_regex(time.paths.regions(), _INSTANCE, "").dictionary_encode()
    region_of = np.asarray(regions.indices)
    own_now, own_then = np.nan_to_num(time.measured), predicted_at(time, point)
    now, then = np.bincount(region_of, own_now), np.bincount(region_of, np.nan_to_num(own_then))
    visits = np.bincount(region_of, np.nan_to_num(counts.measured)[row] * (row >= 0))
    per_visit = np.divide(now, visits, out=np.full(len(now), np.nan), where=visits > 0)
    per_visit *= (seconds_per(time.info.metrics[names[0]].unit) or 1.0) * 1e6
    brief = (per_visit < short) & (visits >= FREQUENT)
    share = np.maximum(now / max(now.sum(), TINY), then / max(then.sum(), TINY))
    grows = (then > HARMLESS_GROWTH * _usual_growth(now[~brief], then[~brief]) * now) & (then > SMALL * now.sum())
    kernel = (share >= KERNEL) & ~(brief & ~grows)
    kernel[np.argsort(-np.where(kernel, share, 0))[KERNELS:]] = False
    special = ~_is_filterable(time)
    asked = time.paths.select(keep) & bool(keep)
    callers = time.tree.parents[time.paths.nodes[special | asked | (kernel | grows)[region_of]]]
    leads = np.isin(time.paths.nodes, time.tree.with_callers(callers)) | (time.paths.parents() < 0)
    is_special, is_asked, is_on_a_path = (np.bincount(region_of, paths) > 0 for paths in (special, asked, leads))
    tests = [is_special, (share >= COARSE) & ~brief, kernel, is_asked, is_on_a_path, ~brief, grows]
    decision = np.select(tests, range(len(tests)), len(tests))
    actions, reasons = (pa.array(texts).take(decision) for texts in zip(*_DECISIONS, strict=True))
    columns = {
        "region": pc.replace_substring(regions.dictionary.cast(pa.string()), "-\\>", unescape("-\\>")),
        "action": actions,
        "reason": reasons,
        "visits": visits,
        "microseconds_per_visit": finite(per_visit),
        "measured": now,
        "prediction": finite(then.astype(float)),
        "share": finite(share),
    }
    excluded = decision == len(tests)
    table = pa.table(columns).take(np.lexsort((-np.where(excluded, visits, share), decision != 1, ~excluded)))
    saved = float(visits[excluded].sum() / max(visits.sum(), TINY))
    facts = FilterFacts(*describe(time), dict(point), saved, _text(models.store, table, point, saved))
    return Answer(table, facts, RegionDecision)


def pattern(name: str) -> str:
    """The pattern that fits a region's name.

    Score-P cuts a line at an unescaped `#`, splits it at unescaped blanks, and hands each piece to fnmatch(3). A
    backslash or a line break cannot be escaped safely, so `?` stands for it.
    """
    if _KEYWORD.fullmatch(name):
        return f"[{name[0]}]{name[1:]}"
    return re.sub(r"[ #*?\[\]]|([\\\x00-\x1f])", lambda found: "?" if found[1] else "\\" + found[0], name)


def _is_filterable(models: StoredModels) -> Mask:
    paradigm = pc.match_substring_regex(models.column("paradigm").fill_null(""), _FILTERABLE)
    kind = pc.is_in(totals.kinds(models), pa.array([Kind.COMPUTATION.value, Kind.KOKKOS.value]))
    return np.asarray(pc.and_(paradigm, kind))


def _rules(store: Store, regions: Sequence[str]) -> list[str]:
    """With Clang, a filter at compile time sees names without their arguments. Only the symbol fits then and later.

    The mangled rules come last, since `MANGLED` holds until it is revoked.
    """
    symbols = symbols_of(store, set(regions))
    plain = [name for name in regions if symbols.get(name, {name}) == {name}]
    if any("(" in name and name not in symbols for name in plain):
        log.warning("The profiles are gone or have no mangled names, so the rules for C++ fit at run time only.")
    lines = [f"  EXCLUDE {pattern(name)}" for name in plain]
    for name in (name for name in regions if symbols.get(name, {name}) != {name}):
        lines += [f"  {_comment(name)}", *(f"  EXCLUDE MANGLED {pattern(symbol)}" for symbol in sorted(symbols[name]))]
    return lines


def _comment(text: str) -> str:
    return "# " + re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def _usual_growth(now: Floats, then: Floats) -> float:
    """The factor by which the middle second of today's time grows, but at least 1."""
    now, then = now[now > 0], then[now > 0]
    if not len(now):
        return 1.0
    return max(float(np.quantile(then / now, 0.5, weights=now, method="inverted_cdf")), 1.0)


def _text(store: Store, table: pa.Table, point: Mapping[str, float], saved: float) -> str:
    def rows(action: str) -> list[dict[str, str]]:
        return list(table.filter(pc.equal(table["action"], action)).select(["region", "share"]).to_pylist())

    excluded, coarse = rows("exclude"), rows("refine")
    comments = [
        f"{outputs.MARK}. Use it with: export SCOREP_FILTERING_FILE=/path/to/this/file",
        f"Short, frequently called functions that stay harmless up to {point_text(point) or 'the measured run'}: "
        + (f"{len(excluded):,}, with {saved:.1%} of all visits." if excluded else "none."),
    ]
    if coarse:
        comments.append("These kernels have so much time of their own that they deserve finer instrumentation:")
        comments += [f"  {row['share']:4.0%}  {row['region']}" for row in coarse]
    lines = [
        *map(_comment, comments),
        "SCOREP_REGION_NAMES_BEGIN",
        *_rules(store, [row["region"] for row in excluded if row["region"]]),
        "SCOREP_REGION_NAMES_END",
    ]
    return "\n".join(lines) + "\n"
