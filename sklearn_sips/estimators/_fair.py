"""The pairs of a test set on which a model can fairly be judged.

scikit-learn's splitters part the copies of a pair, and cut a sorted table so that whole
nodes are missing from training. A search turns an error into NaN, so wherever those
pairs can be rated honestly, they are.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from ..graph import (
    AlignedLinks,
    EdgeList,
    IdColumn,
    PairSet,
    build_graph,
    check_sides,
    pair_keys,
    twin_groups,
)
from ..utils._typing import Mask

# Under this share of the links, the fair ones are too few to stand for the others.
_ENOUGH = 0.1
# From so many rows for each pair, a table lists its pairs several times.
_LISTED_AGAIN = 1.1
# Over this share of the nodes in a slice of a grouped table are unknown.
_MOST = 0.75
# The share of all pairs that a refit is not trained on.
_HIDDEN = 0.2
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

    estimator: BaseEstimator
    kept: Mask
    links: EdgeList | None = None

    @classmethod
    def of(
        cls,
        estimator: BaseEstimator,
        test: AlignedLinks,
        edges: EdgeList,
        is_known: Callable[[int, np.ndarray], Mask],
        *,
        keeps_trained: bool = False,
        may_add_links: bool = True,
        rates_new_nodes: bool = False,
    ) -> "FairTest":
        """`test` has the rows of `edges`. `is_known` marks the ids in a role that the
        model can place without a training link. If no link has two known ends, as in a
        node split, a metric that `rates_new_nodes` takes them all."""
        graph, is_link = test.graph, test.is_ranked
        # Each link once, in another form, may be the other half of a table of copies.
        is_other_half = graph.rows_per_pair == 1 and is_link.sum() == len(graph.triples)
        reconstructs = test.is_training_input or (
            test.has_all_training_links and not is_other_half
        )
        if reconstructs or not is_link.any():
            return cls(estimator, np.ones(len(edges), bool))
        given_away = _are_given_away(test)
        is_new = ~(test.was_trained_on | given_away) | keeps_trained
        knows = _known_ends(test, is_known)
        kept, links = is_new & knows.all(axis=0), None
        grouped = _unknown_shares_if_grouped(test)
        # In a slice of a table that lists its pairs both ways, the few that were not
        # trained on are no fair sample.
        is_slice = bool(grouped) and graph.rows_per_pair <= 2
        trained_on_copies = _too_few(
            is_new, is_link, 0.5 if is_slice else _ENOUGH
        ) and (
            is_other_half
            or bool(given_away.any())
            or graph.rows_per_pair >= _LISTED_AGAIN
        )
        lacks_nodes = max(grouped, default=0) > _MOST and bool(knows[:, is_link].any())
        lacks_nodes &= may_add_links and not trained_on_copies
        if lacks_nodes and _too_few(kept, is_new & is_link):
            usable = is_new & is_link
            if edges.relation is not None:
                usable &= graph.relations.rows(edges.relation) >= 0
            given, is_placed = _first_halves(test, knows, usable)
            if given.any():
                kept, links = is_new & is_placed & ~given, edges[given & usable]
                links = replace(links, sample_weight=None)
        needs_refit = trained_on_copies or (
            lacks_nodes and _too_few(kept, is_new & is_link)
        )
        if needs_refit and not graph.timed:
            estimator, hidden = _refitted(estimator, test, edges)
            test = AlignedLinks.of(estimator._graph(), edges)
            kept, links = hidden & _known_ends(test, is_known).all(axis=0), None
        elif not keeps_trained:
            without_trained(test)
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


def _too_few(kept: Mask, among: Mask, share: float = _ENOUGH) -> bool:
    return bool((kept & among).sum() < share * among.sum())


def _known_ends(
    test: AlignedLinks, is_known: Callable[[int, np.ndarray], Mask]
) -> Mask:
    return np.array(
        [
            (~test.unseen[role] | is_known(role, test.nodes[role].ids))[rows]
            for role, rows in enumerate(test.rows)
        ]
    )


def _are_given_away(test: AlignedLinks) -> Mask:
    """The typed rows whose pair is trained on in an inverse or a symmetric relation."""
    graph = test.graph
    if test.relation is None or graph.bipartite or graph.timed:
        return np.zeros(len(test.is_ranked), bool)
    trained, names = graph.triples, graph.relations.extended(test.relation.uniques)
    source, target = np.hstack([(trained.source, trained.target), test.rows])
    codes = np.r_[trained.relations, names.rows(test.relation)]
    at = np.r_[np.ones(len(trained), bool), test.is_ranked]
    links = source[at], IdColumn(codes[at], names.ids), target[at]
    group = twin_groups(*links, duplicates=False)[codes]
    pair = pd.factorize(pair_keys(source, target, symmetric=True))[0]
    keys = np.where(group < 0, -1, pair * len(names) + group)
    return np.isin(
        keys[len(trained) :], keys[: len(trained)][group[: len(trained)] >= 0]
    )


def _unknown_shares_if_grouped(test: AlignedLinks) -> list[float]:
    """For each end by which the rows are grouped, the share of its nodes without a
    training link. Our node splitters shuffle their rows, to be rated without links."""
    found = []
    for unseen, rows in zip(test.unseen, test.links, strict=True):
        runs = rows[np.diff(rows, prepend=-1) != 0]
        if len(runs) <= min(1.1 * len(np.unique(runs)) + 1, 0.9 * len(rows)):
            found.append(float(unseen[runs].mean()))
    return found


def _refitted(
    estimator: BaseEstimator, test: AlignedLinks, edges: EdgeList
) -> tuple[BaseEstimator, Mask]:
    """A clone that is fitted on most pairs of both sets, and the rows of the others."""
    graph, symmetric = test.graph, not test.graph.bipartite
    trained = graph.links + graph.non_links
    ends = np.hstack([test.rows, (trained.source, trained.target)])
    pair, distinct = pd.factorize(pair_keys(*ends, symmetric=symmetric), sort=True)
    is_gone = (np.random.default_rng(0).random(len(distinct)) < _HIDDEN)[pair]
    gone = PairSet.of(*ends[:, is_gone], symmetric=symmetric)
    hidden = is_gone[: len(edges)]
    rest = graph.without_pairs(gone)
    if not len(rest.links):
        return estimator, np.zeros(len(edges), bool)
    if (added := ~hidden & ~test.was_trained_on).any():
        rest = build_graph(edges[added], graph.graph_type, previous=rest)
    twin = clone(estimator).set_params(graph_type=graph.graph_type)
    return twin.fit(rest.edge_list()), hidden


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
