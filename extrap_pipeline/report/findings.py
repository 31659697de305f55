"""Findings."""

from __future__ import annotations

from dataclasses import dataclass

import pyarrow as pa

from ..config import Names, PathLike
from .subject import Subject


@dataclass(frozen=True)
class Findings:
    sections: list[str]

    def callpaths(self, metric: str) -> pa.Array:
        return pa.array([], pa.string())

    def badges(self, metric: str, paths: pa.Array) -> pa.Array:
        return pa.nulls(len(paths), pa.string())


def gather(subject: Subject, expect: Names, expect_file: PathLike | None) -> Findings:
    return Findings([])
