"""The commands of `extrap-pipeline`."""

from __future__ import annotations

from typing import Annotated

import typer

from . import building, checking, comparing, export, extrap, housekeeping, planning, queries, ranking, report, run

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"extrap-pipeline {version('extrap-pipeline')}")
        raise typer.Exit


@app.callback()
def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Find the function that will stop a program from scaling, from profiles of a few small runs.

    \b
    Start with:
      extrap-pipeline run scorep-runs/       read, store and model every call path
      extrap-pipeline rank --at p=4096       what dominates at 4,096 processes

    Exit status: 0 done; 1 check or diff found something; 2 wrong usage or nothing usable; 3 done, but some inputs
    were skipped.
    """


app.command()(run.run)
app.command()(building.ingest)
app.command()(building.model)
app.command()(ranking.rank)
app.command()(queries.predict)
app.command()(queries.show)
app.command()(queries.measurements)
app.command()(checking.check)
app.command()(comparing.diff)
app.command()(comparing.history)
app.command()(planning.requirements)
app.command()(planning.advise)
app.command()(planning.filter)
app.command()(report.report)
app.command()(report.plot)
app.command()(export.export)
app.command(context_settings=extrap.SETTINGS)(extrap.extrap)
app.command()(housekeeping.status)
app.command()(housekeeping.remove)
app.command()(housekeeping.readers)
