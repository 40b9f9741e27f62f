"""The one checker for edge lists, their labels and their weights."""

import warnings
from dataclasses import dataclass, replace
from numbers import Real
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from ..utils._typing import Floats, Mask, Table, Threshold
from ..utils._validation import is_auto
from ._frames import as_frame, check_room_for
from ._ids import IdColumn, NodeIndex, check_ids, show_ids
from ._ratings import NO_DISLIKES, are_latest, threshold_for, weight_of
from ._schema import HEADER, STATED_TYPE, frame_columns, implied_type
from ._table import LinkTable
from ._times import Times
from ._weights import relative

_CONVERT = "convert it with sklearn_sips.datasets.to_edge_list(X)"
# Years, dates such as 20240131, and Unix time from 1979 to 2065 in each of its units.
_TIME_RANGES = [
    (1900, 2100),
    (19000101, 21001231),
    *((3e8 * 1000**i, 3e9 * 1000**i) for i in range(4)),
]


@dataclass(frozen=True)
class EdgeList:
    """A checked edge list. Every array has one entry per row.

    `columns` are the names of the two id columns, if they were a table's.
    `header` are their names in the file that the table was read from.
    `labelled` says whether `is_link` was given. `implied_type` is the type of graph
    that those names, or that file, speak of. A `rating` from `dislike_below` up is a
    link; it is −∞ where ``y`` says that there is none.
    """

    source: IdColumn
    target: IdColumn
    is_link: Mask
    weight: Floats | None = None
    sample_weight: Floats | None = None
    columns: tuple[str, ...] = ()
    labelled: bool = False
    time: Times | None = None
    header: tuple[str, ...] = ()
    relation: IdColumn | None = None
    implied_type: str | None = None
    rating: Floats | None = None
    dislike_below: float | None = None

    @classmethod
    def of_pairs(cls, source: IdColumn, target: IdColumn) -> "EdgeList":
        return cls(source, target, np.ones(len(source), dtype=bool))

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, rows: np.ndarray | slice) -> "EdgeList":
        names = "source", "target", "is_link", "weight", "sample_weight", "time"
        columns = {name: getattr(self, name) for name in (*names, "relation", "rating")}
        return replace(
            self, **{k: v[rows] for k, v in columns.items() if v is not None}
        )

    def graph_type(self, given: str) -> str:
        """The `given` type of graph, with "auto" resolved."""
        if given != "auto":
            return given
        plain = "undirected" if self.relation is None else "directed"
        return self.implied_type or plain

    def with_threshold(self, dislike_below: Threshold) -> "EdgeList":
        """With any ratings read as links and dislikes."""
        found = threshold_for(
            np.empty(0) if self.rating is None else self.rating, dislike_below
        )
        if self.rating is None:
            return self
        return replace(self, is_link=self.rating >= found, dislike_below=found)

    def without_dislikes(self) -> "EdgeList":
        """A score ranks links against all other pairs, of which these are no sample."""
        return self if self.rating is None or self.labelled else self[self.is_link]

    def last_ratings(self, symmetric: bool) -> "EdgeList":
        """Of untyped rows, each pair's last."""
        nodes = index_nodes([self], False)[0]
        rows = LinkTable.of(nodes.rows(self.source), nodes.rows(self.target))
        return self[are_latest(replace(rows, time=self.time), symmetric)]

    def with_folded_weights(self) -> "EdgeList":
        """The sample weights multiplied into the weights; rows of weight 0 go."""
        if self.sample_weight is None:
            return self
        weight = self.sample_weight * (1.0 if self.weight is None else self.weight)
        return replace(self, weight=weight, sample_weight=None)[self.sample_weight > 0]


def index_nodes(lists: list[EdgeList], bipartite: bool) -> tuple[NodeIndex, NodeIndex]:
    """Index the source and target sides: one object, unless `bipartite`."""
    sources = [edges.source.uniques for edges in lists]
    targets = [edges.target.uniques for edges in lists]
    if bipartite:
        return NodeIndex.of(*sources), NodeIndex.of(*targets)
    nodes = NodeIndex.of(*sources, *targets)
    return nodes, nodes


def check_pairs(X: Table) -> EdgeList:
    """Check the pairs in `X`, ignoring any weight, time or rating."""
    return _split_columns(X)[0]


