"""Short names that tell functions apart: the one rule for the report, the figures and the terminal.

A C++ signature loses its return type and its arguments, and its template arguments are folded. Where several then
look alike, each gets back the rarest words that it lost, so that `void For<double, int, Kernel12>::run() const`
becomes `For<…Kernel12>::run`. Other names stay as they are. Different names never get the same short name.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise
from os.path import commonprefix
from typing import Literal

ELLIPSIS = "…"
_SEPARATOR, _ESCAPED_SEPARATOR = "->", r"-\>"
_SHORT_TEMPLATE = 10  # characters of template arguments that are not worth folding
_SHORT_BRACKET = 20  # characters of a bracket that is shown whole if anything in it tells
_LONG_NAME = 36  # characters past which a name loses its outer namespaces
_MOST_DETAILS = 4  # that a name gets back before it is numbered instead
_FEWEST_CHARACTERS = 8

_SYMBOL = r"operator ?(?:\(\)|\[\]|<=>|<<=?|>>=?|->\*?|[<>]=?)"
_BRACKETS = re.compile(rf"{_SYMBOL}|->|[][<>(){{}}]")
_CLOSING = {"<": ">", "(": ")", "[": "]", "{": "}"}
_WORD = re.compile(r"-?\w+(?:\.\w+)*")

# These patterns are matched on a copy of the name in which the inside of each bracket is blanked with NUL.
_OPERATOR = rf"{_SYMBOL}|operator ?[-+*/%^&|~!=,]+|operator (?:const )?[\w:]+(?:\[\])?[*&]*"
_UNQUALIFIED = rf"(?:{_OPERATOR}|~?[A-Za-z_]\w*+|(?<=::)<\0+>|\(\0+\)(?=::)|\{{\0+\}})"
_SCOPE = rf"{_UNQUALIFIED}(?: ?<\0*+>)?(?:\(\0*+\)(?: const)?(?=::))?"
_NAME = rf"(?>{_SCOPE}(?:::{_SCOPE})*)"
_KEYWORD = "(?:const|constexpr|static|virtual|inline|typename|struct|signed|unsigned|short|long|volatile|__global__)"
_SIGNATURE = re.compile(
    rf"(?P<returns>(?:{_KEYWORD} )*+(?:(?:decltype ?\(\0*+\)|{_NAME})(?: const|[ *&](?=[ *&]))*+[ *&])??)"
    rf"(?P<name>{_NAME})(?P<arguments>\(\0*+\))?(?P<qualifiers>(?: const| volatile| &&?| noexcept)*+)"
    r"(?P<rest>(?: C)?(?: ?\[\0*+\])*+(?: @.*)?)"
)
_PLAINLY_CPP = re.compile(r"::|\w<|[*&]|^[\w~]+\(\)|\b(?:void|bool|char|int|long|unsigned|float|double|\w+_t)\b")
_HIDDEN_SUFFIX = re.compile(r"( C)?( \[\0*\])?")

_Span = tuple[int, int]


@dataclass(frozen=True)
class ShortName:
    """A name for display. `text[start:end]` is the word that tells it from the names most like it."""

    text: str
    start: int
    end: int

    def __str__(self) -> str:
        return self.text

    def within(self, room: int) -> str:
        """The name in at most `room` characters, cut so that its telling word stays."""
        text, room = self.text, max(room, _FEWEST_CHARACTERS)
        if len(text) <= room:
            return text
        if self.end < room:
            return text[: room - 1] + ELLIPSIS
        tail = text[self.start : self.end] + _gap(self.end, len(text))
        return text[: max(room - len(tail) - 1, 0)].rstrip(ELLIPSIS) + ELLIPSIS + tail[1 - room :]


def short_names(regions: Sequence[str], among: Iterable[str] = ()) -> list[ShortName]:
    """The short name of each region. Pass the program's other regions as `among`, so that names hold in every view."""
    distinct = list(dict.fromkeys(chain(regions, among)))
    texts = dict(zip(distinct, _distinct_texts(distinct), strict=True))
    ordered, wanted = sorted(texts.values()), {texts[region] for region in regions}
    # How much each text has in common with the one before it in the alphabet, where that is needed
    shared = [0, *(_shared_start([a, b]) if a in wanted or b in wanted else 0 for a, b in pairwise(ordered)), 0]
    names = {text: _with_telling_word(text, max(shared[k : k + 2])) for k, text in enumerate(ordered) if text in wanted}
    return [names[texts[region]] for region in regions]


def short_paths(paths: Sequence[str], room: int, among: Iterable[str] = ()) -> list[str]:
    """Call paths of short names, each in at most `room` characters: as many of its last calls as fit."""
    lines = []
    for names in _chains(paths, among):
        line = names[-1].within(room)
        cut = ELLIPSIS + _SEPARATOR
        for depth in reversed(range(len(names) - 1)):
            longer = names[depth].text + _SEPARATOR + line
            if len(cut + longer if depth else longer) > room:
                line = cut + line if len(cut + line) <= room else line
                break
            line = longer
        lines.append(line)
    return lines


