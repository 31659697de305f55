"""The HTML file, and the limits on its size."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from functools import cache

import jinja2
import numpy as np

from ..analysis import requirements
from ..core import outputs
from ..core.text import number, percent, point_text, shortened
from ..errors import counted
from . import assets, payload
from .findings import MOST_ROWS, ReportFindings
from .provenance import Provenance
from .references import aim_of, runs_of
from .selection import allot
from .subject import Subject
from .trend import Trend
from .wording import FLAGS, unit_of

MOST_MODELS = 200_000
MOST_BYTES = 15_000_000
_MOST_MEASUREMENTS = 20_000_000  # more cannot fit, so they need not be read
_HEADROOM = 0.95

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Page:
    """A report, with the number of models that it lists and that it lacks."""

    content: bytes
    models: int
    left_out: int


def fitting_page(subject: Subject, about: Provenance, findings: ReportFindings, trend: Trend | None) -> Page:
    """The report with as many of the most important models as `MOST_MODELS` and `MOST_BYTES` allow."""
    metrics = [payload.MetricFacts(subject, name, findings) for name in subject.metrics]
    wanted = np.array([len(metric.candidates.best_first) for metric in metrics])
    room = min(MOST_MODELS, _MOST_MEASUREMENTS // max(about.contents.runs, 1), int(wanted.sum()))
    template = _environment().get_template("page.html")
    while True:
        counts = allot(wanted, room)
        data = payload.build(subject, metrics, counts, findings, trend)
        kept, left_out = int(counts.sum()), int((wanted - counts).sum())
        text = template.render(
            subject=subject,
            about=about,
            findings=findings,
            trend=trend,
            data=data,
            models=kept,
            left_out=left_out,
            **_code(),
        )
        content = text.encode("utf-8", "backslashreplace")
        excess = len(content) - MOST_BYTES
        if excess <= 0 or room <= len(metrics):
            break
        room = int(min(room, kept) * _HEADROOM * max(1 - excess / sum(len(block.text) for block in data.blocks), 0.1))
    if left_out:
        log.warning(
            "The report keeps the %s most important models and leaves out %s. --metric and --callpath choose others.",
            f"{kept:,}",
            f"{left_out:,}",
        )
    return Page(content, kept, left_out)


def _code() -> dict[str, str]:
    script, (library, library_digest) = assets.bundle("main"), assets.chart_library()
    policy = (
        f"default-src 'none'; script-src {assets.digest(script)} {library_digest}; "
        "style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'"  # plotly.js writes styles
    )
    return {"script": script, "library": library, "styles": assets.styles(), "policy": policy}


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "mark": outputs.mark_with_release(),
        "flags": FLAGS,
        "most_findings": MOST_ROWS,
        "unit_of": unit_of,
        "aim_of": aim_of,
        "runs_of": runs_of,
        "requirements": requirements,
    }
    environment.filters |= {"point": point_text, "counted": counted, "exact": "{:,.12g}".format, "percent": percent}
    environment.filters |= {"rounded": number, "shortened": shortened}
    return environment
