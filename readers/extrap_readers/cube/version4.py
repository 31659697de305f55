"""A Cube4 profile from its archive."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from extrap_pipeline.profile import Indices, Profile

from .. import xml_input
from .anchor import Declaration, parse_anchor
from .archive import Archive
from .metrics import DTYPES, RowSource, build_profile
from .rows import StoredRows


def read_cubex(path: Path) -> Profile:
    """Read the description and the indices. Values stay in the file until they are asked for."""
    archive = Archive(path)
    member = archive.members.get("anchor.xml")
    if member is None:
        raise archive.damaged("It is cut short or is not a Cube4 profile: there is no anchor.xml in it")
    xml_input.check_size(member.size, path)
    anchor = parse_anchor(xml_input.unpack(archive.read(member, member.size), path), path)
    parents = anchor.tree.parents
    exclusive_order, inclusive_order = np.arange(len(parents)), _inclusive_order(parents)

    def open_rows(metric: Declaration) -> RowSource | None:
        index, data = (archive.members.get(f"{metric.id}.{part}") for part in ("index", "data"))
        if index is None and data is None:
            return None
        if index is None or data is None:
            raise archive.damaged(f"Only one of {metric.id}.index and {metric.id}.data is there")
        nodes = inclusive_order if metric.kind == "INCLUSIVE" else exclusive_order
        return StoredRows(archive, index, data, nodes, len(anchor.system.ranks), DTYPES[metric.dtype])

    return build_profile(anchor, open_rows)


def _inclusive_order(parents: Indices) -> Indices:
    """The call nodes as an inclusive metric counts them: a root, then the children of each node of its tree.

    Nodes are numbered in pre-order, so this is a stable sort by parent in which a root precedes its own children.
    """
    return np.argsort(np.where(parents < 0, np.arange(len(parents)), parents), kind="stable")
