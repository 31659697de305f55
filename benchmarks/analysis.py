"""The commands that read models, on 100,000 of them."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .harness import Figure, ours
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
