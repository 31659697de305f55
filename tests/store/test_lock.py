"""One writer at a time, and no lock that needs a person."""

import os
import subprocess
import sys
import time

import pytest

import extrap_pipeline as ep
from extrap_pipeline.store import Store, lock
from tests.experiments import write_runs
from tests.kill_stress import Running

HOLD = """
import sys
from extrap_pipeline.store import Store
with Store.changing(sys.argv[1]):
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "WAIT_SECONDS", 0.1)
    ep.run(write_runs(tmp_path / "runs"), store=tmp_path / "store")
    return tmp_path / "store"


def test_a_live_writer_is_waited_for_and_a_killed_one_is_not(store):
    with subprocess.Popen([sys.executable, "-c", HOLD, store], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(ep.StoreError, match=f"process {holder.pid} .* Wait"):
            ep.model(store=store)
        assert len(ep.rank(store=store)) == 2
        holder.kill()
    assert ep.model(store=store, measure="mean").refitted


def test_a_writer_on_another_host_counts_until_it_falls_silent(store):
    foreign = store / ".locks" / "login2@1@4242@7@abcd"
    foreign.touch()
    with pytest.raises(ep.StoreError, match="login2"):
        ep.model(store=store)
    os.utime(foreign, (time.time() - lock.SILENCE_SECONDS - 1,) * 2)
    assert ep.model(store=store, measure="mean").refitted


def test_a_writer_that_was_taken_for_dead_does_not_commit(store):
    with Store.changing(store) as writer:
        next((store / ".locks").iterdir()).unlink()
        with pytest.raises(ep.StoreError, match="took over"):
            writer.commit({}, list(writer.sources), writer.catalog)
    assert ep.status(store=store).contents.runs == 5


def test_commands_that_start_together_lose_nothing(tmp_path):
    folders = [write_runs(tmp_path / name, factor=1 + k / 1000) for k, name in enumerate("abc")]
    started = [Running(folder, tmp_path / "store", jobs=1, pattern=None) for folder in folders]
    outcomes = [(command.output.read(), command.finish()) for command in started]
    assert all(code == 0 or "Wait for it" in said for said, code in outcomes), outcomes
    state = ep.status(store=tmp_path / "store", verify=True)
    assert (state.contents.runs, state.damage) == (5 * sum(code == 0 for _, code in outcomes), [])
