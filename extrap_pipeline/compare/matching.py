"""Matching two call trees: which call path of the new one each call path of the old one has become.

Both lie in one `PathTree`. A node that both have is itself. Those that went are paired with those that came, by the
strongest evidence first. Each pair tells more about its callees, so the search starts again after each success.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from ..core.calltree.tree import PathTree, inverse
from ..modeling.stats.arrays import Mask
from ..profile import Floats, Indices
from ..store.columns import numbered

_ALIKE = np.log(1.15)  # on average over the points, for values to tell one call path from others
_RELATED = np.log(4.0)  # at the point where they are closest, for the only candidates to be one call path
_TRACE = 1e-12  # smaller shares of the program count as equal
_MOST_ROUNDS = 300

# What compilers, linkers and profilers add to a name, and change from build to build. The first group stays.
_MADE_UP = (
    r"() ?\[clone [^\]]*\]",
    r"()(?:\.(?:constprop|isra|part|cold|lto_priv|localalias|llvm|__uniq|specialized|argprom|A|V)\b(?:\.\d+)*)+",
    r"(\{(?:lambda\(.*?\)|unnamed type)#|\$_|'lambda|<lambda_)\d+",
    r"(_omp_fn\.|omp_outlined[._a-z]*|__cxx_global_var_init\.)\d+",
    r"(lambda at [^:]*|!\$omp .*@[^:]*|<(?:lambda|\w+comp|genexpr)>[^:]*)(?::\d+)+",
    r"(__omp_offloading_)[0-9a-f]+_[0-9a-f]+",
    r"(__omp_offloading_.*_l|^L_\w+?_)\d+(?:__par_\w+)?$",
    r"(^(?:OpenMP|loop at|paralleldo|parallelfor).*?)[ :<{]\d+\b.*",
)


class Matching:
    """Two versions of a program. Their `shares` (2, N, M) are of the old program, and 0 for a node that one lacks.

    `image` is the node that each node has become, and `is_guess` marks the new nodes that their name did not find.
    `is_loose` marks the nodes that went or came and have no partner.
    """

    def __init__(self, tree: PathTree, is_old: Mask, is_new: Mask, shares: Floats, are_parts: bool) -> None:
        """Unless the call paths are parts of one program, only alike values can make up for another name."""
        self.tree, self.is_old, self.is_new, (self.before, self.after) = tree, is_old, is_new, shares
        self._limits, self._parents = [0, _RELATED] if are_parts else [0], tree.parents
        self.image, self.is_guess, self.is_loose = np.arange(len(tree)), np.zeros(len(tree), bool), is_old != is_new
        for _ in range(_MOST_ROUNDS):
            if not any(self._pair(*found) for found in self._candidates()):
                break

    @cached_property
    def functions(self) -> Indices:
        """For each node, a number that is the same for names that differ only in what compilers make up."""
        coded = self.tree.names.dictionary_encode()
        names = coded.dictionary
        if pc.any(pc.match_substring_regex(names, "|".join(_MADE_UP))).as_py():
            for pattern in _MADE_UP:
                names = pc.replace_substring_regex(names, pattern, r"\1")
        return np.asarray(names.dictionary_encode().indices.take(coded.indices), dtype=np.int64)

    def callers(self) -> Indices:
        """For each node, what its caller has become, or -1."""
        return np.append(self.image, -1)[self._parents]

    def anchors(self) -> Indices:
        """For each node, what its nearest caller with a partner has become, or -1."""
        above, is_loose = np.append(self._parents, -1), np.append(self.is_loose, False)
        while (climbs := is_loose[above]).any():
            above[climbs] = above[above[climbs]]
        return np.append(self.image, -1).take(above[:-1])

    def _candidates(self) -> Iterator[tuple[Indices, Indices]]:
        """Pairs of an old and a new node, for one kind of evidence after the other."""
        loose = np.flatnonzero(self.is_loose)
        if self.is_old[loose].all() or self.is_new[loose].all():
            return
        callers, functions = self.callers(), self.functions[loose]
        yield self._in_groups(loose, numbered(callers[loose] + 1, functions), np.inf)
        anchors = self.anchors()
        yield self._in_groups(loose, numbered(anchors[loose] + 1, functions), np.inf)  # wrapped or unwrapped
        yield self._in_groups(loose, functions, _RELATED)  # moved
        paired = np.flatnonzero(self.image != np.arange(len(callers)))
        old, new = self._parents[paired], self._parents[self.image[paired]]
        same_callee = (old >= 0) & (new >= 0) & self.is_loose[old] & self.is_loose[new] & (anchors[old] == anchors[new])
        yield old[same_callee], new[same_callee]
        # A call path that only some runs have is too slight to be recognized without its name.
        seen = (self.before[loose] + self.after[loose]) != 0
        loose = loose[seen.all(axis=1) | ~seen.any(axis=1)]
        words = pc.utf8_split_whitespace(
            pc.replace_substring_regex(self.tree.names.take(loose), r"[^\pL\d]*(\d+|\pL+)[^\pL\d]*", r" \1")
        )
        owner, word = loose[np.asarray(pc.list_parent_indices(words))], words.flatten().dictionary_encode().indices
        with_word = numbered(anchors[owner] + 1, np.asarray(word, dtype=np.int64))
        for limit in self._limits:
            yield self._in_groups(owner, with_word, limit)
            yield self._in_groups(loose, callers[loose], limit)
            yield self._in_groups(loose, anchors[loose], limit)

    def _in_groups(self, nodes: Indices, group: Indices, limit: float) -> tuple[Indices, Indices]:
        """The pairs within groups whose values are alike, and unlike those of the others in their group.

        The only two of a group are a pair also if their values come as close as `limit`.
        """
        size = self._sizes[nodes]
        order = np.lexsort((size, group))
        nodes, gaps = nodes[order], np.where(np.diff(group[order]) == 0, np.diff(size[order]), np.inf)
        beside = np.pad(gaps, 1, constant_values=np.inf)
        room = np.minimum(beside[:-2], beside[2:])
        is_old = self.is_old[nodes]
        first = np.flatnonzero((is_old[:-1] != is_old[1:]) & (room > np.maximum(2 * gaps, _ALIKE / 2)))
        old, new = nodes[first + is_old[first + 1]], nodes[first + is_old[first]]
        distances = self._distances(old, new)
        is_pair = (distances.mean(axis=1) < _ALIKE) | (np.isinf(room[first]) & (distances.min(axis=1) < limit))
        return old[is_pair], new[is_pair]

    def _pair(self, old: Indices, new: Indices) -> bool:
        """Take the candidates that are the closest for both of their nodes. Says whether there were any."""
        order, count = np.argsort(self._distances(old, new).mean(axis=1), kind="stable"), len(self.image)
        old, new = old[order], new[order]
        is_best = inverse(old, count)[old] == inverse(new, count)[new]
        old, new = old[is_best], new[is_best]
        self.image[old] = new
        self.is_loose[old] = self.is_loose[new] = False
        self.is_guess[new] = self.functions[old] != self.functions[new]
        return bool(len(old))

    def _distances(self, old: Indices, new: Indices) -> Floats:
        before, after = np.abs(self.before[old]), np.abs(self.after[new])
        return np.asarray(np.abs(np.log((after + _TRACE) / (before + _TRACE))))

    @cached_property
    def _sizes(self) -> Floats:
        return np.asarray(np.log(np.abs(self.before + self.after).mean(axis=1) + _TRACE))
