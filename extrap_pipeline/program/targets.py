"""The scale that an analysis looks at when the user names none."""

from __future__ import annotations

from collections.abc import Mapping

from ..errors import unknown_name
from ..store.models import ModelInfo
from .prediction import REACH, target_point


def scaled_parameter(info: ModelInfo, along: str | None = None) -> str | None:
    """The parameter in which growth counts first: the named one, the processes, other resources, or the first."""
    if along is not None and along not in info.parameters:
        raise unknown_name("modeled parameter", along, info.parameters)
    return along or info.design.resource_parameter or next(iter(info.parameters), None)


def default_target(info: ModelInfo, along: str | None = None) -> dict[str, float]:
    """The largest run, with the scaled parameter `REACH` times as large."""
    along = scaled_parameter(info, along)
    return {name: value * REACH if name == along and value > 0 else value for name, value in info.largest.items()}


def chosen_target(info: ModelInfo, at: Mapping[str, float], along: str | None = None) -> dict[str, float]:
    """The point that `--at` names, or else the default."""
    return target_point(info, at) if at else default_target(info, along)
