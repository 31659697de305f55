"""Score-P directories as people leave them."""

import shutil

import pytest

import extrap_pipeline as ep
from sample_profiles.cube_writer import write_run
from tests.experiments import SCALES, snapshot, write_runs


@pytest.fixture
def ingest(tmp_path):
    return lambda *inputs, **options: ep.ingest(inputs or tmp_path / "runs", store=tmp_path / "store", **options)


@pytest.mark.parametrize(
    ("name", "parameter"),
    [
        ("mm.p{p}.r1", "p"),
        ("p{p}.r1", "p"),
        ("mm.ranks{p}.r1", "ranks"),
        ("my.app.p{p}.r1", "p"),
        ("mm_p{p}_r1", "p"),
        ("mm.p={p}", "p"),
        ("p{p}/r1", "p"),
        ("deep/er/sweep3d.p{p}.r1", "p"),
        ("mm-np-{p}", "np"),
        ("example.f{p}/cube-example{p}.cubex", "f"),
        ("hpctoolkit-app.p{p}-database-4711", "p"),
        ("hpctoolkit-app-database-p{p}", "p"),
        ("mm.p{p:04d}.r1", "p"),
    ],
)
def test_one_parameter_from_names(tmp_path, ingest, name, parameter):
    write_runs(tmp_path / "runs", name)
    assert ingest().contents.parameters == {parameter: list(SCALES)}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("p{p}.n3", {"n": 3}),
        ("mm.p{p}n3.r1", {"n": 3}),
        ("mm.p{p}.rows3.r1", {"rows": 3}),
        ("mm.p{p}.x22.5.y1,5.r1", {"x": 22.5, "y": 1.5}),
        ("mm.p{p}.n2k", {"n": 2000}),
        ("mm.p{p}.n1e6", {"n": 1e6}),
    ],
)
def test_further_parameters_are_stored_and_not_modeled(tmp_path, name, expected):
    result = ep.run(write_runs(tmp_path / "runs", name), store=tmp_path / "store")
    assert result.ingest.contents.parameters == {"p": list(SCALES), **{k: [v] for k, v in expected.items()}}
    assert result.model.parameters == ["p"]


@pytest.mark.parametrize("name", ["scorep_bt_{p}x4_sum", "scorep-20260114_0930_12345{p}"])
def test_made_up_names_take_parameters_from_the_system_tree(tmp_path, ingest, name):
    for p in SCALES:
        write_run(tmp_path / "runs" / name.format(p=p), {"main": p}, processes=p, threads=4)
    assert ingest().contents.parameters == {"p": list(SCALES), "threads": [4]}


def test_pattern_and_param(tmp_path, ingest):
    write_runs(tmp_path / "runs", "app_{p}_50")
    contents = ingest(pattern="app_{p}_{n}", param={"nodes": 1}).contents
    assert contents.parameters == {"p": list(SCALES), "n": [50], "nodes": [1]}


def test_failed_and_empty_runs_are_listed_and_clutter_is_ignored(tmp_path, cli):
    runs = write_runs(tmp_path / "runs")
    write_run(runs / "mm.p2.r2.failed", {"main": 99})
    write_run(runs / "scorep-failed-20260114_0930_1", {"main": 99})
    write_run(runs / ".old" / "mm.p2.r9", {"main": 99})
    for folder in ("mm.p64.r1", "plots"):
        (runs / folder).mkdir()
    (runs / "notes.txt").write_text("Ran these on Monday.\n")
    (runs / "mm.p2.r1" / "scorep.cfg").write_text("SCOREP_ENABLE_PROFILING=true\n")
    (row,) = cli("ingest", runs, "--format", "json", code=3).rows
    names = {skipped["path"].rpartition("/")[2] for skipped in row["skipped"]}
    assert names == {"mm.p2.r2.failed", "scorep-failed-20260114_0930_1", "mm.p64.r1"}
    assert row["contents"]["repetitions"] == [1, 1]
    assert "mm.p64.r1" in cli("status").out


def test_two_applications_are_not_pooled_and_the_remedy_works(tmp_path, ingest):
    write_runs(tmp_path / "runs")
    write_runs(tmp_path / "runs", "other.p{p}.r1", factor=2)
    with pytest.raises(ep.UsageError, match=r"--pattern 'mm\*'"):
        ingest()
    assert not (tmp_path / "store").exists()
    contents = ingest(pattern="mm*").contents
    assert (contents.runs, contents.parameters) == (5, {"p": list(SCALES)})


@pytest.mark.parametrize("other", ["summary.cubex", "scout.cubex"])
def test_reports_of_one_run_count_once(tmp_path, cli, other):
    runs = write_runs(tmp_path / "runs")
    write_run(runs / "mm.p2.r1" / other, {"main": 99})
    assert f"Took profile.cubex and not {other}" in cli("ingest", runs).err
    assert {row["value"] for row in cli("measurements", "--callpath", "main", "--format", "json").rows} == {1}


