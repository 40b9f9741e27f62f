"""Erasing nodes and links from a fitted estimator."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ..exceptions import UnknownNodeWarning
from ..features import feature_tables
from ..graph import (
    EdgeList,
    Graph,
    LinkTable,
    NodeIndex,
    Removal,
    check_ids,
    check_pairs,
    check_sides,
    show_ids,
)
from ..serving import check_id_type
from ..utils._records import shallow_copy
from ..utils._typing import Ids, Mask, Table
from ._changes import one_at_a_time
from ._queries import QueryChecks, check_role


class Forgetting(QueryChecks):
    @one_at_a_time
    def forget(
        self,
        nodes: Ids | None = None,
        links: Table | None = None,
        role: str | None = None,
    ) -> Self:
        """Remove nodes and links from the model, for good.

        A node's id, links, features and vector leave every answer, and any file that
        the model is saved to afterwards. A forgotten link is not suggested until it is
        added again. What other nodes have learnt stays until a refit: see
        :ref:`forgetting`.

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
            The estimator, changed in place. Its ``forgotten_`` counts the "nodes" and
            the "links" that this call erased.
        """
        merged = self._merged_snapshot()
        graph = merged._graph()
        if nodes is None and links is None:
            raise ValueError("Name what to forget: nodes, links or both.")
        gone = self._marked(graph, [] if nodes is None else nodes, role)
        pairs = graph.rows[:0]
        if links is not None and len(links):
            pairs = self._pairs(graph, graph.oriented(check_pairs(links)))
        twin = merged._after(removal := Removal.of(graph, gone, pairs))
        if nodes is not None and getattr(twin, "node_kinds", None) is not None:
            # An id may have a kind without ever having had a link.
            kinds, left = twin.node_kinds, [*twin.nodes_, *twin.target_nodes_]
            asked = check_ids(nodes, "nodes").uniques
            twin.node_kinds = kinds[kinds.index.isin(left) | ~kinds.index.isin(asked)]
        twin.forgotten_ = {
            "nodes": int(sum(side.sum() for side in gone[: 1 + graph.bipartite])),
            "links": len(graph.triples) - len(removal.graph.triples),
        }
        self.__dict__ = twin.__dict__
        return self

    def _pairs(self, graph: Graph, edges: EdgeList) -> LinkTable:
        """Those that the model has."""
        pairs = graph.numbered(edges)
        swapped = graph.numbered(
            replace(edges, source=edges.target, target=edges.source)
        )
        check_sides(graph, edges)
        found, gone = graph.has(pairs), graph.forgotten
        is_done = gone and replace(pairs, relation=None).isin(gone.links, False).any()
        if not (found.any() or is_done) and graph.has(swapped).any():
            raise ValueError(
                "The model has none of these links, but has some of them the other way "
                "round. Swap the two columns."
            )
        check_id_type(graph.sources, NodeIndex(edges.source.uniques), "links")
        self._report_missing("the links in rows", np.flatnonzero(~found))
        return pairs[found]

    def _marked(self, graph: Graph, nodes: Ids, role: str | None) -> tuple[Mask, Mask]:
        ids = check_ids(nodes, "nodes").uniques
        rows = np.array([side.find(ids) for side in graph.nodes])
        for side in graph.nodes:
            side.check_types(ids[(rows < 0).all(axis=0)], "nodes")
        if all(mismatches := [side.type_mismatch(ids) for side in graph.nodes]):
            raise ValueError(f"nodes has only unknown ids. {mismatches[0]}")
        if role is not None:
            other = 1 - check_role(role)
            rows[other] = -1 if graph.bipartite else rows[other]
        if graph.bipartite and (is_both := (rows >= 0).all(axis=0)).any():
            raise ValueError(
                f"Both sides have the ids {show_ids(ids[is_both])}. Pass role='source' "
                "or role='target'."
            )
        self._report_missing("the nodes", ids[(rows < 0).all(axis=0)])
        left, right = (
            np.isin(np.arange(n), r) for n, r in zip(graph.shape, rows, strict=True)
        )
        return left, right

    def _report_missing(self, what: str, missing: np.ndarray) -> None:
        if not len(missing) or self.handle_unknown == "ignore":
            return
        message = f"The model does not have {what} {show_ids(missing)}."
        if self.handle_unknown == "error":
            raise ValueError(message)
        warnings.warn(message, UnknownNodeWarning, stacklevel=5)

    def _after(self, removal: Removal) -> Any:
        """A copy whose model and parameters have no trace of what is removed."""
        twin: Any = shallow_copy(self)
        old, left = self._graph(), list(feature_tables(twin, self._graph()))
        for side, name in enumerate(
            ("node_features", "target_features")[: 1 + old.bipartite]
        ):
            if (table := left[side]) is not None:
                left[side] = table = table.without(
                    np.delete(old.nodes[side].ids, removal.kept[side])
                )
                setattr(twin, name, table.as_parameter())
        # A LinkPredictor's unfitted embedding may have been given them too.
        for name in ("node_features", "target_features", "node_kinds"):
            if (
                getattr(inner := getattr(twin, "embedding", None), name, None)
                is not None
            ):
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
        twin._publish(self._model.without(removal, (left[0], left[old.bipartite])))
        return twin
