"""A saved experiment that Extra-P 4.2.5 opens: a ZIP archive with the statistics of each point, and the models."""

from __future__ import annotations

import json
import logging
import math
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..core.pmnf.notation import Formula, as_fraction
from ..errors import listing
from .extrap_layout import Experiment, PrintedModel

_VERSION = "4.2.5"
_MOST_SEGMENTS = 2

log = logging.getLogger(__name__)


def write_experiment(file: Path, experiment: Experiment, name: str, measure: str, scaling: str | None) -> None:
    """Write the measurements, and the models as the set `name`. `measure` and `scaling` are in Extra-P's words."""
    parameters, common = experiment.parameters, {"use_median": measure == "median", "use_measure": measure.upper()}
    measurements: dict[str, dict[str, Any]] = {}
    models: dict[str, dict[str, Any]] = {}
    cut = []
    for entry in experiment.entries.values():
        measurements.setdefault(entry.callpath, {})[entry.metric] = _measurements(entry)
        segments = entry.model["segments"] or ()
        if segments and (len(segments) > _MOST_SEGMENTS or len(parameters) > 1):
            cut.append(entry.callpath)
            segments = ()
        models.setdefault(entry.callpath, {})[entry.metric] = _model(entry, segments, parameters, common)
    if cut:
        log.warning("Extra-P holds two segments in one parameter at most. Only the last is saved for %s.", listing(cut))
    modeler = {**common, "$type": "SingleParameterModeler" if len(parameters) == 1 else "MultiParameterModeler"}
    document = {
        "Extra-P": _VERSION,
        **({"scaling": scaling} if scaling else {}),
        "parameters": parameters,
        "measurements": measurements,
        "modelers": [{"name": name, "modeler": modeler, "models": models}],
    }
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("experiment.json", json.dumps(document))


def _number(value: float) -> float | str:
    """JSON has no NaN and no infinity, so Extra-P writes them as text."""
    return value if math.isfinite(value) else str(value)


def _measurements(entry: PrintedModel) -> list[dict[str, Any]]:
    counts = (entry.values == entry.values).sum(axis=1).tolist()
    names = {"min": "minimum", "max": "maximum"}
    return [
        {"coordinate": point, **{names.get(key, key): _number(x) for key, x in numbers.items()}, "repetitions": count}
        for (point, numbers), count in zip(entry.statistics(), counts, strict=True)
    ]


def _model(
    entry: PrintedModel, segments: Sequence[Formula], parameters: list[str], common: dict[str, Any]
) -> dict[str, Any]:
    errors, mean = entry.errors(), float(entry.fitted.mean())
    costs = {key: _number(errors[key.lower()]) for key in ("RSS", "rRSS", "SMAPE", "AR2", "RE")}
    costs["nRSS"] = _number(math.sqrt(errors["rss"]) / mean if mean else math.nan)

    def model(function: dict[str, Any]) -> dict[str, Any]:
        kind = function["$type"].replace("Segmented", "SingleParameter").replace("Function", "Hypothesis")
        settings = {f"_{key}": value for key, value in common.items()}
        return {"hypothesis": {"function": function, **costs, **settings, "_costs_are_calculated": True, "$type": kind}}

    if not segments:
        return model(_function(entry.model, parameters))
    functions, end, start = [_function(part, parameters) for part in segments], segments[0]["end"], segments[1]["start"]
    whole = {"segments": functions, "intervals": [["-inf", end], [start, "inf"]], "$type": "SegmentedFunction"}
    names = {"callpath": {"name": entry.callpath, "tags": {}}, "metric": {"name": entry.metric, "tags": {}}}
    changes = [point | names for point in _measurements(entry) if point["coordinate"][0] in (end, start)]
    parts = list(map(model, functions))
    return {**model(whole), "segment_models": parts, "changing_points": changes, "$type": "SegmentedModel"}


def _function(formula: Formula, parameters: list[str]) -> dict[str, Any]:
    terms = []
    for term in formula["terms"]:
        factors = {str(parameters.index(one["parameter"])): _factor(one) for one in term["factors"]}
        shape = factors["0"] if len(parameters) == 1 else {"parameter_term_pairs": factors}
        terms.append({**shape, "coefficient": term["coefficient"]})
    kind = "Constant" if not terms else "SingleParameter" if len(parameters) == 1 else "MultiParameter"
    function = {"constant_coefficient": _number(formula["constant"]), "$type": f"{kind}Function"}
    return {**function, "compound_terms": terms} if terms else function


def _factor(factor: Formula) -> dict[str, Any]:
    exponents = {"polynomial": factor["poly"], "logarithm": factor["log"]}
    simple = [{"term_type": kind, "exponent": str(as_fraction(value))} for kind, value in exponents.items() if value]
    return {"coefficient": 1.0, "simple_terms": simple}
