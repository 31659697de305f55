"""The commands that read models, on 100,000 of them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from .harness import Figure, median_of, ours
from .series import noisy_series, stored


def measure(work: Path) -> Iterator[Figure]:
    """Each command once, on the time and visits of 50,000 call paths."""
    table = noisy_series(50_000)
    table = table.append_column("visits", [np.full(len(table), 2000.0)])
    noisier = table["time"].to_numpy() * np.random.default_rng(0).normal(1, 0.01, len(table))
    old, new = stored(table, work), stored(table.drop_columns("time").append_column("time", [noisier]), work)
    for store in old, new:
        ours("model", "--store", store)
    commands = [
        ("rank", "--at", "p=65536", "--store", new),
        ("check", "--expect", "*=O(p^3)", "--metric", "time", "--metric", "visits", "--store", new),
        ("diff", old, new),
        ("history", old, new, new),
        *((name, "--store", new) for name in ("requirements", "advise", "filter")),
    ]
    for command in commands:
        yield Figure(f"`{command[0]}` on 100,000 models", ours(*command).seconds, "s", at_most=10)


def inclusive(work: Path) -> Iterator[Figure]:
    """`rank` with and without callees, on a tree in which each call path has a random earlier one as its caller."""
    table, rng, paths = noisy_series(100_000), np.random.default_rng(0), ["main"]
    for k in range(1, 100_000):
        paths.append(f"{paths[rng.integers(k)]}->f_{k}")
    callpaths = pa.DictionaryArray.from_arrays(table["callpath"].combine_chunks().indices, paths)
    store = stored(table.set_column(0, "callpath", callpaths), work)
    ours("model", "--store", store)
    for command in ["rank"], ["rank", "--at", "p=65536"]:
        plain, summed = (median_of(partial(ours, *command, "--store", store, *view)) for view in ([], ["--inclusive"]))
        title = f"`{' '.join(command)} --inclusive` on 100,000 models of one tree, over the same without it"
        detail = f"{summed.cpu_seconds:.2f} s and {plain.cpu_seconds:.2f} s of CPU time"
        yield Figure(title, summed.cpu_seconds / plain.cpu_seconds, "x", detail, at_most=2)
