"""The neighbourhood features as a transformer."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._validation import (
    as_generator,
    bad_parameter,
    check_choice,
    check_count,
    check_number,
)
from ..graph import (
    GRAPH_TYPES,
    EdgeList,
    Graph,
    build_graph,
    check_edge_list,
    check_pairs,
)
from ..neighborhood import End, FeatureSet, WholeGraph, exact_names, structure
from ..persistence import StoredEstimator, public, record
from ..validation import cross_fit


@record("Neighborhood")
@dataclass(frozen=True, eq=False)
class _Fitted:
    graph: Graph
    weighted: bool
    tol: float
    names: list[str]

    @cached_property
    def whole(self) -> WholeGraph:
        spec = FeatureSet(pagerank_tol=self.tol, given_strength=True)
        return WholeGraph(self.graph, spec, self.weighted)

    def __call__(self, pairs: EdgeList) -> NDArray[np.float64]:
        pairs, whole = self.graph.oriented(pairs), self.whole
        source, target = (
            End(whole, whole.numbers(self.graph.nodes[role].rows(end), role))
            for role, end in enumerate((pairs.source, pairs.target))
        )
        columns = structure(source, target, self.weighted, self.names)
        return np.column_stack([columns[name] for name in self.names]).astype(float)


@public("sklearn_sips")
@dataclass(eq=False, repr=False)
class NeighborhoodFeatures(TransformerMixin, StoredEstimator):
    """Describe pairs of nodes by the links around them.

    :ref:`pair_features` lists the columns. An id that is not in the graph is a node
    without links.

    A training link would give itself away, above all through PageRank. So, like
    scikit-learn's ``TargetEncoder``, ``fit_transform`` describes each of `cv` folds by
    the links of the others, and differs from ``fit`` followed by ``transform``.

    Read more in the :ref:`User Guide <pair_features>`.

    Parameters
    ----------
    features : list of str, default=None
        The columns to compute, by name; by default, all that the graph has.
    graph_type : {"auto", "undirected", "directed", "bipartite"}, default="auto"
        The kind of graph, as in :class:`LinkPredictor`.
    pagerank_tol : float, default=1e-4
        A walk stops where its probability is below this, for each of the node's
        links. Smaller is more exact, and slower in proportion.
    cv : int, default=10
        The folds of ``fit_transform``.
    random_state : int, RandomState, Generator or None, default=0
        Seeds those folds.

    Attributes
    ----------
    n_features_in_ : int
        Always 2, the columns of ids.

    See Also
    --------
    EdgeTransformer : For rows that are all links, with any target.

    Examples
    --------
    >>> from sklearn_sips import NeighborhoodFeatures
    >>> square = [("a", "b"), ("b", "c"), ("c", "d"), ("d", "a")]
    >>> features = NeighborhoodFeatures(["common_neighbors", "three_paths"]).fit(square)
    >>> features.transform([("a", "c"), ("a", "b")])
    array([[2., 0.],
           [0., 1.]])
    """

    features: Any = None
    _: KW_ONLY
    graph_type: str = "auto"
    pagerank_tol: float = 1e-4
    cv: int = 10
    random_state: Any = 0

    def fit(self, X: Any, y: Any = None) -> Self:
        """Take the links of `X`: the rows where `y` is 1, or all without `y`."""
        check_choice("graph_type", self.graph_type, ("auto", *GRAPH_TYPES))
        check_number("pagerank_tol", self.pagerank_tol, "(0, 1)")
        check_count("cv", self.cv, 2)
        edges = check_edge_list(X, y)

        if edges.relation is not None:
            raise ValueError(
                "NeighborhoodFeatures has no columns for typed links. Drop the "
                "relation column, or use LinkPredictor's pair_features."
            )
        graph = build_graph(edges, self.graph_type)
        weighted = edges.weight is not None
        names = exact_names(graph.graph_type, weighted)
        if self.features is not None:
            wanted = (
                [self.features]
                if isinstance(self.features, str)
                else list(self.features)
            )
            if not wanted or not set(wanted) <= set(names):
                raise bad_parameter(
                    "features", f"a list of some of {names}", self.features
                )
            names = wanted
        self._model = _Fitted(graph, weighted, self.pagerank_tol, names)
        self.n_features_in_ = 2
        return self

    def transform(self, X: Any, *, links: Any = None) -> NDArray[np.float64]:
        """The features of each pair, from all the fitted links and any later
        `links`."""
        check_is_fitted(self)
        model = self._model
        if links is not None and len(links):
            # These features read no times, so the new links need have none.
            old = replace(model.graph, events=None)
            edges = replace(check_edge_list(links), time=None)
            model = replace(
                model, graph=build_graph(edges, old.graph_type, previous=old)
            )
        return model(check_pairs(X))

    def fit_transform(self, X: Any, y: Any = None) -> NDArray[np.float64]:
        """Fit, and give each pair's features from the links of the other folds."""
        self.fit(X, y)
        model, pairs = self._model, check_pairs(X)
        return cross_fit(
            model.graph,
            pairs,
            lambda rest, fold: replace(model, graph=rest)(fold),
            self.cv,
            as_generator(self.random_state),
        )

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """The column names of :meth:`transform`; `input_features` is ignored."""
        check_is_fitted(self)
        return np.array(self._model.names, dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags
