"""What the name of one folder or file says about a run: parameters, repetition, rank and application."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from ..core.settings import to_number
from ..errors import UsageError
from . import plugins
from .name_pieces import NUMBER, REPETITION_FIELDS, Piece, Role, compared, cut

_FAILED = re.compile(r"(?i)(?:^|[._ -])failed(?:$|[._ -])")
_EXTENSION = re.compile(r"(?i)(?:\.(?:[a-z]+|extra-p))(?:\.gz)?$")


@dataclass(frozen=True)
class Name:
    """The reading of one name, or of several in a row."""

    parameters: dict[str, float] = field(default_factory=dict)
    repetitions: tuple[int, ...] = ()
    rank: int | None = None
    words: str = ""  # the rest, without its separators: `mm` for `mm.p2.r1`
    is_made_up: bool = False  # by a profiler, which puts no parameter into it
    counts: dict[str, float] = field(default_factory=dict)  # as in `16ranks`; a profile's own count goes first
    unnamed: tuple[float, ...] = ()  # the numbers that no word explains
    identifiers: tuple[str, ...] = ()
    pieces: tuple[Piece, ...] = ()

    @property
    def says_anything(self) -> bool:
        """Whether the name marks a run, and is not just a folder's title."""
        return bool(self.parameters or self.counts or self.repetitions or self.rank is not None or self.is_made_up)


def is_failed(name: str) -> bool:
    """Whether a name marks a run that failed or has not finished."""
    return bool(_FAILED.search(name)) or bool((made := plugins.tool_name(name)) and made.is_unfinished)


def stem(name: str) -> str:
    """A file's name without its extension."""
    return _EXTENSION.sub("", name)


def read_name(name: str) -> Name:
    """Read a folder's name or a file's stem."""
    return read_names([name])[name]


def read_names(titles: Iterable[str]) -> dict[str, Name]:
    """Read names together, so that each is judged beside the others of its form."""
    made = {title: plugins.tool_name(title) for title in titles}
    chosen = compared(cut(title if tool is None else tool.chosen) for title, tool in made.items())
    names = {}
    for (title, tool), pieces in zip(made.items(), chosen, strict=True):
        name = names[title] = _summed_up(pieces)
        if tool is not None:
            names[title] = replace(
                name,
                repetitions=(*tool.repetitions, *name.repetitions),
                words=".".join([*re.findall(r"[^\W_]+", tool.application), *filter(None, [name.words])]),
                is_made_up=tool.is_run,
                identifiers=(*filter(None, [tool.identifier]), *name.identifiers),
                pieces=_around(title, tool.chosen, pieces),
            )
    return names


def joined(names: Iterable[Name]) -> Name:
    """The reading of a path from the readings of its parts. Where two give a parameter, the inner one holds."""
    parts = list(names)
    return Name(
        {key: value for part in parts for key, value in part.parameters.items()},
        tuple(number for part in parts for number in part.repetitions),
        next((part.rank for part in reversed(parts) if part.rank is not None), None),
        "/".join(part.words for part in parts if part.words),
        any(part.is_made_up for part in parts),
        {key: value for part in parts for key, value in part.counts.items()},
        tuple(number for part in parts for number in part.unnamed),
        tuple(text for part in parts for text in part.identifiers),
    )


class Pattern:
    """A `--pattern` such as `app_{p}_{n}`: `{name}` is a number, `{rep}` the repetition, and `*` any text."""

    def __init__(self, text: str) -> None:
        pieces = re.split(r"\{([^{}]*)\}", text.strip("/"))
        self._fields = pieces[1::2]
        example = "Write it like 'app_{p}_{n}' or 'run-{p}/try{rep}'."
        if re.search("[{}]", "".join(pieces[::2])) or not all(name.isidentifier() for name in self._fields):
            raise UsageError(f"--pattern {text!r}: each pair of braces must hold a name. {example}")
        if len(set(self._fields)) < len(self._fields):
            raise UsageError(f"--pattern {text!r} has a field twice. {example}")
        if not all(pieces[2:-1:2]):
            raise UsageError(f"--pattern {text!r} has two fields with nothing between them. {example}")
        literals = [re.sub(r"(\\\*)+", "[^/]*?", re.escape(piece)) for piece in pieces[::2]]
        self._depth = text.strip("/").count("/") + 1
        self._regex = re.compile(rf"(?<!\d)({NUMBER})(?!\d)".join(literals))

    def read(self, parts: Sequence[str]) -> Name | None:
        """Match the innermost run of a path's parts that fits. The last part may keep its extension or lose it."""
        for end in range(len(parts), self._depth - 1, -1):
            text = "/".join(parts[end - self._depth : end])
            match = self._regex.fullmatch(text) or (self._regex.fullmatch(stem(text)) if end == len(parts) else None)
            values = [to_number(value.replace(",", ".")) for value in match.groups()] if match else []
            if match and None not in values:
                own = _summed_up([_field(*pair) for pair in zip(self._fields, values, strict=True)])
                below = joined(read_name(stem(part)) for part in parts[end:])
                rank = below.rank if own.rank is None else own.rank
                return Name(own.parameters, own.repetitions + below.repetitions, rank)
        return None


def _field(name: str, value: float | None) -> Piece:
    is_whole = value is not None and value.is_integer() and value < 1e15
    roles = {"rank": Role.RANK, **dict.fromkeys(REPETITION_FIELDS, Role.REPETITION)} if is_whole else {}
    return Piece("", roles.get(name.lower(), Role.PARAMETER), value, name)


def _around(title: str, chosen: str, pieces: Sequence[Piece]) -> tuple[Piece, ...]:
    """The pieces of a profiler's name. Its own numbers do not matter; those in the chosen part keep their roles."""

    def fixed(text: str) -> list[Piece]:
        return [
            Piece(part, Role.IDENTIFIER if part[0].isdigit() else Role.TEXT) for part in re.findall(r"\d+|\D+", text)
        ]

    before, found, after = title.rpartition(chosen) if chosen else ("", "", title)
    return (*fixed(before), *(pieces if found else ()), *fixed(after))


def _summed_up(pieces: Sequence[Piece]) -> Name:
    def having(role: Role) -> list[tuple[str, float]]:
        return [(piece.word, piece.value or 0.0) for piece in pieces if piece.role is role]

    parameters = dict(having(Role.PARAMETER))
    # Of two numbers with one name, as in `p3.p64`, the first is a part of the application's name.
    repeated = [f"{word}{value:g}" for word, value in having(Role.PARAMETER) if parameters[word] != value]
    rest = "".join(piece.text if piece.role in (Role.TEXT, Role.UNNAMED) else " " for piece in pieces)
    return Name(
        parameters,
        tuple(int(value) for _, value in having(Role.REPETITION)),
        next((int(value) for _, value in reversed(having(Role.RANK))), None),
        ".".join([*repeated, *re.findall(r"[^\W_]+", rest)]),
        counts=dict(having(Role.COUNT)),
        unnamed=tuple(value for _, value in having(Role.UNNAMED)),
        identifiers=tuple(piece.text for piece in pieces if piece.role is Role.IDENTIFIER),
        pieces=tuple(pieces),
    )
