"""Makes a command line from declared options."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import MISSING
from typing import Annotated, Any, get_type_hints

import typer

from ..commands.shared.printout import Printout
from ..core.options import DeclaredOption
from .output import emit
from .settings_file import take_defaults
from .startup import postpone_pandas

UNPARSED = {"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}
"""With these settings, Typer hands over a command's words untouched."""


class Finished(SystemExit):
    """A command has done its work. Only this may carry the status `FOUND`."""


def with_words(terminal: Callable[[list[str]], Printout]) -> Callable[..., None]:
    """The form that Typer needs of a command that parses its own words."""

    def command(context: typer.Context) -> None:
        printout = terminal(context.args)
        emit(printout, "table")
        raise Finished(printout.status)

    command.__doc__ = terminal.__doc__
    return command


def with_flags(terminal: Callable[..., Printout]) -> Callable[..., None]:
    """The form that Typer needs of a command that takes groups of options."""
    groups = {name: group for name, group in get_type_hints(terminal).items() if name != "return"}

    def command(context: typer.Context, **values: Any) -> None:
        sources = {name: getattr(context.get_parameter_source(name), "name", None) for name in values}
        given = {name: value for name, value in values.items() if value is not None and sources[name] != "DEFAULT"}

        def chosen(group: Any) -> Any:
            return group(**{one.name: given[one.name] for one in group.declared() if one.name in given})

        postpone_pandas()
        try:
            printout = terminal(*map(chosen, groups.values()))
            emit(printout, given.get("format", "table"))
        except (EOFError, BrokenPipeError) as error:  # which Typer would swallow
            raise RuntimeError(f"{context.info_name} was cut short") from error
        raise Finished(printout.status)

    parameters = [_parameter(declared) for group in groups.values() for declared in group.declared()]
    context = inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)
    vars(command)["__signature__"] = inspect.Signature([context, *parameters])
    command.__doc__ = terminal.__doc__
    return command


def _parameter(declared: DeclaredOption) -> inspect.Parameter:
    about = declared.option
    default = inspect.Parameter.empty if declared.default is MISSING else declared.default
    if about.is_argument:
        flag = typer.Argument(metavar=about.metavar, help=about.help)
    elif declared.name == "config":
        flag = typer.Option(metavar=about.metavar, help=about.help, callback=take_defaults, is_eager=True)
    else:
        names = [] if declared.flag_type is bool and default is not False else [declared.flag]  # [] adds a --no-...
        flag = typer.Option(*names, metavar=about.metavar, help=about.help)
    return inspect.Parameter(
        declared.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None if declared.flag_type == list[str] and not about.is_argument else default,
        annotation=Annotated[declared.flag_type, flag],
    )
