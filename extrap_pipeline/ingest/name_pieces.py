"""Cutting the name of a file or folder into text and numbers, and finding the word that belongs to each number."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from ..core.settings import to_number
from ..vocabulary import counts_resources, is_size, look_like_scales

NUMBER = r"\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?(?:[kKMG]i?(?![A-Za-z]))?"
REPETITION_FIELDS = frozenset({"r", "rep", "repetition"})
JOB_ID_SPREAD = 1.05
"""Job ids of one experiment lie within this factor of each other, and sizes do not."""

_CERTAIN_REPETITIONS = frozenset({"rep", "repetition", "repeat", "trial", "attempt", "seed", "job", "jobid", "slurm"})
_REPETITION_WORDS = _CERTAIN_REPETITIONS | {
    *("r", "run", "try", "day", "night", "profile", "data", "result", "results", "test", "timing", "timings"),
    *("times", "measurement", "measurements", "log"),
}
_REPETITION_WORDS_APART = frozenset({"iter", "iteration"})  # `iter100` is more likely a number of iterations
_IDENTIFIER_WORDS = frozenset({"id", "pid", "nid", "host", "date", "timestamp", "pbs", "lsf", "commit", "build"})
_JOB_LETTERS = frozenset("oej")  # as in PBS's `job.o4711234`
_SHORT_COUNTS = {"p": "p", "np": "np", "n": "n", "t": "t", "c": "c", "mpi": "ranks", "omp": "threads", "thr": "threads"}

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_MM, _DD, _YEAR = "(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])", r"20[0-4]\d"
_CLOCK = r"(?:[T_ .-]?(?:[01]\d|2[0-3])[:_.h-]?[0-5]\d(?:[:_.m-]?[0-5]\d)?Z?(?![^\W_]))"
_DATE = re.compile(
    rf"(?i)(?<![\d=])(?:{_YEAR}([-_.]?){_MM}\1{_DD}{_CLOCK}?|{_DD}([-.]){_DD}\2{_YEAR}{_CLOCK}?"
    rf"|(?<![a-z])(?:\d\d{_MM}{_DD}(?=[_-]\d{{6}}(?!\d)){_CLOCK}|{_DD}-?{_MONTH}(?:-?{_YEAR}|\d\d)?(?![a-z])"
    rf"|{_MONTH}[-_]?{_DD}(?:[-_]{_YEAR})?)|\d\d:\d\d(?::\d\d)?)(?!\d)"
)
_CHUNK = re.compile(r"[^\W_]+")
_HASH = re.compile(r"(?=.{7})(?!\d+e\d+$)(?!(?:[a-f]\d+)+$)(?=.*\d[a-f])(?=.*[a-f]\d)[0-9a-f]+")
_SYLLABLE = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_SPOKEN = re.compile(r"(?=.*[aeiou])[A-Za-z][a-z]{3,}")
_GRID = re.compile(r"(?<![^\W_])\d+(?:x\d+)+|\d+(?:x\d+){2,}")
_WORD = re.compile(r"(?i:num_procs)(?=[_-]\d)|[^\W\d_]+")
_NUMBER = re.compile(r"(?:(?<==)-)?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?(?:[kKMG]i?(?![A-Za-z]*\d)(?=B?(?![A-Za-z])))?")
_VERSION = re.compile(r"\d+(?:\.\d+){2,}")
_DIGITS = re.compile(r"\d+")
_JOB_ID_DIGITS = 6
_LONGEST_SCALE_DIGITS = 9
_RANDOM_LETTERS_PER_SYLLABLE = 2.6


class Role(Enum):
    """What a piece of a name stands for."""

    TEXT = auto()
    LABEL = auto()  # the word that names a number
    PARAMETER = auto()
    COUNT = auto()  # of processes, nodes or the like, written before its word. A profile's own count goes first.
    REPETITION = auto()
    RANK = auto()
    IDENTIFIER = auto()  # a date, a job id or a hash
    UNNAMED = auto()


@dataclass(frozen=True)
class Piece:
    """Some characters of a name. A number has its `value`, and the `word` that names it if there is one."""

    text: str
    role: Role = Role.TEXT
    value: float | None = None
    word: str = ""


def is_usual(word: str) -> bool:
    """Whether a word is a usual name of a parameter."""
    return word.lower() in ("n", "size") or counts_resources(word)


def cut(name: str) -> list[Piece]:
    """The pieces of a name, which joined give the name again."""
    pieces = _scan(name)
    for apart in (False, True):
        for place in reversed(range(len(pieces))):
            if pieces[place].role is Role.TEXT and pieces[place].text[0].isalpha():
                _name_a_number(pieces, place, apart)
    return [
        replace(one, role=Role.IDENTIFIER) if one.role is Role.UNNAMED and _is_job_id(one) else one for one in pieces
    ]


def compared(names: Iterable[Sequence[Piece]]) -> list[list[Piece]]:
    """Correct the roles by what the same place holds in names of the same form.

    Repetitions, ranks and job ids go up in small steps, and scales by factors.
    """
    result = [list(pieces) for pieces in names]
    places: dict[tuple[tuple[str, ...], int], list[list[Piece]]] = defaultdict(list)
    for pieces in result:
        for place, piece in enumerate(pieces):
            if piece.value is not None:
                places[form_of(pieces), place].append(pieces)
    for (_, place), group in places.items():
        column = [pieces[place] for pieces in group]
        role = _role_of_column(column)
        for pieces in group if role else ():
            pieces[place] = replace(pieces[place], role=role or Role.UNNAMED)
    return result


def form_of(pieces: Sequence[Piece]) -> tuple[str, ...]:
    """A name without its numbers and identifiers."""
    return tuple(piece.text if piece.role in (Role.TEXT, Role.LABEL) else "" for piece in pieces)


def _role_of_column(column: Sequence[Piece]) -> Role | None:
    values, first = {piece.value or 0 for piece in column}, column[0]
    if any(piece.role is Role.IDENTIFIER for piece in column) and not first.word:
        is_scale = look_like_scales(values) and max(values) < 10**_LONGEST_SCALE_DIGITS
        return Role.UNNAMED if is_scale or min(values) < 10 ** (_JOB_ID_DIGITS - 2) else Role.IDENTIFIER
    if first.role in (Role.REPETITION, Role.RANK) and first.word.lower() not in _CERTAIN_REPETITIONS:
        return Role.UNNAMED if look_like_scales(values) else None
    are_close = (
        len(values) > 1 and min(values) >= 10 ** (_JOB_ID_DIGITS - 2) and max(values) < JOB_ID_SPREAD * min(values)
    )
    if are_close and (
        first.role is Role.UNNAMED or (first.role is Role.PARAMETER and not _must_be_parameter(first.word))
    ):
        return Role.IDENTIFIER if any(value % 100 for value in values) else None
    return None


def _scan(name: str) -> list[Piece]:
    identifiers = {found.start(): found.end() for found in _DATE.finditer(name)}
    identifiers |= {chunk.start(): chunk.end() for chunk in _CHUNK.finditer(name) if _is_random(chunk[0])}
    crosses = {at for grid in _GRID.finditer(name) for at in range(*grid.span()) if name[at] == "x"}
    pieces: list[Piece] = []
    at = 0
    while at < len(name):
        stop = min((start for start in identifiers if start > at), default=len(name))
        if at in identifiers:
            piece = Piece(name[at : identifiers[at]], Role.IDENTIFIER)
        elif at in crosses:
            piece = Piece("x", Role.LABEL)
        elif number := _NUMBER.match(name, at, stop):
            piece = _number(number[0], name[at:stop], pieces)
        else:
            piece = Piece(word[0] if (word := _WORD.match(name, at, stop)) else name[at])
        pieces.append(piece)
        at += len(piece.text)
    return pieces


def _number(text: str, rest: str, before: Sequence[Piece]) -> Piece:
    """A point is a decimal point unless it parts fields, as in `p4.2` and `n100.7710452`."""
    previous = [piece.text for piece in before[-2:] if piece.text not in "_-"][-1:] or [""]
    whole, *fraction = _DIGITS.findall(text)
    is_count = (
        previous[0] == "."
        or (previous[0] == "n" and len(whole) > 1)
        or counts_resources(previous[0])
        or previous[0].lower() in _REPETITION_WORDS
    )
    has_job_id = bool(fraction) and _is_job_id(Piece(fraction[0], value=float(fraction[0])))
    if re.fullmatch(r"\d+[.,]\d+", text) and whole != "0" and (is_count or has_job_id):
        text = whole
    elif version := _VERSION.match(rest):
        return Piece(version[0])
    value = to_number(text.replace(",", "."))
    return Piece(text) if value is None else Piece(text, Role.UNNAMED, value)


def _name_a_number(pieces: list[Piece], place: int, apart: bool) -> None:
    """Give the word at this place to the number after it, or else to the one before it.

    Names are read from the right, so that both `nodes_4_ranks_16` and `4_nodes_16_ranks` come out rightly.
    """
    word = pieces[place].text

    def neighbour(step: int) -> int | None:
        between = pieces[place + step].text if 0 <= place + step < len(pieces) else ""
        is_apart = between in ("_", "-", " ")
        at = place + step * (2 if is_apart or (between == "=" and step > 0) else 1)
        return at if is_apart == apart and 0 <= at < len(pieces) and pieces[at].role is Role.UNNAMED else None

    after, before = neighbour(1), neighbour(-1)
    if after is not None and (role := _role_after(word, pieces, after, apart)):
        at = after
    elif before is not None and (plural := _plural(word, apart)) and not _is_job_id(pieces[before]):
        at, word = before, plural
        role = Role.COUNT if counts_resources(word) or len(word) == 1 else Role.PARAMETER
    else:
        return
    if apart and at == after and word.lower() in _SHORT_COUNTS.keys() - {"p", "np", "n"}:
        word = _SHORT_COUNTS[word.lower()]
    pieces[place] = replace(pieces[place], role=Role.LABEL)
    pieces[at] = replace(pieces[at], role=role, word=word)


def _role_after(word: str, pieces: Sequence[Piece], at: int, apart: bool) -> Role | None:
    """The role of a number that follows a word, if the word names it."""
    number, key, following = pieces[at], word.lower(), pieces[at + 1] if at + 1 < len(pieces) else Piece("")
    is_whole = (number.value or 0) % 1 == 0 and 0 <= (number.value or 0) < 1e15
    if following.role is Role.TEXT and following.text[:1].isalpha() and following.text != "B":
        return None  # it is inside a word, as in `sweep3d`
    if key in _REPETITION_WORDS | (_REPETITION_WORDS_APART if apart else set()) and is_whole:
        return Role.REPETITION
    if key == "rank" and is_whole:
        return Role.RANK
    if key in _IDENTIFIER_WORDS or (key in _JOB_LETTERS and _is_job_id(number)):
        return Role.IDENTIFIER
    if _is_job_id(number) and counts_resources(word) and pieces[at - 1].text != "=":
        return None
    if not apart or _must_be_parameter(word):
        return Role.PARAMETER
    return Role.COUNT if key in ("mpi", "omp") else None


def _plural(word: str, apart: bool) -> str | None:
    """What a number before this word counts, so that `1node` and `2nodes` have one parameter."""
    if word.lower() in _SHORT_COUNTS:
        return None if apart and len(word) == 1 else _SHORT_COUNTS[word.lower()]
    known = next((form.lower() for form in (f"{word}s", f"{word}es", word) if _must_be_parameter(form)), None)
    return known or (word if not apart and len(word) > 3 and word.endswith("s") else None)


def _must_be_parameter(word: str) -> bool:
    return is_usual(word) or is_size(word) or word.lower() == "ppn"


def _is_job_id(piece: Piece) -> bool:
    """A long number that nobody would choose as a size, unlike 1500000, 1048576 or the cube 250047."""
    if not piece.text.isdecimal() or len(piece.text.lstrip("0")) < _JOB_ID_DIGITS:
        return False
    number = int(piece.text)
    is_power = any(round(number ** (1 / power)) ** power == number for power in (2, 3))
    is_binary = number % 1024 == 0 and (len(piece.text) <= _LONGEST_SCALE_DIGITS or number.bit_count() <= 2)
    return not (number % 1000 == 0 or is_binary or is_power)


def _is_random(chunk: str) -> bool:
    """A hash, or letters in random case. Words and short names, as in `OpenMPIv4` and `Nx64Ny64`, are neither."""
    syllables = _SYLLABLE.findall(chunk)
    is_irregular = len(chunk) >= 8 and len(chunk) <= _RANDOM_LETTERS_PER_SYLLABLE * len(syllables)
    words = re.findall(r"[^\W\d_]+", chunk)
    is_meant = all(len(word) <= 3 for word in words) or any(map(_SPOKEN.fullmatch, syllables))
    is_meant |= any(len(word) > 2 and _must_be_parameter(word) for word in words)
    has_both_cases = sum(map(str.isupper, chunk)) > 1 and chunk != chunk.upper()
    return bool(_HASH.fullmatch(chunk)) or (is_irregular and has_both_cases and not is_meant)
