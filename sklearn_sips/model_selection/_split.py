"""Cross-validators that hold out whole pairs or whole nodes."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from math import ceil
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.model_selection import BaseCrossValidator

from .._storage import public
from .._validation import as_generator, check_choice, check_count, check_number
from ..graph import (
    GRAPH_TYPES,
    Mask,
    Rows,
    Schema,
    check_labels,
    check_pairs,
    index_nodes,
    pair_keys,
    random_cover,
    small_cover,
    split_keys,
)

Split = tuple[NDArray[np.intp], NDArray[np.intp]]


@dataclass(frozen=True)
class _Rows:
    """An edge list's rows, with the nodes of both sides numbered in one range."""

    source: Rows
    target: Rows
    is_link: Mask

    @classmethod
    def check(cls, X: Any, y: Any, graph_type: str | None) -> "_Rows":
        check_choice("graph_type", graph_type, (None, *GRAPH_TYPES))
        # A Pipeline's first steps may still have other columns to drop.
        if isinstance(X, pd.DataFrame) and (schema := Schema.of(X.columns)).by_name:
            X = X.iloc[:, schema.ends]
        edges, bipartite = check_pairs(X), graph_type == "bipartite"
        left, right = index_nodes([edges], bipartite)
        target = right.rows(edges.target) + (len(left) if bipartite else 0)
        return cls(left.rows(edges.source), target, check_labels(y, len(edges)))


