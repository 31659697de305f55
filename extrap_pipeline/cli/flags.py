"""Makes a command line from declared options."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import MISSING
from typing import Annotated, Any, get_type_hints

import typer

from ..core.options import DeclaredOption
from .status_codes import Finished


def with_flags(function: Callable[..., int | None]) -> Callable[..., None]:
    """The form that Typer needs of a function that takes groups of options and returns an exit status."""
    groups = {name: group for name, group in get_type_hints(function).items() if name != "return"}

    def command(context: typer.Context, **values: Any) -> None:
        sources = {name: getattr(context.get_parameter_source(name), "name", None) for name in values}
        given = {name: value for name, value in values.items() if value is not None and sources[name] != "DEFAULT"}

        def chosen(group: Any) -> Any:
            return group(**{one.name: given[one.name] for one in group.declared() if one.name in given})

        try:
            raise Finished(function(*map(chosen, groups.values())) or 0)
        except (EOFError, BrokenPipeError) as error:  # which Typer would swallow
            raise RuntimeError(f"{function.__name__} was cut short") from error

    parameters = [_parameter(declared, group) for group in groups.values() for declared in group.declared()]
    context = inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)
    vars(command)["__signature__"] = inspect.Signature([context, *parameters])
    command.__doc__ = function.__doc__
    return command


def _parameter(declared: DeclaredOption, group: Any) -> inspect.Parameter:
    about = declared.option
    default = inspect.Parameter.empty if declared.default is MISSING else declared.default
    if about.is_argument:
        flag = typer.Argument(metavar=about.metavar, help=about.help)
    elif declared.name == "config":
        flag = typer.Option(metavar=about.metavar, help=about.help, callback=group.take_defaults, is_eager=True)
    else:
        names = [] if declared.flag_type is bool and default is not False else [declared.flag]  # [] adds a --no-...
        flag = typer.Option(*names, metavar=about.metavar, help=about.help)
    return inspect.Parameter(
        declared.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None if default == () else default,
        annotation=Annotated[declared.flag_type, flag],
    )
