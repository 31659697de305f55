"""The role of each column: as the user gave it, as its name says, or as its values show."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extrap_pipeline.errors import InputError, unknown_name
from extrap_pipeline.vocabulary import counts_processes, counts_resources, key_of, look_like_scales

from ..arrow_columns import distinct_codes
from . import titles as words
from .columns import SQUARE, Column, Table
from .titles import Dimension, Title

ROLES = ("parameter", "value", "callpath", "metric", "unit", "repetition", "location", "label", "ignore")

_SYNONYMS = {"param": "parameter", "rank": "location", "rep": "repetition", "region": "callpath", "skip": "ignore"}
KEYS = ("parameter", "callpath", "metric", "repetition", "location", "label")
_NUMBERS, _TEXT = "numbers", "text"  # roles that are still open
_DAY = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](?:\d\d?|[A-Za-z]{3,9})[-/. ]\d{4}"
_DATE = re.compile(rf"\s*(?:{_DAY})(?:[T ,_-]+\d[\d:.+ _-]*(?:Z|[AP]M|UTC|[A-Z]{{1,3}}T)?)?\s*")
_IDENTIFIER = re.compile(
    r"(?is).*/.*/.*|.*\.(?:out|log|txt|csv|json)|.{80,}|[\da-f-]{7,}|\W*(?:run|rep|trial)\w*\W*\d.*"
)
_STATISTIC = re.compile(
    rf"(?i)(?<![^\W_])({'|'.join([*words.CENTRES, *words.SPREADS, *words.AMBIGUOUS_STATISTICS])})(?![^\W_])"
)
_MOST_LEVELS = 10_000
_RECURRING = 0.6
"""A setting has at most so many different values per row."""
_FULL_GRID = 0.8
"""Settings that were combined with each other fill at least this share of their grid."""
NO_EFFECT = 0.1
"""The means of the first, the second and the other repetitions lie within this share of each other."""


@dataclass(eq=False)
class Use:
    """A column with its role. `name` is that of its parameter or metric, where it is not the header's."""

    column: Column
    role: str
    title: Title  # the header, but `solve` for `solve_mean` beside `solve_sd`
    name: str = ""
    is_given: bool = False

    @property
    def codes(self) -> NDArray[Any]:
        """For each row, the position of its cell among the column's different cells."""
        if self.role == "location" and self.column.numeric_share == 1 and np.isfinite(self.column.numbers).all():
            return np.unique(self.column.numbers, return_inverse=True)[1]  # in order, so the main thread comes first
        is_numeric = self.role in ("parameter", _NUMBERS) or self.column.is_typed
        return self.column.levels if is_numeric else self.column.texts.codes


def assign_roles(table: Table, given: Mapping[str, str]) -> list[Use]:
    """One use per column, in the order of the columns."""
    chosen = _given(table, given)
    uses = [chosen.get(column) or Use(column, _role_by_name(column), column.title) for column in table.columns]
    _settle_unnamed(table, uses)
    _keep_one_each(uses)
    _settle_locations(uses)
    _settle_statistics(uses)
    for use in with_role(uses, _TEXT):  # what recurs names a category, and the rest is judged by the parameters
        if _recurs(use) and not (use.title.key in words.BOOKKEEPING or _is_numbered(use) or _is_remark(use, uses)):
            use.role = "label"
    _settle_parameters(table, uses)
    _settle_text(uses, table.rows)
    plain = [use for use in with_role(uses, "value") if use.is_given or use.title.key in words.VALUES]
    is_long = bool(plain and with_role(uses, "metric"))  # then other numbers are statistics of the value
    for use in with_role(uses, "value", _NUMBERS):
        use.role = "ignore" if is_long and use not in plain else "value"
    _refuse_twins(table, uses)
    return uses


def with_role(uses: Sequence[Use], *roles: str) -> list[Use]:
    """The columns that have one of the roles."""
    return [use for use in uses if use.role in roles]


def row_keys(uses: Sequence[Use], rows: int) -> NDArray[Any]:
    """A number per row, from 0 on, that is equal for the rows that agree in all these columns."""
    return reduce(_paired, (use.codes for use in uses), np.zeros(rows, np.int64))


def _paired(key: NDArray[Any], codes: NDArray[Any]) -> NDArray[Any]:
    pairs = key.astype(np.int64, copy=False) * (int(codes.max()) + 1) + codes
    return (np.bincount(pairs).astype(bool).cumsum() - 1)[pairs] if pairs.max() < len(pairs) else distinct_codes(pairs)


