"""The training links that the rest of the graph supports least."""

import numpy as np
import pandas as pd
from sklearn.base import clone

from ..graph import Graph
from ..serving import NO_NEW_DATA
from ..utils._typing import Floats, Mask, Rows
from ..utils._validation import check_count
from ..validation import cross_fit
from ._queries import QueryChecks


class SuspiciousLinks(QueryChecks):
    def suspicious_links(self, k: int | None = 100, *, cv: int = 5) -> pd.DataFrame:
        """The `k` training links that the rest of the graph supports least.

        A model scores its own links well. So they are split into folds, and each is
        scored by a clone that is fitted without it. This takes `cv` fits.

        Parameters
        ----------
        k : int or None, default=100
            The number of links; None is all.
        cv : int, default=5
            The folds. With more, each fit sees more of the graph.

        Returns
        -------
        DataFrame
            The columns ``source``, ``target``, ``score`` (the log-odds) and ``rank``,
            from 1 for the least supported. Typed links add ``relation``.
        """
        self = self._merged_snapshot()
        graph, links = self._graph(), self._graph().triples
        check_count("k", len(links) if k is None else k)
        check_count("cv", cv, 2)
        fold = np.random.default_rng(0).permutation(len(links)) % cv
        scores = cross_fit(
            fold,
            lambda known: graph.without(np.flatnonzero(~known)),
            self._scored_by,
        )
        order = np.argsort(scores, kind="stable")[:k]
        pairs = graph.named(links[order])
        table = {"source": pairs.source.values(), "target": pairs.target.values()}
        if pairs.relation is not None:
            table["relation"] = pairs.relation.values()
        rank = np.arange(len(order)) + 1
        return pd.DataFrame(table | {"score": scores[order], "rank": rank})

    def _scored_by(self, rest: Graph, at: Rows) -> Floats:
        """Nothing speaks for or against a link whose relation the `rest` lacks."""
        graph = self._graph()
        twin = clone(self).set_params(graph_type=graph.graph_type)
        model = twin.fit(rest.edge_list())._model
        pairs, scores = graph.named(graph.triples[at]), np.zeros(len(at))
        seen: Mask = np.ones(len(at), bool)
        if pairs.relation is not None:
            seen = model.graph.relations.rows(pairs.relation) >= 0
        scores[seen] = model.log_odds(pairs[seen], NO_NEW_DATA)
        return scores
