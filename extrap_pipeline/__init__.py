"""Find the function that will stop an HPC program from scaling, from profiles of a few small runs.

Each command of `extrap-pipeline` is a function here. Reader plugins use `profile`, `reader` and `errors`.
All other modules are internal.
"""

# Some subpackages share their name with a function. They are imported first, so that the function keeps the name.
from . import ingest as _ingest  # noqa: F401

# isort: split
from .api import ingest, measurements, model, predict, rank, readers, remove, run, show, status
from .errors import ExtrapError, InputError, StoreError, UsageError

__all__ = [
    "ExtrapError",
    "InputError",
    "StoreError",
    "UsageError",
    "ingest",
    "measurements",
    "model",
    "predict",
    "rank",
    "readers",
    "remove",
    "run",
    "show",
    "status",
]
