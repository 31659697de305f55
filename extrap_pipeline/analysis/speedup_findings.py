"""The answer of `speedup` in sentences, for the terminal and the report."""

from __future__ import annotations

from collections.abc import Iterator

from ..core.text import number, percent, point_text, roughly
from .speedup import ScalingStep, SpeedupFacts, Speedups


def findings(answer: Speedups) -> Iterator[str]:
    """The efficiency of the largest run, the largest count that keeps the wanted one, and the fastest count."""
    rows, facts = answer.rows(), answer.facts
    if measured := [row for row in rows if row.measured][1:]:
        last = measured[-1]
        yield f"The efficiency of the largest run, {count_text(facts, last.processes)}, is {percent(last.efficiency)}."
    if len({round(row.cores / row.processes, 6) for row in rows}) > 1:
        first, last = rows[0], (measured or rows)[-1]
        yield (
            f"The threads change along the runs, so efficiency counts cores: {number(first.cores, 7)} at "
            f"{count_text(facts, first.processes)}, and {number(last.cores, 7)} at {count_text(facts, last.processes)}."
        )
    yield _efficient_text(facts)
    if (fastest := facts.fastest) and fastest.processes:
        time = f"{number(fastest.time)} {''.join(facts.units.values())}".strip()
        yield f"The program is fastest at about {facts.parameter}={roughly(fastest.processes)}, with {time}."


def losing_step(answer: Speedups) -> ScalingStep:
    """The row whose losses are shown: the largest efficient one, the next if that is the first, or else the last."""
    rows = answer.rows()
    return next((rows[max(k, 1)] for k, row in enumerate(rows[:-1]) if row.largest_efficient), rows[-1])


def count_text(facts: SpeedupFacts, count: float) -> str:
    """`p=4096`."""
    return point_text({facts.parameter: count})


def _efficient_text(facts: SpeedupFacts) -> str:
    limit, end = facts.efficient, count_text(facts, facts.evidence_ends)
    wanted = f"{100 * limit.efficiency:g}%"
    if limit.processes is None:
        text = f"The efficiency stays at {wanted} or more as far as the runs can tell, which is {end}."
        if limit.lower:
            text += (
                f" By the {facts.level:g}% interval, it may fall below that from {count_text(facts, limit.lower)} on."
            )
        return text
    gains = "gains time and " if facts.scaling == "strong" else ""
    text = f"The largest count that {gains}keeps an efficiency of {wanted} is {count_text(facts, limit.processes)}"
    if limit.lower == limit.upper:
        return f"{text}."
    upper = number(limit.upper, 7) if limit.upper else f"more than {number(facts.evidence_ends, 7)}"
    return f"{text} ({number(limit.lower, 7)} to {upper} by the {facts.level:g}% interval)."
