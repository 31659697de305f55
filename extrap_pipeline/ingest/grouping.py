"""Objects in groups by a key."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeVar

from ..store.records import Point, Source

Key = TypeVar("Key")
Item = TypeVar("Item")


def grouped(pairs: Iterable[tuple[Key, Item]]) -> dict[Key, list[Item]]:
    """The items of each key. Keys and items keep their order of appearance."""
    groups: dict[Key, list[Item]] = {}
    for key, item in pairs:
        groups.setdefault(key, []).append(item)
    return groups


def sources_by_point(sources: Iterable[Source]) -> dict[Point, list[Source]]:
    """The sources that have runs at each point."""
    return grouped((point, source) for source in sources for point in source.named_points())
