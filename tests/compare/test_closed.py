"""The gate never passes a night that it could not judge."""

import json
import os
import shutil
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import extrap_pipeline as ep
from benchmarks.generators import make_night
from tests.compare.nights import BASE, P, changed, worse_in

OUTPUTS = ("--junit", "out.xml", "--markdown", "out.md")
SLOW = changed(solve=1.3)


@pytest.fixture
def night(cli, nights):
    """Runs the next night from the command line. Gives what it printed, and the names of its failed JUnit cases."""

    def run(frame=None, *options, code=0):
        nights.night += 1
        file = f"runs{nights.night}.csv"
        (nights.frame() if frame is None else frame).to_csv(file, index=False)
        gate = ("--store", nights.store, "--label", f"night={nights.night}", "--compare", "night", "--jobs", 1)
        done = cli("run", file, *gate, *OUTPUTS, *options, code=code)
        cases = ElementTree.parse("out.xml")
        assert bool(cases.findall(".//error")) == ("cannot be judged" in Path("out.md").read_text()) == (code == 2)
        assert ("is the first" in done.out) == (nights.night == 1)
        assert code != 2 or "No regression" not in done.out + Path("out.md").read_text()
        return done.out + done.err, [case.get("name") for case in cases.findall(".//testcase[failure]")]

    return run


def test_a_night_without_the_time(night, nights):
    night(nights.frame().assign(bytes_sent=100))
    for _ in range(2):
        text, failed = night(nights.frame().assign(bytes_sent=200).drop(columns="time"), code=2)
        assert "lacks the metric time" in text
        assert set(failed) == set(BASE)
    with pytest.raises(ep.UsageError, match="lacks the metric time"):
        ep.diff(nights.store / "night=1", nights.store / "night=2")
    night(nights.frame().assign(bytes_sent=100))


def test_a_night_whose_times_are_all_zero(nights):
    nights.run()
    for _ in range(2):
        with pytest.raises(ep.UsageError, match="lacks the metric time"):
            nights.run(dict.fromkeys(BASE, 0))


def test_a_night_without_its_largest_scale(night, nights):
    night()
    text, failed = night(nights.frame(SLOW, slice(4)), code=2)
    assert ("p=128" in text, failed) == (True, ["main->solve"])
    assert night(nights.frame(BASE, slice(4)), code=2)[1] == []
    night()
    night(nights.frame(BASE, slice(4)), "--accept")
    night(nights.frame(BASE, slice(4)))


def test_a_night_without_its_smallest_scale_is_judged(nights):
    assert nights.worse(BASE, nights.frame(BASE, slice(1, 5)), SLOW) == [[], [], ["main->solve"]]


def test_a_night_without_the_largest_run_does_not_clear_a_regression_there(nights):
    steep = changed(solve=np.array([1, 1, 1, 1, 2]))
    nights.worse(BASE, BASE, steep)
    with pytest.raises(ep.UsageError, match=r"p=128.*worse: main->solve"):
        nights.run(nights.frame(steep, slice(4)))
    assert nights.run(steep) == {"main->solve": ("worse", 3)}


def suite(nights, **benchmarks):
    """A file of Google Benchmark."""
    rows = [
        {"name": f"{row.callpath}/{row.p:.0f}", "run_type": "iteration", "repetition_index": row.repetition}
        | {"iterations": 100, "real_time": row.time, "cpu_time": row.time, "time_unit": "ms"}
        for row in nights.frame(benchmarks).itertuples()
    ]
    file = nights.store.with_name(f"suite{nights.night}.json")
    file.write_text(json.dumps({"context": {"num_cpus": 4, "library_build_type": "release"}, "benchmarks": rows}))
    return file


@pytest.mark.parametrize("rest", [{}, {"BM_map": np.where(P < 128, 5, np.nan)}], ids=["all", "its largest runs"])
def test_a_night_without_a_benchmark_of_its_suite(nights, rest):
    nights.run(suite(nights, BM_sort=P, BM_map=5))
    for _ in range(4):
        with pytest.raises(ep.UsageError, match="It lacks BM_map"):
            nights.run(suite(nights, BM_sort=P, **rest))
    assert nights.run(suite(nights, BM_sort=P, BM_hash_map=5)) == {"BM_hash_map": ("same", 6)}
    nights.run(suite(nights, BM_sort=P), accept=True)
    assert nights.run(suite(nights, BM_sort=P)) == {}
    assert nights.run(suite(nights, BM_sort=P, BM_new=9 * P)) == {"BM_new": ("added", 9)}


def test_a_table_of_benchmarks_is_a_suite_even_with_one_left(nights):
    def table(**benchmarks):
        return nights.frame(benchmarks).rename(columns={"callpath": "benchmark"})

    nights.run(table(sort=P, io=30))
    for _ in range(2):
        with pytest.raises(ep.UsageError, match="It lacks io"):
            nights.run(table(sort=P))


