"""Wait states, the next run, and the next measurement's filter."""

import fnmatch
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import extrap_pipeline as ep
from extrap_pipeline.analysis.scorep_filter import pattern
from sample_profiles.cube_writer import write_run
from tests.experiments import write_series

SCALES = (16, 32, 64, 128, 256)


def test_time_that_outgrows_its_work_is_a_wait_state(cli):
    times = {"waits->MPI_Recv": lambda p: 0.1 * p**0.5, "works->MPI_Recv": lambda p: 0.1 * p**0.5}
    write_series("runs.jsonl", times, SCALES, 3, 0.03)
    write_series("runs.jsonl", dict.fromkeys(times, lambda p: 100), SCALES, 3, metric="visits")
    sizes = {"waits->MPI_Recv": lambda p: 4096, "works->MPI_Recv": lambda p: 4096 * p**0.5}
    cli("run", write_series("runs.jsonl", sizes, SCALES, 3, metric="bytes_received"))
    rows = cli("requirements", "--format", "json").rows
    assert {row["callpath"]: row["wait_state"] for row in rows} == {"waits->MPI_Recv": True, "works->MPI_Recv": False}


def test_a_wait_state_communicates_or_synchronises_and_matters(cli):
    def root(p):
        return p**0.5

    expected = {
        "MPI_Recv": (root, "wait state"),
        "!$omp implicit barrier @solve.c:12": (root, "wait state"),
        "MPI_Barrier": (root, "wait state"),
        "MPI_Allreduce": (lambda p: np.log2(p), "explained by work"),
        "MPI_Waitall": (lambda p: 1e-4 * root(p), "outgrows work"),
        "MPI_Init": (root, "outgrows work"),
        "block_solver(Comm&, SendBuffer*)": (root, "outgrows work"),
    }
    write_series("runs.jsonl", {name: time for name, (time, _) in expected.items()}, SCALES, 3, 0.01)
    cli("run", write_series("runs.jsonl", dict.fromkeys(expected, lambda p: 100), SCALES, 3, metric="visits"))
    rows = cli("requirements", "--format", "json").rows
    assert {row["callpath"]: row["finding"] for row in rows} == {name: found for name, (_, found) in expected.items()}
    assert [row["wait_state"] for row in rows] == [True] * 3 + [False] * 4


@pytest.mark.parametrize("counts_bytes", [False, True])
def test_a_wait_state_is_found_in_any_parameter(cli, counts_bytes):
    points = [{"p": p, "n": n} for p in SCALES for n in (10, 20, 30, 40, 50)]
    times = dict.fromkeys(("MPI_Allreduce", "waits->MPI_Recv", "works->MPI_Recv", "solve"), lambda p, n: n**2)
    write_series("runs.jsonl", times, points, 2, 0.01)
    if counts_bytes:
        sizes = {"waits->MPI_Recv": lambda p, n: 8, "works->MPI_Recv": lambda p, n: 8 * n**2}
        write_series("runs.jsonl", sizes, points, 2, metric="bytes_received")
    cli("run", write_series("runs.jsonl", dict.fromkeys(times, lambda p, n: 5 * n), points, 2, metric="visits"))
    rows = cli("requirements", "--format", "json").rows
    waiting = {row["callpath"]: (row["along"], row["growth"], row["work_growth"]) for row in rows if row["wait_state"]}
    assert waiting == dict.fromkeys(["MPI_Allreduce", *["waits->MPI_Recv"] * counts_bytes], ("n", "n^2", "n"))
    assert {(row["along"], row["finding"]) for row in rows if not row["wait_state"]} == {("p", "no growth")}
    assert "in n, time grows like n^2; visits like n" in cli("requirements").out
    assert not any(row["wait_state"] for row in cli("requirements", "--along", "p", "--format", "json").rows)


