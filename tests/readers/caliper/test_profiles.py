"""Caliper's stream format and json-split."""

import gzip
import json
import math

import pytest
from caliperreader import read_caliper_contents
from hypothesis import given

from extrap_pipeline.reader import Match, ReadOptions
from extrap_readers.caliper import CaliperReader
from extrap_readers.caliper.attributes import Attribute
from tests.readers.profilers import assert_error_or_valid, column, damaged, detected, reduced, refusal
from tests.reduced import reduce_profile

READER = CaliperReader()
# Four ranks, of which only one enters `größe, a=b`. The region `outer` has no record of its own.
SPOT = """__rec=node,id=12,attr=10,data=64,parent=3
__rec=node,id=13,attr=8,data=attribute.alias,parent=12
__rec=node,id=14,attr=8,data=attribute.unit,parent=12
__rec=node,id=15,attr=8,data=spot.channel,parent=12
__rec=node,id=20,attr=10,data=65,parent=5
__rec=node,id=21,attr=14,data=sec,parent=20
__rec=node,id=22,attr=8,data=avg#inclusive#sum#time.duration,parent=21
__rec=node,id=23,attr=8,data=sum#inclusive#sum#time.duration,parent=21
__rec=node,id=24,attr=13,data=Min time/rank,parent=21
__rec=node,id=25,attr=8,data=min#inclusive#sum#time.duration,parent=24
__rec=node,id=26,attr=8,data=min#min#aggregate.slot,parent=20
__rec=node,id=30,attr=10,data=268,parent=3
__rec=node,id=31,attr=8,data=region,parent=30
__rec=node,id=32,attr=31,data=main
__rec=node,id=33,attr=31,data=größe\\, a\\=b,parent=32
__rec=node,id=34,attr=31,data=outer,parent=32
__rec=node,id=35,attr=31,data=MPI_Wait,parent=34
__rec=node,id=36,attr=15,data=timeseries
__rec=ctx,attr=22=23=25=26,data=0.5=2.0=0.25=0
__rec=ctx,ref=32,attr=22=23=25=26,data=10.0=40.0=9.0=1
__rec=ctx,ref=33,attr=22=23=25=26,data=8.0=8.0=8.0=2
__rec=ctx,ref=35,attr=22=23=25=26,data=3.0=12.0=1.0=3
__rec=ctx,ref=32=36,attr=22,data=99.0
__rec=node,id=40,attr=10,data=512,parent=1
__rec=node,id=41,attr=8,data=jobsize,parent=40
__rec=node,id=42,attr=41,data=4
__rec=globals,ref=42
"""
SPOT_TIMES = {"<no region>": 0.5, "main": 5, "main->größe, a=b": 2, "main->outer": 0, "main->outer->MPI_Wait": 3}


def json_split(title="sum#time.duration", scale=1e6, **unit):
    rows = [[1, 0, 0], [3, 1, 0], [2, 0, 1], [6, 0, 1]]
    document = {
        "data": [[value * scale, rank, node] for value, rank, node in rows],
        "columns": [title, "mpi.rank", "path"],
        "column_metadata": [{"is_value": True, **unit}, {"is_value": True}, {"is_value": False}],
        "nodes": [{"label": "main", "column": "path"}, {"label": "f", "column": "path", "parent": 0}],
        "size": "30",
    }
    return json.dumps(document)


def saved(folder, content):
    (file := folder / "meaningless").write_bytes(content.encode() if isinstance(content, str) else content)
    return file


@pytest.mark.parametrize(
    "content",
    [
        SPOT,
        SPOT.replace("jobsize", "size"),
        SPOT.encode("utf-16"),
        SPOT.encode("latin-1"),
        gzip.compress(SPOT.encode()),
        SPOT.replace("\n", "\r\n\r\n"),
    ],
    ids=["plain", "no job size", "utf-16", "latin-1", "gzip", "blank lines"],
)
def test_time_is_the_exclusive_mean_over_all_ranks(tmp_path, content):
    file = saved(tmp_path, content)
    assert detected(READER, file) == Match.CONTENT
    result = reduced(READER, file)
    assert column(result, "time") == SPOT_TIMES
    assert list(result.metrics) == ["time", "sum#inclusive#sum#time.duration", "Min time/rank"]


def test_a_minimum_is_not_subtracted_and_metadata_is_kept(tmp_path):
    file = saved(tmp_path, SPOT)
    result = reduced(READER, file)
    assert column(result, "Min time/rank")["main"] == column(result, "Min time/rank", "inclusive_mean")["main"] == 9
    assert "time series" in result.notes[0]
    assert READER.read(file, ReadOptions()).metadata == {"jobsize": "4"}


