"""Measure the programs in programs.c over sizes that cross the caches, and write them as cases to measured/.

    python -m benchmarks.accuracy.programs

It needs a C compiler and about a minute. The kept cases are from an AMD EPYC with 32 KiB, 1 MiB and 32 MiB of cache,
on which other work was running. Each case shows six sizes, and hides the one that is eight times the largest.
"""

from __future__ import annotations

import json
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from .cases import MEASURED

POWERS = range(10, 23)  # of two: 8 KiB to 32 MiB of keys
LARGEST_SHOWN = (15, 16, 17, 18, 19)
SHOWN, HIDDEN_AFTER, REPETITIONS = 6, 3, 5


def measure() -> dict[str, dict[int, list[float]]]:
    """Each program's seconds at each power. The sizes take turns, so that a busy minute spoils no size alone."""
    times: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as scratch:
        binary = Path(scratch, "programs")
        subprocess.run(["cc", "-O2", Path(__file__).with_suffix(".c"), "-o", binary, "-lm"], check=True)
        for power in list(POWERS) * REPETITIONS:
            for line in subprocess.check_output([binary, str(2**power)], text=True).splitlines():
                name, seconds = line.split()
                times[name][power].append(float(seconds))
    return times


def main() -> None:
    times = measure()
    MEASURED.mkdir(exist_ok=True)
    for largest in LARGEST_SHOWN:
        path, hidden = MEASURED / f"programs-{largest}.jsonl", largest + HIDDEN_AFTER
        rows = [
            {"params": {"n": 2**power}, "callpath": name, "metric": "time", "value": own[power]}
            for name, own in times.items()
            for power in range(largest - SHOWN + 1, largest + 1)
        ]
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        truth = {"at": {"n": 2**hidden}, "values": {name: median(own[hidden]) for name, own in times.items()}}
        path.with_suffix(".truth.json").write_text(json.dumps(truth) + "\n")


if __name__ == "__main__":
    main()
