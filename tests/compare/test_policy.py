"""What fails and what becomes normal: the whole program, new work, samples, directions and thresholds."""

import json

import numpy as np
import pandas as pd
import pytest

import extrap_pipeline as ep
from tests.compare.nights import BASE, P, changed, worse_in

WHOLE = "whole program"


def scaled(factor):
    return {path: value * factor for path, value in BASE.items()}


def test_new_work_fails_until_it_is_gone(nights):
    more = {**BASE, "main->check": 18}
    assert nights.alike(BASE, more) == ["main->check"]
    assert nights.diff.attrs["program"]["time"]["change"] == "worse"
    assert [nights.run(more), nights.run(), nights.run()] == [
        {"main->check": ("worse", 2)},
        {"main->check": ("fixed", 2)},
        {},
    ]


def test_new_work_counts_by_its_forecast(nights):
    more, at = {**BASE, "main->gather": 7e-5 * P**2}, {"p": 16384}
    assert nights.alike(BASE, more, at=at) == ["main->gather"]
    assert (nights.diff["kind"][0], nights.diff["effect"][0]) == ("growth", pytest.approx(7e-5 * 16384**2, rel=0.3))
    assert nights.run(more, at=at) == {"main->gather": ("worse", 2)}
    assert nights.worse(more, accept=True, at=at) + nights.worse(more, at=at) == [[], []]


@pytest.mark.parametrize(("seconds", "change"), [(0.4, "added"), (2.2, "worse")])
def test_new_work_must_reach_the_threshold(nights, seconds, change):
    nights.run()
    assert nights.run({**BASE, "main->log": seconds}) == {"main->log": (change, 2)}


def test_new_work_counts_by_its_forecast_beside_a_stated_total(nights):
    old, new = {"solve": 27}, {"solve": 27, "gather": 7e-5 * P**2}
    found = nights.worse(*({**parts, "Total": sum(parts.values())} for parts in (old, new)), at="p=16384")
    assert "gather" in found[1]


def test_a_gain_today_that_is_a_loss_at_the_target_fails_and_can_be_taken_back(nights):
    trade = {**changed(solve=0.5), "main->solve->tree": 0.05 * P}
    assert nights.worse(BASE, trade, trade, trade, at="p=16384")[1:] == [["main->solve"]] * 3
    assert nights.changes.attrs["program"]["time"]["change"] == "worse"
    assert nights.worse(BASE, at="p=16384") == [[]]


def test_a_steep_term_in_a_call_path_that_is_negligible_today_fails(nights):
    old = {**BASE, "main->setup": 0.01}
    assert nights.alike(old, {**BASE, "main->setup": 0.01 + 1e-8 * P**3}, at="p=16384") == ["main->setup"]


def test_a_call_path_that_is_negligible_now_and_at_the_target_is_left_alone(nights):
    assert nights.alike({**BASE, "main->tiny": 1e-4}, {**BASE, "main->tiny": 1e-3, "main->other": 1e-4}) == []
    assert nights.changes.empty
    assert worse_in(ep.diff(nights.store / "night=1", nights.store / "night=2", callpath="tiny")) == ["main->tiny"]


def test_a_ratio_is_negligible_where_the_time_is(nights):
    old, new = (nights.frame({**BASE, "main->tiny": time}).assign(visits=10) for time in (1e-4, 1e-3))
    assert nights.worse(old, new, derive="per_visit=time/visits") == [[], []]


def test_small_steps_add_up(nights):
    steps = [{**BASE, **{f"main->new{k}": 1.1 for k in range(count)}} for count in range(7)]
    found = nights.worse(BASE, BASE, *steps)
    assert not any(found[:4])
    assert all(found[-3:])
    assert set(found[-1]) == set(worse_in(ep.history(nights.store))) == set(steps[-1]) - set(BASE)


def test_a_creep_does_not_drift_into_the_baseline(nights):
    found = nights.worse(*(scaled(1.005**night) for night in range(21)))
    assert not any(found[:8])
    assert all(found[-2:])


def test_a_step_of_everything_on_the_second_night(nights):
    assert all(nights.worse(BASE, *[scaled(1.1)] * 4)[-2:])
    assert worse_in(ep.history(nights.store))


def test_many_negligible_call_paths_fail_as_the_whole_program(nights):
    old = {f"main->f{k}": 1.0 for k in range(1500)}
    assert nights.alike(old, dict.fromkeys(old, 1.3)) == [WHOLE]


def test_one_fast_night_does_not_become_the_baseline(nights):
    assert nights.worse(BASE, scaled(0.85), BASE, BASE) == [[]] * 4
    assert worse_in(ep.history(nights.store)) == []


def test_an_improvement_that_has_lasted_becomes_the_baseline(nights):
    found = [nights.run(changed(io=factor)) for factor in (1, 1, 0.6, 0.6, 0.6, 0.6, 1)]
    assert found[2:] == [{"main->io": ("better", 3)}] * 3 + [{}, {"main->io": ("worse", 7)}]


def test_quiet_nights_list_only_what_matters_to_the_total(nights):
    for _ in range(4):
        frame = nights.frame({**BASE, **{f"main->wait{k}": 0.08 for k in range(20)}})
        is_wait = frame["callpath"].str.contains("wait")
        frame.loc[is_wait, "time"] *= nights.rng.lognormal(0, 0.4, is_wait.sum())
        assert nights.run(frame) == {}


