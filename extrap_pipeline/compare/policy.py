"""The one policy: the verdict on each series tonight, and what is normal for it from then on.

A series is held against its first normal nights since the last accepted one, so that small steps add up. A regression
stays open until most of it is gone. An improvement becomes normal once it has lasted.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..core.calltree.callpaths import CallPaths
from ..core.settings import THRESHOLD
from ..modeling.stats.arrays import TINY, Mask
from ..profile import Floats, Indices
from ..program.observations import Observed
from .baseline import WINDOW, Baseline
from .effects import assess, effect_at_target, offset_explains
from .findings import ACCEPTED, ADDED, BETTER, FIXED, REMOVED, SAME, UNDECIDED, WORSE
from .noise import night_noise
from .ratios import LogRatios, PerSeries
from .significance import Changes, confirmed, detect

NORMAL_NIGHTS, LASTING = 5, 3
"""The normal values are pooled from so many nights. An improvement, or an absence, has lasted after so many."""
_PEERS = 400  # the largest series are tested together, negligible or not, since they tell the noise
_QUIET_WITHIN = 1.5  # standard errors, or else half the threshold
_UNDONE_WITHIN = 2.0  # standard errors above the threshold
_LEAST_SEEN = 0.25  # of a change's squared pattern must lie at tonight's points, or tonight cannot clear it
_LARGE = [1.1, 1.2]  # over all points and at the largest: a factor that is undecided unless the test confirms it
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

    @property
    def worse(self) -> int:
        """The verdict on a regression."""
        return ACCEPTED if self.accept else WORSE


@dataclass(frozen=True)
class Verdicts(PerSeries):
    """S series tonight. Their `about` describes each change as `Baseline` does an open one."""

    change: Indices  # positions in `CHANGES`
    is_found: Mask  # the test confirms a change
    ratio: Floats
    effect: Floats
    slope: Floats


def judge(
    old: Baseline, new: Baseline, terms: Terms, least: Floats, matters: Mask, is_whole: Mask
) -> tuple[Verdicts, Baseline, Baseline]:
    """The verdicts, `old` with the description of each change, and the next baseline.

    `least` is each series' threshold as a logarithm. A series that does not matter cannot become worse. The
    whole program is tested on its own, since the noise of whole runs is its own noise.
    """
    ratios = LogRatios.of(old.observed(terms.old), new.observed(terms.new))
    has_both, is_open = (ratios.weights > 0).any(axis=1), np.isfinite(old.size)
    is_past = terms.direction * (new.forecast[:, 1] - old.forecast[:, 2]) > np.expm1(least) * np.abs(old.forecast[:, 2])
    least = np.where(is_past & (terms.direction > 0), least * _BY_FORECASTS, least)
    is_tested = matters | is_open
    is_tested[np.argsort(-ratios.size)[:_PEERS]] = True
    changes, found = Changes.none(len(least)), np.zeros(len(least), bool)
    alone = replace(
        terms, old=replace(terms.old, run_scatter=0, run_dof=0), new=replace(terms.new, run_scatter=0, run_dof=0)
    )
    for rows, own in (is_tested & has_both & ~is_whole, terms), (has_both & is_whole, alone):
        if rows.any():
            tested, found[rows] = _test(old[rows], new[rows].observed(own.new), own, least[rows], matters[rows])
            changes = changes.put(rows, tested)
    about, direction, age = _described(old, new, terms, changes, found, least)
    harm = direction * terms.direction
    stays = is_open & ~_is_undone(old, new, terms, ratios, least, changes.error)
    stays &= new.is_known | np.isfinite(old.past[:, 1 - LASTING :]).any(axis=(1, 2))
    is_worse = stays | (harm > 0)
    about = old.where(is_open & (is_worse | (harm == 0)), about)
    top, large = ratios.at_the_top(terms.new.points), np.maximum(np.log(_LARGE), least[:, None])
    cases = {
        terms.worse: is_worse,
        BETTER: harm < 0,
        FIXED: is_open,
        ADDED: ~old.is_known,
        REMOVED: ~new.is_known,
        UNDECIDED: matters & (found | (np.abs(np.c_[ratios.level, top]) >= large).any(axis=1)),
    }
    change = np.select(list(cases.values()), list(cases), SAME)
    is_sloped = about.is_sloped | (change == UNDECIDED)
    log_ratio = np.where(is_sloped & has_both, top, ratios.level)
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


def _test(old: Baseline, tonight: Observed, terms: Terms, least: Floats, matters: Mask) -> tuple[Changes, Mask]:
    """The changes, and which of them are confirmed.

    Tonight alone finds a jump. The last nights together find a small step or a creep, if tonight shows half of it.
    """
    normal, later = old.observed(terms.old), [(tonight, np.ones(len(least)))]
    if old.pending.any():
        is_recent = np.arange(old.marks.shape[1], 0, -1) <= np.minimum(old.pending, NORMAL_NIGHTS - 1)[:, None]
        values = np.where(is_recent[..., None], old.past, np.nan)
        nights = 1 + np.isfinite(values).sum(axis=1)
        mean = (tonight.value + np.nansum(values, axis=1)) / nights
        later.append((replace(tonight, value=mean, count=tonight.count * nights), nights.max(axis=1)))
    # The steps into and out of a change are no noise, unless the series keeps changing.
    episodes = ((np.diff(old.marks, axis=1, prepend=0) != 0) & (old.marks != 0)).sum(axis=1, keepdims=True)
    explained = ((old.marks[:, 1:] != 0) | (old.marks[:, :-1] != 0)) & (episodes <= 1)
    noise, ratios, outcomes = night_noise(old.past, tonight, explained), LogRatios.of(normal, tonight), []
    for after, nights in later:
        changes = detect(normal, after, least, np.nan_to_num(old.bias), noise.of_means(old.nights, nights))
        found = confirmed(np.where(matters, changes.p_value, np.nan), changes.size, terms.rate / len(later))
        is_shown = ratios.share_of(LogRatios.of(normal, after).values) >= 0.5
        outcomes.append((changes, found & (changes.direction(least) != 0) & is_shown))
    (jump, has_jumped), (creep, has_crept) = outcomes[0], outcomes[-1]
    return creep.where(has_crept & ~has_jumped, jump), has_jumped | has_crept


def _described(
    old: Baseline, new: Baseline, terms: Terms, changes: Changes, found: Mask, least: Floats
) -> tuple[Baseline, Floats, Indices]:
    """`old` with the description of the changes that were found, their signs, and for how many nights each has held."""
    direction, age = np.zeros(len(least)), np.ones(len(least), np.int64)
    about = replace(old, p_value=changes.p_value, is_sloped=found & (changes.slope != 0), excess=new.value - old.value)
    kind, along = np.full((2, len(least)), None)
    if found.any():
        normal, tonight, own = old[found].observed(terms.old), new[found].observed(terms.new), changes[found]
        is_offset, pattern = offset_explains(normal, tonight, own), LogRatios.of(normal, tonight).values
        direction[found], kind[found], along[found] = assess(
            old[found], new[found], own, is_offset, least[found], terms.unscaled
        )
        backward = old.past[found].swapaxes(0, 1)[::-1]
        shown = [LogRatios.of(normal, replace(tonight, value=night)).share_of(pattern) >= 0.5 for night in backward]
        age[found] += np.minimum(np.cumprod(shown, axis=0).sum(axis=0), len(terms.nights) - 2)
    labels, size = np.array(terms.nights, object), np.abs([changes.top, changes.level, changes.bottom]).max(axis=0)
    first, last = np.where(old.is_new & ~found, old.first_night, labels[-age]), labels[-age - 1]
    return replace(about, size=size, kind=kind, along=along, first_night=first, last_good_night=last), direction, age


def _is_undone(old: Baseline, new: Baseline, terms: Terms, ratios: LogRatios, least: Floats, error: Floats) -> Mask:
    """Where less than half of an open regression is left, and that is within the threshold plus the noise."""
    rows, undone = np.flatnonzero(np.isfinite(old.size)), np.zeros(len(least), bool)
    normal = old[rows].observed(terms.old)
    pattern = LogRatios.of(normal, replace(normal, value=normal.value + old.excess[rows])).values
    is_seen = ((ratios.weights[rows] > 0) * pattern**2).sum(axis=1) > _LEAST_SEEN * (pattern**2).sum(axis=1)
    tolerance = np.minimum((least + _UNDONE_WITHIN * error)[rows] / np.maximum(old.size[rows], TINY), 0.5)
    undone[rows] = is_seen & (ratios[rows].share_of(pattern) < tolerance)
    return undone | (old.size < np.where(old.is_sloped, _BY_FORECASTS, 1) * least)  # the threshold has been raised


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
