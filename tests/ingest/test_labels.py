"""Runs with different labels are never pooled, and a nightly job does only the work of its night."""

import builtins
import io
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

import extrap_pipeline as ep
from extrap_pipeline.store import Store
from tests.experiments import snapshot

DATED = "{night:label}/app.p{p}.r{rep}"
SCALES = (2, 4, 8)


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(folder, factor, scales=SCALES, name="app.p{p}.r1/timers.csv"):
    """One run per scale, in which `solve` costs `factor + p / 100`."""
    for p in scales:
        file = Path(folder, name.format(p=p))
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"callpath,time\nsolve,{factor + p / 100}\n")
    return folder


def nights(*days, folder="runs"):
    for day in days:
        write(f"{folder}/2026-03-{day:02}", day)


def held():
    """The factors of the runs in each part, read by pandas alone."""
    folders = sorted(Path("extrap-store").glob("**/measurements"))
    return {
        folder.parent.relative_to("extrap-store").as_posix(): pd.read_parquet(folder)["value"].astype(int).tolist()
        for folder in folders
    }


def test_reused_folders_keep_each_night(cli):
    for day in (1, 2):
        done = cli("run", write("runs", day), "--label", f"night=2026-03-0{day}")
        assert f"Part night=2026-03-0{day}." in done.out
        assert "missing" not in done.err
    assert held() == {"night=2026-03-01": [1] * 3, "night=2026-03-02": [2] * 3}


@pytest.mark.parametrize(
    ("arguments", "pattern"),
    [
        (["runs"], DATED),
        (["runs"], "{night:label}"),
        (["runs"], "{night:label}/*"),
        (["."], "runs/{night:label}"),
        (["."], DATED),
        (["runs/2026-03-01", "runs/2026-03-02"], DATED),
        (["runs/2026-03-01", "runs/2026-03-02"], "{night:label}"),
        ([f"runs/2026-03-0{day}/app.p{p}.r1" for day in (1, 2) for p in SCALES], "{night:label}"),
        ([f"runs/2026-03-0{day}/app.p{p}.r1/timers.csv" for day in (1, 2) for p in SCALES], DATED),
    ],
)
def test_dated_folders_are_labelled_however_they_are_named(arguments, pattern):
    nights(1, 2)
    Path("runs/README.md").write_text("Nightly runs")
    Path("runs/latest").symlink_to("2026-03-02")
    result = ep.ingest(arguments, pattern=pattern)
    assert (result.added, result.skipped, result.labels) == (6, [], {"night": "2026-03-02"})
    assert held() == {"night=2026-03-01": [1] * 3, "night=2026-03-02": [2] * 3}


def test_labels_in_the_names_of_runs_and_of_tables():
    for factor, machine in enumerate(("milan", "genoa-x"), 1):
        write("runs", factor, name=machine + "_app_{p}.csv")
        Path(f"2026-03-0{factor}.csv").write_text(f"p,time\n2,{factor}\n4,{factor}\n")
    ep.ingest("runs", pattern="{machine:label}_app_{p}")
    assert held() == {"machine=genoa-x": [2] * 3, "machine=milan": [1] * 3}
    shutil.rmtree("extrap-store")
    ep.ingest(sorted(Path().glob("*.csv")), pattern="{night:label}")
    assert held() == {"night=2026-03-01": [1, 1], "night=2026-03-02": [2, 2]}


def test_labels_nest_in_the_order_of_the_first_call():
    nights(1, 2, folder="runs/genoa")
    nights(3, folder="runs/milan")
    ep.ingest("runs", pattern="{machine:label}/" + DATED)
    ep.ingest(write("other", 4), label={"night": "2026-03-01", "machine": "milan"})
    assert {part: values[0] for part, values in held().items()} == {
        "machine=genoa/night=2026-03-01": 1,
        "machine=genoa/night=2026-03-02": 2,
        "machine=milan/night=2026-03-01": 4,
        "machine=milan/night=2026-03-03": 3,
    }
    for label, factor in [(None, 3), ("machine=genoa", 2), ("night=2026-03-01,machine=milan", 4)]:
        assert int(ep.measurements(label=label)["value"][0]) == factor
    assert len(ep.remove(label="machine=genoa")) == 2
    assert [entry.name for entry in Path("extrap-store").glob("machine=*")] == ["machine=milan"]


