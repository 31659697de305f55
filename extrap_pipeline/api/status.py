"""`status`: what the store holds."""

from __future__ import annotations

from ..core.options import StoreOptions, option
from ..core.settings import parse_pairs
from ..results import Status
from .signature import takes


class StatusOptions(StoreOptions):
    verify: bool = option("Read every file. Damage gives exit status 2.", default=False)


def execute(options: StatusOptions) -> Status:
    from ..analysis.status import status as store_status
    from ..analysis.status import study_status
    from ..store import Store
    from ..store.study import study_at

    labels = parse_pairs(options.label, "--label")
    if study := study_at(options.store, labels):
        return study_status(study, labels, options.verify)
    return store_status(Store.open(options.store), options.verify)


@takes(StatusOptions)
def status(options: StatusOptions) -> Status:
    """What the store holds and what was skipped, and the parts of a study. `verify` reads every file to find damage."""
    return execute(options)
