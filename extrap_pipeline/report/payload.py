"""Everything that the page's scripts know: a small description in JSON, and blocks of columns."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..analysis import listing, ranking
from ..analysis.growth import is_always_zero, levels_off
from ..analysis.speedup import Speedups
from ..core.calltree.callpaths import CallPaths
from ..core.pmnf import Flag
from ..core.short_names import short_names
from ..core.text import change
from ..modeling.stats.repetitions import combine
from ..modeling.stats.student import t_quantile
from ..profile import SUM_OF_ALL
from ..program import totals
from ..program.prediction import FARTHEST, as_points, predictions
from ..program.shares import total_of
from ..store.models import StoredModels
from .evidence import Evidence
from .findings import MOST_ROWS, URGENT, ReportFindings
from .forecasts import pack_forecasts
from .packing import Blocks, for_display
from .subject import Subject
from .trend import Trend, paths_of
from .wording import FLAGS, GROWTH_CLASSES, growth_chip, label_of, unit_of

MOST_STAND_INS = 20_000
"""For all metrics together."""
_STAND_INS_OF_OTHERS = 500
_LABEL_ROOM = 36
_CHANGE_FIELDS = ["night", "badge", "was", "kind", "first_night", "last_good_night", "ratio"]


class Payload:
    """The data of one page, which lists some models of each of the subject's metrics."""

    def __init__(
        self, subject: Subject, listed: Sequence[StoredModels], findings: ReportFindings, trend: Trend | None
    ) -> None:
        self._subject, self._findings, self._trend = subject, findings, trend
        self.blocks, self.evidence = Blocks(), Evidence(subject, findings)
        former = pc.unique(trend.changes["was"].drop_null()).to_pylist()[:MOST_ROWS] if trend else []
        texts = findings.named + former
        named, followed = paths_of(texts), trend.followed.values() if trend else []
        paths = CallPaths.concat([*(models.paths for models in listed), named, *followed]).with_callers()
        self._paths = paths.take(paths.tree_order())
        self.nodes = dict(zip(texts, named.positions(self._paths).tolist(), strict=True))
        self.plotted = {models.metrics[0]: set(models.among(named).callpaths.to_pylist()) for models in listed}
        info, scaling = subject.info, findings.scaling
        unjudged = [night for night, how in trend.judged.items() if how.problems] if trend else []
        self.description = {
            "parameters": [
                {"name": name, "values": np.unique(column).tolist(), "largest": info.largest[name]}
                for name, column in zip(info.parameters, info.design.points.T, strict=True)
            ],
            "target": list(subject.target.values()),
            "level": subject.models.level,
            "axis": info.parameters.index(subject.along) if subject.along else 0,
            "inclusive": info.view.inclusive,
            "points": info.design.points.tolist(),
            "flags": [{"bit": flag.value, "words": flag.words, **wording._asdict()} for flag, wording in FLAGS.items()],
            "badges": findings.badge_names,
            "growthClasses": list(GROWTH_CLASSES.items()),
            "scaling": scaling and _speedups(scaling),
            "groups": info.view.groups,
            "farthest": FARTHEST,
            "urgent": URGENT,
            "trend": trend and {"label": trend.label, "nights": trend.nights, "unjudged": unjudged},
            "regressions": list(findings.regressions.items()),
            "negligible": ranking.NEGLIGIBLE,
            "metrics": [self._metric(models) for models in listed],
            "tree": self._tree(),
            "strings": self.blocks.add_strings(),
        }

    def _tree(self) -> dict[str, Any]:
        regions = self._paths.regions().dictionary_encode()
        shorts = short_names(regions.dictionary.to_pylist())
        # Where the telling word starts and ends, in the UTF-16 units that JavaScript counts
        telling = [[len(one.text[:end].encode("utf-16-le")) // 2 for end in (one.start, one.end)] for one in shorts]
        columns = {
            "name": regions.dictionary,
            "short": pa.array([short.text for short in shorts]),
            "label": pa.array([short.within(_LABEL_ROOM) for short in shorts]),
            "telling": np.array(telling),
        }
        return self.blocks.add({"depth": self._paths.depths(), "region": np.asarray(regions.indices), **columns})

    def _metric(self, listed: StoredModels) -> dict[str, Any]:
        subject, (name,), info = self._subject, listed.metrics, listed.info
        models = subject.models.of_metric(name)
        total, is_group, is_total = total_of(models), totals.is_group(listed), totals.is_total(listed)
        has_share = totals.has_share(listed, total) if total else np.zeros(len(listed), bool)
        growth, chips = _growth(listed, totals.whole_program(models))
        columns = {
            "flags": listed.flags,
            "badges": self._findings.badges(listed),
            "risk": for_display(np.asarray(listed.column("outgrow_probability"), dtype=float)),
            "isGroup": is_group,
            "isRanked": totals.unless_none((~is_total | info.view.inclusive) & ~is_always_zero(listed)),
            "hasShare": has_share & (listed.flags & Flag.THROTTLED == 0),
            "isConcurrent": totals.is_concurrent(listed) & ~has_share,
            "isPart": ~is_group & ~is_total & (has_share | (total is None)),
        }
        references, most = defaultdict[int, list[object]](list), MOST_STAND_INS // len(subject.metrics)
        for callpath, reference in self.evidence.references(listed):
            if reference not in references[self.nodes[callpath]]:  # a serial part may also be a growing imbalance
                references[self.nodes[callpath]].append(reference)
        return {
            "name": name,
            "unit": unit_of(info, name),
            "label": label_of(info, name),
            "addsUp": total is not None,
            "isStated": info.metrics[name].whole != SUM_OF_ALL,
            "isRate": info.metrics[name].is_rate,
            "isAlone": len(models) == 1,
            "measuredTotal": total and total.column("measured")[0].as_py(),
            "leftOut": len(subject.models.take(subject.chosen).of_metric(name)) - len(listed),
            "alwaysZero": int(is_always_zero(listed).sum()),
            "chips": chips,
            "references": references,
            "old": self._baseline(listed),
            **self._nights(name),
            **self._models(listed, listed.paths, columns | growth),
            "forecasts": pack_forecasts(self.blocks, listed, subject, most, models if total else None),
        }

    def _nights(self, metric: str) -> dict[str, Any]:
        """A metric's models of each night, and its changes by node, the latest first."""
        trend, changes = self._trend, defaultdict[int, list[dict[str, Any]]](list)
        if trend is None or metric not in trend.followed:
            return {"nights": [], "changes": changes}
        is_own = np.asarray(pc.equal(trend.changes["metric"], metric))
        is_own &= trend.paths.positions(trend.followed[metric]) >= 0
        rows = trend.changes.filter(is_own).select(_CHANGE_FIELDS).to_pylist()
        for node, row in zip(trend.paths.take(is_own).positions(self._paths).tolist(), rows, strict=True):
            ratio = change(row["ratio"]) if row["ratio"] else ""
            changes[node].append(row | {"was": self.nodes.get(row["was"]), "ratio": ratio})
        nights = zip(trend.nights, trend.models[metric], strict=True)
        packed = [earlier and self._other(*earlier, f"{trend.label} {night}") for night, earlier in nights]
        return {"nights": packed, "changes": changes}

    def _baseline(self, listed: StoredModels) -> dict[str, Any] | None:
        baseline, differences = self._subject.baseline, self._findings.differences
        if not (baseline and differences):
            return None
        models, paths = differences.facts["renames"].among(baseline.of_metric(listed.metrics[0]), listed.paths)
        return self._other(models, paths, f"baseline {self._subject.baseline_name}")

    def _other(self, models: StoredModels, paths: CallPaths, title: str) -> dict[str, Any] | None:
        """The models of a baseline or of another night, which have these call paths now."""
        if not models:
            return None
        forecasts = pack_forecasts(self.blocks, models, self._subject, _STAND_INS_OF_OTHERS)
        return self._models(models, paths, {}) | {"title": title, "forecasts": forecasts}

    def _models(self, models: StoredModels, paths: CallPaths, more: dict[str, Any]) -> dict[str, Any]:
        """One block for the tables, and one with what only the plot and its caption need."""
        axes = [*map(self._subject.info.parameters.index, models.info.parameters)]  # a baseline may have another order
        points, values = listing.measured_values(models)
        present, segments = np.isfinite(values), models.segments
        quality = np.column_stack([np.asarray(models.column(name), dtype=float) for name in ("smape", "adjusted_r2")])
        details = {
            "points": points[:, np.argsort(axes)],
            "counts": present.sum(axis=2),
            "values": for_display(values[present]),
            "student": t_quantile(0.975, np.arange(values.shape[2] + 1) - 1.0),
            "quality": for_display(quality),
            "runnerUp": models.column("runner_up"),
            "segmentRow": segments.series,
            "segmentAxis": np.array(axes, dtype=np.int64)[segments.parameter],
            "segmentRange": np.column_stack([segments.start, segments.end]),
            "segmentFormula": models.column("segments").flatten().field("formula"),
            **vars(segments.formulas),
        }
        rows = {"node": paths.positions(self._paths), "measured": models.measured, "formula": models.column("formula")}
        if models.info.largest != self._subject.info.largest:  # another night is shown at tonight's largest run
            is_there = (details["points"] == list(self._subject.info.largest.values())).all(axis=1)
            there = combine(values[:, is_there], models.info.settings.measure)
            rows["measured"] = there[:, 0] if is_there.any() else np.full(len(models), np.nan)
        rows |= {"isThrottled": models.flags & Flag.THROTTLED != 0, **more}
        return {"rows": self.blocks.add(rows), "details": self.blocks.add(details), "axes": axes}


def _speedups(answer: Speedups) -> dict[str, Any]:
    """What scripts/speedup.js draws."""
    facts, rows = answer.facts, answer.columns.drop_columns("losses").to_pylist()
    line = {"parameter": facts.parameter, "at": facts.at, "least": facts.efficient.efficiency}
    return {"kind": facts.scaling, "unit": next(iter(facts.units.values())), "rows": rows, **line}


def _growth(models: StoredModels, program: StoredModels) -> tuple[dict[str, Any], list[dict[str, str]]]:
    """For each parameter, the models' places in the ranking by growth and which of the distinct chips they have."""
    formulas, axes = models.formulas, []
    is_known = np.asarray(models.column("points").fill_null(2)) > 1
    for axis, along in enumerate(models.info.parameters or [None]):
        far = predictions(models, as_points(ranking.horizon(models.info, along)))[:, 0]
        is_small = ranking.is_negligible(models, program, along, far)
        place = np.argsort(ranking.order_by_growth(models, along, far, is_small))
        poly, log = formulas.growth(axis)
        poly[levels_off(formulas) & formulas.poly[..., axis : axis + 1].any(axis=(1, 2))] = -1
        axes.append((place, is_small, np.where(is_known, axis, -1), poly, log))
    place, is_negligible, *orders = (np.column_stack(columns) for columns in zip(*axes, strict=True))
    distinct, chip = np.unique(np.reshape(orders, (3, -1)).T, axis=0, return_inverse=True)
    names = [*models.info.parameters, None]
    chips = [growth_chip(names[int(axis)], poly, log) for axis, poly, log in distinct.tolist()]
    return {"growthPlace": place, "negligible": is_negligible, "chip": chip.reshape(place.shape)}, chips
