"""Public functions whose arguments are the fields of a class of options."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import MISSING, Field, fields
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

Arguments = ParamSpec("Arguments")
Group = TypeVar("Group")
Result = TypeVar("Result")


def takes(group: Callable[Arguments, Group]) -> Callable[[Callable[[Group], Result]], Callable[Arguments, Result]]:
    """Give a function of an options object the signature of that object's class.

    Editors, type checkers and `inspect.signature` all see each argument by name, with its type and its default.
    """

    def decorate(function: Callable[[Group], Result]) -> Callable[Arguments, Result]:
        @wraps(function)
        def public(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
            try:
                signature.bind(*arguments, **keywords)
            except TypeError as error:
                raise TypeError(f"{function.__name__}() {error}") from None
            return function(group(*arguments, **keywords))

        declared = sorted(fields(cast(Any, group)), key=lambda one: one.kw_only is True)
        given = {one.name: one.given for one in cast(Any, group).declared()}
        parameters = [
            inspect.Parameter(
                one.name,
                inspect.Parameter.KEYWORD_ONLY if one.kw_only else inspect.Parameter.POSITIONAL_OR_KEYWORD,
                default=inspect.Parameter.empty if one.default is MISSING else one.default,
                annotation=given[one.name],
            )
            for one in declared
        ]
        result = function.__annotations__["return"]
        signature = inspect.Signature(parameters, return_annotation=result)
        vars(public)["__signature__"] = signature
        public.__annotations__ = {**{one.name: one.annotation for one in parameters}, "return": result}
        public.__doc__ = _with_arguments(inspect.cleandoc(function.__doc__ or ""), declared)
        return public

    return decorate


def _with_arguments(docstring: str, declared: list[Field[Any]]) -> str:
    lines = (f"    {one.name}: {one.metadata['option'].help}" for one in declared)
    return "\n".join([docstring, "", "Args:", *lines])
