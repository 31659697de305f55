"""Work that has moved between call paths, as by inlining or outlining. Such call paths are compared as one sum.

Work has moved where what some related call paths lost is about what others gained, in the largest run or on average.
A caller may also gain far less than its inlined callees lost, since that is why compilers inline.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.calltree.tree import inverse
from ..modeling.stats.arrays import TINY, Mask
from ..profile import Floats, Indices
from ..program import totals
from ..store.columns import numbered
from ..store.design import largest
from ..store.models import StoredModels
from .baseline import Tracked, has_program
from .matching import Matching
from .noise import FEWEST_PEERS

_MOST_PEERS = 100  # the largest call paths tell by how much the whole machine differs
_CHANGED = 0.05  # of a call path's own value. Less is taken for noise.
_LEAST_PART = 0.02  # of the moved work, for a call path to have a part in it
_LEAST_MOVED = 0.03  # of the largest call path involved. Less cannot change its verdict.
_LEAST_SHARE = 0.005  # of the program, where no call path came or went
_LOOSE, _TIGHT, _EXACT = 1 / 3, 0.7, 0.8  # the least ratio of loss and gain; a loose one leaves room for a regression


@dataclass(frozen=True)
class TreeMatch:
    """For each node of a tree that holds both nights: what it has become, and the sum that it is judged in."""

    image: Indices
    container: Indices
    is_reshaped: Mask  # it has gained or lost work, or with inclusive values a callee
    is_moved: Mask  # it has another name or another caller, and has not just followed its caller

    @classmethod
    def of(cls, old: Tracked, new: Tracked, models: StoredModels, points: Floats) -> TreeMatch:
        """Match last night and tonight by one metric. A factor that most of the program shares is taken out."""
        tree, last, nodes = new.paths.tree, old.series.past[:, -1], np.arange(len(new.paths.tree))
        is_part = np.full(len(tree), has_program(models) and not models.info.view.inclusive)
        is_part[new.paths.nodes[new.paths.positions(totals.parts_of_program(models).paths) < 0]] = False
        # What left a program on an earlier night has no part in tonight's changes, unless it is back or still open.
        counts = np.isfinite(last).any(axis=1) | np.isfinite(old.series.size) | ~is_part[old.paths.nodes]
        is_old, is_new = (np.isin(nodes, tree.with_callers(own)) for own in (old.paths.nodes[counts], new.paths.nodes))
        is_old[old.paths.nodes] |= is_new[old.paths.nodes]
        values = np.full((2, len(tree), len(points)), np.nan)
        values[0, old.paths.nodes] = np.where(np.isnan(last), old.series.value, last)
        values[1, new.paths.nodes], values[0, ~is_old] = new.series.value, np.nan
        shared = totals.unless_none(np.isfinite(values).any(axis=1).all(axis=0))
        shares = np.nan_to_num(values[..., shared])
        shares /= np.abs(shares[0, totals.unless_none(is_part)]).sum(axis=0) + TINY**0.5
        peers = np.flatnonzero((shares > 0).all(axis=(0, 2)) & totals.unless_none(is_part))
        if len(peers := peers[np.argsort(-shares[0, peers, -1])[:_MOST_PEERS]]) >= FEWEST_PEERS:
            shares[1] /= np.median(shares[1, peers] / shares[0, peers], axis=0)

        matching = Matching(tree, is_old, is_new, shares, bool(is_part.any()))
        image, container = matching.image, _containers(matching, is_part, largest(points[shared]))
        moved = np.flatnonzero((image != nodes) & (matching.callers() != tree.parents[image]))
        is_reshaped = np.bincount(container, minlength=len(tree))[container] > 1
        if models.info.view.inclusive:
            is_reshaped = np.abs(_inclusive_gain(matching, moved)) > _CHANGED * matching.after.mean(axis=1) / 2
        return cls(image, container, is_reshaped, matching.is_guess | np.isin(nodes, image[moved]))


def _inclusive_gain(matching: Matching, moved: Indices) -> Floats:
    """The share that each node gains by callees that have come from elsewhere, less that of those that have left."""
    tree, size, gain = matching.tree, matching.before[moved].mean(axis=1), np.zeros(len(matching.tree) + 1)
    np.add.at(gain, np.r_[tree.parents[matching.image[moved]], matching.callers()[moved]], np.r_[size, -size])
    for level in tree.levels[::-1]:
        np.add.at(gain, tree.parents[level], gain[level])
    return gain[:-1]


def _containers(matching: Matching, is_part: Mask, top: int) -> Indices:
    """For each node, the one that stands for the sum in which it is compared. That is itself where no work has moved.

    `is_part` marks the nodes whose values may be added up, and `top` is the position of the largest point.
    """
    sums, parents = _Sums(matching, is_part, top), matching.tree.parents
    is_new = matching.is_new & ~matching.is_old

    # A function is called from other places than before, or the compiler has cloned or renumbered it.
    if len(nodes := sums.changed()):
        sums.join(nodes, matching.functions[nodes], matching.is_loose[nodes] | is_new[nodes], _LOOSE)
        nodes = sums.changed()
        sums.join(nodes, numbered(matching.callers()[nodes] + 1, matching.functions[nodes]), nodes >= 0, _TIGHT)

    # Inlined, outlined, or renamed beyond recognition: the nearest common caller holds all of it.
    nodes, anchors = sums.changed(matching.is_loose | matching.is_guess), matching.anchors()
    has_lost = np.isin(np.arange(len(anchors)), anchors[nodes[~(matching.is_loose & is_new)[nodes]]])
    callers = np.intersect1d(anchors[nodes], np.union1d(sums.changed(), np.flatnonzero(has_lost & is_part)))
    group = np.append(anchors[nodes], callers)
    sums.join(np.append(nodes, callers), group, np.arange(len(group)) < len(nodes), _LOOSE, group, may_save=True)

    # Only some calls of a function were inlined, so that it is still there.
    nodes = sums.changed(~matching.is_loose & (np.abs(sums.after - sums.before).min(axis=1) > _LEAST_SHARE))
    callees = nodes[np.isin(parents[nodes], nodes)]
    callers = np.unique(parents[callees])
    group = np.append(parents[callees], callers)
    sums.join(np.append(callees, callers), group, np.arange(len(group)) >= len(callees), _TIGHT, heads=group)

    # In a flat profile any function may be the caller. What is left after that may have moved anywhere.
    is_flat = (parents < 0) & (inverse(parents + 1, len(anchors) + 1)[1:] < 0)
    for among, ratio in (is_flat, _TIGHT), (matching.is_loose, _TIGHT), (is_part, _EXACT):
        nodes = sums.changed(among & (np.abs(sums.after - sums.before).max(axis=1) > _LEAST_SHARE))
        is_cause = np.isin(nodes, sums.container[matching.is_loose])  # or it is a sum that such a node has joined
        sums.join(nodes, np.zeros_like(nodes), is_cause, ratio, may_save=among is is_flat)
    return sums.container


class _Sums:
    """The shares (N, 2) of each sum before and after, in the largest run and on average, at the node that heads it."""

    def __init__(self, matching: Matching, is_part: Mask, top: int) -> None:
        self.container, self._is_part = np.arange(len(is_part)), is_part
        old, self.after = (np.c_[side[:, top], side.mean(axis=1)] for side in (matching.before, matching.after))
        self.before = np.zeros(old.shape)
        self.before[matching.image[matching.is_old]] = old[matching.is_old]

    def changed(self, among: Mask | bool = True) -> Indices:
        """The nodes whose value differs."""
        differs = np.abs(self.after - self.before) > _CHANGED * np.maximum(self.after, self.before)
        return np.flatnonzero(differs.any(axis=1) & self._is_part & among)

    def join(
        self,
        nodes: Indices,
        group: Indices,
        is_cause: Mask,
        ratio: float,
        heads: Indices | None = None,
        may_save: bool = False,
    ) -> None:
        """Make a sum of each group whose losses and gains have at least this ratio, mostly by the nodes that may have
        caused a move. Without a head, or for the head -1, its largest node stands for it."""
        if not is_cause.any():
            return
        group, step = numbered(group + 1), self.after[nodes] - self.before[nodes]
        caused, net, gain, loss, most = np.zeros((5, group.max() + 1, 2))
        np.add.at(net, group[is_cause], step[is_cause])
        np.add.at(caused, group[is_cause], np.abs(step[is_cause]))
        has_part = (-np.sign(net[group]) * step >= _LEAST_PART * np.abs(net[group])).any(axis=1) | is_cause
        np.add.at(gain, group[has_part], np.maximum(step[has_part], 0))
        np.add.at(loss, group[has_part], np.maximum(-step[has_part], 0))
        np.maximum.at(most, group[has_part], self.after[nodes[has_part]])
        moved = np.minimum(gain, loss)
        is_even = (moved > ratio * np.maximum(gain, loss)) | ((gain > 0) & (net < 0) & (gain < loss) & may_save)
        is_move = is_even & (2 * caused >= moved) & (caused > _LEAST_MOVED * most)
        by_size = np.lexsort((-self.after[nodes, 1], ~has_part))
        head = nodes[by_size[inverse(group[by_size], len(gain))]][group]
        if heads is not None:
            head = np.where(heads < 0, head, self.container[heads])
        joins = is_move.any(axis=1)[group] & has_part & (nodes != head)
        self.container[nodes[joins]] = head[joins]
        while not np.array_equal(outer := self.container[self.container], self.container):
            self.container = outer
        for shares in self.before, self.after:
            np.add.at(shares, self.container[nodes[joins]], shares[nodes[joins]])
            shares[nodes[joins]] = 0
