"""What cannot be read or written gives a skip or a message, and never a traceback or a clean bill of health."""

from pathlib import Path

import pytest

import extrap_pipeline as ep
from tests.experiments import write_runs


@pytest.fixture
def store(tmp_path):
    ep.run(write_runs(tmp_path / "runs"), store=tmp_path / "extrap-store")
    return tmp_path / "extrap-store"


@pytest.mark.parametrize("mode", [0, 0o400])
@pytest.mark.parametrize("name", ["", "measurements", "models", "trees"])
def test_a_closed_folder_of_the_store(store, cli, forbid, name, mode):
    forbid(store / name, mode=mode)
    for command in (["status", "--verify"], ["rank"], ["run", "runs"], ["remove", "mm.p2.r1"]):
        assert "Cannot read" in cli(*command, code=2).err


@pytest.mark.parametrize("pattern", ["measurements/*", "models/*", "catalog.json", "extrap-store.json"])
def test_a_closed_file_of_the_store(store, cli, forbid, pattern):
    forbid(file := min(store.glob(pattern)))
    for command in (["status", "--verify"], ["run", "runs"]):
        assert f"Cannot read extrap-store/{file.relative_to(store)}" in cli(*command, code=2).err


def test_a_closed_staging_folder(store, cli, forbid):
    (store / ".staging").mkdir()
    forbid(store / ".staging")
    assert "Cannot write extrap-store/.staging" in cli("run", "runs", code=2).err
    cli("rank")


@pytest.mark.parametrize(("name", "mode"), [("mm.p64.r1", 0), ("mm.p64.r1", 0o400), ("mm.p64.r1/profile.cubex", 0)])
def test_a_closed_input_is_skipped(store, cli, forbid, name, mode):
    forbid(write_runs(Path("runs"), scales=[64]) / name, mode=mode)
    for path, codes in (("runs", [3]), ("runs/mm.p64.r1/profile.cubex", [2, 3])):
        done = cli("run", "runs/mm.p2.r1", path, code=None)
        assert (done.code in codes, "mm.p64.r1" in done.err, "permissions" in done.err) == (True, True, True)
    assert ep.status().contents.runs == 5


def test_a_closed_night_is_read_once_it_opens(cli, forbid):
    for day in (1, 2, 3):
        write_runs(f"runs/2026-03-0{day}", factor=day)
    forbid("runs/2026-03-02")
    command = ["ingest", "runs", "--pattern", "{night:label}/mm.p{p}.r{rep}"]
    assert "permissions" in cli(*command, code=3).err
    Path("runs/2026-03-02").chmod(0o700)
    cli(*command)
    assert [part.inputs for part in ep.status().parts] == [5, 5, 5]
