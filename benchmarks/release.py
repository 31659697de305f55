"""The same commands by this checkout and by one of an earlier release, in turns.

Only commands and documented functions are used, so any release can take part. Each has stores of its own.
"""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from .harness import Figure, Timing, timed
from .inputs import REAL, WRITERS, in_memory

_FIT = """
import pandas, sys, extrap_pipeline as ep
rows = pandas.read_parquet(sys.argv[1])
rows = rows[rows["callpath"].isin(rows["callpath"].unique()[: int(sys.argv[2])])].astype({"callpath": str})
for _ in range(int(sys.argv[3])):
    ep.fit(rows).predict({"p": range(2, 1002)})
"""


@dataclass(frozen=True)
class Workload:
    """Commands on one input. In them, INPUT is its folder, and WORK an empty one in which the store lies."""

    input: str
    commands: Sequence[str]
    most_time: float = 1.1  # over that of the release
    most_bytes: float | None = None  # of the store
    unjudged: int = 0  # so many first commands only prepare the others


_MODEL = ("ingest INPUT --jobs 1", "model --jobs 1")
_QUESTIONS = ("rank --at p=65536", "check --expect *=O(p^3)", "requirements", "advise", "filter")
_NIGHTS = "run INPUT --pattern {night:label}/app.p{p}.r{rep} --compare night --jobs 1"
_VERSIONS = [f"run INPUT/{name}.parquet --label version={name} --jobs 1" for name in ("old", "new")]
WORKLOADS = {
    "long-names": Workload("long-names-5000", ["run INPUT"], most_time=0.65, most_bytes=1 / 3),
    "whole-run": Workload("cube-5000", ["run INPUT"], most_time=0.85),
    "one-core": Workload("cube-5000", ["run INPUT --jobs 1", "run INPUT"]),
    "cube": Workload("cube-500-compressed", ["ingest INPUT --jobs 1"]),
    "cores": Workload("cube-50000", ["run INPUT --jobs 2"]),
    "many-long-names": Workload("long-names-20000", ["run INPUT --jobs 1 --report WORK/report.html"]),
    **{f"synthetic-{count}": Workload(f"synthetic-{count}", _MODEL) for count in (1, 2, 3)},
    **{
        f"real-{count}": Workload(f"real-{REAL[count][0]}", _MODEL) for count in REAL if f"real-{REAL[1][0]}" in WRITERS
    },
    **{
        f"model-{name}": Workload(f"real-{name}", _MODEL, most_time, unjudged=1)
        for name, most_time in {"grid-5000": 2 / 3, "lulesh-grid": 2 / 3, "sorts-size": 1, "mergesort-p": 1}.items()
        if f"real-{name}" in WRITERS
    },
    "metrics": Workload("many-metrics", _MODEL),
    "one-repetition": Workload("one-repetition", _MODEL),
    "scattered": Workload("scattered", _MODEL),
    "six-parameters": Workload("six-parameters", _MODEL),
    "runs": Workload("runs-400", _MODEL),
    "text": Workload("csv", _MODEL[:1]),
    "analysis": Workload(
        "time-and-visits",
        ["run INPUT --jobs 1", *_QUESTIONS, "diff WORK/store WORK/store", "report --out WORK/report.html"],
    ),
    "renamed": Workload("renamed", [*_VERSIONS, "diff WORK/store/version=old WORK/store/version=new"], most_time=2),
    "nights": Workload("nights", [_NIGHTS]),
    "objects": Workload("synthetic-1", ["fit INPUT/series.parquet 1 100", "fit INPUT/series.parquet 1000 10"]),
    "ten-million": Workload("ten-million", ["ingest INPUT --jobs 1", "model --jobs 2"]),
}


def paired(checkout: Path, rounds: int, workload: Workload, work: Path) -> Iterator[Figure]:
    """For each command the medians of its time and memory over those of the release. Then the bytes of the stores."""
    source, environments = in_memory(workload.input), [Path(sys.executable).parent, checkout / ".venv" / "bin"]
    for programs in environments:  # so that both have their bytecode
        timed(programs / "extrap-pipeline", "run", in_memory("cube-50"), "--store", work / "store")
        shutil.rmtree(work / "store")
    sides = [(programs, work / str(k)) for k, programs in enumerate(environments)]
    timings: dict[str, list[list[Timing]]] = {command: [] for command in workload.commands}
    for _ in range(rounds):
        for _, folder in sides:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        for command, pairs in timings.items():
            pairs.append([_timed(command, programs, source, folder) for programs, folder in sides])
    for command, pairs in list(timings.items())[workload.unjudged :]:
        title = f"`{command.replace('INPUT', workload.input).replace('WORK/', '')}`"
        (wall, seconds), (cpu, _) = _ratio(pairs, "seconds"), _ratio(pairs, "cpu_seconds")
        yield Figure(f"{title}: time", wall, "x", f"{seconds} s; CPU time {cpu:.2f} x", at_most=workload.most_time)
        memory, megabytes = _ratio(pairs, "megabytes")
        yield Figure("Its memory", memory, "x", f"{megabytes} MB", at_most=1.5)
    if workload.most_bytes:
        own, other = (sum(file.stat().st_size for file in folder.rglob("*")) / 1e6 for _, folder in sides)
        yield Figure("Its store", own / other, "x", f"{own:.1f} and {other:.1f} MB", at_most=workload.most_bytes)


def _timed(command: str, programs: Path, source: Path, folder: Path) -> Timing:
    name, *words = (word.replace("INPUT", str(source)).replace("WORK", str(folder)) for word in command.split())
    if name == "fit":
        return timed(programs / "python", "-P", "-c", _FIT, *words)
    store = [] if name == "diff" else ["--store", folder / "store"]
    return timed(programs / "extrap-pipeline", name, *words, *store)


def _ratio(pairs: Sequence[Sequence[Timing]], field: str) -> tuple[float, str]:
    """The median of the ratios, and the medians of both sides as text."""
    values = [[getattr(timing, field) for timing in pair] for pair in pairs]
    own, other = map(median, zip(*values, strict=True))
    return median(a / b for a, b in values), f"{own:.4g} and {other:.4g}"
