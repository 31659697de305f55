"""Fitting a program: its series are fitted, and its inclusive values and groups are added up from them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..core.settings import View
from ..core.workers import Executor
from ..fitting.stores import current_models, fit_store, fit_unstored
from ..store import Store
from ..store.models import TABLE_SCHEMA, ModelInfo, StoredModels, write_models
from .quality import with_quality
from .views import assembled, with_summed_metrics


def store_program(store: Store, wanted: ModelInfo, executor: Executor) -> tuple[ModelInfo, bool]:
    """Replace the models of a locked store unless they are current. Says whether it did.

    The models file has the rows of the view, sums included. The models behind its sums go into the members file.
    """
    wanted = with_summed_metrics(store, wanted)
    if current := current_models(store, wanted):
        return current, False
    if not wanted.summed:
        info = fit_store(store, wanted, executor)
        store.members_file.unlink(missing_ok=True)
        return info, True

    def fitter(view: View, metrics: Sequence[str], globs: Sequence[str]) -> StoredModels:
        fitted = fit_unstored(store, view, wanted.settings, metrics, globs, executor)
        if metrics == wanted.summed:
            write_models(store, fitted.info, fitted.tree, [fitted.table], store.members_file)
        return fitted

    models = with_quality(assembled(wanted, list(wanted.metrics), fitter))
    write_models(store, models.info, models.tree, [models.table.select(TABLE_SCHEMA.names)])
    return models.info, True


def fit_program(store: Store, wanted: ModelInfo, level: float) -> StoredModels:
    """The models that `store_program` would store, kept in memory."""

    def fitter(view: View, metrics: Sequence[str], globs: Sequence[str]) -> StoredModels:
        return fit_unstored(store, view, wanted.settings, metrics, globs)

    return replace(assembled(with_summed_metrics(store, wanted), list(wanted.metrics), fitter), level=level)
