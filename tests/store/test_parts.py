"""Fitting in parts gives the models of fitting at once."""

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import extrap_pipeline as ep
from extrap_pipeline import modeling
from extrap_pipeline.core.calltree import callpaths
from extrap_pipeline.core.settings import View
from extrap_pipeline.core.workers import Executor
from extrap_pipeline.store import Store, measurements, parts, series, shards
from tests.experiments import write_series


@pytest.fixture
def table(tmp_path):
    for metric in ("time", "energy"):
        functions = {f"main->f{k:02d}": lambda p, k=k: 1 + k * p ** (k % 4 / 2) for k in range(60)}
        write_series(tmp_path / "t.jsonl", functions, repetitions=2, noise=0.05, metric=metric)
    return write_series(tmp_path / "t.jsonl", {"late": lambda p: p}, scales=(8, 16, 32, 64))


def predictions(table, store, **options):
    ep.run(table, store=store, **options)
    return ep.predict("p=1000", store=store)


@pytest.mark.parametrize("jobs", [1, 2])
def test_parts_workers_and_selections_do_not_change_a_model(table, tmp_path, monkeypatch, jobs):
    monkeypatch.setattr(modeling, "CALIBRATION_SERIES", 25)
    whole = predictions(table, tmp_path / "whole")
    chosen = whole[whole["callpath"].str.endswith("7")].reset_index(drop=True)
    pd.testing.assert_frame_equal(predictions(table, tmp_path / "chosen", callpath="*7"), chosen, rtol=1e-9)
    monkeypatch.setattr(parts, "PART_ROWS", 130)
    monkeypatch.setattr(series, "BLOCK_CELLS", 50)
    monkeypatch.setattr(shards, "SHARD_ROWS", 250)
    monkeypatch.setattr(measurements, "_LARGEST_GROUP", 110)
    monkeypatch.setattr(callpaths, "TEXT_AT_ONCE", 200)
    pd.testing.assert_frame_equal(predictions(table, tmp_path / "parts", jobs=jobs), whole, rtol=1e-9)
    assert pq.ParquetFile(tmp_path / "parts" / "models" / "models.parquet").num_row_groups > 8
    pd.testing.assert_frame_equal(predictions(table, tmp_path / "both", callpath="*7", jobs=jobs), chosen, rtol=1e-9)


def test_a_query_reads_only_its_columns_and_row_groups(table, tmp_path, monkeypatch):
    monkeypatch.setattr(measurements, "_SMALLEST_GROUP", 10)
    ep.ingest(table, store=tmp_path / "store")
    asked, read = [], pq.ParquetFile.read_row_group
    monkeypatch.setattr(pq.ParquetFile, "read_row_group", lambda f, *a, **k: asked.append(a) or read(f, *a, **k))
    assert len(ep.measurements(store=tmp_path / "store", metric="energy")) == 600
    assert {group for group, *_ in asked} == {0}
    assert {name for _, columns, *_ in asked for name in columns} & set(measurements.VALUE_COLUMNS) == {"value"}


@pytest.mark.parametrize("spilled", [False, True])
def test_each_row_group_is_read_once_however_many_parts_there_are(tmp_path, monkeypatch, spilled):
    for p in range(1, 9):
        functions = {f"main->f{k:02d}": lambda p, k=k: k + p for k in range(40) if (k + p) % 7}
        write_series(tmp_path / f"{p}.jsonl", functions, scales=[p])
        write_series(tmp_path / f"{p}.jsonl", {"main->f01": lambda p: 10 * p}, scales=[p], metric="visits")
    ep.ingest(sorted(tmp_path.glob("*.jsonl")), store=tmp_path / "store")
    monkeypatch.setattr(parts, "PART_ROWS", 30)
    monkeypatch.setattr(shards, "SHARD_ROWS", 80)
    asked, read = [], pq.ParquetFile.read_row_group
    monkeypatch.setattr(pq.ParquetFile, "read_row_group", lambda f, *a, **k: asked.append(a) or read(f, *a, **k))
    store, folder = Store.open(tmp_path / "store"), tmp_path if spilled else None
    found = {}
    for part in parts.cut_into_parts(store, View(), ["time"], [], 5, Executor(), folder, ["visits"]):
        for batch in part.batches():
            assert batch.total.tolist() == [sum(k + p for k in range(40) if (k + p) % 7) for p in range(1, 9)]
            for block in batch.blocks:
                visits = part.companion("visits", block.paths, batch.points)[..., 0]
                found |= dict(
                    zip(block.paths.text().to_pylist(), zip(block.values[..., 0], visits, strict=True), strict=True)
                )
    assert sum("value" in columns for _, columns, *_ in asked) == 8
    assert bool(list(tmp_path.glob("shard-*"))) == spilled
    p = np.arange(1, 9)
    for k in range(40):
        time, visits = found[f"main->f{k:02d}"]
        np.testing.assert_array_equal(time, np.where((k + p) % 7, k + p, np.nan))
        np.testing.assert_array_equal(visits, 10.0 * p if k == 1 else np.nan * p)


@given(st.lists(st.integers(0, 30)).map(sorted), st.sets(st.integers(0, 30)).map(sorted))
def test_a_shard_gives_the_rows_of_the_wanted_keys(rows, wanted):
    keys, starts = np.unique(np.array(rows, np.int64), return_index=True)
    numbers = np.arange(len(rows))
    shard = shards.Shard(keys, np.append(starts, len(rows)), numbers, numbers / 2)
    expected = [(wanted.index(key), row, row / 2) for row, key in enumerate(rows) if key in wanted]
    assert list(zip(*shard.fetch(np.array(wanted, np.int64)), strict=True)) == expected