def _tells_apart(use: Use, others: Sequence[Use]) -> bool:
    """Whether some rows differ in this column and in none of the others."""
    key = row_keys([other for other in others if other is not use], len(use.codes))
    return bool(_paired(key, use.codes).max() > key.max())


def _is_crossed(use: Use, others: Sequence[Use]) -> bool:
    """Whether each of its cells stands equally often at each point of the others, as nested loops make it."""
    key = row_keys(others, len(use.codes))
    counts, levels, groups = np.bincount(_paired(key, use.codes)), use.codes.max() + 1, key.max() + 1
    return bool(min(levels, groups) > 1 and len(counts) == levels * groups and counts.min() == counts.max())


def _recurs(use: Use) -> bool:
    return bool(use.codes.max() + 1 <= _RECURRING * len(use.codes))


def _first_value(uses: Sequence[Use]) -> int:
    """The number of columns in front of the first that is known to be measured."""
    return next((place for place, use in enumerate(uses) if use.role == "value"), 0)


def _given(table: Table, given: Mapping[str, str]) -> dict[Column, Use]:
    chosen: dict[Column, Use] = {}
    for header, text in given.items():
        role, _, name = text.partition(":")
        role = _SYNONYMS.get(role.lower(), role.lower())
        if role not in ROLES:
            raise unknown_name("role for --column", role, ROLES)
        found = [column for column in table.columns if header in (column.title.text, column.title.name)]
        found = found or [column for column in table.columns if key_of(header) == column.title.key != ""]
        found = found or [column for column in table.columns if header == str(column.position)]
        if not found:
            known = unknown_name("column", header, (column.title.text for column in table.columns))
            raise InputError(table.sheet.path, f"--column asks for {header!r}", str(known))
        for column in found:
            title = column.title if column.title.text else Title.of(name)
            chosen[column] = Use(column, role, title, name.strip(), is_given=True)
    return chosen


def _role_by_name(column: Column) -> str:
    title, key, is_numeric = column.title, column.title.key, column.numeric_share >= 0.5
    is_name = key in words.CALLPATHS or key in words.METRIC_COLUMNS | words.CATEGORIES
    is_value = key in words.TIMES | words.VALUES - {"result"} and key != "t"
    if column.is_empty:
        return "parameter" if title.is_parameter else "value" if is_value else "ignore"
    if not (is_numeric or is_name) and all(map(_DATE.fullmatch, column.examples)):
        return "ignore"
    if key in words.BOOKKEEPING:
        return _TEXT if not is_numeric else "location" if key == "node" else "ignore"
    if key in words.REPETITIONS and (is_numeric or all(re.fullmatch(r"\D*\d+", c) for c in column.examples)):
        return "repetition"
    if key in words.LOCATIONS and (is_numeric or key.endswith("rank")):
        return "location"
    has_numbers = column.numeric_share > 0 or counts_processes(key) or all(map(SQUARE.match, column.examples))
    if is_value or (title.is_parameter and has_numbers):
        return "value" if is_value else "parameter"
    if is_numeric and key != "callpath":
        return _TEXT if key in words.CATEGORIES else "value" if title.dimension.is_time and key != "t" else _NUMBERS
    if key in words.CALLPATHS:
        is_melted = key in ("variable", "name") and {*map(key_of, column.examples)} <= words.TIMES | words.QUANTITIES
        return "metric" if is_melted else "callpath"
    return "metric" if key in words.METRIC_COLUMNS else "unit" if key in words.UNIT_COLUMNS else _TEXT


