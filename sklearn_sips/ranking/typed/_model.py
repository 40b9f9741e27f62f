"""A fitted ranker of typed links."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...graph import EdgeList, positions_by_value
from ...neighborhood import PathRules
from ...serving import Blocks, NewData, Request
from ...utils._typing import Floats, Rows
from .._model import RankingModel
from ._features import Mixture, TypedFeatures, as_table


@dataclass(frozen=True, eq=False, kw_only=True)
class TypedPredictor(RankingModel):
    """The `ranker` orders each query's `n_candidates` best. The others follow, by their
    first score."""

    rules: PathRules
    mixture: Mixture
    n_candidates: int

    def _features(self, new: NewData) -> TypedFeatures:
        """Those of a graph that has the nodes whose features are `new` too."""
        graph, embedding = self.graph, self.embedding
        left, right = (
            nodes if table is None else nodes.extended(table.index.ids)
            for nodes, table in zip(graph.nodes, new.features, strict=True)
        )
        if (len(left), len(right)) != graph.shape:
            graph = replace(
                graph, sources=left, targets=right if graph.bipartite else left
            )
            embedding = embedding and embedding.updated(graph, None, new)
        return TypedFeatures(graph, self.rules, self.mixture, embedding)

    def score(self, request: Request, node: Rows, candidate: Rows) -> Floats:
        h = np.empty(len(node))
        for chunk, matrix in self.score_blocks(request):
            at = (node >= chunk.start) & (node < chunk.stop)
            h[at] = matrix[node[at] - chunk.start, candidate[at]]
        return h

    def score_blocks(self, request: Request) -> Blocks:
        features, share = self._features(request.new), self.mixture.share
        others = features.graph.nodes[1 - request.role]
        columns = others.find(request.candidates.ids)
        for chunk in replace(request, candidates=others).chunks():
            part = replace(request, nodes=request.nodes[chunk])
            queries = list(features.queries(part, self.n_candidates))
            table = as_table([query.table for query in queries])
            h = table["first_score"].to_numpy(np.float64)
            if self.ranker.classifier is not None and len(table):
                rate = self.mixture.sampling_rate(table["first_rank"].to_numpy())
                h = share * h + (1 - share) * (self.ranker(table) + np.log(rate))
            matrix = np.empty((len(queries), len(columns)))
            for row, query in zip(matrix, queries, strict=True):
                scores = query.first.astype(np.float64)
                (own, h) = np.split(h, [len(query.chosen)])
                if len(own):
                    scores += min(0, own.min() - scores[query.chosen].min() - 1e-3)
                    scores[query.chosen] = own
                row[:] = scores[columns]
            yield chunk, matrix

    def pair_features(self, pairs: EdgeList, new: NewData) -> pd.DataFrame:
        features = self._features(new)

        def describe(request: Request, node: Rows, candidate: Rows) -> np.ndarray:
            other = features.graph.targets.find(request.candidates.ids)[candidate]
            other[other < 0] = features.graph.shape[1]
            lists = [at for _, at in positions_by_value(node)]
            queries = features.queries(
                request, self.n_candidates, [other[at] for at in lists]
            )
            return np.vstack([query.table for query in queries])[
                np.concatenate(lists).argsort()
            ]

        return as_table([self.for_pairs(describe, pairs, new)])

    def confidences(self, relation: int) -> dict[tuple[int, ...], float]:
        """That of each path for which the relation has a rule."""
        paths, weights = self.rules.of_step(2 * relation)
        keys = (tuple(step for step in path if step >= 0) for path in paths.tolist())
        return dict(zip(keys, weights[:, 0].tolist(), strict=True))
