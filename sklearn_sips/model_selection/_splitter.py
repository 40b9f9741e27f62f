"""What the cross-validators share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import _safe_indexing

from ..graph import (
    GRAPH_TYPES,
    IdColumn,
    Schema,
    Times,
    as_frame,
    check_ids,
    check_labels,
    check_pairs,
    index_nodes,
    own_columns,
    pair_keys,
    show_ids,
    twin_groups,
)
from ..utils._doc import documented
from ..utils._typing import Mask, Rows, Seed, Table
from ..utils._validation import (
    as_generator,
    bad_parameter,
    check_choice,
    check_count,
    check_number,
)

Split = tuple[NDArray[np.intp], NDArray[np.intp]]


@dataclass(frozen=True)
class EdgeRows:
    """An edge list's rows, with the nodes of both sides numbered in one range."""

    source: Rows
    target: Rows
    is_link: Mask
    #: The splitter's, or else the one that the table implies, if any.
    graph_type: str | None
    time: pd.Series | None = None
    relation: IdColumn | None = None

    @classmethod
    def check(
        cls,
        X: Table,
        y: ArrayLike | None,
        graph_type: str | None,
        columns: Sequence[str | int] | None,
    ) -> "EdgeRows":
        check_choice("graph_type", graph_type, (None, "auto", *GRAPH_TYPES))
        X = as_frame(X)
        ends = _ends(X, columns)
        edges = check_pairs(ends)
        graph_type = edges.implied_type if graph_type in (None, "auto") else graph_type
        left, right = index_nodes([edges], bipartite := graph_type == "bipartite")
        target = right.rows(edges.target) + (len(left) if bipartite else 0)
        time = relation = None
        if isinstance(X, pd.DataFrame):
            schema = Schema.of(X.columns)
            time = X.iloc[:, schema.time[0]] if schema.time else None
            for at in schema.relation if columns is None else ():
                relation = check_ids(X.iloc[:, at], "The relation column")
        is_wide = columns is not None or getattr(ends, "shape", 0) != getattr(
            X, "shape", 0
        )
        if y is not None and (is_wide or not pd.Series(np.ravel(y)).isin([0, 1]).all()):
            # It is about something else, and every row is a link.
            y = np.ones(len(edges))
        is_link = check_labels(y, len(edges))
        return cls(left.rows(edges.source), target, is_link, graph_type, time, relation)

    def times(self, needed_by: str) -> Times:
        if self.time is None:
            raise ValueError(
                f"{needed_by} needs a DataFrame with a column named 'time'."
            )
        return Times.check(self.time)

    def keys(
        self, graph_type: str | None, *, duplicates: bool = True
    ) -> NDArray[np.int64]:
        """A number for each row that its copies share.

        Unless the graph is directed or bipartite, all links between two nodes are
        copies. Otherwise, those of relations that are each other's reverse are, and,
        if asked for, those of `duplicates`.
        """
        ordered = pair_keys(self.source, self.target, symmetric=False)
        either_way = pair_keys(self.source, self.target, symmetric=True)
        if self.relation is None or graph_type not in ("directed", "bipartite"):
            return ordered if graph_type == "directed" else either_way
        at, codes = self.is_link, self.relation.codes
        links = (
            self.source[at],
            replace(self.relation, codes=codes[at]),
            self.target[at],
        )
        group, n = twin_groups(*links, duplicates=duplicates)[codes], codes.max() + 1
        pair = pd.factorize(np.where(group < 0, ordered, either_way))[0]
        return 2 * n * pair + np.where(group < 0, codes, n + group)


