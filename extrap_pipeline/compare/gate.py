"""The gate: the last step of a study's history, and whether that night can be judged at all."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.answer import Answer
from ..store import Store
from ..store.study import Study, StudyPart
from .comparison import target_of
from .findings import CHANGES, ComparisonFacts, Finding, ProgramVerdict, counts_of
from .policy import Criteria
from .records import NightRecord
from .replay import Replay

_LONGEST_RERUN = 12 * 3600  # seconds after which a command that finds no new run is the next night's


@dataclass(frozen=True)
class ComparedNight:
    """The newest night of one series of nights, and those that it was held against."""

    part: str  # all its labels
    series: str  # those beside the night
    night: str
    baseline: list[str]  # empty for a first night
    accepted: bool
    problems: list[str]  # why it cannot be judged
    program: dict[str, ProgramVerdict]

    def standing(self, quoted: Callable[[str], str] = str) -> str:
        """The rest of a sentence that begins with the night."""
        if self.problems:
            return "cannot be judged."
        if not self.baseline:
            start = "starts afresh" if self.accepted else "is the first"
            return f"{start}, so it passes. Later ones are held against it."
        first, last = quoted(self.baseline[0]), quoted(self.baseline[-1])
        span = first if len(self.baseline) == 1 else f"the {len(self.baseline)} before it, {first} to {last}"
        acceptance = " It is accepted as the new normal." if self.accepted else ""
        return f"was held against {span}.{acceptance}"


@dataclass(frozen=True)
class GateFacts(ComparisonFacts):
    """What was compared. `program` is that of the last series."""

    label: str
    compared: list[ComparedNight]

    @property
    def problems(self) -> list[str]:
        """Why nights cannot be judged."""
        return [f"{night.part} cannot be judged. {text}" for night in self.compared for text in night.problems]


GateResult = Answer[GateFacts, Finding]


def compare(
    study: Study, newest: Sequence[StudyPart], label: str, criteria: Criteria, accept: bool, is_named: bool
) -> GateResult:
    """Judge parts against their own earlier nights, and leave a record in each.

    `accept` makes them the new normal. `is_named` says that the user named the night, and no pattern found it.
    """
    tables, compared, units = [], [], dict[str, str]()
    for part in newest:
        nights = Replay(study.series(part, label), label, criteria, keep=True)
        record, comparison = nights.judge_newest(accept, list(_out_of_step(study, part, newest[-1], label)))
        about, info, program = record.provenance, nights.newest.info, comparison.program if comparison else {}
        problems = about.problems
        if part == newest[-1] and not (accept or is_named) and _age(part) > _LONGEST_RERUN:
            problems = [*problems, "Nothing is new: an earlier job stored all its runs, and there is no later night."]
        names = part.title, part.title_without(label), part.labels[label]
        compared.append(ComparedNight(*names, about.baseline, about.accepted, problems, program))
        rows = record.table.filter(record.table["listed"]).drop_columns("listed")
        tables.append(rows.append_column("part", pa.repeat(part.title, len(rows))))
        units |= comparison.units if comparison else {}
    table, target = pa.concat_tables(tables), comparison.target if comparison else target_of(info, criteria.at)
    shared = str(info.view), units, info.largest, target, criteria.threshold, counts_of(table, CHANGES), program
    order = np.argsort(np.asarray(pc.index_in(table["change"], pa.array(CHANGES))), kind="stable")
    return Answer(table.take(order), GateFacts(*shared, label, compared), Finding)


def records_of(parts: Sequence[StudyPart], label: str) -> dict[str, NightRecord]:
    """The record of each of these nights. Those that lack one are compared now, and nothing is written."""
    nights = Replay(parts, label, Criteria(), keep=False)
    nights.catch_up(0, len(nights.labels))
    return {night: record for k, night in enumerate(nights.labels) if (record := nights.record(k))}


def _out_of_step(study: Study, part: StudyPart, leader: StudyPart, label: str) -> Iterator[str]:
    """A part may have lost its earlier nights to a wrong label, or lack the night that its neighbours have."""
    own, others = ([one.labels[label] for one in study.series(last, label)] for last in (part, leader))
    if len(own) == 1:
        if len(study.parts({name: value for name, value in part.labels.items() if name != label})) > 1:
            yield "All other nights are later, so there is none to hold it against. Check its label."
        elif next(one for one in study.parts() if one.is_night).labels[label] != own[0]:
            yield f"None of the earlier nights has {part.title_without(label)}. Check those labels."
    if len(own) > 1 and (own[-2], own[-1]) in pairwise(others[:-1]):
        yield f"It lacks the runs of {label}={others[-1]}, which other parts of the study have."


def _age(part: StudyPart) -> float:
    """The seconds since a part last got a run."""
    now = time.time()
    return now - max((entry.ingested or now for entry in Store.open(part.path).catalog.sources.values()), default=now)
