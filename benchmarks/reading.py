"""Whether the time of each reader is in proportion to its input, and the memory that a large Nsight export takes."""

from __future__ import annotations

import json
import marshal
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from .generators import nsight
from .harness import Figure, new_store, ours, timed

NSIGHT_EVENTS = 10_000_000

# It prints the least CPU seconds of three calls, so that the start of Python and the imports do not count.
_INGEST = """
import sys, time
import extrap_pipeline as ep
def seconds(store):
    start = time.process_time()
    ep.ingest(sys.argv[2], reader=sys.argv[1], store=store, jobs=1)
    return time.process_time() - start
print(min(map(seconds, sys.argv[3:])))
"""


def _text(lines: Callable[[int], Iterable[str]]) -> Callable[[Path, int], object]:
    return lambda path, count: path.write_text("".join(f"{line}\n" for line in lines(count)))


def _perf(count: int) -> Iterator[str]:
    for k in range(count):
        yield f"app 4711 {k / 1000:.6f}:    1000000 cpu-clock:"
        yield from (f"\t{k:x} {name}+0x{k % 64:x} (/bin/app)" for name in (f"leaf{k // 20}", f"step{k % 7}", "main"))
        yield ""


def _callgrind(count: int) -> Iterator[str]:
    yield "events: Ir"
    for k in range(1, count):
        yield from (f"fn=({k}) f{k}", "1 10", "+1 20", f"cfn=({k})", "calls=2 1", "+1 500")


def _deep_stacks(depth: int) -> Iterator[str]:
    stack = ";".join(f"f{k}" for k in range(depth))
    return (f"{stack};leaf{k} 1" for k in range(100))


def _petsc(count: int) -> Iterator[str]:
    yield "---- PETSc Performance Summary: ----"
    yield "                         Max       Max/Min     Avg       Total"
    yield "Time (sec):           1.000e+02     1.000   1.000e+02"
    for k in range(count):
        if k % 50 == 0:
            yield f"--- Event Stage {k // 50}: Stage{k // 50}"
        yield f"Event{k % 50}              12 1.0 1.2500e-01 1.1 0.00e+00 0.0 0.0e+00 0.0e+00 0.0e+00  0  0  0  0  0"
    yield "Average time to get PetscTime(): 1e-07"


def _perflog(count: int) -> Iterator[str]:
    yield "job_completion_time|info|num_tasks|solve_value|solve_unit"
    yield from (f"2026-03-01T10:00:00|Test{k // 5} @alps:cpu+gnu|{2 << k % 5}|1.5|s" for k in range(count))


def _records(count: int) -> Iterator[str]:
    yield json.dumps([{"function": f"f{k // 5}", "p": 2 << k % 5, "time": 1.5} for k in range(count)])


def _pytest(count: int) -> Iterator[str]:
    tests = [{"name": f"test_{k // 5}[{k % 5}]", "params": {"n": k % 5}, "stats": {"mean": 1.5}} for k in range(count)]
    yield json.dumps({"benchmarks": tests})


def _hyperfine(count: int) -> Iterator[str]:
    runs = [{"exit_code": 0, "time_wall_clock": {"value": 1.5, "unit": "second"}}] * 3
    commands = [(f"tool{k // 5} -n {k % 5}", {"n": {"value": str(k % 5)}}) for k in range(count)]
    yield json.dumps({"results": [{"command": c, "parameters": p, "measurements": runs} for c, p in commands]})


def _cprofile(path: Path, count: int) -> None:
    callers = {("app.py", 1, "main"): (1, 1, 0.5, 0.5)}
    path.write_bytes(marshal.dumps({("app.py", k, f"f{k}"): (1, 1, 0.5, 0.5, callers.copy()) for k in range(count)}))


def _nsight(path: Path, count: int) -> None:
    """Steps of ten events: a range with three launches, their kernels, a copy with its call, and a wait."""
    thread, steps = nsight.thread_id(7, 7), range(0, 100 * count, 1000)
    names = ["cudaLaunchKernel"] * 3 + ["cudaMemcpy"]
    nsight.write_export(
        path,
        ranges=((t, t + 900, thread, "step") for t in steps),
        calls=((t + 100 * k, t + 100 * k + 50, thread, t + k, name) for t in steps for k, name in enumerate(names)),
        waits=((t + 600, t + 800, thread, "MPI_Wait") for t in steps),
        kernels=((t + 60, t + 90, thread, t + k, f"kernel{k}_{t % 37}") for t in steps for k in range(3)),
        copies=((t + 360, t + 390, thread, t + 3, 4096) for t in steps),
    )


# what is counted: the reader, how such a file is written, and the smaller count
INPUTS: dict[str, tuple[str, Callable[[Path, int], object], int]] = {
    "samples of perf": ("perf", _text(_perf), 10_000),
    "functions of callgrind": ("callgrind", _text(_callgrind), 5_000),
    "functions of cProfile": ("cprofile", _cprofile, 5_000),
    "events of Nsight Systems": ("nsight", _nsight, 50_000),
    "events in a log of PETSc": ("log", _text(_petsc), 2_000),
    "rows of a perflog": ("log", _text(_perflog), 2_000),
    "JSON records": ("table", _text(_records), 20_000),
    "tests of pytest-benchmark": ("pytest-benchmark", _text(_pytest), 5_000),
    "commands of hyperfine 2": ("hyperfine", _text(_hyperfine), 2_000),
}


def tenfold(work: Path) -> Iterator[Figure]:
    """The call `ingest` on an input and on one ten times as large."""
    for title, (reader, write, count) in INPUTS.items():
        seconds = []
        for size in (count, 10 * count):
            write(path := work / f"{title}-{size}", size)
            stores = [new_store(work) for _ in range(3)]
            seconds.append(float(timed(sys.executable, "-c", _INGEST, reader, path, *stores).output))
        small, large = seconds
        detail = f"{large:.2f} s and {small:.3f} s"
        yield Figure(f"`ingest` of {10 * count:,} {title}, over {count:,}", large / small, "x", detail, at_most=12)


def deep_stacks(work: Path) -> Iterator[Figure]:
    """Whole commands. The store spells out each call path, and that text grows with the square of the depth."""
    seconds = []
    for depth in (900, 9000):
        _text(_deep_stacks)(path := work / f"stacks-{depth}.folded", depth)
        seconds.append(ours("run", path, "--store", new_store(work), "--jobs", 1).cpu_seconds)
    small, large = seconds
    detail = f"{large:.1f} s and {small:.1f} s"
    yield Figure("`run` on stacks 9,000 deep, over 900", large / small, "x", detail, at_most=10)


def large_export(work: Path) -> Iterator[Figure]:
    """The whole `ingest` command."""
    _nsight(path := work / "report.sqlite", NSIGHT_EVENTS)
    ingest = ours("ingest", path, "--store", new_store(work), "--jobs", 1)
    detail = f"{ingest.cpu_seconds:.0f} s of CPU for {path.stat().st_size / 1e6:.0f} MB"
    yield Figure("Memory for an Nsight export of ten million events", ingest.megabytes, "MB", detail, at_most=1000)
