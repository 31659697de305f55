"""Bringing several stores onto common call paths and points, and refusing those that cannot be compared."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.calltree.callpaths import CallPaths
from ..core.settings import Names, as_list
from ..errors import UsageError, listing, unknown_name
from ..profile import Floats
from ..program.observations import Observed, observe
from ..store.folder import choose_metrics
from ..store.models import StoredModels, time_metric
from ..store.records import MetricInfo

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Grid:
    """The points at which several stores are compared."""

    names: Sequence[str]
    points: Floats  # (M, len(names))

    @classmethod
    def of(cls, stores: Sequence[StoredModels], ignore: Names = None) -> Grid:
        """The points that any of the stores has."""
        names = common_parameters(stores, ignore)
        return cls(names, all_points(stores, names))

    def observe(self, models: StoredModels, paths: CallPaths) -> Observed:
        """The series of one metric at these call paths, without the noise that is common to a run."""
        return observe(models, level_runs=True).arranged(paths.positions(models.paths), self.names, self.points)


def common_parameters(stores: Sequence[StoredModels], ignore: Names = None) -> list[str]:
    """The parameters that vary in any store. The others must agree, unless they are ignored."""
    designs, ignored = [models.info.design for models in stores], as_list(ignore)
    varying = list(dict.fromkeys(name for design in designs for name in design.parameters))
    for name in ignored:
        if name in varying:
            raise UsageError(f"--ignore {name}: it varies within a store. Choose one of its values with --where.")
        if not any(name in design.names for design in designs):
            raise unknown_name("parameter", name, [name for design in designs for name in design.names])
    first = stores[0]
    for other in stores[1:]:
        one, two = first.info.design, other.info.design
        pair = f"{first.store.path} and {other.store.path}"
        if not set(varying) <= {*one.names} & {*two.names}:
            raise UsageError(
                f"{pair} have different parameters: {listing(one.names) or '(none)'} against "
                f"{listing(two.names) or '(none)'}. Ingest both with the same names, using --pattern or --param."
            )
        for name in sorted({*one.fixed} & {*two.fixed} - {*varying, *ignored}):
            if one.fixed[name] != two.fixed[name]:
                raise UsageError(
                    f"{pair} differ in the parameter {name}: {one.fixed[name]:.12g} against {two.fixed[name]:.12g}. "
                    f"If that is the comparison you want, add --ignore {name}."
                )
        _check_views(first, other, pair)
    return varying


def common_metrics(stores: Sequence[StoredModels], metric: Names = None) -> list[str]:
    """The named metrics, or else those that all stores have and that are no extremes. Time comes first."""
    known = [models.info.metrics for models in stores]
    names = choose_metrics(known[0], metric)
    if not metric:
        names = [name for name in names if all(name in metrics for metrics in known)]
        if not names:
            each = "; ".join(f"{models.store.path} has {listing(models.info.metrics)}" for models in stores[:4])
            raise UsageError(f"The stores have no metric in common: {each}. Ingest them with the same names.")
        names = compared_metrics({name: known[0][name] for name in names})
        names = [name for name in names if any(metrics[name].has_data for metrics in known)] or names
    for name in names:
        stated = next((models for models in stores if models.info.metrics[name].unit), stores[0])
        for other in stores:
            one, two = stated.info.metrics[name], other.info.metrics[name]
            if not one.same_unit(two):
                raise UsageError(
                    f"{name} is in {one.unit} in {stated.store.path}, but in {two.unit} in {other.store.path}. "
                    "Convert one of the inputs, or choose another --metric."
                )
    return _time_first({name: known[0][name] for name in names})


def compared_metrics(metrics: Mapping[str, MetricInfo]) -> list[str]:
    """Those that are no extremes, or else all. Time comes first."""
    return _time_first(
        {name: metric for name, metric in metrics.items() if metric.combine not in ("min", "max")} or metrics
    )


def warn_of_gaps(stores: Sequence[StoredModels], metrics: Sequence[str], ignore: Names = None) -> None:
    """Say what cannot be checked or compared, because only some of the stores have it."""
    designs = [models.info.design for models in stores]
    named = [{*design.names} for design in designs]
    for name in sorted(set.union(*named) - set.intersection(*named) - {*as_list(ignore)}):
        log.warning("Not all stores state the parameter %s. Check that it is the same in all.", name)
    known = [{*models.info.metrics} for models in stores]
    if lacking := sorted({name for models in stores for name in models.metrics} - set.intersection(*known)):
        log.warning("Not all stores have %s, so that is not compared.", listing(lacking))
    for name in metrics:
        unit = max(models.info.metrics[name].unit for models in stores)
        for models in stores:
            if unit and not models.info.metrics[name].unit:
                log.warning("%s gives no unit for %s. It is taken to be %s.", models.store.path, name, unit)


def all_callpaths(stores: Sequence[StoredModels]) -> CallPaths:
    """The call paths that any of the models have."""
    return CallPaths.concat([models.paths for models in stores]).unique()


def all_points(stores: Sequence[StoredModels], names: Sequence[str]) -> Floats:
    """The points at which any of the stores was measured."""
    designs = [models.info.design for models in stores]
    points = np.vstack([design.full[:, [design.names.index(name) for name in names]] for design in designs])
    return np.unique(points, axis=0) if names else points[:1]


def _time_first(metrics: Mapping[str, MetricInfo]) -> list[str]:
    time = time_metric(metrics) if metrics else None
    return sorted(metrics, key=lambda name: name != time)


def _check_views(first: StoredModels, other: StoredModels, pair: str) -> None:
    one, two = first.info, other.info
    if (one.view.reduce, one.view.inclusive) != (two.view.reduce, two.view.inclusive):
        options = f"--reduce {one.view.reduce}" + " --inclusive" * one.view.inclusive
        raise UsageError(
            f"{pair} were modeled with different reductions: {one.view} against {two.view}. "
            f"Refit with `extrap-pipeline model --store {other.store.path} {options}`."
        )
    old, new = one.view.definitions, two.view.definitions
    for name in sorted(name for name in old.keys() & new.keys() if old[name] != new[name]):
        raise UsageError(
            f"{pair} define {name} differently, with --derive or --group. Run `model` on both with the same options: "
            + " ".join(two.view.additions)
        )
    if one.selection["callpath"] != two.selection["callpath"]:
        raise UsageError(f"{pair} were modeled with different --callpath options. Run `model` on both with the same.")
