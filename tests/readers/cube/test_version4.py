"""Each feature of the Cube4 format, on profiles from our own writer."""

import gzip
import itertools
import struct
import tarfile
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from extrap_pipeline.reader import Match, ReadOptions
from extrap_readers.cube import CubeReader
from extrap_readers.cube.system import read_system, scan_system
from sample_profiles.cube_writer import CubeLayout, CubeMetric, Node, system_xml, write_archive, write_cubex, write_run
from tests.readers.cube.archives import members_of
from tests.readers.profilers import column, detected, reduced, refusal, stored_rows

READER = CubeReader()
# r(a(c(e)), b(d)) and a second root s(t), with ids in neither of the two row orders
NODES = [Node("r"), Node("s"), Node("a", 0), Node("b", 0), Node("t", 1), Node("d", 3), Node("c", 2), Node("e", 6)]
PATHS = ["r", "s", "r->a", "r->b", "s->t", "r->b->d", "r->a->c", "r->a->c->e"]
ONE, TWO = system_xml([["thread"]]), system_xml([["thread"]] * 2)
CHAIN = [Node("main"), Node("f", 0)]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "profile.cubex"


@pytest.mark.parametrize(
    "layout", [CubeLayout(*flags) for flags in itertools.product("<>", *[(False, True)] * 3)], ids=str
)
@pytest.mark.parametrize("kind", ["EXCLUSIVE", "INCLUSIVE"])
def test_every_layout_gives_the_same_rows(file, layout, kind):
    values = np.arange(1.0, 17).reshape(8, 2)
    values[3] = 0
    profile = READER.read(write_cubex(file, NODES, [CubeMetric("m", values, kind)], TWO, layout), ReadOptions())
    assert {path: list(row) for path, row in stored_rows(profile, "m").items()} == dict(
        zip(PATHS, values.tolist(), strict=True)
    )
    assert profile.metrics[0].inclusive == (kind == "INCLUSIVE")


@pytest.mark.parametrize(("kind", "order"), [("EXCLUSIVE", "racebdst"), ("INCLUSIVE", "rabcedst")])
def test_row_orders_as_the_format_defines_them(file, kind, order):
    members = members_of(write_cubex(file, NODES, [CubeMetric("m", np.ones((8, 1)), kind)], ONE))
    write_archive(file, members | {"0.data": b"CUBEX.DATA" + struct.pack("<8d", *range(8))})
    rows = stored_rows(READER.read(file, ReadOptions()), "m")
    assert "".join(path[-1] for path in sorted(rows, key=lambda path: rows[path][0])) == order


@pytest.mark.parametrize("dtype", ["FLOAT", *(f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64))])
@pytest.mark.parametrize("byte_order", "<>")
def test_scalar_types_do_not_overflow_in_sums(file, dtype, byte_order):
    write_cubex(file, CHAIN, [CubeMetric("m", [[100, 127], [120, 127]], dtype=dtype)], TWO, CubeLayout(byte_order))
    assert column(reduced(READER, file), "m", "inclusive_sum") == {"main": 474, "main->f": 247}


def test_signed_values_may_be_negative(file):
    write_cubex(file, CHAIN, [CubeMetric("m", [[-5], [2]], dtype="INT32")], ONE)
    assert column(reduced(READER, file), "m", "inclusive_sum") == {"main": -3, "main->f": 2}


@pytest.mark.parametrize("byte_order", "<>")
def test_tau_atomic_gives_its_sum(file, byte_order):
    tuples = np.array([[(2, 1, 4, 5, 17)], [(1, 7, 7, 7, 49)]], "u4,f8,f8,f8,f8")
    result = reduced(
        READER, write_cubex(file, CHAIN, [CubeMetric("m", tuples, dtype="TAU_ATOMIC")], ONE, CubeLayout(byte_order))
    )
    assert column(result, "m") == {"main": 5, "main->f": 7}


def test_a_wrapped_counter_is_subtracted_before_it_is_clamped(file):
    values = np.array([[1], [2**64 - 7]], np.uint64)
    write_cubex(file, CHAIN, [CubeMetric("m", values, "INCLUSIVE", "UINT64")], ONE)
    assert column(reduced(READER, file), "m") == {"main": 8, "main->f": 0}


def test_large_counters_are_subtracted_exactly(file):
    write_cubex(file, CHAIN, [CubeMetric("m", [[2**60 + 3], [2**60]], "INCLUSIVE", "UINT64")], ONE)
    assert column(reduced(READER, file), "m")["main"] == 3


