"""The shell around the commands: flags, streams and exit statuses. Errors become a message and exit status 2."""

from __future__ import annotations

import io
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from ..commands.shared.printout import FOUND, UNUSABLE
from ..errors import ExtrapError
from .app import application
from .flags import Finished
from .messages import messages_to_stderr, tell
from .startup import tune_process


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run one command and exit."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or it starts a thread for each core of a login node
    if arguments is None:
        tune_process()
    _prepare_streams()
    stopped: list[int] = []

    def unwind(number: int, _: object) -> NoReturn:  # which releases the lock
        stopped.append(128 + number)
        sys.exit(stopped[0])

    signal.signal(signal.SIGTERM, unwind)
    try:
        with messages_to_stderr():
            application(sys.argv[1:] if arguments is None else arguments)(arguments, prog_name="extrap-pipeline")
    except SystemExit as stop:  # Typer and other libraries leave with 1 after an error, which here means a finding
        if isinstance(stop, Finished) or (isinstance(stop.code, int | None) and stop.code != FOUND):
            raise
    except ExtrapError as error:
        tell(f"Error: {error}")
    except MemoryError:
        tell("Error: Memory ran out. Nothing stored is lost. Try --jobs 1, select less, or use a larger node.")
    except OSError as error:
        tell(f"Error: {error}. Check the path, its permissions and the free space.")
    except Exception:
        if stopped:  # NumPy may put an error of its own in the place of the exit
            sys.exit(stopped[0])
        tell(f"{traceback.format_exc()}Error: This is a fault of extrap-pipeline. Report it with the lines above.")
    sys.exit(UNUSABLE)


def _prepare_streams() -> None:
    """A closed stream is opened on the null device, before a file of the store could get its descriptor."""
    for name in "stdin", "stdout", "stderr":
        if (stream := getattr(sys, name)) is None:
            stream = Path(os.devnull).open("r+")  # noqa: SIM115
            setattr(sys, name, stream)
        if name != "stdin" and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