def check_edge_list(
    X: Any,
    y: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    dislike_below: Threshold = "auto",
    *,
    needs_link: bool = True,
) -> EdgeList:
    """Check an edge list, its labels and its weights, unless it is checked already.

    Rows that are added to a fitted model may all be non-links: not `needs_link`.
    """
    if isinstance(X, EdgeList):
        return X
    pairs, weight, time, rating = _split_columns(X)
    is_link = check_labels(y, len(pairs))
    if needs_link and not is_link.any():
        raise ValueError("There are no links: every value of y is 0.")
    if weight is not None:
        hint = " Types of link go in a DataFrame's column named 'relation'."
        weight = _as_numbers(weight, "The weight column", hint)
        if not hasattr(X, "columns"):
            _check_third_column(pairs, weight)
        # A known non-link has no weight to speak of.
        bad = is_link & ~(np.isfinite(weight) & (weight > 0))
        if bad.any():
            row = np.argmax(bad)
            raise ValueError(
                f"A link's weight must be positive and finite; row {row} has "
                f"{weight[row]}. Drop such rows or, if they are no links, set y=0."
            )
    if sample_weight is not None:
        sample_weight = _check_sample_weight(sample_weight, is_link)
    is_threshold = isinstance(dislike_below, Real) and dislike_below != NO_DISLIKES
    if is_threshold and rating is None and weight is not None:
        raise ValueError(
            f"Ratings under {dislike_below:g} are dislikes, but these rows have "
            "weights and no ratings. If they are ratings, name their column 'rating'."
        )
    if rating is not None:
        rating = _check_ratings(rating, is_link)
        if not needs_link and is_auto(dislike_below) and (rating == 1).all():
            raise ValueError(
                "A rating of 1 may be the best or the worst, and the model was fitted "
                "without ratings. Set its dislike_below."
            )
        weight = weight_of(rating) * (1 if weight is None else weight)
    edges = replace(
        pairs,
        rating=rating,
        is_link=is_link,
        weight=weight,
        sample_weight=sample_weight,
        labelled=y is not None,
        time=None if time is None else Times.check(time),
    ).with_threshold(dislike_below)
    if needs_link and not edges.is_link.any():
        raise ValueError(
            f"There are no links: every rating is under {edges.dislike_below:g}, and "
            "so a dislike. Set dislike_below."
        )
    return edges


def _check_ratings(column: ArrayLike, is_link: Mask) -> Floats:
    ratings = _as_numbers(column, "The rating column")
    if (bad := is_link & ~np.isfinite(ratings)).any():
        raise ValueError(
            f"The rating column has {ratings[bad][0]} in row {bad.argmax()}. Drop such "
            "rows, or fill in a rating."
        )
    return np.where(is_link, ratings, -np.inf)


def _check_third_column(pairs: EdgeList, values: Floats) -> None:
    """An array has no names to show that its last column is no weight."""
    distinct, sources = pd.unique(values), pairs.source.uniques
    low, high = distinct.min(), distinct.max()
    if low < high and any(start <= low and high <= end for start, end in _TIME_RANGES):
        raise ValueError(
            f"The third column of X would be weights, but looks like times: {low:.0f} "
            f"to {high:.0f}. Pass a DataFrame, and name it 'time' or 'weight'."
        )
    is_wide = len(distinct) >= max(5 * len(pairs.target.uniques), len(sources) / 4)
    if is_wide and sources.dtype != object and np.isin(distinct, sources).mean() > 0.5:
        raise ValueError(
            "X looks like triples: its second column has few values, and its third has "
            "the ids of the first. Pass a DataFrame, and name them 'source', "
            "'relation' and 'target', or else 'source', 'target' and 'weight'."
        )


def check_labels(y: ArrayLike | None, n_rows: int) -> Mask:
    """Which rows are links, given `y` of None, 0/1 or booleans."""
    if y is None:
        return np.ones(n_rows, dtype=bool)
    labels = np.asarray(y)
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"y must have one label for each of the {n_rows} rows of X; "
            f"got shape {labels.shape}."
        )
    labels = labels.ravel()
    bad = ~pd.Series(labels).isin([0, 1, False, True]).to_numpy()
    if bad.any():
        raise ValueError(
            "y must be 1 for a link and 0 for a known non-link; got "
            f"{show_ids(pd.unique(labels[bad]))}. Weights and counts go in a third "
            "column of X, named 'weight' in a DataFrame, and stars in 'rating'."
        )
    return labels.astype(bool)