@pytest.mark.parametrize("copied", [False, True])
def test_a_night_with_nothing_new(cli, copied):
    make_night.main(["1", "runs"])
    cli("run", "runs", "--label", "night=1", "--compare", "night")
    folder = shutil.copytree("runs", "again", copy_function=shutil.copy) if copied else "runs"
    assert "Nothing is new" in cli("run", folder, "--label", "night=2", "--compare", "night", *OUTPUTS, code=2).out
    assert ElementTree.parse("out.xml").findall(".//error")
    make_night.main(["3", "runs"])
    cli("run", "runs", "--label", "night=3", "--compare", "night")


def test_exact_counts_may_be_the_same_each_night(cli):
    for number in 1, 2:
        Path(f"{number}.csv").write_text("p,instructions\n" + "".join(f"{p},{p * 100}\n" for p in P))
        os.utime(f"{number}.csv", (number * 86400, number * 86400))
        cli("run", f"{number}.csv", "--label", f"night={number}", "--compare", "night")


def test_a_night_without_usable_runs_replaces_the_files_of_the_last(night, nights):
    night()
    night(nights.frame().iloc[:0], code=2)
    night()


def test_another_reduction_is_refused_until_it_is_accepted(night, nights):
    night()
    for _ in range(2):
        assert "different reductions" in night(None, "--scaling", "strong", code=2)[0]
    night(None, "--scaling", "strong", "--accept")
    assert night(nights.frame(SLOW), "--scaling", "strong", code=1)[1] == ["main->solve"]


@pytest.mark.parametrize(
    ("labels", "lost"),
    [
        ("30.11.26 01.12.26", ""),
        ("12-31 01-01", ""),
        ("812 1", "[co]*.json"),
        ("9153467 7731902 1049372", "catalog.json"),
        ("f8bdc9a 3bd8bdb", "catalog.json"),
    ],
)
def test_the_night_that_has_just_arrived_is_the_newest(nights, labels, lost):
    *earlier, last = labels.split()
    for label in earlier:
        ep.run(nights.frame(), store=nights.store, label={"night": label}, compare="night", jobs=1)
    for file in nights.store.rglob(lost or "nothing"):
        file.unlink()
    os.utime(nights.store / f"night={earlier[0]}" / "extrap-store.json")  # as a copy of the study would
    changes = ep.run(nights.frame(SLOW), store=nights.store, label={"night": last}, compare="night", jobs=1).changes
    assert (worse_in(changes), changes.attrs["compared"][0]["baseline"]) == (["main->solve"], earlier)


def test_a_night_that_is_older_than_all_others_is_not_the_first(nights):
    ep.run(nights.frame(), store=nights.store, label="night=2026-03-05", compare="night", jobs=1)
    with pytest.raises(ep.UsageError, match="All other nights are later"):
        ep.run(nights.frame(SLOW), store=nights.store, label="night=2025-03-06", compare="night", jobs=1)


def test_a_label_that_changes_with_the_night_does_not_make_each_the_first(nights):
    ep.run(nights.frame(), store=nights.store, label="night=1,commit=abc", compare="night", jobs=1)
    with pytest.raises(ep.UsageError, match="None of the earlier nights has commit=def"):
        ep.run(nights.frame(SLOW), store=nights.store, label="night=2,commit=def", compare="night", jobs=1)


def test_a_folder_of_nights_that_has_not_grown_since_yesterday(cli, monkeypatch):
    command = ("run", "runs", "--pattern", "{night:label}/app.p{p}.r{rep}", "--compare", "night")
    make_night.main(["1", "runs/2026-03-01"])
    cli(*command)
    cli(*command)
    tomorrow = time.time() + 86400
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert "Nothing is new" in cli(*command, code=2).out


def test_a_night_without_one_of_its_programs(nights):
    both = {**BASE, "mesher": 0.1, "mesher->refine": 9}
    nights.run(both)
    with pytest.raises(ep.UsageError, match="It lacks mesher->refine"):
        nights.run(BASE)
    assert nights.run(both) == {}


def test_earlier_nights_without_models_count(night, nights):
    night()
    shutil.rmtree(nights.store / "night=1" / "models")
    (nights.store / "night=1" / "baseline.night.parquet").unlink()
    nights.night += 1
    ep.ingest(nights.frame(), store=nights.store, label="night=2", jobs=1)
    text, failed = night(nights.frame(SLOW), code=1)
    assert ("the 2 before it" in text, failed) == (True, ["main->solve"])
    assert worse_in(ep.history(nights.store)) == ["main->solve"]


@pytest.mark.parametrize("damage", [lambda file: file.write_bytes(b"PAR1"), Path.unlink], ids=["damaged", "lost"])
def test_an_earlier_night_that_cannot_be_read(night, nights, damage):
    night()
    for file in (nights.store / "night=1").rglob("*.parquet"):
        damage(file)
    for _ in range(2):
        assert "night 1 cannot be read" in night(code=2)[0]
    night(None, "--accept")
    night(nights.frame(SLOW), code=1)


def test_a_machine_that_has_not_run_tonight(cli):
    command = ("run", "runs", "--pattern", "{machine:label}/{night:label}/app.p{p}.r{rep}", "--compare", "night")
    for number in 1, 2, 3:
        for machine in ("genoa", "milan")[: 2 if number < 3 else 1]:
            make_night.main([str(number), f"runs/{machine}/2026-03-0{number}"])
    assert "machine=milan, night=2026-03-02 cannot be judged" in cli(*command, code=2).out