def test_imbalance_is_given_on_one_line_of_runs(cli):
    for p in SCALES:
        for n in 1, 2, 3:
            lead = p * n / 1000  # of the slowest of two ranks over their mean of 1
            write_run(Path("runs", f"app.p{p}.n{n}.r1"), {"main": [1 - lead, 1 + lead]}, processes=2)
    cli("run", "runs", "--jobs", 1)
    [row] = cli("requirements", "--format", "json").rows
    assert row["imbalance_grows"]
    assert [row["imbalance_smallest"], row["imbalance"]] == pytest.approx([1.048, 1.768])


def test_without_work_it_cannot_tell(cli):
    cli("run", write_series("runs.jsonl", {"MPI_Recv": lambda p: p}))
    done = cli("requirements", "--format", "json")
    assert [(row["wait_state"], row["finding"]) for row in done.rows] == [(False, "cannot tell")]
    assert "Cannot tell" in done.err


def test_the_story_of_the_samples(cli, samples):
    cli("run", samples / "scorep")
    rows = {row["callpath"].rpartition("->")[2]: row for row in cli("requirements", "--format", "json").rows}
    assert rows["MPI_Recv"]["wait_state"]
    assert not rows["MPI_Allgather"]["wait_state"]
    assert [name for name, row in rows.items() if row["imbalance_grows"]] == ["deposit_charge"]
    actions = {row["region"]: row["action"] for row in cli("filter", "--out", "f", "--format", "json").rows}
    assert actions["interpolate"] == "exclude"
    assert actions["push_particles"] == "refine"
    lines = [line.strip() for line in Path("f").read_text().splitlines() if not line.startswith("#")]
    excluded = [f"EXCLUDE {name}" for name, action in actions.items() if action == "exclude"]
    assert lines == ["SCOREP_REGION_NAMES_BEGIN", *excluded, "SCOREP_REGION_NAMES_END"]
    assert not [line for line in lines if re.search("MPI_|rebalance|time_step|owner", line)]
    assert "interpolate" not in cli("filter", "--keep", "interpolate").out


@pytest.mark.parametrize("name", ["int f(char*, a[2])", "operator#", "INCLUDE", "a?b"])
def test_a_filter_pattern_is_one_word_that_fits_its_name_alone(name):
    written = pattern(name)
    assert not re.search(r"(?<!\\)[ #]|^INCLUDE$", written)
    as_python = re.sub(r"\\(.)", r"[\1]", written)  # Python's fnmatch has no backslash
    assert fnmatch.fnmatchcase(name, as_python)
    assert not fnmatch.fnmatchcase(re.sub(r"[*?#D]", "x", name), as_python)


def test_advice_names_the_noisy_point_and_keeps_to_a_budget(cli):
    write_series("runs.jsonl", {"f": lambda p: 100 + p}, SCALES[:-1], 4, 0.005)
    cli("run", write_series("runs.jsonl", {"f": lambda p: 100 + p}, SCALES[-1:], 4, 0.2, seed=1))
    rows = cli("advise", "--budget", 20, "--format", "json").rows
    assert max(rows, key=lambda row: row["more_repetitions"])["param_p"] == 256
    assert rows[0]["cost"] <= 20
    cost = {row["param_p"]: row["cost"] for row in rows}
    assert cost[64] == pytest.approx(64 * 164 / 3600, rel=0.05)


@pytest.mark.parametrize("name", ["threads", "num_threads", "OMP_NUM_THREADS"])
def test_the_cost_of_a_run_counts_its_threads_under_any_usual_name(tmp_path, name):
    runs = pd.DataFrame({"callpath": "f", "p": SCALES, f"param_{name}": 8, "time": 3600.0})
    ep.run(runs, store=tmp_path / "store", jobs=1)
    advice = ep.advise(store=tmp_path / "store")
    assert list(advice.cost) == pytest.approx(list(8 * advice.param_p))


