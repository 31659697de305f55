"""The parameters of one run, from its name, the user's options and what its profile says."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from ..core.settings import IngestSettings, to_number
from ..errors import InputError, UsageError, unknown_name
from ..vocabulary import counts_processes, counts_resources
from .grouping import grouped
from .inputs import LOCATION_METADATA, Input


def varying_names(inputs: Iterable[Input]) -> list[str]:
    """The parameters and counts from names that differ between these inputs."""
    values = grouped(pair for one in inputs for pair in (one.name.counts | one.name.parameters).items())
    return sorted(name for name in values if len(set(values[name])) > 1)


def fixed_parameters(
    one: Input,
    settings: IngestSettings,
    known: Collection[str] | None,
    varying: Collection[str],
    own: Collection[str],
    metadata: Mapping[str, str],
) -> dict[str, float]:
    """The parameters that hold for a whole input.

    `known` are those of the store, if it has data. `own` are those among the input's columns, which go before its name.
    """
    counted = {name: count for name, key in LOCATION_METADATA.items() if (count := to_number(metadata.get(key)))}
    counted = counted if "p" in counted else {}
    named = _from_name(one, known, own, has_count=bool(counted))
    if own and not settings.pattern:
        named = {name: value for name, value in named.items() if name in varying or name in (known or ())}
    for name, value in settings.given.items():
        if name in own or named.get(name, value) != value:
            raise UsageError(f"--param {name}: {one.path} has its own value of {name}. Leave the option out.")
    if clash := settings.from_metadata.keys() & set(own):
        raise UsageError(f"--param {min(clash)}: {one.path} has its own value of it. Leave the option out.")
    taken = {name: _metadata_number(one.path, metadata, key) for name, key in settings.from_metadata.items()}
    fixed = {**named, **taken, **settings.given}
    leaves_it_open = not named or one.name.is_made_up or bool(one.name.counts) or one.needs_counts
    from_profile = leaves_it_open and not (own or taken or any(map(counts_processes, fixed)))
    wanted = (counted.keys() if from_profile else ()) if known is None else known
    return fixed | {name: count for name, count in counted.items() if name in wanted and name not in [*fixed, *own]}


def _from_name(one: Input, known: Collection[str] | None, own: Collection[str], has_count: bool) -> dict[str, float]:
    """A count such as `16ranks` is needed only if the input does not count for itself."""
    counts = one.name.counts
    if known is not None:
        counts = {name: value for name, value in counts.items() if name in known and not (has_count and name == "p")}
    elif has_count or any(map(counts_resources, own)):
        counts = {}
    has_processes = any(map(counts_processes, own))
    return {
        name: value
        for name, value in (counts | one.name.parameters).items()
        if name not in own and not (has_processes and counts_processes(name) and name not in (known or ()))
    }


def _metadata_number(path: Path, metadata: Mapping[str, str], key: str) -> float:
    if key not in metadata:
        raise InputError(path, f"--param asks for @{key}", str(unknown_name("metadata", key, metadata)))
    value = to_number(metadata[key])
    if value is None:
        cause = f"Its metadata {key} is {metadata[key]!r}, and a parameter must be a number"
        raise InputError(path, cause, "--where chooses runs by text.")
    return value
