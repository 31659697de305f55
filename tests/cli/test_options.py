"""One declaration serves the command line, Python and the settings file."""

import inspect
from pathlib import Path

import numpy as np
import pytest
import typer.main

import extrap_pipeline as ep
from extrap_pipeline.cli.app import COMMANDS, application
from extrap_pipeline.core.options import ReaderFlags
from extrap_pipeline.ingest import plugins
from extrap_pipeline.profile import CallTree, Coded, Locations, Metric, Profile, Samples
from extrap_pipeline.reader import Match, ReaderOption


@pytest.mark.parametrize("name", [name for name in COMMANDS if name != "extrap"])
def test_each_argument_of_a_function_is_on_its_command_line(name):
    flags = {one.name: one for one in typer.main.get_command(application()).commands[name].params}
    arguments = inspect.signature(getattr(ep, name)).parameters
    assert set(arguments) <= set(flags)
    assert all(flags[argument].help for argument in arguments)
    assert not [one for one in arguments.values() if one.kind in (one.VAR_KEYWORD, one.VAR_POSITIONAL)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"top": "3"}, "--top takes a whole number"),
        ({"top": 0}, "--top must be at least 1"),
        ({"by": "function"}, "one of callpath, region, kind"),
        ({"callpath": [1]}, "list of texts"),
        ({"at": 4096}, "--at takes text, but got 4096"),
        ({"at": [4096]}, "--at takes"),
        ({"at": {"p": "many"}}, "not a number"),
        ({"store": None}, "--store takes text, but got None"),
    ],
)
def test_wrong_values_are_refused_before_any_work(arguments, message):
    with pytest.raises(ep.UsageError, match=message):
        ep.rank(**{"store": "absent", **arguments})


def test_a_misspelled_argument_names_the_function():
    with pytest.raises(TypeError, match=r"^rank\(\) got an unexpected keyword argument 'tops'"):
        ep.rank(tops=3)


@pytest.mark.parametrize("setting", ['where = { method = "cg" }', '[where]\nmethod = "cg"'])
def test_a_column_may_share_its_name_with_a_setting(cli, setting):
    rows = (f"{method},{p},{cost * p}\n" for method, cost in (("cg", 1), ("gmres", 7)) for p in (2, 4, 8, 16, 32))
    Path("t.csv").write_text("method,p,time\n" + "".join(rows))
    Path("s.toml").write_text('column = { method = "label" }\n' + setting)
    cli("ingest", "t.csv", "--config", "s.toml")
    assert list(ep.measurements()["value"]) == [2, 4, 8, 16, 32]


class ScaledReader:
    description = "One number"
    options = (ReaderOption("factor", "Multiplies the number.", default=1.0, parse=float),)

    def detect(self, path, head):
        return Match.CONTENT if path.suffix == ".number" else Match.NO

    def read(self, path, options):
        value = np.array([float(path.read_text()) * options.own["factor"]])
        return Samples(Coded.constant("f", 1), Coded.constant("time", 1), value)


def test_a_reader_declares_an_option_of_its_own(cli, monkeypatch):
    known = (*plugins.installed(), plugins.Plugin("scaled", "scaled-reader", ScaledReader()))
    monkeypatch.setattr(plugins, "installed", lambda: known)
    Path("run.p2.number").write_text("3")
    cli("ingest", "run.p2.number", "--jobs", 1)
    assert list(ep.measurements()["value"]) == [3]
    cli("ingest", "run.p2.number", "--jobs", 1, "--reader-option", "factor=5")
    assert list(ep.measurements()["value"]) == [15]
    assert ep.ingest("run.p2.number", jobs=1, reader_option={"factor": 5}).unchanged == 1
    assert "Did you mean 'factor'" in cli("ingest", "run.p2.number", "--reader-option", "facter=5", code=2).err
    assert "Multiplies" in cli("ingest", "run.p2.number", "--reader-option", "factor=five", code=2).err
    assert "--reader-option factor=...: Multiplies" in cli("readers").out


@pytest.mark.parametrize("flag", ReaderFlags.declared(), ids=lambda flag: flag.name)
def test_a_change_in_a_flag_of_readers_makes_the_inputs_be_read_again(cli, monkeypatch, flag):
    seen = []

    class Recording(ScaledReader):
        def read(self, path, options):
            seen.append(getattr(options, flag.name))
            return super().read(path, options)

    known = (*plugins.installed(), plugins.Plugin("scaled", "scaled-reader", Recording()))
    monkeypatch.setattr(plugins, "installed", lambda: known)
    Path("run.p2.number").write_text("3")
    value = {"decimal": ",", "sheet": "March", "total": "none", "extract": ["x"], "unit": {"time": "ms"}}[flag.name]
    for given in ({}, {flag.name: value}, {flag.name: value}):
        ep.ingest("run.p2.number", reader="scaled", jobs=1, **given)
    assert [one or None for one in seen] == [None, value]


class TreeReader(ScaledReader):
    def read(self, path, options):
        values = {"time": 1e-6 * options.own["factor"], "visits": 1.0}
        tree = CallTree(["main", "f(int)"], np.array([-1, 0]), symbols=["main", "_Z1fi"])
        metrics = [Metric(name, "", lambda nodes, x=x: x * 1e6 ** nodes[:, None]) for name, x in values.items()]
        return Profile(tree, metrics, Locations(np.zeros(1, np.int64), np.ones(1, bool)))


def test_a_reader_gets_its_options_when_a_filter_asks_for_symbols(cli, monkeypatch):
    known = (*plugins.installed(), plugins.Plugin("tree", "tree-reader", TreeReader()))
    monkeypatch.setattr(plugins, "installed", lambda: known)
    Path("run.p1.number").write_text("1")
    cli("run", "run.p1.number", "--jobs", 1)
    assert "EXCLUDE MANGLED _Z1fi" in cli("filter").out


def test_functions_keep_the_names_that_subpackages_have_too():
    import extrap_pipeline.export.models
    import extrap_pipeline.ingest.update
    import extrap_pipeline.report.page

    assert all(inspect.isfunction(getattr(extrap_pipeline, name)) for name in ("export", "ingest", "report"))
    assert set(ep.__all__) <= set(dir(ep))
