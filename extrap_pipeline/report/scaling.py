"""What `speedup` says of a report's time, for the panel on the first screen and the table in Findings."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from ..analysis.speedup import ScalingStep, Speedups, speedup
from ..analysis.speedup_findings import findings, losing_step
from ..errors import ExtrapError
from .subject import Subject


@dataclass(frozen=True)
class ScalingPanel:
    """The answer of `speedup --at` for the report's target."""

    metric: str
    answer: Speedups

    @property
    def sentences(self) -> list[str]:
        """Those that the command prints."""
        return list(findings(self.answer))

    @property
    def losing(self) -> ScalingStep:
        """The row whose losses are named."""
        return losing_step(self.answer)

    @property
    def description(self) -> dict[str, Any]:
        """What scripts/speedup.js draws."""
        facts = self.answer.facts
        return {
            "metric": self.metric,
            "kind": facts.scaling,
            "parameter": facts.parameter,
            "unit": facts.units[self.metric],
            "at": facts.at,
            "efficient": asdict(facts.efficient),
            "rows": self.answer.columns.drop_columns("losses").to_pylist(),
        }


def scaling_of(subject: Subject) -> ScalingPanel | None:
    """None where `speedup` has no answer, as without a time or without runs at several numbers of processes."""
    info, time, name = subject.info, subject.metrics[0], subject.info.design.resource_parameter
    if name is None:
        return None
    at = {**subject.target, name: max(subject.target[name], info.largest[name])}
    try:
        answer = speedup(subject.models.of_metric(time), at)
    except ExtrapError:
        return None
    # A lone `n` or `x` under which the time rises may as well be a problem size, and nobody has asked for a speed-up.
    counts = info.design.is_named_as_resource(name) or answer.facts.scaling == "strong"
    return ScalingPanel(time, answer) if counts and len(answer) > 1 else None
