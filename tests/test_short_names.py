"""Short names that tell functions apart."""

import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from extrap_pipeline.core.short_names import path_labels, short_names, short_paths


def texts(*regions, among=()):
    return [name.text for name in short_names(regions, among)]


def kernels(count):
    rng, types = random.Random(0), ["double", "int", "Kokkos::OpenMP", "std::allocator<double>", "View<double**>"]
    arguments = [", ".join(rng.choices(types, k=14)) for _ in range(count)]
    return [f"void Kokkos::Impl::ParallelFor<{one}, Kernel{k}>::execute() const" for k, one in enumerate(arguments)]


@pytest.mark.parametrize(
    ("whole", "short"),
    [
        ("void CalcForce(Domain&, int)", "CalcForce"),
        ("static inline Real_t CalcElemVolume(const Real_t*)", "CalcElemVolume"),
        ("unsigned long count(char**)", "count"),
        ("virtual int Solver::factorise()", "Solver::factorise"),
        ("Mesh::~Mesh()", "Mesh::~Mesh"),
        ("std::vector<int, Pool<int> > const& Mesh::cells() const", "Mesh::cells"),
        ("void std::sort<std::pair<int, double>*>(Pair*, Pair*)", "std::sort<…>"),
        ("Vector<int>::operator=", "Vector<int>::operator="),
        ("bool operator<(Key const&, Key const&)", "operator<"),
        (r"T* Handle<std::string, Deleter>::operator-\>() const", "Handle<…>::operator->"),
        ("void Functor::operator()(int) const", "Functor::operator()"),
        ("void (anonymous namespace)::pack(int)", "(anonymous namespace)::pack"),
        ("main::{lambda(int)#1}::operator()(int) const", "main::{lambda(int)#1}::operator()"),
        ("void assign(Dst&) [with Dst = Eigen::Matrix<double, -1, 1>]", "assign"),
        ("int main(int, char **) C [{cpi.c} {10,1}-{60,1}]", "main"),
        ("void solve(int)[level=2]", "solve[level=2]"),
        ("void a::very::deeply::nested::name::space::Class::method(int)", "Class::method"),
    ],
)
def test_a_signature_loses_its_types(whole, short):
    assert texts(whole) == [short]


@pytest.mark.parametrize(
    "name",
    ["MPI_Allreduce", "!$omp for @a.cc:12", "<program root>", "solve(pressure)", "inside std::sort", "a < b(int", ""],
)
def test_other_names_stay(name):
    assert texts(name) == [name]


def test_what_differs_is_kept():
    assert texts("void f(int)", "void f(double)") == ["f(int)", "f(double)"]
    assert texts("int A::at(int)", "int A::at(int) const") == ["A::at", "A::at const"]
    assert texts("solve", "void solve(int)") == ["solve", "void solve(int)"]
    long = "void {}::with::many::more::scopes::Class::method()"
    assert [text[:5] for text in texts(long.format("one"), long.format("two"))] == ["one::", "two::"]


def test_a_kernel_is_named_by_its_rare_argument_in_every_view():
    regions = kernels(300)
    assert texts(*regions) == [f"ParallelFor<…Kernel{k}>::execute" for k in range(300)]
    assert texts(regions[12], among=regions) == ["ParallelFor<…Kernel12>::execute"]
    assert texts(regions[12]) == ["ParallelFor<…>::execute"]


def test_arguments_that_differ_only_in_their_order():
    regions = [
        f"void f<{', '.join(order)}>()" for order in itertools.permutations(["Alphabet", "Betatron", "GammaRay"])
    ]
    assert texts(*regions)[:2] == ["f<Alphabet…Betatron…>", "f<Alphabet…GammaRay…>"]


def test_a_cut_keeps_the_telling_word():
    regions = [*kernels(20), *(f"a long label that ends in its number {k}" for k in (7, 8))]
    cuts = [name.within(20) for name in short_names(regions)]
    assert (cuts[12], cuts[-1]) == ("ParallelFo…Kernel12…", "a long label that …8")
    assert max(map(len, cuts)) == 20


def test_paths_keep_their_last_calls_and_labels_the_caller_that_differs():
    paths = [f"int main(int, char**)->{phase}->void exchange(Domain&)->MPI_Wait" for phase in ("setup", "solve")]
    assert short_paths(paths[:1], 80) == ["main->setup->exchange->MPI_Wait"]
    assert short_paths(paths[:1], 24) == ["…->exchange->MPI_Wait"]
    assert path_labels([*paths, "main->io"], 30) == ["MPI_Wait in setup", "MPI_Wait in solve", "io"]


PIECES = ["void ", "f", "g", "::", "<", ">", "(", ")", "int", "LongTypeName", ", ", " const", "[", "]", "&", " #1", "…"]


@given(st.sets(st.lists(st.sampled_from(PIECES), max_size=9).map("".join), max_size=12))
def test_different_names_stay_different(regions):
    names = short_names(list(regions))
    assert len({name.text for name in names}) == len(regions)
    assert all(len(name.within(12)) <= 12 for name in names)
