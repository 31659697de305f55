"""Code that changes its shape. `diff`, `history` and the gate must agree on each case."""

import numpy as np
import pytest

import extrap_pipeline as ep
from benchmarks import refactoring
from extrap_pipeline.compare.baseline import _sum_text
from tests.compare.nights import BASE, P, changed, worse_in

STEP = {"main": 0.1, "main->step": 1, "main->step->push": 60, "main->step->field": 30, "main->step->owner": 0.05 * P}
FLAT = {"main": 1, "force": 40, "distance": 25, "sort": 0.1 * P, "output": 5}
LAMBDA = "main->step->step()::{{lambda(int)#{}}}::operator()(int) const"
TWICE = {"main": 1, "main->a": 2, "main->a->dot": 20, "main->b": 3, "main->b->dot": 10, "main->c": 30}

SAME_COST = {
    "inlined": (STEP, changed(STEP, step=31, field=None)),
    "outlined": (changed(STEP, step=31, field=None), STEP),
    "inlined over two levels": (STEP, {"main": 91.1, "main->owner": 0.05 * P}),
    "inlined at one of two sites": (TWICE, {k: v for k, v in changed(TWICE, a=11).items() if k != "main->a->dot"}),
    "some calls inlined": (STEP, changed(STEP, step=16, field=0.5)),
    "inlined in a flat profile": (FLAT, changed(FLAT, force=65 / 40, distance=None)),
    "inlined and renamed": (STEP, {**changed(STEP, step="advance", field=None), "main->advance": 31}),
    "split in two": (STEP, {**changed(STEP, push=None), "main->step->kick": 35, "main->step->drift": 25}),
    "fused": (STEP, {**changed(STEP, push=None, field=None), "main->step->both": 90}),
    "all renamed": (STEP, changed(STEP, main="MAIN__", step="a", push="b", field="c", owner="d")),
    "a new root": (STEP, {f"_start->{path}": value for path, value in STEP.items()}),
    "called from a new place": (TWICE, {**TWICE, "main->a->dot": 5, "main->c->dot": 15}),
    "moved and inlined": (TWICE, changed(TWICE, b=11, c=None)),
    "moved and inlined beside an outlining": (
        TWICE,
        {**changed(TWICE, c=None, main=0.2), "main->b->dot": 40, "main->setup": 0.8},
    ),
    "cloned": (STEP, {**changed(STEP, push=0.4), "main->step->push.constprop.0": 36}),
    "lambdas renumbered": (
        {**STEP, LAMBDA.format(1): 10, LAMBDA.format(2): 40},
        {**STEP, LAMBDA.format(1): 0.01, LAMBDA.format(2): 10, LAMBDA.format(3): 40},
    ),
}


@pytest.mark.parametrize("case", SAME_COST)
def test_a_refactoring_passes(nights, case):
    old, new = SAME_COST[case]
    assert nights.worse(old, new) == [[], []]
    assert "better" not in set(nights.changes["change"])


def test_an_inlining_passes_and_the_next_night_has_nothing_to_say(nights):
    old, new = SAME_COST["inlined"]
    assert nights.alike(old, new) == []
    assert nights.run(new) == {}
    assert nights.worse(changed(new, step=1.2)) == [["main->step"]]


@pytest.mark.parametrize(
    ("old", "new"),
    [(STEP, changed(STEP, step=6, field=None)), (FLAT, changed(FLAT, force=1.25, distance=None))],
    ids=["in a tree", "in a flat profile"],
)
def test_an_inlining_that_saves_work_is_better(nights, old, new):
    assert nights.worse(old, new) == [[], []]
    assert list(nights.changes["change"]) == ["better"]


def test_a_renamed_call_path_that_is_twice_as_slow_fails_under_both_names(nights):
    assert nights.alike(STEP, changed(changed(STEP, push=2), push="advance")) == ["main->step->advance"]
    for changes in nights.diff, nights.changes, ep.history(nights.store):
        assert (changes["was"][0], changes["ratio"][0]) == ("main->step->push", pytest.approx(2, rel=0.05))
        assert not {"added", "removed"} & set(changes["change"])


def test_made_up_names_do_not_part_a_function_from_itself(nights):
    """Each is ten times as slow, so only its name can tell."""
    names = {
        "a": "a.constprop.0.isra.1",
        "b(int) [clone .isra.0]": "b(int) [clone .part.3]",
        "c._omp_fn.0": "c._omp_fn.2",
        "!$omp parallel @d.c:31": "!$omp parallel @d.c:47",
        "e()::{lambda(int)#1}::operator()": "e()::{lambda(int)#2}::operator()",
        "f::$_0::operator()": "f::$_3::operator()",
    }
    steady = {f"main->steady{k}": 1 for k in range(9)}
    old, new = ({f"main->{name}": time for name in side} for side, time in [(names, 1), (names.values(), 10)])
    nights.worse(steady | old, steady | new)
    found = dict(zip(nights.changes["was"], worse_in(nights.changes), strict=True))
    assert found == dict(zip(old, new, strict=True))


