"""Expected errors. Each message names the thing at fault, the cause and the remedy."""

from __future__ import annotations

import difflib
import os
from collections.abc import Iterable
from itertools import islice

_MOST_LISTED = 12
_MOST_COMPARED = 20_000


class ExtrapError(Exception):
    """Base of every error that a user can cause and mend. The command line shows it without a traceback."""


class UsageError(ExtrapError):
    """An option or argument that cannot be used."""


class InputError(ExtrapError):
    """An input that cannot be read."""

    def __init__(self, path: str | os.PathLike[str], cause: str, remedy: str) -> None:
        super().__init__(os.fspath(path), cause, remedy)
        self.path, self.cause, self.remedy = os.fspath(path), cause, remedy

    @property
    def reason(self) -> str:
        """The cause and the remedy, without the path."""
        return f"{self.cause.rstrip('.')}. {self.remedy}"

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"


class StoreError(ExtrapError):
    """A store that is missing, busy, damaged or of another format version."""


def listing(names: Iterable[object], most: int = _MOST_LISTED) -> str:
    """`a, b, c and 9 more`, for use in a message."""
    texts = [str(name) for name in names]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def counted(count: int, noun: str) -> str:
    """`1 run` or `2,000 runs`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def unknown_name(kind: str, name: str, known: Iterable[str]) -> UsageError:
    """The error for a mistyped name. It offers the closest known names, or else lists them."""
    choices = list(dict.fromkeys(known))
    folded = {choice.casefold(): choice for choice in islice(choices, _MOST_COMPARED)}
    close = [folded[match] for match in difflib.get_close_matches(name.casefold(), folded, n=3, cutoff=0.6)]
    close += [choice for key, choice in folded.items() if name and name.casefold() in key and choice not in close]
    if close:
        return UsageError(f"There is no {kind} {name!r}. Did you mean {' or '.join(map(repr, close[:3]))}?")
    return UsageError(f"There is no {kind} {name!r}. Choose from: {listing(choices) or '(none)'}.")
