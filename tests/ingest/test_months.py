"""A store without labels, used for months: runs get renamed, fail, go missing and are read by corrected readers."""

import os
import re
import shutil
from pathlib import Path

import duckdb
import pandas as pd
import pytest

import extrap_pipeline as ep
from extrap_pipeline.store import Store
from extrap_readers.cube import CubeReader
from sample_profiles.cube_writer import write_run
from tests.experiments import SCALES, write_runs, write_series


@pytest.fixture
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ep.run(write_runs(tmp_path / "runs"))
    return tmp_path / "runs"


def solve():
    rows = ep.measurements(callpath="solve")
    return list(zip(rows["param_p"], rows["value"], strict=True))


def warnings():
    """Those that the store keeps, apart from the one that these small profiles have two processes at any `p`."""
    return " ".join(text for text in Store.open("extrap-store").warnings if "has 2 processes" not in text)


def test_a_renamed_folder_is_a_move(runs, cli):
    ep.run(write_run(runs / "mm.p512.r1", {"main": 1, "main->solve": 192}).parent.parent)
    (runs / "mm.p512.r1").rename(runs / "mm.p64.r1")
    assert "now stands for p=64" in cli("run", runs).err
    assert solve() == [(p, 3 * p) for p in (*SCALES, 64)]
    assert warnings() == ""


def test_a_chain_of_renames_and_a_move_over_another_run(runs):
    for p in reversed(SCALES):
        (runs / f"mm.p{p}.r1").rename(runs / f"mm.p{2 * p}.r1")
    ep.ingest(runs)
    assert solve() == [(2 * p, 3 * p) for p in SCALES]
    (runs / "mm.p64.r1" / "profile.cubex").replace(runs / "mm.p32.r1" / "profile.cubex")
    ep.ingest(runs)
    assert solve() == [(4, 6), (8, 12), (16, 24), (32, 96)]


@pytest.mark.parametrize("name", ["mm.p8.r1.failed", "failed/mm.p8.r1", "mm.p8.r1/profile.failed.cubex"])
def test_a_run_renamed_as_failed_is_no_longer_used(runs, cli, name):
    old = runs / "mm.p8.r1" / ("profile.cubex" if name.endswith("cubex") else "")
    os.renames(old, runs / name)
    assert "its rows leave the store" in cli("run", runs, code=3).err
    assert (solve(), warnings()) == ([(p, 3 * p) for p in SCALES if p != 8], "")
    assert "keeps" not in ep.status().skipped[0].reason
    os.renames(runs / name, old)
    cli("run", runs)
    assert len(solve()) == 5


def test_a_run_that_was_damaged_later_has_one_truth(runs, cli):
    (runs / "mm.p8.r1" / "profile.cubex").write_bytes(b"")
    log = cli("run", runs, "--report", "report.html", code=3).err
    for text in (log, cli("status").out, Path("report.html").read_text()):
        assert "and still uses them" in " ".join(text.split())
    assert len(solve()) == 5
    cli("remove", "mm.p8.r1")
    assert ("keeps" in cli("status").out, len(solve())) == (False, 4)


@pytest.mark.parametrize("named_by_the_shell", [False, True])
def test_runs_that_are_gone_tonight_are_named(runs, cli, named_by_the_shell):
    shutil.rmtree(runs)
    write_runs(runs, scales=SCALES[:-1], factor=2)
    log = cli("run", *(sorted(runs.iterdir()) if named_by_the_shell else [runs])).err
    for text in (log, warnings()):
        assert re.search(r"are missing: \S*mm.p32.r1", text)
    ep.ingest(write_runs(runs, scales=[32]))
    assert "missing" not in warnings()


def test_files_left_from_yesterday_are_named(runs, cli):
    write_runs(runs, scales=SCALES[:-1], factor=2)
    for _ in range(2):
        log = cli("run", runs).err
        assert re.search(r"missing for 1 input, .*mm.p32.r1", log)
        assert "--label night=" in log
    ep.ingest(write_runs(runs, factor=3))
    assert "missing" not in warnings()


