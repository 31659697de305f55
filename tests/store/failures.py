"""Making a command fail at a chosen step of its writing."""

import itertools
import os
from unittest.mock import patch


class Killed(BaseException):
    """Stands for a signal, which no handler of errors catches."""


def failing_from(step, call, failure):
    """A context in which a function of `os` works `step` times, and from then on raises `failure`."""
    calls, real = itertools.count(), getattr(os, call)

    def failing(*arguments):
        if next(calls) >= step:
            raise failure
        return real(*arguments)

    return patch.object(os, call, failing)
