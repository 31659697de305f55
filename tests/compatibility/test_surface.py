"""Each name, argument, flag and key that the docs of release 2 show is still there. Additions are allowed."""

import json

import pytest

from tests.compatibility import surface

RELEASE_2 = json.loads(surface.RECORD.read_text())
needs_stores = pytest.mark.usefixtures("stores")


@pytest.mark.parametrize("name", RELEASE_2["python"])
def test_functions_and_classes(name):
    assert set(RELEASE_2["python"][name]) - surface.python_facts()[name] == set()


@pytest.mark.parametrize("name", RELEASE_2["required"])
def test_no_new_argument_is_required(name):
    assert surface.required(surface.definitions()[name]) <= set(RELEASE_2["required"][name])


@pytest.mark.parametrize("name", RELEASE_2["flags"])
def test_flags_and_their_choices(name):
    assert set(RELEASE_2["flags"][name]) - surface.flag_facts(name) == set()


@needs_stores
@pytest.mark.parametrize("call", RELEASE_2["frames"])
def test_columns_and_attrs(call):
    assert set(RELEASE_2["frames"][call]) - surface.frame_facts(call) == set()


@needs_stores
@pytest.mark.parametrize("line", RELEASE_2["json"])
def test_json_keys(line):
    assert set(RELEASE_2["json"][line]) - surface.json_facts(line) == set()


@needs_stores
def test_summary_keys():
    assert set(RELEASE_2["files"]["summary"]) - surface.summary_facts() == set()
