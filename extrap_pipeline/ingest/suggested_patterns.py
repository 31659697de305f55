"""Candidates for a `--pattern`, made from the names of inputs that have one form."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from ..core.settings import to_number
from ..errors import listing
from ..store import Source
from ..vocabulary import counts_processes, counts_resources, counts_up, look_like_scales
from .inputs import LOCATION_METADATA, Input
from .name_pieces import Piece, Role

_MEANINGS = {"rep": "count repetitions", "p": "count processes"}
_SPARE_NAMES = ("n", "m", "k", "x", "y", "z")


def choosing_patterns(inputs: Sequence[Input]) -> Iterator[str]:
    """Patterns without fields, the shortest first."""
    starred = "".join(piece.text if piece.role in (Role.TEXT, Role.LABEL) else "*" for piece in inputs[0].name.pieces)
    for word in re.findall(r"(?:^|/)([^\W\d_]+)", starred):
        yield f"{word}*"
    yield from _with_more_levels(starred, inputs[0])


def reading_patterns(inputs: Sequence[Input], sources: Sequence[Source]) -> Iterator[tuple[str, list[str]]]:
    """Each plausible reading of the numbers that no word explains: what it assumes, and patterns that say so."""
    columns = list(zip(*(one.name.pieces for one in inputs), strict=True))
    taken = {piece.word for piece in inputs[0].name.pieces if piece.role is Role.PARAMETER}
    own = {name for name in sources[0].parameters if name not in sources[0].fixed}
    taken |= own
    # A file's name often repeats the numbers of its folder's, and then one field is enough.
    first_places = {tuple(piece.value for piece in column): k for k, column in reversed(list(enumerate(columns)))}
    open_places = [k for k in sorted(first_places.values()) if _is_open(columns[k])]
    names: dict[int, str] = {}
    for place in sorted(open_places, key=lambda place: not _counted_name(columns[place], sources)):
        has_count = "processes" in sources[0].metadata or any(map(counts_processes, [*taken, *names.values()]))
        has_count |= any(map(counts_resources, own))
        word = columns[place][0].word if columns[place][0].role is Role.COUNT else ""
        count = "" if has_count or counts_up({piece.value or 0 for piece in columns[place]}) else "p"
        choices = [_counted_name(columns[place], sources), word, count, *_SPARE_NAMES]
        names[place] = next((name for name in choices if name and name not in {*taken, *names.values()}), f"x{place}")
    readings = [names]
    for place in open_places:
        column, repeated = columns[place], {**names, place: "rep"}
        values = {piece.value or 0 for piece in column}
        if column[0].role is not Role.COUNT and not look_like_scales(values) and max(values) <= 2 * len(values):
            readings.insert(0 if counts_up(values) else len(readings), repeated)
    for reading in readings[:3]:
        doubtful = [k for k in open_places if not _counted_name(columns[k], sources)]
        parts = [f"{_values(columns[k])} {_MEANINGS.get(reading[k], f'are values of {reading[k]}')}" for k in doubtful]
        meaning = f"if {', and '.join(parts)}" if parts else "to say what the names mean"
        yield meaning, list(_with_more_levels(_pattern(columns, reading), inputs[0]))


def _is_open(column: Sequence[Piece]) -> bool:
    return column[0].role in (Role.UNNAMED, Role.COUNT) and len({piece.value for piece in column}) > 1


def _values(column: Sequence[Piece]) -> str:
    return listing((f"{value:.12g}" for value in sorted({piece.value or 0 for piece in column})), 5)


def _counted_name(column: Sequence[Piece], sources: Sequence[Source]) -> str:
    """`p` or `threads`, if the numbers are what the profiles count."""
    for name, key in LOCATION_METADATA.items():
        if all(piece.value == to_number(s.metadata.get(key)) for piece, s in zip(column, sources, strict=True)):
            return name
    return ""


def _pattern(columns: Sequence[Sequence[Piece]], names: Mapping[int, str]) -> str:
    fields = {k: column[0].word for k, column in enumerate(columns) if column[0].role is Role.PARAMETER}
    fields |= {k: "rank" for k, column in enumerate(columns) if column[0].role is Role.RANK}
    repetitions = [k for k, column in enumerate(columns) if column[0].role is Role.REPETITION]
    fields |= {**dict.fromkeys(repetitions[-1:] if "rep" not in names.values() else [], "rep"), **names}
    texts = []
    for place, column in enumerate(columns):
        is_constant = len({piece.text for piece in column}) == 1
        name = fields.get(place)
        if name and list(fields.values()).count(name) > 1:  # as in `block_size16_grid_size32`
            name = None if is_constant else name + str(sum(k <= place and fields[k] == name for k in fields))
        texts.append(
            f"{{{name}}}" if name else column[0].text if is_constant and column[0].role is not Role.IDENTIFIER else "*"
        )
    return "".join(texts)


def _with_more_levels(text: str, example: Input) -> Iterator[str]:
    """The pattern without the plain names at its end, and then ever more exact."""
    levels = re.sub(r"\*+", "*", text).split("/")
    telling = max((k for k, level in enumerate(levels) if re.search(r"[*{]", level)), default=len(levels) - 1)
    above = example.files[0].parts[1 : -len(levels)][-1:]
    for chosen in (
        levels[: telling + 1],
        levels,
        [*levels[:-1], levels[-1] + example.extension],
        [*above, *levels[: telling + 1]],
    ):
        yield "/".join(chosen)
