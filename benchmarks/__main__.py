"""Run the benchmarks and print their table: `python -m benchmarks [NAME...]`.

A benchmark is a function that yields figures, and may keep its files in the folder that it is given. With
`--against CHECKOUT`, the benchmarks are those of `release.py`, and their names begin with `release-`.
"""

from __future__ import annotations

import argparse
import re
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from . import (
    analysis,
    cube_reading,
    engines,
    gate,
    inputs,
    modeling,
    objects,
    reading,
    refactoring,
    release,
    report,
    scale,
    shapes,
    stages,
    text_reading,
    whole_run,
)
from .harness import KEPT, ROOT, Figure, LeftOutError

BENCHMARKS: dict[str, Callable[[Path], Iterator[Figure]]] = {
    "synthetic": modeling.synthetic,
    "real": modeling.real_in_one_parameter,
    "real-2": modeling.real_in_two_parameters,
    "whole-run": whole_run.estimate,
    "whole-run-full": whole_run.measure,
    "cube": cube_reading.measure,
    "long-names": shapes.long_names,
    "many-long-names": shapes.many_long_names,
    "metrics": shapes.many_metrics,
    "one-repetition": shapes.one_repetition,
    "scattered": shapes.scattered_points,
    "six-parameters": shapes.six_parameters,
    "runs": scale.many_runs,
    "ten-million": scale.ten_million,
    "cores": scale.two_cores,
    "large-profile": cube_reading.large_profile,
    "text": text_reading.measure,
    "readers": reading.tenfold,
    "deep-stacks": reading.deep_stacks,
    "nsight": reading.large_export,
    "analysis": analysis.measure,
    "inclusive": analysis.inclusive,
    "alarms": gate.alarms,
    "refactoring": refactoring.measure,
    "nights": gate.long_study,
    "objects": objects.measure,
    "report": report.measure,
    "stages": stages.measure,
    "engines": engines.measure,
}
PAGE = ROOT / "docs" / "performance.md"


def _value(figure: Figure) -> str:
    return f"{figure.value:,.0f} {figure.unit}" if figure.value >= 100 else f"{figure.value:.3g} {figure.unit}"


def _target(figure: Figure) -> str:
    if figure.at_least is None and figure.at_most is None:
        return ""
    bound = f"at least {figure.at_least:,g}" if figure.at_most is None else f"at most {figure.at_most:,g}"
    return f"{bound} {figure.unit}: {'met' if figure.met else 'MISSED'}"


def _run(name: str, benchmark: Callable[[Path], Iterator[Figure]]) -> None:
    """Print each row as soon as it is measured, and keep the rows for the docs."""
    rows = []
    with tempfile.TemporaryDirectory(prefix="extrap-bench-") as work:
        for figure in benchmark(Path(work)):
            print(f"| {name} | {figure.work} | {_value(figure)} | {_target(figure)} | {figure.detail} |", flush=True)
            rows.append(f"| `{name}` | {figure.work} | {_value(figure)} | {figure.detail} |\n")
    KEPT.mkdir(parents=True, exist_ok=True)
    (KEPT / f"{name}.md").write_text("".join(rows))


def _write_page() -> None:
    """Each table of the page stands between a comment that lists its benchmarks and `<!-- end -->`."""

    def table(block: re.Match[str]) -> str:
        rows = []
        for name in block[1].split():
            file, old = KEPT / f"{name}.md", re.findall(rf"(?m)^\| `{name}` \|.*\n", block[0])
            rows += [file.read_text()] if file.exists() else old
        head = "| Benchmark | Work | Result | Measured |\n| --- | --- | --- | --- |\n"
        return f"<!-- figures: {block[1]} -->\n\n{head}{''.join(rows)}\n<!-- end -->"

    PAGE.write_text(re.sub(r"(?s)<!-- figures: (.*?) -->.*?<!-- end -->", table, PAGE.read_text()))


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure extrap-pipeline beside Extra-P 4.2.5.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(BENCHMARKS)}")
    parser.add_argument("--prepare", action="store_true", help="only write the inputs")
    parser.add_argument("--docs", action="store_true", help="only copy the latest figures into docs/performance.md")
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", help="pair with a release, after its `make setup`")
    parser.add_argument("--rounds", type=int, default=3, help="of each pair")
    options = parser.parse_args()
    benchmarks, prefix = BENCHMARKS, ""
    if options.against:
        if not (options.against / ".venv").is_dir():
            parser.error(f"{options.against} has no .venv; run `make setup` there")
        pair = partial(release.paired, options.against.absolute(), options.rounds)
        benchmarks, prefix = {name: partial(pair, one) for name, one in release.WORKLOADS.items()}, "release-"
    if unknown := set(options.names) - set(benchmarks):
        parser.error(f"there is no benchmark {unknown.pop()}; choose from {', '.join(benchmarks)}")
    if options.prepare:
        for name in inputs.WRITERS:
            print(inputs.kept(name), flush=True)
    elif options.docs:
        _write_page()
    else:
        left_out = []
        print("| Benchmark | Work | Result | Target | Measured |\n| --- | --- | --- | --- | --- |")
        for name in options.names or benchmarks:
            try:
                _run(prefix + name, benchmarks[name])
            except LeftOutError as error:
                left_out.append(f"Left out {name}. {error}\n")
        print("".join(left_out), end="")


if __name__ == "__main__":
    main()