def test_dated_folders_get_the_pattern_that_labels_them(tmp_path, cli):
    for night in (1, 2):
        write_runs(tmp_path / "runs" / f"2026-03-0{night}", factor=1 + night / 100)
    for text in (cli("run", "runs").err, warnings()):
        assert "2 groups by folder (2026-03-01, 2026-03-02)" in text
        assert "--pattern '{night:label}/mm.p{p}.r{rep}'" in text
    cli("remove", "2026-03-01")
    assert warnings() == ""


@pytest.mark.parametrize("name", ["run{r}/mm.p{{p}}", "mm.p{{p}}/r{r}", "mm.p{{p}}.r{r}"])
def test_plain_repetitions_are_no_groups(tmp_path, cli, name):
    for repetition in (1, 2, 3):
        write_runs(tmp_path / "runs", name.format(r=repetition), factor=1 + repetition / 100)
        assert "groups" not in cli("ingest", "runs").err


def test_repetitions_that_came_in_batches_get_the_label_option(runs, cli):
    for repetition in (2, 3, 4, 5):
        write_runs(runs, f"mm.p{{p}}.r{repetition}", factor=1.01 + repetition / 1000)
        if repetition == 3:
            ep.ingest(runs)
    assert re.search("groups by time of ingest .* --label night=", cli("ingest", runs).err)


def test_a_corrected_reader_reads_again_what_still_exists(runs, cli, monkeypatch):
    shutil.rmtree(runs / "mm.p2.r1")
    corrected, read = write_runs("corrected", factor=2), CubeReader.read
    monkeypatch.setattr(CubeReader, "read", lambda self, path, o: read(self, corrected / path.relative_to(runs), o))
    assert not ep.run(runs).model.refitted
    monkeypatch.setattr(CubeReader, "version", "corrected")
    assert "cube reader has a new version" in cli("run", runs).err
    assert solve() == [(2, 6), *((p, 6 * p) for p in SCALES[1:])]
    assert ep.predict("p=32", callpath="solve")["prediction"][0] == pytest.approx(192, rel=0.2)
    assert re.search(r"1 input come from an earlier version .*mm.p2.r1", warnings())


def test_new_runs_beside_those_of_format_1_leave_one_set_of_columns(tmp_path, cli):
    shutil.copytree(Path(__file__).parents[1] / "store" / "format-1" / "store", "extrap-store")
    before = ep.measurements()
    ep.ingest(write_run(tmp_path / "plasma.p4.r1", {"main": 1}, processes=4))
    rows = duckdb.sql("select *, main_thread from 'extrap-store/measurements/*.parquet' where param_p > 4").fetchall()
    assert len(rows) == len(before)
    pd.testing.assert_frame_equal(ep.measurements().query("param_p > 4").reset_index(drop=True), before)
    assert ep.status(verify=True).damage == []


def test_pandas_traces_each_row_to_its_source_and_date(runs, tmp_path):
    table = tmp_path / "io.csv"
    table.write_text("callpath,p,repetition,time\nio,2,1,7\nio,2,900,8\nio,4,5,9\n")
    os.utime(table, (0, pd.Timestamp("2026-03-05 02:00Z").timestamp()))
    ep.ingest(table)
    ep.ingest(write_series(tmp_path / "net.jsonl", {"net": lambda p: p}, repetitions=2))
    ep.ingest(shutil.move(runs, tmp_path / "archive"))
    measurements = pd.read_parquet("extrap-store/measurements")
    traced = measurements.merge(pd.read_parquet("extrap-store/runs.parquet"), validate="many_to_one")
    assert len(traced) == len(measurements)
    io, solves = (traced[traced["callpath"] == name] for name in ("io", "main->solve"))
    assert (set(io["source"]), set(io["date"])) == ({str(table)}, {pd.Timestamp("2026-03-05 02:00Z")})
    assert set(traced.loc[traced["callpath"] == "net", "source"]) == {str(tmp_path / "net.jsonl")}
    assert list(solves["source"]) == [f"{tmp_path}/archive/mm.p{p:g}.r1/profile.cubex" for p in solves["param_p"]]
    assert (pd.Timestamp.now("UTC") - traced["ingested"]).max() < pd.Timedelta(hours=1)
