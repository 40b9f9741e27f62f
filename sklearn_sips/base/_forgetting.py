"""Erasing nodes and links from a fitted estimator."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ..exceptions import UnknownNodeWarning
from ..features import FeatureTable
from ..graph import (
    Graph,
    Mask,
    PairSet,
    Removal,
    Rows,
    check_ids,
    check_pairs,
    show_ids,
)
from ..persistence import shallow_copy
from ._queries import QueryChecks, check_role


class Forgetting(QueryChecks):
    def forget(
        self, nodes: Any = None, links: Any = None, role: str | None = None
    ) -> Self:
        """Remove nodes and links from the model, for good.

        A node's id, links, features and vector leave every answer, and any file that
        the model is saved to afterwards. What other nodes have learnt from them stays
        until a refit: see :ref:`forgetting`.

        Parameters
        ----------
        nodes : array-like of shape (n_nodes,), default=None
            Node ids. Those that the model lacks are treated as `handle_unknown` says.
        links : array-like of shape (n_links, 2), default=None
            Pairs, each with all its events. A known non-link goes too. Typed links
            need their ``relation``, and only that one goes.
        role : {"source", "target"}, default=None
            The side of a bipartite graph that `nodes` are on. It is needed if both
            sides have one of the ids.

        Returns
        -------
        self
            The estimator, changed in place.
        """
        graph = self._graph()
        if nodes is None and links is None:
            raise ValueError("Name what to forget: nodes, links or both.")
        gone = self._marked(graph, [] if nodes is None else nodes, role)
        pairs = PairSet(np.empty(0, np.int64), graph.symmetric)
        if links is not None and len(links):
            edges = graph.oriented(check_pairs(links))
            ends = graph.sources.rows(edges.source), graph.targets.rows(edges.target)
            if graph.typed is not None:
                return self._without(
                    Removal.of_rows(graph, gone, self._rows(edges, ends))
                )
            known = graph.link_set.union(graph.non_links.source, graph.non_links.target)
            found = known.contains(*ends)
            self._report_missing("the links in rows", np.flatnonzero(~found))
            pairs = PairSet.of(
                ends[0][found], ends[1][found], symmetric=graph.symmetric
            )
        return self._without(Removal.of(graph, gone, pairs))

    def _without(self, removal: Removal) -> Self:
        self.__dict__ = after_removal(self, removal).__dict__
        return self

    def _rows(self, edges: Any, ends: tuple[Rows, Rows]) -> Mask:
        """Which of the typed graph's rows are among `edges`."""
        typed = self._model.graph.typed
        own, given = map(
            pd.MultiIndex.from_arrays,
            (
                (typed.pairs.source, typed.pairs.target, typed.relation),
                (*ends, typed.codes(edges.relation)),
            ),
        )
        self._report_missing("the links in rows", np.flatnonzero(~given.isin(own)))
        return own.isin(given)

    def _marked(self, graph: Graph, nodes: Any, role: str | None) -> tuple[Mask, Mask]:
        ids = check_ids(nodes, "nodes").uniques
        rows = np.array([side.find(ids) for side in graph.nodes])
        for side in graph.nodes:
            side.check_types(ids[(rows < 0).all(axis=0)], "nodes")
        if role is not None:
            other = 1 - check_role(role)
            rows[other] = -1 if graph.bipartite else rows[other]
        if graph.bipartite and (is_both := (rows >= 0).all(axis=0)).any():
            raise ValueError(
                f"Both sides have the ids {show_ids(ids[is_both])}. Pass role='source' "
                "or role='target'."
            )
        self._report_missing("the nodes", ids[(rows < 0).all(axis=0)], graph)
        left, right = (
            np.isin(np.arange(n), r) for n, r in zip(graph.shape, rows, strict=True)
        )
        return left, right

    def _report_missing(
        self, what: str, missing: Any, graph: Graph | None = None
    ) -> None:
        hint = graph.sources.type_mismatch(missing) if graph else ""
        if not len(missing) or (self.handle_unknown == "ignore" and not hint):
            return
        message = f"The model does not have {what} {show_ids(missing)}. {hint}".strip()
        if self.handle_unknown == "error":
            raise ValueError(message)
        warnings.warn(message, UnknownNodeWarning, stacklevel=4 if graph else 3)


def after_removal(estimator: Any, removal: Removal) -> Any:
    """A copy of a fitted estimator, with neither the model's nor its parameters' trace
    of what is removed."""
    twin, old = shallow_copy(estimator), estimator._model.graph
    maps = list(estimator._model.feature_maps)
    for side, name in enumerate(("node_features", "target_features")):
        if table := FeatureTable.check(getattr(estimator, name, None), name):
            smaller = table.without(np.delete(old.nodes[side].ids, removal.kept[side]))
            setattr(twin, name, smaller.as_parameter())
            if maps[side] is not None:
                maps[side] = maps[side].restricted_to(smaller)
    # A LinkPredictor's unfitted embedding may have been given them too.
    for name in ("node_features", "target_features", "node_kinds"):
        if getattr(inner := getattr(twin, "embedding", None), name, None) is not None:
            twin.embedding = shallow_copy(inner, **{name: None})
    if (kinds := getattr(twin, "node_kinds", None)) is not None:
        kinds = pd.Series(kinds)
        before, after = (
            kinds.index.isin(g.sources.ids) | kinds.index.isin(g.targets.ids)
            for g in (old, removal.graph)
        )
        kinds = kinds[after | ~before]
        # A categorical index would keep the ids that it no longer uses.
        twin.node_kinds = kinds.set_axis(kinds.index.to_numpy())
    feature_maps = maps[0], maps[old.bipartite]
    twin._publish(estimator._model.without(replace(removal, feature_maps=feature_maps)))
    return twin
