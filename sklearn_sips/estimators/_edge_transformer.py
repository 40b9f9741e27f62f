"""Features of rows that are all links, for a target that is about something else."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils import Tags, _safe_indexing
from sklearn.utils.validation import check_is_fitted

from ..columns import LinkLabels, Targets
from ..graph import as_frame, check_edge_list, name_words, own_columns
from ..persistence import StoredEstimator, public
from ..utils._typing import Floats, Seed, Table
from ..utils._validation import as_generator, bad_parameter, check_choice, check_count
from ..validation import cross_fit
from ._base import LinkEstimator
from ._neighborhood import NeighborhoodFeatures
from ._ranker_embedding import DefaultEstimator, inner_estimator

# Each class costs as much time and memory as a binary label.
_MAX_CLASSES = 10


@public("sklearn_sips")
@dataclass(eq=False, repr=False)
class EdgeTransformer(TransformerMixin, DefaultEstimator, StoredEstimator):
    """Describe each row, such as a payment, by where its two ends stand in the graph.

    Every row is a link, and ``y`` may say anything: fraud, a rating, an amount. The
    columns are ``score``, the `estimator`'s log-odds for the pair, those of
    :class:`NeighborhoodFeatures` and, given ``y``, what the other rows' labels say. An
    unknown id is a node without links.

    A row would give itself away. So, like scikit-learn's ``TargetEncoder``,
    ``fit_transform`` describes each fold by the rows of the others, and differs from
    ``fit`` followed by ``transform``. Neither shows a pair its own label. With a
    ``time`` column, the folds are periods, and a row sees only earlier ones' labels.
    Read more in the :ref:`User Guide <edge_transformer>`.

    Parameters
    ----------
    estimator : embedding, LinkPredictor or BaselinePredictor, default=None
        Scores the pairs; clones of it are fitted. None is a spectral
        ``IPDSEmbedding`` with K=32.
    graph_type : {"auto", "undirected", "directed", "bipartite"}, default="auto"
        The kind of graph. "auto" is the `estimator`'s.
    labels : "auto" or False, default="auto"
        Whether to make columns of ``y``. It may hold classes, of which the ten
        commonest get columns, or numbers, and NaN for a row without a label.
    cv : int, default=5
        The folds of ``fit_transform``. The labels have twice as many.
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
    labels: str | bool = "auto"
    cv: int = 5
    random_state: Seed = 0

    _rebuilt = ("estimator_",)

    def fit(self, X: Table, y: ArrayLike | None = None) -> Self:
        """Take every row of `X` as a link, with its label in `y`."""
        check_count("cv", self.cv, 2)
        check_choice("labels", self.labels, ("auto", False))
        given = as_frame(X)
        edges = check_edge_list(X := own_columns(given, typed=True))
        targets = None
        if y is not None and self.labels:
            targets = Targets.of(y, len(edges), _MAX_CLASSES)
            if edges.time is None:
                _refuse_unread_times(given)

        parts = self._fitted_on(own_columns(X))
        if targets is not None:
            types = self.graph_type, getattr(self.estimator, "graph_type", "auto")
            parts["labels"] = LinkLabels.of(
                parts["neighborhood"]._model.graph,
                edges,
                targets,
                2 * self.cv,
                as_generator(self.random_state),
                is_undirected="undirected" in (*types, edges.implied_type),
            )
        self._load(parts)
        self.n_features_in_ = 2
        return self

    def transform(self, X: Table, *, links: Table | None = None) -> Floats:
        """The features of each row, from all the fitted ones and any later `links`,
        which have no labels."""
        check_is_fitted(self)
        links = links if links is None else own_columns(links)
        return self._with_labels(_describe(self._model, own_columns(X), links), X)

    def fit_transform(self, X: Table, y: ArrayLike | None = None) -> Floats:
        """Fit, and give each row's features from the rows of the other folds."""
        self.fit(given := as_frame(X), y)
        X = own_columns(given)
        edges = check_edge_list(X)
        fold = as_generator(self.random_state).permutation(len(X)) % self.cv
        if edges.time is not None:
            fold = (
                np.argsort(edges.time.values, kind="stable").argsort()
                * self.cv
                // len(X)
            )
        table = cross_fit(
            fold,
            lambda known: self._fitted_on(_safe_indexing(X, np.flatnonzero(known))),
            lambda parts, at: _describe(parts, _safe_indexing(X, at)),
            in_order=edges.time is not None,
        )
        return self._with_labels(table, given, keep=False)

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> np.ndarray:
        """The column names of :meth:`transform`; `input_features` is ignored."""
        check_is_fitted(self)
        names = self._model["neighborhood"].get_feature_names_out()
        of_labels = self._model["labels"].names if "labels" in self._model else []
        return np.array(["score", *names, *of_labels], dtype=object)

    def _with_labels(self, table: Floats, X: Table, *, keep: bool = True) -> Floats:
        if "labels" not in self._model:
            return table
        edges = check_edge_list(own_columns(X, typed=True))
        return np.hstack([table, self._model["labels"](edges, keep=keep)])

    def _fitted_on(self, X: Table) -> dict[str, Any]:
        if not isinstance(given := self.estimator, LinkEstimator | None):
            raise bad_parameter(
                "estimator", "None or one of this package's link estimators", given
            )
        edges, rng = check_edge_list(X), as_generator(self.random_state)
        estimator = inner_estimator(given, self.graph_type, edges, rng)
        estimator.set_params(handle_unknown="ignore")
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


def _refuse_unread_times(X: Table) -> None:
    for name, column in X.items() if isinstance(X, pd.DataFrame) else ():
        words = set(name_words(str(name)).split())
        if column.dtype.kind == "M" or words & {"timestamp", "date", "datetime"}:
            raise ValueError(
                f"The column {name!r} looks like a time but is not read, so rows would "
                "see the labels of later ones. Name it 'time', or leave it out."
            )


def _describe(parts: dict[str, Any], X: Table, links: Table | None = None) -> Floats:
    return np.column_stack(
        [
            parts["estimator"].decision_function(X, links=links),
            parts["neighborhood"].transform(X, links=links),
        ]
    )
