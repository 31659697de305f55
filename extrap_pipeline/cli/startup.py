"""Keeping the start of a command short."""

from __future__ import annotations

import sys


class _WithoutPandas:
    def find_spec(self, fullname: str, path: object, target: object = None) -> None:
        if fullname == "pandas":
            raise ModuleNotFoundError(name=fullname)


def defer_pandas() -> None:
    """Stop Arrow from importing pandas, a fifth of a second, only to ask whether a list might be a Series.

    Arrow asks once and remembers the answer. It still imports pandas when a DataFrame is really wanted.
    """
    if "pandas" not in sys.modules:
        import pyarrow as pa

        sys.meta_path.insert(0, finder := _WithoutPandas())
        try:
            pa.array([0])
        finally:
            sys.meta_path.remove(finder)
