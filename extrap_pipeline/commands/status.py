"""`status`: what the store holds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict

from ..core.options import StoreOptions, option
from ..core.settings import View
from ..core.terminal import heading, paragraph, table
from ..core.text import point_text
from ..errors import counted
from ..results import Status
from .ingest import contents_lines
from .shared.printout import UNUSABLE, FormatOptions, Printout
from .shared.signature import takes


class StatusOptions(StoreOptions):
    verify: bool = option("Read every file. Damage gives exit status 2.", default=False)


def execute(options: StatusOptions) -> Status:
    from ..analysis.status import status as store_status
    from ..analysis.status import study_status
    from ..store import Store
    from ..store.study import study_at

    labels = options.label
    if study := study_at(options.store, labels):
        return study_status(study, labels, options.verify)
    return store_status(Store.open(options.store), options.verify)


@takes(StatusOptions)
def status(options: StatusOptions) -> Status:
    """What the store holds and what was skipped, and the parts of a study. `verify` reads every file to find damage."""
    return execute(options)


class StatusFormatOptions(FormatOptions):
    runs: bool = option("List each input with its parameters.", default=False)


def terminal(options: StatusOptions, output: StatusFormatOptions) -> Printout:
    """Say what the store holds and what was skipped, and list the parts of a study.

    \b
    Examples:
      extrap-pipeline status --runs
      extrap-pipeline status --verify --store nightly/
    """
    result = execute(options)
    return Printout(_status_lines(result, output.runs), [asdict(result)], UNUSABLE if result.damage else 0)


def _part_lines(result: Status) -> Iterator[str]:
    yield heading(f"Study: {counted(len(result.parts), 'part')}, oldest first")
    rows = [
        [
            *part.labels.values(),
            *map(str, (part.inputs, part.skipped, part.warnings)),
            "yes" if part.has_models else "no",
        ]
        for part in result.parts
    ]
    yield from table([*result.labels, ">Inputs", ">Skipped", ">Warnings", "Models"], rows, None)
    if len(result.parts) > 1:
        yield paragraph("The newest part follows. --label chooses another.")
    yield ""


def _status_lines(result: Status, runs: bool) -> Iterator[str]:
    if result.parts:
        yield from _part_lines(result)
    yield heading(f"Store {result.path} (format version {result.format_version})")
    yield from contents_lines(result.contents)
    if models := result.models:
        state = "current" if models["current"] else "out of date; refit with `extrap-pipeline model`"
        view = View(**models["view"])
        yield paragraph(f"{counted(models['count'] - models['always_zero'], 'model')} ({view}): {state}", "  ")
        if models["always_zero"]:
            yield f"  Not counted: {models['always_zero']:,} series with 0 in every run."
        yield from (paragraph(option, "    ") for option in view.additions)
    else:
        yield "  No models. Fit them with `extrap-pipeline model`."
    if runs:
        rows = [[one["path"], point_text(one["parameters"]), str(one["runs"])] for one in result.inputs]
        yield from [
            "",
            *table(["Input", "Parameters", ">Runs"], rows, None, [" ".join(i["notes"]) for i in result.inputs]),
        ]
    if result.skipped:
        yield from ["", heading(f"Skipped {counted(len(result.skipped), 'input')}:")]
        yield from (paragraph(f"{one.path}: {one.reason}", "  ") for one in result.skipped)
    if result.warnings:
        yield from ["", heading(f"{counted(len(result.warnings), 'warning')} from the last ingest:")]
        yield from (paragraph(warning, "  ") for warning in result.warnings)
    if result.damage:
        yield from ["", heading(f"{counted(len(result.damage), 'damaged file')}:")]
        yield from (paragraph(f"{one.file}: {one.cause}. {one.remedy}", "  ") for one in result.damage)
    elif result.damage is not None:
        yield "  Every file is sound."
