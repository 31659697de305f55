"""The XML that describes a Cube profile of version 3 or 4: its metrics, call tree and locations."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from extrap_pipeline.errors import InputError
from extrap_pipeline.profile import CallTree
from extrap_pipeline.vocabulary import canonical_unit

from .. import xml_input
from .system import System, read_system, scan_system

_FORMULA_START = re.compile(r"<(cubepl\w*)\b[^<>]*>")
_LAUNCH_PARAMETERS = frozenset(
    {
        *("callsite id", "blocks per grid", "threads per block", "threads per kernel", "registers per thread"),
        *("static shared memory", "dynamic shared memory", "total local memory", "teams requested", "teams granted"),
    }
)
"""What Score-P records about the launch of a GPU kernel. It changes with the scale, and so stays out of names."""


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
class Anchor:
    """Call nodes are in document order, and `cnode_ids` holds their ids. `root` lacks the program and the system."""

    root: Element
    metrics: list[Declaration]
    tree: CallTree
    cnode_ids: list[str | None]
    system: System
    metadata: dict[str, str]
    notes: list[str]


def parse_anchor(text: str, path: Path) -> Anchor:
    """Parse a document. Its two large sections are parsed apart from the rest, each in its own quick way."""
    text, program = _cut(_without_formulas(text), "program")
    text, system_text = _cut(text, "system")
    root = xml_input.parse(text, path)
    try:
        metadata = {attr.get("key", ""): attr.get("value", "") for attr in root.findall("attr")}
        metrics = [_declaration(element) for element in _section(root, "metrics").iter("metric")]
        if len({metric.id for metric in metrics}) < len(metrics):
            raise ValueError("two metrics have the same id")
        clustered = metadata.get("CLUSTERING") == "ON"
        cluster_root = metadata.get("CLUSTER ROOT CNODE ID") if clustered else None
        tree, ids = (
            _parse_program(program, cluster_root) if program else _call_tree(_section(root, "program"), cluster_root)
        )
        system = scan_system(system_text) or read_system(
            xml_input.parse(system_text, path) if system_text else _section(root, "system")
        )
    except InputError as error:
        raise InputError(path, error.cause, error.remedy) from None
    except (ValueError, OverflowError) as error:
        raise InputError(path, f"Its XML is not that of a Cube profile: {error}", xml_input.COPY_AGAIN) from None
    notes = (
        ["Clusters of iterations differ from run to run, so they were added up as 'iteration'."] if clustered else []
    )
    metadata = {key: value for key, value in metadata.items() if not key.startswith("CLUSTER MAPPING")}
    return Anchor(root, metrics, tree, ids, system, metadata, notes)


def _cut(text: str, tag: str) -> tuple[str, str]:
    """The text without a section, and the section or "". Both keep their line numbers."""
    start, stop = text.find(f"<{tag}>"), text.rfind(f"</{tag}>")
    if not 0 <= start < stop:
        return text, ""
    stop += len(f"</{tag}>")
    rest = text[:start] + "\n" * text.count("\n", start, stop) + text[stop:]
    return rest, "\n" * text.count("\n", 0, start) + text[start:stop]


def _without_formulas(text: str) -> str:
    """Cut out the CubePL elements, which CubeW does not write as well-formed XML. Line numbers stay."""
    pieces, start = [], 0
    end_of_metrics = text.find("</metrics>")
    while opening := _FORMULA_START.search(text, start, end_of_metrics):
        closing = "" if opening[0].endswith("/>") else f"</{opening[1]}>"
        stop = text.find(closing, opening.end())
        if stop < 0:
            break
        pieces += [text[start : opening.start()], "\n" * text.count("\n", opening.start(), stop)]
        start = stop + len(closing)
    return "".join([*pieces, text[start:]])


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
        unit=canonical_unit(unit),
        kind=element.get("type", "EXCLUSIVE").upper(),
        dtype=element.findtext("dtype", "").strip().upper(),
        void=element.findtext("val", "").strip() == "VOID",
    )


@lru_cache(maxsize=1)
def _parse_program(text: str, cluster_root: str | None) -> tuple[CallTree, list[str | None]]:
    """Runs of one program often have the same text here, which is then parsed once."""
    return _call_tree(xml_input.parse(text, Path()), cluster_root)


def _call_tree(program: Element, cluster_root: str | None) -> tuple[CallTree, list[str | None]]:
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
        names[node] = instance_name(names[node], map(_parameter, cnodes[node].findall("parameter")))
    ids = [cnode.get("id") for cnode in cnodes]
    if cluster_root is not None:
        roots = {node for node, id_ in enumerate(ids) if id_ == cluster_root.strip()}
        names = ["iteration" if parent in roots else name for name, parent in zip(names, parents, strict=True)]
    paradigms = tuple(labels[callee][1] for callee in callees)
    symbols = {callee: regions[callee].findtext("mangled_name") or "" for callee in labels}
    return CallTree(tuple(names), np.array(parents, np.int64), paradigms, [symbols[one] for one in callees]), ids


def instance_name(region: str, parameters: Iterable[tuple[str, object]]) -> str:
    """A region's name with the parameters of its call node, as in `solve[level=2]`."""
    own = [f"{key}={value}" for key, value in parameters if key not in _LAUNCH_PARAMETERS]
    return f"{region}[{','.join(own)}]" if own else region


def _label(region: Element) -> tuple[str, str]:
    """A region's name and paradigm. Before Cube 4.2, the paradigm shows only in the module's name."""
    name = region.findtext("name") or region.findtext("mangled_name") or "(unnamed)"
    paradigm = region.findtext("paradigm", "").strip().lower()
    if paradigm in ("", "unknown"):
        paradigm = {"MPI": "mpi", "OMP": "openmp"}.get(region.get("mod", ""), "")
    return name, paradigm


def _parameter(element: Element) -> tuple[str, str]:
    value = element.get("parvalue", "")
    if element.get("partype") == "numeric":
        value = re.sub(r"^(-?\d+)\.0*$", r"\1", value.strip())
    return element.get("parkey", ""), value
