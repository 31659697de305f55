"""The XML that describes a Cube profile of version 3 or 4: its metrics, call tree and locations."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from extrap_pipeline.errors import InputError
from extrap_pipeline.profile import CallTree, Indices, Locations

from .. import xml_input

_FORMULA_START = re.compile(rb"<(cubepl\w*)\b[^<>]*>")
_UNITS = {"sec": "s"}
_CALL_SITE = "callsite id"
"""Score-P's own number for the place that launched a GPU kernel. In a name, it would not line up between runs."""


@dataclass(frozen=True)
class Declaration:
    """A metric as the XML declares it. `kind` is its relation to the call tree, such as `INCLUSIVE`."""

    id: int
    name: str
    unit: str
    kind: str
    dtype: str
    void: bool


@dataclass(frozen=True)
class System:
    """What each column of values belongs to. A sensor is a `metric` location, which is neither thread nor stream."""

    ranks: Indices
    is_thread: NDArray[np.bool_]
    is_sensor: NDArray[np.bool_]

    @property
    def locations(self) -> Locations:
        """The threads and GPU streams."""
        return Locations(self.ranks[~self.is_sensor], self.is_thread[~self.is_sensor])


@dataclass(frozen=True)
class Anchor:
    """Call nodes are in document order, and `cnodes` holds their elements."""

    root: Element
    metrics: list[Declaration]
    tree: CallTree
    cnodes: list[Element]
    system: System
    metadata: dict[str, str]
    notes: list[str]


def parse_anchor(document: bytes, path: Path) -> Anchor:
    """Parse an unpacked document."""
    root = xml_input.parse(_without_formulas(document), path)
    try:
        metadata = {attr.get("key", ""): attr.get("value", "") for attr in root.findall("attr")}
        metrics = [_declaration(element) for element in _section(root, "metrics").iter("metric")]
        if len({metric.id for metric in metrics}) < len(metrics):
            raise ValueError("two metrics have the same id")
        clustered = metadata.get("CLUSTERING") == "ON"
        cluster_root = metadata.get("CLUSTER ROOT CNODE ID") if clustered else None
        tree, cnodes = _call_tree(_section(root, "program"), cluster_root)
        system = _system(_section(root, "system"))
    except (ValueError, OverflowError) as error:
        raise InputError(path, f"Its XML is not that of a Cube profile: {error}", xml_input.COPY_AGAIN) from None
    notes = ["Clusters of iterations differ from run to run, so they were added up as 'iteration'."] * clustered
    metadata = {key: value for key, value in metadata.items() if not key.startswith("CLUSTER MAPPING")}
    return Anchor(root, metrics, tree, cnodes, system, metadata, notes)


def _without_formulas(document: bytes) -> bytes:
    """Cut out the CubePL elements, which CubeW does not write as well-formed XML. Line numbers stay."""
    pieces, start = [], 0
    end_of_metrics = document.find(b"</metrics>")
    while opening := _FORMULA_START.search(document, start, end_of_metrics):
        closing = b"" if opening[0].endswith(b"/>") else b"</%b>" % opening[1]
        stop = document.find(closing, opening.end())
        if stop < 0:
            break
        pieces += [document[start : opening.start()], b"\n" * document.count(b"\n", opening.start(), stop)]
        start = stop + len(closing)
    return b"".join([*pieces, document[start:]])


def _section(root: Element, tag: str) -> Element:
    section = root.find(tag)
    if section is None:
        raise ValueError(f"it has no <{tag}>")
    return section


def _declaration(element: Element) -> Declaration:
    number = int(element.get("id", ""))
    unit = element.findtext("uom", "").strip()
    return Declaration(
        id=number,
        name=element.findtext("uniq_name", "").strip() or element.findtext("disp_name", "").strip() or str(number),
        unit=_UNITS.get(unit, unit),
        kind=element.get("type", "EXCLUSIVE").upper(),
        dtype=element.findtext("dtype", "").strip().upper(),
        void=element.findtext("val", "").strip() == "VOID",
    )


def _call_tree(program: Element, cluster_root: str | None) -> tuple[CallTree, list[Element]]:
    cnodes = list(program.iter("cnode"))
    if not cnodes:
        raise ValueError("its call tree is empty")
    regions = {region.get("id"): region for region in program.findall("region")}
    callees = [cnode.get("calleeId") for cnode in cnodes]
    if unknown := set(callees) - regions.keys():
        raise ValueError(f"a call node refers to the region {unknown.pop()}, which is not defined")
    labels = {callee: _label(regions[callee]) for callee in set(callees)}
    names = [labels[callee][0] for callee in callees]
    parent_of = {child: node for node, cnode in enumerate(cnodes) if len(cnode) for child in cnode}
    parents = [parent_of.get(cnode, -1) for cnode in cnodes]
    for node in {parent_of[element] for element in program.iter("parameter") if element in parent_of}:
        if own := [_parameter(one) for one in cnodes[node].findall("parameter") if one.get("parkey") != _CALL_SITE]:
            names[node] += f"[{','.join(own)}]"
    if cluster_root is not None:
        roots = {node for node, cnode in enumerate(cnodes) if cnode.get("id") == cluster_root.strip()}
        names = ["iteration" if parent in roots else name for name, parent in zip(names, parents, strict=True)]
    return CallTree(names, np.array(parents, np.int64), [labels[callee][1] for callee in callees]), cnodes


def _label(region: Element) -> tuple[str, str]:
    """A region's name and paradigm. Before Cube 4.2, the paradigm shows only in the module's name."""
    name = region.findtext("name") or region.findtext("mangled_name") or "(unnamed)"
    paradigm = region.findtext("paradigm", "").strip().lower()
    if paradigm in ("", "unknown"):
        paradigm = {"MPI": "mpi", "OMP": "openmp"}.get(region.get("mod", ""), "")
    return name, paradigm


def _parameter(element: Element) -> str:
    value = element.get("parvalue", "")
    if element.get("partype") == "numeric":
        value = re.sub(r"^(-?\d+)\.0*$", r"\1", value.strip())
    return f"{element.get('parkey', '')}={value}"


def _system(system: Element) -> System:
    ids, ranks, kinds = [], [], []
    for group_tag, location_tag in (("locationgroup", "location"), ("process", "thread")):
        for number, group in enumerate(system.iter(group_tag)):
            rank = int(group.findtext("rank") or number)
            for location in group.findall(location_tag):
                ids.append(int(location.get("Id") or location.get("id", "")))
                ranks.append(rank)
                kinds.append(location.findtext("type") or "thread")
    order = np.argsort(np.array(ids, np.int64))
    if not np.array_equal(np.array(ids)[order], np.arange(len(ids))):
        raise ValueError(f"the ids of its {len(ids):,} locations are not 0 to {len(ids) - 1:,}")
    is_thread = np.array(["thread" in kind.lower() for kind in kinds], bool)[order]
    is_sensor = np.array(["metric" in kind.lower() for kind in kinds], bool)[order]
    if is_sensor.all():
        raise ValueError("it has no thread")
    return System(np.array(ranks, np.int64)[order], is_thread, is_sensor)
