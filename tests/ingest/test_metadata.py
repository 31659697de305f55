"""The user's environment and secrets stay out of the store."""

import pytest

import extrap_pipeline as ep
from extrap_pipeline.ingest.metadata import without_secrets
from tests.experiments import snapshot
from tests.readers import test_tau

LEAKS = {
    "Command Line": "./app --key zq7marker",
    "cmdline": "[./app,zq7marker]",
    "CWD": "/home/zq7marker",
    "username": "zq7marker",
    "env.DATABASE": "host=db;pw=zq7marker",
    "env.PATH": "/opt/zq7marker",
    "HF_TOKEN": "zq7marker",
    "AWS_SECRET_ACCESS_KEY": "zq7marker",
    "MY_SERVICE": "zq7marker",
    "db.password": "7351907",
    "input": "https://me:zq7marker@example.org/deck",
    "note": "ghp_zq7markerzq7marker",
}
SETTINGS = {
    "jobsize": "8",
    "env.OMP_NUM_THREADS": "4",
    "OMP_PROC_BIND": "close",
    "Compiler Version": "10.3.1",
    "cluster": "quartz",
    "max_tokens": "4096",
    "author": "A. Writer",
    "InputType": "Sorted",
}


@pytest.mark.parametrize("key", LEAKS)
def test_each_kind_of_leak_is_dropped_and_settings_stay(key):
    assert without_secrets({**SETTINGS, key: LEAKS[key]}) == SETTINGS


def test_nothing_reaches_the_store_or_the_report_but_where_can_choose_by_it(cli, tmp_path):
    attributes = "".join(f"<attribute><name>{k}</name><value>{v}</value></attribute>" for k, v in LEAKS.items())
    for p in 2, 4:
        file = test_tau.write_run(tmp_path / f"runs/app.p{p}", ranks=[0]) / "profile.0.0.0"
        file.write_text(file.read_text().replace("<metadata>", f"<metadata>{attributes}"))
    (tmp_path / "out").mkdir()
    cli("run", "runs", "--report", "out/report.html", "--store", "out/store")
    assert not [name for name, content in snapshot(tmp_path / "out").items() if b"zq7marker" in content]
    assert ep.ingest("runs", store="chosen", where="username=zq7marker").added == 2
