"""The estimator that counts instead of learning."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from scipy import sparse

from .._doc import documented
from .._memory import chunks
from .._storage import public
from .._validation import check_choice
from ..base import (
    GRAPH_ATTRIBUTES,
    Calibration,
    LinkEstimator,
    Request,
    Validation,
    untrained,
)
from ..features import (
    NOTHING_NEW,
    FeatureMaps,
    GraphParameters,
    NewNodes,
    check_graph_parameters,
)
from ..graph import (
    EdgeList,
    Graph,
    IdColumn,
    Rows,
    check_edge_list,
    dump_graph,
    load_graph,
)
from ._heuristics import HEURISTICS
from .pair_features import FeatureSet, WholeGraph

# The scores held at once: 8 MB, which keeps PageRank's steps near the cache.
_CELLS = 2**20


@dataclass(frozen=True, eq=False)
class FittedBaseline:
    graph: Graph
    strategy: str
    feature_maps: FeatureMaps = (None, None)

    @cached_property
    def whole(self) -> WholeGraph:
        return WholeGraph(self.graph, FeatureSet())

    @cached_property
    def _calibration(self) -> tuple[float, Calibration]:
        """A typical score, and the log-odds of log(1 + h / that), on hidden links."""
        rng, graph = np.random.default_rng(0), self.graph
        pairs = Validation.hold_out(
            graph, 0.1, rng, for_good=False, allowed=untrained(graph, None)
        )
        pairs = pairs or Validation.on_training_links(graph, rng)
        h = replace(self, graph=pairs.rest).h(
            graph.pairs(pairs.source, pairs.target), NOTHING_NEW
        )
        unit = float(np.quantile(h[h > 0], 0.1)) if h.any() else 1.0
        return unit, Calibration.fit(np.log1p(h / unit), pairs.is_link)

    def _blocks(
        self, role: int, ids: NDArray[Any], others: NDArray[Any], new: NewNodes
    ) -> Iterator[tuple[slice, NDArray[np.float64]]]:
        """The scores of `ids` with `others`, a few rows at a time."""
        whole = self.whole
        rows, columns = (
            whole.numbers(self.graph.nodes[r].find(i), r)
            for r, i in ((role, ids), (1 - role, others))
        )
        for chunk in chunks(len(ids), max(1, _CELLS // whole.size)):
            scores = HEURISTICS[self.strategy](whole, rows[chunk], role)
            scores = (
                scores.toarray() if isinstance(scores, sparse.csr_array) else scores
            )
            # Rounded, so that the order of a sum breaks no tie.
            yield chunk, scores[:, columns].astype(np.float32).astype(np.float64)

    def h(self, pairs: EdgeList, new: NewNodes) -> NDArray[np.float64]:
        order = np.argsort(pairs.source.codes)
        i, j, h = (
            pairs.source.codes[order],
            pairs.target.codes[order],
            np.empty(len(pairs)),
        )
        for chunk, scores in self._blocks(
            0, pairs.source.uniques, pairs.target.uniques, new
        ):
            at = slice(*i.searchsorted([chunk.start, chunk.stop]))
            h[order[at]] = scores[i[at] - chunk.start, j[at]]
        return h

    def log_odds(self, pairs: EdgeList, new: NewNodes) -> NDArray[np.float64]:
        unit, calibration = self._calibration
        return calibration.log_odds(
            np.log1p(self.h(pairs, new) / unit), self.graph.link_share
        )

    def pairwise(
        self, sources: IdColumn, targets: IdColumn, new: NewNodes
    ) -> NDArray[np.float64]:
        return np.vstack(
            [
                scores
                for _, scores in self._blocks(
                    0, sources.values(), targets.values(), new
                )
            ]
        )

    def top(
        self, request: Request, k: int
    ) -> tuple[tuple[Rows, Rows], NDArray[np.float64]]:
        excluded, found = request.excluded(self.graph), []
        for chunk, scores in self._blocks(
            request.role, request.nodes, request.candidates.ids, request.new
        ):
            scores[excluded[chunk].nonzero()] = -np.inf
            best = torch.from_numpy(scores).topk(min(k, scores.shape[1]))
            node, place = np.nonzero(np.isfinite(best.values.numpy()))
            candidate = best.indices.numpy()[node, place]
            found.append((node + chunk.start, candidate, scores[node, candidate]))
        node, candidate, h = map(np.concatenate, zip(*found, strict=True))
        return (node, candidate), h


@public("sklearn_sips")
@documented(attributes=GRAPH_ATTRIBUTES)
@dataclass(eq=False, repr=False)
class BaselinePredictor(LinkEstimator):
    """Score links by a classic heuristic, to see what a model has to beat.

    It learns nothing, and has the scoring methods of the other estimators, so every
    metric and scorer takes it. ``similarity`` is the heuristic itself. The
    probabilities are a monotone map of it, fitted on a tenth of the links when first
    asked for. Read more in the :ref:`User Guide <baselines>`.

    Parameters
    ----------
    strategy : str, default="resource_allocation"
        "popularity", "common_neighbors", "adamic_adar", "resource_allocation",
        "pagerank" or "knn". All use the weights. Only "popularity" heeds direction.
    graph_type : {"undirected", "directed", "bipartite"}, default="undirected"
        The kind of graph.
    handle_unknown : {"warn", "ignore", "error"}, default="warn"
        What to do about an id that is not in the graph. Unless it raises, that is a
        node without links.

    Attributes
    ----------
    {attributes}

    See Also
    --------
    LinkPredictor : Learns to combine such scores.

    Examples
    --------
    >>> from sklearn_sips import BaselinePredictor
    >>> square = [("a", "b"), ("b", "c"), ("c", "d"), ("d", "a")]
    >>> BaselinePredictor("common_neighbors").fit(square).recommend(["a"])
      source target  score  rank
    0      a      c    2.0     1
    """

    strategy: str = "resource_allocation"
    _: KW_ONLY
    graph_type: str = "undirected"
    handle_unknown: str = "warn"

    _shared_parameters = ()

    def fit(self, X: Any, y: Any = None) -> Self:
        """Take the links of `X`: the rows where `y` is 1, or all without `y`."""
        check_choice("strategy", self.strategy, HEURISTICS)
        check_graph_parameters(
            GraphParameters(
                graph_type=self.graph_type, handle_unknown=self.handle_unknown
            )
        )
        edges = check_edge_list(X, y)
        self._forget()
        self._publish(
            FittedBaseline(Graph.build(edges, self.graph_type), self.strategy)
        )
        return self

    def _recommend(self, request: Request, k: int) -> pd.DataFrame:
        pairs, h = self._model.top(request, k)
        return request.frame(pairs, h, k)

    def _dump(self) -> dict[str, Any]:
        return {
            "graph": dump_graph(self._model.graph),
            "strategy": self._model.strategy,
        }

    def _load(self, state: dict[str, Any]) -> None:
        self._publish(FittedBaseline(load_graph(state["graph"]), state["strategy"]))
