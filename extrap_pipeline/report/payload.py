"""Everything that the page's scripts know: a small description in JSON, and blocks of columns."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..analysis import listing, ranking
from ..core.calltree.callpaths import CallPaths
from ..core.short_names import ShortName, short_names
from ..modeling.stats.student import t_quantile
from ..profile import SUM_OF_ALL, Indices
from ..program import totals
from ..program.direction import GAIN, direction_of
from ..program.prediction import FARTHEST, as_points, predictions
from ..store.models import StoredModels
from ..store.sums import are_groups
from .findings import URGENT, ReportFindings, paths_of
from .packing import Columns, PackedBlock, Strings, for_display, pack
from .references import Reference, references
from .selection import Candidates, Kept
from .subject import Subject
from .trend import Trend
from .wording import FLAGS, label_of, unit_of

MOST_STAND_INS = 20_000
_FEWEST_STAND_INS = 200
_CHANGE_FIELDS = ["night", "change", "kind", "first_night", "last_good_night", "ratio"]


@dataclass(frozen=True)
class Payload:
    """`description` refers to the blocks by their position."""

    description: dict[str, Any]
    blocks: list[PackedBlock]
    nodes: dict[str, int]  # of the call paths that the findings list
    plotted: dict[str, set[int]]  # by metric, those of these nodes whose models the page has


class MetricFacts:
    """What is true of one metric however many of its models are kept."""

    def __init__(self, subject: Subject, name: str, findings: ReportFindings) -> None:
        own = np.asarray(pc.equal(subject.models.column("metric"), name))
        models, info = subject.models.take(own), subject.info
        program, urgent = totals.whole_program(models), findings.is_listed(name, models.paths)
        adds_up, measured = totals.adds_up(program), float(np.nansum(program.measured))
        in_program, is_group = models.paths.positions(program.paths) >= 0, are_groups(models.column("paradigm"))
        is_total = in_program & (info.metrics[name].whole != SUM_OF_ALL)  # a table's total is no part of the program
        self.name = name
        self.candidates = Candidates(models, subject.chosen[own], urgent, in_program & adds_up, subject.target)
        self.columns = {**_growth(models, program), "isGroup": is_group, "isPart": ~is_group & ~is_total}
        self.description = {
            "name": name,
            "unit": unit_of(info, name),
            "label": label_of(info, name),
            "addsUp": adds_up,
            "isRate": direction_of(subject.models, name) == GAIN,
            "measuredTotal": measured if adds_up and np.isfinite(measured) else None,
        }


def build(
    subject: Subject, metrics: Sequence[MetricFacts], counts: Indices, findings: ReportFindings, trend: Trend | None
) -> Payload:
    """Pack the most important `counts` models of each metric."""
    stand_ins = max(MOST_STAND_INS // len(metrics), _FEWEST_STAND_INS)
    kept = [metric.candidates.keep(int(count), stand_ins) for metric, count in zip(metrics, counts, strict=True)]
    named, followed = paths_of(findings.named), trend.followed.values() if trend else []
    paths = CallPaths.concat([*(part.listed.paths for part in kept), named, *followed]).with_callers()
    packer = _Packer(paths.take(paths.tree_order()), subject.info.parameters)
    nodes = dict(zip(findings.named, named.positions(packer.paths).tolist(), strict=True))
    drawn: dict[str, dict[int, list[Reference]]] = defaultdict(lambda: defaultdict(list))
    for row, reference in references(subject, findings):
        drawn[row["metric"]][nodes[row["callpath"]]].append(reference)
    described, plotted = [], {}
    for metric, part in zip(metrics, kept, strict=True):
        extra = {name: column[part.rows] for name, column in metric.columns.items()}
        extra |= {
            "weight": part.weights,
            "badges": packer.strings.numbers(findings.badges(metric.name, part.listed.paths)),
        }
        entry = {"leftOut": part.left_out, "estimated": part.estimated, "references": drawn[metric.name]}
        baseline = subject.baseline.of_metric(metric.name) if subject.baseline else None
        old = baseline and packer.other(baseline.among(part.listed.paths), part, f"baseline {subject.baseline_name}")
        others = {"old": old or None, **packer.trend(trend, metric.name, part)}
        plotted[metric.name] = set(named.take(named.positions(part.listed.paths) >= 0).positions(packer.paths).tolist())
        described.append(metric.description | entry | packer.models(part.models, len(part.rows), extra) | others)
    info = subject.info
    description = {
        "parameters": [
            {"name": name, "values": np.unique(column).tolist(), "largest": info.largest[name]}
            for name, column in zip(info.parameters, info.design.points.T, strict=True)
        ],
        "target": list(subject.target.values()),
        "axis": info.parameters.index(subject.along) if subject.along else 0,
        "inclusive": info.view.inclusive,
        "points": info.design.points.tolist(),
        "flags": [{"bit": flag.value, "words": flag.words, **asdict(wording)} for flag, wording in FLAGS.items()],
        "scaling": findings.scaling and findings.scaling.description,
        "groups": info.view.groups,
        "farthest": FARTHEST,
        "urgent": URGENT,
        "trend": trend and {"label": trend.label, "nights": trend.nights, "leftOut": trend.left_out},
        "regressions": trend and list(trend.open_regressions.items()),
        "negligible": ranking.NEGLIGIBLE,
        "metrics": described,
        **packer.finish(),
    }
    return Payload(description, packer.blocks, nodes, plotted)


class _Packer:
    """Collects the blocks of one page."""

    def __init__(self, paths: CallPaths, parameters: Sequence[str]) -> None:
        self.paths, self.parameters = paths, parameters
        self.strings = Strings()
        self.blocks: list[PackedBlock] = []

    def finish(self) -> dict[str, Any]:
        """Add the call tree and the string table."""
        regions = self.paths.regions().dictionary_encode()
        shorts, region = short_names(regions.dictionary.to_pylist()), np.asarray(regions.indices)
        tree = {
            "depth": self.paths.depths(),
            "name": self.strings.numbers(regions.dictionary)[region],
            "short": self.strings.numbers(pa.array([short.text for short in shorts], pa.string()))[region],
            "telling": np.array([_telling_span(short) for short in shorts])[region],
        }
        return {
            "tree": self._add(tree),
            "strings": self._add(self.strings.columns()),
            "layouts": [block.layout for block in self.blocks],
        }

    def models(self, models: StoredModels, shown: int, extra: Columns) -> dict[str, Any]:
        """Add the blocks of one metric. Only the first `shown` models get names, texts and measurements."""
        listed = models.take(np.arange(shown))
        columns = {
            **vars(models.formulas),
            "state": models.forecast_state,
            "node": listed.paths.positions(self.paths),
            "measured": listed.measured,
            "formula": self.strings.numbers(listed.column("formula")),
            "flags": listed.flags,
            "risk": for_display(np.asarray(listed.column("outgrow_probability"), dtype=float)),
            **extra,
        }
        axes = [self.parameters.index(name) for name in models.info.parameters]  # a baseline may have another order
        return {"models": self._add(columns), "details": self._add(self._details(listed, axes)), "axes": axes}

    def other(self, models: StoredModels | None, part: Kept, title: str) -> dict[str, Any] | None:
        """Add the models of a baseline or of another night."""
        if not models:
            return None
        about = {"title": title, "hasLargestRun": models.info.largest == part.models.info.largest}
        return self.models(models, len(models), {}) | about

    def trend(self, trend: Trend | None, metric: str, part: Kept) -> dict[str, Any]:
        """Add a metric's models of each night, and give its changes by node."""
        changes: dict[int, list[dict[str, Any]]] = defaultdict(list)
        if trend is None or metric not in trend.followed:
            return {"nights": [], "changes": changes}
        table = trend.changes.filter(pc.field("metric") == metric)
        paths = CallPaths.parse(table["callpath"].combine_chunks())
        followed = paths.positions(trend.followed[metric]) >= 0
        rows = table.filter(followed).select(_CHANGE_FIELDS).to_pylist()
        for node, row in zip(paths.take(followed).positions(self.paths).tolist(), rows, strict=True):
            changes[node].append(row)
        nights = zip(trend.nights, trend.models[metric], strict=True)
        return {
            "nights": [self.other(one, part, f"{trend.label} {night}") for night, one in nights],
            "changes": changes,
        }

    def _details(self, models: StoredModels, axes: list[int]) -> Columns:
        """What only the plot and its caption need. `axes` are the places of the models' parameters on the page."""
        points, values = listing.measured_values(models)
        present, segments = np.isfinite(values), models.segments
        quality = np.column_stack([np.asarray(models.column(name), dtype=float) for name in ("smape", "adjusted_r2")])
        return {
            "points": points[:, np.argsort(axes)],
            "counts": present.sum(axis=2),
            "values": for_display(values[present]),
            "student": t_quantile(0.975, np.arange(values.shape[2] + 1) - 1.0),
            "quality": for_display(quality),
            "runnerUp": self.strings.numbers(models.column("runner_up")),
            "segmentRow": segments.series,
            "segmentAxis": np.array(axes, dtype=np.int64)[segments.parameter],
            "segmentRange": np.column_stack([segments.start, segments.end]),
            "segmentFormula": self.strings.numbers(models.column("segments").flatten().field("formula")),
            **vars(segments.formulas),
        }

    def _add(self, columns: Columns) -> int:
        self.blocks.append(pack(columns))
        return len(self.blocks) - 1


def _telling_span(name: ShortName) -> list[int]:
    """Where the telling word starts and ends, in the UTF-16 units that JavaScript counts."""
    if name.text.isascii():
        return [name.start, name.end]
    return [len(name.text[:end].encode("utf-16-le")) // 2 for end in (name.start, name.end)]


def _growth(models: StoredModels, program: StoredModels) -> Columns:
    """For each parameter, the models' exponents in it and their places in the ranking by growth."""
    axes = []
    for axis, along in enumerate(models.info.parameters or [None]):
        far = predictions(models, as_points(ranking.horizon(models.info, along)))[:, 0]
        place = np.argsort(ranking.order_by_growth(models, program, along, far))
        axes.append((place, ranking.is_negligible(far, models, program), *models.formulas.growth(axis)))
    names = ("growthPlace", "negligible", "growthPoly", "growthLog")
    return {name: np.column_stack(columns) for name, columns in zip(names, zip(*axes, strict=True), strict=True)}
