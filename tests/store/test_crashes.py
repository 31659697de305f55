"""After a crash the store opens, and the same command finishes the job."""

import errno
import itertools
import resource
import shutil
from contextlib import suppress

import pyarrow.parquet as pq
import pytest

import extrap_pipeline as ep
from tests.experiments import write_runs
from tests.kill_stress import stress
from tests.store.failures import Killed, failing_from

FULL_DISK = OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(("study", "kills"), [(False, 4), (True, 2)])
def test_kills_at_random_moments(tmp_path, monkeypatch, study, kills):
    monkeypatch.setattr("tests.kill_stress.CALLPATHS", 20)
    assert stress(tmp_path, kills, seed=1, study=study).total() == kills


@pytest.mark.parametrize(
    ("call", "failure"), [("replace", Killed()), ("replace", FULL_DISK), ("fsync", FULL_DISK)], ids=repr
)
def test_a_failure_at_each_step_of_writing(tmp_path, call, failure):
    """One run is replaced, and one is new."""
    runs, store = tmp_path / "runs", tmp_path / "store"
    ep.run(write_runs(runs, scales=(2,), factor=2), store=tmp_path / "older")
    write_runs(runs, scales=(2, 4))
    ep.run(runs, store=tmp_path / "expected")
    expected = stored_tables(tmp_path / "expected")
    for step in itertools.count():
        shutil.rmtree(store, ignore_errors=True)
        shutil.copytree(tmp_path / "older", store)
        with failing_from(step, call, failure), suppress(Killed, ep.StoreError):
            ep.run(runs, store=store)
            break
        state = ep.status(store=store, verify=True)
        assert (state.damage, state.contents.runs >= 1) == ([], True)
        ep.run(runs, store=store)
        assert stored_tables(store) == expected
    assert step > 5


def stored_tables(store):
    """As text, in which NaN equals NaN."""
    return [repr(pq.read_table(store / folder).to_pylist()) for folder in ("measurements", "models")]


@pytest.mark.parametrize("is_new", [False, True])
def test_a_crash_at_each_step_of_writing_a_study(tmp_path, is_new):
    """A new study gets its first night. In an older one, the first night is replaced and a second is added."""
    nights = (1,) if is_new else (1, 2)
    runs, study = tmp_path / "runs", tmp_path / "study"
    options = {"pattern": "{night:label}/mm.p{p}.r{rep}", "jobs": 1}
    write_runs(runs / "1", scales=(2, 4), factor=5)
    ep.run(runs, store=tmp_path / "older", **options)
    for night in nights:
        write_runs(runs / str(night), scales=(2, 4), factor=night)
    for step in itertools.count():
        shutil.rmtree(study, ignore_errors=True)
        if not is_new:
            shutil.copytree(tmp_path / "older", study)
        with failing_from(step, "replace", Killed()), suppress(Killed):
            ep.run(runs, store=study, **options)
            break
        assert (is_new and step == 0) or ep.status(store=study, verify=True).damage == []
        ep.run(runs, store=study, **options)
        for night in nights:
            rows = pq.read_table(study / f"night={night}" / "measurements", columns=["callpath", "value"]).to_pylist()
            assert [row["value"] for row in rows if row["callpath"] == "main->solve"] == [6 * night, 12 * night]
            assert ep.status(store=study / f"night={night}").models["current"]
    assert step > 7 * len(nights)


def test_a_real_write_error_names_the_remedy(tmp_path):
    """Python ignores the signal for a file past its limit, so the write fails."""
    store, limits = tmp_path / "store", resource.getrlimit(resource.RLIMIT_FSIZE)
    ep.run(write_runs(tmp_path / "runs", scales=(2, 4)), store=store)
    runs = write_runs(tmp_path / "runs")
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(ep.StoreError, match="free space or quota"):
            ep.run(runs, store=store, jobs=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert ep.status(store=store, verify=True).contents.runs == 2
    assert ep.run(runs, store=store).ingest.added == 3
