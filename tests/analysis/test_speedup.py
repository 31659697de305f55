"""`speedup`, against efficiencies that are worked out by hand."""

import numpy as np
import pytest

import extrap_pipeline as ep
from sample_profiles.cube_writer import write_run
from tests.analysis.test_hybrid import write_hybrid
from tests.experiments import SCALES, write_series

STRONG = {"work": lambda p: 1000 / p, "sync": lambda p: 0.1 * p}


@pytest.fixture
def modeled(cli):
    def run(functions, scales=SCALES, repetitions=1, noise=0, **options):
        return ep.run(write_series("t.jsonl", functions, scales, repetitions, noise), jobs=1, **options)

    return run


def column(rows, key):
    return np.array([row[key] for row in rows])


@pytest.mark.parametrize("options", [{}, {"scaling": "strong"}, {"inclusive": True}, {"reduce": "max"}])
@pytest.mark.parametrize("functions", [STRONG, {"all": lambda p: 1000 / p + 0.1 * p}], ids=["parts", "one"])
def test_exact_strong_scaling_in_any_stored_view(modeled, cli, functions, options):
    modeled(functions, **options)
    rows = cli("speedup", "--format", "json").rows
    p = column(rows, "processes")
    time = 1000 / p + 0.1 * p
    assert p.tolist() == [2, 4, 8, 16, 32, 64, 100, 128, 256, 512]
    assert column(rows, "measured").tolist() == (p <= 32).tolist()
    assert column(rows, "time") == pytest.approx(time, rel=1e-4)
    assert column(rows, "speedup") == pytest.approx(500.2 / time, rel=1e-4)
    assert column(rows, "efficiency") == pytest.approx(1000.4 / (p * time), rel=1e-4)
    assert column(rows, "core_hours") == pytest.approx(p * time / 3600, rel=1e-4)
    assert p[column(rows, "fastest")].tolist() == p[column(rows, "largest_efficient")].tolist() == [100]


@pytest.mark.parametrize("efficiency", ["80", "80%", 0.8])
def test_the_largest_efficient_count_and_its_losses(modeled, cli, efficiency):
    modeled({**STRONG, "serial": lambda p: 0.5})
    frame = ep.speedup(efficiency=efficiency)
    (row,) = frame[frame["largest_efficient"]].to_dict("records")
    assert row["processes"] == 47  # 1001.4 / (1000 + 0.5 p + 0.1 p^2) is 0.805 there, and 0.798 at 48
    shares = {"sync": (220.9 - 0.4) / 1244.4, "serial": (23.5 - 1) / 1244.4}
    assert {one["callpath"]: one["share"] for one in row["losses"]} == pytest.approx(shares, rel=1e-3)
    text = cli("speedup", "--efficiency", efficiency).out
    assert "efficiency of 80% is p=47" in text
    assert "17.7%" in text


def test_weak_scaling(modeled):
    modeled({"work": lambda p: 98, "gather": lambda p: p})
    frame = ep.speedup("p=1000", scaling="weak")
    p = frame["processes"]
    assert (frame.attrs["scaling"], frame.attrs["fastest"], p.iloc[-1]) == ("weak", None, 1000)
    assert frame["efficiency"].tolist() == pytest.approx((100 / (98 + p)).tolist(), rel=1e-4)
    assert frame["speedup"].tolist() == pytest.approx((50 * p / (98 + p)).tolist(), rel=1e-4)
    assert frame.attrs["efficient"]["processes"] in (101, 102)  # at 102 it is exactly a half
    assert ep.speedup(scaling="strong").set_index("processes")["efficiency"][4] == pytest.approx(100 / 102 / 2)


def test_no_figure_is_named_far_from_the_runs(modeled, cli):
    ranking = modeled({"work": lambda p: 1000 / p, "sync": lambda p: 1e-8 * p}).ranking  # fastest at 316,228
    frame = ep.speedup()
    assert (frame.attrs["efficient"]["processes"], frame.attrs["fastest"]["processes"]) == (None, None)
    assert (ranking.attrs["fastest"]["processes"], ranking.attrs["fastest"]["is_far"]) == (None, True)
    done = cli("speedup", "--at", "p=1e6")
    assert "as far as the runs can tell, which is p=2048" in done.out
    assert "Past p=2,048" in done.err