@pytest.mark.parametrize(
    ("content", "factor"),
    [
        (json_split(), 1),
        (json_split(scale=0.5), 0.5),
        (json_split(scale=1), 1),
        (json_split("sum#time.duration.ns", 1e9), 1),
        (json_split("time", 1_000, **{"attribute.unit": "sec"}), 1_000),
    ],
    ids=["microseconds", "seconds", "whole seconds", "nanoseconds", "stated"],
)
def test_json_split_has_ranks_as_locations_and_time_in_seconds(tmp_path, content, factor):
    file = saved(tmp_path, content)
    assert detected(READER, file) == Match.CONTENT
    result, profile = reduced(READER, file), READER.read(file, ReadOptions())
    assert column(result, "time") == pytest.approx({"main": 2 * factor, "main->f": 4 * factor})
    assert column(result, "time", "inclusive_max")["main"] == pytest.approx(9 * factor)
    assert (list(result.metrics), profile.locations.processes, profile.metadata) == (["time"], 2, {"size": "30"})


@pytest.mark.parametrize(
    ("name", "inclusive", "combine"),
    [
        ("avg#scale#sum#time.duration.ns", False, "sum"),
        ("avg#time.duration", False, "max"),
        ("variance#inclusive#sum#time.duration", True, "max"),
        ("sum#time.inclusive.duration", True, "sum"),
        ("avg#ratio#bytes/time.duration.ns", False, "max"),
        ("Avg time/rank", True, "sum"),
        ("Avg time/rank (exc)", False, "sum"),
        ("Min time/rank", True, "min"),
        ("time (inc)", True, "sum"),
    ],
)
def test_what_a_name_says(name, inclusive, combine):
    assert (Attribute(name).is_metric, Attribute(name).inclusive, Attribute(name).combine) == (True, inclusive, combine)


def test_a_recorded_nan_does_not_count_as_zero(tmp_path):
    times = column(reduced(READER, saved(tmp_path, json_split(scale=1).replace("[6, 0, 1]", "[NaN, 0, 1]"))), "time")
    assert times["main"] == 2
    assert not math.isfinite(times["main->f"])


def test_gpu_kernels_are_call_paths_and_threads_are_locations(tmp_path):
    document = json.loads(json_split("time", 1))
    document["nodes"].append({"label": "saxpy"})
    document["columns"] += ["cupti.kernel.name", "omp.thread.id"]
    document["column_metadata"] += [{"is_value": False}, {"is_value": True}]
    for row, more in zip(document["data"], ([None, None], [None, 0], [2, 0], [None, 1]), strict=True):
        row += more
    file = saved(tmp_path, json.dumps(document))
    assert column(reduced(READER, file), "time", "sum") == {"main": 4, "main->f": 6, "main->f->saxpy": 2}
    assert list(READER.read(file, ReadOptions()).locations.ranks) == [0, 0, 1]


def test_a_table_that_pandas_split_is_not_claimed(tmp_path):
    assert detected(READER, saved(tmp_path, '{"columns":["p"],"index":[0],"data":[[1]]}')) == Match.NO


DEEP = "".join(f"__rec=node,id={k},attr=31,data=f,parent={k - 1}\n" for k in range(43, 50_000))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (SPOT[: SPOT.index("__rec=ctx,ref=35")], "cut short"),
        (SPOT.replace("data=8.0=8.0=8.0=2", "data=8.0=8"), "Line 21"),
        (SPOT.replace("data=10.0", "data=ten"), "Line 20 has 'ten'"),
        (SPOT.replace("data=outer,parent=32", "data=outer,parent=34"), "Line 16"),
        (SPOT.replace("ref=35", "ref=77"), "Line 22"),
        (SPOT + SPOT, "joined"),
        (SPOT + DEEP, "levels deep"),
        (json_split().replace('"parent": 0', '"parent": 1'), "Entry 1"),
        (json_split().replace("0, 1]]", "0, 2]]"), "Row 4"),
        ('{"data": ' + "[" * 100_000, "nested too deeply"),
    ],
    ids=range(11),
)
def test_bad_input_is_explained(tmp_path, content, cause):
    assert cause in refusal(READER, saved(tmp_path, content))


@pytest.mark.parametrize("sound", [SPOT, json_split()], ids=["cali", "json"])
def test_damage_gives_an_error_or_a_result(tmp_path, sound):
    @given(damaged(sound.encode()))
    def check(content):
        assert_error_or_valid(READER, saved(tmp_path, content))

    check()


