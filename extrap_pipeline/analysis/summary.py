"""The JSON summary of a `run`, for the scripts that watch a nightly job."""

from __future__ import annotations

import json
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from ..results import RunResult
from ..store import outputs


def write_summary(target: Path, result: RunResult) -> None:
    """Write the counts, the skipped inputs and the seconds of each stage."""
    verdicts = result.verdicts
    content = {
        "about": f"{outputs.MARK} {version('extrap-pipeline')}",
        "ingest": asdict(result.ingest),
        "model": result.model and asdict(result.model),
        "verdicts": None if verdicts is None else verdicts["verdict"].value_counts().to_dict(),
        "seconds": result.seconds,
    }
    with outputs.writing(target) as file:
        file.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