def test_nested_metrics_are_read_and_unreadable_ones_are_named(file):
    formula = (
        "<cubepl locationwise=false>metric::time() < 1 && 2</cubepl><cubeplaggr cubeplaggrtype=plus>a</cubeplaggr>"
    )
    metrics = [
        CubeMetric("time", [[5], [3]], nested=[CubeMetric("mpi", [[0], [2]])]),
        CubeMetric("ratio", None, "POSTDERIVED", extra_xml=formula),
        CubeMetric("spread", [[1], [1]], dtype="HISTOGRAM(5)"),
        CubeMetric("unused", None),
    ]
    result = reduced(READER, write_cubex(file, CHAIN, metrics, ONE))
    assert {name: list(column(result, name).values()) for name in result.metrics} == {
        "time": [5, 3],
        "mpi": [0, 2],
        "unused": [0, 0],
    }
    assert [note.split("'")[1] for note in result.notes] == ["ratio", "spread"]
    assert not result.damage


def test_minimum_and_maximum_are_never_summed_and_unvisited_locations_never_win(file):
    values = {"main": [9, 8, 7], "main->f": [2, 0, 3]}
    write_run(file, processes=3, visits={"main": 1, "main->f": [1, 0, 1]}, min_time=values, max_time=values)
    result = reduced(READER, file)
    assert column(result, "min_time", "min") == column(result, "min_time", "sum") == {"main": 7, "main->f": 2}
    assert column(result, "min_time", "inclusive_max")["main"] == 8
    assert column(result, "max_time", "inclusive_sum") == {"main": 9, "main->f": 3}


def test_siblings_are_added_unless_a_parameter_tells_them_apart(file):
    nodes = [
        Node("main"),
        Node("f", 0),
        Node("f", 0),
        Node("solve", 0, {"level": 2.0}),
        Node("solve", 0, {"level": 3, "by": "cg"}),
    ]
    nodes += [Node("kernel", 0, {"callsite id": 7}), Node("kernel", 0, {"callsite id": 8})]
    result = reduced(READER, write_cubex(file, nodes, [CubeMetric("m", np.arange(7)[:, None])], ONE))
    expected = {"main": 0, "main->f": 3, "main->solve[level=2]": 3, "main->solve[level=3,by=cg]": 4, "main->kernel": 11}
    assert column(result, "m") == expected


def test_clusters_of_iterations_become_one_call_path(file):
    nodes = [Node("loop"), Node("instance=1", 0), Node("instance=5", 0), Node("f", 1), Node("f", 2)]
    attributes = {"CLUSTERING": "ON", "CLUSTER ROOT CNODE ID": "0", "CLUSTER MAPPING 0": "1", "CLUSTER MAPPING 1": "2"}
    result = reduced(
        READER, write_cubex(file, nodes, [CubeMetric("m", [[1], [2], [3], [4], [5]])], ONE, None, attributes)
    )
    assert column(result, "m") == {"loop": 1, "loop->iteration": 5, "loop->iteration->f": 9}
    assert "iteration" in result.notes[0]


def test_columns_go_by_location_id_and_only_processes_count(file):
    system = system_xml([["thread", "thread", "gpu"], ["thread", "thread"]], ids=[0, 2, 4, 1, 3])
    where = READER.read(write_cubex(file, CHAIN, [CubeMetric("m", np.ones((2, 5)))], system), ReadOptions()).locations
    assert (list(where.ranks), list(where.is_thread)) == ([0, 1, 0, 1, 0], [True] * 4 + [False])
    assert (where.processes, where.threads) == (2, 2)


def test_metric_locations_do_not_dilute_the_mean(file):
    metrics = [
        CubeMetric("time", [[4, 0, 2]]),
        CubeMetric("energy", [[0, 10, 0]]),
        CubeMetric("peak", [[0, 7, 0]], dtype="MAXDOUBLE"),
    ]
    result = reduced(READER, write_cubex(file, [Node("main")], metrics, system_xml([["thread", "metric"], ["thread"]])))
    assert column(result, "time") == {"main": 3}
    assert (column(result, "energy", "sum"), column(result, "peak", "max")) == ({"main": 10}, {"main": 7})


@given(st.lists(st.lists(st.sampled_from(["thread", "gpu", "metric"]), max_size=3), max_size=5), st.randoms())
def test_scanning_the_system_equals_parsing_it(processes, random):
    processes = [["thread"], *processes]
    count = sum(map(len, processes))
    text = system_xml(processes, random.sample(range(count), count))
    np.testing.assert_equal(vars(scan_system(text)), vars(read_system(ElementTree.fromstring(text))))


