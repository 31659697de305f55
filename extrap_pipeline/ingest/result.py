"""What `ingest` reports."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..store import Skipped
from ..store.contents import Contents


@dataclass(frozen=True)
class IngestResult:
    """What became of the inputs, and what the store holds now or, after a dry run, would hold."""

    contents: Contents
    added: int
    replaced: int
    unchanged: int
    copies: int
    excluded: int  # by `where`
    skipped: Sequence[Skipped]
    dry_run: bool
