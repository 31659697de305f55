"""The state of a store, also where some of its files are damaged."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import asdict, replace
from typing import Any

from ..results import PartStatus, Status
from ..store import FORMAT_VERSION, Source, Store
from ..store.contents import contents_of
from ..store.files import DamagedFileError
from ..store.models import count_always_zero, read_info
from ..store.study import Study, StudyPart
from ..store.verification import find_damage


def status(store: Store, verify: bool) -> Status:
    """Describe a store. With `verify`, all its files are read, and a damaged one is listed and not an error."""
    damage = find_damage(store) if verify else None
    if damage:
        store.sources = store.read_sources(leave_out={found.file for found in damage})
    else:
        store.warn_of_lost_files()
    models = None
    with suppress(DamagedFileError) if verify else nullcontext():
        if info := read_info(store):
            models = {
                "count": sum(metric.rows for metric in info.metrics.values()),
                "always_zero": 0 if damage else sum(count_always_zero(store).values()),
                "current": info.data_version == store.data_version,
                "view": asdict(info.view),
                "settings": info.settings.to_json(),
                "hints": info.hints,
            }
    inputs = sorted(
        map(_describe, store.sources.values()), key=lambda one: (list(one["parameters"].values()), one["path"])
    )
    contents = contents_of(store.sources.values())
    skipped = store.catalog.skipped
    return Status(str(store.path), store.format_version, contents, skipped, inputs, models, damage, store.warnings)


def study_status(study: Study, labels: Mapping[str, str], verify: bool) -> Status:
    """List the parts that have these labels, and describe the newest. `verify` reads the files of all."""
    if not (parts := study.parts(labels)):
        return Status(str(study.path), FORMAT_VERSION, contents_of([]), [], [], None, [] if verify else None)
    newest, stores = study.newest(labels), [Store.open_or_blank(part.path) for part in parts]
    result = status(Store.open_or_blank(newest.path), verify)
    if result.damage is not None:
        others = [found for store in stores if store.path != newest.path for found in find_damage(store)]
        result = replace(result, damage=[*others, *result.damage])
    return replace(result, labels=dict(newest.labels), parts=list(map(_part_status, parts, stores)))


def _part_status(part: StudyPart, store: Store) -> PartStatus:
    counts = len(store.files()), len(store.catalog.skipped), len(store.warnings)
    return PartStatus(dict(part.labels), str(part.path), *counts, part.has_models)


def _describe(source: Source) -> dict[str, Any]:
    return {
        "path": source.path,
        "reader": source.reader,
        "fingerprint": source.fingerprint,
        "parameters": source.fixed,
        "runs": sum(source.runs),
        "metadata": source.metadata,
        "notes": [*source.remarks, *source.notes],
    }
