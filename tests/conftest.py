"""Fixtures for all tests, and the rule for tests that need something a bare clone lacks."""

import json
import os
import shutil
import signal
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

from extrap_pipeline.cli import main

ROOT = Path(__file__).parent.parent
CORPUS = Path(os.environ.get("EXTRAP_CORPUS", ROOT.parent / "shared" / "data")).resolve()
PEER = ROOT / ".venv-peer" / "bin"
CHROMIUM = os.environ.get("EXTRAP_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
HAS_TOOLS = all(map(shutil.which, ("hyperfine", "g++", "valgrind"))) and Path("/usr/include/benchmark").is_dir()

# marker: (whether its need is met, how to meet it)
NEEDS = {
    "corpus": (CORPUS.is_dir(), "set EXTRAP_CORPUS to the folder of public profiles"),
    "browser": (CHROMIUM is not None, "install Chromium or set EXTRAP_CHROMIUM"),
    "firefox": (FIREFOX is not None, "install Firefox"),
    "tools": (HAS_TOOLS, "install hyperfine, g++, Valgrind and Google Benchmark"),
    "latex": (shutil.which("pdflatex") is not None, "install pdflatex"),
    "shell": (all(map(shutil.which, ("bash", "git"))), "install bash and git"),
    "frames": (find_spec("thicket") is not None, "run `make frames`"),
    "peer": ((PEER / "extrap").exists(), "run `make peer`"),
}

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure():
    required = os.environ.get("EXTRAP_REQUIRE", "").split(",")
    missing = [f"{marker} ({remedy})" for marker, (met, remedy) in NEEDS.items() if marker in required and not met]
    if missing:
        raise pytest.UsageError(f"EXTRAP_REQUIRE asks for what is missing: {'; '.join(missing)}")


def pytest_runtest_setup(item):
    for marker, (met, remedy) in NEEDS.items():
        if not met and item.get_closest_marker(marker):
            pytest.skip(f"{marker}: {remedy}")


def pytest_terminal_summary(terminalreporter):
    skipped = terminalreporter.stats.get("skipped", [])
    for marker, (met, remedy) in NEEDS.items():
        if not met:
            count = sum(f"{marker}: {remedy}" in str(report.longrepr) for report in skipped)
            terminalreporter.write_line(f"Left out {count} {marker} tests. To run them, {remedy}.")


@pytest.fixture(scope="session")
def corpus():
    """The folder of public profiles. Tests that use it carry the marker `corpus`."""
    return CORPUS


@pytest.fixture(scope="session")
def peer():
    """The `bin` folder of Extra-P's environment. Tests that use it carry the marker `peer`."""
    return PEER


@pytest.fixture(scope="session")
def chromium():
    """The path of the browser. Tests that use it carry the marker `browser`."""
    return CHROMIUM


@pytest.fixture(scope="session")
def firefox():
    """The path of the second browser. Tests that use it carry the marker `firefox`."""
    return FIREFOX


@dataclass
class Done:
    """A finished command."""

    code: int
    out: str
    err: str

    @property
    def rows(self):
        """The output of `--format json`, which must be strictly valid."""
        return json.loads(self.out, parse_constant=lambda name: pytest.fail(f"{name} in JSON"))


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs `extrap-pipeline ARGUMENTS` in this process, in `tmp_path`, and checks the exit status unless it is None."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    handler = signal.getsignal(signal.SIGTERM)

    def run(*arguments, code=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        done = Done(stop.value.code or 0, *capsys.readouterr())
        assert code in (None, done.code), done.out + done.err
        assert "Traceback" not in done.err, done.err
        return done

    yield run
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture(scope="session")
def samples():
    """The folder `sample_profiles`."""
    return ROOT / "sample_profiles"