def _settle_unnamed(table: Table, uses: Sequence[Use]) -> None:
    """Row numbers and remarks in the margin have no header, nor have the names in the corner of a wide table."""
    has_header = any(column.title.text and not column.holds_headings for column in table.columns)
    unnamed = [use for use in with_role(uses, _TEXT, _NUMBERS) if re.fullmatch(r"(?:unnamed_.*)?", use.title.key)]
    numeric = with_role(unnamed, _NUMBERS)
    if not has_header and numeric and not any(use.is_given for use in with_role(uses, "value")):
        value = next((use for use in numeric if not use.column.is_whole), numeric[-1])
        before, varying = numeric[: numeric.index(value)], [u for u in numeric if u is not value and u.codes.any()]
        settings = zip([use for use in before if _tells_apart(use, before)] or varying[:1], "pnmk", strict=False)
        options = "".join(use.column.option(f"parameter:{name}") + " " for use, name in settings)
        remedy = f"Say what the columns hold by their positions, such as {options}{value.column.option('value:time')}."
        raise InputError(table.sheet.path, "it has no header that names its columns", remedy)
    for use in unnamed:
        column, is_first = use.column, not any(not other.column.is_empty for other in uses[: use.column.position - 1])
        if use.role == _TEXT:
            is_margin = has_header and not _is_crossed(use, with_role(uses, "parameter"))
            use.role = "callpath" if is_first else "ignore" if is_margin else _TEXT
        elif not has_header or (is_first and ((column.numbers == 0).any() or (np.diff(column.numbers) == 1).all())):
            use.role = "ignore"
        elif use.title.text:  # such as `%`
            use.role = "value"
        else:
            remedy = f"Give it one, or leave it out with {column.option('ignore')}."
            raise column.error(np.argmax(~np.isnan(column.numbers)), "a column of numbers has no name", remedy)


def _refuse_twins(table: Table, uses: Sequence[Use]) -> None:
    first: dict[str, Use] = {}
    for use in uses:
        if use.role != "ignore" and (text := use.column.title.text) and first.setdefault(text, use) is not use:
            remedy = f"Rename one of them, or leave the second out with --column {use.column.position}=ignore."
            raise InputError(table.sheet.path, f"two columns are called {text!r}", remedy)


def _keep_one_each(uses: Sequence[Use]) -> None:
    """Of several columns that could name the call path or the metric, the best does. The others are plain text."""
    for role in ("callpath", "metric", "unit"):
        inferred = [use for use in with_role(uses, role) if not use.is_given]
        inferred.sort(key=lambda use: [*words.CALLPATHS, use.title.key].index(use.title.key))
        is_taken = role != "callpath" and len(inferred) < len(with_role(uses, role))
        for use in inferred[0 if is_taken else 1 :]:
            use.role = _TEXT


def _settle_locations(uses: Sequence[Use]) -> None:
    """A column `rank` with 0, 1, 2 names ranks, and one with 2, 4, 8 counts them. With 1, 2, 3 it could do either."""
    has_count = any(counts_resources(use.title.key) for use in with_role(uses, "parameter"))
    for use in with_role(uses, "location", "repetition"):
        column, key = use.column, use.title.key
        if use.is_given or column.numeric_share < 1:
            continue
        has_gaps = bool((np.diff(levels := np.unique(column.numbers)) != 1).any())
        if look_like_scales(levels[levels > 0].tolist()) and not key.endswith(("id", "seed", "stream")):
            use.role = _NUMBERS if use.role == "repetition" or has_count else "parameter"
        elif not column.numbers.min() > 0:
            use.role = "ignore" if key == "node" else use.role
        elif use.role == "repetition":
            use.role = _NUMBERS if has_gaps and levels[0] > 1 and key.startswith(("iter", "sample")) else use.role
        elif not column.is_whole:
            use.role = _NUMBERS
        elif has_count and (key == "node" or "rank" in key or key.endswith("id")):
            use.role = "ignore" if key == "node" else use.role
        elif has_gaps:
            use.role = "parameter"
        elif len(levels) > 1 and not key.endswith(("id", "idx", "location", "stream")):
            remedy = f"Pass {column.option('parameter')} for counts, or {column.option('location')} for parts of a run."
            raise column.error(0, f"{levels[0]:g} to {levels[-1]:g} could count or number its {key}s", remedy)


