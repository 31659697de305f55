"""After a crash the store opens, and the same command finishes the job."""

import errno
import itertools
import os
import shutil
import subprocess
import sys
from contextlib import suppress

import pandas as pd
import pytest

import extrap_pipeline as ep
from tests.experiments import write_runs
from tests.kill_stress import stress


def test_kills_at_random_moments(tmp_path, monkeypatch):
    monkeypatch.setattr("tests.kill_stress.CALLPATHS", 50)
    assert stress(tmp_path, kills=6, seed=1).total() == 6


def test_kills_in_a_study(tmp_path, monkeypatch):
    monkeypatch.setattr("tests.kill_stress.CALLPATHS", 50)
    assert stress(tmp_path, kills=2, seed=1, study=True).total() == 2


class Killed(BaseException):
    pass


@pytest.mark.parametrize("failure", [Killed(), OSError(errno.ENOSPC, "No space left on device")])
@pytest.mark.parametrize("call", ["fsync", "replace"])
def test_a_failure_at_each_step_of_writing(tmp_path, monkeypatch, failure, call):
    runs, store, real = tmp_path / "runs", tmp_path / "store", getattr(os, call)
    ep.run(write_runs(runs, scales=(2, 4, 8), factor=2), store=tmp_path / "older")
    ep.run(write_runs(runs), store=tmp_path / "expected")
    for step in itertools.count():
        shutil.rmtree(store, ignore_errors=True)
        shutil.copytree(tmp_path / "older", store)
        calls = itertools.count()

        def failing(*arguments, calls=calls, step=step):
            if next(calls) >= step:
                raise failure
            return real(*arguments)

        with monkeypatch.context() as patch:
            patch.setattr(os, call, failing)
            try:
                ep.run(runs, store=store)
                break
            except (Killed, ep.StoreError):
                pass
        assert ep.status(store=store, verify=True).damage == []
        assert ep.status(store=store).contents.runs >= 3
        ep.run(runs, store=store)
        for query in (ep.measurements, ep.show):
            pd.testing.assert_frame_equal(query(store=store), query(store=tmp_path / "expected"))
    assert step > 5


@pytest.mark.parametrize("is_new", [False, True])
def test_a_crash_at_each_step_of_writing_a_study(tmp_path, monkeypatch, is_new):
    runs, study, real = tmp_path / "runs", tmp_path / "study", os.replace
    options = {"pattern": "{night:label}/mm.p{p}.r{rep}", "jobs": 1}
    write_runs(runs / "1", scales=(2, 4), factor=5)
    ep.run(runs, store=tmp_path / "older", **options)
    for night in (1, 2):
        write_runs(runs / str(night), scales=(2, 4), factor=night)
    for step in itertools.count():
        shutil.rmtree(study, ignore_errors=True)
        if not is_new:
            shutil.copytree(tmp_path / "older", study)
        calls = itertools.count()

        def failing(*arguments, calls=calls, step=step):
            if next(calls) >= step:
                raise Killed
            return real(*arguments)

        with monkeypatch.context() as patch, suppress(Killed):
            patch.setattr(os, "replace", failing)
            ep.run(runs, store=study, **options)
            break
        assert (is_new and step == 0) or ep.status(store=study, verify=True).damage == []
        ep.run(runs, store=study, **options)
        for night in (1, 2):
            rows = ep.measurements(store=study, label={"night": night}, callpath="solve")
            assert rows["value"].tolist() == [6 * night, 12 * night]
            assert ep.status(store=study, label={"night": night}).models["current"]
    assert step > 15


def test_a_real_write_error_names_the_remedy(tmp_path):
    limited = (
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)); import extrap_pipeline.__main__"
    )
    store = tmp_path / "store"
    ep.run(write_runs(tmp_path / "runs", scales=(2, 4)), store=store)
    command = [sys.executable, "-B", "-c", limited, "run", write_runs(tmp_path / "runs"), "--store", store]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, "Traceback" in done.stderr, "free space or quota" in done.stderr) == (2, False, True)
    assert ep.status(store=store, verify=True).contents.runs == 2
    assert ep.run(tmp_path / "runs", store=store).ingest.added == 3