def sampled(folder, rng, factor=1.0, wrapper=""):
    """Folded stacks as perf gives them: counts with counting noise, and strays of one sample."""
    folder.mkdir()
    for n in 4000, 8000, 16000, 32000, 64000:
        for run in 1, 2, 3:
            rates = {f"main;{wrapper}push": 0.012 * n, "main;solve_field": 0.0057 * n * factor, "main;sort": 0.001 * n}
            rates |= {"main;find_owner": 7e-9 * n**2, **{f"ld.so;stray{k}": 0.15 for k in range(30)}}
            counts = {stack: rng.poisson(rate * rng.normal(1, 0.03)) for stack, rate in rates.items()}
            (folder / f"app.n{n}.r{run}.folded").write_text("".join(f"{k} {c}\n" for k, c in counts.items() if c))
    return folder


@pytest.mark.parametrize(("factor", "wrapper"), [(1, ""), (1, "step;"), (1.5, "")])
def test_samples_have_counting_noise(nights, tmp_path, factor, wrapper):
    old, new = sampled(tmp_path / "old", nights.rng), sampled(tmp_path / "new", nights.rng, factor, wrapper)
    assert nights.alike(old, new) == (["main->solve_field"] if factor > 1 else [])
    assert not nights.changes["callpath"].str.contains("stray").any()
    assert factor == 1 or nights.diff["callpath"][0] == "main->solve_field"


def test_the_times_of_a_sampler_have_counting_noise_too(nights, tmp_path):
    """One sample of gprof is worth 0.01 s. Without repetitions, two against one would look like an exact factor."""

    def night(name, few, many):
        for p in 1, 2, 4, 8:
            rows = f" 50.00 1.00 {many * p:.2f} solve\n 1.00 1.01 {few:.2f} rare\n"
            (tmp_path / name).mkdir(exist_ok=True)
            (tmp_path / name / f"app.p{p}.txt").write_text(
                f"Flat profile:\n\nEach sample counts as 0.01 seconds.\n{rows}"
            )
        return tmp_path / name

    assert nights.worse(night("a", 0.01, 0.25), night("b", 0.02, 0.25), night("c", 0.01, 0.75)) == [[], [], ["solve"]]


def test_a_peak_of_memory_is_judged(nights, tmp_path):
    def night(name, peak):
        (tmp_path / name).mkdir()
        for p in 2, 4, 8:
            columns = ["sum#time.duration", "max#alloc.region.highwatermark", "path"]
            about = [{"is_value": True}, {"is_value": True}, {"is_value": False}]
            data = [[1, 1e6, 0], [5 * nights.rng.normal(1, 0.01), peak * p, 1]]
            nodes = [{"label": "main", "column": "path"}, {"label": "solve", "column": "path", "parent": 0}]
            content = {"data": data, "columns": columns, "column_metadata": about, "nodes": nodes}
            (tmp_path / name / f"app.p{p}.json").write_text(json.dumps(content))
        return tmp_path / name

    assert nights.alike(night("old", 1e7), night("new", 1e8)) == ["main->solve"]
    assert "highwatermark" in nights.changes["metric"][0]


@pytest.mark.parametrize("factor", [0.5, 2])
def test_a_lower_rate_is_worse(nights, factor):
    rates = ["GFLOP/s", "ns/day", "cells_per_second", "throughput", "FOM", "efficiency"]

    def night(speed):
        frame = nights.frame({"run": 10}).rename(columns={"time": "value"})
        return pd.concat(frame.assign(metric=name, value=frame["value"] * speed) for name in rates)

    assert nights.alike(night(1), night(factor)) == (["run"] * len(rates) if factor < 1 else [])
    assert set(nights.diff["change"]) == {"worse" if factor < 1 else "better"}


def test_a_change_without_a_direction_stops_with_the_option_that_settles_it(nights):
    def night(factor):
        return nights.frame().assign(quux=lambda frame: factor * nights.rng.normal(5, 0.05, len(frame)))

    assert nights.worse(night(1), night(1)) == [[], []]
    halved, stores = night(0.5), (nights.store / "night=2", nights.store / "night=3")
    for command in lambda: nights.run(halved), lambda: ep.diff(*stores), lambda: ep.history(nights.store):
        with pytest.raises(ep.UsageError, match="--higher-is-better quux or --lower-is-better quux"):
            command()
    assert worse_in(ep.diff(*stores, lower_is_better="quux")) == []
    assert set(nights.worse(night(0.5), higher_is_better="quux")[0]) == set(BASE)


def test_a_call_path_with_a_threshold_of_its_own(nights):
    assert nights.alike(BASE, changed(solve=1.2, main=1.2), threshold=["solve=30"]) == ["main"]
    assert nights.diff.attrs["program"]["time"]["change"] == "same"
    assert nights.worse(changed(solve=1.5), threshold={"solve": 30}) == [["main->solve"]]


def test_raising_a_threshold_closes_what_lies_below_it(nights):
    assert nights.worse(BASE, changed(io=1.2)) == [[], ["main->io"]]
    assert nights.worse(changed(io=1.2), threshold="io=30") == [[]]


def test_findings_come_in_the_order_of_their_effect(nights):
    new = changed(main=3, solve=1.3, halo=P**0.5 / 2)
    assert nights.alike(BASE, new) == ["main->halo", "main->solve", "main"]
    assert np.all(np.diff(nights.diff["effect"][:3]) < 0)