def _check_sample_weight(values: ArrayLike, is_link: Mask) -> np.ndarray:
    weight = _as_numbers(values, "sample_weight")
    if weight.shape != is_link.shape:
        raise ValueError(
            f"sample_weight must have shape {is_link.shape}; got {weight.shape}."
        )
    bad = ~(np.isfinite(weight) & (weight >= 0))
    if bad.any():
        row = np.argmax(bad)
        raise ValueError(
            f"sample_weight must be finite and not negative; row {row} has "
            f"{weight[row]}."
        )
    if is_link.any() and not weight[is_link].any():
        raise ValueError("sample_weight is zero for every link.")
    return weight


def _as_numbers(values: ArrayLike, name: str, hint: str = "") -> Floats:
    try:
        if isinstance(values, pd.Series):
            if values.dtype.kind in "Mm":
                raise TypeError("it holds times")
            return values.to_numpy(dtype=np.float64, na_value=np.nan)
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}.{hint}") from None


def _split_columns(X: Any) -> tuple[EdgeList, Any, Any, Any]:
    if isinstance(X, str | PathLike):
        raise TypeError(
            "X is text, not an edge list. Read a file with "
            "sklearn_sips.datasets.read_edge_list(X)."
        )
    if sparse.issparse(X):
        raise TypeError(f"X is a sparse matrix, not an edge list: {_CONVERT}.")
    if hasattr(X, "is_directed"):
        raise TypeError(f"X is a networkx graph, not an edge list: {_CONVERT}.")
    X = as_frame(X)
    if not isinstance(X, pd.DataFrame):
        X = np.asarray(X) if hasattr(X, "__array__") else np.array(X, dtype=object)
    _check_shape(X)
    columns: list[Any] = (
        frame_columns(X) if isinstance(X, pd.DataFrame) else [*X.T, *[None] * 4]
    )
    pairs = EdgeList.of_pairs(
        check_ids(columns[0], "The first column of X"),
        check_ids(columns[1], "The second column of X"),
    )
    if isinstance(X, pd.DataFrame):
        names = tuple(str(column.name) for column in columns[:2])
        header = tuple(X.attrs.get(HEADER, {}).get(name, name) for name in names)
        implied = implied_type(header, X.attrs.get(STATED_TYPE))
        pairs = replace(pairs, columns=names, header=header, implied_type=implied)
    if columns[4] is not None:
        pairs = replace(pairs, relation=check_ids(columns[4], "The relation column"))
    return pairs, columns[2], columns[3], columns[5]


def _check_shape(X: pd.DataFrame) -> None:
    expected = "X must have one row per pair: two node ids, and optionally a weight"
    if X.ndim and not len(X):
        raise ValueError(f"X has no rows. {expected}.")
    if X.ndim != 2:
        raise ValueError(
            f"{expected}; got shape {X.shape}. Write one pair as [(source, target)], "
            "and give all rows the same length. For the vectors of nodes, use embed."
        )
    n_rows, n_columns = X.shape
    if n_columns < 2:
        raise ValueError(f"{expected}; got {n_columns} column.")
    if n_columns <= 3:
        return
    if isinstance(X, pd.DataFrame):
        if X.index.equals(X.columns):
            raise ValueError(
                f"{expected}. X looks like an adjacency matrix: {_CONVERT}."
            )
        return
    if n_rows in (2, n_columns):
        kind = "a (2, n) edge index" if n_rows == 2 else "an adjacency matrix"
        raise ValueError(f"{expected}. X looks like {kind}: {_CONVERT}.")
    raise ValueError(f"{expected}; got {n_columns} columns. Select them, as X[:, :2].")


def check_training_input(
    X: Any,
    y: ArrayLike | None,
    sample_weight: ArrayLike | None,
    dislike_below: Threshold = "auto",
    *,
    needs_link: bool = True,
) -> EdgeList:
    """Check an edge list, and warn if its sample weights leave little to learn from."""
    # First, since checking a hundred million ids takes half a minute.
    if isinstance(X, pd.DataFrame | np.ndarray) and X.ndim:
        check_room_for(len(X))
    edges = check_edge_list(X, y, sample_weight, dislike_below, needs_link=needs_link)
    if edges.sample_weight is not None and edges.is_link.any():
        weight = relative(edges.sample_weight[edges.is_link])
        n_effective = len(weight) / np.square(weight).mean()
        if n_effective < 0.1 * np.count_nonzero(weight):
            warnings.warn(
                f"sample_weight is so uneven that the {len(weight):,} links count for "
                f"about {n_effective:,.0f}. Amounts and counts belong in a 'weight' "
                "column of X, which may have any spread.",
                stacklevel=4,
            )
    return edges
