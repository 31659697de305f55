"""What a program can see of the package, as lists of facts.

`release2.json` has those facts of release 2 whose names its user docs show. A later release may add facts, and must
lose none. To record a release, install it and run `python -m tests.compatibility.surface DOCS > releaseN.json`.
"""

import contextlib
import dataclasses
import inspect
import io
import json
import re
import signal
import sys
import tempfile
from pathlib import Path

import pandas as pd

import extrap_pipeline as ep
from extrap_pipeline import errors, profile, reader, results
from extrap_pipeline.cli import main

RECORD = Path(__file__).with_name("release2.json")
SAMPLES = Path(__file__).parents[2] / "sample_profiles" / "scorep"
PYTHON_CALLS = {
    "rank": lambda: ep.rank(store="new"),
    "rank at": lambda: ep.rank({"p": 4096}, store="new"),
    "rank by kind": lambda: ep.rank("p=4096", store="new", by="kind"),
    "rank strong": lambda: ep.rank(["p=4096"], store="strong"),
    "predict": lambda: ep.predict({"p": 4096}, store="new"),
    "show": lambda: ep.show(store="new", detail=True),
    "measurements": lambda: ep.measurements(store="new"),
    "check": lambda: ep.check(["*=O(1)", "*<=1 at p=4096"], store="new"),
    "check init": lambda: ep.check(store="new", init=True, expect_file="python.toml"),
    "diff": lambda: ep.diff("flat", "steep"),
    "history": lambda: ep.history(["flat", "flat", "steep"]),
    "requirements": lambda: ep.requirements(store="new"),
    "advise": lambda: ep.advise(store="new"),
    "filter": lambda: ep.filter(store="new"),
    "readers": ep.readers,
    "speedup": lambda: ep.speedup(store="strong"),
    "solve": lambda: ep.solve("p", "1min", store="new"),
    "models predict": lambda: ep.load("new").predict({"p": [1024]}),
    "models frame": lambda: ep.load("new").to_frame(),
    "run ranking": lambda: ep.run("flat.csv", store="flat", jobs=1).ranking,
    "run verdicts": lambda: ep.run(["flat.csv"], store="flat", expect="*=O(1)", jobs=1).verdicts,
}
JSON_COMMANDS = [
    "run flat.csv --store flat --at p=4096",
    "ingest flat.csv --store flat",
    "model --store flat --backtest",
    "rank --store new",
    "rank --store new --at p=4096",
    "rank --store new --at p=4096 --by region",
    "predict --store new --at p=4096",
    "show --store new --detail",
    "show --store stepped",
    "measurements --store new",
    "check --store new --expect *=O(1) --expect *<=1 --at p=4096",
    "diff flat steep",
    "history flat flat steep",
    "requirements --store new",
    "advise --store new",
    "filter --store new",
    "status --store new --verify",
    "remove flat.csv --store flat --dry-run",
    "readers",
    "speedup --store strong",
    "solve --store new --for p --budget 60",
]
_FREE_KEYS = {"metadata", "fingerprint"}  # what they hold belongs to the input, not to the interface


def command(*arguments):
    """The exit status and the output of a command."""
    handler, out = signal.getsignal(signal.SIGTERM), io.StringIO()
    try:
        with contextlib.redirect_stdout(out):
            main([str(argument) for argument in arguments])
    except SystemExit as stop:
        return stop.code or 0, out.getvalue()
    finally:
        signal.signal(signal.SIGTERM, handler)


def write_table(file, function, scales=(2, 4, 8, 16, 32)):
    """Three repetitions of a constant `main` and of `main->solve`, which follows a function of `p`."""
    rows = [
        f"{path},{p},{value * factor}\n"
        for p in scales
        for factor in (0.999, 1, 1.001)
        for path, value in (("main", 1), ("main->solve", function(p)))
    ]
    Path(file).write_text("callpath,p,time\n" + "".join(rows))


def make_stores():
    """Fill the working directory with the stores that the calls above name."""
    ep.run(SAMPLES, store="new", jobs=1)
    write_table("flat.csv", lambda p: 5)
    write_table("steep.csv", lambda p: 5 * p)
    write_table("strong.csv", lambda p: 1000 / p + 0.1 * p, (2, 4, 8, 16, 32, 64, 128, 256))
    write_table("stepped.csv", lambda p: p * p if p < 6 else 30 + p, range(1, 11))
    for name in "flat", "steep", "stepped":
        ep.run(f"{name}.csv", store=name, jobs=1)
    ep.run("strong.csv", store="strong", scaling="strong", jobs=1)


