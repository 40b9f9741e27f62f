"""The estimator that counts instead of learning."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._calibration import Calibration
from .._doc import documented
from .._memory import chunks
from .._validation import check_choice
from ..base import GRAPH_ATTRIBUTES, HALF_LIFE, LinkEstimator, with_half_life
from ..features import FeatureMaps, GraphParameters, check_graph_parameters
from ..graph import (
    EdgeList,
    Graph,
    IdColumn,
    build_graph,
    check_edge_list,
    training_pairs,
    untrained,
    validation_pairs,
)
from ..persistence import public, record
from ..serving import (
    NO_NEW_DATA,
    NewData,
    Request,
    Scored,
    largest_columns,
    similar_by_links,
)
from ._heuristics import HEURISTICS
from .pair_features import FeatureSet, Log, Timeline, WholeGraph, groups

# The scores held at once: 8 MB, which keeps PageRank's steps near the cache.
_CELLS = 2**20


@record("Baseline")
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
        pairs = validation_pairs(graph, 0.1, rng, untrained(graph, None))
        pairs = pairs or training_pairs(graph, rng)
        h = replace(self, graph=pairs.rest).h(graph.pairs(*pairs.ends), NO_NEW_DATA)
        unit = float(np.quantile(h[h > 0], 0.1)) if h.any() else 1.0
        return unit, Calibration.fit(np.log1p(h / unit), pairs.is_link)

    def _rows(
        self, role: int, ids: NDArray[Any], others: NDArray[Any], new: NewData
    ) -> NDArray[np.float64]:
        """The scores of `ids`, with any new links, against `others` as they were."""
        whole, found = self.whole, np.empty((len(ids), len(others)))
        columns = whole.numbers(self.graph.nodes[1 - role].find(others), 1 - role)
        for positions, nodes, at in groups(whole, role, ids, new):
            for chunk in chunks(len(at), max(1, _CELLS // whole.size)):
                scores = HEURISTICS[self.strategy](nodes, at[chunk], role)
                scores = (
                    scores.toarray() if isinstance(scores, sparse.csr_array) else scores
                )
                # Rounded, so that the order of a sum breaks no tie.
                found[positions[chunk]] = scores[:, columns].astype(np.float32)
        return found

    def _blocks(
        self, role: int, ids: NDArray[Any], others: NDArray[Any], new: NewData
    ) -> Iterator[tuple[slice, NDArray[np.float64]]]:
        """The scores of `ids` with `others`, a few rows at a time."""
        if self.strategy == "recent":
            yield from self._recent(role, ids, others, new)
            return
        changed = new.changed(1 - role, others) >= 0
        backwards = self._rows(1 - role, others[changed], ids, new).T
        for chunk in chunks(len(ids), max(1, _CELLS // max(len(others), 1))):
            scores = self._rows(role, ids[chunk], others, new)
            # New links only add paths, and each end's row knows of its own.
            scores[:, changed] = np.maximum(scores[:, changed], backwards[chunk])
            yield chunk, scores

    @cached_property
    def _log(self) -> Log:
        return Log(self.graph, (self.graph.half_life or np.inf,))

    def _recent(
        self, role: int, ids: NDArray[Any], others: NDArray[Any], new: NewData
    ) -> Iterator[tuple[slice, NDArray[np.float64]]]:
        timeline = Timeline.of(self._log, new)
        own, other = (
            1e-6 + timeline.activity(r, i)[0]
            for r, i in ((role, ids), (1 - role, others))
        )
        for chunk in chunks(len(ids), max(1, _CELLS // max(len(others), 1))):
            yield chunk, np.outer(own[chunk], other)

    def h(self, pairs: EdgeList, new: NewData) -> NDArray[np.float64]:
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

    def log_odds(self, pairs: EdgeList, new: NewData) -> NDArray[np.float64]:
        unit, calibration = self._calibration
        return calibration.log_odds(
            np.log1p(self.h(pairs, new) / unit), self.graph.link_share
        )

    def pairwise(
        self, sources: IdColumn, targets: IdColumn, new: NewData
    ) -> NDArray[np.float64]:
        return np.vstack(
            [
                scores
                for _, scores in self._blocks(
                    0, sources.values(), targets.values(), new
                )
            ]
        )

    def top(self, request: Request, k: int) -> Scored:
        excluded, found = request.excluded(self.graph), []
        for chunk, scores in self._blocks(
            request.role, request.nodes, request.candidates.ids, request.new
        ):
            scores[excluded[chunk].nonzero()] = -np.inf
            best = largest_columns(scores, k)
            node, place = np.nonzero(np.take_along_axis(scores, best, 1) > -np.inf)
            candidate = best[node, place]
            found.append((node + chunk.start, candidate, scores[node, candidate]))
        node, candidate, h = map(np.concatenate, zip(*found, strict=True))
        return node, candidate, h

    def calibrator_for(self, role: int) -> None:
        return None

    def similar(self, request: Request, k: int) -> Scored:
        return similar_by_links(self.graph, request, k)


@public("sklearn_sips")
@documented(half_life=HALF_LIFE, attributes=GRAPH_ATTRIBUTES)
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
        "pagerank", "knn" or, with times, "recent". The last counts events, and the
        others use the weights. Only "popularity" and "recent" heed direction.
    graph_type : {"undirected", "directed", "bipartite"}, default="undirected"
        The kind of graph.
    {half_life}
    handle_unknown : {"warn", "ignore", "error"}, default="warn"
        What to do about an id that is not in the graph. Unless it raises, that is a
        node without links.
    verbose : int, default=0
        Whether :meth:`recommend` shows a progress bar.

    Attributes
    ----------
    {attributes}

    See Also
    --------
    LinkPredictor : Learns to combine such scores.

    References
    ----------
    Liben-Nowell and Kleinberg, "The link-prediction problem for social networks", 2007.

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
    half_life: Any = "auto"
    handle_unknown: str = "warn"
    verbose: int = 0

    _shared_parameters = ()

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Take the links of `X`: the rows where `y` is 1, or all without `y`.

        There is no loss for `sample_weight` to scale, so it scales the links' weights.
        """
        check_choice("strategy", self.strategy, [*HEURISTICS, "recent"])
        check_graph_parameters(
            GraphParameters(
                graph_type=self.graph_type, handle_unknown=self.handle_unknown
            )
        )
        edges = check_edge_list(X, y, sample_weight).with_folded_weights()
        if self.strategy == "recent" and edges.time is None:
            raise ValueError("strategy='recent' needs a column named 'time' in X.")

        model: Any = partial(FittedBaseline, strategy=self.strategy)
        self._publish(
            model(
                with_half_life(
                    self.half_life, build_graph(edges, self.graph_type), model
                )
            )
        )
        return self
