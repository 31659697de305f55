"""The `<system>` of a Cube profile: what each column of values belongs to."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from extrap_pipeline.profile import Indices, Locations

_AS_CUBE_WRITES = re.compile(
    r'<location(group)? Id="([0-9]{1,18})">\s*+<name>[^<]*+</name>\s*+'
    r"<rank>([0-9]{1,18})</rank>\s*+<type>([A-Za-z ]++)</type>"
)


@dataclass(frozen=True)
class System:
    """One entry per column. A sensor is a `metric` location, which is neither a thread nor a stream."""

    ranks: Indices
    is_thread: NDArray[np.bool_]
    is_sensor: NDArray[np.bool_]

    @property
    def locations(self) -> Locations:
        """The threads and GPU streams."""
        return Locations(self.ranks[~self.is_sensor], self.is_thread[~self.is_sensor])


def scan_system(text: str) -> System | None:
    """The system if its XML is laid out as Cube's own writers do it, and else None.

    A large run has millions of elements here. Scanning takes a fraction of the time and memory of building them.
    """
    ids, ranks, kinds = [], [], []
    rank, groups, known = -1, 0, dict[str, str]()
    for match in _AS_CUBE_WRITES.finditer(text):
        is_group, id_, number, kind = match.groups()
        if is_group:
            rank, groups = int(number), groups + 1
        else:
            ids.append(int(id_))
            ranks.append(rank)
            kinds.append(known.setdefault(kind, kind))
    complete = text.count("<location") == groups + len(ids) and text.count("</locationgroup>") == groups
    return _by_column(ids, ranks, kinds) if ids and complete and ranks[0] >= 0 and "<!" not in text else None


def read_system(system: Element) -> System:
    """The system in any syntax from version 3 on."""
    ids, ranks, kinds = [], [], []
    for group_tag, location_tag in (("locationgroup", "location"), ("process", "thread")):
        for number, group in enumerate(system.iter(group_tag)):
            rank = int(group.findtext("rank") or number)
            for location in group.findall(location_tag):
                ids.append(int(location.get("Id") or location.get("id", "")))
                ranks.append(rank)
                kinds.append(location.findtext("type") or "thread")
    return _by_column(ids, ranks, kinds)


def _by_column(ids: Sequence[int], ranks: Sequence[int], kinds: Sequence[str]) -> System:
    columns = np.array(ids, np.int64)
    order = np.argsort(columns)
    if not np.array_equal(columns[order], np.arange(len(ids))):
        raise ValueError(f"the ids of its {len(ids):,} locations are not 0 to {len(ids) - 1:,}")

    def are(word: str) -> NDArray[np.bool_]:
        matching = {kind for kind in set(kinds) if word in kind.lower()}
        return np.fromiter(map(matching.__contains__, kinds), bool, len(kinds))[order]

    is_sensor = are("metric")
    if is_sensor.all():
        raise ValueError("it has no thread")
    return System(np.array(ranks, np.int64)[order], are("thread"), is_sensor)
