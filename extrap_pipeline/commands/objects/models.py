"""`Models` and `Model`: fitted models as objects that evaluate and display themselves."""

from __future__ import annotations

import html
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ...analysis import listing
from ...analysis.points import point_arrays
from ...core.options import LevelOptions, parse_names
from ...core.pmnf import notation
from ...core.settings import Names, Pairs, parse_point
from ...core.text import printable, shortened, with_unit
from ...errors import ExtrapError, UsageError, counted
from ...errors import listing as listed
from ...profile import Floats
from ...program import sums
from ...program.observations import rows_of
from ...program.prediction import forecast_at
from ...store.folder import choose_metrics
from ...store.models import StoredModels, time_metric
from ...vocabulary import PARAMETER_PREFIX
from ..plot import require_matplotlib

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_SHOWN_ROWS = 10
_SHOWN_CHARACTERS = 70


class Models:
    """The models that `fit` or `load` gives, one per call path and metric.

    `models[callpath]` or `models[callpath, metric]` is one `Model`. A function's name or a pattern will do for the
    call path if it fits only one, and the metric is the time by default. Iterating gives each `Model`.
    """

    def __init__(self, stored: StoredModels) -> None:
        self._stored = stored

    @property
    def parameters(self) -> list[str]:
        """The parameters that the models depend on."""
        return self._stored.info.parameters

    @property
    def metrics(self) -> list[str]:
        """The metrics that have a model."""
        return self._stored.metrics

    @property
    def callpaths(self) -> list[str]:
        """The call paths that have a model."""
        return list(self._stored.paths.unique().text().to_pylist())

    def select(self, callpath: Names = None, metric: Names = None) -> Models:
        """The models of some call paths, given as names or patterns such as `"*MPI_*"`, and of some metrics."""
        stored = self._stored
        if metric is not None:
            names = choose_metrics({name: stored.info.metrics[name] for name in self.metrics}, _texts(metric, "metric"))
            stored = stored.take(np.isin(np.asarray(stored.column("metric")), names))
        return Models(stored if callpath is None else stored.selected(_texts(callpath, "callpath")))

    def predict(self, points: pd.DataFrame | Mapping[str, ArrayLike], level: float | None = None) -> pd.DataFrame:
        """The forecasts at many points, given as a DataFrame or as a dict of arrays such as `{"p": [1024, 4096]}`.

        There is one row per model and point, with `callpath`, `metric`, `param_<name>`, `prediction`, the ends `lower`
        and `upper` of its interval, and `formula_value`. `level` is in percent, and by default that of `fit` or `load`.
        """
        import pandas as pd

        stored = _at_level(self._stored, level)
        at, _ = point_arrays(stored.info, points)
        columns: dict[str, Any] = {}
        for name in "callpath", "metric":
            coded = stored.column(name).dictionary_encode()
            columns[name] = pd.Categorical(coded.to_pandas()).repeat(len(at))
        columns |= {PARAMETER_PREFIX + name: np.tile(at[:, k], len(self)) for k, name in enumerate(self.parameters)}
        columns |= {name: values.ravel() for name, values in forecast_at(stored, at)._asdict().items()}
        columns["formula_value"] = stored.formula_values(at).ravel()
        frame = pd.DataFrame(columns, copy=False)
        frame.attrs = {"view": str(stored.info.view), "units": stored.units}
        return frame

    def sum(self, metric: str | None = None) -> Model:
        """The model of the sum of these call paths, by default of the time. Nothing is counted twice."""
        own = self.select(metric=metric)._stored if metric else _of_time(self._stored)
        return Model(sums.program_model(own))

    whole_program = sum

    def to_frame(self) -> pd.DataFrame:
        """One row per model, with the columns of `show`."""
        return listing.show(self._stored, detail=False).frame()

    def __len__(self) -> int:
        return len(self._stored)

    def __iter__(self) -> Iterator[Model]:
        return (Model(self._stored.take(np.array([row]))) for row in range(len(self)))

    def __contains__(self, key: str | tuple[str, str]) -> bool:
        try:
            return len(self._matches(key)) > 0
        except UsageError:
            return False

    def __getitem__(self, key: str | tuple[str, str]) -> Model:
        found = self._matches(key)
        if len(found) > 1:
            first = found.paths.take(slice(_SHOWN_ROWS)).text().to_pylist()
            paths = listed((shortened(path, _SHOWN_CHARACTERS) for path in first), 4)
            raise UsageError(f"{key!r} fits {len(found):,} call paths: {paths}. Name one in full, or use `select`.")
        return Model(found)

    def _matches(self, key: object) -> StoredModels:
        parts = key if isinstance(key, tuple) else (key,)
        if not (1 <= len(parts) <= 2 and all(isinstance(part, str) for part in parts)):
            raise UsageError(f'Write models["callpath"] or models["callpath", "metric"], not models[{key!r}].')
        stored = self._stored if len(parts) == 1 else self.select(metric=parts[1])._stored
        exact = stored.paths.equal_to(parts[0])  # a name may hold a * or a ? of its own
        return _of_time(stored.take(exact) if exact.any() else stored.selected(parts[0]))

    def _largest(self) -> list[Model]:
        """The few models that are displayed: the largest of the time metric."""
        own = _of_time(self._stored)
        return list(Models(own.take(np.argsort(-np.abs(own.measured), kind="stable")[:_SHOWN_ROWS])))

    def _title(self, shown: int) -> str:
        over = f" in {listed(self.parameters)}" if self.parameters else ""
        some = f"; the {shown} largest of one metric are shown" if shown < len(self) else ""
        return f"{counted(len(self), 'model')} of {listed(self.metrics)}{over} ({self._stored.info.view}){some}"

    def __repr__(self) -> str:
        shown = self._largest()
        return "\n  ".join([printable(self._title(len(shown))), *map(repr, shown)])

    def _repr_html_(self) -> str:
        shown = self._largest()
        return _html_table(shown, self._title(len(shown)))


