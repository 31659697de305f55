"""A nightly job over a directory that grows, moves and gets purged."""

import os
import shutil

import pandas as pd
import pytest

import extrap_pipeline as ep
from extrap_readers.cube import CubeReader
from sample_profiles.cube_writer import write_run
from tests.experiments import SCALES, snapshot, write_runs, write_series


@pytest.fixture
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ep.run(write_runs(tmp_path / "runs"))
    return tmp_path / "runs"


@pytest.fixture
def reads(monkeypatch):
    """The names of the runs that the Cube reader is asked to read."""
    names, read = [], CubeReader.read
    monkeypatch.setattr(CubeReader, "read", lambda self, path, o: names.append(path.parent.name) or read(self, path, o))
    return names


def solve():
    return ep.measurements(callpath="solve")["value"].tolist()


def test_unchanged_inputs_are_neither_read_nor_refitted(runs, reads):
    before = snapshot("extrap-store")
    result = ep.run(runs)
    assert (reads, result.ingest.unchanged, result.model.refitted) == ([], 5, False)
    assert snapshot("extrap-store") == before


def test_a_new_time_stamp_alone_changes_nothing(runs, reads):
    os.utime(runs / "mm.p2.r1" / "profile.cubex", (1, 1))
    assert not ep.run(runs).model.refitted
    assert reads == []


def test_only_new_and_changed_runs_are_read(runs, reads):
    write_runs(runs, scales=(2, 64), factor=2)
    result = ep.run(runs)
    assert (sorted(reads), result.ingest.added, result.ingest.replaced) == (["mm.p2.r1", "mm.p64.r1"], 1, 1)
    assert solve() == [12, 12, 24, 48, 96, 384]


@pytest.mark.parametrize("relocate", [shutil.move, shutil.copytree])
def test_a_moved_or_copied_experiment_counts_once(runs, relocate):
    relocate(runs, runs.with_name("archive"))
    assert ep.ingest("archive").contents.runs == 5
    assert ep.ingest(".").contents.runs == 5


def test_a_moved_run_that_changes_replaces_its_rows(runs):
    ep.ingest(shutil.move(runs, runs.with_name("archive")))
    ep.ingest(write_runs("archive", scales=[2], factor=2))
    assert solve() == [12, 12, 24, 48, 96]


def test_purged_runs_stay_until_removed(runs, cli):
    shutil.rmtree(runs / "mm.p2.r1")
    assert ep.run(runs).ingest.contents.runs == 5
    assert len(cli("remove", "--where", "p=4", "--dry-run", "--format", "json").rows) == 1
    cli("remove", runs / "mm.p2.r1")
    assert solve() == [12, 24, 48, 96]
    assert "out of date" in cli("rank").err
    assert "out of date" in cli("status").out
    cli("model")
    assert "out of date" not in cli("rank").err


def test_a_profile_still_being_written_is_picked_up_next_time(runs):
    profile = write_run(runs / "mm.p64.r1", {"main": 1, "main->solve": 192})
    whole = profile.read_bytes()
    profile.write_bytes(whole[: len(whole) // 4])
    assert [skipped.path for skipped in ep.run(runs).ingest.skipped] == [str(profile)]
    profile.write_bytes(whole)
    assert (ep.run(runs).ingest.added, ep.status().skipped) == (1, [])


def test_a_profile_that_changes_while_it_is_read_is_skipped(runs, monkeypatch):
    read = CubeReader.read
    monkeypatch.setattr(CubeReader, "read", lambda self, path, o: os.utime(path, (5, 5)) or read(self, path, o))
    (skipped,) = ep.ingest(write_runs(runs, scales=[64])).skipped
    assert "still being written" in skipped.reason


def test_a_stored_run_survives_damage_to_its_source(runs):
    (runs / "mm.p2.r1" / "profile.cubex").write_bytes(b"")
    assert len(ep.ingest(runs).skipped) == 1
    assert solve() == [6, 12, 24, 48, 96]


def test_a_second_campaign_gets_repetition_numbers_of_its_own(runs):
    ep.ingest(write_runs("later", factor=2), pool=True)
    rows = ep.measurements(callpath="solve", where="p=2")
    assert rows[["repetition", "value"]].to_numpy().tolist() == [[1, 6], [2, 12]]


def test_a_table_that_grew_replaces_its_rows(tmp_path):
    file, store = write_series(tmp_path / "t.jsonl", {"f": lambda p: p}), tmp_path / "store"
    ep.ingest(file, store=store)
    ep.ingest(write_series(file, {"f": lambda p: p}, scales=[64]), store=store)
    assert ep.measurements(store=store)["value"].tolist() == [*SCALES, 64]


def test_new_settings_refit(runs):
    assert [ep.model(measure=measure).refitted for measure in ("robust", "mean", "mean")] == [False, True, False]


def test_run_by_run_gives_the_models_of_one_call(tmp_path, samples):
    ep.run(samples / "scorep", store=tmp_path / "whole")
    for folder in sorted((path for path in (samples / "scorep").iterdir() if path.is_dir()), reverse=True):
        ep.run(folder, store=tmp_path / "steps")
    pd.testing.assert_frame_equal(*(ep.show(store=tmp_path / name) for name in ("whole", "steps")), check_exact=True)