def _ends(X: Table, columns: Sequence[str | int] | None) -> Any:
    """The two columns of ids. A Pipeline's steps may have a use for any others."""
    if columns is not None:
        try:
            source, target = [] if isinstance(columns, str) else columns
            return _safe_indexing(X, [source, target], axis=1)
        except (IndexError, KeyError, TypeError, ValueError):
            raise bad_parameter(
                "columns", "two column names or positions of X", columns
            ) from None
    X = own_columns(X, typed=True)
    if isinstance(X, pd.DataFrame) and Schema.of(X.columns).others:
        raise ValueError(
            f"X has the columns {show_ids(X.columns)}, and none are named source and "
            "target. Give the splitter the two that hold the ids, as columns=[...]."
        )
    return X


#: The documentation that the splitters share.
splitter_doc = documented(
    pair_graph_type="""\
graph_type : {"undirected", "directed", "bipartite"}, default=None
    None, which is safe for any graph, keeps (u, v) with (v, u). "directed" lets
    them part, and "bipartite", which columns such as user and item imply, keeps the
    columns' ids apart. Either, if given, also lets links of different relations
    part, unless one relation is the other's reverse or duplicate.""",
    role_and_graph_type="""\
role : {"both", "source", "target"}, default="both"
    The column that the test nodes are taken from.
graph_type : {"undirected", "directed", "bipartite"}, default=None
    "bipartite", which columns such as user and item imply, keeps the columns' ids
    apart. Otherwise an id is hidden in both columns, which is safe for any graph.""",
    columns="""\
columns : list of two str or int, default=None
    The source and target columns of a wider `X`. By default they are found by name, or
    are the only two. If they are given, a ``relation`` column is not read.""",
    random_state="""\
random_state : int, RandomState, Generator or None, default=0
    Seeds the splits. By default, every call gives the same ones.""",
)


class Splitter(BaseCrossValidator):
    columns: Sequence[str | int] | None = None
    n_splits: int
    graph_type: str | None
    random_state: Seed
    #: Test rows grouped by node would be rated as a slice of a sorted table is.
    _hides_nodes: ClassVar[bool] = False

    def _test_masks(self, rows: EdgeRows, rng: np.random.Generator) -> Iterator[Mask]:
        raise NotImplementedError

    def _masks(self, rows: EdgeRows) -> Iterator[tuple[Mask, Mask]]:
        """The training and the test rows of each split."""
        for test in self._test_masks(rows, as_generator(self.random_state)):
            yield ~test, test

    def split(
        self, X: Table, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Iterator[Split]:
        """Generate the positions of the training rows and of the test rows.

        Parameters
        ----------
        X : array-like of shape (n_pairs, 2) or (n_pairs, 3)
            The edge list. It may have other columns too; see `columns`.
        y : array-like of shape (n_pairs,), default=None
            1 for a link and 0 for a non-link. It is ignored if it has any other values,
            if `X` has other columns, or if `columns` is given.
        groups : None
            Ignored.

        Yields
        ------
        train, test : ndarray
            The rows of one split. The training rows are in random order.
        """
        rows = EdgeRows.check(X, y, self.graph_type, self.columns)
        # learning_curve trains on the first rows, so these must be a fair sample.
        shuffle = np.random.default_rng(0).permutation
        for train, test in self._masks(rows):
            if not rows.is_link[train].any():
                raise ValueError(
                    "A split leaves no link to train on: all of them touch its test "
                    "nodes or pairs. Hold out less, or split by edges."
                )
            tested = np.flatnonzero(test)
            yield (
                shuffle(np.flatnonzero(train)),
                shuffle(tested) if self._hides_nodes else tested,
            )

    def get_n_splits(
        self,
        X: Table | None = None,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> int:
        """The number of splits; the arguments are ignored."""
        return self.n_splits


def check_enough(n_splits: int, n_available: int, what: str) -> None:
    if n_splits > n_available:
        raise ValueError(f"n_splits={n_splits} is more than the {n_available} {what}.")


def check_test_size(test_size: float) -> None:
    if isinstance(test_size, Integral):
        check_count("test_size", test_size)
    else:
        check_number("test_size", test_size, "(0, 1)")


def count_to_test(test_size: float, n_available: int, what: str) -> int:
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