@pytest.mark.parametrize(
    ("name", "processes", "threads"),
    [("p", lambda p: p, lambda p: 4 if p < 8 else 2), ("nodes", lambda nodes: 3 * nodes, lambda nodes: 2)],
    ids=["threads change", "nodes"],
)
def test_advise_and_speedup_count_the_cores_that_the_profiles_state(cli, name, processes, threads):
    counts = [2, 4, 8, 16, 32]
    for count in counts:
        locations = {"processes": processes(count), "threads": threads(count)}
        write_run(Path("runs", f"app.{name}{count}"), {"main": 3600}, **locations)
    cli("run", "runs", "--jobs", 1)
    expected = {count: processes(count) * threads(count) for count in [*counts, 64]}  # each run takes an hour
    costs = ep.advise().set_index(f"param_{name}")["cost"]
    hours = ep.speedup(scaling="weak").set_index("processes")["core_hours"]
    assert costs[list(expected)].to_dict() == pytest.approx(expected)
    assert hours[list(expected)].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize("has_ranks", [False, True])
def test_the_cost_of_a_run_grows_with_its_nodes(tmp_path, has_ranks):
    runs = pd.DataFrame([("f", n, rank, 3600.0) for n in SCALES for rank in range(n)])
    runs.columns = ["callpath", "nodes", "rank", "time"]
    ep.run(runs if has_ranks else runs.drop(columns="rank"), store=tmp_path / "store", jobs=1)
    advice = ep.advise(store=tmp_path / "store")
    assert list(advice.cost) == pytest.approx(list(advice.param_nodes))


class Study:
    """Eight call paths whose runs have 5% noise and cost their core hours."""

    TARGET = 4096

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.powers, self.shares = rng.choice([0.25, 0.5, 0.75, 1, 1.5], 8), rng.uniform(0.2, 2, 8)
        self.rng, self.rows = rng, []
        for p in SCALES * 2:
            self.measure(p)

    def truth(self, p):
        return 10 * (1 + self.shares * (p / SCALES[-1]) ** self.powers)

    def cost(self, p):
        return p * self.truth(p).sum() / 3600

    def measure(self, p):
        self.rows += [(f"f{k}", p, value) for k, value in enumerate(self.truth(p) * self.rng.normal(1, 0.05, 8))]

    def model(self, store):
        ep.run(pd.DataFrame(self.rows, columns=["callpath", "p", "time"]), store=store)
        return store

    def error(self, store):
        predicted = ep.predict({"p": self.TARGET}, store=self.model(store)).sort_values("callpath").prediction
        return np.abs(np.log2(predicted / self.truth(self.TARGET))).mean()


def test_following_advice_beats_random_runs_of_the_same_cost(tmp_path):
    errors = []
    for seed in range(12):
        advised, blind = Study(seed), Study(seed)
        spent = 0
        for step in range(2):
            advice = ep.advise({"p": Study.TARGET}, store=advised.model(tmp_path / f"{seed}-{step}"))
            advised.measure(advice.param_p[0])
            spent += advised.cost(advice.param_p[0])
        while choices := [p for p in advice.param_p if blind.cost(p) <= spent]:
            blind.measure(p := blind.rng.choice(choices))
            spent -= blind.cost(p)
        errors.append((advised.error(tmp_path / f"{seed}-advised"), blind.error(tmp_path / f"{seed}-blind")))
    advised, blind = np.mean(errors, axis=0)
    assert advised < 0.9 * blind


@pytest.mark.corpus
def test_each_command_on_real_profiles(cli, corpus):
    cli("run", corpus / "cube" / "series" / "lulesh")
    waiting = [row["callpath"] for row in cli("requirements", "--format", "json").rows if row["wait_state"]]
    assert waiting[0].endswith("MPI_Allreduce")
    assert cli("advise", "--format", "json").rows[0]["param_p"] > 343
    assert "int main(int, char**)" in cli("filter").out
    cli("check", "--init")
    cli("check", "--expect", "*MPI_Allreduce=O(1)", code=1)
    assert "Nothing changed" in cli("diff", "extrap-store", "extrap-store").out
