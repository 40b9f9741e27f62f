"""The estimator that counts instead of learning."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._calibration import Calibration
from .._doc import documented
from .._memory import chunks
from .._validation import check_choice, is_auto
from ..base import GRAPH_ATTRIBUTES, HALF_LIFE, LinkEstimator, choose_recency
from ..features import FeatureMaps, GraphParameters, check_graph_parameters, check_kinds
from ..graph import (
    EdgeList,
    Graph,
    IdColumn,
    Removal,
    build_graph,
    check_edge_list,
    training_pairs,
    untrained,
    validation_pairs,
)
from ..neighborhood import CELLS, HEURISTICS, FeatureSet, WholeGraph, announce_compiling
from ..persistence import public, record
from ..serving import (
    NO_NEW_DATA,
    NewData,
    Request,
    Scored,
    largest_columns,
    similar_by_links,
    with_model,
)
from ._transition_counts import TransitionCounts
from .pair_features import History, Log, by_pair, split_changed
from .typed import FittedTypedBaseline

# Exact PageRank walks the whole graph for each source. Beyond this many nodes, pairs
# are scored by local walks to this tolerance, whose cost does not grow with the graph.
_MAX_EXACT, _PAGERANK_TOL = 8192, 2e-5
_WITH_TIMES = "recent", "transitions"


@record("Baseline")
@dataclass(frozen=True, eq=False)
class FittedBaseline:
    graph: Graph
    strategy: str
    #: That of pairs' PageRank in a large graph; 0 is exact.
    pagerank_tol: float = _PAGERANK_TOL
    feature_maps: FeatureMaps = (None, None)

    @cached_property
    def whole(self) -> WholeGraph:
        graph = self.graph
        is_large = sum(graph.shape[: 1 + graph.bipartite]) > _MAX_EXACT
        spec = FeatureSet(exact=False, pagerank_tol=self.pagerank_tol * is_large)
        return WholeGraph(graph, spec)

    def without(self, removal: Removal) -> "FittedBaseline":
        return replace(self, graph=removal.graph)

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
        for positions, nodes, at in split_changed(whole, role, ids, new):
            for chunk in chunks(len(at), max(1, CELLS // whole.size)):
                scores = HEURISTICS[self.strategy].rows(nodes, at[chunk], role)
                # Rounded, so that the order of a sum breaks no tie.
                found[positions[chunk]] = scores[:, columns].astype(np.float32)
        return found

    def blocks(
        self, role: int, ids: NDArray[Any], others: NDArray[Any], new: NewData
    ) -> Iterator[tuple[slice, NDArray[np.float64]]]:
        """The scores of `ids` with `others`, a few rows at a time."""
        if self.strategy == "recent":
            yield from self._recent(role, ids, others, new)
            return
        if self.strategy == "transitions":
            yield from self._transitions.blocks(role, ids, others, new)
            return
        changed = new.changed(1 - role, others) >= 0
        backwards = self._rows(1 - role, others[changed], ids, new).T
        for chunk in chunks(len(ids), max(1, CELLS // max(len(others), 1))):
            scores = self._rows(role, ids[chunk], others, new)
            # Only an end's own row has its new links. If both have some, take the max.
            own = scores[:, changed] * (new.changed(role, ids[chunk]) >= 0)[:, None]
            scores[:, changed] = np.maximum(own, backwards[chunk])
            yield chunk, scores

    @cached_property
    def _transitions(self) -> TransitionCounts:
        return TransitionCounts(self.graph)

    @cached_property
    def _log(self) -> Log:
        return Log(self.graph, (self.graph.half_life or np.inf,))

    def _recent(
        self, role: int, ids: NDArray[Any], others: NDArray[Any], new: NewData
    ) -> Iterator[tuple[slice, NDArray[np.float64]]]:
        history = History.of(self._log, new)
        own, other = (
            1e-6 + history.activity(r, i)[0]
            for r, i in ((role, ids), (1 - role, others))
        )
        for chunk in chunks(len(ids), max(1, CELLS // max(len(others), 1))):
            yield chunk, np.outer(own[chunk], other)

    def h(self, pairs: EdgeList, new: NewData) -> NDArray[np.float64]:
        if self.strategy == "transitions":
            return self._transitions.h(pairs, new)
        ends, h = (pairs.source, pairs.target), np.zeros(len(pairs))
        if self.strategy == "recent":
            history = History.of(self._log, new)
            left, right = (
                1e-6 + history.activity(role, end.uniques)[0][end.codes]
                for role, end in enumerate(ends)
            )
            return left * right
        whole, score = self.whole, HEURISTICS[self.strategy].pairs
        changed = [
            (new.changed(r, e.uniques) >= 0)[e.codes] for r, e in enumerate(ends)
        ]
        # As in `blocks`, a pair is scored from each end that has new links.
        for role, wanted in enumerate((changed[0] | ~changed[1], changed[1])):
            own, rows = ends[role], self.graph.nodes[1 - role].rows(ends[1 - role])
            others = whole.numbers(rows, 1 - role)
            parts = split_changed(whole, role, own.uniques, new)
            for nodes, i in by_pair(parts, own.codes):
                if (at := wanted & (i >= 0)).any():
                    found = score(nodes, i[at], others[at], role).astype(np.float32)
                    h[at] = np.maximum(h[at], found)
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
                for _, scores in self.blocks(0, sources.values(), targets.values(), new)
            ]
        )

    def top(self, request: Request, k: int) -> Scored:
        excluded, found = request.excluded(self.graph), []
        for chunk, scores in self.blocks(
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
        "pagerank", "knn" or, with times, "recent" and "transitions". The last is what
        most often followed the node's latest links, and has no use for `half_life`.
        These two count events, and the others use the weights. Only they and
        "popularity" heed direction. In a graph of over 8,192 nodes, "pagerank" scores
        given pairs by local walks, which approximate the scores of :meth:`recommend`.
    graph_type : {"undirected", "directed", "bipartite"}, default="undirected"
        The kind of graph.
    {half_life}
    node_kinds : Series or dict, default=None
        The kind of each node, as in :class:`LinkPredictor`.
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
    node_kinds: Any = None
    handle_unknown: str = "warn"
    verbose: int = 0

    _shared_parameters = ()

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Take the links of `X`: the rows where `y` is 1, or all without `y`.

        There is no loss for `sample_weight` to scale, so it scales the links' weights.
        """
        check_choice("strategy", self.strategy, [*HEURISTICS, *_WITH_TIMES])
        check_graph_parameters(
            GraphParameters(
                graph_type=self.graph_type, handle_unknown=self.handle_unknown
            )
        )
        edges = check_edge_list(X, y, sample_weight).with_folded_weights()
        if self.strategy in _WITH_TIMES and edges.time is None:
            raise ValueError(
                f"strategy={self.strategy!r} needs a column named 'time' in X."
            )

        graph, half_life = build_graph(edges, self.graph_type), self.half_life
        check_kinds(self.node_kinds, graph)
        if self.strategy == "transitions" and is_auto(half_life):
            half_life = None
        flat: Any = partial(FittedBaseline, strategy=self.strategy)
        # Counting events is cheap, and who is active may change within hours.
        chosen, _ = choose_recency(
            half_life,
            replace(graph, typed=None),
            flat,
            tries_all=self.strategy == "recent",
        )
        graph = replace(graph, half_life=chosen.half_life)
        kind: Any = FittedBaseline if graph.typed is None else FittedTypedBaseline
        self._publish(kind(graph, self.strategy))
        return self

    def partial_fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, classes: Any = None
    ) -> Self:
        """Add the rows of `X`, as if :meth:`fit` had been given them too.

        The half-life stays as it is, and `classes` is ignored. See :ref:`updates`.
        """
        if not hasattr(self, "_model"):
            return self.fit(X, y, sample_weight)
        model = self._model
        check_same_type(old := model.graph, self.graph_type)
        if self.strategy != model.strategy:
            raise ValueError("The strategy has changed. Call fit to start afresh.")
        edges = check_edge_list(X, y, sample_weight, needs_link=False)

        graph = build_graph(edges.with_folded_weights(), old.graph_type, previous=old)
        check_kinds(self.node_kinds, graph)
        model = replace(model, graph=replace(graph, half_life=old.half_life))
        self.__dict__ = with_model(self, model).__dict__
        return self

    def _search_options(self) -> dict[str, Any]:
        if self.verbose:
            announce_compiling()
        return {}


def check_same_type(graph: Graph, graph_type: str) -> None:
    if graph_type != graph.graph_type and not (
        graph.typed and graph_type == "undirected" and not graph.bipartite
    ):
        raise ValueError(
            f"The model's graph is {graph.graph_type}, but graph_type is now "
            f"{graph_type!r}. Call fit to start afresh."
        )
