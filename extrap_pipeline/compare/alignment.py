"""Which parameters, metrics and view two stores have in common, and refusing those that cannot be compared."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.settings import PathLike, Reduce
from ..errors import StoreError, UsageError, listing, unknown_name
from ..fitting.stores import fit_unstored
from ..profile import Floats
from ..program.loading import in_view, load_models
from ..store import Store
from ..store.models import ModelInfo, StoredModels, read_info, time_metric
from ..store.views import keeps_the_mean
from ..vocabulary import seconds_per

log = logging.getLogger(__name__)


class Side(NamedTuple):
    """The description of a store's models, and what to call that store."""

    title: str
    info: ModelInfo

    @classmethod
    def of(cls, models: StoredModels) -> Side:
        """That of some models."""
        return cls(str(models.store.path), models.info)


def common_parameters(old: Side, new: Side, ignore: Sequence[str] = ()) -> list[str]:
    """The parameters that vary in either store. The views must agree, and so must the others unless ignored."""
    one, two, pair = old.info.design, new.info.design, f"{old.title} and {new.title}"
    varying = list(dict.fromkeys([*one.parameters, *two.parameters]))
    for name in ignore:
        if name in varying:
            raise UsageError(f"--ignore {name}: it varies within a store. Choose one of its values with --where.")
        if name not in {*one.names, *two.names}:
            raise unknown_name("parameter", name, [*one.names, *two.names])
    if not set(varying) <= {*one.names} & {*two.names}:
        raise UsageError(
            f"{pair} have different parameters: {listing(one.names) or '(none)'} against "
            f"{listing(two.names) or '(none)'}. Ingest both with the same names, using --pattern or --param."
        )
    for name in sorted({*one.fixed} & {*two.fixed} - {*ignore}):
        if one.fixed[name] != two.fixed[name]:
            raise UsageError(
                f"{pair} differ in the parameter {name}: {one.fixed[name]:.12g} against {two.fixed[name]:.12g}. "
                f"If that is the comparison you want, add --ignore {name}."
            )
    _check_views(old, new, pair)
    return varying


def check_metrics(old: Side, new: Side, names: Sequence[str]) -> None:
    """Refuse stores that have none of these metrics in common, or one in different units."""
    if not (shared := [name for name in names if name in old.info.metrics]):
        each = "; ".join(f"{side.title} has {listing(side.info.metrics)}" for side in (old, new))
        raise UsageError(f"The stores have no metric in common: {each}. Ingest them with the same names.")
    for name in shared:
        one, two = old.info.metrics[name], new.info.metrics[name]
        if not one.same_unit(two):
            raise UsageError(
                f"{name} is in {one.unit} in {old.title}, but in {two.unit} in {new.title}. "
                "Convert one of the inputs, or choose another --metric."
            )


def judged_metrics(models: StoredModels, named: Sequence[str]) -> list[str]:
    """The metrics of some models, with the time first. Unless they are named, minima are left out, and so are maxima
    of time: the longest single visit says nothing that the time does not."""
    metrics = {name: models.info.metrics[name] for name in models.metrics}
    time = time_metric(metrics)
    extremes = {
        name
        for name, one in metrics.items()
        if one.combine == "min" or (one.combine == "max" and seconds_per(one.unit))
    }
    return [time, *(name for name in metrics if name != time and (named or name not in extremes))]


def warn_of_gaps(old: Side, new: Side, ignore: Sequence[str]) -> None:
    """Say what cannot be checked or compared, because only one of the stores has it."""
    for name in sorted(({*old.info.design.names} ^ {*new.info.design.names}) - {*ignore}):
        log.warning("Not all stores state the parameter %s. Check that it is the same in all.", name)
    if lacking := sorted(old.info.metrics.keys() ^ new.info.metrics.keys()):
        log.warning("Not all stores have %s, so that is not compared.", listing(lacking))
    for name in sorted(old.info.metrics.keys() & new.info.metrics.keys()):
        bare, stated = sorted((old, new), key=lambda side: side.info.metrics[name].unit)
        if (unit := stated.info.metrics[name].unit) and not bare.info.metrics[name].unit:
            log.warning("%s gives no unit for %s. It is taken to be %s.", bare.title, name, unit)


def in_one_view(stores: Sequence[StoredModels]) -> list[StoredModels]:
    """Stores of the mean over locations beside those of the wall clock: all of the wall clock, if they can give it."""
    if all(models.info.view.reduce != "wall-clock" for models in stores):
        return list(stores)
    reduce: Reduce = "mean" if any(keeps_the_mean(models.store) for models in stores) else "wall-clock"
    return [reduced_by(models, reduce) for models in stores]


def reduced_by(models: StoredModels, reduce: Reduce) -> StoredModels:
    """Models of the mean over locations as those of the wall clock, or the reverse. Others stay as they are."""
    if {models.info.view.reduce, reduce} != {"mean", "wall-clock"}:
        return models
    return in_view(models, replace(models.info.view, reduce=reduce))


def as_suite_if(models: StoredModels, earlier: ModelInfo) -> StoredModels:
    """What was a suite of benchmarks stays one, even if the last that is left looks like a program."""
    suites = {name for name, one in earlier.metrics.items() if one.whole is None}
    suites &= {name for name, one in models.info.metrics.items() if one.rows == 1}
    metrics = {name: replace(one, whole=None) if name in suites else one for name, one in models.info.metrics.items()}
    return replace(models, info=replace(models.info, metrics=metrics))


def models_like(path: PathLike, newest: ModelInfo) -> StoredModels:
    """The models of an earlier night. One that lacks them is fitted now, as the newest was."""
    store = Store.open(path)
    with suppress(StoreError):
        if (info := read_info(store)) and info.data_version == store.data_version:
            return reduced_by(load_models(path), "mean" if keeps_the_mean(store) else newest.view.reduce)
    store.require_data()
    return fit_unstored(store, newest.view, newest.settings, newest.selection["metric"], newest.selection["callpath"])


def points_of(info: ModelInfo, names: Sequence[str]) -> Floats:
    """The points at which a store was measured, in some of its parameters."""
    points = info.design.full[:, [info.design.names.index(name) for name in names]]
    return np.unique(points, axis=0) if names else points[:1]


def _check_views(first: Side, other: Side, pair: str) -> None:
    one, two = first.info, other.info
    if (one.view.reduce, one.view.inclusive) != (two.view.reduce, two.view.inclusive):
        inclusive = " --inclusive" if one.view.inclusive else ""
        raise UsageError(
            f"{pair} were modeled with different reductions: {one.view} against {two.view}. "
            f"Refit with `extrap-pipeline model --store {other.title} --reduce {one.view.reduce}{inclusive}`."
        )
    old, new = one.view.definitions, two.view.definitions
    for name in sorted(name for name in old.keys() & new.keys() if old[name] != new[name]):
        raise UsageError(
            f"{pair} define {name} differently, with --derive or --group. Run `model` on both with the same options: "
            + " ".join(two.view.additions)
        )
    if one.selection["callpath"] != two.selection["callpath"]:
        raise UsageError(f"{pair} were modeled with different --callpath options. Run `model` on both with the same.")
