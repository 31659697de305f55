"""A profile's stored rows in a form that is easy to look into."""

from types import SimpleNamespace

from extrap_pipeline.ingest import reduce


def reduce_profile(profile, source="profile"):
    """Its call paths and paradigms as text, the columns of each metric, its notes, and those about damaged metrics."""
    rows, notes = reduce.reduce_profile(profile, source)
    metrics = {}
    for metric in (metric for metric in profile.metrics if metric.name in rows.metrics):
        own = rows.metric == rows.metrics.index(metric.name)
        columns = {name: column[own] for name, column in rows.values.items()}
        metrics.setdefault(metric.name, SimpleNamespace(unit=metric.unit, combine=metric.combine, columns=columns))
    return SimpleNamespace(
        callpaths=rows.paths.text().to_pylist(),
        paradigms=rows.paradigms.to_pylist(),
        metrics=metrics,
        notes=notes,
        damage=[note for note in notes if note.startswith("Left out the metric ")],
    )
