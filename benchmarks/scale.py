"""Large experiments: reruns, two cores, and a million series."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from statistics import median

from .harness import Figure, make_cube, median_of, new_store, ours
from .modeling import refit
from .series import noisy_series, stored


def _large_run(work: Path) -> Iterator[Figure]:
    runs, store = make_cube(work / "runs", "--callpaths", 50_000), work / "kept"
    first = ours("run", runs, "--store", store)
    rounds = [[ours("run", runs, "--store", new_store(work), "--jobs", n).seconds for n in (1, 2)] for _ in range(5)]
    one, two = map(median, zip(*rounds, strict=True))
    detail = f"{one:.1f} s and {two:.1f} s"
    yield Figure("Two cores against one, 50,000 call paths", one / two, "x", detail, at_least=1.6)
    again = median_of(lambda: ours("run", runs, "--store", store))
    detail = f"{first.seconds:.1f} s, then {again.seconds:.2f} s"
    yield Figure("That run again with nothing new", first.seconds / again.seconds, "x", detail, at_least=10)


def _million_series(work: Path) -> Iterator[Figure]:
    stores = [stored(noisy_series(count), work) for count in (100_000, 1_000_000)]
    small, large = (median_of(lambda store=store: refit(store, "--jobs", 1)) for store in stores)
    detail = f"{large.seconds:.1f} s and {small.seconds:.2f} s"
    yield Figure("Time of a million series against 100,000", large.seconds / small.seconds, "x", detail, at_most=12)
    yield Figure("Memory to model them", large.megabytes, "MB", at_most=2000)
    ingested = ours("ingest", work / "series.parquet", "--store", new_store(work))
    yield Figure(
        "Memory to ingest them from one table", ingested.megabytes, "MB", f"{ingested.seconds:.1f} s", at_most=2000
    )


def measure(work: Path) -> Iterator[Figure]:
    """The figures that need no peer."""
    yield from _large_run(work)
    yield from _million_series(work)