def test_a_system_in_another_layout_is_parsed(file):
    system = TWO.replace('<location Id="1">', "<location  Id='1'>")
    assert scan_system(system) is None
    assert column(reduced(READER, write_cubex(file, [Node("main")], [CubeMetric("m", [[1, 3]])], system)), "m") == {
        "main": 2
    }


def test_a_deep_tree_needs_no_recursion(file):
    nodes = [Node("f", parent) for parent in range(-1, 2_999)]
    result = reduced(
        READER, write_cubex(file, nodes, [CubeMetric("m", np.arange(3_000, 0, -1)[:, None], "INCLUSIVE")], ONE)
    )
    assert list(column(result, "m").values()) == [1] * 3_000


def test_names_stay_intact(file):
    names = ["operator<<(a&)", "größe", "=1+1", "<system>"]
    assert reduced(READER, write_run(file, {(name,): 1 for name in names})).callpaths == sorted(names)
    members = members_of(file)
    write_archive(file, members | {"anchor.xml": members["anchor.xml"].decode().encode("latin-1")})
    assert reduced(READER, file).callpaths == sorted(names)


def _bad_checksums(members):
    return b"".join(
        _header(name, len(content))[:148] + b"0000001\0\0" + _header(name, len(content))[157:] + _padded(content)
        for name, content in members.items()
    )


def _zero_blocks(members):
    return b"".join(_header(name, len(content)) + _padded(content) + bytes(512) for name, content in members.items())


def _pax_sizes(members):
    parts = []
    for name, content in members.items():
        info = tarfile.TarInfo(name)
        info.pax_headers = {"size": str(len(content))}
        parts += [info.tobuf(tarfile.PAX_FORMAT), _padded(content)]
    return b"".join(parts)


def _gzipped(members):
    return gzip.compress(_zero_blocks(members))


def _packed_by_hand(members):
    return _zero_blocks({"./": b"", **{f"./{name}": content for name, content in reversed(members.items())}})


def _header(name, size):
    info = tarfile.TarInfo(name)
    info.size = size
    return info.tobuf(tarfile.USTAR_FORMAT)


def _padded(content):
    return content + bytes(-len(content) % 512)


@pytest.mark.parametrize("pack", [_bad_checksums, _zero_blocks, _pax_sizes, _gzipped, _packed_by_hand])
def test_odd_archives_are_detected_and_read(file, pack):
    renamed = file.with_name("meaningless")
    renamed.write_bytes(pack(members_of(write_run(file, {"main": 1, "main->f": [2, 4]}, processes=2))))
    assert detected(READER, renamed) == Match.CONTENT
    assert column(reduced(READER, renamed), "time") == {"main": 1, "main->f": 3}


def test_another_tar_archive_is_not_claimed(tmp_path):
    assert detected(READER, write_archive(tmp_path / "notes.tar", {"notes.txt": b"hello"})) == Match.NO


def test_launch_geometry_does_not_part_a_kernel(file):
    launches = [{"blocks per grid": 2048, "threads per block": 256}, {"teams granted": 8, "teams requested": 8}]
    nodes = [Node("main"), *(Node("stencil", 0, launch) for launch in launches)]
    result = reduced(READER, write_cubex(file, nodes, [CubeMetric("m", [[1], [2], [3]])], ONE))
    assert column(result, "m") == {"main": 1, "main->stencil": 5}


def test_the_time_of_the_tuple_format_is_refused_with_the_cause(file):
    ticks = np.array([[(1, 3e9, 3e9, 3e9, 9e18)], [(1, 2e9, 2e9, 2e9, 4e18)]], "u4,f8,f8,f8,f8")
    metrics = [CubeMetric(name, ticks, dtype="TAU_ATOMIC") for name in ("time", "PAPI_TOT_INS", "visits")]
    result = reduced(READER, write_cubex(file, CHAIN, metrics, ONE))
    assert list(result.metrics) == ["visits"]
    assert "clock ticks" in result.notes[-1]
    assert "clock ticks" in refusal(READER, write_cubex(file, CHAIN, metrics[:1], ONE))


def test_the_mean_of_summed_threads_is_over_the_threads_and_their_extremes_are_unknown(file):
    metrics = [CubeMetric("time", [[8], [4]]), CubeMetric("num_threads", [[4], [4]], dtype="UINT64", unit="threads")]
    columns = reduced(READER, write_cubex(file, CHAIN, metrics, ONE)).metrics["time"].columns
    assert {name: values.tolist() for name, values in columns.items() if "inclusive" not in name} == {
        "value": [2, 1],
        "sum": [8, 4],
    }
