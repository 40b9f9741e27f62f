"""Features of rows that are all links, for a target that is about something else."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin, clone
from sklearn.utils import Tags, _safe_indexing
from sklearn.utils.validation import check_is_fitted

from ..graph import check_edge_list, own_columns
from ..persistence import StoredEstimator, public
from ..utils._typing import Floats, Seed, Table
from ..utils._validation import (
    as_generator,
    bad_parameter,
    check_count,
    draw_seed,
    is_auto,
)
from ..validation import cross_fit
from ._base import LinkEstimator
from ._neighborhood import NeighborhoodFeatures
from ._ranker_embedding import default_embedding


@public("sklearn_sips")
@dataclass(eq=False, repr=False)
class EdgeTransformer(TransformerMixin, StoredEstimator):
    """Describe each row, such as a payment, by where its two ends stand in the graph.

    Every row is a link, and ``y`` is ignored, so it may say anything: fraud, a rating,
    an amount. The columns are ``score``, the `estimator`'s log-odds for the pair, and
    then those of :class:`NeighborhoodFeatures`. An unknown id is a node without links.

    A row would give itself away. So, like scikit-learn's ``TargetEncoder``,
    ``fit_transform`` describes each of `cv` folds by the rows of the others, and
    differs from ``fit`` followed by ``transform``. With a ``time`` column, the folds
    are periods, each described by the earlier ones; the first, which has none, by the
    second. Read more in the :ref:`User Guide <edge_transformer>`.

    Parameters
    ----------
    estimator : embedding, LinkPredictor or BaselinePredictor, default=None
        Scores the pairs; clones of it are fitted. None is a spectral
        ``IPDSEmbedding`` with K=32.
    graph_type : {"auto", "undirected", "directed", "bipartite"}, default="auto"
        The kind of graph. "auto" is the `estimator`'s.
    cv : int, default=5
        The folds of ``fit_transform``.
    random_state : int, RandomState, Generator or None, default=0
        Seeds those folds, and an `estimator` that has no seed.

    Attributes
    ----------
    estimator_ : estimator
        The `estimator`, fitted on all rows.
    n_features_in_ : int
        Always 2, the columns of ids.

    See Also
    --------
    NeighborhoodFeatures : For pairs whose ``y`` says whether they are links.
    NodeTransformer : For rows that are nodes.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn.compose import make_column_transformer
    >>> from sklearn_sips import EdgeTransformer
    >>> payments = pd.DataFrame(
    ...     {"source": [0, 1, 2, 0, 3, 1], "target": [1, 2, 0, 3, 1, 0], "amount": 9.5}
    ... )
    >>> graph = EdgeTransformer(cv=2), ["source", "target"]
    >>> columns = make_column_transformer(graph, remainder="passthrough")
    >>> columns.fit_transform(payments).shape
    (6, 23)
    """

    estimator: LinkEstimator | None = None
    _: KW_ONLY
    graph_type: str = "auto"
    cv: int = 5
    random_state: Seed = 0

    _rebuilt = ("estimator_",)

    def fit(self, X: Table, y: ArrayLike | None = None) -> Self:
        """Take every row of `X` as a link; `y` is ignored."""
        check_count("cv", self.cv, 2)

        self._load(self._fitted_on(own_columns(X)))
        self.n_features_in_ = 2
        return self

    def transform(self, X: Table, *, links: Table | None = None) -> Floats:
        """The features of each row, from all the fitted ones and any later `links`."""
        check_is_fitted(self)
        X = own_columns(X)
        return _describe(self._model, X, links if links is None else own_columns(links))

    def fit_transform(self, X: Table, y: ArrayLike | None = None) -> Floats:
        """Fit, and give each row's features from the rows of the other folds."""
        X = own_columns(X)
        self.fit(X)
        edges = check_edge_list(X)
        fold = as_generator(self.random_state).permutation(len(X)) % self.cv
        if edges.time is not None:
            fold = (
                np.argsort(edges.time.values, kind="stable").argsort()
                * self.cv
                // len(X)
            )
        return cross_fit(
            fold,
            lambda known: self._fitted_on(_safe_indexing(X, np.flatnonzero(known))),
            lambda parts, at: _describe(parts, _safe_indexing(X, at)),
            in_order=edges.time is not None,
        )

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> np.ndarray:
        """The column names of :meth:`transform`; `input_features` is ignored."""
        check_is_fitted(self)
        names = self._model["neighborhood"].get_feature_names_out()
        return np.array(["score", *names], dtype=object)

    def _fitted_on(self, X: Table) -> dict[str, Any]:
        given = self.estimator
        if given is None:
            given = default_embedding(32)
        if not isinstance(given, LinkEstimator):
            raise bad_parameter(
                "estimator", "None or one of this package's link estimators", given
            )
        estimator = clone(given).set_params(handle_unknown="ignore")
        if not is_auto(self.graph_type):
            estimator.set_params(graph_type=self.graph_type)
        if getattr(estimator, "random_state", 0) is None:
            estimator.set_params(
                random_state=draw_seed(as_generator(self.random_state))
            )
        graph_type = estimator.fit(X).graph_type_
        neighborhood = NeighborhoodFeatures(graph_type=graph_type, pagerank_tol=1e-3)
        return {"estimator": estimator, "neighborhood": neighborhood.fit(X)}

    def _load(self, state: dict[str, Any]) -> None:
        self._model, self.estimator_ = state, state["estimator"]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags


def _describe(parts: dict[str, Any], X: Table, links: Table | None = None) -> Floats:
    return np.column_stack(
        [
            parts["estimator"].decision_function(X, links=links),
            parts["neighborhood"].transform(X, links=links),
        ]
    )