@pytest.mark.parametrize(
    "query",
    [
        ["show"],
        ["rank"],
        ["model"],
        ["measurements"],
        ["predict", "--at", "p=64"],
        ["check", "--expect", "solve=O(p)"],
        ["advise"],
        ["export", "--to", "jsonl", "--out", "out.jsonl", "--force"],
        ["report", "--out", "out.html"],
    ],
    ids=lambda query: query[0],
)
def test_each_query_takes_the_newest_part_and_says_so(cli, query):
    nights(2, 1)
    ep.run("runs", pattern=DATED)
    newest, chosen = cli(*query, code=None), cli(*query, "--label", "night=2026-03-01", code=None)
    assert newest.err.count("Using night=2026-03-02, the newest of 2 parts") == 1
    assert "Using" not in chosen.err
    if "--out" not in query:
        assert newest.out == cli(*query, "--store", "extrap-store/night=2026-03-02", code=newest.code).out
        assert chosen.out == cli(*query, "--store", "extrap-store/night=2026-03-01", code=chosen.code).out
    assert "Did you mean '2026-03-0" in cli(*query, "--label", "night=2026-03-09", code=2).err


def test_old_nights_are_not_opened_unless_they_change(monkeypatch):
    nights(*range(1, 11))
    ep.run("runs", pattern=DATED)
    nights(11)
    touched, open_file, init = [], io.open, Store.__init__
    for module in (io, builtins):
        monkeypatch.setattr(module, "open", lambda file, *a, **k: touched.append(str(file)) or open_file(file, *a, **k))
    monkeypatch.setattr(Store, "__init__", lambda self, path, *a: touched.append(str(path)) or init(self, path, *a))
    result = ep.run("runs", pattern=DATED)
    assert (result.ingest.added, result.ingest.unchanged_parts) == (3, 10)
    assert [path for path in touched if "runs/2026-03-11" in path]
    assert not [path for path in touched if "runs/2026-03-0" in path or "night=2026-03-03" in path]
    write("runs/2026-03-02", 20, scales=[2])
    shutil.rmtree("extrap-store/night=2026-03-03")
    assert [part["night"][-2:] for part in ep.run("runs", pattern=DATED).ingest.parts] == ["02", "03", "11"]
    assert ep.status(label="night=2026-03-02").models["current"]
    assert sorted(held()["night=2026-03-02"]) == [2, 2, 20]


def test_an_input_of_an_old_night_is_never_overwritten(cli):
    nights(1, 2)
    ep.run("runs", pattern=DATED)
    old = Path("runs/2026-03-01/app.p2.r1/timers.csv")
    Path("link.csv").symlink_to(old)
    for out in (old, "link.csv"):
        assert "is an input" in cli("export", "--to", "csv", "--out", out, "--force", code=2).err
    cli("export", "--to", "extrap-text", "--out", "exported.txt")
    for night in 1, 2:
        cli("run", "exported.txt" if night == 1 else "runs/2026-03-02", "--store", "other", "--label", f"night={night}")
    assert (
        "is an input" in cli("export", "--store", "other", "--to", "extrap-text", "--out", "exported.txt", code=2).err
    )


def test_new_settings_and_a_first_run_after_ingest_reach_all_nights():
    nights(1, 2)
    ep.ingest("runs", pattern=DATED)
    for measure in ("robust", "mean"):
        ep.run("runs", pattern=DATED, measure=measure)
        assert ep.status(label="night=2026-03-01").models["settings"]["measure"] == measure


def test_a_file_left_from_last_night_is_named_and_fills_no_gap(cli):
    ep.run(write("runs", 1), label="night=1")
    for day in (2, 3):
        log = cli("run", write("runs", day, SCALES[:-1]), "--label", f"night={day}", code=3).err
        assert f"left over from night={day - 1}" in log
        assert "p=8 (1 of 1: app.p8.r1)" in log
        assert held()[f"night={day}"] == [day] * 2
    cli("run", write("runs", 3, SCALES[-1:]), "--label", "night=3")
    assert (held()["night=3"], ep.status().warnings) == ([3] * 3, [])
    assert "same runs" in cli("run", "runs", "--label", "night=4").err
    assert "same runs" in ep.status().warnings[-1]


def test_the_part_of_a_misnamed_night_is_pointed_out(cli):
    ep.ingest(write("runs/2062-03-01", 1), pattern=DATED)
    Path("runs/2062-03-01").rename("runs/2026-03-01")
    assert "`remove --label night=2062-03-01`" in cli("ingest", "runs", "--pattern", DATED).err


