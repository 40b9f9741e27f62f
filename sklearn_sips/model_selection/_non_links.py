"""Turning links into labelled pairs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..graph import (
    GRAPH_TYPES,
    EdgeList,
    NodeIndex,
    NonLinkSampler,
    PairSet,
    adjacency_matrix,
    as_frame,
    check_edge_list,
    check_pairs,
    frame_columns,
    has_ratings,
    index_nodes,
    positions_by_value,
    split_keys,
)
from ..utils._typing import Rows, Rule, Seed, Table
from ..utils._validation import as_generator, check_choice, check_number


def with_non_links(
    X: Table,
    *,
    ratio: float = 1.0,
    strategy: str = "uniform",
    graph_type: str | None = None,
    exclude: Rule | None = None,
    random_state: Seed = None,
) -> tuple[Any, NDArray[np.int64]]:
    """Add sampled non-links to a list of links, and label both.

    The non-links are distinct, and none is a link or a self-loop.

    Parameters
    ----------
    X : array-like of shape (n_links, 2) or (n_links, 3)
        The links. A weight or a time is dropped, since it would give the label away.
        A typed link keeps its ``relation``, in which its non-links are drawn.
    ratio : float, default=1.0
        The number of non-links for each row of `X`.
    strategy : {"uniform", "degree", "hard"}, default="uniform"
        "uniform" draws all nodes equally often, and "degree" in proportion to
        its number of links. "hard" draws pairs that share a neighbour or, in a
        bipartite graph, are three links apart.
    graph_type : {"undirected", "directed", "bipartite"}, default=None
        Each end is drawn from its own column, unless "undirected" says that it may
        be any node. "directed" allows the reverse of a link, and "bipartite" keeps
        the columns' ids apart. None is safe for any graph, and heeds what the names of
        the columns, or their file, imply.
    exclude : array-like of shape (n_other_links, 2), default=None
        More links of the same graph, such as the training links when `X` is a test
        set. They are never drawn, and they count for nodes, degrees and neighbours.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the draw.

    Returns
    -------
    X : DataFrame or ndarray of shape (n_pairs, 2)
        The rows of `X`, then the non-links; a DataFrame if `X` is one.
    y : ndarray of shape (n_pairs,)
        1 for the links and 0 for the non-links.

    Examples
    --------
    >>> from sklearn_sips.model_selection import with_non_links
    >>> X, y = with_non_links([(0, 1), (1, 2)], ratio=0.5, random_state=0)
    >>> X.tolist(), y.tolist()
    ([[0, 1], [1, 2], [0, 2]], [1, 1, 0])
    """
    check_number("ratio", ratio, "[0, inf)")
    check_choice("strategy", strategy, ("uniform", "degree", "hard"))
    check_choice("graph_type", graph_type, (None, "auto", *GRAPH_TYPES))
    lists = [check_pairs(X)] + ([] if exclude is None else [check_pairs(exclude)])
    graph_type = lists[0].implied_type if graph_type in (None, "auto") else graph_type
    bipartite = graph_type == "bipartite"
    left, right = index_nodes(lists, bipartite)
    if lists[0].relation is not None:
        rng = as_generator(random_state)
        table, y = _typed(X, lists, (left, right), ratio, strategy, bipartite, rng)
        return table, _with_dislikes(X, y)
    source = np.concatenate([left.rows(edges.source) for edges in lists])
    target = np.concatenate([right.rows(edges.target) for edges in lists])

    taken = PairSet.of(source, target, symmetric=graph_type in (None, "undirected"))
    sampler = NonLinkSampler(taken, bipartite, as_generator(random_state))
    n_links = len(lists[0])
    n_wanted = round(ratio * n_links)
    links = split_keys(
        PairSet.of(source, target, symmetric=graph_type == "undirected").keys
    )
    if strategy == "hard":
        drawn = _hard(sampler, n_wanted, links, (len(left), len(right)), graph_type)
    else:
        pools = (
            [np.concatenate(links)] * 2 if graph_type == "undirected" else list(links)
        )
        if strategy == "uniform":
            pools = [np.flatnonzero(np.bincount(pool)) for pool in pools]
        drawn = sampler.independent(n_wanted, *pools)
    if len(drawn[0]) < n_wanted:
        hint = "" if graph_type else " Or set graph_type, which may allow more pairs."
        raise ValueError(
            f"{n_wanted} non-links were asked for, but only {len(drawn[0])} could be "
            f"found with strategy={strategy!r}. Lower ratio.{hint}"
        )

    columns = (
        left.ids[np.r_[source[:n_links], drawn[0]]],
        right.ids[np.r_[target[:n_links], drawn[1]]],
    )
    y = _with_dislikes(X, (np.arange(n_links + n_wanted) < n_links).astype(np.int64))
    if isinstance(X, pd.DataFrame):
        return _like(X, columns), y
    return np.column_stack(columns), y


def _with_dislikes(X: Table, y: NDArray[np.int64]) -> NDArray[np.int64]:
    """The result has no ratings, so `y` must say which of X's rows are no links."""
    if has_ratings(X):
        y[: len(X)] = check_edge_list(X).is_link
    return y