def _statistic(title: Title) -> tuple[str, Title]:
    """The statistic that a header names, and what it is of: `mean` and `solve [s]` for `solve_mean [s]`."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title.name)
    if not (found := _STATISTIC.search(name)):
        return "", title
    stem = Title.of(_STATISTIC.sub("", name).strip(" _.()") * (found[1].lower() != "ci"))
    return found[1].lower(), replace(stem, unit=title.unit or stem.unit)


def _settle_statistics(uses: Sequence[Use]) -> None:
    """Of the statistics of one thing, the most central is its value. A bare `max` is of the main value."""
    named, first = with_role(uses, "parameter"), _first_value(uses)
    recurring = [use for use in with_role(uses, _NUMBERS) if _could_be_set(use) and _recurs(use)]
    settings = [use for use in recurring if use.column.position <= first or _is_crossed(use, named)]  # as `max_depth`
    found = {use: _statistic(use.title) for use in with_role(uses, "value", _NUMBERS) if use not in settings}
    stems = [stem.key for use, (_, stem) in found.items() if stem.key and use.role == "value"]
    has_mean = any(word in words.CENTRES[:5] and not stem.key for word, stem in found.values())
    owners = [key for key in stems if not has_mean or key in words.VALUES | words.TIMES - {"cpu_time"}]
    families: dict[str, list[Use]] = defaultdict(list)
    for use, (word, stem) in found.items():
        is_bare = not stem.key or (word in words.SPREADS and stem.is_total)
        families[next(iter(owners), "") if is_bare else stem.key].append(use)
    order = ("", *words.CENTRES)
    for family in families.values():
        centres = [use for use in family if found[use][0] in order]
        best = min(centres, key=lambda use: (not use.is_given, order.index(found[use][0])), default=None)
        for use in family if best else ():
            word, stem = found[use]
            if best and word != found[best][0] and not use.is_given:
                use.role = "ignore"
            elif word and (len(family) > 1 or (stem.is_known and stem.key not in words.REPETITIONS) or not stem.key):
                use.role = "value" if len(family) > 1 or not stem.key else use.role
                use.title = stem if stem.key and sum(one.is_given for one in family) < 2 else use.title
    has_spread = any(use.role == "ignore" and word not in order for use, (word, _) in found.items())
    for use in with_role(uses, "parameter", _NUMBERS):  # beside `sd`, `n` counts the samples
        if has_spread and use.title.key in words.SAMPLE_SIZES and not use.is_given:
            others = [other for other in with_role(uses, *KEYS, _TEXT) if other is not use]
            if with_role(others, "parameter") and not _tells_apart(use, others):
                use.role = "ignore"


def _settle_parameters(table: Table, uses: Sequence[Use]) -> None:
    """A parameter was set, and tells rows apart. What merely follows from other parameters is a metric."""
    named, keys = with_role(uses, "parameter"), [use for use in with_role(uses, *KEYS) if use.role != "parameter"]
    keys += [use for use in with_role(uses[: _first_value(uses) or None], _TEXT) if not _is_numbered(use)]
    lead = max(named, key=lambda u: (counts_processes(u.title.key), counts_resources(u.title.key)), default=None)
    for use in with_role(uses, "value")[:-1]:  # a time can be set too, as a delay is
        is_open = not (use.is_given or use.title.is_total or use.title.phases) and use.column.is_whole
        is_open = is_open and np.ptp(use.column.numbers) > NO_EFFECT * use.column.numbers.max()
        if is_open and _could_be_set(use) and _is_crossed(use, named):
            use.role = _NUMBERS
    values = with_role(uses, "value") or [use for use in with_role(uses, _NUMBERS) if not use.column.is_whole][-1:]
    candidates = sorted(with_role(uses, "parameter", _NUMBERS), key=lambda use: (not use.is_given, use is not lead))
    chosen: list[Use] = []
    for use in candidates:
        is_before_value = any(use.column.position < value.column.position for value in values)
        if use.role == "parameter":
            is_plain = use.is_given or use.title.key.startswith("param")
            is_plain |= use.title.key in ("n", "size") and (is_before_value or not values)
            is_set = is_plain or not chosen or not use.codes.any() or _tells_apart(use, chosen)
        else:
            is_last = use is (values or with_role(candidates, _NUMBERS))[-1]
            is_set = not is_last and _was_set(use, [*keys, *chosen], is_before_value, must_be=not (named or chosen))
        chosen += [use] * is_set
    for use in reversed(chosen):  # nodes beside the cores that fill them
        counts = [other for other in chosen if counts_resources(other.title.key)]
        if use in counts and not use.is_given and use.codes.any() and not _tells_apart(use, counts):
            chosen.remove(use)
    for use in candidates:
        if use not in chosen:
            use.role = _NUMBERS
        elif use.role == _NUMBERS:
            others = [other for other in chosen if other is not use]
            use.role = _kind_of_setting(use, row_keys([*keys, *others], table.rows), values if others else [])


def _kind_of_setting(use: Use, key: NDArray[Any], values: Sequence[Use]) -> str:
    """Switches, regions and what some rows lack are labels. What counts 1, 2, 3 without effect numbers repetitions."""
    is_name = bool(values) and use.title.key in {*words.CALLPATHS, *words.METRIC_COLUMNS}
    if np.isnan(levels := np.unique(use.column.numbers)).any() or levels.tolist() == [0, 1] or is_name:
        return "label"
    if not (values and len(levels) > 1 and levels[0] in (0, 1) and (np.diff(levels) == 1).all()):
        return "parameter"
    return "repetition" if effect_of(use, key, values[0].column.numbers)[0] < NO_EFFECT else "parameter"


def effect_of(use: Use, key: NDArray[Any], value: NDArray[Any]) -> tuple[float, float]:
    """By what share of its mean at a point the column moves the value, and what share of the variance that explains."""
    known = np.isfinite(value)
    key, codes, value = key[known], distinct_codes(use.codes[known]), value[known]
    with np.errstate(all="ignore"):
        relative = value * np.bincount(key)[key] / np.bincount(key, value)[key]
        means = np.bincount(codes, relative) / np.bincount(codes)
        return (float(np.ptp(means)), float(means[codes].var() / relative.var())) if known.any() else (0.0, 0.0)


def _could_be_set(use: Use) -> bool:
    return (use.title.is_known or not use.title.phases) and len(np.unique(use.column.numbers[:100_000])) <= _MOST_LEVELS


def _was_set(use: Use, keys: Sequence[Use], is_before_value: bool, must_be: bool) -> bool:
    """Settings tell rows apart and recur in a pattern. Measurements do the first, but not the second."""
    if not _could_be_set(use):
        return False
    if _is_crossed(use, keys):
        return True
    numbers, key = use.column.numbers, row_keys(keys, len(use.codes))
    is_whole, recurs = use.column.is_whole, _recurs(use)
    levels, groups, pairs = int(use.codes.max()) + 1, int(key.max()) + 1, int(_paired(key, use.codes).max()) + 1
    if use.title.dimension == Dimension.RATIO or (use.title.key in words.RUN_COUNTS and not must_be):
        return False
    if levels == 1:
        return is_whole and is_before_value and use.title.key not in words.QUANTITIES | words.SAMPLE_SIZES
    if pairs == groups or not (recurs or np.isfinite(numbers).all()):
        return False
    if must_be:
        return is_whole or recurs or (is_before_value and set(np.sign(np.diff(numbers))) in ({1}, {-1}))
    is_usual = recurs or "size" in use.title.words
    is_grid = groups > 1 and pairs >= _FULL_GRID * groups * levels
    return (is_grid and (is_whole or is_before_value)) or (is_whole and is_before_value and is_usual)


def _is_remark(use: Use, uses: Sequence[Use]) -> bool:
    """Whether text stands above its rows, or behind the statistics of their value."""
    before = with_role(uses[: use.column.position], "ignore")
    return use.column.holds_headings or any(_STATISTIC.search(other.title.name) for other in before)


def _is_numbered(use: Use) -> bool:
    """Whether the cells were made from a run's settings or identify it, as `4x8`, `run_16` and a file's name do."""
    is_generated = all(re.search(r"\d", text) or _IDENTIFIER.fullmatch(text) for text in use.column.examples)
    return is_generated and use.title.key not in words.CATEGORIES


def _settle_text(uses: Sequence[Use], rows: int) -> None:
    """Text is a label, unless it only describes its row or its point, as a file's name or `4x8` does."""
    names = [use for use in with_role(uses, "callpath") if use.title.key in ("name", "benchmark") and not use.is_given]
    first_value = next((use.column.position for use in with_role(uses, "value", _NUMBERS)), 0)
    for use in reversed([*names, *with_role(uses, _TEXT)]):
        point, column = row_keys(with_role(uses, "parameter"), rows), use.column
        levels, pairs = len(column.texts.names), _paired(point, use.codes).max() + 1
        is_of_point, is_behind = point.any() and pairs == levels, column.position > first_value
        if use.title.key in words.BOOKKEEPING:  # hosts and notes count only if each of them has all the points
            is_ignored = not point.any() or pairs < levels * (point.max() + 1) or levels == 1
            is_ignored |= _is_numbered(use) and not use.title.key.startswith(("host", "node"))
        elif use in names and not is_of_point:
            is_ignored = False
        elif _tells_apart(use, with_role(uses, *KEYS, _TEXT)):
            is_ignored = (is_of_point or column.holds_headings) and all(map(_IDENTIFIER.fullmatch, column.examples))
        else:
            is_ignored = _is_remark(use, uses) or (is_of_point and (is_behind or _is_numbered(use)))
        use.role = "ignore" if is_ignored else use.role if use in names else "label"
