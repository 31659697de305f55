"""Fitting in parts gives the models of fitting at once."""

import pandas as pd
import pyarrow.parquet as pq
import pytest

import extrap_pipeline as ep
from extrap_pipeline import modeling
from extrap_pipeline.store import measurements, parts, series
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
    pd.testing.assert_frame_equal(predictions(table, tmp_path / "parts", jobs=jobs), whole, rtol=1e-9)
    assert pq.ParquetFile(tmp_path / "parts" / "models" / "models.parquet").num_row_groups > 8
    pd.testing.assert_frame_equal(predictions(table, tmp_path / "both", callpath="*7", jobs=jobs), chosen, rtol=1e-9)


def test_a_query_reads_only_its_columns_and_row_groups(table, tmp_path, monkeypatch):
    monkeypatch.setattr(measurements, "_SMALLEST_GROUP", 10)
    ep.ingest(table, store=tmp_path / "store")
    asked, read = [], pq.ParquetFile.read_row_group
    monkeypatch.setattr(pq.ParquetFile, "read_row_group", lambda f, *a, **k: asked.append(a) or read(f, *a, **k))
    assert len(ep.measurements(store=tmp_path / "store", metric="energy")) == 600
    ((group, columns),) = asked
    assert (group, set(columns) & set(measurements.VALUE_COLUMNS)) == (0, {"value"})
