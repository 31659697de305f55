"""Samples as plain rows, which tests can spell out."""

import math


def as_rows(samples):
    """Sorted (call path, metric, *parameters, value), with None for a missing value."""
    rows = zip(
        [samples.callpath.names[code] for code in samples.callpath.codes],
        [samples.metric.names[code] for code in samples.metric.codes],
        *(samples.parameters[name].tolist() for name in sorted(samples.parameters)),
        [None if math.isnan(value) else value for value in samples.value.tolist()],
        strict=True,
    )
    return sorted(rows, key=lambda row: (*row[:-1], row[-1] is None, row[-1] or 0))


def texts(coded):
    """A text column as a list."""
    return [coded.names[code] for code in coded.codes]
