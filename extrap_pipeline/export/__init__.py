"""Measurements and models in the formats of other tools."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..config import DEFAULT_STORE, Names, Pairs, PathLike, Reduce, Scaling, View, check_choice
from ..errors import UsageError, listing

ExportFormat = Literal["extrap-text", "jsonl", "csv", "parquet", "latex", "python"]

_BY_SUFFIX = {
    ".txt": "extrap-text",
    ".jsonl": "jsonl",
    ".csv": "csv",
    ".parquet": "parquet",
    ".tex": "latex",
    ".py": "python",
}


@dataclass(frozen=True)
class ExportResult:
    """The file that was written, and how many `measurements` or `models` it holds."""

    path: Path
    format: str
    content: Literal["measurements", "models"]
    count: int


def export(
    out: PathLike,
    *,
    to: ExportFormat | None = None,
    store: PathLike = DEFAULT_STORE,
    metric: Names = None,
    callpath: Names = None,
    where: Pairs = None,
    reduce: Reduce | None = None,
    scaling: Scaling = "weak",
    inclusive: bool = False,
    processes: str | None = None,
    force: bool = False,
) -> ExportResult:
    """Write the measurements (`extrap-text`, `jsonl`) or the models (`csv`, `parquet`, `latex`, `python`).

    Without `to`, the suffix of `out` gives the format. `reduce`, `scaling`, `inclusive` and `processes` choose the
    view of the measurements; models keep the view that they were fitted in.
    """
    from ..analysis.loading import load_models
    from ..store import Store
    from ..store.outputs import check_output, writing
    from .measurements import write_measurements
    from .models import write_models

    chosen = to or _BY_SUFFIX.get(Path(out).suffix.lower())
    if chosen is None:
        raise UsageError(f"Say which format {out} is to have, with --to: {listing(_BY_SUFFIX.values())}.")
    check_choice("format", chosen, ExportFormat)
    target = check_output(out, force)
    if chosen in ("extrap-text", "jsonl"):
        view, opened = View.from_options(reduce, scaling, inclusive, where, processes), Store.open(store)
        _refuse_to_replace_data(target, opened.path, [source.path for source in opened.sources.values()])
        with writing(target) as path, path.open("wb") as file:
            count = write_measurements(file, opened, view, metric, callpath, as_text=chosen == "extrap-text")
        return ExportResult(target, chosen, "measurements", count)
    if View.from_options(reduce, scaling, inclusive, None, processes) != View():
        raise UsageError(
            "Models are exported as they were fitted. Give --reduce, --scaling, --inclusive or --processes to `model`."
        )
    models = load_models(store, metric, where).selected(callpath)
    _refuse_to_replace_data(target, models.store.path, [source.path for source in models.store.sources.values()])
    with writing(target) as path:
        write_models(path, models, chosen)
    return ExportResult(target, chosen, "models", len(models))


def _refuse_to_replace_data(target: Path, store: Path, inputs: list[str]) -> None:
    real = target.resolve()
    if any(real.is_relative_to(store.resolve() / part) for part in ("measurements", "models")):
        raise UsageError(f"{target} lies among the files of the store. Choose another place.")
    if target.exists() and any(real == Path(path).resolve() for path in inputs):
        raise UsageError(f"{target} is an input of this store, and inputs are never changed. Choose another name.")
