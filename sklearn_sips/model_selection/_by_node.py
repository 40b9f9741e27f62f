"""Cross-validators that hold out whole nodes."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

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


def _nodes(rows: EdgeRows, role: str) -> Rows:
    """The nodes that can be held out: those with a link in `role`."""
    check_choice("role", role, ("both", "source", "target"))
    ends = {"source": [rows.source], "target": [rows.target]}.get(
        role, [rows.source, rows.target]
    )
    return np.flatnonzero(
        np.bincount(np.concatenate([end[rows.is_link] for end in ends]))
    )


def _touching(rows: EdgeRows, nodes: Rows) -> Mask:
    hidden = np.zeros(max(rows.source.max(), rows.target.max()) + 1, dtype=bool)
    hidden[nodes] = True
    return hidden[rows.source] | hidden[rows.target]


@public("sklearn_sips.model_selection")
@splitter_doc
@dataclass(eq=False, repr=False)
class NodeKFold(Splitter):
    """Shuffled K-fold over nodes: no training row touches a test node.

    Every row that does is tested, so a link between two folds is tested in both.
    Only a model with node features can do well here.

    Read more in the :ref:`User Guide <evaluating>`.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds; at least 2.
    {role_and_graph_type}
    {columns}
    {random_state}

    See Also
    --------
    NodeShuffleSplit : Holds out any share.

    Examples
    --------
    >>> from sklearn_sips.model_selection import NodeKFold
    >>> edges = [("ann", "tea"), ("ann", "jam"), ("bob", "tea")]
    >>> splits = NodeKFold(2, role="source").split(edges)
    >>> sorted(sorted(test.tolist()) for _, test in splits)
    [[0, 1], [2]]
    """

    n_splits: int = 5
    _: KW_ONLY
    role: str = "both"
    graph_type: str | None = None
    columns: Sequence[str | int] | None = None
    random_state: Seed = 0
    _hides_nodes = True

    def __post_init__(self) -> None:
        check_count("n_splits", self.n_splits, 2)

    def _test_masks(self, rows: EdgeRows, rng: np.random.Generator) -> Iterator[Mask]:
        nodes = rng.permutation(_nodes(rows, self.role))
        check_enough(self.n_splits, len(nodes), "linked nodes")
        for fold in range(self.n_splits):
            yield _touching(rows, nodes[fold :: self.n_splits])


@public("sklearn_sips.model_selection")
@splitter_doc
@dataclass(eq=False, repr=False)
class NodeShuffleSplit(Splitter):
    """Random splits of the nodes: the rows that touch a test node are the test set.

    This is the unseen-node protocol of the SIPS paper. Only a model with node
    features can do well here.

    Read more in the :ref:`User Guide <evaluating>`.

    Parameters
    ----------
    n_splits : int, default=5
        The number of splits.
    test_size : float or int, default=0.1
        The share, or the number, of linked nodes to hide.
    {role_and_graph_type}
    {columns}
    {random_state}

    See Also
    --------
    NodeKFold : Tests every node once.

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
    columns: Sequence[str | int] | None = None
    random_state: Seed = 0
    _hides_nodes = True

    def __post_init__(self) -> None:
        check_count("n_splits", self.n_splits)
        check_test_size(self.test_size)

    def _test_masks(self, rows: EdgeRows, rng: np.random.Generator) -> Iterator[Mask]:
        nodes = _nodes(rows, self.role)
        n_test = count_to_test(self.test_size, len(nodes), "linked nodes")
        for _ in range(self.n_splits):
            yield _touching(rows, rng.choice(nodes, n_test, replace=False))
