"""Call paths as numbers give what plain operations on their text give."""

import pickle
from unittest.mock import patch

import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from extrap_pipeline.core.calltree import callpaths
from extrap_pipeline.core.calltree import merging as tree_merging
from extrap_pipeline.core.calltree.callpaths import CallPaths

# Some of these sort between `f` and `f->`, and some end or begin like an arrow.
NAMES = st.sampled_from(["f", "f(int)", "f ", "f-", ">", "f2", "", "é", "g"])
TEXTS = st.lists(st.lists(NAMES, min_size=1, max_size=5).map("->".join), max_size=25)


def parsed(texts):
    return CallPaths.parse(pa.array(texts, pa.string()))


def callers(text):
    names = text.split("->")
    return ["->".join(names[:k]) for k in range(len(names) - 1, 0, -1)]


@given(TEXTS)
def test_a_column_agrees_with_its_text(texts):
    paths = pickle.loads(pickle.dumps(parsed(texts)))
    assert paths.text().to_pylist() == paths.pruned().text().to_pylist() == texts
    assert paths.unique().text().to_pylist() == sorted(set(texts))
    assert paths.regions().to_pylist() == [text.split("->")[-1] for text in texts]
    assert paths.depths().tolist() == [text.count("->") for text in texts]
    assert paths.tree.lengths[paths.nodes].tolist() == [len(text.encode()) for text in texts]
    assert paths.take(paths.tree_order()).text().to_pylist() == sorted(texts, key=lambda text: text.split("->"))
    nearest = [next((texts.index(caller) for caller in callers(text) if caller in texts), -1) for text in texts]
    assert paths.parents().tolist() == nearest
    for text in [*texts[:3], "f->f"]:
        assert paths.equal_to(text).tolist() == [text == other for other in texts]
    below_g = paths.tree.with_callees(np.array(paths.tree.names.to_pylist(), object) == "g")[paths.nodes]
    assert below_g.tolist() == ["g" in text.split("->") for text in texts]
    assert paths.with_callers().text().to_pylist() == sorted({*texts, *(c for text in texts for c in callers(text))})


@settings(max_examples=50)
@given(TEXTS, TEXTS)
def test_columns_of_different_trees(first, second):
    one, other = parsed(first), parsed(second)
    assert CallPaths.concat([one, other, one]).text().to_pylist() == first + second + first
    assert one.positions(other).tolist() == [second.index(text) if text in second else -1 for text in first]


@settings(max_examples=40)
@given(st.lists(TEXTS, min_size=2, max_size=4), st.integers(1, 3))
def test_merging_range_by_range(lists, samples):
    with patch.multiple(tree_merging, NODES_AT_ONCE=4, _SAMPLES_PER_RANGE=samples):
        merged = CallPaths.concat([parsed(texts) for texts in lists])
    texts = [text for own in lists for text in own]
    assert merged.text().to_pylist() == texts
    assert merged.tree.equals(parsed(texts).tree)


def test_a_pattern_is_matched_across_slices_of_text(monkeypatch):
    monkeypatch.setattr(callpaths, "TEXT_AT_ONCE", 10)
    paths = parsed(["main", "main->a", "main->a->solve", "main->b", "main->b->solve", "solve"])
    assert len(paths.slices()) > 2
    assert np.flatnonzero(paths.select("solve")).tolist() == [5]  # a whole path, although its slice is the last
    assert np.flatnonzero(paths.select("b->solve")).tolist() == [4]


def test_text_beyond_the_offsets_of_a_plain_string_column():
    paths = parsed(["x" * 1_000_000 + "->f"]).take(np.zeros(2_200, int))
    assert paths.tree.lengths[paths.nodes].sum() > 2**31
    assert sum(part.stop - part.start for part in paths.slices()) == 2_200
    assert max(part.stop - part.start for part in paths.slices()) <= 17
    assert pa.types.is_large_string(paths.take(slice(1)).text().type)
