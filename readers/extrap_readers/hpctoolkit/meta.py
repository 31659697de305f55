"""`meta.db` of a version 4 database: the metrics, and the functions in the tree of contexts."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

from .dbfile import DbFile
from .naming import function_name

_GENERAL, _ID_NAMES, _METRICS, _CONTEXTS = range(4)
_EXECUTION_SCOPE, _TRANSITIVE_SCOPE = 2, 3
_HAS_FUNCTION, _HAS_LINE, _HAS_POINT = 1, 2, 4
_LEXICAL_NESTING = 0
_FUNCTION_LIKE = 0
_CONTEXT_BYTES = 32


@dataclass
class Frames:
    """The contexts that are entered by a call. Loops and lines are not among them."""

    ids: list[int] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)

    def add(self, context: int, name: str, parent: int) -> int:
        """Append a frame and return its place."""
        self.ids.append(context)
        self.names.append(name)
        self.parents.append(parent)
        return len(self.ids) - 1


def read_header(db: DbFile) -> tuple[str, list[str]]:
    """The title, and the names of the parts of a thread's identity, such as `RANK`, by their number."""
    names, count = db.fields("QB", db.section(_ID_NAMES))
    kinds = [db.text(pointer) for (pointer,) in db.array("Q", names, count, 8)]
    return db.text(db.fields("Q", db.section(_GENERAL))[0]), kinds


def read_metrics(db: DbFile) -> Iterator[tuple[str, int | None, bool]]:
    """Each metric's name, the id of its values in `profile.db` if any scope is known, and whether they are inclusive.

    The values as measured will not do: many lie on contexts that are unlisted.
    """
    start, count, stride, instance_stride = db.fields("QIBB", db.section(_METRICS))
    for name, instances, scopes in db.array("QQ8xH", start, count, stride):
        ids = {db.fields("8xB", scope)[0]: id_ for scope, id_ in db.array("QH", instances, scopes, instance_stride)}
        yield db.text(name), ids.get(_EXECUTION_SCOPE, ids.get(_TRANSITIVE_SCOPE)), _EXECUTION_SCOPE in ids


def read_frames(db: DbFile) -> Frames:
    """The functions in the tree of contexts."""

    @cache
    def name_of(function: int, module: int) -> str:
        name, home = db.fields("QQ", function) if function else (0, 0)
        module = home or module
        return function_name(db.text(name), db.text(db.fields("8xQ", module)[0]) if module else "")

    frames = Frames()
    start, count, stride = db.fields("QHB", db.section(_CONTEXTS))
    pending = [
        (children, children + size, frames.add(context, db.text(name) or "unknown entry", -1))
        for size, children, context, name in db.array("QQI4xQ", start, count, stride)
    ]
    seen = {0, *frames.ids}
    while pending:
        offset, end, caller = pending.pop()
        while offset < end:
            size, children, context, flags, relation, lexical, words = db.fields("QQIBBBB", offset)
            if context in seen:
                raise db.damaged(f"the context at byte {offset:,} has the id {context}, which is taken")
            seen.add(context)
            frame = caller
            if relation != _LEXICAL_NESTING or lexical == _FUNCTION_LIKE:
                frame = frames.add(context, name_of(*_function_and_module(db, offset, flags, words)), caller)
            if size:
                pending.append((children, children + size, frame))
            offset += _CONTEXT_BYTES + 8 * words
    if len(seen) - 1 < len(frames.ids) or not frames.ids:
        raise db.damaged(f"the entry points at byte {start:,} are missing or share an id")
    return frames


def _function_and_module(db: DbFile, offset: int, flags: int, words: int) -> tuple[int, int]:
    """Two pointers from the flexible part of a context. Either may be null."""
    before_module = bool(flags & _HAS_FUNCTION) + 2 * bool(flags & _HAS_LINE)
    if words < before_module + 2 * bool(flags & _HAS_POINT):
        raise db.damaged(f"the context at byte {offset:,} is too small for its flags")
    flex = db.fields(f"{words}Q", offset + _CONTEXT_BYTES)
    return flex[0] if flags & _HAS_FUNCTION else 0, flex[before_module] if flags & _HAS_POINT else 0