def test_numbered_profiles_are_repetitions(tmp_path, ingest):
    for repetition in (1, 2):
        write_runs(tmp_path / "runs", f"mm.p{{p}}/profile{repetition}.cubex", factor=repetition)
    assert ingest().contents.repetitions == (2, 2)
    rows = ep.measurements(store=tmp_path / "store", callpath="solve", where="p=2")
    assert rows[["repetition", "value"]].to_numpy().tolist() == [[1, 6], [2, 12]]


@pytest.mark.parametrize("kept", [0, 700])
def test_a_damaged_profile_is_skipped_or_with_strict_stops_all(tmp_path, cli, kept):
    runs = write_runs(tmp_path / "runs", scales=(*SCALES, 64))
    profile = runs / "mm.p64.r1" / "profile.cubex"
    profile.write_bytes(profile.read_bytes()[:kept])
    before = snapshot(runs)
    assert str(profile) in cli("run", runs, "--strict", code=2).err
    assert not (tmp_path / "extrap-store").exists()
    done = cli("run", runs, code=3)
    assert str(profile) in done.err
    assert "3 * p" in done.out
    assert snapshot(runs) == before


def test_nothing_usable_leaves_the_store_as_it_was(tmp_path, cli):
    cli("run", write_runs(tmp_path / "runs"))
    before = snapshot(tmp_path / "extrap-store")
    (tmp_path / "bad.cubex").write_bytes(b"\0" * 100)
    assert "bad.cubex" in cli("run", "bad.cubex", code=2).err
    assert "Did you mean 'runs'" in cli("run", "rnus", code=2).err
    assert snapshot(tmp_path / "extrap-store") == before


def test_a_subtree_that_the_smallest_run_lacks_is_modeled_flagged_and_ranked(tmp_path):
    for p in (*SCALES, 64):
        write_run(tmp_path / "runs" / f"mm.p{p}", {"main": 5} | ({"main->late": 0.5 * p**2} if p > 2 else {}))
    top = ep.run(tmp_path / "runs", store=tmp_path / "store").ranking.iloc[0]
    assert (top["callpath"], top["formula"]) == ("main->late", "0.5 * p^2")
    assert "missing points" in top["flags"]
    assert 2 not in set(ep.measurements(store=tmp_path / "store", callpath="late")["param_p"])


@pytest.mark.parametrize(
    ("options", "value"),
    [
        ([], 3),
        (["--reduce", "active-mean"], 6),
        (["--reduce", "main-thread"], 3),
        (["--reduce", "max"], 8),
        (["--reduce", "min"], 0),
        (["--reduce", "median"], 2),
        (["--reduce", "sum"], 12),
        (["--scaling", "strong"], 12),
        (["--inclusive"], 4.75),
        (["--inclusive", "--reduce", "max"], 11),
    ],
)
def test_every_reduction_is_kept(tmp_path, cli, options, value):
    cli("ingest", write_run(tmp_path / "mm.p4", {"main": [4, 0, 0, 8], "main->f": [7, 0, 0, 0]}, processes=4))
    (row,) = cli("measurements", "--callpath", "main", "--format", "json", *options).rows
    assert row == {"callpath": "main", "metric": "time", "param_p": 4, "repetition": 1, "value": value}


def test_without_a_time_metric_the_ranking_says_what_it_uses(tmp_path, cli):
    for p in SCALES:
        write_run(tmp_path / "runs" / f"mm.p{p}", energy={"main": p})
    assert "no metric called time, so 'energy' is used" in cli("run", "runs").err


def test_a_dry_run_writes_nothing(tmp_path, cli):
    assert "Parameter p: 2, 4, 8, 16, 32" in cli("run", write_runs(tmp_path / "runs"), "--dry-run").out
    assert [path.name for path in tmp_path.iterdir()] == ["runs"]


def test_other_parameters_do_not_enter_a_store(tmp_path, ingest):
    ingest(write_runs(tmp_path / "runs"))
    with pytest.raises(ep.UsageError, match="same parameters"):
        ingest(write_runs(tmp_path / "more", "mm.p{p}.n7", factor=2))


def test_a_folder_that_links_back_to_itself_ends(tmp_path, ingest):
    (write_runs(tmp_path / "runs") / "loop").symlink_to(tmp_path / "runs")
    assert ingest().added == 5


@pytest.mark.corpus
def test_lulesh_goes_to_a_ranking(tmp_path, corpus, cli):
    shutil.copytree(corpus / "cube" / "series" / "lulesh", tmp_path / "lulesh")
    assert "25 runs at 25 points" in cli("run", "lulesh").out
    rows = cli("rank", "--at", "p=4096,size=45", "--format", "json").rows
    assert {row["callpath"].rpartition("->")[2] for row in rows[:2]} == {"int main(int, char**)", "MPI_Allreduce"}
    assert all(0 <= row["lower"] <= row["prediction"] <= row["upper"] for row in rows)
    assert sum(row["share"] for row in rows) == pytest.approx(1)
