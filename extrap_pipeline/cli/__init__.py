"""The command line: parse, call the Python interface, print. Expected errors become a message and exit status 2."""

from __future__ import annotations

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from ..errors import ExtrapError
from .app import app
from .messages import messages_to_stderr, tell
from .status_codes import UNUSABLE


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run one command and exit."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or it starts a thread for each core of a login node
    if arguments is None:  # the process is ours
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # so that NumPy reuses what Arrow frees
        gc.set_threshold(200_000)  # imports make many objects and no garbage
        atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # unwinds, and so releases the lock
    try:
        with messages_to_stderr():
            app(arguments, prog_name="extrap-pipeline")
    except ExtrapError as error:
        tell(f"Error: {error}")
    except MemoryError:
        tell("Error: Memory ran out. Nothing stored is lost. Try --jobs 1, select less, or use a larger node.")
    sys.exit(UNUSABLE)
