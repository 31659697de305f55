"""Telling a table from the notes, logs and scripts that lie beside it."""

from __future__ import annotations

import re
from pathlib import Path

from extrap_pipeline.reader import HEAD_BYTES, Match

from ..decoding import head_text, text_suffix
from .cells import is_number
from .layout import Header, find_layout

PARQUET = b"PAR1"
ZIP = b"PK\x03\x04"
OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods")

_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".parquet", *OTHER_WORKBOOKS)
_OTHER_NAMES = re.compile(
    r"^(?:readme|notes?|todo|licen[cs]e|manifest|makefile|changelog)(?:\.|$)|^slurm-\d+\.out$|\.[oe]\d+$"
    r"|\.(?:log|err|cfg|conf|ini|toml|ya?ml|jsonl?|xml|html?|svg|tex|cali|filt|filter"
    r"|sh|bash|sbatch|slurm|pbs|job|py|r|c|h|cc|cpp|hpp|cu|f|f90)(?:\.gz)?$",
    re.IGNORECASE,
)
_OTHER_START = re.compile(r"\s*(?:#!|[{<]|__rec=|PARAMETER\s)")
_RECORDS = re.compile(r'\s*(?:\[\s*\{\s*"|\{ *".*\},?\s*\n\s*\{ *")')
_MOST_TITLE_LINES = 12


def detect_table(path: Path, head: bytes) -> Match:
    """Never `CONTENT`: a table beside real profiles is more likely a summary of them than the data."""
    if not head and path.is_dir():
        return Match.NO
    if head.startswith(PARQUET) or text_suffix(path) in _TABLE_SUFFIXES:
        return Match.NAME
    if head.startswith(ZIP):
        return Match.GUESS if b"xl/" in head else Match.NO
    if holds_records(head) and re.search(r'":\s*"?-?\d', head_text(head)):
        return Match.GUESS
    text = "" if _OTHER_NAMES.search(path.name) else head_text(head)
    if not text or _OTHER_START.match(text):
        return Match.NO
    lines = text.split("\n")
    header = find_layout(lines[:-1] if len(head) >= HEAD_BYTES else lines)
    return Match.GUESS if header and _is_convincing(header) else Match.NO


def holds_records(head: bytes) -> bool:
    """Whether a file starts with a list of JSON objects, or with lines that hold one each."""
    return bool(_RECORDS.match(head_text(head)))


def _is_convincing(header: Header) -> bool:
    """Prose and logs have lines with numbers too, but no columns of them under a header."""
    rows = header.rows
    numeric = sum(2 * sum(map(is_number, column)) > len(rows) for column in zip(*rows, strict=False))
    if header.titles > _MOST_TITLE_LINES or 2 * header.misfits > len(rows) or not numeric:
        return False
    if not any(header.names):
        return len(rows) >= 3 and numeric == sum(map(bool, rows[0])) > 1
    is_plain = numeric >= 2 and len(rows) >= 3 and not header.misfits
    return is_plain or 2 * header.known >= len(header.names) or (header.known > 0 and numeric >= 2)
