"""`remove`: take runs out of the store."""

from __future__ import annotations

from contextlib import nullcontext

from ..core.options import (
    DRY_RUN,
    WHERE_READ,
    Assignments,
    Paths,
    StoreOptions,
    option,
)
from ..core.terminal import heading, paragraph
from ..errors import counted
from .shared.printout import (
    FormatOptions,
    Printout,
)
from .shared.signature import takes
from .shared.stores import store_of


class RemoveOptions(StoreOptions):
    paths: Paths = option(
        "Ingested paths, their folders, or patterns.",
        "[PATH]...",
        default=(),
        is_argument=True,
        kw_only=False,
    )
    where: Assignments = option(*WHERE_READ, default=None)
    dry_run: bool = option(*DRY_RUN, default=False)


def execute(options: RemoveOptions) -> list[str]:
    from ..ingest import removal
    from ..store import Store
    from ..store.study import study_at

    paths, where = options.paths, options.where
    labels = options.label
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


def terminal(options: RemoveOptions, output: FormatOptions) -> Printout:
    """Take runs out of the store, or parts out of a study.

    The profiles themselves stay. Move them away too, or the next run over their folder adds them again.

    \b
    Examples:
      extrap-pipeline remove runs/app.p64.r3
      extrap-pipeline remove --where p=2 --dry-run
      extrap-pipeline remove --store study --label night=2026-03-05
    """
    removed = execute(options)
    kind = "input" if options.paths or options.where else "part"
    title = heading(f"{'Would remove' if options.dry_run else 'Removed'} {counted(len(removed), kind)}:")
    lines = [title, *(paragraph(path, "  ") for path in removed)]
    return Printout(lines, [{"path": path} for path in removed])
