"""Kill `run` at random moments, and check the store and the rerun: `python -m tests.kill_stress --kills 100`.

Half of the trials start without a store. The others start from one in which some runs are missing and one is outdated.
The same is then done to a study of three nights.
"""

import argparse
import logging
import multiprocessing
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from importlib.metadata import entry_points
from pathlib import Path

import numpy as np
import pandas as pd

import extrap_pipeline as ep
from extrap_pipeline.cli import main
from sample_profiles.cube_writer import write_run

CALLPATHS = 1500

# Commands start from a process that has the imports, since a kill during those tests nothing.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    [
        *("pandas", "scipy.special", "pyarrow.acero", __name__),
        *(entry.module for entry in entry_points(group="extrap_pipeline.readers")),
        *(f"extrap_pipeline.{name}" for name in ("cli", "commands.run", "ingest.routing", "program.storing")),
        "extrap_pipeline.analysis.ranking",
    ]
)


def write_experiment(folder, scales, seed):
    rng = np.random.default_rng(seed)
    for p in scales:
        for repetition in (1, 2):
            times = {f"main->f{k}": (1 + p ** (k % 3)) * rng.normal(1, 0.02) for k in range(CALLPATHS)}
            write_run(folder / f"app.p{p}.r{repetition}", times, processes=2, visits=dict.fromkeys(times, p))


def _command(arguments, output):
    os.setsid()
    for descriptor in 1, 2:
        os.dup2(output.fileno(), descriptor)
    sys.stdout, sys.stderr = os.fdopen(1, "w", closefd=False), os.fdopen(2, "w", closefd=False)
    print(flush=True)
    main(arguments)


class Running:
    """`run` in a process group of its own."""

    def __init__(self, runs, store, jobs, pattern):
        arguments = ["run", str(runs), "--store", str(store), "--jobs", str(jobs)]
        arguments += ["--pattern", pattern] if pattern else []
        reading, writing = PROCESSES.Pipe(duplex=False)
        self.process = PROCESSES.Process(target=_command, args=(arguments, writing))
        with reading, writing:
            self.process.start()
            self.output = os.fdopen(os.dup(reading.fileno()))
        self.output.readline()

    def finish(self):
        """Wait for it and its workers, and give its exit status."""
        with self.output:
            assert "Traceback" not in (said := self.output.read()), said
        self.process.join()
        return self.process.exitcode


def stores_in(folder):
    """The store itself, or the parts of a study."""
    return sorted(marker.parent for marker in folder.glob("night=*/extrap-store.json")) or [folder]


def contents(folder):
    frames = []
    for store in stores_in(folder):
        runs = pd.read_parquet(store / "runs.parquet")[["param_p", "repetition", "source", "date"]]
        frames += [ep.measurements(store=store), pd.read_parquet(store / "models"), runs]
    return frames


def check_interrupted(folder, stores):
    """The store or study opens, and each run and the models are whole. Returns how far the command had come."""
    if not (folder / "extrap-store.json").exists():
        return "no store"
    assert ep.status(store=folder, verify=True).damage == []
    stages = [_stage_of(store) for store in stores_in(folder) if (store / "measurements").exists()]
    return next((stage for stage in stages if stage != "finished"), "finished" if len(stages) == stores else "reading")


def _stage_of(store):
    state = ep.status(store=store)
    assert len(pd.read_parquet(store / "measurements")) == state.contents.runs * 2 * (CALLPATHS + 1)
    assert len(pd.read_parquet(store / "models")) == (2 * (CALLPATHS + 1) if state.models else 0)
    if state.contents.runs < 10:
        return "reading"
    return "finished" if state.models and state.models["current"] else "fitting"


def prepare(runs, older, seed, pattern):
    """Write the runs, and an older state of the store. In a study, one night is done, one half done and one new."""
    done, half, new = [runs / f"2026-03-0{day}" for day in (1, 2, 3)] if pattern else [None, runs, None]
    write_experiment(half, (2, 4, 8), seed)
    if done:
        write_experiment(done, (2, 4, 8, 16, 32), seed + 2)
    ep.run(runs, store=older, pattern=pattern, jobs=1)
    write_experiment(half, (8, 16, 32), seed + 1)
    if new:
        write_experiment(new, (2, 4, 8, 16, 32), seed + 3)


def stress(work, kills, seed, study=False):
    """Run the trials, and count the stages in which the kills fell."""
    runs, older, store, rng = work / "runs", work / "older", work / "store", random.Random(seed)
    pattern = "{night:label}/app.p{p}.r{rep}" if study else None
    prepare(runs, older, seed, pattern)
    undisturbed, began = Running(runs, work / "undisturbed", 2, pattern), time.monotonic()
    assert undisturbed.finish() == 0
    duration, expected, stages = time.monotonic() - began, contents(work / "undisturbed"), Counter()
    while (trial := stages.total()) < kills:
        shutil.rmtree(store, ignore_errors=True)
        if trial % 2:
            shutil.copytree(older, store)
        victim = Running(runs, store, rng.choice([1, 2]), pattern)
        time.sleep(rng.uniform(0, duration))
        kill, number = rng.choice([os.kill, os.killpg]), rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM])
        with suppress(ProcessLookupError):
            if victim.process.is_alive():
                kill(victim.process.pid, number)
        if victim.finish() == 0:  # it was done before the signal came
            continue
        stages[check_interrupted(store, 3 if study else 1)] += 1
        ep.run(runs, store=store, pattern=pattern, jobs=1)
        for found, wanted in zip(contents(store), expected, strict=True):
            pd.testing.assert_frame_equal(found, wanted, check_exact=True)
        assert not [path for path in store.rglob("*") if path.suffix in (".partial", ".staged") or "@" in path.name]
    return stages


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    logging.disable(logging.WARNING)  # about the runs that are missing or replaced on purpose
    for kind in ("store", "study"):
        with tempfile.TemporaryDirectory() as folder:
            stages = stress(Path(folder), options.kills, options.seed, kind == "study")
            print(f"Every rerun gave the undisturbed {kind}. Stages:", dict(stages))
