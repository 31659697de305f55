"""Checks that new runs and stored ones form one experiment, so that nothing is pooled unnoticed."""

from __future__ import annotations

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from ..config import point_text, to_number
from ..errors import UsageError, listing
from ..store import Source

log = logging.getLogger(__name__)


def check_experiment(new: Sequence[Source], kept: Sequence[Source], groups: Mapping[str, str]) -> None:
    """Refuse what does not belong together and warn about the doubtful. `groups` has the words of each input's path."""
    everything = [*kept, *new]
    _require_one_application(everything)
    _require_same_parameters(everything)
    _require_some_parameter(everything)
    _require_same_units(everything)
    at_point: dict[tuple[tuple[str, float], ...], list[Source]] = defaultdict(list)
    for source in everything:
        for point in source.points:
            at_point[tuple(sorted(zip(source.parameters, point, strict=True)))].append(source)
    fresh = {source.path for source in new}
    shared = {point: runs for point, runs in at_point.items() if len(runs) > 1 and any(r.path in fresh for r in runs)}
    for pairs, runs in shared.items():
        _require_one_group([run for run in runs if len(run.fixed) == len(pairs)], groups, dict(pairs))
    _warn_of_unlike_repetitions(shared.values())


def tell_varying_metadata(sources: Sequence[Source]) -> None:
    """Name the few-valued metadata that could be a parameter or a filter."""
    varying = {key: texts for key, texts in varying_metadata(sources).items() if len(texts) <= len(sources) / 2}
    varying = {key: texts for key, texts in varying.items() if key not in ("processes", "threads")}
    few = [f"{key} ({listing(v, 3)})" for key, v in varying.items() if to_number(v[0]) is not None]
    if few:
        log.info("This metadata varies, for --param NAME=@KEY or --where KEY=VALUE: %s.", listing(few, 8))


def varying_metadata(sources: Iterable[Source]) -> dict[str, list[str]]:
    """The metadata that differs between runs, with its values. Numbers come first, since they can be parameters."""
    values: dict[str, set[str]] = defaultdict(set)
    for source in sources:
        for key, text in source.metadata.items():
            values[key].add(text)
    varying = {
        key: sorted(texts, key=lambda t: (to_number(t) or 0, t)) for key, texts in values.items() if len(texts) > 1
    }
    return dict(sorted(varying.items(), key=lambda item: (to_number(item[1][0]) is None, len(item[1]), item[0])))


def _metadata_advice(sources: Sequence[Source]) -> str:
    varying = varying_metadata(sources)
    if not varying:
        return ""
    lines = [f"  {key}: {listing((text[:40] for text in texts), 6)}" for key, texts in list(varying.items())[:20]]
    return "\n".join(
        ["\nThis metadata varies between the runs. Use it with --param NAME=@KEY or --where KEY=VALUE:", *lines]
    )


def _require_one_application(sources: Sequence[Source]) -> None:
    examples = {source.application: source.path for source in reversed(sources) if source.application}
    if len(examples) > 1:
        (first, first_path), (second, second_path) = sorted(examples.items())[:2]
        start = re.split("[./]", first)[0]
        raise UsageError(
            f"The runs belong to different experiments, {first!r} and {second!r}, and are not pooled: {first_path} "
            f"and {second_path}. Give each its own --store, and choose one by naming its runs (DIR/{start}*) or with "
            f"--pattern '{start}*'."
        )


def _require_same_parameters(sources: Sequence[Source]) -> None:
    examples = {frozenset(source.parameters): source for source in reversed(sources)}
    if len(examples) > 1:
        sides = [f"{source.path} has {listing(source.parameters) or 'none'}" for source in examples.values()]
        raise UsageError(
            f"The runs of one store need the same parameters, but {sides[-1]} and {sides[0]}. Say what the names mean "
            "with --pattern, add a missing parameter with --param NAME=VALUE, or use another --store."
            + _metadata_advice(sources)
        )


def _require_some_parameter(sources: Sequence[Source]) -> None:
    if not sources or sources[0].parameters:
        return
    remedy = "Give one with --param NAME=VALUE, or take it from the names with --pattern 'app_{p}'."
    if len(sources) > 1:
        cause = f"No parameter tells the {len(sources)} runs apart, such as {sources[0].path}."
        raise UsageError(f"{cause} {remedy}{_metadata_advice(sources)}")
    numbers = [f"{key}={text}" for key, text in sources[0].metadata.items() if to_number(text) is not None]
    offer = f" --param NAME=@KEY takes one from its metadata: {listing(numbers)}." if numbers else ""
    log.warning("%s has no parameter, so nothing can be predicted from it. %s%s", sources[0].path, remedy, offer)


def _require_same_units(sources: Sequence[Source]) -> None:
    first: dict[str, Source] = {}
    for source in sources:
        for name, info in source.metrics.items():
            other = first.setdefault(name, source) if info.unit else source
            if not info.same_unit(other.metrics[name]):
                raise UsageError(
                    f"The metric {name!r} is in {other.metrics[name].unit} in {other.path} but in {info.unit} in "
                    f"{source.path}. Convert one of them, or use another --store."
                )


def _require_one_group(runs: Sequence[Source], groups: Mapping[str, str], point: Mapping[str, float]) -> None:
    examples = {groups[run.path]: run.path for run in runs if groups.get(run.path)}
    if len(examples) > 1:
        first, second = list(examples.values())[:2]
        raise UsageError(
            f"{first} and {second} both stand for {point_text(point)}, but their names differ in more than a "
            "repetition number, so they are not pooled. Name only the runs you want, or say what the names mean "
            "with --pattern, such as 'app_{p}_{n}'; a * in it stands for text that does not matter."
        )


def _warn_of_unlike_repetitions(shared: Iterable[Sequence[Source]]) -> None:
    """Metadata that differs among the repetitions of a point, and is not unique to each run, may be a hidden factor."""
    differing: dict[str, Sequence[Source]] = {}
    everyone = {run.path: run for runs in shared for run in runs}
    tables: list[Source] = []
    for runs in shared:
        differing = {**dict.fromkeys(varying_metadata(runs), runs), **differing}
        tables = tables or [run for run in runs if len(run.fixed) < len(run.parameters)]
    for key, values in varying_metadata(everyone.values()).items():
        counts_locations = key in ("processes", "threads")
        if key in differing and (counts_locations or len(values) <= len(everyone) // 4):
            log.warning(
                "Runs with different %s (%s) count as repetitions of one point, such as %s. If that matters, "
                "use --param NAME=@%s or --where %s=VALUE.",
                {"processes": "process counts", "threads": "thread counts"}.get(key, key),
                listing((text[:40] for text in varying_metadata(differing[key])[key]), 4),
                differing[key][0].path,
                key,
                key,
            )
    if len(tables) > 1:
        log.warning(
            "%s share points, where their values for one call path and metric count as repetitions. "
            "If they are different experiments, give each its own --store.",
            listing((table.path for table in tables), 3),
        )
