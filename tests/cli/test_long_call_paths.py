"""Call paths of C++ templates, whose text is written, read and printed in slices."""

import io

import duckdb
import pandas as pd
import pyarrow.parquet as pq

from benchmarks.generators import make_long_names
from extrap_pipeline.core.calltree import callpaths


def outputs(cli, store):
    cli("run", "runs", "--store", store, "--jobs", 1)
    csv = cli("measurements", "--store", store, "--metric", "time", "--format", "csv").out
    return pd.read_csv(io.StringIO(csv)), cli("show", "--store", store, "--format", "json").rows


def test_slices_of_text_change_no_result(cli, tmp_path, monkeypatch):
    make_long_names.main([tmp_path / "runs", "--callpaths", 40, "--depth", 8, "--repetitions", 1])
    measured, shown = outputs(cli, "whole")
    monkeypatch.setattr(callpaths, "TEXT_AT_ONCE", 20_000)
    measured_in_slices, shown_in_slices = outputs(cli, "sliced")
    pd.testing.assert_frame_equal(measured_in_slices, measured)
    assert shown_in_slices == shown
    assert all(pq.ParquetFile(file).num_row_groups > 2 for file in (tmp_path / "sliced").glob("measurements/*.parquet"))
    assert pq.ParquetFile(tmp_path / "sliced" / "models" / "models.parquet").num_row_groups > 2
    query = "select distinct callpath from 'sliced/measurements/*.parquet'"
    assert {path for (path,) in duckdb.connect().sql(query).fetchall()} == set(measured["callpath"])
    assert set(pd.read_parquet("sliced/models")["callpath"]) == set(measured["callpath"])