def test_a_wrapped_call_path_that_turns_quadratic_fails_in_growth(nights):
    wrapped = {**changed(STEP, owner=None), "main->step->w": 0.001, "main->step->w->owner": 0.05 * P**2 / 8}
    assert nights.alike(STEP, wrapped) == ["main->step->w->owner"]
    assert (nights.diff["kind"][0], nights.diff["was"][0]) == ("growth", "main->step->owner")


def test_a_regression_cannot_hide_in_an_inlining(nights):
    assert nights.alike(STEP, changed(STEP, step=41, field=None)) == ["main->step"]
    assert (nights.diff["includes"][0], nights.diff["ratio"][0]) == ("field", pytest.approx(41 / 31, rel=0.04))
    assert nights.worse(changed(STEP, step=41, field=None), changed(STEP, step=31, field=None)) == [["main->step"], []]


def test_a_regression_cannot_hide_behind_an_unrelated_gain(nights):
    assert nights.alike(TWICE, {**TWICE, "main->a->dot": 10, "main->c": 40}) == ["main->c"]


def test_callees_follow_their_caller_and_only_that_is_listed(nights):
    assert nights.alike(BASE, changed(solve="cg")) == []
    assert list(nights.changes["callpath"]) == ["main->cg"]
    was = nights.diff.set_index("callpath")["was"]
    assert was.dropna().to_dict() == {
        "main->cg": "main->solve",
        "main->cg->MPI_Allreduce": "main->solve->MPI_Allreduce",
    }


def test_an_open_regression_follows_its_function(nights):
    slow = changed(halo=2)
    moved = {**changed(halo=None), "main->solve->exchange": slow["main->halo"]}
    nights.worse(BASE, BASE)
    found = [nights.run(program) for program in (slow, changed(slow, halo="exchange"), moved)]
    assert found == [{name: ("worse", 3)} for name in ("main->halo", "main->exchange", "main->solve->exchange")]
    (row,) = ep.history(nights.store).query("change == 'worse'").itertuples()
    assert (row.callpath, row.was, row.night) == ("main->solve->exchange", "main->halo", 3)
    assert nights.run(changed(moved, exchange=0.5)) == {"main->solve->exchange": ("fixed", 3)}


def test_an_open_regression_outlasts_an_inlining_and_an_outlining(nights):
    slow, inlined = changed(STEP, field=1.5), changed(STEP, step=46, field=None)
    found = nights.worse(STEP, STEP, slow, inlined, slow, slow, STEP, STEP)
    assert [bool(night) for night in found] == [False, False, True, True, True, True, False, False]
    assert nights.changes.empty


def test_an_open_regression_outlasts_a_night_without_its_function(nights):
    slow = changed(halo=2)
    assert nights.worse(BASE, slow, changed(halo=None), slow)[1:] == [["main->halo"]] * 3
    assert worse_in(ep.history(nights.store)) == ["main->halo"]
    assert nights.worse(*[changed(halo=None)] * 3)[-1] == []


def test_a_call_path_that_was_away_for_a_night_is_held_against_its_past(nights):
    assert nights.worse(BASE, changed(io=None), BASE, changed(io=None), changed(io=1.5)) == [[]] * 4 + [["main->io"]]


def test_work_that_left_last_night_is_no_partner_tonight(nights):
    nights.worse(STEP, changed(STEP, field=None))
    assert nights.run({**changed(STEP, field=None), "main->step->log": 9}) == {"main->step->log": ("added", 3)}


def test_the_visits_of_an_outlined_function_are_no_regression(nights):
    def night(program, visits):
        return nights.frame(program).assign(visits=lambda frame: frame["callpath"].map(visits).fillna(100))

    assert nights.alike(night(changed(STEP, step=31, field=None), {}), night(STEP, {"main->step->field": 1e6})) == []
    assert list(nights.changes["metric"]) == ["time"]


def test_inclusive_times_follow_a_call_path_that_moves(nights):
    moved = {**changed(TWICE, c=None), "main->b->c": 30}
    assert nights.worse(TWICE, moved, moved, inclusive=True) == [[]] * 3
    assert "main->b->c" in nights.worse(changed(moved, c=1.5), inclusive=True)[0]


def test_many_renamed_siblings_are_told_apart_or_summed(nights):
    sizes = 10 ** np.random.default_rng(0).uniform(0, 1, 60)
    old = {"main": 1, **{f"main->k{k}x": size for k, size in enumerate(sizes)}}
    new = {"main": 1, **{f"main->{chr(97 + k // 26)}{chr(97 + k % 26)}": size for k, size in enumerate(sizes)}}
    assert nights.alike(old, new) == []
    assert nights.run(new) == {}


@pytest.mark.corpus
def test_random_refactorings_of_a_real_program(tmp_path):
    program = refactoring.Program.read("caliper/lulesh-weak", tmp_path / "source")
    assert list(refactoring.trials([program], 3, tmp_path)) == [(False, True)] * 3


@pytest.mark.parametrize(("members", "text"), [(["2 * p", "0"], "2 * p"), (["0", None, "0"], "0"), ([None], None)])
def test_members_of_0_leave_a_sums_text_but_do_not_make_it_absent(members, text):
    assert _sum_text(np.array(members, object)) == text
