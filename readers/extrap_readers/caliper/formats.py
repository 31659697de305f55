"""Caliper's stream and its JSON formats, each parsed into the same records."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from caliperreader import CaliperStreamReader
from caliperreader.metadatadb import MetadataDB, Node
from caliperreader.readererror import ReaderError

from extrap_pipeline.errors import InputError

from ..json_syntax import json_object
from ..sparse_profile import COPY_AGAIN
from .attributes import Attribute
from .records import Records, Rows

MAX_NESTING = 2_000

_NUMERIC_TYPES = ("int", "uint", "double")
_SNAPSHOT = re.compile(r"__rec=ctx,(?:ref=[\d=]*,)?attr=([\d=]*)(?:,data=(.*))?")
NUMBER = re.compile(r"-?(?:\d+(?:\.\d*)?(?:[eE][-+]?\d+)?|nan|inf)")
_ESCAPE = re.compile(r"\\.")


class _CheckedTree(MetadataDB):  # type: ignore[misc]
    """caliper-reader trusts each node, and never returns from one that is its own parent."""

    def __init__(self) -> None:
        super().__init__()
        self._depths: dict[int, int] = {}

    def import_node(self, node_id: int, attribute_id: int, data: str, parent_id: int = Node.CALI_INV_ID) -> None:
        if node_id in self._depths:
            raise ReaderError(f"node {node_id} is defined again, as if two files had been joined")
        if parent_id == node_id or (parent_id not in self.nodes and parent_id != Node.CALI_INV_ID):
            raise ReaderError(f"the parent of node {node_id} is not defined")
        self._depths[node_id] = self._depths.get(parent_id, 0) + 1
        if self._depths[node_id] > MAX_NESTING:
            raise ReaderError(f"regions are nested more than {MAX_NESTING:,} levels deep, which is the limit")
        super().import_node(node_id, attribute_id, data, parent_id)


def parse_stream(text: str, path: Path) -> Records:
    """The records of a `.cali` file."""
    reader, number = CaliperStreamReader(), 0
    reader.db = _CheckedTree()
    rows: Rows = {}

    def lines() -> Iterator[str]:
        nonlocal number
        for number, line in enumerate(map(str.strip, text.split("\n")), 1):  # noqa: B007 (errors name the line)
            if (parts := _SNAPSHOT.match(line)) and parts[1].count("=") != _ESCAPE.sub("", parts[2] or "").count("="):
                raise ReaderError("it has not as many values as attributes")
            if line:
                yield line

    def keep(record: dict[str, Any]) -> None:
        rows[f"Line {number}"] = record

    try:
        reader.read(lines(), keep)
        attributes = [_attribute(one) for one in map(reader.attribute, reader.attributes()) if _is_value(one)]
    except ReaderError as error:
        raise InputError(path, f"Line {number} cannot be read: {str(error)[:100]}", COPY_AGAIN) from None
    except (LookupError, ValueError, TypeError, AttributeError, StopIteration):
        raise InputError(path, f"Line {number} is not a complete Caliper record", COPY_AGAIN) from None
    if not reader.globals and (not text.endswith("\n") or "spot.channel" in reader.attributes()):
        raise InputError(path, f"It is cut short at line {number}, before the metadata of the run", COPY_AGAIN)
    metadata = {key: "/".join(value) if isinstance(value, list) else value for key, value in reader.globals.items()}
    return Records(rows, attributes, metadata)


def _is_value(attribute: Any) -> bool:
    return attribute.is_value() and not attribute.is_global() and attribute.attribute_type() in _NUMERIC_TYPES


def _attribute(attribute: Any) -> Attribute:
    return Attribute(attribute.name(), attribute.get("attribute.alias") or "", attribute.get("attribute.unit") or "")


def parse_json(text: str, path: Path) -> Records:
    """The records of plain JSON, which is a list of them or an object with them and the globals, or of json-split."""
    document = json_object(path, f'{{"records": {text}}}' if text.lstrip().startswith("[") else text)
    return _plain_records(document, path) if "records" in document else _split_records(document, path)


def _plain_records(document: dict[str, Any], path: Path) -> Records:
    """A path is joined with `/`. With `quote-all`, numbers are strings."""
    rows, described, stated = document["records"], document.get("attributes", {}), document.get("globals", {})
    if not (_all_are(rows, dict) and isinstance(stated, dict) and isinstance(described, dict)):
        raise InputError(path, "It is not a list of Caliper's records", COPY_AGAIN)
    paths = {text: text.split("/") for text in {str(row["path"]) for row in rows if "path" in row}}
    numeric = {key: None for row in rows for key, cell in row.items() if key != "path" and NUMBER.fullmatch(str(cell))}
    textual = {key for row in rows for key, cell in row.items() if not NUMBER.fullmatch(str(cell)) and cell is not None}
    units = {key: str(one.get("attribute.unit", "")) for key, one in described.items() if isinstance(one, dict)}
    attributes = [
        Attribute(key, "", units.get(key, "")) for key in numeric if key not in textual or "#" in key or key == "time"
    ]
    rows = [row | {"path": paths[str(row["path"])]} if "path" in row else row for row in rows]
    placed = {f"Record {number}": row for number, row in enumerate(rows, 1)}
    return Records(placed, attributes, {key: str(value) for key, value in stated.items()})


def _split_records(document: dict[str, Any], path: Path) -> Records:
    """A column that is not a value refers to a node, which stands for a path."""
    data, titles, kinds, nodes = (document.pop(key, None) for key in ("data", "columns", "column_metadata", "nodes"))
    if not (_all_are(data, list) and _all_are(titles, str) and _all_are(kinds, dict) and _all_are(nodes, dict)):
        cause = 'It lacks one of the lists of Caliper\'s json-split: "data", "columns", "column_metadata", "nodes"'
        raise InputError(path, cause, COPY_AGAIN)
    if len(titles) != len(kinds):
        raise InputError(path, 'Its "columns" and "column_metadata" differ in length', COPY_AGAIN)
    paths = _node_paths(nodes, path)
    references = [title for title, kind in zip(titles, kinds, strict=True) if not kind.get("is_value")]
    rows = {}
    for number, cells in enumerate(data, 1):
        place = f'Row {number} of "data"'
        row = {title: cell for title, cell in zip(titles, cells, strict=False) if cell is not None}
        if len(cells) != len(titles) or not all(_is_index(row[key], len(paths)) for key in references if key in row):
            raise InputError(path, f"{place} does not fit the columns or the nodes", COPY_AGAIN)
        rows[place] = row | {key: paths[int(row[key])] for key in references if key in row}
    attributes = [
        Attribute(title, str(kind.get("attribute.alias", "")), str(kind.get("attribute.unit", "")))
        for title, kind in zip(titles, kinds, strict=True)
        if kind.get("is_value") and not all(isinstance(row.get(title, ""), str) for row in rows.values())
    ]
    metadata = {key: str(value) for key, value in document.items() if not isinstance(value, list | dict)}
    return Records(rows, attributes, metadata)


def _node_paths(nodes: list[dict[str, Any]], path: Path) -> list[list[str]]:
    paths: list[list[str]] = []
    for number, node in enumerate(nodes):
        parent = node.get("parent")
        if node.get("label") is None or not (parent is None or _is_index(parent, number)):
            raise InputError(path, f'Entry {number} of "nodes" lacks a label, or a parent before it', COPY_AGAIN)
        paths.append([*([] if parent is None else paths[int(parent)]), str(node["label"])])
        if len(paths[-1]) > MAX_NESTING:
            cause = f"Its regions are nested more than {MAX_NESTING:,} levels deep, which is the limit"
            raise InputError(path, cause, "Do not annotate recursive functions.")
    return paths


def _all_are(items: Any, kind: type) -> bool:
    return isinstance(items, list) and all(isinstance(item, kind) for item in items)


def _is_index(value: object, count: int) -> bool:
    return isinstance(value, int | float) and 0 <= value < count and value % 1 == 0
