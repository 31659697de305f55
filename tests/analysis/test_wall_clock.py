"""For each public profile, the default total is the wall-clock time.

That time is read from the files without our readers where they state it, and else it is the value of the root on the
first thread of each process. Of Extra-P's series, `allowed_formats` repeats the same files under other names, and the
`negative_example` folders are invalid.
"""

import json
import re
import sqlite3
import warnings
from collections import defaultdict
from contextlib import closing

import numpy as np
import pytest
from caliperreader import read_caliper_contents
from pycubexr import CubexParser

import extrap_pipeline as ep
from extrap_pipeline.reader import ReadOptions
from extrap_readers.cube import Cube3Reader, CubeReader
from extrap_readers.hpctoolkit import HPCToolkitReader

MEAN = "avg#inclusive#sum#time.duration"

pytestmark = [pytest.mark.corpus, pytest.mark.usefixtures("cli")]


def totals(path, metric="time", **options):
    """The total of each run, sorted. That of the largest run must be the one that `rank` shows."""
    ranking = ep.run(path, metric=metric, jobs=1, top=None, **options).ranking
    counted = ranking.callpath[ranking.measured_share.notna() | ranking.measured.isna()]
    rows = ep.measurements(metric=metric)
    run = [name for name in rows if name.startswith("param_")] + ["repetition"]
    sums = rows[rows.callpath.isin(counted)].groupby(run).value.sum()
    assert sums.min() * 0.999 <= ranking.attrs["total"]["measured"] <= sums.max() * 1.001
    return sorted(sums)


def assert_wall_clock(found, expected):
    assert found == pytest.approx(sorted(expected), rel=0.02)


def on_first_threads(reader, path, name):
    """From the rows as they are in the file: all roots with their callees."""
    profile = reader.read(path, ReadOptions())
    metric, where = next(one for one in profile.metrics if one.name == name), profile.locations
    nodes = np.flatnonzero((profile.tree.parents < 0) | (not metric.inclusive))
    first = {}
    for rank, is_thread, value in zip(where.ranks, where.is_thread, metric.rows(nodes).sum(axis=0), strict=True):
        if is_thread:
            first.setdefault(rank, value)
    return np.mean(list(first.values()))


def test_each_single_cube_profile(corpus):
    files = sorted([*corpus.glob("cube/single/*.cube*"), *corpus.glob("cube/single/*/*.cubex")])
    synthetic = {"syntax-4.0.cubex": "Uniq_name1", "value-types.cubex": "DOUBLE"}
    assert len(files) == 15
    for number, file in enumerate(files):
        reader, time = Cube3Reader() if file.suffix == ".cube" else CubeReader(), synthetic.get(file.name, "time")
        total = ep.run(file, store=f"s{number}", metric=time, jobs=1).ranking.attrs["total"]["measured"]
        assert total == pytest.approx(on_first_threads(reader, file, time), rel=0.02), file


def test_the_gpu_profile_by_another_library(corpus):
    file = corpus / "cube/single/cuda.cubex"
    with warnings.catch_warnings(action="ignore"), CubexParser(file) as parser:
        root = parser.get_metric_values(parser.get_metric_by_name("time")).cnode_values(parser.get_root_cnodes()[0])
    assert_wall_clock(totals(file), [root[0]])


@pytest.mark.parametrize(
    "series",
    [
        "lulesh",
        "extrap/extra_file",
        "extrap/extra_folder",
        "extrap/multi_parameter",
        "extrap/simple_threaded",
        "extrap/single_parameter",
    ],
)
def test_cube_series(corpus, series):
    folder = corpus / "cube/series" / series
    assert_wall_clock(
        totals(folder), [on_first_threads(CubeReader(), file, "time") for file in folder.glob("*/*.cubex")]
    )