def test_a_night_without_runs_fails_and_is_reported_once_more(cli):
    nights(1)
    Path("runs/2026-03-02").mkdir()
    assert "2026-03-02" in cli("run", "runs", "--pattern", DATED, code=2).err
    assert list(held()) == ["night=2026-03-01"]
    nights(3)
    assert "Skipped night=2026-03-02" in cli("run", "runs", "--pattern", DATED, code=3).err
    cli("run", "runs", "--pattern", DATED)


def test_purged_nights_stay_in_the_study(cli):
    nights(1, 2, 3)
    ep.ingest("runs", pattern=DATED)
    shutil.rmtree("runs/2026-03-01")
    for file in Path("runs/2026-03-02").rglob("*.csv"):
        file.unlink()
    assert "Warning" not in cli("ingest", "runs", "--pattern", DATED).err
    assert len(held()) == 3


def test_labels_without_an_order_follow_the_time_of_their_files():
    for age, commit in enumerate(["f8bdc9a", "3762829", "a3bd8bd"]):
        for file in Path(write(f"runs/{commit}", age)).rglob("*.csv"):
            os.utime(file, (1000 + age,) * 2)
    ep.ingest("runs", pattern="{commit:label}/app.p{p}.r{rep}")
    assert [part.labels["commit"] for part in ep.status().parts] == ["f8bdc9a", "3762829", "a3bd8bd"]


def test_status_lists_and_verifies_all_parts_and_remove_takes_one_out(cli):
    nights(1, 2)
    ep.run("runs", pattern=DATED)
    assert all(text in cli("status").out for text in ("2 parts", "2026-03-01", "night=2026-03-02"))
    file = min(Path("extrap-store/night=2026-03-01/measurements").iterdir())
    file.write_bytes(b"")
    assert [damage.file for damage in ep.status(verify=True).damage] == [str(file)]
    assert "--label night=" in cli("remove", code=2).err
    cli("remove", "--label", "night=2026-03-01", "--dry-run")
    assert file.exists()
    assert "Removed 1 part" in cli("remove", "--label", "night=2026-03-01").out
    cli("remove", "app.p2.r1")
    assert held() == {"night=2026-03-02": [2, 2]}
    cli("status", "--verify")


@pytest.mark.parametrize("value", ["../../outside", "/tmp", "..", "a/b c*", "\x1b[31m", "é=ü"])
def test_a_label_is_text(tmp_path, cli, value):
    done = cli("ingest", write("runs", 1), "--store", "a/b/study", "--label", f"x={value}")
    (part,) = ep.status(store="a/b/study").parts
    assert (part.labels, Path(part.path).resolve().parent) == ({"x": value}, tmp_path / "a/b/study")
    assert "\x1b[31m" not in done.out + cli("status", "--store", "a/b/study").out
    ep.remove(store="a/b/study", label={"x": value})
    assert {str(Path(file).parent) for file in snapshot("a")} == {"b/study"}


def test_labelled_and_unlabelled_runs_never_share_a_folder(cli):
    ep.ingest(write("runs", 1), store="plain")
    ep.ingest("runs", store="study", label="night=1")
    before = snapshot(".")
    for arguments, message in [
        (["ingest", "runs", "--store", "plain", "--label", "night=1"], "without labels"),
        (["rank", "--store", "plain", "--label", "night=1"], "have no labels"),
        (["ingest", "runs", "--store", "study"], "Add --label night=VALUE"),
        (["ingest", "runs", "--store", "study", "--label", "machine=a"], "have the labels night"),
        (["ingest", "runs", "--store", "runs", "--label", "night=1"], "neither empty nor a study"),
        (["ingest", "rnus", "--store", "new", "--label", "night=1"], "does not exist"),
        (["ingest", "runs", "--store", "new", "--pattern", "{a:label}/x{p}"], "fits no folder"),
    ]:
        assert message in cli(*arguments, code=2).err
    cli("run", "runs", "--store", "new", "--label", "night=1", "--dry-run")
    assert (snapshot("."), Path("new").exists()) == (before, False)


def test_an_old_store_becomes_a_part_by_a_move():
    ep.ingest(write("runs", 1), store="extrap-store/night=1")
    ep.ingest(write("runs", 2), label="night=2")
    assert [part.inputs for part in ep.status().parts] == [3, 3]
