"""The command line: parse, call the Python interface, print. Expected errors become a message and exit status 2."""

from __future__ import annotations

import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from ..errors import ExtrapError
from .app import app
from .messages import messages_to_stderr, tell
from .startup import tune_process
from .status_codes import UNUSABLE


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run one command and exit."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or it starts a thread for each core of a login node
    if arguments is None:
        tune_process()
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
