"""What other programs and later releases may rely on."""

import json
import re
import shutil
from fnmatch import fnmatch
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest

import extrap_pipeline as ep
from sample_profiles.cube_writer import write_run
from tests.experiments import SCALES, snapshot, write_runs, write_series


@pytest.fixture
def store(tmp_path):
    ep.run(write_runs(tmp_path / "runs"), store=tmp_path / "extrap-store")
    return tmp_path / "extrap-store"


def test_pandas_and_duckdb_read_profiles_and_tables_together(store, tmp_path):
    ep.run(write_series(tmp_path / "io.jsonl", {"io": lambda p: 7}), store=store)
    expected = sorted(
        (path, p, value) for p in SCALES for path, value in [("main", 1), ("main->solve", 3 * p), ("io", 7)]
    )
    frame = pd.read_parquet(store / "measurements")
    assert sorted(frame[["callpath", "param_p", "value"]].itertuples(index=False, name=None)) == expected
    query = f"select callpath, param_p, value from '{store}/measurements/*.parquet' where metric = 'time'"
    assert sorted(duckdb.sql(query).fetchall()) == expected
    models = pd.read_parquet(store / "models")
    assert dict(zip(models["callpath"], models["formula"], strict=True)) == {
        "io": "7",
        "main": "1",
        "main->solve": "3 * p",
    }


def test_the_trees_give_the_call_paths_of_the_rows(store, tmp_path):
    ep.run(write_series(tmp_path / "io.jsonl", {"main->a-\\>b->io": lambda p: 7}), store=store)
    assert len(list((store / "trees").iterdir())) == 3  # of the five profiles, of the table, and of the models
    for file in [*(store / "measurements").iterdir(), store / "models" / "models.parquet"]:
        seal = json.loads(pq.read_metadata(file).metadata[b"extrap_pipeline.seal"])
        paths = {}
        for node, parent, region, _ in pd.read_parquet(store / "trees" / seal["tree"]).itertuples(index=False):
            paths[node] = region if parent < 0 else f"{paths[parent]}->{region}"
        rows = pd.read_parquet(file)
        assert rows["node"].map(paths).tolist() == rows["callpath"].tolist()
    ep.remove("io.jsonl", store=store)
    assert len(list((store / "trees").iterdir())) == 2


def test_no_command_reads_the_text_of_stored_call_paths(store, monkeypatch):
    asked, read = [], pq.ParquetFile.read_row_group
    monkeypatch.setattr(pq.ParquetFile, "read_row_group", lambda f, *a, **k: asked.extend(a[1]) or read(f, *a, **k))
    ep.model(store=store, measure="mean")
    assert ep.rank(store=store)["callpath"][0] == "main->solve"
    assert set(ep.measurements(store=store)["callpath"]) == {"main", "main->solve"}
    assert ("node" in asked, "callpath" in asked) == (True, False)


def test_an_arrow_in_a_name_is_not_a_call(tmp_path):
    ep.ingest(write_run(tmp_path / "mm.p2", {"a->b": 1, "a-\\>b": 2}), store=tmp_path / "store")
    rows = ep.measurements(store=tmp_path / "store")
    assert dict(zip(rows["callpath"], rows["value"], strict=True)) == {"a": 0, "a->b": 1, "a-\\>b": 2}


def test_a_newer_format_is_refused_and_left_alone(store, cli):
    (store / "extrap-store.json").write_text('{"format_version": 4}')
    before = snapshot(store)
    for command in (["status"], ["rank"], ["run", "runs"]):
        assert "Upgrade extrap-pipeline" in cli(*command, code=2).err
    assert snapshot(store) == before


def test_a_foreign_folder_is_never_written_into(tmp_path, cli):
    before = snapshot(write_runs(tmp_path / "runs"))
    assert "neither empty nor a store" in cli("run", "runs", "--store", "runs", code=2).err
    assert snapshot(tmp_path / "runs") == before


def test_a_store_works_after_a_move_and_without_its_catalog(store, tmp_path):
    moved = shutil.move(store, tmp_path / "moved")
    (moved / "catalog.json").unlink()
    result = ep.run(tmp_path / "runs", store=moved)
    assert (result.ingest.unchanged, result.model.refitted) == (5, False)


def flip_a_value(file):
    content = bytearray(file.read_bytes())
    content[30] ^= 1
    file.write_bytes(content)


@pytest.mark.parametrize("harm", [flip_a_value, Path.unlink, lambda file: file.write_bytes(file.read_bytes()[:100])])
def test_verify_finds_damage_and_its_remedy_works(store, cli, harm):
    before = ep.measurements()
    assert "Every file is sound" in cli("status", "--verify").out
    file = sorted((store / "measurements").iterdir())[0]
    harm(file)
    (damage,) = cli("status", "--verify", "--format", "json", code=2).rows[0]["damage"]
    assert f"extrap-pipeline remove {file.name}" in damage["remedy"]
    cli("remove", file.name)
    cli("run", "runs")
    cli("status", "--verify")
    pd.testing.assert_frame_equal(ep.measurements(), before)


def test_damaged_models_are_named_and_never_used(store, cli):
    flip_a_value(store / "models" / "models.parquet")
    assert "models.parquet is damaged" in cli("rank", code=2).err
    assert "extrap-pipeline model" in cli("status", "--verify", code=2).out


def test_the_manual_lists_every_file(tmp_path):
    for night in (1, 2):
        runs = write_runs(tmp_path / str(night), factor=night)
        ep.run(runs, store=tmp_path / "study", label={"night": night}, compare="night", inclusive=True)
    manual = (Path(__file__).parents[2] / "docs" / "store.md").read_text()
    section = manual.partition("## Files")[2].partition("\n## ")[0]
    patterns = [text.replace("LABEL", "night") for text in re.findall(r"`(\S+\.(?:json|parquet))`", section)]
    stored = [re.sub(r"^night=./", "", name) for name in snapshot(tmp_path / "study")]
    assert [name for name in stored if not any(fnmatch(name, pattern) for pattern in patterns)] == []
    assert [pattern for pattern in patterns if not any(fnmatch(name, pattern) for name in stored)] == []