def keys(value, prefix=""):
    """The path of each key in nested dicts and lists."""
    if isinstance(value, list | tuple):
        return {key for item in value for key in keys(item, prefix + "[]")}
    if not isinstance(value, dict):
        return set()
    inner = (keys(item, f"{prefix}.{name}") for name, item in value.items() if name not in _FREE_KEYS)
    return {f"{prefix}.{name}" for name in value}.union(*inner)


def arguments(function):
    """The name of each argument, and its place if it may be given by position."""
    facts = set()
    for place, one in enumerate(inspect.signature(function).parameters.values()):
        facts.add(one.name)
        if one.kind is one.POSITIONAL_OR_KEYWORD:
            facts.add(f"{place}: {one.name}")
    return facts


def required(function):
    """The arguments that a caller must give."""
    return {one.name for one in inspect.signature(function).parameters.values() if one.default is one.empty}


def members(kind):
    """The fields, methods and properties of a class."""
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    return {name for name in [*dir(kind), *(one.name for one in fields)] if name[0] != "_"} - set(dir(Exception))


def definitions():
    """The functions and classes, by the names under which programs import them."""
    found = {name: getattr(ep, name) for name in ep.__all__}
    for module in errors, profile, reader, results:
        name = module.__name__.removeprefix("extrap_pipeline.")
        found |= {
            f"{name}.{key}": value
            for key, value in vars(module).items()
            if key[0] != "_" and getattr(value, "__module__", "").startswith("extrap_pipeline")
        }
    return found


def python_facts():
    """The arguments of each function, and the members of each class."""
    return {
        name: members(value) if inspect.isclass(value) else arguments(value)
        for name, value in definitions().items()
        if inspect.isclass(value) or inspect.isfunction(value)
    }


def flag_facts(name):
    """The flags in a command's help, and the choices of each."""
    status, text = command(*name.split(), "--help")
    assert status == 0
    facts = set()
    for line in re.findall(r"(?m)^  (-\S.*?)(?:  |$)", text.partition("Options:")[2]):
        flags = re.findall(r"(?<![\w-])--?[a-z][\w-]*", line)
        choices = re.search(r"[\[<]([\w-]+(?:\|[\w-]+)+)[\]>]", line)
        facts |= {*flags, *(f"{flags[0]} {choice}" for choice in (choices[1].split("|") if choices else ()))}
    return facts


def frame_facts(call):
    """The columns and `attrs` of a DataFrame."""
    frame = PYTHON_CALLS[call]()
    assert isinstance(frame, pd.DataFrame)
    return set(frame.columns) | keys(frame.attrs, "attrs")


def json_facts(line):
    """The keys in the JSON of a command."""
    status, text = command(*line.split(), "--format", "json")
    assert status in (0, 1)
    return keys(json.loads(text))


def summary_facts():
    """The keys in the file of `run --summary`."""
    command("run", "flat.csv", "--store", "flat", "--expect", "*=O(1)", "--summary", "summary.json")
    return keys(json.loads(Path("summary.json").read_text()))


def record(docs):
    """The facts of the installed release whose words all stand as code in its docs."""
    pages = "\n".join(page.read_text() for page in Path(docs).glob("*.md"))
    shown = set(re.findall(r"[\w-]+", " ".join(re.findall(r"(?ms)^```.*?^```|`[^`\n]+`", pages))))
    functions = {name: value for name, value in definitions().items() if inspect.isfunction(value)}
    shown |= set(re.findall(r"(?m)^### (\w+)$", pages))

    def is_shown(fact):
        words = [word for word in re.findall(r"(?i)-*[a-z][\w-]*", fact) if not word.startswith("param_")]
        return all(word in shown or word.lstrip("-").replace("-", "_") in shown for word in words)

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        make_stores()
        commands = ["", *(name for name in ep.__all__ if name.islower() and name not in ("fit", "load"))]
        parts = {
            "python": {name: facts for name, facts in python_facts().items() if is_shown(name)},
            "required": {name: required(value) for name, value in functions.items() if is_shown(name)},
            "flags": {name: flag_facts(name) for name in commands},
            "frames": {call: frame_facts(call) for call in PYTHON_CALLS},
            "json": {line: json_facts(line) for line in JSON_COMMANDS},
            "files": {"summary": summary_facts()},
        }
    return {part: {key: sorted(filter(is_shown, facts)) for key, facts in own.items()} for part, own in parts.items()}


if __name__ == "__main__":
    print(re.sub(r"\n {3}|\n  (?=\])", "", json.dumps(record(sys.argv[1]), indent=1)))  # one line for each list
