"""Rules "this path of typed links implies that link", as in AnyBURL (Meilicke et al.,
2019): finding them, and what they and the neighbourhood say of candidates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..graph import Steps
from ..utils._typing import Mask, Rows
from ._loading import typed_kernels
from ._rows import for_kernel

#: The columns that `PathRules.describe` fills.
PATH_COLUMNS = (
    *("best_confidence", "second_confidence", "third_confidence", "total_confidence"),
    *("n_rules", "best_path_share", "total_path_share", "short_confidence"),
    *("votes", "nearest_voter", "walk_1", "walk_2", "walk_3", "walk_4"),
)
# The links that rules are learnt from in all, and the most for one step.
_N_LINKS, _MAX_LINKS = 40_000, 1500
_N_WALKS = 250
# Of 1 to 4 steps, the most frequent paths that are tried; and the rules that are kept.
_N_TRIED, _N_KEPT = (100, 200, 200, 100), 200
# In a graph of a larger mean degree, four steps lead everywhere.
_SPARSE_DEGREE = 12
# Counts that are added to a rule's predictions, so that a lucky one is not trusted.
_PRIOR_PREDICTIONS, _PRIOR_LINKS = 5, 3


class Walker:
    """A graph's `steps`, with the kernels' scratch space. Each thread needs one."""

    def __init__(self, steps: Steps, max_reached: int, max_first: int) -> None:
        n = len(steps.degree)
        self.links = tuple(
            for_kernel(a) for a in (steps.indptr, steps.step, steps.end, steps.strength)
        )
        self.slot, self.nodes = np.zeros((2, n + 1), np.int32)
        self.is_known, self.values = np.zeros(n, bool), np.empty(n)
        shape = 5, max(max_reached, min(max_first, n))
        self.frontier = (
            np.empty(shape, np.int32),
            np.empty(shape),
            np.zeros(5, np.int64),
            int(max_reached),
            int(max_first),
        )


@dataclass(frozen=True, eq=False)
class PathRules:
    """The rules of step s are the rows ``indptr[s]`` to ``indptr[s + 1]`` of `paths`.

    `weights` are each rule's confidence, the share of its new predictions that are
    true, and its hit rate, how often a missing link is among any that it makes.
    """

    indptr: np.ndarray
    paths: np.ndarray
    weights: np.ndarray
    #: The most nodes that a rule is followed to.
    max_reached: int = 1500
    #: The most that its first step is, which is as costly as reading the node's links.
    max_first: int = 2**31

    @classmethod
    def fit(cls, steps: Steps, usable: Mask, rng: np.random.Generator) -> "PathRules":
        """From the `usable` triples, each of which is left out in turn."""
        walker, found = Walker(steps, cls.max_reached, cls.max_first), []
        entries = [steps.entries(step) for step in range(steps.n_steps)]
        entries = [at[usable[steps.link[at]]] for at in entries]
        shares = np.sqrt(list(map(len, entries)))
        sizes = (
            (_N_LINKS * shares / max(shares.sum(), 1)).clip(10, _MAX_LINKS).astype(int)
        )
        depth = 3 + (steps.degree[steps.degree > 0].mean() < _SPARSE_DEGREE)
        chain = np.empty(steps.degree.max(), np.int32)
        for at, size in zip(entries, sizes, strict=True):
            at = rng.permutation(at)[:size].astype(np.int64)
            links = walker.links, at, steps.start[at]
            sampled = np.empty((2 * _N_WALKS * len(at), 2), np.int64)
            n = typed_kernels().sample_paths(
                *links,
                rng.random((_N_WALKS, 4)),
                int(depth),
                walker.slot,
                chain,
                sampled,
            )
            paths = _frequent(sampled[:n])
            counts = np.zeros((len(paths), 3), np.int64)
            typed_kernels().count_predictions(
                *links, paths, walker.frontier, walker.slot, walker.is_known, counts
            )
            hits = counts[:, :1]
            weights = hits / (counts[:, 1:] + (_PRIOR_PREDICTIONS, _PRIOR_LINKS))
            best = np.argsort(-(weights[:, 0] * np.sqrt(hits[:, 0])), kind="stable")
            kept = np.sort(best[hits[best, 0] >= 2][:_N_KEPT])
            found.append((paths[kept], weights[kept]))
        indptr = np.cumsum([0, *(len(paths) for paths, _ in found)])
        paths, weights = map(np.concatenate, zip(*found, strict=True))
        return cls(indptr, paths, weights.astype(np.float32))

    @cached_property
    def _checked(self) -> tuple[np.ndarray, np.ndarray]:
        if self.paths.shape[1:] != (4,) or self.weights.shape != (len(self.paths), 2):
            raise ValueError("The model's rules are damaged.")
        return for_kernel(self.paths, np.int32), for_kernel(self.weights, np.float32)

    def of_step(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        paths, weights = (
            a[self.indptr[step] : self.indptr[step + 1]] for a in self._checked
        )
        return paths, weights

    def describe(self, walker: Walker, start: int, step: int, out: np.ndarray) -> None:
        """Write `PATH_COLUMNS` for the links from `start` to every node into `out`."""
        out.fill(0)
        if start < 0:
            return
        kernels, query = typed_kernels(), (walker.links, int(start), int(step))
        kernels.apply_rules(
            *query,
            *self.of_step(step),
            walker.frontier,
            walker.slot,
            walker.is_known,
            out,
        )
        kernels.add_votes(*query, walker.nodes, walker.values, walker.slot, out)
        kernels.add_walk(*query[:2], walker.nodes, walker.slot, out)


def _frequent(sampled: Rows) -> np.ndarray:
    """The paths of each length that join the most links, in sorted order."""
    support = pd.DataFrame(sampled).drop_duplicates()[1].value_counts()
    codes = support.index.to_numpy(np.int64)[support.to_numpy() >= 2]
    paths = (codes[:, None] >> np.array([45, 30, 15, 0]) & 2**15 - 1) - 1
    length = (paths >= 0).sum(axis=1)
    kept = np.concatenate(
        [np.flatnonzero(length == i)[:n] for i, n in enumerate(_N_TRIED, 1)]
    )
    return paths[kept[np.argsort(codes[kept])]].astype(np.int32)
