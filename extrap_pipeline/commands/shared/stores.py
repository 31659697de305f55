"""Which store a query is about."""

from __future__ import annotations

from pathlib import Path

from ...core.options import StoreOptions


def store_of(options: StoreOptions) -> Path:
    """`--store` itself or, if that is a study, its newest part with the given labels. The choice is logged."""
    from ...store.study import part_path

    return part_path(options.store, options.label)
