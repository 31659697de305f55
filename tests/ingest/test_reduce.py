"""The reduction over locations, against a twin that works on one call path and one location at a time."""

import importlib
import statistics
import tracemalloc
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from extrap_pipeline.errors import InputError
from extrap_pipeline.ingest.callpaths import MAX_DEPTH
from extrap_pipeline.ingest.statistics import order_statistics
from extrap_pipeline.profile import CallTree, Locations, Metric, Profile
from tests.readers.profilers import column
from tests.reduced import reduce_profile


def profile_of(names, parents, values, inclusive=False, combine="sum"):
    values = np.asarray(values)
    values.flags.writeable = False
    width = values.shape[1]
    metric = Metric("m", "s", lambda nodes: values[nodes], inclusive, combine)
    return Profile(CallTree(names, np.array(parents)), [metric], Locations(np.arange(width) // 2, np.ones(width, bool)))


def slow_reduction(names, parents, values, inclusive, combine):
    paths = []
    for name, parent in zip(names, parents, strict=True):
        paths.append((*(paths[parent] if parent >= 0 else ()), name))
    merge = {"sum": sum, "min": min, "max": max}[combine]

    def over(wanted):
        return [
            merge([row[k] for path, row in zip(paths, values, strict=True) if wanted(path)] or [0])
            for k in range(len(values[0]))
        ]

    result = {}
    for path in set(paths):
        own, subtree = (
            over(lambda other, path=path: other == path),
            over(lambda other, path=path: other[: len(path)] == path),
        )
        if inclusive:
            callees = over(lambda other, path=path: other[:-1] == path)
            own, subtree = [a - b for a, b in zip(own, callees, strict=True)] if combine == "sum" else own, own
        for prefix, row in (("", own), ("inclusive_", subtree)):
            row = [max(value, 0) if isinstance(value, int) else value for value in row]
            figures = {"mean": statistics.mean(row), "min": min(row), "max": max(row), "sum": merge(row)}
            figures |= {"median": statistics.median(row), "active_mean": statistics.mean([v for v in row if v] or [0])}
            figures["main_thread"] = statistics.mean(row[::2])
            for name, figure in figures.items():
                result["->".join(path), "value" if prefix + name == "mean" else prefix + name] = figure
    return result


def fast_reduction(*case):
    result = reduce_profile(profile_of(*case))
    names = result.metrics["m"].columns
    return {(path, name): value for name in names for path, value in column(result, "m", name).items()}


@st.composite
def cases(draw):
    count, width = draw(st.integers(1, 14)), draw(st.integers(1, 5))
    names = [draw(st.sampled_from("abcd")) for _ in range(count)]
    parents = [draw(st.integers(-1, node - 1)) for node in range(count)]
    cell = st.integers(-3, 9).map(draw(st.sampled_from([int, float])))
    row = st.lists(cell, min_size=width, max_size=width) | cell.map(lambda value: [value] * width)
    values = [draw(row) for _ in range(count)]
    return names, parents, values, draw(st.booleans()), draw(st.sampled_from(["sum", "sum", "min", "max"]))


@pytest.mark.parametrize("cells", [1, 7, 10_000])
@given(cases())
def test_blocks_of_any_size_equal_the_slow_twin(cells, case):
    with patch.object(importlib.import_module("extrap_pipeline.ingest.reduce"), "BLOCK_CELLS", cells):
        assert fast_reduction(*case) == pytest.approx(slow_reduction(*case))


@pytest.mark.parametrize("width", [1, 2, 3, 256, 257, 4099])
def test_order_statistics_equal_numpy(width):
    random, ranks = np.random.default_rng(width), np.arange(width, dtype=float)
    patterns = [
        ranks,
        -ranks,
        ranks % 4 == 0,
        ranks > 0,
        ranks // 48,
        np.where(ranks % 3, ranks, np.inf),
    ]
    values = np.vstack([*patterns, random.lognormal(size=(20, width)), random.integers(3, size=(5, width))])
    expected = values.min(axis=1), np.median(values, axis=1), values.max(axis=1)
    np.testing.assert_array_equal(order_statistics(values), expected)


@pytest.mark.parametrize("combine", ["sum", "max"])
@pytest.mark.parametrize("parents", [[-1, -1], [-1, 0]])
def test_wide_rows_equal_the_slow_twin_also_where_no_row_needs_converting(combine, parents):
    case = (
        ["a", "b"],
        parents,
        np.random.default_rng(0).uniform([[1], [0]], [[2], [1]], (2, 600)).tolist(),
        False,
        combine,
    )
    assert fast_reduction(*case) == pytest.approx(slow_reduction(*case))


def test_idle_locations_count_in_the_mean_and_not_in_the_active_mean():
    columns = reduce_profile(profile_of(["main"], [-1], [[4.0, 0, 0, 8]])).metrics["m"].columns
    assert [columns[name][0] for name in ("value", "active_mean", "max", "sum")] == [3, 6, 8, 12]


def test_conversion_comes_before_the_reduction():
    result = reduce_profile(profile_of(["main", "io"], [-1, 0], [[8.0, 1, 1, 1], [7, 0, 0, 0]], inclusive=True))
    assert column(result, "m", "inclusive_mean") == {"main": 2.75, "main->io": 1.75}
    assert column(result, "m")["main"] == column(result, "m", "max")["main"] == 1


def test_rounding_does_not_make_an_idle_thread_active():
    result = reduce_profile(profile_of(["main", "a", "b"], [-1, 0, 0], [[5, 0.3], [1, 0.1], [1, 0.2]], inclusive=True))
    assert column(result, "m", "active_mean")["main"] == 3


def test_an_arrow_in_a_name_is_not_a_call():
    result = reduce_profile(profile_of(["a->b", "a", "b"], [-1, -1, 1], [[1.0], [2], [3]]))
    assert column(result, "m") == {"a-\\>b": 1, "a": 2, "a->b": 3}


def test_paradigms_follow_their_call_paths():
    tree = CallTree(["z", "MPI_Send", "a"], np.array([-1, 0, -1]), ["user", "mpi", "compiler"])
    result = reduce_profile(Profile(tree, [Metric("m", "", lambda nodes: np.ones((len(nodes), 1)))]))
    assert dict(zip(result.callpaths, result.paradigms, strict=True)) == {
        "a": "compiler",
        "z": "user",
        "z->MPI_Send": "mpi",
    }
    assert set(result.metrics["m"].columns) == {"value", "inclusive_mean"}


def test_a_nan_stays_in_its_call_path_and_its_callers():
    result = reduce_profile(profile_of(["main", "a", "b"], [-1, 0, 0], [[1.0, 1], [np.nan, 2], [3, 3]]))
    np.testing.assert_array_equal(result.metrics["m"].columns["max"], [1, np.nan, 3])
    np.testing.assert_array_equal(result.metrics["m"].columns["inclusive_mean"], [np.nan, np.nan, 3])


def test_memory_does_not_grow_with_the_profile():
    count, width = 4_000, 4_096  # 131 MB of values
    metric = Metric("m", "", lambda nodes: np.add.outer(nodes, np.arange(width, dtype=float)))
    tree = CallTree([f"f{k}" for k in range(count)], (np.arange(count) - 1) // 3)
    tracemalloc.start()
    result = reduce_profile(Profile(tree, [metric], Locations(np.arange(width), np.ones(width, bool))))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert column(result, "m", "inclusive_min")["f0"] == sum(range(count))
    assert peak < 40e6


@pytest.mark.parametrize(
    ("names", "parents", "message"),
    [
        ([], [], "empty"),
        (["a", "b"], [1, -1], "after its parent"),
        (["f"] * (MAX_DEPTH + 1), range(-1, MAX_DEPTH), "levels deep"),
        (["f" * 10_000] * 1_000, range(-1, 999), "characters"),
    ],
)
def test_unusable_trees_are_refused(names, parents, message):
    with pytest.raises(InputError, match=f"run.cubex: .*{message}"):
        reduce_profile(profile_of(names, parents, np.ones((len(names), 1))), "run.cubex")


def test_rows_of_the_wrong_shape_cost_only_their_metric():
    good = profile_of(["main"], [-1], [[1.0, 2.0]])
    odd = Metric("odd", "", lambda nodes: np.ones(3))
    result = reduce_profile(Profile(good.tree, [odd, *good.metrics], good.locations))
    assert list(result.metrics) == ["m"]
    assert "'odd'" in result.damage[0]
