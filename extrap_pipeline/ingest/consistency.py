"""Whether runs form one experiment, so that nothing is pooled unnoticed. These functions only judge."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations

from ..core.settings import to_number
from ..core.text import point_text
from ..errors import counted, listing
from ..store import Source
from ..store.records import Point
from ..vocabulary import counts_processes, counts_resources, look_like_scales
from .grouping import grouped, sources_by_point
from .inputs import Input, without_numbers
from .name_pieces import JOB_ID_SPREAD

_DIGITS_OF_A_DATE = 8
_SHOWN_TEXT = 40


def conflicts(sources: Sequence[Source], inputs: Mapping[str, Input]) -> Iterator[str]:
    """The reasons why these runs cannot share a store. `inputs` are those of this call, by path."""
    applications = {(s.application, s.has_loose_application): s for s in reversed(sources) if s.application}
    for first, second in combinations(sorted(applications.values(), key=lambda source: source.application), 2):
        if not _same_application(first, second):
            yield (
                f"The runs belong to different experiments, {first.application!r} and {second.application!r}, and are "
                f"not pooled: {first.path} and {second.path}."
            )
    examples = {frozenset(source.parameters): source for source in reversed(sources)}
    if len(examples) > 1:
        sides = [f"{source.path} has {listing(source.parameters) or 'none'}" for source in examples.values()]
        yield f"The runs of one store need the same parameters, but {sides[-1]} and {sides[0]}."
    if len(sources) > 1 and not sources[0].parameters:
        yield f"No parameter tells the {len(sources)} runs apart, such as {sources[0].path}."
    yield from _unit_conflicts(sources)
    for point, runs in shared_points(sources).items():
        if pair := _unlike_names([(run, inputs[run.path]) for run in runs if run.path in inputs]):
            yield (
                f"{pair[0].path} and {pair[1].path} both stand for {point_text(dict(point))}, but their names differ "
                "in more than a repetition number, so they are not pooled."
            )


def pooled_by_identifiers(sources: Sequence[Source], inputs: Mapping[str, Input]) -> str | None:
    """A warning about two repetitions that only a long number tells apart, which might be a size and no job id."""
    for runs in shared_points(sources).values():
        for first, second in combinations([inputs[run.path] for run in runs if run.path in inputs][:8], 2):
            differing = set(first.name.identifiers) ^ set(second.name.identifiers)
            numbers = [int(text) for text in differing if text.isdecimal() and len(text) < _DIGITS_OF_A_DATE]
            if first.mark == second.mark and len(numbers) == 2 and max(numbers) > JOB_ID_SPREAD * min(numbers):
                return (
                    f"{first.path} and {second.path} count as repetitions, since the numbers in which they differ "
                    "look like job ids. If they are sizes, name them with a pattern."
                )
    return None


def contradicted_name(sources: Sequence[Source], inputs: Mapping[str, Input]) -> str | None:
    """A table or log that counts its processes itself, and otherwise than its name does."""
    for source in (source for source in sources if source.path in inputs):
        name = inputs[source.path].name
        named = [value for key, value in (name.counts | name.parameters).items() if counts_processes(key)]
        own = next((key for key in source.parameters if counts_processes(key) and key not in source.fixed), None)
        stated = {point[source.parameters.index(own)] for point in source.points} if own and named else set()
        if len(stated) == 1 and stated.isdisjoint(named):
            return (
                f"{source.path} is named for {named[0]:g} processes, but holds {own}={min(stated):g}, which is taken. "
                f"If the name is right, pass --column {own}=ignore"
            )
    return None


def varying_metadata(sources: Iterable[Source]) -> dict[str, list[str]]:
    """The metadata that differs between runs, with its values. Numbers come first, since they can be parameters."""
    varying = {}
    for key, texts in grouped(pair for source in sources for pair in source.metadata.items()).items():
        if len(set(texts)) > 1:
            varying[key] = sorted(set(texts), key=lambda text: (to_number(text) or 0, text))
    return dict(sorted(varying.items(), key=lambda item: (to_number(item[1][0]) is None, len(item[1]), item[0])))


def shown(texts: Iterable[str], most: int = 4) -> str:
    """Some values of metadata, for a message."""
    return listing((text[:_SHOWN_TEXT] for text in texts), most)


def _same_application(first: Source, second: Source) -> bool:
    """Of a loose application, it is enough that one name has all the words of the other."""
    if not (first.has_loose_application or second.has_loose_application):
        return first.application == second.application
    fewer, more = sorted(
        (set(s.application.replace("_", ".").replace("-", ".").split(".")) for s in (first, second)), key=len
    )
    return fewer <= more


def _unit_conflicts(sources: Sequence[Source]) -> Iterator[str]:
    first: dict[str, Source] = {}
    for source in sources:
        for name, info in source.metrics.items():
            other = first.setdefault(name, source) if info.unit else source
            if not info.same_unit(other.metrics[name]):
                yield (
                    f"The metric {name!r} is in {other.metrics[name].unit} in {other.path} but in {info.unit} in "
                    f"{source.path}. Convert one of them."
                )


def shared_points(sources: Iterable[Source]) -> dict[Point, list[Source]]:
    """The points that several inputs have, with those inputs."""
    return {point: runs for point, runs in sources_by_point(sources).items() if len(runs) > 1}


def _unlike_names(runs: Sequence[tuple[Source, Input]]) -> tuple[Input, Input] | None:
    """Two inputs at one point whose names say that they are no repetitions."""
    if tables := [(source, one) for source, one in runs if len(source.fixed) < len(source.parameters)]:
        return _unlike_tables(tables)
    inputs = [one for _, one in runs]
    if unlike := _first_two({one.group: one for one in inputs if one.group}.values()):
        return unlike
    by_mark: dict[object, dict[object, Input]] = defaultdict(dict)
    for one in (one for one in inputs if one.name.pieces):  # under a pattern, the user has said what matters
        by_mark[one.mark, one.name.identifiers][one.group, tuple(one.name.counts.values()), one.extension] = one
    if unlike := _first_two({tuple(one.name.counts.items()): one for one in inputs if one.name.counts}.values()):
        return unlike
    return next(filter(None, (_first_two(alike.values()) for alike in by_mark.values())), None)


def _unlike_tables(tables: Sequence[tuple[Source, Input]]) -> tuple[Input, Input] | None:
    """Scales in their names part tables. Words do so only if the tables hold the same series."""
    scales = {(*one.name.counts.values(), *one.name.unnamed): one for _, one in tables}
    has_counts = len({tuple(one.name.counts.values()) for _, one in tables if one.name.counts}) > 1
    if has_counts or any(map(look_like_scales, zip(*scales, strict=False))):
        return _first_two(scales.values())
    by_series: dict[tuple[str, str], dict[str, Input]] = defaultdict(dict)
    for source, one in tables:
        for metric in source.metrics if source.series and one.name.pieces and not one.is_chosen else ():
            by_series[source.series, metric][without_numbers(one.group)] = one
    return next(filter(None, (_first_two(alike.values()) for alike in by_series.values())), None)


def _first_two(inputs: Iterable[Input]) -> tuple[Input, Input] | None:
    first, second, *_ = [*inputs, None, None]
    return (first, second) if first and second else None


def miscounts(sources: Sequence[Source]) -> Iterator[str]:
    """Hold the parameters against the number of processes that each profile states."""
    stated = [(source, count) for source in sources if (count := _processes(source))]
    if not stated:
        return
    name = next(filter(counts_processes, stated[0][0].fixed), None)
    if name:
        wrong = [(s, count) for s, count in stated if s.fixed.get(name, count) not in (count, count * _threads(s))]
        if wrong:
            source, count = wrong[0]
            others = f"; {counted(len(wrong), 'run')} disagree in all" if len(wrong) > 1 else ""
            processes = "1 process" if count == 1 else f"{count:g} processes"
            yield (
                f"{source.path} stands for {name}={source.fixed[name]:g}, but its profile has {processes}{others}. "
                "The name or option holds. If it is wrong, rename the run."
            )
    elif len({count for _, count in stated}) > 1 and not _explains(stated):
        yield (
            f"The runs have different process counts ({shown(f'{n:g}' for n in sorted({n for _, n in stated}))}), but "
            "no parameter counts them. To add one, use a new store and --param p=@processes"
        )


def _processes(source: Source) -> float | None:
    keys = ["processes", *filter(counts_processes, source.metadata)]
    return next(filter(None, (to_number(source.metadata.get(key)) for key in keys)), None)


def _threads(source: Source) -> float:
    return to_number(source.metadata.get("threads")) or 1


def _explains(stated: Sequence[tuple[Source, float]]) -> bool:
    """Whether a parameter counts nodes or the like, or is proportional to the number of processes."""
    return any(
        counts_resources(name) or len({round(source.fixed.get(name, 0) / count, 9) for source, count in stated}) == 1
        for name in stated[0][0].fixed
    ) or not all("processes" in source.metadata for source, _ in stated)
