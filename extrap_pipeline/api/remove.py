"""`remove`: take runs out of the store."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import nullcontext

from ..core.options import DRY_RUN, WHERE_READ, StoreOptions, option, parse_paths
from ..core.settings import Pairs, PathLike, parse_pairs
from .signature import takes
from .stores import store_of


class RemoveOptions(StoreOptions):
    paths: PathLike | Iterable[PathLike] = option(
        "Ingested paths, their folders, or patterns.",
        "[PATH]...",
        parse_paths,
        default=(),
        is_argument=True,
        kw_only=False,
    )
    where: Pairs = option(*WHERE_READ, default=None)
    dry_run: bool = option(*DRY_RUN, default=False)


def execute(options: RemoveOptions) -> list[str]:
    from ..ingest import removal
    from ..store import Store
    from ..store.study import study_at

    paths, where = parse_paths(options.paths), parse_pairs(options.where, "--where")
    labels = parse_pairs(options.label, "--label")
    if (study := study_at(options.store, labels)) and not (paths or where):
        return removal.remove_parts(study, labels, options.dry_run)
    path = store_of(options)
    with nullcontext(Store.open(path)) if options.dry_run else Store.changing(path) as store:
        return removal.remove(store, paths, where, options.dry_run)


@takes(RemoveOptions)
def remove(options: RemoveOptions) -> list[str]:
    """Take inputs out of the store, by path, pattern or `where`. Returns their paths. The inputs are not touched.

    With `label` alone, it takes the parts that have this label out of a study, and returns their folders.
    """
    return execute(options)
