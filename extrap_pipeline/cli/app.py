"""The application `extrap-pipeline`, made of the modules in `commands/`."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated

import typer

from .. import commands
from ..core.settings import release
from .flags import UNPARSED, with_flags, with_words

COMMANDS = tuple(module.name for module in iter_modules(commands.__path__) if not module.ispkg)


def application(arguments: Sequence[str] = ()) -> typer.Typer:
    """The application. Where the arguments name a command, the others are left out, so that it starts sooner."""
    app = typer.Typer(
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_overview)
    for name in arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS:
        terminal = import_module(f".{name}", commands.__name__).terminal
        if name == "extrap":  # it parses Extra-P's command line itself
            app.command(name, context_settings=UNPARSED)(with_words(terminal))
        elif list(arguments) in (["--help"], ["-h"], ["--version"]):  # the overview shows no flags
            app.command(name, help=terminal.__doc__)(lambda: None)
        else:
            app.command(name)(with_flags(terminal))
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"extrap-pipeline {release()}")
        raise typer.Exit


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

    Exit status: 0 done; 1 a check failed or a regression was found; 2 wrong usage or nothing usable; 3 done, but some
    inputs were skipped.
    """
