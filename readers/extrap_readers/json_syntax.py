"""Parsing JSON, with errors that name the line, and without losing a repeated key."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from extrap_pipeline.errors import InputError

from .rows import MalformedError

_BETWEEN_VALUES = re.compile(r"(?:[\s,]+|(?:#|//).*)*+")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise MalformedError(f"the key {key!r} appears twice in one object", "Merge the two entries.")
    return members


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)


def json_values(path: Path, text: str) -> Iterator[tuple[int, Any]]:
    """Each JSON value of the text, with the line on which it starts. Comment lines between them are skipped."""
    line, start, end = 1, 0, 0
    while (gap := _BETWEEN_VALUES.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise _syntax_error(path, error, line) from error
        except RecursionError as error:
            raise InputError(path, f"line {line}: the JSON is nested too deeply", "Check the file.") from error
        except ValueError as error:
            raise InputError(path, f"line {line}: a number has too many digits", "Check the file.") from error
        except MalformedError as error:
            raise error.at(path, f"in the JSON from line {line}") from error
        yield line, value


def json_object(path: Path, text: str) -> dict[str, Any]:
    """The one JSON object that the text holds."""
    values = json_values(path, text)
    line, document = next(values, (1, None))
    if not isinstance(document, dict):
        raise InputError(path, f"line {line} does not start a JSON object", "Check that this is the right file.")
    for line, _ in values:
        raise InputError(path, f"line {line} starts a second JSON document", "Keep each document in its own file.")
    return document


def member(parent: object, key: str, kind: type = object) -> Any:
    """What an object holds under a key, which must be there and be of that kind."""
    if not isinstance(parent, dict) or key not in parent:
        raise MalformedError(f'"{key}" is missing', f'Add "{key}", or check that the file is in this format.')
    if not isinstance(parent[key], kind):
        wanted = "a list, [...]" if kind is list else "an object, {...}"
        raise MalformedError(f'"{key}" has the wrong type', f"Write it as {wanted}.")
    return parent[key]


def _syntax_error(path: Path, error: json.JSONDecodeError, first_line: int) -> InputError:
    if error.doc[error.pos :].isspace() or error.pos >= len(error.doc) or error.msg.startswith("Unterminated"):
        cause = f"the JSON that starts on line {first_line} is cut off"
        return InputError(path, cause, "Complete or remove it, or copy the file again.")
    place = f"line {error.lineno}, column {error.colno}"
    if error.lineno == first_line + 1 and error.colno == 1:
        place = f"end of line {first_line}"
    return InputError(path, f"{place}: invalid JSON ({error.msg.lower()})", "Correct or remove that line.")
