"""TAU's text profiles."""

import pytest
from hypothesis import given

import extrap_pipeline as ep
from extrap_pipeline.reader import Match, ReadOptions
from extrap_readers.tau import TauReader
from tests.readers.profilers import assert_error_or_valid, column, damaged, detected, reduced, refusal, stored_rows

READER = TauReader()
MAIN, SOLVE = "main [{a.c} {3,1}-{9,1}]", "solve [{a.c} {11,1}-{20,1}]"
SECONDS = {(MAIN,): 1, (MAIN, SOLVE): 2, (MAIN, SOLVE, "MPI_Wait()  "): 4, (MAIN, "io"): 8}
TIMES = {"main": 1.5, "main->solve": 3, "main->solve->MPI_Wait": 6, "main->io": 12}  # rank 1 takes twice as long


def text(values, metric="TIME", depth=100, extra=()):
    """As TAU writes: each function alone, and each call path with its last `depth` names."""
    timers = {}
    for path, value in values.items():
        for key in {path[-1:], path[-depth:]}:
            calls, total = timers.get(key, (0, 0))
            timers[key] = calls + 1, total + value
    lines = [f'"{" => ".join(key)}" {calls} 0 {own:.16G} 0 0 GROUP="TAU_USER" ' for key, (calls, own) in timers.items()]
    metadata = "<metadata><attribute><name>size</name><value>30</value></attribute></metadata>"
    head = [
        f"{len(lines) + len(extra)} templated_functions_MULTI_{metric}",
        f"# Name Calls Subrs Excl Incl # {metadata}",
    ]
    return "\n".join([*head, *lines, *extra, "0 aggregates", ""])


def write_run(folder, seconds=SECONDS, ranks=(0, 1), **options):
    folder.mkdir(parents=True, exist_ok=True)
    for rank in ranks:
        values = {path: value * 1e6 * (rank + 1) for path, value in seconds.items()}
        (folder / f"profile.{rank}.0.0").write_text(text(values, **options))
    return folder


@pytest.mark.parametrize(("key", "threads"), [("CUDA Stream", 1), ("ROCM_GPU_ID", 1), ("OpenMP Version", 2)])
def test_a_gpu_stream_is_no_thread(tmp_path, key, threads):
    write_run(tmp_path, ranks=[0])
    (tmp_path / "profile.0.0.1").write_text(text({("kernel",): 1}).replace("size", key))
    assert READER.read(tmp_path, ReadOptions()).locations.threads == threads


@pytest.mark.parametrize("depth", [2, 3, 100])
def test_call_paths_are_whole_and_no_time_counts_twice(tmp_path, depth):
    result = reduced(READER, write_run(tmp_path, depth=depth))
    assert column(result, "time") == TIMES
    assert column(result, "visits") == dict.fromkeys(TIMES, 1)
    assert result.notes == []


def test_a_flat_profile_has_one_root_per_function(tmp_path):
    expected = {path.split("->")[-1]: time for path, time in TIMES.items()}
    assert column(reduced(READER, write_run(tmp_path, depth=1)), "time") == expected


def test_a_cut_path_with_several_callers_is_given_to_none(tmp_path):
    seconds = {("m",): 1, ("m", "a"): 1, ("m", "f"): 1, ("m", "a", "f"): 1, ("m", "f", "g"): 2, ("m", "a", "f", "g"): 3}
    result = reduced(READER, write_run(tmp_path, seconds, [0], depth=2))
    assert column(result, "time")["<several callers>->f->g"] == 5
    assert sum(column(result, "time").values()) == 9
    assert "TAU_CALLPATH_DEPTH" in result.notes[0]


def test_recursion_ends(tmp_path):
    seconds = {("m",): 1, ("m", "f"): 1, ("m", "f", "f"): 1, ("m", "f", "f", "f"): 1}
    assert sum(column(reduced(READER, write_run(tmp_path, seconds, [0], depth=2)), "time").values()) == 4


def test_samples_are_left_out(tmp_path):
    sample = f'"{MAIN} => [CONTEXT] main => [SAMPLE] memcpy" 9 0 9E5 9E5 0 GROUP="TAU_SAMPLE|TAU_CALLPATH"'
    result = reduced(READER, write_run(tmp_path, extra=[sample]))
    assert column(result, "time") == TIMES
    assert "samples" in result.notes[0]


def test_timers_by_call_site_do_not_count_again(tmp_path):
    site = '"[CALLSITE] io" 1 0 8E6 8E6 0 GROUP="TAU_CALLSITE | TAU_USER"'
    assert column(reduced(READER, write_run(tmp_path, extra=[site])), "time") == TIMES


def write_thread(file, timers, metadata=""):
    """Flat timers as (name, calls, calls made, seconds)."""
    lines = [f'"{name}" {calls} {made} {own * 1e6:.16G} 0 0 GROUP="TAU_USER" ' for name, calls, made, own in timers]
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("\n".join([f"{len(lines)} templated_functions", f"# Name # {metadata}", *lines, "0 aggregates"]))