def test_a_vague_forecast_ends_the_evidence_early(modeled):
    modeled({"work": lambda p: 1000 / p}, SCALES[:4], noise=0.3)
    assert 16 <= ep.speedup().attrs["evidence_ends"] < 512


def test_the_limit_agrees_with_the_runs_where_the_model_does_not(modeled):
    times = {2: 100, 4: 50, 8: 49, 16: 30, 32: 14, 64: 9}  # 51% at 8, and 42% at 16
    modeled({"work": lambda p: times[p]}, list(times))
    frame = ep.speedup()
    assert frame[frame["measured"]]["time"].tolist() == pytest.approx(list(times.values()))
    assert 8 <= frame.attrs["efficient"]["processes"] < 16


@pytest.mark.parametrize(
    ("time", "efficiency", "count"),
    [(lambda p: 1000 / p + 0.1 * p, 10, 100), (lambda p: 100, 50, 2), (lambda p: 80 + 40 / p, 4, 32)],
    ids=["past the fastest", "flat", "under 1% faster"],
)
def test_no_count_is_recommended_that_gains_no_time(modeled, time, efficiency, count):
    modeled({"work": time})
    assert ep.speedup(scaling="strong", efficiency=efficiency).attrs["efficient"]["processes"] == count


@pytest.mark.parametrize(("scaling", "work"), [("strong", lambda p: 80), ("weak", lambda p: 10 * p)])
def test_efficiency_counts_cores_where_the_threads_change(cli, scaling, work):
    threads = {2: 4, 4: 4, 8: 2, 16: 1, 32: 1}
    for p, count in threads.items():
        write_run(f"runs/a.p{p}", {"main": work(p) / (p * count)}, processes=p, threads=count)
    cli("run", "runs", "--jobs", 1)
    runs = ep.speedup(scaling=scaling).query("measured")
    assert runs["efficiency"].tolist() == pytest.approx([1] * 5)
    assert runs["speedup"].tolist() == pytest.approx([1, 2, 2, 2, 4])


def test_other_parameters(modeled):
    modeled({"work": lambda p, n: n / p + 1}, [{"p": p, "n": n} for p in SCALES for n in (100, 200, 300, 400, 500)])
    for at, n, measured in ({}, 500, 5), ({"n": 200}, 200, 5), ({"n": 1000}, 1000, 0):
        frame = ep.speedup(at)
        assert (frame.attrs["at"], frame["measured"].sum()) == ({"n": n}, measured)
        assert frame["time"].tolist() == pytest.approx((n / frame["processes"] + 1).tolist(), rel=1e-3)


