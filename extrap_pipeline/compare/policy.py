"""The one policy: the verdict on each series tonight, and what is normal for it from then on.

A series is held against its first normal nights since the last accepted one, so that small steps add up. A regression
stays open until most of it is gone. An improvement becomes normal once it has lasted.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace

import numpy as np

from ..core.calltree.callpaths import CallPaths
from ..core.settings import THRESHOLD
from ..modeling.stats.arrays import TINY, Mask
from ..profile import Floats, Indices
from ..program.observations import Observed
from .baseline import WINDOW, Baseline, Texts
from .effects import assess, effect_at_target, offset_explains
from .findings import ACCEPTED, ADDED, BETTER, FIXED, REMOVED, SAME, UNDECIDED, WORSE
from .nights import Pooled, changes_since, night_noise
from .ratios import LogRatios, PerSeries
from .significance import Changes

NORMAL_NIGHTS, LASTING = 5, 3
"""The normal values are pooled from so many nights. An improvement, or an absence, has lasted after so many."""
_PEERS = 400  # the largest series are tested together, negligible or not, since they tell the noise
_QUIET_WITHIN = 1.5  # standard errors, or else half the threshold
_UNDONE_WITHIN = 2.0  # standard errors above the threshold
_LEAST_SEEN = 0.25  # of a change's squared pattern must lie at tonight's points, or tonight cannot clear it
_BY_FORECASTS = 0.2  # of the threshold must be measured, where the intervals at the target are past all of it


@dataclass(frozen=True)
class Criteria:
    """What the user says about a comparison."""

    threshold: float = THRESHOLD  # in percent
    own_thresholds: Mapping[str, float] = field(default_factory=dict)  # of the call paths that fit a pattern
    at: Mapping[str, float] = field(default_factory=dict)
    ignore: Sequence[str] = ()
    directions: Mapping[str, int] = field(default_factory=dict)
    metrics: Sequence[str] = ()  # by default all
    callpaths: Sequence[str] = ()  # patterns of the rows that are wanted, which are then never negligible

    def least_changes(self, paths: CallPaths) -> Floats:
        """The threshold of each call path, as a difference of logarithms. The last pattern that fits holds."""
        percent = np.full(len(paths), float(self.threshold))
        for glob, own in self.own_thresholds.items():
            percent[paths.matching(glob)] = own
        return np.asarray(np.log1p(percent / 100) - 1e-9)


@dataclass(frozen=True)
class Terms:
    """What holds for all series of a metric tonight."""

    old: Observed  # the points, and the noise of whole runs before and tonight
    new: Observed
    nights: Sequence[str]  # since the last accepted one, and tonight
    direction: int  # the sign of a change for the worse, or 0 if that is unknown
    rate: float  # of false discoveries
    target: Mapping[str, float]
    unscaled: Mapping[str, bool]  # for each parameter, whether the target lies within its measured values
    accept: bool
    criteria: Criteria


@dataclass(frozen=True)
class Verdicts(PerSeries):
    """S series tonight. Their `about` describes each change as `Baseline` does an open one."""

    change: Indices  # positions in `CHANGES`
    is_found: Mask  # the test confirms a change
    ratio: Floats
    effect: Floats
    slope: Floats


def judge(
    old: Baseline, new: Baseline, terms: Terms, least: Floats, matters: Mask
) -> tuple[Verdicts, Baseline, Baseline]:
    """The verdicts, `old` with the description of each change, and the next baseline.

    `least` is each series' threshold as a logarithm. A series that does not matter cannot become worse.
    """
    ratios = LogRatios.of(old.observed(terms.old), new.observed(terms.new))
    has_both, is_open = (ratios.weights > 0).any(axis=1), np.isfinite(old.size)
    is_past = terms.direction * (new.forecast[:, 1] - old.forecast[:, 2]) > np.expm1(least) * np.abs(old.forecast[:, 2])
    least = np.where(is_past & (terms.direction > 0), least * _BY_FORECASTS, least)
    is_tested = matters | is_open
    is_tested[np.argsort(-ratios.size)[:_PEERS]] = True
    changes, found = _test(old, new, terms, least, np.flatnonzero(is_tested & has_both), matters)
    about, direction, age = _described(old, new, terms, changes, np.flatnonzero(found), least)
    harm = direction * terms.direction
    stays = is_open & ~_is_undone(old, new, terms, ratios, least, changes.error)
    stays &= new.is_known | np.isfinite(old.past[:, 1 - LASTING :]).any(axis=(1, 2))
    is_worse = stays | (harm > 0)
    about = old.where(is_open & (is_worse | (harm == 0)), about)
    cases = {
        ACCEPTED if terms.accept else WORSE: is_worse,
        BETTER: harm < 0,
        FIXED: is_open,
        ADDED: ~old.is_known,
        REMOVED: ~new.is_known,
        UNDECIDED: matters & (found | changes.are_large(least)),
    }
    change = np.select(list(cases.values()), list(cases), SAME)
    is_sloped = about.is_sloped | (change == UNDECIDED)
    log_ratio = np.where(is_sloped & has_both, ratios.at_the_top(terms.new.points), ratios.level)
    after = new.forecast[:, 0]
    before = np.where(np.isnan(old.forecast[:, 0]), after / np.exp(log_ratio), old.forecast[:, 0])
    effect = effect_at_target(before, after, log_ratio, about.is_sloped, np.where(stays, terms.direction, direction))
    ratio = np.where(np.nan_to_num(old.value).any(axis=1), np.exp(log_ratio), np.nan)

    is_quiet = has_both & ~found & ~is_worse
    is_quiet &= ~is_tested | (np.abs(ratios.level) < np.maximum(least / 2, _QUIET_WITHIN * changes.level_error))
    mark = np.where(is_worse, 1, np.sign(harm))
    following = _advanced(about, new, is_quiet, mark, age, terms.accept)
    following.past[~is_tested, :-LASTING] = np.nan  # which keeps the record small
    return Verdicts(change, found, ratio, effect, changes.slope * found), about, following


def _test(
    old: Baseline, new: Baseline, terms: Terms, least: Floats, rows: Indices, matters: Mask
) -> tuple[Changes, Mask]:
    """The changes of all series, of which those at `rows` are tested, and which of them are confirmed."""
    changes, found = Changes(*np.zeros((len(fields(Changes)), len(least)))), np.zeros(len(least), bool)
    changes.p_value[:] = np.nan
    if not len(rows):
        return changes, found
    old, tonight = old[rows], new[rows].observed(terms.new)
    later = [Pooled(tonight, np.ones(len(rows), np.int64))]
    if old.pending.any():
        is_recent = np.arange(old.marks.shape[1], 0, -1) <= np.minimum(old.pending, NORMAL_NIGHTS - 1)[:, None]
        values = np.where(is_recent[..., None], old.past, np.nan)
        nights = 1 + np.isfinite(values).sum(axis=1)
        mean = (tonight.value + np.nansum(values, axis=1)) / nights
        later.append(Pooled(replace(tonight, value=mean, count=tonight.count * nights), nights.max(axis=1)))
    # The steps into and out of a change are no noise, unless the series keeps changing.
    episodes = ((np.diff(old.marks, axis=1, prepend=0) != 0) & (old.marks != 0)).sum(axis=1, keepdims=True)
    explained = ((old.marks[:, 1:] != 0) | (old.marks[:, :-1] != 0)) & (episodes <= 1)
    noise = night_noise(old.past, tonight, explained)
    normal, bias = Pooled(old.observed(terms.old), old.nights), np.nan_to_num(old.bias)
    tested, found[rows] = changes_since(normal, later, noise, least[rows], matters[rows], terms.rate, bias)
    return changes.put(rows, tested), found


def _described(
    old: Baseline, new: Baseline, terms: Terms, changes: Changes, rows: Indices, least: Floats
) -> tuple[Baseline, Floats, Indices]:
    """`old` with the description of the changes at `rows`, their signs, and for how many nights each has held."""
    direction, age = np.zeros(len(least)), np.ones(len(least), np.int64)
    count, labels = len(least), np.array(terms.nights, object)
    blank = old.arranged(np.full(count, -1))
    about = replace(old, **{name: getattr(blank, name) for name in ("excess", "size", "is_sloped", "kind", "along")})
    if len(rows):
        before, after, own = old[rows], new[rows], changes[rows]
        normal, tonight = before.observed(terms.old), after.observed(terms.new)
        direction[rows], kind, along = assess(
            before, after, own, offset_explains(normal, tonight, own), least[rows], terms.unscaled
        )
        pattern = LogRatios.of(normal, tonight).values
        shown = [
            LogRatios.of(normal, replace(tonight, value=night)).share_of(pattern)
            for night in before.past.swapaxes(0, 1)
        ]
        age[rows] += np.minimum(np.cumprod(np.array(shown[::-1]) >= 0.5, axis=0).sum(axis=0), len(terms.nights) - 2)
        size = np.abs([own.top, own.level, own.bottom]).max(axis=0)
        excess = after.value - before.value
        about = about.put(
            rows, replace(before, excess=excess, size=size, is_sloped=own.slope != 0, kind=kind, along=along)
        )
    first_night: Texts = np.where(old.is_new & (direction == 0), old.first_night, labels[-age])
    return (
        replace(about, p_value=changes.p_value, first_night=first_night, last_good_night=labels[-age - 1]),
        direction,
        age,
    )


def _is_undone(old: Baseline, new: Baseline, terms: Terms, ratios: LogRatios, least: Floats, error: Floats) -> Mask:
    """Where less than half of an open regression is left, and that is within the threshold plus the noise."""
    rows, undone = np.flatnonzero(np.isfinite(old.size)), np.zeros(len(least), bool)
    normal = old[rows].observed(terms.old)
    pattern = LogRatios.of(
        normal, replace(normal, value=normal.value + old.excess[rows], sample=terms.new.sample)
    ).values
    is_seen = ((ratios.weights[rows] > 0) * pattern**2).sum(axis=1) > _LEAST_SEEN * (pattern**2).sum(axis=1)
    tolerance = np.minimum((least + _UNDONE_WITHIN * error)[rows] / np.maximum(old.size[rows], TINY), 0.5)
    undone[rows] = is_seen & (ratios[rows].share_of(pattern) < tolerance)
    return undone | (old.size < least)  # the threshold has been raised


def _advanced(old: Baseline, new: Baseline, is_quiet: Mask, mark: Indices, age: Indices, accept: bool) -> Baseline:
    """The next baseline. `mark` is 1 for a regression and -1 for an improvement, which began `age` nights ago."""
    marks = np.pad(old.marks, [(0, 0), (0, 1)])[:, -WINDOW:]
    is_marked = (np.arange(marks.shape[1], 0, -1) <= age[:, None]) & (mark[:, None] != 0)
    marks = np.where(is_marked, mark[:, None], marks).astype(np.int8)
    joins = is_quiet & (old.nights < NORMAL_NIGHTS)
    pooled = old.pooled_with(new, joins[:, None] | (np.isnan(old.value) & (mark == 0)[:, None]))
    kept = replace(
        pooled,
        nights=old.nights + joins,
        pending=np.where(joins | ((mark == 0) & (marks[:, -2] != 0)), 0, old.pending + 1),
        forecast=np.where(is_quiet[:, None], new.forecast, old.forecast),
        formula=np.where(is_quiet, new.formula, old.formula),
        orders=np.where(is_quiet[:, None], new.orders, old.orders),
        size=np.where(mark > 0, old.size, np.nan),
        excess=np.where(mark[:, None] > 0, old.excess, 0),
        was=np.where(mark > 0, old.was, np.full(len(mark), None)),
    )
    has_lasted = (marks[:, -LASTING:] < 0).sum(axis=1) == LASTING
    fresh = replace(new, is_new=(old.is_new | ~old.is_known) & (not accept), first_night=old.first_night)
    following = fresh.where(~old.is_known | has_lasted | accept, kept)
    return replace(following, marks=marks, past=np.concatenate([old.past, new.past], axis=1)[:, -WINDOW:])
