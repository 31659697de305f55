"""The HTML file, and the limits on its size."""

from __future__ import annotations

import logging
from functools import cache

import jinja2
import numpy as np

from ..analysis import requirements, speedup_findings
from ..core import outputs
from ..core.text import number, percent, point_text, shortened
from ..errors import counted
from . import assets
from .findings import MOST_ROWS, ReportFindings
from .payload import Payload
from .provenance import Provenance
from .selection import importance
from .subject import Subject
from .trend import Trend
from .wording import FLAGS, unit_of

MOST_MODELS = 200_000
MOST_BYTES = 15_000_000
_MOST_MEASUREMENTS = 20_000_000  # more cannot fit, so they need not be read
_HEADROOM = 0.95

log = logging.getLogger(__name__)


def fitting_page(
    subject: Subject, about: Provenance, findings: ReportFindings, trend: Trend | None
) -> tuple[bytes, int, int]:
    """The report with as many of the most important models as the limits allow, their number, and that of the rest."""
    metrics = [subject.models.take(subject.chosen).of_metric(name) for name in subject.metrics]
    weights = np.concatenate([importance(subject, models, findings.names_any_of(models)) for models in metrics])
    places = np.split(np.argsort(np.argsort(-weights, kind="stable")), np.cumsum([*map(len, metrics)])[:-1])
    room = min(MOST_MODELS, _MOST_MEASUREMENTS // max(about.contents.runs, 1), len(weights))
    shown = {"subject": subject, "about": about, "findings": findings, "trend": trend, **_code()}
    while True:
        listed = [models.take(own <= max(room - 1, own.min())) for models, own in zip(metrics, places, strict=True)]
        data, kept = Payload(subject, listed, findings, trend), sum(map(len, listed))
        left_out = len(weights) - kept
        text = _environment().get_template("page.html").render(shown, data=data, models=kept, left_out=left_out)
        content = text.encode("utf-8", "backslashreplace")
        excess = len(content) - MOST_BYTES
        if excess <= 0 or room <= len(metrics):
            break
        room = int(room * _HEADROOM * max(1 - excess / sum(map(len, data.blocks.texts)), 0.1))
    if left_out:
        log.warning(
            "The report keeps the %s most important models and leaves out %s. --metric and --callpath choose others.",
            f"{kept:,}",
            f"{left_out:,}",
        )
    return content, kept, left_out


def _code() -> dict[str, str]:
    script, (library, library_digest) = assets.bundle("main"), assets.chart_library()
    policy = (  # plotly.js writes styles, and the page's blocks are decoded as data: addresses
        f"default-src 'none'; script-src {assets.digest(script)} {library_digest}; "
        "style-src 'unsafe-inline'; img-src data:; connect-src data:; base-uri 'none'; form-action 'none'"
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
        "speedup_findings": speedup_findings,
        "requirements": requirements,
    }
    environment.filters |= {"point": point_text, "counted": counted, "exact": "{:,.12g}".format, "percent": percent}
    environment.filters |= {"rounded": number, "shortened": shortened}
    return environment
