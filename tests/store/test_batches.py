"""Fitting in batches gives the models of fitting at once."""

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import extrap_pipeline as ep
from extrap_pipeline import modeling
from extrap_pipeline.core.calltree import callpaths
from extrap_pipeline.core.settings import ModelSettings, View
from extrap_pipeline.fitting import cutting, regrouping
from extrap_pipeline.fitting.batches import plan_fit
from extrap_pipeline.fitting.stores import planned_models
from extrap_pipeline.store import Store, measurements, rows, trees
from extrap_pipeline.store.design import point_positions
from tests.experiments import write_series


@pytest.fixture
def table(tmp_path):
    for metric in ("time", "energy"):
        functions = {f"main->f{k:02d}": lambda p, k=k: 1 + k * p ** (k % 4 / 2) for k in range(60)}
        write_series(tmp_path / "t.jsonl", functions, repetitions=2, noise=0.05, metric=metric)
    return write_series(tmp_path / "t.jsonl", {"late": lambda p: p}, scales=(8, 16, 32, 64))


def predictions(table, store, **options):
    ep.run(table, store=store, **options)
    return ep.predict("p=1000", store=store).filter(regex="^(?!share)")  # a selection has no shares


@pytest.mark.parametrize("jobs", [1, 2])
def test_batches_workers_and_selections_do_not_change_a_model(table, tmp_path, monkeypatch, jobs):
    monkeypatch.setattr(modeling, "CALIBRATION_SERIES", 25)
    whole = predictions(table, tmp_path / "whole")
    chosen = whole[whole["callpath"].str.endswith("7")].reset_index(drop=True)
    pd.testing.assert_frame_equal(predictions(table, tmp_path / "chosen", callpath="*7"), chosen, rtol=1e-9)
    monkeypatch.setattr(cutting, "BATCH_ROWS", 130)
    monkeypatch.setattr(rows, "BLOCK_CELLS", 50)
    monkeypatch.setattr(regrouping, "SHARD_ROWS", 250)
    monkeypatch.setattr(measurements, "_GROUP_ROWS", 110)
    monkeypatch.setattr(callpaths, "TEXT_AT_ONCE", 200)
    pd.testing.assert_frame_equal(predictions(table, tmp_path / "parts", jobs=jobs), whole, rtol=1e-9)
    assert pq.ParquetFile(tmp_path / "parts" / "models" / "models.parquet").num_row_groups > 8
    pd.testing.assert_frame_equal(predictions(table, tmp_path / "both", callpath="*7", jobs=jobs), chosen, rtol=1e-9)


def test_a_query_reads_only_its_columns_and_row_groups(table, tmp_path, monkeypatch):
    monkeypatch.setattr(measurements, "_GROUP_ROWS", 600)
    ep.ingest(table, store=tmp_path / "store")
    asked, read = [], pq.ParquetFile.read_row_group
    monkeypatch.setattr(pq.ParquetFile, "read_row_group", lambda f, *a, **k: asked.append(a) or read(f, *a, **k))
    assert len(ep.measurements(store=tmp_path / "store", metric="energy")) == 600
    assert {group for group, *_ in asked} == {0}  # of three
    assert {name for _, columns, *_ in asked for name in columns} & set(measurements.VALUE_COLUMNS) == {"value"}


@pytest.mark.parametrize("spilled", [False, True])
def test_each_row_group_is_read_once_however_many_batches_there_are(tmp_path, monkeypatch, spilled):
    for p in range(1, 9):
        functions = {f"main->f{k:02d}": lambda p, k=k: k + p for k in range(40) if (k + p) % 7}
        write_series(tmp_path / f"{p}.jsonl", functions, scales=[p])
        write_series(tmp_path / f"{p}.jsonl", {"main->f01": lambda p: 10 * p}, scales=[p], metric="visits")
    ep.ingest(sorted(tmp_path.glob("*.jsonl")), store=tmp_path / "store")
    monkeypatch.setattr(cutting, "BATCH_ROWS", 30)
    monkeypatch.setattr(regrouping, "SHARD_ROWS", 80)
    monkeypatch.setattr(trees, "NODES_IN_WAITING", 50)
    asked, read = [], pq.ParquetFile.read_row_group
    monkeypatch.setattr(pq.ParquetFile, "read_row_group", lambda f, *a, **k: asked.append(a) or read(f, *a, **k))
    store, folder = Store.open(tmp_path / "store"), tmp_path if spilled else None
    plan, batches, tree = plan_fit(store, planned_models(store, View(), ModelSettings(), ["time"], []), folder)
    assert len(batches) >= 9
    found = {}
    for (piece,) in batches:
        assert piece.total.tolist() == [sum(k + p for k in range(40) if (k + p) % 7) for p in range(1, 9)]
        nodes = np.asarray(piece.series["node"])
        ((_, time),) = plan.whole.blocks(np.asarray(piece.series["key"]), piece.points)
        ((_, visits),) = plan.whole.blocks(plan.whole.keys("visits", nodes), piece.points)
        names = tree.text(nodes).to_pylist()
        found |= dict(zip(names, zip(time[..., 0], visits[..., 0], strict=True), strict=True))
    assert sum("value" in columns for _, columns, *_ in asked) == 8
    assert bool(list(tmp_path.glob("shard-*"))) == spilled
    p = np.arange(1, 9)
    for k in range(40):
        time, visits = found[f"main->f{k:02d}"]
        np.testing.assert_array_equal(time, np.where((k + p) % 7, k + p, np.nan))
        np.testing.assert_array_equal(visits, 10.0 * p if k == 1 else np.nan * p)


POINTS = st.lists(st.tuples(*[st.sampled_from([-0.0, 0.0, 1.0, 2.5])] * 2))


@given(POINTS, POINTS)
def test_points_are_found_by_their_values(points, among):
    expected = [among.index(point) if point in among else -1 for point in points]
    assert point_positions(np.reshape(points, (-1, 2)), np.reshape(among, (-1, 2))).tolist() == expected
