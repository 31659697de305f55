"""`ingest`: add runs to the store."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from typing import Any, Protocol, runtime_checkable

from ..core.options import DRY_RUN, ReadingOptions, StoreOptions, WorkerOptions, option, parse_paths
from ..core.settings import PathLike, parse_pairs
from ..results import IngestResult
from .signature import takes

log = logging.getLogger(__name__)


@runtime_checkable
class DataFrameLike(Protocol):
    """Stands for `pandas.DataFrame`, which is slow to import."""

    @property
    def columns(self) -> Any: ...


class IngestOptions(StoreOptions, ReadingOptions, WorkerOptions):
    inputs: PathLike | DataFrameLike | Iterable[PathLike | DataFrameLike] = option(
        "Profiles, tables, or folders that hold them.",
        "INPUT...",
        parse_paths,
        reads=True,
        is_argument=True,
        kw_only=False,
    )
    dry_run: bool = option(*DRY_RUN, default=False)


def execute(options: IngestOptions) -> IngestResult:
    from ..core.workers import executor_for
    from ..ingest.routing import Ingestion

    settings, labels = options.ingest_settings(), parse_pairs(options.label, "--label")
    with executor_for(options.jobs, options.scheduler) as executor:
        result = Ingestion(settings, executor, options.dry_run).into(options.store, parse_paths(options.inputs), labels)
    for name in settings.where.keys() & result.contents.parameters.keys():
        log.info("All values of the parameter %s are stored. Give --where to `model` to fit one of them.", name)
    return result


@takes(IngestOptions)
def ingest(options: IngestOptions) -> IngestResult:
    """Add profiles, tables, folders of them, or DataFrames to the store. What it has already is not read again."""
    return execute(options)