@pytest.mark.corpus
def test_every_real_stream_equals_caliper_reader(corpus):
    files = sorted(corpus.glob("caliper/*/*.cali"))
    assert len(files) == 350
    for file in files:
        records, metadata = read_caliper_contents(str(file))
        ranks = int(metadata.get("jobsize") or metadata["num_procs"])
        totals = {
            "->".join(r.get("path", ["<no region>"])): float(r["sum#inclusive#sum#time.duration"]) for r in records
        }
        result = reduced(READER, file)
        assert column(result, "time", "inclusive_mean") == pytest.approx(
            {p: t / ranks for p, t in totals.items()}, abs=2e-6
        )
        assert min(column(result, "time").values()) > -1e-5


@pytest.mark.corpus
@pytest.mark.parametrize(("name", "ranks"), [("1core", 1), ("8cores", 8)])
def test_real_json_split_adds_up_to_calipers_own_inclusive_time(corpus, name, ranks):
    file = corpus / f"caliper/lulesh-json/lulesh-annotation-profile-{name}.json"
    main = [inclusive / 1e6 for inclusive, _, _, node in json.loads(file.read_text())["data"] if node == 0]
    result = reduced(READER, file)
    assert len(main) == READER.read(file, ReadOptions()).locations.processes == ranks
    assert column(result, "time", "inclusive_max")["main"] == pytest.approx(max(main))
    assert column(result, "time", "inclusive_sum")["main"] == pytest.approx(sum(main))


@pytest.mark.corpus
def test_lulesh_goes_to_a_ranking_once_a_parameter_is_named(corpus, cli):
    assert "jobsize" in cli("run", corpus / "caliper/lulesh-weak", code=2).err
    rows = cli(
        "run", corpus / "caliper/lulesh-weak", "--param", "p=@jobsize", "--at", "p=1000", "--format", "json"
    ).rows
    assert {row["metric"] for row in rows} == {"time"}
    assert "main->lulesh.cycle->TimeIncrement" in [row["callpath"] for row in rows[:5]]


@pytest.mark.corpus
def test_mergesort_goes_to_a_ranking(corpus, cli):
    options = ["--param", "p=@num_procs", "--param", "n=@InputSize", "--where", "InputType=1", "--format", "json"]
    rows = cli("run", corpus / "caliper/mergesort", *options, "--at", "p=2048,n=268435456").rows
    assert rows[0]["metric"] == "time"
    assert rows[0]["callpath"].startswith("main")
    assert len(cli("measurements", "--metric", "time", "--callpath", "main", "--format", "json").rows) == 70


def test_a_file_of_one_rank_is_not_divided_by_the_size_of_the_job(tmp_path):
    alone = SPOT.replace("0.5=2.0", "0.5=0.5").replace("10.0=40.0", "20.0=20.0").replace("3.0=12.0", "3.0=3.0")
    result = reduced(READER, saved(tmp_path, alone))
    assert column(result, "time", "inclusive_mean")["main"] == 20
    assert "fewer ranks than its job" in result.notes[-1]


def test_times_without_ranks_are_read_by_evidence_or_asked_about(tmp_path):
    def without_ranks(title, **stated):
        document = json.loads(json_split(title, 1, **{"attribute.unit": "sec"})) | stated
        document["columns"][1] = "loop.id"
        return saved(tmp_path, json.dumps(document))

    def whole(path, **own):
        return column(reduce_profile(READER.read(path, ReadOptions(own=own))), "time", "inclusive_mean")["main"]

    path = without_ranks("sum#time.duration", **{"mpi.world.size": "2"})
    assert "--reader-option ranks=" in refusal(READER, path)
    assert (whole(path, ranks="one"), whole(path, ranks="summed")) == (12, 6)
    assert whole(without_ranks("sum#time.duration", jobsize="2")) == 12
    assert whole(without_ranks("sum#scale#cupti.host.duration", **{"mpi.world.size": "2"})) == 6


def test_the_main_thread_is_not_the_one_with_the_lowest_address(tmp_path):
    threads = [("false", 1000, 2.5), ("true", 9000, 7.5)]
    records = [
        {"path": "f", "pthread.is_master": master, "pthread.id": number, "sum#time.duration": time}
        for master, number, time in threads
    ]
    assert column(reduced(READER, saved(tmp_path, json.dumps(records))), "time", "main_thread") == {"f": 7.5}


@pytest.mark.parametrize("alias", ["Mem HWM MB", "Allocated MB", "Alloc tMax"])
def test_a_maximum_under_its_alias_is_never_summed(tmp_path, alias):
    assert column(reduced(READER, saved(tmp_path, json_split(alias, 1))), alias, "inclusive_max")["main"] == 6
