"""The pairs of a test set on which a model can fairly be judged.

scikit-learn's splitters part the copies of a pair, and cut a sorted table so that whole
nodes are missing from training. A search turns an error into NaN, so wherever those
pairs can be rated honestly, they are.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from ..graph import (
    AlignedLinks,
    EdgeList,
    Graph,
    Mask,
    NodeIndex,
    PairSet,
    check_sides,
    graph_of,
    pair_keys,
)

# Under this share of the links, the fair ones are too few to stand for the others.
_ENOUGH = 0.1
# From so many rows for each pair, a table lists its pairs several times.
_LISTED_AGAIN = 1.1
# A range of ids is missing from training if over this share of them are.
_RUN = 0.75
_ADVICE = (
    "Split with EdgeKFold, EdgeShuffleSplit or LeaveLinksOut, which keep the copies of "
    "a pair together and leave most nodes some links."
)


def without_trained(test: AlignedLinks) -> Mask:
    """The rows that were not trained on, among which must be a link."""
    is_new = ~test.was_trained_on
    if not (is_new & test.is_ranked).any():
        raise ValueError(f"All the links being scored were trained on. {_ADVICE}")
    return is_new


@dataclass(frozen=True)
class FairTest:
    """The `estimator` is judged on the `kept` rows, and is told the `links`."""

    estimator: Any
    kept: Mask
    links: EdgeList | None = None

    @classmethod
    def of(
        cls,
        estimator: Any,
        test: AlignedLinks,
        edges: EdgeList,
        is_known: Callable[[int, Any], Mask],
        *,
        keeps_trained: bool = False,
        may_add_links: bool = True,
        rates_new_nodes: bool = False,
    ) -> "FairTest":
        """`test` has the rows of `edges`. `is_known` marks the ids in a role that the
        model can place without a training link. If no link has two known ends, as in a
        node split, a metric that `rates_new_nodes` takes them all."""
        graph, is_link = test.graph, test.is_ranked
        if not is_link.any() or test.is_training_input:
            return cls(estimator, np.ones(len(edges), bool))
        is_new = ~test.was_trained_on | keeps_trained
        if _too_few(is_new, is_link) and _lists_pairs_again(graph):
            estimator = _refitted_without(estimator, test)
            test = AlignedLinks.of(graph := graph_of(estimator), edges)
        is_new = is_new if keeps_trained else without_trained(test)

        knows = np.array(
            [
                (~test.unseen[role] | is_known(role, test.nodes[role].ids))[rows]
                for role, rows in enumerate(test.rows)
            ]
        )
        kept, links = is_new & knows.all(axis=0), None
        if may_add_links and _too_few(kept, is_new & is_link) and _is_a_cut(test):
            given, is_placed = _first_halves(test, knows, is_new & is_link)
            if given.any():
                kept, links = is_new & is_placed & ~given, edges[given & is_link]
                links = replace(links, sample_weight=None)
        if not (kept & is_link).any():
            check_sides(graph, edges)
            mismatch = graph.sources.type_mismatch(edges.source.uniques)
            if rates_new_nodes and not mismatch:
                return cls(estimator, is_new)
            raise ValueError(
                "Each link being scored was trained on, or has an unknown end, with "
                f"neither links nor features. {mismatch or _ADVICE}"
            )
        return cls(estimator, kept, links)


def _too_few(kept: Mask, among: Mask) -> bool:
    return bool((kept & among).sum() < _ENOUGH * among.sum())


def _lists_pairs_again(graph: Graph) -> bool:
    return graph.rows_per_pair >= _LISTED_AGAIN and graph.events is None


def _is_a_cut(test: AlignedLinks) -> bool:
    """Whether the unknown nodes are a run of ids, as in a slice of a sorted table.

    Those of a node split are scattered, and are meant to be rated without links.
    """
    for nodes, unseen, rows in zip(test.nodes, test.unseen, test.rows, strict=True):
        place = NodeIndex.of(nodes.ids).find(nodes.ids)
        own = place[rows[test.is_ranked]]
        if unseen[(own.min() <= place) & (place <= own.max())].mean() > _RUN:
            return True
    return False


def _refitted_without(estimator: Any, test: AlignedLinks) -> Any:
    """The estimator as it would be, had the split kept each pair's copies together."""
    graph = test.graph
    rest = graph.without_pairs(PairSet.of(*test.rows, symmetric=graph.symmetric))
    if not len(rest.links):
        return estimator
    twin = clone(estimator).set_params(graph_type=graph.graph_type)
    return twin.fit(rest.edge_list())


def _first_halves(test: AlignedLinks, knows: Mask, usable: Mask) -> tuple[Mask, Mask]:
    """The rows of half of each unknown node's links to known ones: the earlier, or else
    some at random. And the rows both of whose ends are known once those are."""
    graph, rng = test.graph, np.random.default_rng(0)
    nodes = np.array(
        [test.rows[0], test.rows[1] + len(test.nodes[0]) * graph.bipartite]
    )
    keys = pair_keys(*test.rows, symmetric=not graph.bipartite)
    order = rng.permutation(np.flatnonzero(usable & (knows[0] != knows[1])))
    if test.time is not None:
        order = order[np.argsort(test.time.values[order], kind="stable")]
    order = order[~pd.Index(keys[order]).duplicated()]
    unknown = pd.Series(np.where(knows[0], nodes[1], nodes[0])[order])
    by_node = unknown.groupby(unknown)
    is_first = (by_node.cumcount() < by_node.transform("size") // 2).to_numpy()
    is_placed = knows | np.isin(nodes, unknown[is_first])
    return np.isin(keys, keys[order[is_first]]), is_placed[0] & is_placed[1]
