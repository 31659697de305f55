"""The rows that a comparison gives. `diff`, `history` and the gate each show some of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from ..core.calltree.tree import TEXT
from ..core.short_names import short_paths
from ..core.text import change, roughly
from ..program.prediction import TargetFacts

_PATH_ROOM = 120
CHANGES = ("worse", "accepted", "fixed", "added", "better", "removed", "undecided", "same")
"""In the order in which they are listed. Only `worse` fails."""
WORSE, ACCEPTED, FIXED, ADDED, BETTER, REMOVED, UNDECIDED, SAME = range(len(CHANGES))
PLAIN_CHANGES = ("worse", "added", "better", "removed", "same")
"""Those of `diff` and `history`."""
SCHEMA = pa.schema(
    {
        **dict.fromkeys(("metric", "change", "kind", "first_night", "last_good_night"), pa.string()),
        **dict.fromkeys(("ratio", "effect", "old_prediction", "new_prediction", "p_value"), pa.float64()),
        **dict.fromkeys(("old_formula", "new_formula", "along"), pa.string()),
        **dict.fromkeys(("was", "includes"), TEXT),
        "listed": pa.bool_(),
    }
)
"""The columns beside the call path. A row is `listed` unless it is negligible, or there is nothing to say about it."""


@dataclass(frozen=True)
class Finding:
    """One call path and metric. Each view has the fields that make sense for it."""

    callpath: str
    metric: str
    change: str
    ratio: float | None
    was: str | None
    includes: str | None
    kind: str | None = None
    effect: float | None = None
    old_formula: str | None = None
    new_formula: str | None = None
    undecided: bool = False
    crosses_at: float | None = None
    first_night: str | None = None
    part: str = ""
    store: str | None = None
    latest_ratio: float | None = None
    depends_on_scale: bool = False

    @property
    def words(self) -> str:
        """Such as `worse growth`, `added` or `undecided`."""
        if self.undecided:
            return "undecided"
        return f"{self.change} {self.kind}" if self.kind and self.change in ("worse", "better") else self.change

    @property
    def match(self) -> str:
        """How the call path was matched, if not by its name alone."""
        notes = [
            self.was and f"formerly {short_paths([self.was], _PATH_ROOM)[0]}",
            self.includes and f"judged together with {self.includes}",
        ]
        return "; ".join(filter(None, notes))

    def note(self, along: str | None = None) -> str:
        """The match, both formulas, and the value of the parameter `along` at which they cross."""
        formulas = f"was {self.old_formula or 'absent'}; now {self.new_formula or 'absent'}"
        notes = [
            self.match,
            (self.old_formula or self.new_formula) and formulas,
            self.crosses_at and f"they cross at {along}={roughly(self.crosses_at)}",
            self.depends_on_scale and "the change depends on the scale",
        ]
        return "; ".join(note for note in notes if isinstance(note, str) and note)


@dataclass(frozen=True)
class ProgramVerdict:
    """The whole program in one metric: its measured ratio, and what that means at the target."""

    change: str
    ratio: float | None
    effect: float | None
    old_prediction: float | None
    new_prediction: float | None

    def sentence(self, metric: str, target: str) -> str:
        """For a person to read. `target` is such as ` at p=4096`."""
        far = (
            f" and {change(1 + self.effect / self.old_prediction)}{target}"
            if target and self.effect and self.old_prediction
            else ""
        )
        return f"Whole program, {metric}: {self.change}, {change(self.ratio)} as measured{far}."


@dataclass(frozen=True)
class ComparisonFacts(TargetFacts):
    """How many rows have each change, and the verdict on the whole program in each metric that has one."""

    threshold: float
    counts: dict[str, int]
    program: dict[str, ProgramVerdict]


def counts_of(table: pa.Table, changes: Sequence[str]) -> dict[str, int]:
    """How many rows have each of these changes."""
    return {name: pc.sum(pc.equal(table["change"], name), min_count=0).as_py() for name in changes}


def with_undecided_flag(table: pa.Table) -> pa.Table:
    """The rows in the five words of `diff` and `history`. What is undecided is the `same` there, and is flagged."""
    plain = {"accepted": "worse", "fixed": "same", "undecided": "same"}
    words = pa.array([plain.get(name, name) for name in CHANGES]).take(pc.index_in(table["change"], pa.array(CHANGES)))
    flagged = table.append_column("undecided", pc.equal(table["change"], "undecided"))
    return flagged.set_column(table.schema.get_field_index("change"), "change", words)
