"""`extrap`: Extra-P's own command line, so that an existing script can switch over.

It is parsed with argparse, because `--options A=B C=D` takes any number of words.
"""

from __future__ import annotations

import argparse
import logging
import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from ..core.outputs import check_output, write_text, writing
from ..core.settings import Measure, Reduce, View, release
from ..errors import UsageError, unknown_name
from ..export.extrap_template import Template
from ..ingest import plugins
from .ingest import ingest
from .model import model
from .shared.extrap_modelers import MODELERS, Modeler, modeler_help
from .shared.printout import SKIPPED, Printout

if TYPE_CHECKING:
    from ..export.extrap_layout import Experiment

_READERS = {
    "cube": "cube",
    "text": "extrap-text",
    "json": "jsonl",
    "talpas": "talpas",
    "experiment": "extrap-experiment",
}
_REDUCTIONS: dict[str, Reduce] = {"weak": "mean", "weak_threaded": "active-mean", "strong": "sum"}
_MEASURES: dict[str, Measure] = {"mean": "mean", "median": "median", "minimum": "min", "maximum": "max"}

log = logging.getLogger(__name__)


def terminal(words: list[str]) -> Printout:
    """Take Extra-P's command line, and print in its layout."""
    from ..export.extrap_experiment import write_experiment
    from ..export.extrap_layout import PRESETS, preset_lines

    given = _parser().parse_args(words)
    path, preset = Path(given.path), given.print.lower()
    if preset not in PRESETS and "{" not in preset:
        raise unknown_name("preset for --print", given.print, PRESETS)
    template = None if preset in PRESETS else Template(given.print)
    saved = given.save_experiment
    if saved and not Path(saved).suffix:
        saved += ".extra-p"
    out, saved = (name and check_output(name, force=True, inputs=[path]) for name in (given.out, saved))
    logger = logging.getLogger("extrap_pipeline")
    logger.setLevel(given.log.upper())
    if given.disable_progress:
        logger.getChild("progress").setLevel(logging.WARNING)
    measure = "median" if given.median else given.measure
    try:
        experiment, has_skipped = _experiment(given, Modeler.of(given.modeler, given.options), measure)
    finally:
        logger.getChild("progress").setLevel(logging.NOTSET)
    lines = list(template.lines(experiment) if template else preset_lines(experiment, preset))
    if out:
        write_text(out, "".join(f"{line}\n" for line in lines))
    if saved:
        scaling = given.scaling if given.format == "cube" else None
        with writing(saved) as file:
            write_experiment(file, experiment, given.model_set_name, measure, scaling)
    return Printout(["\n".join([*lines, ""])], status=SKIPPED if has_skipped else 0)


def _experiment(given: argparse.Namespace, modeler: Modeler, measure: str) -> tuple[Experiment, bool]:
    """The input with its models, and whether a part of it was skipped."""
    from ..export.extrap_layout import Experiment
    from ..store import Store
    from ..store.models import read_models

    if given.scaling != "weak" and given.format != "cube":
        log.warning("--scaling is ignored except with --cube, as in Extra-P. With `run` it applies to any input.")
    path, reduce = Path(given.path), _REDUCTIONS[given.scaling if given.format == "cube" else "weak"]
    search, (powers, logs) = modeler.search(), modeler.exponents()
    with tempfile.TemporaryDirectory(prefix="extrap-pipeline-") as store:
        column = {measure: "value"} if given.format == "experiment" else None
        skipped = bool(ingest(path, store=store, reader=_reader(given.format, path), column=column).skipped)
        if search:
            return Experiment.of(Store.open(store), View(reduce=reduce), _MEASURES[measure], search), skipped
        model(
            store=store,
            measure=_MEASURES[measure],
            reduce=reduce,
            segments=modeler.name == "segmented",
            poly_exponents=powers,
            log_exponents=logs,
        )
        models = read_models(store)
        return Experiment.of(models.store, models.info.view, _MEASURES[measure], models), skipped


class _ArgumentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


class _OldFormat(argparse.Action):
    def __call__(self, parser: object, namespace: object, values: object, option_string: str | None = None) -> None:
        remedy = "Convert the file with Extra-P 4's --save-experiment, and give the result to --experiment."
        raise UsageError(f"{option_string} is not offered. {remedy}")


class _ModelerHelp(argparse.Action):
    def __call__(self, parser: object, namespace: object, values: object, option_string: str | None = None) -> None:
        print(modeler_help(str(values)))  # as argparse does for --help
        raise SystemExit(0)


def _parser() -> argparse.ArgumentParser:
    parser = _ArgumentParser(
        prog="extrap-pipeline extrap",
        description="Take Extra-P's command line, and print in its layout. No store is kept.",
        epilog="Example: extrap-pipeline extrap --cube DIR --print functions",
    )
    add = parser.add_argument
    add("path", metavar="PATH", help="a file, or for --cube a folder of runs")
    formats = parser.add_mutually_exclusive_group(required=True)
    for flag in _READERS:
        formats.add_argument(f"--{flag}", dest="format", action="store_const", const=flag, help="the input's format")
    add("--scaling", type=str.lower, choices=_REDUCTIONS, default="weak", help="how --cube combines locations")
    measures = parser.add_mutually_exclusive_group()
    measures.add_argument("--measure", choices=_MEASURES, default="mean", help="how repetitions are combined")
    measures.add_argument("--median", action="store_true", help="as --measure median")
    add("--modeler", type=str.lower, default="default", help=f"{', '.join(MODELERS)}; basic gives Extra-P's models")
    add("--options", nargs="+", action="extend", default=[], metavar="KEY=VALUE", help="the modeler's options")
    add("--help-modeler", type=str.lower, choices=MODELERS, action=_ModelerHelp, help="list a modeler's options")
    add(
        "--print",
        default="all",
        metavar="WHAT",
        help="all or functions, either with -python or -latex; callpaths, metrics, parameters; or a template such as "
        "'{callpath};{metric};{model}'",
    )
    add("--out", metavar="FILE", help="also write the printed text to this file")
    add("--log", type=str.lower, choices=["debug", "info", "warning", "error", "critical"], default="warning")
    add("--disable-progress", action="store_true", help="show no progress")
    add("--keep-values", action="store_true", help="has no effect")
    add("--save-experiment", metavar="FILE", help="write the measurements and models to a file that Extra-P opens")
    add("--model-set-name", metavar="NAME", default="New model", help="the name of the models in that file")
    add("--version", action="version", version=f"extrap-pipeline {release()}")
    add("--extra-p-3", action=_OldFormat, nargs="?", help=argparse.SUPPRESS)
    return parser


def _reader(format: str, path: Path) -> str:
    """`--json` stands for two readers."""
    if format == "json" and path.is_file() and os.access(path, os.R_OK):
        detector = plugins.Detector({name: plugins.named(name) for name in ("jsonl", "extrap-json")})
        return next(iter(detector.detect(path)[1]), "jsonl" if path.suffix.lower() == ".jsonl" else "extrap-json")
    return _READERS[format]
