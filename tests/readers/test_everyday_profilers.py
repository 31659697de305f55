"""perf, callgrind, gprof and cProfile. `recorded/` holds what the real tools wrote for examples/distinct.c."""

import cProfile
import marshal
import pstats
import re
import runpy
import struct
import subprocess

import pytest

import extrap_pipeline as ep
from extrap_pipeline.errors import InputError
from extrap_pipeline.reader import ReadOptions
from extrap_readers.callgrind import CallgrindReader
from extrap_readers.cprofile import CProfileReader
from extrap_readers.perf import PerfReader
from tests.conftest import ROOT
from tests.readers.profilers import column, reduced
from tests.readers.samples_as_rows import as_rows

RECORDED = ROOT / "tests" / "readers" / "recorded"
CALLGRIND = (RECORDED / "distinct.callgrind").read_text()
STATS = {
    ("/src/app.py", 4, "solve"): (1, 3, 2.0, 2.5, {("/src/app.py", 1, "<module>"): (3, 1, 2.0, 2.5)}),
    ("~", 0, "<built-in method __new__ of type object at 0x7f3a>"): (2**40, 2**40, 0.5, 0.5, {}),
}
STATS_TIMES = {"solve (app.py)": 2, "<built-in method __new__ of type object>": 0.5}


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "profile").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "profile"

    return save


def flat(reader, path, metric):
    return {row[0]: row[-1] for row in as_rows(reader.read(path, ReadOptions())) if row[1] == metric}


@pytest.mark.parametrize(
    ("first_line", "metric", "value"),
    [
        ("app 7 1.5:  250000 cpu-clock:ppp: ", "time", 0.00025),
        ("   my app 2 7/8 [003] 1.5:  900 cpu_core/cycles/u: ", "cycles", 900),
        ("dd 7 1.5:  900 cycles:P:", "cycles", 900),
        ("app 7 cycles: ", "samples", 1),
        ("app 7 [000] 1.5: 1 sched:sched_switch: prev_comm=app", "sched:sched_switch", 1),
    ],
)
def test_the_forms_of_a_perf_sample(saved, first_line, metric, value):
    stack = "\t  11c9 std::sort<a->b>(int (*)(), long)+0x2d (inlined)\n\t  7f3a [unknown] (/lib/libm.so (deleted))\n\n"
    result = reduced(PerfReader(), saved(f"# header\n{first_line}\n{stack}"))
    expected = {"[libm.so (deleted)]": 0, "[libm.so (deleted)]->std::sort<a-\\>b>(int (*)(), long)": value}
    assert column(result, metric) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("threads", "main_thread", "processes"),
    [
        (["8", "7", "9"] * 30, 300, 1),
        (["7"] * 30 + ["8"] * 30, 600, None),  # one after the other
        (["6"] + ["7"] * 60 + ["6"], 620, None),  # the first only waits
        (["7/7", "8/8", "8/9"] * 30, 300, 2),
    ],
)
def test_threads_of_perf_that_run_at_the_same_time_are_locations(cli, saved, threads, main_thread, processes):
    path = saved("".join(f"  app {thread} 1.5: 10000000000 cpu-clock:  11c9 f+0x1 (/app)\n" for thread in threads))
    locations = PerfReader().read(path, ReadOptions()).locations
    assert (locations and locations.processes) == processes
    ep.ingest(path, param="n=1")
    assert ep.measurements().value.tolist() == pytest.approx([main_thread])
    assert not processes or ep.measurements(reduce="sum").value.tolist() == pytest.approx([10 * len(threads)])


def test_a_series_of_perf_from_one_thread_on_gives_the_wall_clock(cli, tmp_path):
    for count in (1, 2, 4, 8):
        lines = (f"app {7 + k % count} 1.5: 1000000000 cpu-clock:  11c9 f+0x1 (/app)\n" for k in range(64))
        (tmp_path / f"app.threads{count}.txt").write_text("".join(lines))
    ep.ingest(sorted(tmp_path.glob("*.txt")), jobs=1)
    assert ep.measurements().value.tolist() == pytest.approx([64, 32, 16, 8])


def test_perf_that_is_cut_off_in_a_frame_is_refused(saved):
    with pytest.raises(InputError, match="Line 4"):
        reduced(PerfReader(), saved((RECORDED / "distinct.perf").read_text().partition("/libc")[0]))


@pytest.mark.parametrize(
    ("head", "command"),
    [
        (b"PERFILE2h\0\0", "perf script -i "),
        (b"gmon\x01\0\0\0", "gprof -b -p PROGRAM "),
        (b"NVIDIA Tegra Profiler Report 1.\n\0", "nsys export --type sqlite "),
    ],
)
def test_raw_data_gets_the_command_that_converts_it(cli, saved, head, command):
    assert command in cli("run", saved(head), code=2).err


def test_raw_data_beside_its_text_is_no_fault(cli, tmp_path):
    for n in (100, 200):
        (tmp_path / f"n{n}.data").write_bytes(b"PERFILE2h\0\0")
        (tmp_path / f"n{n}.data.txt").write_text((RECORDED / "distinct.perf").read_text() + f"# {n}\n")
    cli("ingest", ".")
    assert ep.status().contents.parameters == {"n": [100, 200]}


