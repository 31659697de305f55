"""Warnings and progress on stderr: a bar on a terminal, plain lines in a log."""

from __future__ import annotations

import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO, cast

from ..core.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress

_BAR_AFTER_SECONDS = 0.3
_LINE_EVERY_SECONDS = 2.0


def tell(text: str) -> None:
    """Write a message to stderr, with control characters made visible. The work goes on if nobody listens."""
    try:
        print("\n".join(map(printable, text.split("\n"))), file=sys.stderr, flush=True)
    except OSError:
        discard(sys.stderr)


def discard(stream: TextIO) -> None:
    """Send a stream that failed to the null device, or Python would fail on it again as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class _Handler(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._bar: Progress | None = None
        self._started = self._told = 0.0

    def emit(self, record: logging.LogRecord) -> None:
        if record.name == "extrap_pipeline.progress":
            self._advance(*cast(tuple[str, int, int], record.args))
        elif record.levelno >= logging.INFO:
            self.clear()
            tell(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())

    def clear(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None

    def _advance(self, stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        if done == 0:
            self._started = self._told = now
        if not sys.stderr.isatty():
            pause = max(_LINE_EVERY_SECONDS, (now - self._started) / 10)
            if now - self._told >= pause or (done == total and self._told > self._started):
                tell(f"{stage}: {done:,} of {total:,} after {now - self._started:.0f} s")
                self._told = now
        elif done == total:
            self.clear()
        elif now - self._started >= _BAR_AFTER_SECONDS:
            self._bar = self._bar or _start_bar(stage, total)
            self._bar.update(self._bar.task_ids[0], completed=done, refresh=True)


def _start_bar(stage: str, total: int) -> Progress:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    # Without auto_refresh there is no thread that could hold a lock while workers are forked.
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False)
    bar.add_task(stage, total=total)
    bar.start()
    return bar


@contextmanager
def messages_to_stderr() -> Iterator[None]:
    """Show what the library logs."""
    handler, loggers = _Handler(), [logging.getLogger(name) for name in ("extrap_pipeline", "extrap_readers")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.addHandler(handler)
        logger.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        handler.clear()
        for logger, level in zip(loggers, levels, strict=True):
            logger.removeHandler(handler)
            logger.setLevel(level)