def path_labels(paths: Sequence[str], room: int, among: Iterable[str] = ()) -> list[str]:
    """The region of each call path, with the nearest callers that tell it from others: `MPI_Wait in halo`."""
    chains = [names[::-1] for names in _chains(paths, among)]
    labels = []
    for own in chains:
        told, twins = own[:1], [other for other in chains if other[0] == own[0] and other != own]
        for depth, caller in enumerate(own):
            alike = [other for other in twins if other[depth : depth + 1] == [caller]]
            if len(alike) < len(twins):
                told, twins = [*told, caller], alike
        labels.append(" in ".join(name.within(room if len(told) == 1 else room * 2 // 3) for name in told))
    return labels


def _chains(paths: Sequence[str], among: Iterable[str]) -> list[list[ShortName]]:
    chains = [path.split(_SEPARATOR) for path in paths]
    names = iter(short_names(list(chain.from_iterable(chains)), among))
    return [[next(names) for _ in regions] for regions in chains]


def _with_telling_word(text: str, position: int) -> ShortName:
    """A text with its word at the `position` where it first differs from both of its neighbours in the alphabet."""
    return ShortName(text, *_word_at(text, min(position, len(text) - 1))) if position else ShortName(text, 0, 0)


def _gap(start: int, end: int) -> str:
    """What stands for a stretch of text that is left out."""
    return ELLIPSIS if start < end else ""


def _shared_start(texts: list[str]) -> int:
    return len(commonprefix(texts))  # noqa: RUF071 (these are no file paths)


def _word_at(text: str, position: int) -> _Span:
    """The word that holds a position, or else all from the word before it through that position."""
    start = position
    for word in _WORD.finditer(text):
        if word.start() > position:
            break
        if word.end() > position:
            return word.span()
        start = word.start()
    return start, min(position + 1, len(text))


@dataclass(frozen=True)
class _SignaturePiece:
    """A stretch of a signature: always shown, folded to `<…>`, or left out."""

    start: int
    end: int
    kind: Literal["shown", "folded", "hidden"]


@dataclass
class _Signature:
    """A region's name in pieces, and the stretches that it has got back."""

    whole: str
    pieces: list[_SignaturePiece]
    scopes: list[int]  # where its namespaces, its class and its function start
    details: list[_Span] = field(default_factory=list)

    def text(self, qualified: bool = True) -> str:
        """The short name; unless `qualified`, without the outer namespaces that tell nothing."""
        telling = min((start for start, _ in self.details), default=len(self.whole))
        first = 0 if qualified else max((start for start in self.scopes[:-1] if start <= telling), default=0)
        return "".join(self._shown(piece, first) for piece in self.pieces if piece.end > first).strip()

    def lost_words(self) -> dict[str, _SignaturePiece]:
        """The words that the short name lacks, each with its piece. Later template arguments come first."""
        words: dict[str, _SignaturePiece] = {}
        for kind in "folded", "hidden":
            for piece in reversed(self.pieces):
                if piece.kind == kind and piece.start > 0:  # a return type only repeats what the others say
                    words |= dict.fromkeys(_WORD.findall(self.whole, piece.start, piece.end)[::-1], piece)
        return words

    def _shown(self, piece: _SignaturePiece, first: int) -> str:
        start, end, whole = max(piece.start, first), piece.end, self.whole
        spans = sorted({(max(a, start), min(b, end)) for a, b in self.details if a < end and b > start})
        if piece.kind == "shown" or (spans and end - start <= _SHORT_BRACKET):
            return whole[start:end]
        if not spans and piece.kind == "hidden":
            return ""
        if whole[start] == " ":
            start += 1
        bracket = whole[start] in _CLOSING and whole[end - 1] == _CLOSING[whole[start]]
        position, last = (start + 1, end - 1) if bracket else (start, end)
        text = ""
        for a, b in spans:
            text += _gap(position, a) + whole[max(a, position) : min(b, last)]
            position = max(position, b)
        text += _gap(position, last)
        return whole[start] + text + whole[end - 1] if bracket else f"{text} "


def _distinct_texts(regions: Sequence[str]) -> list[str]:
    """The short names of distinct regions."""
    texts = [region.replace(_ESCAPED_SEPARATOR, _SEPARATOR) for region in regions]
    signatures = {k: signature for k, text in enumerate(texts) if (signature := _parse(text))}
    plain = {text for k, text in enumerate(texts) if k not in signatures}
    for k, signature in signatures.items():
        texts[k] = signature.text()
    for _ in range(_MOST_DETAILS):
        for twins in _alike(texts, signatures):
            _reveal([signatures[k] for k in twins])
            for k in twins:
                texts[k] = signatures[k].text()
    shorter = {k: signature.text(qualified=False) for k, signature in signatures.items() if len(texts[k]) > _LONG_NAME}
    uses = Counter(chain(texts, (text for k, text in shorter.items() if text != texts[k])))
    for k, signature in signatures.items():
        if texts[k] in plain:
            texts[k] = signature.whole
        elif k in shorter and uses[shorter[k]] == 1:
            texts[k] = shorter[k]
    while groups := _alike(texts, range(len(texts))):
        for twins in groups:
            for number, k in enumerate(sorted(twins, key=regions.__getitem__), 1):
                texts[k] += f" #{number}"
    return texts


def _alike(texts: Sequence[str], positions: Iterable[int]) -> list[list[int]]:
    groups = defaultdict(list)
    for k in positions:
        groups[texts[k]].append(k)
    return [twins for twins in groups.values() if len(twins) > 1]


def _reveal(twins: Sequence[_Signature]) -> None:
    """Give each its rarest word. If all have the same words, give each the place at which they first differ."""
    words = [signature.lost_words() for signature in twins]
    uses = Counter(chain.from_iterable(words))
    if all(count == len(twins) for count in uses.values()):
        starts = [signature.scopes[0] for signature in twins]
        if len({signature.whole[start:] for signature, start in zip(twins, starts, strict=True)}) == 1:
            starts = [0] * len(twins)
        common = _shared_start([signature.whole[start:] for signature, start in zip(twins, starts, strict=True)])
        for signature, start in zip(twins, starts, strict=True):
            signature.details.append(_word_at(signature.whole, start + common))
        return
    for signature, own in zip(twins, words, strict=True):
        if own and uses[rarest := min(own, key=uses.__getitem__)] < len(twins):
            signature.details.append(_span_of(rarest, signature.whole, own[rarest]))


def _span_of(word: str, text: str, piece: _SignaturePiece) -> _Span:
    """Where a word stands in a piece."""
    if text.count(word, piece.start, piece.end) == 1:
        start = text.index(word, piece.start)
        return start, start + len(word)
    return next(found.span() for found in _WORD.finditer(text, piece.start, piece.end) if found[0] == word)


def _parse(name: str) -> _Signature | None:
    """The pieces of a C or C++ signature as compilers and demanglers write it. None for any other name."""
    if not _PLAINLY_CPP.search(name) or (brackets := _outer_brackets(name)) is None:
        return None
    edges = [0, *chain.from_iterable((start + 1, end - 1) for start, end in brackets), len(name)]
    blanked = "".join("\0" * (b - a) if k % 2 else name[a:b] for k, (a, b) in enumerate(pairwise(edges)))
    found = _SIGNATURE.fullmatch(blanked)
    # Without arguments, only a template has a return type. Anything else is a phrase, such as "inside std::sort".
    if found is None or (found["returns"] and not found["arguments"] and "<" not in found["name"]):
        return None
    first = found.start("name")
    scopes = [first, *(first + colons.end() for colons in re.finditer("::", found["name"]))]
    return _Signature(name, [piece for piece in _pieces(name, found, brackets) if piece.start < piece.end], scopes)


def _pieces(name: str, found: re.Match[str], brackets: Sequence[_Span]) -> Iterator[_SignaturePiece]:
    position, last = found.span("name")
    yield _SignaturePiece(0, position, "hidden")
    for start, end in brackets:
        if position <= start and end <= last and end - start > _SHORT_TEMPLATE + 2 and _is_foldable(name, start):
            yield _SignaturePiece(position, start, "shown")
            yield _SignaturePiece(start, end, "folded")
            position = end
    yield _SignaturePiece(position, last, "shown")
    yield _SignaturePiece(*found.span("arguments"), "hidden")
    yield _SignaturePiece(*found.span("qualifiers"), "hidden")
    # GCC's `[with T = int]` and TAU's `C [{file} {line}]` are left out. An instance's `[level=2]` stays.
    rest = found.start("rest")
    suffix = _HIDDEN_SUFFIX.match(found.string, rest)
    end = suffix.end() if suffix else rest
    yield _SignaturePiece(rest, end, "hidden")
    yield _SignaturePiece(end, len(name), "shown")


def _is_foldable(name: str, start: int) -> bool:
    """Whether a bracket holds arguments, unlike those of `{lambda#1}` and `(anonymous namespace)`."""
    return name[start] == "<" or (name[start] == "(" and name[start - 1 : start].isalnum())


def _outer_brackets(name: str) -> list[_Span] | None:
    """The outermost pairs of brackets, or None if they do not pair. In round ones, `<` may be a comparison."""
    spans: list[_Span] = []
    expected: list[str] = []
    start = 0
    for found in _BRACKETS.finditer(name):
        sign = found[0]
        if len(sign) > 1 or (sign in "<>" and expected and expected[-1] != ">"):
            continue
        if sign in _CLOSING:
            start = start if expected else found.start()
            expected.append(_CLOSING[sign])
        elif not expected or expected.pop() != sign:
            return None
        elif not expected:
            spans.append((start, found.end()))
    return None if expected else spans
