"""Readers for the Cube profiles that Score-P and Scalasca write."""

from __future__ import annotations

import re
from pathlib import Path

from extrap_pipeline.profile import Profile
from extrap_pipeline.reader import Match, ReadOptions

from ..decoding import head_text, unpacked_head
from .names import ScorePNames

_FIRST_MEMBER = re.compile(rb"(\./)?(anchor\.xml|\d+\.(data|index)|remapping\.spec)\0")
_VERSION_3 = re.compile(r"""<cube\s+version\s*=\s*["']3""")


class CubeReader(ScorePNames):
    """Cube version 4: a tar archive with the call tree as XML and the values as binary rows."""

    description = "Cube4 profiles from Score-P and Scalasca (.cubex)"
    version = 3

    def detect(self, path: Path, head: bytes) -> Match:
        head = unpacked_head(head)
        if head[257:262] == b"ustar" and any(_FIRST_MEMBER.match(head, at) for at in range(0, len(head), 512)):
            return Match.CONTENT
        return _by_name(path, ".cubex", ".cubex.gz")

    def read(self, path: Path, options: ReadOptions) -> Profile:
        from .version4 import read_cubex

        return read_cubex(path)


class PycubexrReader(CubeReader):
    """Cube version 4 through the library that Extra-P uses. Detection never chooses it."""

    description = "Cube4 profiles through pycubexr, as Extra-P reads them; only with --reader pycubexr"
    version = 1
    on_request = True

    def read(self, path: Path, options: ReadOptions) -> Profile:
        from .through_pycubexr import read_with_pycubexr

        return read_with_pycubexr(path)


class Cube3Reader(ScorePNames):
    """Cube version 3: one XML document that holds the values too."""

    description = "Cube version 3 profiles (.cube, .cube.gz)"
    version = 2

    def detect(self, path: Path, head: bytes) -> Match:
        text = head_text(head).lstrip()
        if text.startswith("<") and _VERSION_3.search(text):
            return Match.CONTENT
        return _by_name(path, ".cube", ".cube.gz")

    def read(self, path: Path, options: ReadOptions) -> Profile:
        from .version3 import read_cube

        return read_cube(path)


def _by_name(path: Path, *endings: str) -> Match:
    return Match.NAME if path.name.lower().endswith(endings) and not path.is_dir() else Match.NO
