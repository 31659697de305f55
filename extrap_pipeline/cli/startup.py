"""Keeping the fixed costs of a command low."""

from __future__ import annotations

import atexit
import ctypes
import gc
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
_LARGEST_REUSED_BLOCK = 32 << 20  # the most that glibc allows
_MOST_KEPT_BYTES = 256 << 20


def tune_process() -> None:
    """Set what only the owner of a process may set. The Python interface leaves all this alone.

    Freed memory is kept for the next array, Arrow's too: fresh memory costs a page fault for each 4 KB, which can take
    as long as the arithmetic. Large blocks go back to the system, or gaps between them would raise the peak. The
    garbage collector runs seldom, since imports make many objects and no garbage. The benchmark `stages` has the gain.
    """
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_REUSED_BLOCK)
        mallopt(_M_TRIM_THRESHOLD, _MOST_KEPT_BYTES)


def postpone_pandas() -> None:
    """Keep Arrow from importing pandas with its first array, which takes a quarter of a second. Few commands need it.

    Arrow looks for pandas once, and is made to find none. It is told as soon as other code imports pandas, since it
    would otherwise take a Series for a plain sequence.
    """
    if "pandas" in sys.modules:
        return
    import pyarrow as pa

    sys.meta_path.insert(0, _PandasImporter)
    pa.array([])
    _PandasImporter.is_hidden = False


class _PandasImporter(SourceFileLoader):
    """Hides pandas at first. Later it imports pandas as usual, and then tells Arrow."""

    is_hidden = True

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != "pandas":
            return None
        if cls.is_hidden:
            raise ModuleNotFoundError(name)
        spec = PathFinder.find_spec(name)
        if spec and spec.origin:
            spec.loader = cls(name, spec.origin)
        return spec

    def exec_module(self, module: ModuleType) -> None:
        import pyarrow as pa

        super().exec_module(module)
        pa.Table.from_pandas(module.DataFrame())