class Model:
    """The model of one call path and metric. Call it for the forecast, as in `model(p=grid)`.

    Each parameter is a number or an array, by name or in the order of `parameters`. Arrays are broadcast against each
    other, and the result has their shape.
    """

    def __init__(self, stored: StoredModels) -> None:
        self._stored = stored

    @cached_property
    def _row(self) -> dict[str, Any]:
        return dict(self._stored.table.select(["formula", "constant", "terms", "segments", "flags"]).to_pylist()[0])

    @property
    def callpath(self) -> str:
        """The names of its regions, joined by `->`."""
        return str(self._stored.callpaths[0].as_py())

    @property
    def metric(self) -> str:
        """What was measured."""
        return self._stored.metrics[0]

    @property
    def unit(self) -> str:
        """The unit of the metric, or an empty text if that is unknown."""
        return self._stored.info.metrics[self.metric].unit

    @property
    def parameters(self) -> list[str]:
        """The parameters that it takes."""
        return self._stored.info.parameters

    @property
    def formula(self) -> str:
        """Such as `3 + 2 * p * log2(p)`. For a segmented model it is that of the last segment."""
        return str(self._row["formula"])

    @property
    def flags(self) -> list[str]:
        """Reasons to treat it with care, such as `too few points`."""
        return list(self._row["flags"])

    def __call__(self, /, *values: ArrayLike, **named: ArrayLike) -> Floats:
        """The forecast, which is the `prediction` of `predict`."""
        at, shape = self._points(values, named)
        return forecast_at(self._stored, at).prediction.reshape(shape)[()]

    def interval(self, /, *values: ArrayLike, **named: ArrayLike) -> tuple[Floats, Floats]:
        """The ends of the forecast's interval. `level=80` sets its level, unless a parameter has that name."""
        level = None if "level" in self._stored.info.design.names else named.pop("level", None)
        at, shape = self._points(values, named)
        _, lower, upper = forecast_at(_at_level(self._stored, level), at)
        return lower.reshape(shape)[()], upper.reshape(shape)[()]

    def formula_value(self, /, *values: ArrayLike, **named: ArrayLike) -> Floats:
        """The value of the formula itself. The forecast can differ from it where the formula misses the runs."""
        at, shape = self._points(values, named)
        return self._stored.formula_values(at).reshape(shape)[()]

    def _points(self, values: tuple[ArrayLike, ...], named: dict[str, ArrayLike]) -> tuple[Floats, tuple[int, ...]]:
        if len(values) > len(self.parameters) or named.keys() & set(self.parameters[: len(values)]):
            raise UsageError(f"Give each parameter once. This model takes: {listed(self.parameters) or '(none)'}.")
        return point_arrays(self._stored.info, dict(zip(self.parameters, values, strict=False)) | named)

    def measurements(self) -> pd.DataFrame:
        """The value of each run behind it, with the columns of the function `measurements`."""
        return listing.listed_rows(rows_of(self._stored), self._stored.info.view, self._stored.units).frame()

    def latex(self) -> str:
        """The formula for LaTeX's math mode, without dollar signs. Segments become `cases`, which needs amsmath."""
        return notation.latex_model(self._row, self.parameters)

    def sympy(self) -> Any:
        """The formula as a SymPy expression in plain symbols of the parameters' names. Segments become `Piecewise`."""
        try:
            from ...core.pmnf.symbolic import expression
        except ImportError as error:
            raise ExtrapError("This needs SymPy, which is not installed. Run `pip install sympy`.") from error
        return expression(self._row)

    def plot(self, at: Pairs = None, along: str | None = None) -> Figure:
        """A matplotlib figure of the measurements, the formula, and the forecast with its interval up to `at`."""
        require_matplotlib()
        from ...report.figures import drawing
        from ...report.subject import subject_of

        given = parse_point(at, "--at")
        subject = subject_of(self._stored, given, [], None, None, along)
        return drawing.draw(subject, "curves", 1, given, ("auto", "auto"))

    def __repr__(self) -> str:
        flags = f"  [{', '.join(self.flags)}]" if self.flags else ""
        name = shortened(self.callpath, _SHOWN_CHARACTERS)
        return printable(f"{with_unit(self.metric, self.unit)} of {name} = {self.formula}{flags}")

    def _repr_html_(self) -> str:
        return _html_table([self], str(self._stored.info.view))

    def _repr_latex_(self) -> str:
        return f"${self.latex()}$"


