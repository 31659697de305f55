import pytest

from tests.compare.nights import Nights


@pytest.fixture
def nights(tmp_path):
    return Nights(tmp_path / "study")
