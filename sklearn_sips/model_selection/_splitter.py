"""What the cross-validators share."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.model_selection import BaseCrossValidator

from .._validation import as_generator, check_choice, check_count, check_number
from ..graph import (
    GRAPH_TYPES,
    Mask,
    Rows,
    Schema,
    check_labels,
    check_pairs,
    index_nodes,
)

Split = tuple[NDArray[np.intp], NDArray[np.intp]]


@dataclass(frozen=True)
class EdgeRows:
    """An edge list's rows, with the nodes of both sides numbered in one range."""

    source: Rows
    target: Rows
    is_link: Mask

    @classmethod
    def check(cls, X: Any, y: Any, graph_type: str | None) -> "EdgeRows":
        check_choice("graph_type", graph_type, (None, *GRAPH_TYPES))
        # A Pipeline's first steps may still have other columns to drop.
        if isinstance(X, pd.DataFrame) and (schema := Schema.of(X.columns)).by_name:
            X = X.iloc[:, schema.ends]
        edges, bipartite = check_pairs(X), graph_type == "bipartite"
        left, right = index_nodes([edges], bipartite)
        target = right.rows(edges.target) + (len(left) if bipartite else 0)
        return cls(left.rows(edges.source), target, check_labels(y, len(edges)))


class Splitter(BaseCrossValidator):
    n_splits: int
    graph_type: str | None
    random_state: Any

    def _test_masks(self, rows: EdgeRows, rng: np.random.Generator) -> Iterator[Mask]:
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
        rows = EdgeRows.check(X, y, self.graph_type)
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
