import contextlib

import pytest

from tests.compatibility import surface


@pytest.fixture(scope="session")
def _stores_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compatibility")
    with contextlib.chdir(folder):
        surface.make_stores()
    return folder


@pytest.fixture
def stores(_stores_folder, monkeypatch):
    """Makes a folder with the stores of `surface.make_stores` the working directory."""
    monkeypatch.chdir(_stores_folder)
