"""Call paths that one process runs while the others wait."""

import json
from pathlib import Path

import numpy as np
import pytest

import extrap_pipeline as ep
from sample_profiles.cube_writer import write_run

SCALES = [16, 32, 64, 128, 256]

pytestmark = pytest.mark.usefixtures("cli")


def on_first(p, seconds):
    return np.where(np.arange(p) == 0, seconds, 0)


def run_serial(parts, work=40, **options):
    """Rank 0 spends `parts(p)` in some call paths, and the others wait as long."""
    for p in SCALES:
        serial = {callpath: on_first(p, seconds) for callpath, seconds in parts(p).items()}
        waiting = sum(parts(p).values()) - sum(serial.values())
        write_run(f"runs/a.p{p}", {"main->work": work, "main->MPI_Barrier": waiting, **serial}, processes=p)
    return ep.run("runs", jobs=1, top=None, **options).ranking


def write_summaries():
    """As Caliper's Spot profiles, whose mean is over the ranks that entered a region."""
    for p in SCALES:
        regions = {
            "main": (70, 70, 70, 70 * p),
            "main/merge": (60, 60, 60, 60),
            "main/MPI_Barrier": (0, 60 - 60 / p, 60, 60 * p - 60),
        }
        titles = [f"{operation}#inclusive#sum#time.duration" for operation in ("min", "avg", "max", "sum")]
        records = [{"path": path, **dict(zip(titles, map(float, row), strict=True))} for path, row in regions.items()]
        described = {title: {"attribute.unit": "sec"} for title in titles}
        document = {"records": records, "attributes": described, "globals": {"jobsize": p}}
        Path(f"a.p{p}.json").write_text(json.dumps(document))
    return [f"a.p{p}.json" for p in SCALES]


def imbalanced(ranking):
    return [
        callpath for callpath, flags in zip(ranking.callpath, ranking["flags"], strict=True) if "imbalanced" in flags
    ]


@pytest.mark.parametrize("options", [{}, {"reduce": "mean"}, {"scaling": "strong"}])
def test_a_serial_part_is_named_with_its_time_and_growth(options):
    ranking = run_serial(lambda p: {"main->merge": p / 4}, **options)
    assert imbalanced(ranking) == ["main->merge"]
    assert ranking.set_index("callpath").slowest.to_dict() == pytest.approx(
        {"main": 0, "main->work": 40, "main->merge": 64, "main->MPI_Barrier": 64}
    )
    (part,) = ranking.attrs["serial_parts"]
    assert (part["callpath"], part["growth"], part["waiting"]) == ("main->merge", "p", "main->MPI_Barrier")
    assert (part["slowest"], part["mean"], part["share"]) == pytest.approx((64, 0.25, 64 / 104))


def test_it_is_never_negligible_and_comes_before_the_table(cli):
    ranking = run_serial(lambda p: {"main->merge": 60, "main->log": 5}).set_index("callpath")
    assert (ranking.negligible["main->merge"], ranking.negligible["main->log"]) == (False, True)
    assert not ep.rank(by="region").set_index("callpath").negligible["merge"]
    for arguments in (["--top", 1], ["--at", "p=4096"], ["--by", "kind"], ["--inclusive"]):
        first = cli("rank", *arguments).out.partition("\n\n")[0].replace("\n", " ")
        assert first.startswith("main->merge takes 60 s"), arguments
        assert "stays constant. It is the likely cause of the waiting in main->MPI_Barrier." in first


def test_a_serial_part_of_many_small_callees():
    ranking = run_serial(lambda p: {f"main->output->write{k}": 3 for k in range(10)})
    (part,) = ranking.attrs["serial_parts"]
    assert (imbalanced(ranking), part["with_callees"], part["slowest"]) == (["main->output"], True, pytest.approx(30))


def test_ranks_that_differ_a_little_have_no_serial_part():
    for p in SCALES:
        work = np.linspace(30, 50, p)
        write_run(f"runs/a.p{p}", {"main->work": work, "main->rest": 70 - work}, processes=p)
    ranking = ep.run("runs", jobs=1).ranking
    assert (imbalanced(ranking), ranking.attrs["serial_parts"]) == ([], [])


def test_a_call_path_that_waits_is_not_called_the_cause():
    (part,) = run_serial(lambda p: {"main->MPI_Recv": 60}).attrs["serial_parts"]
    assert (part["callpath"], part["waiting"]) == ("main->MPI_Recv", None)


def test_the_extremes_of_a_summary(cli):
    ranking = ep.run(write_summaries(), jobs=1).ranking
    assert (imbalanced(ranking), ranking.attrs["total"]["measured"]) == (["main->merge"], pytest.approx(70))
    assert ranking.attrs["serial_parts"][0]["slowest"] == 60
    assert ep.measurements(metric="time", callpath="merge", reduce="max").value.tolist() == [60] * 5
    assert "--reduce mean, min or max" in cli("measurements", "--reduce", "median", code=2).err
    summed = ep.measurements(callpath="main", where="p=16", scaling="strong", inclusive=True).set_index("metric").value
    assert (summed["time"], summed["sum#inclusive#sum#time.duration"]) == pytest.approx((70 * 16, 70 * 16))


def test_a_table_in_which_ranks_lack_the_rows_that_they_did_not_run():
    for p in SCALES:
        lines = [f"{p},{rank},solve,10" for rank in range(p)] + [f"{p},0,merge,60"]
        lines += [f"{p},{rank},wait,60" for rank in range(1, p)]
        Path(f"t{p}.csv").write_text("\n".join(["p,rank,callpath,time", *lines]))
    ranking = ep.run([f"t{p}.csv" for p in SCALES], jobs=1).ranking
    assert (imbalanced(ranking), ranking.attrs["total"]["measured"]) == (["merge"], pytest.approx(70))


@pytest.mark.corpus
def test_the_real_merge_sort(cli, corpus):
    files = sorted(corpus.glob("caliper/mergesort/p*-a268435456-i1.cali"))
    text = cli("run", *files, "--param", "p=@num_procs", "--metric", "time", "--jobs", 1).out.replace("\n", " ")
    assert "main->comp->comp_large takes 86.6 s on its slowest location" in text  # `Max time/rank` of that run
    assert "likely cause of the waiting in main->comm->comm_large->MPI_Gather" in text