class _Splitter(BaseCrossValidator):
    n_splits: int
    graph_type: str | None
    random_state: Any

    def _test_masks(self, rows: _Rows, rng: np.random.Generator) -> Iterator[Mask]:
        raise NotImplementedError

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        """Generate the positions of the training rows and of the test rows.

        Parameters
        ----------
        X : array-like of shape (n_pairs, 2) or (n_pairs, 3)
            The edge list. A DataFrame with the columns "source" and "target" may
            have any others.
        y : array-like of shape (n_pairs,), default=None
            1 for a link and 0 for a non-link.
        groups : None
            Ignored.

        Yields
        ------
        train, test : ndarray
            The rows of one split. The training rows are in random order.
        """
        rows = _Rows.check(X, y, self.graph_type)
        # learning_curve trains on the first rows, so these must be a fair sample.
        shuffle = np.random.default_rng(0).permutation
        for test in self._test_masks(rows, as_generator(self.random_state)):
            if not rows.is_link[~test].any():
                raise ValueError(
                    "A split leaves no link to train on: all of them touch its test "
                    "nodes or pairs. Hold out less, or split by edges."
                )
            yield shuffle(np.flatnonzero(~test)), np.flatnonzero(test)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of splits; the arguments are ignored."""
        return self.n_splits


class _DistinctPairs:
    """The distinct pairs of an edge list. A pair is a link if any copy is."""

    def __init__(self, rows: _Rows, graph_type: str | None) -> None:
        keys = pair_keys(rows.source, rows.target, symmetric=graph_type != "directed")
        self.of_row, keys = pd.factorize(keys)
        self.source, self.target = split_keys(keys)
        self.is_link = np.bincount(self.of_row, rows.is_link) > 0

    def shuffled(
        self, n_links: int, keep_nodes: bool, rng: np.random.Generator
    ) -> tuple[Rows, Rows]:
        """The links that may be tested, at least `n_links`, and the non-links."""
        links: Rows = np.flatnonzero(self.is_link)
        if keep_nodes:
            links = self._spare(
                links[self.source[links] != self.target[links]], n_links, rng
            )
        return rng.permutation(links), rng.permutation(np.flatnonzero(~self.is_link))

    def _spare(self, links: Rows, n_wanted: int, rng: np.random.Generator) -> Rows:
        spare = links
        for cover in (random_cover, small_cover) if len(links) else ():
            spare = links[~cover(self.source[links], self.target[links], rng)]
            if len(spare) >= n_wanted:
                return spare
        raise ValueError(
            f"keep_nodes=True cannot hold out {n_wanted} links: "
            f"{len(links) - len(spare)} of the {len(links)} must stay for every node "
            f"to keep one. The largest test size that keeps every node is {len(spare)}."
        )

    def rows(self, *chosen: Rows) -> Mask:
        mask = np.zeros(len(self.is_link), dtype=bool)
        mask[np.concatenate(chosen)] = True
        return mask[self.of_row]


def _check_enough(n_splits: int, n_available: int, what: str) -> None:
    if n_splits > n_available:
        raise ValueError(f"n_splits={n_splits} is more than the {n_available} {what}.")


def _check_test_size(test_size: float) -> None:
    if isinstance(test_size, Integral):
        check_count("test_size", test_size)
    else:
        check_number("test_size", test_size, "(0, 1)")


def _test_count(test_size: float, n_available: int, what: str) -> int:
    count = (
        int(test_size)
        if isinstance(test_size, Integral)
        else ceil(test_size * n_available - 1e-9)
    )
    if count >= n_available:
        raise ValueError(
            f"test_size={test_size} leaves none of the {n_available} {what} to "
            "train on."
        )
    return count


@public("sklearn_sips.model_selection")
@dataclass(eq=False, repr=False)
class EdgeKFold(_Splitter):
    """Shuffled K-fold over pairs, so that all copies of a pair fall in one fold.

    With labels, the folds are stratified.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds; at least 2.
    keep_nodes : bool, default=False
        Whether one link of each node stays in every training set. Those links are
        never tested, and the same share of non-links is not either. If the sides of a
        bipartite graph share ids, this needs `graph_type`.
    graph_type : {"undirected", "directed", "bipartite"}, default=None
        None, which is safe for any graph, keeps (u, v) with (v, u). "directed" lets
        them part, and "bipartite" keeps the columns' ids apart.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the shuffle. By default, every call gives the same folds.

    Examples
    --------
    >>> from sklearn_sips.model_selection import EdgeKFold
    >>> edges = [(0, 1), (1, 0), (1, 2), (2, 1)]
    >>> sorted(test.tolist() for _, test in EdgeKFold(2).split(edges))
    [[0, 1], [2, 3]]
    """

    n_splits: int = 5
    _: KW_ONLY
    keep_nodes: bool = False
    graph_type: str | None = None
    random_state: Any = 0

    def __post_init__(self) -> None:
        check_count("n_splits", self.n_splits, 2)

    def _test_masks(self, rows: _Rows, rng: np.random.Generator) -> Iterator[Mask]:
        pairs, k = _DistinctPairs(rows, self.graph_type), self.n_splits
        n_links = int(pairs.is_link.sum())
        _check_enough(k, n_links, "distinct links")
        links, non_links = pairs.shuffled(k, self.keep_nodes, rng)
        non_links = non_links[: ceil(len(non_links) * len(links) / n_links)]
        for fold in range(k):
            yield pairs.rows(links[fold::k], non_links[fold::k])


@public("sklearn_sips.model_selection")
@dataclass(eq=False, repr=False)
class EdgeShuffleSplit(_Splitter):
    """Random splits of the pairs, in which all copies of a pair stay together.

    With labels, the splits are stratified.

    Parameters
    ----------
    n_splits : int, default=5
        The number of splits.
    test_size : float or int, default=0.1
        The share, or the number, of distinct links to test. The same share of
        non-links goes with them.
    keep_nodes : bool, default=False
        Whether every node keeps a link in training. If the sides of a bipartite graph
        share ids, this needs `graph_type`.
    graph_type : {"undirected", "directed", "bipartite"}, default=None
        None, which is safe for any graph, keeps (u, v) with (v, u). "directed" lets
        them part, and "bipartite" keeps the columns' ids apart.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the splits. By default, every call gives the same ones.

    Examples
    --------
    >>> from sklearn_sips.model_selection import EdgeShuffleSplit
    >>> edges = [(i, i + 1) for i in range(10)]
    >>> train, test = next(EdgeShuffleSplit(test_size=0.2).split(edges))
    >>> len(train), len(test)
    (8, 2)
    """

    n_splits: int = 5
    _: KW_ONLY
    test_size: float = 0.1
    keep_nodes: bool = False
    graph_type: str | None = None
    random_state: Any = 0

    def __post_init__(self) -> None:
        check_count("n_splits", self.n_splits)
        _check_test_size(self.test_size)

    def _test_masks(self, rows: _Rows, rng: np.random.Generator) -> Iterator[Mask]:
        pairs = _DistinctPairs(rows, self.graph_type)
        n_links = int(pairs.is_link.sum())
        n_test = _test_count(self.test_size, n_links, "distinct links")
        for _ in range(self.n_splits):
            links, non_links = pairs.shuffled(n_test, self.keep_nodes, rng)
            yield pairs.rows(
                links[:n_test], non_links[: ceil(len(non_links) * n_test / n_links)]
            )


def _nodes(rows: _Rows, role: str) -> Rows:
    """The nodes that can be held out: those with a link in `role`."""
    check_choice("role", role, ("both", "source", "target"))
    ends = {"source": [rows.source], "target": [rows.target]}.get(
        role, [rows.source, rows.target]
    )
    return np.flatnonzero(
        np.bincount(np.concatenate([end[rows.is_link] for end in ends]))
    )


def _touching(rows: _Rows, nodes: Rows) -> Mask:
    hidden = np.zeros(max(rows.source.max(), rows.target.max()) + 1, dtype=bool)
    hidden[nodes] = True
    return hidden[rows.source] | hidden[rows.target]


@public("sklearn_sips.model_selection")
@dataclass(eq=False, repr=False)
class NodeKFold(_Splitter):
    """Shuffled K-fold over nodes: no training row touches a test node.

    Every row that does is tested, so a link between two folds is tested in both.
    Only a model with node features can do well here.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds; at least 2.
    role : {"both", "source", "target"}, default="both"
        The column that the test nodes are taken from.
    graph_type : {"undirected", "directed", "bipartite"}, default=None
        "bipartite" keeps the columns' ids apart. Otherwise an id is hidden in both
        columns, which is safe for any graph.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the shuffle. By default, every call gives the same folds.

    Examples
    --------
    >>> from sklearn_sips.model_selection import NodeKFold
    >>> edges = [("ann", "tea"), ("ann", "jam"), ("bob", "tea")]
    >>> sorted(test.tolist() for _, test in NodeKFold(2, role="source").split(edges))
    [[0, 1], [2]]
    """

    n_splits: int = 5
    _: KW_ONLY
    role: str = "both"
    graph_type: str | None = None
    random_state: Any = 0

    def __post_init__(self) -> None:
        check_count("n_splits", self.n_splits, 2)

    def _test_masks(self, rows: _Rows, rng: np.random.Generator) -> Iterator[Mask]:
        nodes = rng.permutation(_nodes(rows, self.role))
        _check_enough(self.n_splits, len(nodes), "linked nodes")
        for fold in range(self.n_splits):
            yield _touching(rows, nodes[fold :: self.n_splits])


@public("sklearn_sips.model_selection")
@dataclass(eq=False, repr=False)
class NodeShuffleSplit(_Splitter):
    """Random splits of the nodes: the rows that touch a test node are the test set.

    This is the unseen-node protocol of the SIPS paper. Only a model with node
    features can do well here.

    Parameters
    ----------
    n_splits : int, default=5
        The number of splits.
    test_size : float or int, default=0.1
        The share, or the number, of linked nodes to hide.
    role : {"both", "source", "target"}, default="both"
        The column that the test nodes are taken from.
    graph_type : {"undirected", "directed", "bipartite"}, default=None
        "bipartite" keeps the columns' ids apart. Otherwise an id is hidden in both
        columns, which is safe for any graph.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the splits. By default, every call gives the same ones.

    Examples
    --------
    >>> from sklearn_sips.model_selection import NodeShuffleSplit
    >>> ring = [(i, (i + 1) % 10) for i in range(10)]
    >>> train, test = next(NodeShuffleSplit(test_size=1).split(ring))
    >>> len(train), len(test)
    (8, 2)
    """

    n_splits: int = 5
    _: KW_ONLY
    test_size: float = 0.1
    role: str = "both"
    graph_type: str | None = None
    random_state: Any = 0

    def __post_init__(self) -> None:
        check_count("n_splits", self.n_splits)
        _check_test_size(self.test_size)

    def _test_masks(self, rows: _Rows, rng: np.random.Generator) -> Iterator[Mask]:
        nodes = _nodes(rows, self.role)
        n_test = _test_count(self.test_size, len(nodes), "linked nodes")
        for _ in range(self.n_splits):
            yield _touching(rows, rng.choice(nodes, n_test, replace=False))
