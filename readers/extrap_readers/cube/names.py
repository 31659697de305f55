"""The names that Score-P and Scalasca give to their folders and files."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from extrap_pipeline.reader import ToolName

_REPORTS = ("profile", "summary", "trace", "scout")  # of one run, in order of preference
_REPORT = re.compile(rf"(?i)({'|'.join(_REPORTS)})(?:\+\w+)?(_aggr)?(\d*)")
_STAMP = r"\d{8}_\d{4}_\d+"
_DEFAULT = re.compile(rf"scorep-(?:failed-)?({_STAMP})")
_RERUN = re.compile(rf"(.+)-({_STAMP})")
_SCALASCA = re.compile(
    r"scorep_(?P<application>.+?)_(?:\d+p)?(?:\d+|O)(?:x(?:\d+|O))?"
    r"(?:_(?P<mode>sum|trace)|_multi-run(?:_c\d+)?(?:_r\d+)?|(?=_[cr]\d+(?:_r\d+)?$))"
    r"(?:_c(?P<counters>\d+))?(?:_r(?P<repetition>\d+))?(?:[._-](?P<chosen>.*))?"
)


class ScorePNames:
    """What makes a reader of Cube profiles follow `KnowsNames`."""

    def read_name(self, name: str) -> ToolName | None:
        """Each counter set of a Scalasca experiment is a run of its own, which repeats the shared metrics."""
        if report := _REPORT.fullmatch(name):
            return ToolName(chosen=f"profile{report[3]}" if report[3] else "", is_run=False)
        if default := _DEFAULT.fullmatch(name):
            return ToolName(identifier=default[1])
        if name.startswith("scorep-measurement-tmp"):
            return ToolName(is_unfinished=True)
        rerun = _RERUN.fullmatch(name)
        if scan := _SCALASCA.fullmatch(rerun[1] if rerun else name):
            return ToolName(
                scan["application"] + (".trace" if scan["mode"] == "trace" else ""),
                scan["chosen"] or "",
                tuple(int(number) for number in scan.group("counters", "repetition") if number),
                rerun[2] if rerun else "",
            )
        return ToolName(chosen=rerun[1], identifier=rerun[2], is_run=False) if rerun else None

    def superseded(self, paths: Sequence[Path]) -> dict[Path, str]:
        """Further reports of one run, the means of several runs, and runs that a rerun has pushed aside."""
        reports = {path: found for path in paths if (found := _REPORT.fullmatch(path.name.partition(".cube")[0]))}
        above_runs = {path.parent.parent for path, report in reports.items() if not report[2]}
        best: dict[Path, Path] = {}

        def preference(path: Path) -> tuple[bool, int]:
            return bool(reports[path][2]), _REPORTS.index(reports[path][1].lower())

        for path in sorted(reports, key=preference):
            best.setdefault(path.parent, path)
        reasons = {}
        for path, report in reports.items():
            if report[2] and path.parent in above_runs:
                reasons[path] = "It holds the means of the runs beside it, which are read themselves."
            elif preference(path) != preference(best[path.parent]):
                reasons[path] = f"Took {best[path.parent].name} and not {path.name}, which reports the same run."
        for path in filter(_was_pushed_aside, paths):
            reasons[path] = "Score-P renamed this older run when the job ran again. Only the newer one counts."
        return reasons


def _was_pushed_aside(path: Path) -> bool:
    for folder in path.parents[:2]:
        rerun = _RERUN.fullmatch(folder.name)
        if rerun and rerun[1] != "scorep" and folder.with_name(rerun[1]).is_dir():
            return True
    return False
