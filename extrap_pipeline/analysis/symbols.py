"""The linker's names of regions. They can be far longer than all else in a store, so they stay in the profiles."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from ..errors import ExtrapError
from ..ingest import plugins
from ..profile import Profile
from ..reader import ReadOptions
from ..store import Store

_MOST_PROFILES = 5


def symbols_of(store: Store, regions: Collection[str]) -> dict[str, set[str]]:
    """The symbols of those regions that one of the store's largest profiles has, if these still exist."""
    profiles = [
        source for source in store.sources.values() if "threads" in source.metadata and Path(source.path).is_file()
    ]
    profiles.sort(key=lambda source: -max(info.rows for info in source.metrics.values()))
    found: dict[str, set[str]] = defaultdict(set)
    for source in profiles[:_MOST_PROFILES]:
        if len(found) == len(regions):
            break
        with suppress(ExtrapError, OSError):
            reader = plugins.named(source.reader)
            profile = reader.read(Path(source.path), ReadOptions(own=plugins.own_options(reader, {})))
            if not isinstance(profile, Profile) or profile.tree.symbols is None:
                break
            for name, symbol in zip(profile.tree.names, profile.tree.symbols, strict=True):
                if symbol and name in regions:
                    found[name].add(symbol)
    return found
