"""A Cube version 3 profile, whose values are text in the XML. They are always exclusive of callees."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from extrap_pipeline.errors import InputError
from extrap_pipeline.profile import Floats, Indices, Profile

from .. import xml_input
from .anchor import Declaration, parse_anchor
from .metrics import RowSource, build_profile


def read_cube(path: Path) -> Profile:
    """Parse the XML. A row's text becomes numbers when it is asked for."""
    anchor = parse_anchor(xml_input.read_document(path), path)
    severity = anchor.root.find("severity")
    if severity is None:
        raise InputError(path, "It has no <severity> section with values", "For Cube4, name the whole .cubex file.")
    matrices = {matrix.get("metricId"): matrix for matrix in severity.findall("matrix")}
    nodes = {id_: node for node, id_ in enumerate(anchor.cnode_ids)}

    def open_rows(metric: Declaration) -> RowSource | None:
        matrix = matrices.get(str(metric.id))
        return None if matrix is None else _text_rows(matrix, nodes, len(anchor.system.ranks), path)

    return build_profile(replace(anchor, metrics=[replace(m, kind="EXCLUSIVE") for m in anchor.metrics]), open_rows)


def _text_rows(matrix: Element, nodes: dict[str | None, int], width: int, path: Path) -> RowSource:
    def damaged(row: Element, cause: str) -> InputError:
        where = f"The row of call node {row.get('cnodeId')} in metric {matrix.get('metricId')}"
        return InputError(path, f"{where} {cause}", xml_input.COPY_AGAIN)

    stored: dict[int, Element] = {}
    for row in matrix.findall("row"):
        node = nodes.get(row.get("cnodeId"))
        if node is None or node in stored:
            raise damaged(row, "is there twice, or its call node is not defined")
        stored[node] = row

    def rows(wanted: Indices) -> Floats:
        values = np.zeros((len(wanted), width))
        for place, node in enumerate(wanted.tolist()):
            if (row := stored.get(node)) is not None:
                words = (row.text or "").split()
                if len(words) != width:
                    raise damaged(row, f"has {len(words):,} values for {width:,} threads")
                try:
                    values[place] = np.array(words, float)
                except ValueError as error:
                    raise damaged(row, f"is not all numbers ({error})") from None
        return values

    return rows
