"""What a store notes about its inputs after a change: where and when each was found, and what is doubtful."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from ..errors import UsageError, counted, listing
from ..results import Skipped
from ..store import Source, Store
from ..store.records import Entry, Presence
from . import plugins
from .consistency import miscounts
from .identity import still_exists
from .inputs import Input
from .missing import presence_warnings
from .mixing import check_repetitions

_SHARE_OF_A_NEW_NIGHT = 0.2
"""When this share of the inputs has new content at once, the others were probably meant to have it too."""


def entries_after(
    store: Store,
    sources: Mapping[str, Source],
    inputs: Sequence[Input],
    roots: Sequence[Path],
    skipped: Collection[str],
) -> dict[str, Entry]:
    """The catalog's entries for `sources`, which the store holds after an ingest of `inputs` from `roots`."""
    old, now, by_path = store.catalog, time.time(), {str(one.path): one for one in inputs}
    stored = store.sources
    changed = {name for name, s in sources.items() if name not in stored or s.fingerprint != stored[name].fingerprint}
    renewed = changed & stored.keys()
    is_new_night = len(renewed) >= max(2, _SHARE_OF_A_NEW_NIGHT * len(inputs))
    # A shell expands `runs/*` to the runs that exist, so a missing one lies beside the arguments and not below them.
    searched = {*map(str, roots), *(str(root.parent) for root in roots if len(roots) > 1)}
    entries = {}
    for name, source in sources.items():
        entry = old.sources.get(name)
        if entry is None or name in changed or entry.fingerprint != source.fingerprint:
            entry = Entry(source.fingerprint, source.path, ingested=now if name in changed else 0)
        presence = Presence.FOUND if renewed else entry.presence
        if one := by_path.get(source.path):
            is_untouched = source.path in old.seen and old.seen[source.path].stamp == one.stamp
            if is_new_night and (name in renewed or is_untouched):
                presence = Presence.RENEWED if name in renewed else Presence.STALE
            elif presence == Presence.GONE or not is_untouched:
                presence = Presence.FOUND
            entry = replace(entry, modified=entry.modified or _modified(one))
        elif lies_in(source.path, skipped):
            presence = Presence.FOUND  # the list of skipped inputs says what became of it
        elif entry.presence == Presence.GONE or lies_in(source.path, searched):
            presence = Presence.FOUND if still_exists(source.path) else Presence.GONE
        entries[name] = replace(entry, path=source.path, presence=presence)
    return entries


def with_stored_rows(skipped: Iterable[Skipped], entries: Iterable[Entry]) -> list[Skipped]:
    """Say of each skipped input whether rows that were read from it earlier stay in use."""
    skipped = [replace(one, reason=one.reason.partition(" The store keeps")[0]) for one in skipped]
    ingested = {str(at): e.ingested for e in entries if skipped for at in (e.path, *Path(e.path).parents)}

    def told(one: Skipped) -> Skipped:
        when = f"on {datetime.fromtimestamp(ingested[one.path]):%Y-%m-%d}" if ingested[one.path] else "earlier"
        remark = f"The store keeps the rows that it read from there {when}, and still uses them. `remove` drops them."
        return replace(one, reason=f"{one.reason} {remark}")

    return [told(one) if one.path in ingested else one for one in skipped]


def warnings_about(
    sources: Mapping[str, Source], entries: Mapping[str, Entry], apart: Sequence[str] | None = None
) -> list[str]:
    """All that is doubtful about a store with these inputs. `apart` is as in `check_repetitions`."""
    return [
        *check_repetitions(sources, entries, apart),
        *miscounts(list(sources.values())),
        *presence_warnings(entries[name] for name in sources),
        *_outdated_readers(sources.values()),
    ]


def _outdated_readers(sources: Iterable[Source]) -> list[str]:
    def is_outdated(source: Source) -> bool:
        try:
            return source.reader_version != plugins.version_of(source.reader)
        except UsageError:  # the reader is no longer installed, so there is nothing better to be had
            return False

    paths = sorted(source.path for source in sources if is_outdated(source))
    if not paths:
        return []
    return [
        f"The rows of {counted(len(paths), 'input')} come from an earlier version of their reader, which may have been "
        f"corrected since: {listing(paths, 3)}. Those that still exist are read again when they are named as inputs."
    ]


def lies_in(path: str, folders: Collection[str]) -> bool:
    """Whether a path is one of these or lies below one."""
    return bool(folders) and (path in folders or any(str(parent) in folders for parent in Path(path).parents))


def _modified(one: Input) -> float:
    """When an input was last written, which is the date of its run; 0 if that is unknown."""
    try:
        return max((member.stat().st_mtime for member in one.members()), default=0)
    except OSError:
        return 0
