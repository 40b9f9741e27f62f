"""The neighbourhood features as a transformer."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..graph import GRAPH_TYPES, build_graph, check_edge_list, check_pairs
from ..neighborhood import FeatureSet, exact_names
from ..persistence import StoredEstimator, public
from ..ranking import Neighborhood
from ..utils._typing import Floats, Seed, Table
from ..utils._validation import (
    as_generator,
    bad_parameter,
    check_choice,
    check_count,
    check_number,
)
from ..validation import cross_fit_pairs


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

    features: str | Sequence[str] | None = None
    _: KW_ONLY
    graph_type: str = "auto"
    pagerank_tol: float = 1e-4
    cv: int = 10
    random_state: Seed = 0

    def fit(self, X: Table, y: ArrayLike | None = None) -> Self:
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
        spec = FeatureSet(
            exact=True, pagerank_tol=self.pagerank_tol, given_strength=True
        )
        self._model = Neighborhood(graph, weighted, spec, names)
        self.n_features_in_ = 2
        return self

    def transform(self, X: Table, *, links: Table | None = None) -> Floats:
        """The features of each pair, from all the fitted links and any later
        `links`."""
        check_is_fitted(self)
        model = self._model
        if links is not None and len(links):
            # These features read no times, so the new links need have none.
            edges = (old := model.graph).at_now(check_edge_list(links))
            model = replace(
                model,
                graph=build_graph(
                    edges, old.graph_type, previous=old, check_times=False
                ),
            )
        return model(check_pairs(X))

    def fit_transform(self, X: Table, y: ArrayLike | None = None) -> Floats:
        """Fit, and give each pair's features from the links of the other folds."""
        self.fit(X, y)
        model, pairs = self._model, check_pairs(X)
        return cross_fit_pairs(
            model.graph,
            pairs,
            lambda rest, fold: replace(model, graph=rest)(fold),
            self.cv,
            as_generator(self.random_state),
        )

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> np.ndarray:
        """The column names of :meth:`transform`; `input_features` is ignored."""
        check_is_fitted(self)
        return np.array(self._model.names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags
