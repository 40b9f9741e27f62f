"""Cross-validators that hold out whole pairs."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from math import ceil

import numpy as np
import pandas as pd

from ..graph import random_cover, small_cover
from ..persistence import public
from ..utils._typing import Mask, Rows, Seed
from ..utils._validation import check_choice, check_count
from ._splitter import (
    EdgeRows,
    Splitter,
    check_enough,
    check_test_size,
    count_to_test,
    splitter_doc,
)


class _DistinctPairs:
    """The distinct pairs of an edge list. A pair is a link if any copy is."""

    def __init__(
        self,
        rows: EdgeRows,
        graph_type: str | None,
        *,
        duplicates: bool = True,
        time: np.ndarray | None = None,
    ) -> None:
        """With a `time` for each row, only rows of one time are copies."""
        self.of_row, keys = pd.factorize(rows.keys(graph_type, duplicates=duplicates))
        if time is not None:
            moment = pd.factorize(time)[0]
            self.of_row, keys = pd.factorize(self.of_row * len(time) + moment)
        first = np.empty(len(keys), np.intp)
        first[self.of_row] = np.arange(len(self.of_row))
        self.source, self.target = rows.source[first], rows.target[first]
        if graph_type != "directed":
            self.source, self.target = np.sort([self.source, self.target], axis=0)
        self._rows = rows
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
        if (relation := self._rows.relation) is not None:  # Each keeps a link.
            links = np.flatnonzero(self._rows.is_link)
            kinds = relation.codes[links]
            is_lost = np.bincount(kinds, ~mask[self.of_row[links]])[kinds] == 0
            first = np.unique(kinds[is_lost], return_index=True)[1]
            mask[self.of_row[links[is_lost][first]]] = False
        return mask[self.of_row]


@public("sklearn_sips.model_selection")
@splitter_doc
@dataclass(eq=False, repr=False)
class EdgeKFold(Splitter):
    """Shuffled K-fold over pairs, so that all copies of a pair fall in one fold.

    With labels, the folds are stratified.

    Read more in the :ref:`User Guide <evaluating>`.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds; at least 2.
    keep_nodes : bool, default=False
        Whether one link of each node stays in every training set. Those links are
        never tested, and the same share of non-links is not either. If the sides of a
        bipartite graph share ids, this needs `graph_type`.
    {pair_graph_type}
    {columns}
    {random_state}

    See Also
    --------
    EdgeShuffleSplit : Holds out any share.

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
    columns: Sequence[str | int] | None = None
    random_state: Seed = 0

    def __post_init__(self) -> None:
        check_count("n_splits", self.n_splits, 2)

    def _test_masks(self, rows: EdgeRows, rng: np.random.Generator) -> Iterator[Mask]:
        pairs, k = _DistinctPairs(rows, self.graph_type), self.n_splits
        n_links = int(pairs.is_link.sum())
        check_enough(k, n_links, "distinct links")
        links, non_links = pairs.shuffled(k, self.keep_nodes, rng)
        non_links = non_links[: ceil(len(non_links) * len(links) / n_links)]
        for fold in range(k):
            yield pairs.rows(links[fold::k], non_links[fold::k])


@public("sklearn_sips.model_selection")
@splitter_doc
@dataclass(eq=False, repr=False)
class EdgeShuffleSplit(Splitter):
    """Random splits of the pairs, in which all copies of a pair stay together.

    With labels, the splits are stratified.

    Read more in the :ref:`User Guide <evaluating>`.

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
    {pair_graph_type}
    {columns}
    {random_state}

    See Also
    --------
    EdgeKFold : Tests every link once.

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
    columns: Sequence[str | int] | None = None
    random_state: Seed = 0

    def __post_init__(self) -> None:
        check_count("n_splits", self.n_splits)
        check_test_size(self.test_size)

    def _test_masks(self, rows: EdgeRows, rng: np.random.Generator) -> Iterator[Mask]:
        pairs = _DistinctPairs(rows, self.graph_type)
        n_links = int(pairs.is_link.sum())
        n_test = count_to_test(self.test_size, n_links, "distinct links")
        for _ in range(self.n_splits):
            links, non_links = pairs.shuffled(n_test, self.keep_nodes, rng)
            yield pairs.rows(
                links[:n_test], non_links[: ceil(len(non_links) * n_test / n_links)]
            )


@public("sklearn_sips.model_selection")
@splitter_doc
@dataclass(eq=False, repr=False)
class LeaveLinksOut(Splitter):
    """Hold out `n_links` links of each source that has more: random ones, or its last.

    Every such source is tested alike, however many links it has, and keeps some to be
    trained on. All copies of a pair stay together. Known non-links are never tested.

    Read more in the :ref:`User Guide <evaluating>`.

    Parameters
    ----------
    n_links : int, default=1
        The distinct links to test for each source.
    n_splits : int, default=1
        The number of independent splits. With `latest`, the last split tests the last
        links, the split before it the links before those, and so on.
    latest : bool, default=False
        Whether to test each source's last links, by the ``time`` column of `X`. A link
        dates from its first row. A source's links of equal time stay together, so it
        may give more than `n_links`. Its other rows from that time on are left out.
    repeats : bool, default=False
        With `latest`: whether each event counts, so that a source's last may be a pair
        that it has in training too. Rank those with ``include_known=True``.
    graph_type : {"undirected", "directed", "bipartite"}, default=None
        None, which is safe for any graph, keeps (u, v) with (v, u), as a link of the
        source that it is first listed with. "directed" lets them part, and "bipartite"
        keeps the columns' ids apart.
    {columns}
    {random_state}

    See Also
    --------
    EdgeShuffleSplit : Tests sources in proportion to their links.
    EdgeTimeSplit : Cuts all sources at one time.

    Examples
    --------
    >>> from sklearn_sips.model_selection import LeaveLinksOut
    >>> edges = [("ann", "tea"), ("ann", "jam"), ("ann", "pie"), ("bob", "tea")]
    >>> train, test = next(LeaveLinksOut().split(edges))
    >>> [edges[row][0] for row in test]
    ['ann']
    """

    n_links: int = 1
    _: KW_ONLY
    n_splits: int = 1
    latest: bool = False
    repeats: bool = False
    graph_type: str | None = None
    columns: Sequence[str | int] | None = None
    random_state: Seed = 0

    def __post_init__(self) -> None:
        check_count("n_links", self.n_links)
        check_count("n_splits", self.n_splits)
        check_choice("latest", self.latest, (True, False))
        check_choice("repeats", self.repeats, (True, False))
        if self.repeats and not self.latest:
            raise ValueError(
                "repeats=True needs latest=True: only a time tells a pair that comes "
                "again from a copy of its row."
            )

    def _masks(self, rows: EdgeRows) -> Iterator[tuple[Mask, Mask]]:
        return self._latest_masks(rows) if self.latest else super()._masks(rows)

    def _latest_masks(self, rows: EdgeRows) -> Iterator[tuple[Mask, Mask]]:
        time = rows.times("latest=True").values
        # A view does not make a later purchase a repeat.
        graph_type = rows.graph_type if rows.relation is None else "directed"
        pairs = _DistinctPairs(
            rows, graph_type, duplicates=False, time=time if self.repeats else None
        )
        order = np.flatnonzero(rows.is_link & (rows.source != rows.target))
        order = order[np.argsort(time[order], kind="stable")]
        links, first = np.unique(pairs.of_row[order], return_index=True)
        owner, since = rows.source[order[first]], time[order[first]]
        # For each source, the time from which its rows are hidden.
        start, splits = np.full(rows.source.max() + 1, np.inf), []
        for _ in range(self.n_splits):
            left = np.flatnonzero(since < start[owner])
            by_source = pd.Series(since[left]).groupby(owner[left])
            is_last = by_source.rank("min", ascending=False) <= self.n_links
            is_first = by_source.rank("min") == 1
            is_too_short = np.isin(owner[left], owner[left[is_last & is_first]])
            tested = left[is_last.to_numpy() & ~is_too_short]
            np.minimum.at(start, owner[tested], since[tested])
            later = links[since >= start[owner]]
            is_hidden = pairs.rows(later)
            # A later link that is not hidden is the one that its relation keeps.
            is_past = (time < start[rows.source]) | np.isin(pairs.of_row, later)
            test = is_hidden & np.isin(pairs.of_row, links[tested])
            if not test.any():
                raise ValueError(
                    f"No source has a link before its last {self.n_links} for each of "
                    f"n_splits={self.n_splits}. Links of equal time stay together."
                )
            splits.append((is_past & ~is_hidden, test))
        return reversed(splits)

    def _test_masks(self, rows: EdgeRows, rng: np.random.Generator) -> Iterator[Mask]:
        pairs = _DistinctPairs(rows, self.graph_type)
        owner = rows.source[np.unique(pairs.of_row, return_index=True)[1]]
        links = np.flatnonzero(pairs.is_link & (pairs.source != pairs.target))
        links = links[np.bincount(owner[links])[owner[links]] > self.n_links]
        if not len(links):
            raise ValueError(f"No source has more than n_links={self.n_links} links.")
        for _ in range(self.n_splits):
            shuffled = pd.Series(rng.permutation(links))
            yield pairs.rows(
                shuffled.groupby(owner[shuffled]).head(self.n_links).to_numpy()
            )
