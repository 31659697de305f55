"""Runs at one point that are no repetitions stop the reading, and each option in the message settles it."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import extrap_pipeline as ep
from sample_profiles.cube_writer import write_run
from tests.experiments import SCALES, write_runs


def options(message):
    return [shlex.split(text) for text in re.findall(r"^(?:If|To) [^:]*: (--.*)$", message, re.MULTILINE)]


def ingested(cli, *arguments):
    """The numbers of runs and points in the store."""
    found = re.search(r"(\d+) runs at (\d+) points", cli("ingest", *arguments, "--jobs", 1).out)
    return {"runs": int(found[1]), "points": int(found[2])}


def write_table(file, factors, scales=SCALES):
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame({"p": scales, "time": 3.0 * np.array(scales) * factors}).to_csv(file, index=False)


def test_other_thread_counts(cli):
    for p in SCALES[:3]:
        for repetition, threads in enumerate((2, 4), 1):
            write_run(f"runs/mm.p{p}.r{repetition}", {"main": 1}, processes=p, threads=threads)
    message = cli("ingest", "runs", code=2).err
    assert "thread counts (2, 4)" in message
    assert not Path("extrap-store").exists()
    results = [ingested(cli, "runs", "--store", f"s{k}", *option) for k, option in enumerate(options(message))]
    assert [(row["runs"], row["points"]) for row in results] == [(6, 6), (3, 3), (6, 3)]


@pytest.mark.parametrize("folders", [("2026-03-01", "2026-03-02"), ("run1", "run2")])
@pytest.mark.parametrize("kind", ["profiles", "tables"])
def test_folders_that_differ_alike(cli, folders, kind):
    for folder, factor in zip(folders, (1, 1.4), strict=True):
        if kind == "profiles":
            write_runs(f"runs/{folder}", "mm.p{p}", factor=factor)
        else:
            write_table(f"runs/{folder}/times.csv", factor)
    message = cli("ingest", "runs", code=2).err
    assert f"larger in {folders[1]} at every point" in message
    apart, pool = options(message)
    assert ingested(cli, "runs", *apart, "--store", "study")["runs"] == 5
    assert len(list(Path("study").glob("*=*"))) == 2
    assert ingested(cli, "runs", *pool)["runs"] == 10
    assert "groups by folder" in "".join(ep.status().warnings)


def test_an_ingest_that_differs_alike_from_those_before_leaves_the_store_as_it_was(cli):
    for repetition in (1, 2):
        ep.ingest(write_runs("runs", f"mm.p{{p}}.r{repetition}", factor=1 + repetition / 100), jobs=1)
    write_runs("runs", "mm.p{p}.r3", factor=0.7)
    message = cli("ingest", "runs", code=2).err
    assert "groups by time of ingest" in message
    assert ep.status().contents.runs == 10
    apart, pool = options(message)
    assert ingested(cli, *Path("runs").glob("*.r3"), *apart)["runs"] == 5
    assert ingested(cli, "runs", *pool)["runs"] == 15


def test_tables_that_the_user_names_may_differ_too(cli):
    write_table("cpu.csv", 2)
    write_table("gpu.csv", 1)
    message = cli("ingest", "cpu.csv", "gpu.csv", code=2).err
    results = [ingested(cli, "cpu.csv", "gpu.csv", "--store", f"s{k}", *one) for k, one in enumerate(options(message))]
    assert [row["runs"] for row in results] == [5, 10]


def test_a_setting_among_the_values_of_tables_with_one_row(cli):
    Path("runs").mkdir()
    for number, (p, density) in enumerate((p, density) for p in SCALES for density in (15, 55)):
        Path(f"runs/result{number + 1}.csv").write_text(f"p,time,density\n{p},{density / p + 0.5},{density}\n")
    keep, _ = options(cli("ingest", "runs", code=2).err)[-2:]
    assert keep == ["--where", "density=15"]
    assert ingested(cli, "runs", "--param", "density=@density")["points"] == 10


def test_noise_and_a_difference_at_some_points_do_not_stop(cli):
    rng = np.random.default_rng(0)
    for day in range(1, 9):
        write_table(f"noisy/2026-03-0{day}/times.csv", rng.lognormal(0, 0.2, 5))
    write_table("partly/2026-03-01/times.csv", 1)
    write_table("partly/2026-03-02/times.csv", [2, 2, 1, 2, 2])
    assert [ingested(cli, name, "--store", f"{name}-store")["runs"] for name in ("noisy", "partly")] == [40, 10]


def test_a_numbered_repetition_that_is_always_slower_gets_a_warning(cli):
    for repetition, factor in enumerate((2, 1, 1.01), 1):
        write_runs("runs", f"mm.p{{p}}.r{repetition}", factor=factor)
    assert re.search("larger in .*r1.* They are pooled", cli("ingest", "runs").err)