def _typed(
    X: Table,
    lists: list[EdgeList],
    nodes: tuple[NodeIndex, NodeIndex],
    ratio: float,
    strategy: str,
    bipartite: bool,
    rng: np.random.Generator,
) -> tuple[Any, NDArray[np.int64]]:
    """Each end is one that the relation has or, where those run out, any node."""
    columns = [edges.relation for edges in lists if edges.relation is not None]
    if strategy == "hard" or len(columns) < len(lists):
        raise ValueError(
            "With typed links, strategy must be 'uniform' or 'degree', and exclude "
            "needs a relation column too."
        )
    relations, n_links = NodeIndex.of(*(c.uniques for c in columns)), len(lists[0])
    relation = np.concatenate([relations.rows(column) for column in columns])
    source = np.concatenate([nodes[0].rows(edges.source) for edges in lists])
    target = np.concatenate([nodes[1].rows(edges.target) for edges in lists])
    counts = np.bincount(relation[:n_links], minlength=len(relations))
    wanted = np.diff(np.round(ratio * counts.cumsum()).astype(int), prepend=0)
    rows = [(source[:n_links], target[:n_links], relation[:n_links])]
    for kind, at in positions_by_value(relation):
        taken, n = PairSet.of(source[at], target[at], symmetric=False), wanted[kind]
        own = split_keys(taken.keys)
        for pools in (
            own if strategy == "degree" else map(np.unique, own),
            (np.arange(len(side)) for side in nodes),
        ):
            drawn = NonLinkSampler(taken, bipartite, rng).independent(n, *pools)
            taken, n = taken.union(*drawn), n - len(drawn[0])
            rows.append((*drawn, np.full(len(drawn[0]), kind)))
        if n:
            raise ValueError(
                f"The relation {relations.ids[kind]!r} has too few non-links. "
                "Lower ratio."
            )
    found = zip(
        (*nodes, relations), map(np.concatenate, zip(*rows, strict=True)), strict=True
    )
    table = _like(as_frame(X), [index.ids[at] for index, at in found])
    return table, (table.index < n_links).astype(np.int64)


def _like(X: pd.DataFrame, columns: Sequence[np.ndarray]) -> pd.DataFrame:
    """The ends, and any relation, under the names that they have in `X`."""
    source, target, _, _, relation, _ = frame_columns(X)
    names = [c.name for c in (source, target, relation) if c is not None]
    table = pd.DataFrame(dict(enumerate(columns))).set_axis(names, axis=1)
    table.attrs = X.attrs
    return table


def _hard(
    sampler: NonLinkSampler,
    n: int,
    links: tuple[Rows, Rows],
    shape: tuple[int, int],
    graph_type: str | None,
) -> tuple[Rows, Rows]:
    """Walk from a link's source, over its target, on to a neighbour of that."""
    adjacency = adjacency_matrix(*links, shape, symmetric=graph_type != "bipartite")
    if graph_type == "bipartite":
        return sampler.nearby(n, links, [adjacency.T.tocsr(), adjacency])
    if graph_type == "undirected":
        return sampler.nearby(n, adjacency.nonzero(), [adjacency])
    # The shared neighbour may be linked either way, but each end keeps to its column.
    is_source, is_target = (np.bincount(end, minlength=shape[0]) > 0 for end in links)
    first = (adjacency * is_source[:, None]).tocsr()
    last = (adjacency * is_target).tocsr()
    last.eliminate_zeros()
    return sampler.nearby(n, first.nonzero(), [last])