def test_callgrind_counts_calls_and_adds_up_recursion(saved):
    text = "events: Ir Dr\nfn=(1) fib\n4 10 1\ncfn=(2) fib'2\ncalls=2 4\n* 90\n"
    text += "fn=(2)\n+1 90\ncfn=(2)\ncalls=6 *\n* 500\n"
    assert as_rows(CallgrindReader().read(saved(text), ReadOptions())) == [
        ("fib", "Dr", 1),
        ("fib", "calls", 8),
        ("fib", "instructions", 100),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CALLGRIND.partition("fn=(574)\n")[0], "does not end with that total"),
        (CALLGRIND.replace("part: 1", "part: 2"), "--combine-dumps"),
        (CALLGRIND.replace("12 39600", "12 3x600"), "is damaged"),
    ],
)
def test_a_part_of_a_callgrind_run_is_refused(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        flat(CallgrindReader(), saved(text), "instructions")


@pytest.mark.tools
@pytest.mark.parametrize(
    "options",
    [
        "--tool=cachegrind --cache-sim=no --cachegrind",
        "--tool=callgrind --dump-instr=yes --collect-jumps=yes --combine-dumps=yes --dump-every-bb=50000 --callgrind",
    ],
)
def test_what_valgrind_writes_with_other_options(tmp_path, options):
    script = f"cc -g {ROOT}/examples/distinct.c -o app && valgrind --tool=callgrind --callgrind-out-file=plain ./app"
    subprocess.run(f"{script} && valgrind {options}-out-file=other ./app", shell=True, cwd=tmp_path, check=True)
    plain, other = (flat(CallgrindReader(), tmp_path / name, "instructions") for name in ("plain", "other"))
    assert other["contains"] == plain["contains"] > 100 * 99 / 2


@pytest.mark.parametrize("header", ["thread: 1", "desc: Trigger: --dump-every-bb=20000"])
def test_the_first_of_several_files_of_a_run_is_refused(tmp_path, header):
    for name in ("callgrind.out.7-01", "callgrind.out.7-02"):
        (tmp_path / name).write_text(f"{header}\nevents: Ir\nfn=main\n1 10\ntotals: 10\n")
    with pytest.raises(InputError, match="only the first part or thread"):
        flat(CallgrindReader(), tmp_path / "callgrind.out.7-01", "instructions")


def test_cprofile_agrees_with_pstats(tmp_path):
    profiler, main = cProfile.Profile(), runpy.run_path(ROOT / "examples" / "distinct.py")["main"]
    profiler.runcall(main, 20)
    profiler.dump_stats(tmp_path / "a.prof")
    stats = pstats.Stats(str(tmp_path / "a.prof"))
    assert sum(flat(CProfileReader(), tmp_path / "a.prof", "time").values()) == pytest.approx(stats.total_tt)
    calls = flat(CProfileReader(), tmp_path / "a.prof", "calls")
    assert (sum(calls.values()), calls["same (distinct.py)"]) == (stats.total_calls, 20 * 19 / 2)


def test_functions_of_one_name_stay_apart_and_large_counts_are_exact(saved):
    stats = {**STATS, ("/src/app.py", 9, "solve"): (1, 1, 1.0, 1.0, {})}
    calls = flat(CProfileReader(), saved(marshal.dumps(stats)), "calls")
    assert calls == {"solve (app.py:4)": 3, "solve (app.py:9)": 1, "<built-in method __new__ of type object>": 2**40}


@pytest.mark.parametrize(
    "value",
    [
        marshal.dumps(compile("1", "a", "eval")),
        b"(" + struct.pack("<I", 2**31 - 1),
        b")\x01" * 10**5,
        b"l\xff\xff\xff\x7f",
    ],
    ids=["code", "a huge tuple", "deep nesting", "a huge number"],
)
def test_what_would_harm_marshal_is_refused(saved, value):
    with pytest.raises(InputError, match="damaged"):
        flat(CProfileReader(), saved(b"{" + marshal.dumps(("a.py", 1, "f")) + value + b"0"), "time")


@pytest.mark.parametrize(
    "language", [pytest.param("C", marks=pytest.mark.tools), pytest.param("Python", marks=pytest.mark.shell)]
)
def test_the_page_leads_from_no_profile_to_the_quadratic_function(cli, tmp_path, language):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    section = (ROOT / "docs" / "first-profile.md").read_text().split(f"## A {language} program\n")[1].split("\n## ")[0]
    script = re.search(r"(?s)```sh\n(.*?)```", section)[1]
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, check=True)
    command, *shown = re.search(r"(?s)```console\n\$ extrap-pipeline (.*?)\n```", section)[1].splitlines()
    printed = cli(*command.split()).out
    assert [line for line in shown if line.split()[1] not in printed] == []
    first = cli("rank", *command.split()[2:], "--format", "json").rows[0]
    assert first["callpath"] in ("contains", "same (distinct.py)", "<genexpr> (distinct.py)")
    assert "n^2" in first["formula"]
