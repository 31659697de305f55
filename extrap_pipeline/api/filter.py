"""`filter`: a Score-P filter file for the next measurement."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..core.options import ONE_METRIC, TARGET, SliceOptions, StoreOptions, option, parse_names
from ..core.outputs import write_text
from ..core.settings import Names, Pairs, PathLike
from .destinations import OutputOptions
from .signature import takes
from .stores import store_of

if TYPE_CHECKING:
    import pandas as pd

    from ..analysis.scorep_filter import FilterDecisions


class FilterOptions(StoreOptions, OutputOptions, SliceOptions):
    out: PathLike | None = option("Write the filter here.  [default: print it]", "FILE", default=None, kw_only=False)
    metric: str | None = option(*ONE_METRIC, default=None)
    keep: Names = option("Never exclude these call paths. May be repeated.", "GLOB", parse_names, default=None)
    at: Pairs = option(*TARGET, default=None)
    shorter_than: float = option(
        "Exclude only functions that take fewer microseconds per call.", "MICROSECONDS", default=10.0
    )


def execute(options: FilterOptions) -> FilterDecisions:
    from ..analysis import scorep_filter
    from ..program import loading, targets

    target = options.destination(options.out)
    store = store_of(options)
    names = scorep_filter.needed_metrics(loading.load_info(store), options.metric)
    models = loading.load_models(store, names, options.where)
    point = targets.chosen_target(models.info, options.at)
    answer = scorep_filter.decide(models, names, point, options.shorter_than, options.keep)
    if target:
        write_text(target, answer.facts.text)
    return answer


@takes(FilterOptions)
def filter(options: FilterOptions) -> pd.DataFrame:
    """Decide for each region whether the next Score-P measurement should `exclude`, `keep` or `refine` it.

    The filter file is written to `out`, and is in `attrs["text"]`. `shorter_than` is in microseconds per call. The call
    paths that fit a pattern in `keep` are never excluded.
    """
    return execute(options).frame()
