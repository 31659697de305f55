"""`meta.db` of a version 4 database: the metrics, and the functions in the tree of contexts."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from .dbfile import DbFile, open_db
from .naming import function_name

_GENERAL, _ID_NAMES, _METRICS, _CONTEXTS = range(4)
_EXECUTION_SCOPE, _TRANSITIVE_SCOPE = 2, 3
_HAS_FUNCTION, _HAS_LINE, _HAS_POINT = 1, 2, 4
_LEXICAL_NESTING = 0
_FUNCTION_LIKE = 0
_CONTEXT_BYTES = 32


@dataclass(frozen=True)
class StoredMetric:
    """`id` marks the metric's values in `profile.db`. It is None if they are in no scope that has a known meaning."""

    name: str
    id: int | None
    inclusive: bool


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


@dataclass(frozen=True)
class Meta:
    """`kinds` names the parts of a thread's identity, such as `RANK`, by their number."""

    title: str
    kinds: list[str]
    metrics: list[StoredMetric]
    frames: Frames


def read_meta(path: Path) -> Meta:
    """Read all that a profile needs from `meta.db`."""
    with open_db(path, b"meta") as db:
        title = db.text(db.fields("Q", db.section(_GENERAL))[0])
        names, count = db.fields("QB", db.section(_ID_NAMES))
        kinds = [db.text(pointer) for (pointer,) in db.array("Q", names, count, 8)]
        return Meta(title, kinds, _metrics(db), _frames(db))


def _metrics(db: DbFile) -> list[StoredMetric]:
    """Each metric in its inclusive form. The values as measured will not do: many lie on contexts that are unlisted."""
    start, count, stride, instance_stride = db.fields("QIBB", db.section(_METRICS))
    metrics = []
    for name, instances, scopes in db.array("QQ8xH", start, count, stride):
        ids = {db.fields("8xB", scope)[0]: id_ for scope, id_ in db.array("QH", instances, scopes, instance_stride)}
        inclusive = _EXECUTION_SCOPE in ids
        number = ids.get(_EXECUTION_SCOPE if inclusive else _TRANSITIVE_SCOPE)
        metrics.append(StoredMetric(db.text(name), number, inclusive))
    return metrics


def _frames(db: DbFile) -> Frames:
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