@pytest.mark.parametrize(
    ("series", "parameters"),
    [
        ("lulesh-weak", "p=@jobsize"),
        ("lulesh-strong", "p=@jobsize"),
        ("lulesh-grid", "p=@jobsize,size=@problem_size"),
        ("mergesort", "p=@num_procs,n=@InputSize,kind=@InputType"),
    ],
)
def test_caliper_series(corpus, series, parameters):
    """The total also has the time outside the root, and LULESH states that of its loop alone. The ranks of the sort
    start at different times. So the stated time, or else the slowest rank's, is up to 3.5% off in 7 of the runs."""
    roots, stated = [], []
    for file in (corpus / "caliper" / series).glob("*.cali"):
        records, about = read_caliper_contents(str(file))
        (root,) = (one for one in records if one.get("path") in ("main", ["main"]))
        outside = [one for one in records if "path" not in one and MEAN in one]
        roots.append(sum(float(one[MEAN]) for one in [root, *outside]))
        stated.append(float(about.get("elapsed_time") or root["max#inclusive#sum#time.duration"]))
    found = totals(corpus / "caliper" / series, param=parameters)
    assert_wall_clock(found, roots)
    assert found == pytest.approx(sorted(stated), rel=0.04)


@pytest.mark.parametrize("cores", ["1core", "8cores"])
def test_caliper_by_rank(corpus, cores):
    file = corpus / f"caliper/lulesh-json/lulesh-annotation-profile-{cores}.json"
    document, ranks = json.loads(file.read_text()), defaultdict(float)
    for row in (dict(zip(document["columns"], cells, strict=True)) for cells in document["data"]):
        ranks[row["mpi.rank"]] += row["sum#time.duration"] / 1e6
    assert_wall_clock(totals(file), [max(ranks.values())])


def test_each_hpctoolkit_database_with_a_clock(corpus):
    """The others have only counters, or only the time of the GPU."""
    without = []
    for folder in sorted(corpus.glob("hpctoolkit/*.d")):
        names = [metric.name for metric in HPCToolkitReader().read(folder, ReadOptions()).metrics]
        if clock := next((name for name in names if re.search("TIME|cpu-clock", name)), None):
            total = ep.run(folder, store=folder.name, metric=clock, jobs=1).ranking.attrs["total"]["measured"]
            assert total == pytest.approx(on_first_threads(HPCToolkitReader(), folder, clock), rel=0.02), folder
        else:
            without.append(folder.name)
    assert without == ["inline.d", "loops-cuda-nvidia-t.d", "recursion-cuda-nvidiapc-t.d", "saxpy-mpi-cuda.d"]


def test_tau(corpus):
    roots = [
        re.search(r'^"\.TAU application" \S+ \S+ \S+ (\S+)', file.read_text(), re.MULTILINE)[1]
        for file in corpus.glob("tau/cpi/profile.*")
    ]
    assert_wall_clock(totals(corpus / "tau/cpi"), [np.mean(np.array(roots, float)) / 1e6])


def test_nsight_from_the_first_call_to_the_last(corpus):
    file = corpus / "nsight/cloverleaf.sqlite"
    with closing(sqlite3.connect(f"{file.as_uri()}?immutable=1", uri=True)) as database:
        ((span,),) = database.execute("SELECT max(end) - min(start) FROM CUPTI_ACTIVITY_KIND_RUNTIME")
    assert_wall_clock(totals(file), [span / 1e9])
    kernels = ep.rank(callpath="cudaLaunchKernel->*")
    assert all("concurrent" in flags for flags in kernels["flags"])
    assert (kernels.measured.sum(), kernels.attrs["serial_parts"]) == (pytest.approx(0.29440454), [])


@pytest.mark.parametrize(
    ("folder", "largest", "stated"),
    [("lammps", "*-256-*", r"Loop time of (\S+)"), ("petsc", "*-00768.log", r"Time \(sec\):\s+(\S+)")],
)
def test_the_largest_run_of_logs(corpus, folder, largest, stated):
    times = [float(re.search(stated, file.read_text())[1]) for file in (corpus / "logs" / folder).glob(largest)]
    total = ep.run(corpus / "logs" / folder, jobs=1).ranking.attrs["total"]["measured"]
    assert total == pytest.approx(np.mean(times), rel=0.02)
