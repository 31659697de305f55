"""`requirements`, `advise` and `filter`: why time grows, and how to measure next."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from .. import api
from ..analysis.commands import SHORT
from ..config import DEFAULT_STORE, check_top, point_text
from ..errors import counted
from . import options as o
from .layout import heading, number, paragraph, percent, printable, shortened, table, with_unit
from .output import Row, emit, left_out, records

if TYPE_CHECKING:
    import pandas as pd

_ROWS = 15
_RUNS = 6

Time = Annotated[str | None, typer.Option(metavar="NAME", help="The metric of time.  [default: time]")]


def requirements(
    context: typer.Context,
    store: o.Store = DEFAULT_STORE,
    metric: Time = None,
    requirement: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A metric of work. May be repeated.  [default: all counts]"),
    ] = None,
    callpath: o.Callpath = None,
    where: o.Where = None,
    at: o.Target = None,
    along: o.Along = None,
    top: o.Rows = None,
    format: o.Format = "table",
) -> None:
    """Find wait states and growing load imbalance.

    Time that grows faster than visits, bytes and all counters points to waiting.

    \b
    Examples:
      extrap-pipeline requirements
      extrap-pipeline requirements --callpath '*MPI_*' --requirement bytes_received
    """
    check_top(top)
    frame = api.requirements(**o.forwarded(context, "top"))
    emit(frame, format, lambda: _requirement_lines(frame, top or _ROWS))


def advise(
    context: typer.Context,
    at: o.Target = None,
    store: o.Store = DEFAULT_STORE,
    metric: Time = None,
    callpath: o.Callpath = None,
    where: o.Where = None,
    budget: Annotated[float | None, typer.Option(metavar="CORE_HOURS", help="The most that one run may cost.")] = None,
    top: o.Rows = None,
    format: o.Format = "table",
) -> None:
    """Say which run to measure next, and where repetitions are lacking.

    \b
    Examples:
      extrap-pipeline advise --at p=65536
      extrap-pipeline advise --budget 500 --callpath '*solve*'
    """
    check_top(top)
    frame = api.advise(**o.forwarded(context, "top"))
    emit(frame, format, lambda: _advice_lines(frame, top or _RUNS))


def filter(
    context: typer.Context,
    out: Annotated[str | None, typer.Option(metavar="FILE", help="Write the filter here.  [default: print it]")] = None,
    store: o.Store = DEFAULT_STORE,
    metric: Time = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Never exclude these call paths. May be repeated.")
    ] = None,
    where: o.Where = None,
    at: o.Target = None,
    shorter_than: Annotated[
        float, typer.Option(metavar="MICROSECONDS", help="Exclude only functions that take less per call.")
    ] = SHORT,
    force: o.Force = False,
    format: o.Format = "table",
) -> None:
    """Write a Score-P filter file for the next measurement.

    It excludes short, frequently called functions whose models are harmless. JSON and CSV give each region's reason.

    \b
    Examples:
      extrap-pipeline filter --out scorep.filter
      extrap-pipeline filter --shorter-than 2 --keep '*solver*' > scorep.filter
    """
    frame = api.filter(**o.forwarded(context))
    text = frame.attrs.pop("text")
    emit(frame, format, lambda: _filter_lines(frame, out) if out else map(printable, text.rstrip("\n").split("\n")))


def _requirement_lines(frame: pd.DataFrame, top: int) -> Iterator[str]:
    facts = frame.attrs
    ((metric, unit),) = facts["units"].items()
    flat = (frame["finding"] == "no growth") & ~frame["imbalance_grows"]
    listed = frame if len(frame) == 1 else frame[~flat]
    rows = records(listed.head(top))
    yield heading(f"{with_unit(metric, unit)} against work, by growth in {facts['along']} ({facts['view']})")
    if rows:
        cells = [[row["callpath"], _finding(row), number(row["measured"]), number(row["prediction"])] for row in rows]
        notes = [_work_note(row, metric) for row in rows]
        yield from table(["Call path", "Finding", ">Now", f">At {point_text(facts['at'])}"], cells, 0, notes)
        yield from left_out(len(rows), len(listed), "call paths")
    yield ""
    if facts["requirements"]:
        yield paragraph(
            f"Of {counted(len(frame), 'call path')}, {frame['wait_state'].sum():,} outgrow all work, and "
            f"{(frame['finding'] == 'no growth').sum():,} do not grow. Work is {', '.join(facts['requirements'])}."
        )
    else:
        yield paragraph(f"Cannot tell wait states from work: the store has no count beside {metric}, such as visits.")
    if not facts["has_locations"]:
        yield paragraph("Cannot tell imbalance: that needs a value for each rank.")


def _finding(row: Row) -> str:
    findings = [row["finding"]] * (row["finding"] != "no growth") + ["imbalance"] * row["imbalance_grows"]
    return ", ".join(findings) or str(row["finding"])


def _work_note(row: Row, metric: str) -> str:
    parts = [f"{metric} is constant" if row["growth"] == "1" else f"{metric} grows like {row['growth']}"]
    if row["work_growth"] == "1":
        constant = [entry["metric"] for entry in row["requirements"]]
        parts.append(f"constant: {', '.join(constant)}" if len(constant) < 5 else "all work is constant")
    elif row["work_growth"]:
        parts.append(f"{row['work_metric']} like {row['work_growth']}")
    if row["wait_state"] and row["kind"] == "computation":
        parts.append("outside MPI this may be work that no metric counts")
    elif row["wait_state"] and row["growth"].startswith("log"):
        parts.append("a collective's tree explains a logarithm")
    if row["imbalance_grows"]:
        parts.append(f"maximum over mean rises from {row['imbalance_smallest']:.2f} to {row['imbalance']:.2f}")
    return "; ".join(parts)


def _advice_lines(frame: pd.DataFrame, top: int) -> Iterator[str]:
    facts = frame.attrs
    ((metric, _),) = facts["units"].items()
    unit, possible = facts["cost_unit"], frame[frame["affordable"]]
    paths = counted(len(facts["callpaths"]), "call path")
    yield heading(f"Next runs, for the {paths} with the most {metric} at {point_text(facts['at'])}")
    if rows := records(possible.head(top)):
        cells = [[_place(row), row["action"], percent(row["narrowing"]), number(row["cost"])] for row in rows]
        yield from table(["Run", "Kind", ">Narrows by", f">Cost in {unit}"], cells)
        yield ""
        yield paragraph(
            f"Best for its cost: one run at {_place(rows[0])}. It would narrow the predictions by about "
            f"{rows[0]['narrowing']:.0%} for {number(rows[0]['cost'])} {unit}. "
            f"The runs so far took about {number(facts['spent'])}."
        )
    else:
        yield paragraph(f"No run fits the budget. The cheapest takes about {number(frame['cost'].min())} {unit}.")
    yield ""
    yield from _repetition_lines(frame[frame["more_repetitions"] > 0], top)


def _repetition_lines(lacking: pd.DataFrame, top: int) -> Iterator[str]:
    if not len(lacking):
        yield paragraph("Each measured point has enough repetitions.")
        return
    rows = records(lacking.sort_values("narrowing", ascending=False, kind="stable").head(top))
    cells = [
        [
            _place(row),
            str(row["repetitions"]),
            str(row["more_repetitions"]),
            "unknown" if row["noise"] is None else percent(row["noise"]),
            row["noisiest"] or "-",
        ]
        for row in rows
    ]
    yield heading(f"More repetitions are needed at {counted(len(lacking), 'point')}")
    yield from table(["Point", ">Has", ">Add", ">Noise", "Most of it in"], cells, 4)
    yield from left_out(len(rows), len(lacking), "points")


def _place(row: Row) -> str:
    return point_text({name.removeprefix("param_"): value for name, value in row.items() if name.startswith("param_")})


def _filter_lines(frame: pd.DataFrame, out: str) -> Iterator[str]:
    excluded, coarse = (frame[frame["action"] == action] for action in ("exclude", "refine"))
    if rows := records(excluded.head(_ROWS)):
        cells = [[row["region"], number(row["visits"]), number(row["microseconds_per_visit"])] for row in rows]
        yield from table(["Excluded", ">Visits", ">Microseconds each"], cells, 0)
        yield ""
    if rows := records(coarse):
        cells = [[row["region"], percent(row["share"])] for row in rows]
        yield from table(["Deserves finer instrumentation", ">Own share, now or at the target"], cells, 0)
        yield ""
    yield paragraph(
        f"Wrote {shortened(out, 200)}. It excludes {len(excluded):,} of {counted(len(frame), 'region')}, with "
        f"{percent(frame.attrs['visits_saved'])} of all visits. Set SCOREP_FILTERING_FILE to it in the job script."
    )
