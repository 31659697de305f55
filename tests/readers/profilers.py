"""Helpers for the tests of the readers that return a `Profile`."""

import tracemalloc
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import strategies as st

from extrap_pipeline.errors import InputError
from extrap_pipeline.reader import HEAD_BYTES, ReadOptions
from tests.reduced import reduce_profile


def detected(reader, path):
    return reader.detect(path, b"" if path.is_dir() else path.read_bytes()[:HEAD_BYTES])


def reduced(reader, path):
    return reduce_profile(reader.read(path, ReadOptions()), str(path))


def column(result, metric, name="value"):
    """One column of a reduced metric, by call path."""
    return dict(zip(result.callpaths, result.metrics[metric].columns[name].tolist(), strict=True))


def stored_rows(profile, metric):
    """A metric's rows as the reader gives them, added up by call path."""
    paths, rows = [], defaultdict(float)
    for name, parent in zip(profile.tree.names, profile.tree.parents, strict=True):
        paths.append(name if parent < 0 else f"{paths[parent]}->{name}")
    found = next(one for one in profile.metrics if one.name == metric)
    for path, row in zip(paths, found.rows(np.arange(len(paths))), strict=True):
        rows[path] = rows[path] + row
    return dict(rows)


def refusal(reader, path, megabytes=60):
    """The message with which an input is refused, in little memory."""
    tracemalloc.start()
    try:
        with pytest.raises(InputError) as error:
            reduced(reader, path)
        assert tracemalloc.get_traced_memory()[1] < megabytes * 1e6
    finally:
        tracemalloc.stop()
    assert path.name in str(error.value)
    return str(error.value)


_PATCHES = st.sampled_from(
    [b"\0", b"\xff" * 8, b"\0" * 8, b"\x7f", b"9" * 30, b"-", b"<", b'"', b",", b"=", b"\n", b"\\"]
)


@st.composite
def damaged(draw, content):
    """The content cut short, or with a few places overwritten, deleted or repeated."""
    random = draw(st.randoms(use_true_random=True))  # Hypothesis's own integers would favour the start of the file
    places = [place for place in range(len(content)) if any(content[max(place - 7, 0) : place + 1])]
    if random.random() < 0.15:
        return content[: random.choice(places)]
    for _ in range(random.randint(1, 3)):
        at, patch, size = (
            random.choice(places),
            draw(_PATCHES | st.binary(min_size=1, max_size=2)),
            random.randint(1, 60),
        )
        overwritten = content[:at] + patch + content[at + len(patch) :]
        deleted, repeated = content[:at] + content[at + size :], content[: at + size] + content[at:]
        content = random.choices([overwritten, deleted, repeated], [8, 1, 1])[0]
    return content


def assert_error_or_valid(reader, path):
    """A damaged input gives an error with the file, a cause and a remedy, or else a well-formed result."""
    detected(reader, path)
    try:
        result = reduced(reader, path)
    except InputError as error:
        problem = error
    else:
        assert result.callpaths == sorted(set(result.callpaths))
        assert {len(values) for m in result.metrics.values() for values in m.columns.values()} == {
            len(result.callpaths)
        }
        return
    assert problem.path.startswith(str(path))
    assert problem.cause
    assert problem.remedy