@pytest.mark.parametrize("on_the_host", [0, 0.5])
def test_kernels_are_concurrent_and_idle_streams_are_not_ranked(cli, tmp_path, on_the_host):
    write_thread(tmp_path / "a.p1/profile.0.0.0", [(".TAU application", 1, 1, on_the_host), ("solve", 1, 0, 10)])
    for stream in (1, 2, 3):
        timers = [(".TAU application", 1, 1, 9), ("kernel", 1, 0, 1)]
        write_thread(tmp_path / f"a.p1/profile.0.0.{stream}", timers, "<name>CUDA Stream</name><value>1</value>")
    ranking = ep.run("a.p1", jobs=1).ranking.set_index("callpath")
    on_host = {".TAU application": on_the_host} if on_the_host else {}
    assert ranking.measured.to_dict() == pytest.approx({"solve": 10, "kernel": 1, **on_host})
    assert ranking["flags"].map(lambda flags: "concurrent" in flags)[lambda marked: marked].index.tolist() == ["kernel"]
    assert (ranking.attrs["total"]["measured"], ranking.attrs["serial_parts"]) == (10 + on_the_host, [])


def test_a_throttled_timer_has_no_forecast_and_its_caller_is_marked(cli, tmp_path):
    for n in range(1, 6):  # `tiny` takes n seconds, of which TAU times the first
        tiny = "tiny [THROTTLED]" if n > 1 else "tiny"
        timers = [("main", 1, 100_001, n), (tiny, 100_001, 0, 1), ("solve", 1, 0, 2)]
        write_thread(tmp_path / f"runs/a.n{n}/profile.0.0.0", timers)
    assert "TAU_THROTTLE=0" in cli("run", "runs", "--jobs", 1).err
    rows = {row["callpath"]: row for row in cli("predict", "--at", "n=50", "--metric", "time", "--format", "json").rows}
    assert [rows["tiny"][key] for key in ("prediction", "lower", "upper")] == [None] * 3
    flags = ep.show(metric="time").set_index("callpath")["flags"]
    assert ("throttled" in flags["tiny"], "includes throttled" in flags["main"], flags["solve"]) == (True, True, [])
    ranking = ep.rank("n=50")
    assert ranking.attrs["total"]["prediction"] == pytest.approx(53, rel=0.01)
    assert ranking.set_index("callpath").prediction.isna().to_dict() == {"main": False, "solve": False, "tiny": True}


def test_several_metrics_are_one_run_and_a_change_in_any_is_noticed(cli, tmp_path):
    for p in (2, 4):
        for metric in ("TIME", "PAPI_FP_OPS"):
            write_run(tmp_path / f"runs/app.p{p}/MULTI__{metric}", ranks=range(p), metric=metric)
    assert ep.ingest("runs").contents.metrics == {"time": "s", "PAPI_FP_OPS": "", "visits": "occ"}
    write_run(tmp_path / "runs/app.p2/MULTI__PAPI_FP_OPS", {(MAIN,): 7}, metric="PAPI_FP_OPS")
    assert ep.ingest("runs").unchanged == 1
    assert ep.measurements(metric="PAPI_FP_OPS", callpath="main", where="p=2").value.tolist() == [10.5e6]


def test_what_is_missing_is_named(tmp_path):
    assert "rank 1 is missing" in refusal(READER, write_run(tmp_path / "a", ranks=[0, 2]))
    assert "Name the folder" in refusal(READER, tmp_path / "a/profile.0.0.0")
    file = write_run(tmp_path / "b") / "profile.1.0.0"
    file.write_text(file.read_text()[:-40])
    assert "cut short" in refusal(READER, tmp_path / "b")
    write_run(tmp_path / "c/MULTI__TIME")
    write_run(tmp_path / "c/MULTI__OPS", ranks=[0], metric="OPS")
    assert "1 of its 2 threads" in refusal(READER, tmp_path / "c")


@given(damaged(text(SECONDS, depth=2).encode()))
def test_damage_gives_an_error_or_a_result(tmp_path_factory, content):
    folder = write_run(tmp_path_factory.getbasetemp() / "damaged-tau")
    (folder / "profile.0.0.0").write_bytes(content)
    assert_error_or_valid(READER, folder)


@pytest.mark.corpus
def test_a_real_profile(corpus):
    assert detected(READER, corpus / "tau/cpi") == Match.CONTENT
    rows = stored_rows(READER.read(corpus / "tau/cpi", ReadOptions()), "time")
    assert all(path.startswith(".TAU application") for path in rows)
    assert sum(rows.values())[0] == pytest.approx(0.051781)
    assert rows[".TAU application->MPI_Finalize"][0] == pytest.approx(0.004458)
