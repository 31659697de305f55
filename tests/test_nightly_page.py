"""The jobs on the page about nightly jobs, over a week with a regression on its fifth night."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from benchmarks.generators import make_night
from tests.conftest import ROOT

PAGE = (ROOT / "docs" / "nightly.md").read_text()
# Bash expands the job's commands. The two programs only note their arguments, and the test then does their work.
STAND_INS = """
set -e
date() { echo "$TODAY"; }
./measure.sh() { printf %s "$1" > folder; }
extrap-pipeline() { printf '%s\\n' "$@" > arguments; return "$STATUS"; }
"""


def block(title):
    return re.search(rf"(?s)## {title}\n.*?```\w+\n(.*?)```", PAGE)[1]


def script(system):
    if system == "Slurm":
        return block(system)
    job = yaml.safe_load(block(system))
    if system == "GitLab":
        return "\n".join(job["scaling"]["script"])
    return "\n".join(step["run"] for step in job["jobs"]["scaling"]["steps"] if "run" in step)


def job(system, night, accept=False, status=0):
    variables = {"TODAY": f"2026-03-{night:02}", "ACCEPT": "yes" * accept, "STATUS": str(status)}
    command = ["bash", "-c", STAND_INS + script(system), "job", *["--accept"] * accept]
    environment = {**os.environ, **variables, "GITHUB_STEP_SUMMARY": "job.md"}
    return subprocess.run(command, env=environment, check=False, capture_output=True).returncode


@pytest.mark.shell
@pytest.mark.parametrize("system", ["Slurm", "GitLab", "GitHub"])
def test_a_week(cli, tmp_path, system):
    Path("nightly.toml").write_text(block("The settings").replace('"/projects/app/', '"'))
    for night, status in enumerate([0, 0, 0, 0, 1, 1, 1, 0, 0], 1):
        job(system, night, accept=night == 8)
        make_night.write_night(night, Path(Path("folder").read_text()))
        cli(*Path("arguments").read_text().splitlines(), code=status)
        assert job(system, night, status=status) == status
        changes = json.loads(Path("summary.json").read_text())["comparison"]["changes"]
        assert [row["callpath"] for row in changes if row["change"] == "worse"] == [
            "main->halo",
            "main->solve",
        ] * status
        assert ("2 performance regressions" in Path("scaling.md").read_text()) == bool(status)
        assert Path("scaling.xml").read_text().count("<failure") == 2 * status
    assert len(list((tmp_path / "scaling-study").glob("night=*"))) == 9
    assert job(system, 9, status=3) == (0 if system == "GitHub" else 3)
