"""`history`: the first night on which each call path changed, or since which it is worse."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.answer import Answer
from ..core.calltree.callpaths import CallPaths, positions
from ..store.models import StoredModels
from . import alignment
from .comparison import Comparison, Normal
from .findings import ComparisonFacts, Finding, with_undecided_flag
from .policy import Criteria


@dataclass(frozen=True)
class HistoryFacts(ComparisonFacts):
    """The stores, from the oldest to the newest. The verdict on the whole program is that of the last."""

    stores: list[str]


History = Answer[HistoryFacts, Finding]


def history(stores: Sequence[StoredModels], accepted: Sequence[bool], criteria: Criteria) -> History:
    """One row per call path and metric, under its latest name, with the earliest changes first."""
    stores = alignment.in_one_view(stores)
    normal, known = Normal.of("1", stores[0], criteria), dict[str, tuple[pa.Table, CallPaths]]()
    units: dict[str, str] = {}
    for night, models in enumerate(stores[1:], 2):
        comparison = Comparison(normal, str(night), models, criteria, accepted[night - 1])
        if night == len(stores):
            comparison.refuse_or_warn()
        elif comparison.doubts and not accepted[night - 1]:
            continue
        normal, units = comparison.following(), units | comparison.units
        for name in comparison.units:
            table, rows = comparison.metrics[name].findings
            table = table.append_column("latest_ratio", table["ratio"])
            paths = comparison.metrics[name].paths.take(rows)
            known[name] = _continued(*known[name], table, paths, comparison) if name in known else (table, paths)
    table = with_undecided_flag(pa.concat_tables(rows for rows, _ in known.values()))
    paths = CallPaths.concat([own for _, own in known.values()])
    changed = pc.not_equal(table["change"], "same")
    first = pc.if_else(changed, table["first_night"], None).cast(pa.int64())
    folders = [str(models.store.path) for models in stores]
    columns = {
        **{name: table[name] for name in ("metric", "change")},
        "night": first,
        "store": pa.array(["", *folders]).take(first),
        "depends_on_scale": pc.equal(table["kind"].fill_null(""), "growth"),
        "ratio": pc.if_else(changed, table["ratio"], None),
        **{name: table[name] for name in ("latest_ratio", "p_value", "undecided", "was", "includes", "listed")},
    }
    facts = HistoryFacts(**vars(replace(comparison.facts(table), units=units)), stores=folders)
    effect, listed = np.abs(np.asarray(table["effect"].fill_null(0))), np.asarray(table["listed"])
    metric = positions(table["metric"].combine_chunks(), pa.array(list(units)))
    order = np.lexsort((-effect, ~listed, np.asarray(first.fill_null(len(stores) + 1)), metric))
    return Answer(pa.table(columns), facts, Finding, paths).take(order[paths.select(criteria.callpaths)[order]])


def _continued(
    earlier: pa.Table, old: CallPaths, tonight: pa.Table, paths: CallPaths, comparison: Comparison
) -> tuple[pa.Table, CallPaths]:
    """A call path keeps the row of its first change, unless a regression has begun since. So does one that is gone."""
    old = comparison.followed(old)
    row, gone = paths.positions(old), np.flatnonzero(old.positions(paths) < 0)
    before = earlier.take(pa.array(row, mask=row < 0))
    change, earlier_change = (rows["change"].to_numpy() for rows in (tonight, before))
    has_changed = np.asarray(before["listed"].fill_null(False)) & ~np.isin(earlier_change, ["undecided", "same"])
    goes_on = (earlier_change == "worse") & (tonight["first_night"].to_numpy() == before["first_night"].to_numpy())
    keeps = has_changed & (goes_on | ~np.isin(change, ["worse", "accepted"]))
    table = pa.concat_tables([tonight, before]).take(np.arange(len(row)) + keeps * len(row))
    was = pc.coalesce(before["was"], tonight["was"])
    listed = pc.or_(table["listed"], pc.and_(pc.is_valid(before["was"]), before["listed"].fill_null(False)))
    for name, column in {"latest_ratio": tonight["ratio"], "was": was, "listed": listed}.items():
        table = table.set_column(table.schema.get_field_index(name), name, column)
    return pa.concat_tables([table, earlier.take(gone)]), CallPaths.concat([paths, old.take(gone)])