def _at_level(stored: StoredModels, level: Any) -> StoredModels:
    return stored if level is None else replace(stored, level=LevelOptions(level=level).level)


def _of_time(stored: StoredModels) -> StoredModels:
    return stored.of_metric(time_metric({name: stored.info.metrics[name] for name in stored.metrics}))


def _texts(names: Any, argument: str) -> list[str]:
    if not hasattr(names, "__iter__"):
        raise UsageError(f"{argument} takes a text or a list of texts, but got {names!r}.")
    return parse_names(names, argument)


def _html_table(models: list[Model], caption: str) -> str:
    """Names are escaped, and the classes keep Jupyter from reading a `$` in one as mathematics."""
    rows = ["<th>Call path</th><th>Metric</th><th>Formula</th><th>Flags</th>"]
    for model in models:
        names = {name: f"<i>{html.escape(name)}</i>" for name in model.parameters}
        cells = (
            html.escape(shortened(model.callpath, _SHOWN_CHARACTERS)),
            html.escape(with_unit(model.metric, model.unit)),
            notation.HTML.write(model._row, names),
            ", ".join(model.flags),
        )
        rows.append("".join(f'<td style="text-align: left">{cell}</td>' for cell in cells))
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table class="tex2jax_ignore mathjax_ignore"><caption>{html.escape(caption)}</caption>{body}</table>'
