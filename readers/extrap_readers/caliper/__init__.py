"""The reader for Caliper's profiles."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from extrap_pipeline.profile import Profile
from extrap_pipeline.reader import HEAD_BYTES, Match, ReaderOption, ReadOptions, ToolName

from ..decoding import head_text, tail_text, text_suffix

# Caliper writes the rows first, so the keys that describe them may lie far behind the head.
_JSON_SPLIT = re.compile(r'\{\s*"data"\s*:\s*\[\s*\[|\{.*"column_metadata"\s*:', re.DOTALL)
_JSON_RECORDS = re.compile(r'(?:\{\s*"records"\s*:\s*)?\[\s*\{')
_PATH_KEY = re.compile(r'"path"\s*:')
_CALIPER_KEY = re.compile(r'"(?:mpi\.rank|[\w#]*time\.[\w.]*duration[\w.]*|Avg time/rank|Time \([EI]\))"\s*:')
_FILE_NAME = re.compile(r"\d{6}-\d{6}_\d+_\w+")
REPORT_HEADER = re.compile(
    r"^ *+Path ++(?P<titles>(?=.*(?:(?:Avg|Max) time/rank|Time \([EI]\)|(?:In|Ex)clusive time))\S.*)$", re.MULTILINE
)


def _ranks(text: str) -> str:
    if text not in ("one", "summed"):
        raise ValueError("it is one or summed")
    return text


class CaliperReader:
    """One run per file: a `.cali` stream, JSON in any of its layouts, or the text of `runtime-report`."""

    description = "Caliper profiles (.cali, JSON, json-split and the text of runtime-report)"
    version = 4
    options = (
        ReaderOption("ranks", "one or summed: whose times a file without ranks or their means holds.", parse=_ranks),
    )

    def detect(self, path: Path, head: bytes) -> Match:
        text = head_text(head).lstrip()
        is_plain = _JSON_RECORDS.match(text) and _PATH_KEY.search(text)
        if text.startswith("__rec=") or _JSON_SPLIT.match(text):
            return Match.CONTENT
        if REPORT_HEADER.search(text) or (text and len(head) == HEAD_BYTES and REPORT_HEADER.search(tail_text(path))):
            return Match.NAME  # a log, which any real profile beside it displaces
        if is_plain:
            return Match.CONTENT if _CALIPER_KEY.search(text) else Match.GUESS
        return Match.NAME if text_suffix(path) == ".cali" and not path.is_dir() else Match.NO

    def read(self, path: Path, options: ReadOptions) -> Profile:
        from ..sparse_profile import read_profile_text
        from .formats import parse_json, parse_stream
        from .records import build_profile
        from .report import parse_report

        text = read_profile_text(path)
        start = text.lstrip()[:HEAD_BYTES]
        parse = parse_json if start.startswith(("{", "[")) else parse_stream
        if not start.startswith("__rec=") and REPORT_HEADER.search(text):
            parse = parse_report
        return build_profile(parse(text, path), path, options.own.get("ranks"))

    def read_name(self, name: str) -> ToolName | None:
        return ToolName(identifier=name) if _FILE_NAME.fullmatch(name) else None

    def superseded(self, paths: Sequence[Path]) -> Mapping[Path, str]:
        logs = [path for path in paths if text_suffix(path) not in (".cali", ".json")]
        reason = "A profile beside it says more than the report in a log."
        return dict.fromkeys(logs, reason) if len(logs) < len(paths) else {}
