"""From a subject to a figure, and from a figure to a file."""

from __future__ import annotations

import io
import logging
import warnings
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from ...core import outputs
from ...core.settings import Grouping
from ..subject import Subject
from . import style
from .curves import draw_curves
from .heatmap import draw_heat_map, second_parameter
from .scene import Scene, best_line, largest_models
from .shares import draw_shares

_INCHES = (6.8, 3.7)
_DOTS_PER_INCH = 200

log = logging.getLogger(__name__)


def draw(
    subject: Subject,
    kind: str,
    top: int,
    given: Mapping[str, float],
    scales: tuple[str, str],
    by: Grouping = "callpath",
) -> Figure:
    """The figure of the `top` largest models. `given` are the parameters that the user has set."""
    along = subject.along
    point = best_line(subject, along, given) if kind == "curves" and along else subject.target
    scene = Scene(*largest_models(subject, 1 if kind == "heatmap" else top, by), point, along, *scales)
    free = [along, second_parameter(scene)] if kind == "heatmap" else [along]
    with matplotlib.rc_context(style.SETTINGS):
        figure = Figure(_INCHES, layout="constrained")
        axes = figure.add_subplot()
        {"curves": draw_curves, "shares": draw_shares, "heatmap": draw_heat_map}[kind](axes, scene)
        if fixed := {name: value for name, value in point.items() if name not in free}:
            axes.set_xlabel(f"{axes.get_xlabel()}  (at {style.point_label(fixed)})")
    vars(figure)["_repr_png_"] = partial(_png, figure)  # Jupyter shows a figure unasked only once pyplot is in use
    return figure


def _png(figure: Figure) -> bytes:
    with matplotlib.rc_context(style.SETTINGS), io.BytesIO() as stream:
        figure.savefig(stream, format="png")
        return stream.getvalue()


def save(figure: Figure, target: Path) -> None:
    """Write the format that the file's ending names, without a date, so that the same figure gives the same bytes."""
    kind, mark = target.suffix[1:].lower(), outputs.mark_with_release()
    metadata: dict[str, dict[str, Any]] = {
        "png": {"Software": mark},
        "svg": {"Creator": mark, "Date": None},
        "pdf": {"Creator": mark, "CreationDate": None},
    }
    with (
        matplotlib.rc_context(style.SETTINGS),
        warnings.catch_warnings(record=True, action="default") as caught,
        outputs.writing(target) as file,
    ):
        figure.savefig(file, format=kind, dpi=_DOTS_PER_INCH, metadata=metadata[kind])
    for message in list(dict.fromkeys(str(one.message) for one in caught or ()))[:3]:
        log.warning("matplotlib: %s", message)
