"""Kill `run` at random moments, and check the store and the rerun: `python -m tests.kill_stress --kills 100`.

Half of the trials start without a store. The others start from one in which some runs are missing and one is outdated.
"""

import argparse
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

import extrap_pipeline as ep
from sample_profiles.cube_writer import write_run

CALLPATHS = 1500

# The moment is counted from the end of the imports, since a kill before that tests nothing.
COMMAND = """
import sys, extrap_pipeline.fitting, extrap_pipeline.ingest.update, extrap_readers.cube
from extrap_pipeline.cli import main
print(flush=True)
main(sys.argv[1:])
"""


def write_experiment(folder, scales, seed):
    rng = np.random.default_rng(seed)
    for p in scales:
        for repetition in (1, 2):
            times = {f"main->f{k}": (1 + p ** (k % 3)) * rng.normal(1, 0.02) for k in range(CALLPATHS)}
            write_run(folder / f"app.p{p}.r{repetition}", times, processes=2, visits=dict.fromkeys(times, p))


def start(runs, store, jobs):
    arguments = [sys.executable, "-c", COMMAND, "run", runs, "--store", store, "--jobs", str(jobs)]
    process = subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True)
    process.stdout.readline()
    return process


def contents(store):
    return ep.measurements(store=store), pd.read_parquet(store / "models")


def check_interrupted(store):
    """The store opens, and each run and the models are whole. Returns how far the command had come."""
    if not store.exists():
        return "no store"
    state = ep.status(store=store, verify=True)
    assert state.damage == []
    assert len(pd.read_parquet(store / "measurements")) == state.contents.runs * 2 * (CALLPATHS + 1)
    assert len(pd.read_parquet(store / "models")) == (2 * (CALLPATHS + 1) if state.models else 0)
    if state.models and state.models["current"]:
        return "finished" if state.contents.runs == 10 else "reading"
    return "fitting" if state.contents.runs == 10 else "reading"


def stress(work, kills, seed):
    """Run the trials, and count the stages in which the kills fell."""
    runs, older, store, rng = work / "runs", work / "older", work / "store", random.Random(seed)
    write_experiment(runs, (2, 4, 8), seed)
    ep.run(runs, store=older)
    write_experiment(runs, (8, 16, 32), seed + 1)
    undisturbed, began = start(runs, work / "undisturbed", 2), time.monotonic()
    assert undisturbed.communicate() and undisturbed.returncode == 0  # noqa: PT018
    duration, expected, stages = time.monotonic() - began, contents(work / "undisturbed"), Counter()
    while (trial := stages.total()) < kills:
        shutil.rmtree(store, ignore_errors=True)
        if trial % 2:
            shutil.copytree(older, store)
        process = start(runs, store, rng.choice([1, 2]))
        time.sleep(rng.uniform(0, duration))
        rng.choice([os.kill, os.killpg])(process.pid, rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM]))
        assert b"Traceback" not in process.communicate()[1]
        if process.returncode == 0:  # it was done before the signal came
            continue
        stages[check_interrupted(store)] += 1
        ep.run(runs, store=store)
        for found, wanted in zip(contents(store), expected, strict=True):
            pd.testing.assert_frame_equal(found, wanted, check_exact=True)
        assert not [path for path in store.rglob("*") if path.suffix in (".partial", ".staged") or "@" in path.name]
    return stages


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print(
            "Every rerun gave the undisturbed result. Stages:", dict(stress(Path(folder), options.kills, options.seed))
        )