def test_a_size_that_changes_with_the_processes_gives_the_runs_alone(modeled, caplog):
    modeled({"work": lambda p, n: n + p}, [{"p": p, "n": 640 // p} for p in SCALES])
    frame = ep.speedup()
    assert frame["time"].tolist() == pytest.approx([322, 164, 88, 56, 52])
    assert frame.attrs["efficient"]["processes"] == 16
    assert "nothing is forecast" in caplog.text


def test_a_total_is_not_added_to_its_parts(cli, tmp_path):
    lines = [f"{p},{100 / p + 3},{100 / p},2" for p in SCALES]
    (tmp_path / "t.csv").write_text("\n".join(["p,total [ms],solve [ms],io [ms]", *lines]))
    cli("run", "t.csv")
    first, second, *_ = cli("speedup", "--format", "json").rows
    assert (first["time"], first["core_hours"]) == pytest.approx((53, 2 * 0.053 / 3600))
    assert [one["callpath"] for one in second["losses"]] == ["io"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--efficiency", "0"], "above 0"),
        (["--efficiency", "high"], "percentage"),
        (["--at", "p=1"], "below the smallest run"),
        (["--at", "q=8"], "no parameter 'q'"),
        (["--out", "plot.txt"], ".png, .svg or .pdf"),
    ],
)
def test_wrong_options(modeled, cli, arguments, words):
    modeled(STRONG)
    assert words in cli("speedup", *arguments, code=2).err


def test_alternatives_are_taken_one_by_one(modeled, cli):
    modeled({"fast": lambda p: 100 / p, "slow": lambda p: 100 / p + 50, "stops": lambda p: max(8 - p, 0)})
    assert ep.speedup(callpath="slow").set_index("processes")["efficiency"][4] == pytest.approx(200 / 300)
    assert "0 or less" in cli("speedup", "--callpath", "stops", code=2).err


def test_a_parameter_of_unknown_meaning_comes_with_a_warning(modeled, cli):
    modeled({"work": lambda n: 100 / n}, [{"n": n} for n in SCALES])
    assert "n is taken to count" in cli("speedup").err
    assert "taken to count" not in cli("speedup", "--processes", "n").err


def test_a_program_with_threads_is_timed_by_its_main_threads(cli):
    cli("run", write_hybrid(lambda p: p), "--jobs", 1)  # 8 threads work for 10 s, and the first waits for p more
    row = cli("speedup", "--scaling", "weak", "--format", "json").rows[0]
    assert (row["time"], row["core_hours"]) == pytest.approx((12, 12 * 2 * 8 / 3600))
    assert ep.solve("p", 100)["value"].item() == pytest.approx(90, rel=1e-3)


@pytest.mark.parametrize(
    ("counted", "fixed", "cores"), [("p", {"threads": 4}, 4), ("threads", {"p": 3}, 3), ("nodes", {"threads": 4}, 1)]
)
def test_core_hours_count_what_each_count_stands_for(modeled, counted, fixed, cores):
    modeled({"work": lambda **at: 3600 / at[counted]}, [{counted: count, **fixed} for count in SCALES])
    hours = ep.speedup()["core_hours"]
    assert hours.tolist() == pytest.approx([cores] * len(hours), rel=1e-3)


def test_a_size_is_no_number_of_processes(modeled, cli):
    modeled({"work": lambda size: size}, [{"size": size} for size in SCALES])
    assert "--processes" in cli("speedup", code=2).err


def test_the_plot_has_the_rows(modeled, cli, tmp_path):
    from extrap_pipeline.commands.speedup import SpeedupOptions, execute
    from extrap_pipeline.report.figures.speedup import draw_speedup

    modeled(STRONG)
    cli("speedup", "--out", "speedup.svg")
    assert "fastest at p = 100" in (tmp_path / "speedup.svg").read_text()
    left, right = (
        {line.get_label(): line for line in axes.lines} for axes in draw_speedup(execute(SpeedupOptions())).axes
    )
    p = np.array(SCALES)
    assert left["measured"].get_ydata() == pytest.approx(500.2 / (1000 / p + 0.1 * p))
    assert right["50% up to p = 100"].get_ydata() == pytest.approx([0.5002], rel=1e-3)


@pytest.mark.corpus
def test_lulesh_under_strong_scaling(cli, corpus):
    ranked = cli("run", corpus / "caliper" / "lulesh-strong", "--param", "p=@jobsize", "--jobs", "1").out
    assert "p=343, is 68." in ranked  # the runs state 28.1 s on 8 times 5 cores, and 4.79 s on 343
    rows = {row["processes"]: row for row in cli("speedup", "--format", "json").rows}
    assert [rows[p]["efficiency"] for p in (216, 343)] == pytest.approx([0.93, 0.68], abs=0.01)
    assert (rows[343]["speedup"], rows[8]["core_hours"]) == pytest.approx((28.1 / 4.79, 8 * 5 * 28.1 / 3600), rel=0.01)
    assert [p >= 343 for p, row in rows.items() if row["largest_efficient"]] == [True]
    assert max(rows) <= 64 * 343
