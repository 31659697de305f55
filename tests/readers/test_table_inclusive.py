"""Tables whose values include those of their callees."""

import pandas as pd
import pytest

import extrap_pipeline as ep

POINTS = (2, 4, 8, 16, 32)
OWN_AT_32 = {"main": 2, "main->solve": 1, "main->solve->dot": 16, "main->io": 4}


def frame(header):
    rows = []
    for p in POINTS:
        dot, io = p / 2, p / 8
        inclusive = {"main": 3 + dot + io, "main->solve": 1 + dot, "main->solve->dot": dot, "main->io": io}
        rows += [(callpath, p, value) for callpath, value in inclusive.items()]
    return pd.DataFrame(rows, columns=["callpath", "p", header])


def at_32(**options):
    rows = ep.measurements(where="p=32", **options)
    return dict(zip(rows.callpath, rows.value, strict=True))


@pytest.mark.parametrize(
    ("header", "column"),
    [
        *((header, None) for header in ("inclusive time", "time (inc)", "Time incl. [s]", "cumtime", "InclusiveTime")),
        ("time", "time=inclusive"),
        ("spent", "spent=inclusive:time"),
    ],
)
def test_the_program_takes_what_its_root_takes(cli, header, column):
    ranking = ep.run(frame(header), column=column, at="p=32").ranking
    assert set(ranking.metric.str.lower()) == {"time"}
    assert at_32() == OWN_AT_32
    assert at_32(inclusive=True)["main"] == 23
    assert ranking.set_index("callpath").share["main->solve->dot"] == pytest.approx(16 / 23)


def test_a_missing_caller_and_a_long_table(cli):
    rows = frame("value").assign(metric="time (inc)").query("not (callpath == 'main->solve' and p == 32)")
    ep.ingest(rows)
    assert at_32(metric="time") == {"main": 3, "main->solve->dot": 16, "main->io": 4}
    assert at_32(metric="time", inclusive=True)["main"] == 23


def test_a_frame_of_thicket(cli):
    rows = frame("Avg time/rank")
    mean = rows["Avg time/rank"]
    rows = rows.assign(**{"Max time/rank": 1.1 * mean, "Total time": mean * rows.p, "nid": rows.index % 4})
    rows.insert(1, "profile", rows.p.map(dict(zip(POINTS, [91e11, 34e11, -57e11, 16e12, 72e10], strict=True))))
    contents = ep.ingest(rows).contents
    assert (list(contents.parameters), len(contents.metrics), at_32()) == (["p"], 1, OWN_AT_32)


def test_the_exclusive_column_goes_before_its_inclusive_twin(cli):
    rows = frame("time (inc)").assign(time=1.0)
    assert set(ep.run(rows).ranking.metric) == {"time"}
    assert at_32(metric="time (inc)")["main"] == 23


@pytest.mark.parametrize("header", ["inclusive time", "time"])
def test_without_call_paths_a_main_that_holds_the_rest_is_the_total(cli, header):
    rows = [(name, p, share * p) for p in POINTS for name, share in [("main", 4), ("solve", 3), ("io", 1)]]
    ranking = ep.run(pd.DataFrame(rows, columns=["function", "p", header]), at="p=32").ranking
    assert ranking.set_index("callpath").share["solve"] == pytest.approx(0.75)


def test_values_that_contradict_their_header_are_pointed_out(cli, caplog):
    ep.ingest(frame("time"), store="plain")
    assert "pass --column time=inclusive" in caplog.text
    ep.ingest(frame("inclusive time").assign(**{"inclusive time": 1.0}))
    assert "the callees exceed the value" in caplog.text


def test_a_total_time_beside_a_self_time_is_not_added_up(cli):
    ep.run(frame("Total Time").assign(**{"Self Time": 1.0}))
    assert at_32(metric="Total Time", inclusive=True)["main"] == 23
