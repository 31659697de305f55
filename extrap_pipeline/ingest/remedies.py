"""Refusing runs that do not form one experiment, with the options that would make them do so.

Each option is tried on the names and the metadata at hand before it is suggested, so it works when it is pasted.
"""

from __future__ import annotations

import logging
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from ..core.settings import IngestSettings, to_number
from ..errors import ExtrapError, UsageError, listing
from ..store import Source
from ..vocabulary import counts_processes, is_size, key_of
from .consistency import conflicts, contradicted_name, pooled_by_identifiers, shown, varying_metadata
from .grouping import grouped
from .inputs import LOCATION_METADATA, Input, name_inputs
from .name_pieces import form_of
from .names import Pattern
from .parameters import fixed_parameters, varying_names
from .suggested_patterns import choosing_patterns, reading_patterns

_MOST_CHOICES = 3
_MOST_METADATA = 20
_MOST_SETTINGS = 12  # metadata with more values is a result or an id
_IS_A_TIME = re.compile(r"(?i)date|day|time(?!_?step)")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Remedies:
    """What a user could add to the command."""

    pattern: str | None = None
    param: Mapping[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        words = ["--pattern", self.pattern] if self.pattern else []
        for name, text in self.param.items():
            words += ["--param", f"{name}={text}"]
        return shlex.join(words)


@dataclass(frozen=True)
class IngestedRuns:
    """The runs that a store would hold after an ingest, and where those of this call came from."""

    sources: Sequence[Source]
    inputs: Mapping[str, Input]  # by path
    found: Sequence[Input]
    settings: IngestSettings
    store: Path

    def check(self, new: Sequence[Source]) -> None:
        """Raise `UsageError` unless the runs belong together, and point out what else the `new` ones offer."""
        if not new:
            return
        if cause := next(conflicts(self.sources, {} if self.settings.pool else self.inputs), None):
            raise UsageError("\n".join([cause, *self._remedies()]))
        if not new[0].parameters:
            option = next(self._metadata_options(new), _Remedies(param={"p": "64"}))
            log.warning(
                "%s has no parameter, so nothing can be predicted from it. Give one, as in %s", new[0].path, option
            )
        elif not self.settings.from_metadata:
            _tell_varying_metadata(new)
        for doubt in (contradicted_name(new, self.inputs), pooled_by_identifiers(self.sources, self.inputs)):
            if doubt:
                log.warning("%s", doubt)

    def _remedies(self) -> Iterator[str]:
        own = [source for source in self.sources if source.path in self.inputs]
        others = [source for source in self.sources if source.path not in self.inputs]
        if others and not any(conflicts(own, self.inputs)):
            lacking = {n: f"{v:g}" for n, v in others[0].fixed.items() if own and n not in own[0].parameters}
            is_constant = all(other.fixed.get(name) == others[0].fixed[name] for other in others for name in lacking)
            if lacking and is_constant and self._works(option := _Remedies(param=lacking), own, others):
                yield f"If they were run like the stored ones: {option}"
            yield f"To keep them apart: {another_store(self.store)}"
            return
        if readings := list(self._readings(own, others)):
            yield from readings
        elif own and own[0].parameters:
            yield "Name only the runs that belong together."
        elif own:
            command = ["extrap-pipeline", "ingest", own[0].path, "--store", str(self.store), "--param", "p=2"]
            yield f"Ingest them one by one, each with its parameters, as in: {shlex.join(command)}"
        if any(source.series for source in own) and not any(conflicts(self.sources, {})):
            yield "If they are repetitions: --pool"
        if varying := [item for item in varying_metadata(own).items() if item[0] not in LOCATION_METADATA.values()]:
            yield "This metadata varies between the runs. A key can follow the @ of a parameter, or choose runs:"
            yield from (f"  {key}: {shown(texts, 6)}" for key, texts in varying[:_MOST_METADATA])

    def _readings(self, own: Sequence[Source], others: Sequence[Source]) -> Iterator[str]:
        """Ways to read all inputs, or else to choose some of them."""
        by_path = {source.path: source for source in own}
        inputs = [one for path, one in self.inputs.items() if path in by_path and one.files]
        is_one_application = len({source.application for source in own}) == 1 or not any(s.parameters for s in own)
        from_metadata = (option for option in self._metadata_options(own) if self._works(option, own, others))
        if is_one_application and (option := next(from_metadata, None)):
            yield f"To take the parameters from the profiles: {option}"
            return
        forms = list(grouped((form_of(one.name.pieces), one) for one in inputs).values())
        forms.sort(key=lambda members: (-len(members), len(members[0].path.parts), members[0].path))
        for members in forms[:_MOST_CHOICES]:
            sources = [by_path[str(one.path)] for one in members]
            like_it = f" and {len(members) - 1} like it" if len(members) > 1 else ""
            chosen = f"For {members[0].path}{like_it}" if len(forms) > 1 else ""
            patterns = (p for p in choosing_patterns(members) if chosen and self._chooses(p, members))
            if option := next((_Remedies(p) for p in patterns if self._works(_Remedies(p), sources, others)), None):
                yield f"{chosen}: {option}"
                continue
            for meaning, texts in reading_patterns(members, sources):
                options = (
                    _Remedies(text, param)
                    for text in texts
                    if self._chooses(text, members)
                    for param in ({}, {"p": "@processes"})
                )
                if option := next((option for option in options if self._works(option, sources, others)), None):
                    yield f"{f'{chosen}, {meaning}' if chosen else meaning[0].upper() + meaning[1:]}: {option}"

    def _metadata_options(self, sources: Sequence[Source]) -> Iterator[_Remedies]:
        """The number of processes, and each setting that parts runs which are otherwise alike."""
        numeric = [key for key in sources[0].metadata if all(to_number(s.metadata.get(key)) for s in sources)]
        varying = varying_metadata(sources)
        counts = sorted((k for k in numeric if counts_processes(k) and (k in varying or len(sources) == 1)), key=len)
        chosen = {"p": counts[0]} if counts and counts[0] != "processes" else {}
        settings = [key for key in numeric if key in varying and key not in LOCATION_METADATA.values()]
        for key in sorted(settings, key=lambda key: (not is_size(key), len(varying[key]), len(key))):
            is_setting = is_size(key) or len(varying[key]) <= min(len(sources) / 2, _MOST_SETTINGS)
            is_setting &= not _IS_A_TIME.search(key)
            if is_setting and _points(sources, [*chosen.values(), key]) > _points(sources, list(chosen.values())):
                chosen[key_of(key) if key_of(key).isidentifier() else "n"] = key
        if chosen:
            yield _Remedies(param={name: f"@{key}" for name, key in chosen.items()})

    def _chooses(self, pattern: str, members: Sequence[Input]) -> bool:
        """Whether a pattern fits these inputs and no others."""
        try:
            matcher = Pattern(pattern)
        except UsageError:
            return False
        fitting = {one.path for one in self.found if matcher.read(one.path.parts) is not None}
        wanted = {file for one in members for file in one.files}
        read = [self.inputs[source.path] for source in self.sources if source.path in self.inputs]
        return fitting & {file for one in read for file in one.files} == wanted

    def _works(self, options: _Remedies, sources: Sequence[Source], others: Sequence[Source]) -> bool:
        """Whether the options give these sources parameters with which they fit together, and with the stored ones."""
        old, known = self.settings, others[0].parameters if others else None
        settings = replace(
            old,
            pattern=options.pattern or old.pattern,
            given={**old.given, **{name: float(text) for name, text in options.param.items() if text[0] != "@"}},
            from_metadata={**old.from_metadata, **{n: text[1:] for n, text in options.param.items() if text[0] == "@"}},
        )
        try:
            named = name_inputs(self.found, settings, known or (), quietly=True)
            inputs, varying = {str(one.path): one for one in named}, varying_names(named)
            renamed = [_renamed(source, inputs[source.path], settings, known, varying) for source in sources]
        except (ExtrapError, KeyError):
            return False
        processes = {(*source.fixed.items(), source.metadata.get("processes")) for source in renamed}
        pools_scales = len(processes) > len({tuple(source.fixed.items()) for source in renamed})
        has_parameters = all(source.parameters for source in renamed)
        return has_parameters and not pools_scales and not any(conflicts([*others, *renamed], inputs))


def another_store(store: Path) -> str:
    """The option that names a new store beside this one."""
    places = (store.with_name(f"{store.name}-{number}") for number in count(2))
    return shlex.join(["--store", str(next(place for place in places if not place.exists()))])


def _renamed(
    source: Source, one: Input, settings: IngestSettings, known: Sequence[str] | None, varying: Sequence[str]
) -> Source:
    """A source as it would be if it were read under other settings."""
    own = [name for name in source.parameters if name not in source.fixed]
    fixed = fixed_parameters(one, settings, known, varying, own, source.metadata)
    points = [[*(point[source.parameters.index(name)] for name in own), *fixed.values()] for point in source.points]
    return replace(
        source, application="" if own else one.application, fixed=fixed, parameters=[*own, *fixed], points=points
    )


def _points(sources: Iterable[Source], keys: Sequence[str]) -> int:
    return len({tuple(source.metadata[key] for key in keys) for source in sources})


def _tell_varying_metadata(sources: Sequence[Source]) -> None:
    """Name the few-valued numbers among the metadata, which could be parameters or filters."""
    few = [
        f"{key} ({shown(texts, 3)})"
        for key, texts in varying_metadata(sources).items()
        if len(texts) <= len(sources) / 2 and key not in LOCATION_METADATA.values() and to_number(texts[0]) is not None
    ]
    if few:
        log.info("This metadata varies, and could be a parameter or choose runs: %s.", listing(few, 8))
