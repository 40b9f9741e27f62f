"""An embedding in two dimensions."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, clone

from ..estimators import GaussianEmbedding, PoincareEmbedding, SIPSEmbedding
from ..graph import check_ids, show_ids
from ..persistence import public
from ..utils._typing import Ids, NodeLabels
from ..utils._validation import bad_parameter, check_count
from ._drawing import OptionalAxes, axes, find_embedding, keep_as_text

_MAX_AUTO_LABELS = 40
_MAX_GROUPS = 20


@public("sklearn_sips.plotting")
@dataclass(eq=False, repr=False)
class EmbeddingDisplay:
    """Nodes as points in the plane, with their links, names and groups.

    :meth:`from_estimator` is the usual way to make one.

    Read more in the :ref:`User Guide <vectors>`.

    Parameters
    ----------
    points : ndarray of shape (n_nodes, 2)
        Where the nodes lie.
    links : ndarray of shape (n_links, 2), default=None
        The linked pairs, as rows of `points`.
    labels : array-like of shape (n_nodes,), default=None
        The text beside each point, or None for none.
    groups : array-like of shape (n_nodes,), default=None
        What colours each point. Floats get a colour bar, and anything else a legend
        of the 20 largest groups. Points without a colour are grey.
    disk : bool, default=False
        Whether the points lie in the Poincaré disk, where links are arcs.

    Attributes
    ----------
    scatter_ : matplotlib.collections.PathCollection
        The points.
    lines_ : matplotlib.collections.LineCollection
        The links.
    texts_ : list of matplotlib.text.Annotation
        The labels.
    ax_ : matplotlib.axes.Axes
        The axes.
    figure_ : matplotlib.figure.Figure
        The figure.

    See Also
    --------
    TrainingCurveDisplay : How the fit went.
    """

    points: np.ndarray
    _: KW_ONLY
    links: np.ndarray | None = None
    labels: Any = None
    groups: pd.Series | None = None
    disk: bool = False

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        nodes: Ids | None = None,
        *,
        groups: NodeLabels | None = None,
        labels: Any = "auto",
        projection: BaseEstimator | None = None,
        max_links: int = 5000,
        ax: OptionalAxes = None,
        **scatter_kwargs: Any,
    ) -> Self:
        """Draw the source vectors of a fitted embedding.

        SIPS's u and a Gaussian's variances are no position, and are left out. In a
        bipartite graph, the targets that `nodes` link to are drawn too.

        Parameters
        ----------
        estimator : estimator
            A fitted embedding, or a ``LinkPredictor``, ``NodeTransformer``, Pipeline
            or search that holds one.
        nodes : array-like of shape (n_nodes,), default=None
            The ids to draw; by default, `nodes_`.
        groups : Series, dict or array-like, default=None
            What colours the nodes: by id, or in the order of `nodes`.
        labels : "auto", bool, list of ids or dict, default="auto"
            Which nodes show their id; "auto" is all, if there are at most 40. A
            dict gives each of its ids another text.
        projection : transformer, default=None
            Maps the vectors to two columns, as ``TSNE()`` does. By default, longer
            vectors are projected on their two main axes.
        max_links : int, default=5000
            The most links to draw. Beyond that, a random sample is drawn.
        ax : matplotlib.axes.Axes, default=None
            Where to draw; by default, a new figure.
        **scatter_kwargs
            Passed to ``ax.scatter``.

        Returns
        -------
        EmbeddingDisplay
            The display.
        """
        check_count("max_links", max_links, 0)
        model = find_embedding(estimator)
        ids = model.nodes_ if nodes is None else check_ids(nodes, "nodes").values()
        if not len(ids):
            raise ValueError("nodes is empty, so there is nothing to draw.")
        vectors, groups = model.embed(ids), _by_node(groups, ids)
        rows = pd.Index(model.nodes_).get_indexer(ids)
        adjacency = model.adjacency_[rows]
        if model.graph_type_ == "bipartite":
            columns, shift = np.unique(adjacency.indices), len(ids)
            vectors = np.vstack([vectors, model.target_embedding_[columns]])
            ids = np.r_[ids.astype(object), model.target_nodes_[columns]]
            if groups is None:
                groups = pd.Series(["source"] * shift + ["target"] * len(columns))
            groups = pd.Series(groups).reindex(range(len(ids)))
        else:
            columns, shift = rows, 0
        among = adjacency[:, columns]
        among = sparse.triu(among) if model.graph_type_ == "undirected" else among
        links = np.column_stack(among.nonzero()) + np.array([0, shift])
        links = np.random.default_rng(0).permutation(links)[:max_links]

        disk = isinstance(model, PoincareEmbedding) and projection is None
        points = _project(_positions(model, vectors), projection, center=not disk)
        display = cls(
            points, links=links, labels=_texts(labels, ids), groups=groups, disk=disk
        )
        return display.plot(ax, **scatter_kwargs)

    def plot(self, ax: OptionalAxes = None, **scatter_kwargs: Any) -> Self:
        """Draw on `ax`, or a new figure. The keywords go to ``ax.scatter``."""
        self.ax_ = ax = axes(ax)
        self.figure_ = ax.figure
        from matplotlib.collections import LineCollection
        from matplotlib.patches import Circle

        points = np.asarray(self.points, dtype=np.float64)
        ends = points[np.zeros((0, 2), int) if self.links is None else self.links]
        self.lines_ = LineCollection(
            list(_geodesics(ends) if self.disk else ends),
            colors="0.5",
            linewidths=0.6,
            alpha=float(np.clip(8 / np.sqrt(len(ends) + 1), 0.05, 0.6)),
            zorder=0,
        )
        ax.add_collection(self.lines_)
        style = {"s": np.clip(4000 / len(points), 5, 36), "linewidths": 0}
        self.scatter_ = self._scatter(points, style | scatter_kwargs)
        self.texts_ = [
            ax.annotate(str(text), xy, (3, 3), textcoords="offset points", size="small")
            for text, xy in zip(
                () if self.labels is None else self.labels, points, strict=False
            )
            if text is not None
        ]
        keep_as_text(self.texts_)
        if self.disk:
            ax.add_patch(Circle((0, 0), 1, fill=False, color="0.3"))
            ax.set(xlim=(-1.05, 1.05), ylim=(-1.05, 1.05), aspect="equal")
        ax.set_axis_off()
        return self

    def _scatter(self, points: np.ndarray, style: dict[str, Any]) -> Any:
        from matplotlib import colormaps
        from matplotlib.lines import Line2D

        ax = self.ax_
        if self.groups is None:
            return ax.scatter(*points.T, **style)
        groups = pd.Series(self.groups)
        if groups.dtype.kind == "f":
            values = groups.to_numpy(float, na_value=np.nan)
            scatter = ax.scatter(*points.T, c=values, plotnonfinite=True, **style)
            scatter.set_cmap(scatter.get_cmap().with_extremes(bad="0.75"))
            self.figure_.colorbar(scatter, ax=ax)
            return scatter
        groups = groups.astype(object)
        largest = groups.value_counts().index[:_MAX_GROUPS]
        names = pd.Index(sorted(largest, key=lambda g: (isinstance(g, str), g)))
        # The dark shades first, the greys last; and one more grey for no group.
        order = [i for i in (*range(0, 20, 2), *range(1, 20, 2)) if i // 2 != 7]
        colors = np.vstack([colormaps["tab20"](order), [(0, 0, 0, 1), (0, 0, 0.5, 1)]])
        colors = np.vstack([colors, (0.75, 0.75, 0.75, 1)])
        codes = names.get_indexer(groups)
        entries = {i: str(name) for i, name in enumerate(names)}
        entries |= {-1: "(others)"} if (codes < 0).any() else {}
        handles = [Line2D([], [], ls="", marker="o", c=colors[i]) for i in entries]
        # A legend drops the labels that start with "_", so it gets them afterwards.
        legend = ax.legend(
            handles, ["-"] * len(entries), loc="center left", bbox_to_anchor=(1, 0.5)
        )
        for text, name in zip(legend.get_texts(), entries.values(), strict=True):
            text.set_text(name)
        keep_as_text(legend.get_texts())
        return ax.scatter(*points.T, c=colors[codes], **style)


def _by_node(groups: NodeLabels, ids: np.ndarray) -> pd.Series | None:
    if groups is None:
        return None
    by_id = isinstance(groups, Mapping | pd.Series)
    groups = pd.Series(groups)
    # Missing values would turn whole numbers into floats, which get a colour bar.
    groups = groups if groups.dtype.kind == "f" else groups.astype(object)
    if by_id:
        if not groups.index.isin(ids).any():
            raise ValueError(f"groups is indexed by none of the ids {show_ids(ids)}.")
        return groups.reindex(ids).reset_index(drop=True)
    if len(groups) != len(ids):
        raise ValueError(f"groups has {len(groups)} entries for {len(ids)} nodes.")
    return groups


def _texts(labels: Any, ids: np.ndarray) -> list[Any] | None:
    if isinstance(labels, str) and labels == "auto":
        labels = len(ids) <= _MAX_AUTO_LABELS
    if labels is None or isinstance(labels, bool):
        return ids.tolist() if labels else None
    if not isinstance(labels, Mapping):
        labels = {node: node for node in check_ids(labels, "labels").uniques.tolist()}
    if absent := labels.keys() - set(ids.tolist()):
        shown = show_ids(np.array(list(absent), dtype=object))
        raise ValueError(f"labels names nodes that are not drawn: {shown}.")
    return [labels.get(node) for node in ids.tolist()]


def _positions(model: BaseEstimator, vectors: np.ndarray) -> np.ndarray:
    k = vectors.shape[1]
    if isinstance(model, GaussianEmbedding):
        k = (k + 1) // 2
    elif isinstance(model, SIPSEmbedding):
        k -= 1
    return vectors[:, : max(k, 2)].astype(np.float64)


def _project(
    vectors: np.ndarray, projection: BaseEstimator | None, *, center: bool
) -> np.ndarray:
    if projection is not None:
        if not hasattr(projection, "fit_transform"):
            raise bad_parameter("projection", "a transformer, as TSNE()", projection)
        points = np.asarray(clone(projection).fit_transform(vectors))
        if points.shape[1] != 2:
            raise ValueError(f"projection must give 2 columns; got {points.shape[1]}.")
        return points
    if vectors.shape[1] <= 2:
        return np.pad(vectors, ((0, 0), (0, 2 - vectors.shape[1])))
    # Without centring, what lies in the ball lands in the disk.
    vectors = vectors - center * vectors.mean(axis=0)
    return vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, :-3:-1]


def _geodesics(ends: np.ndarray) -> np.ndarray:
    """The disk's shortest paths, which are straight lines in Klein's model."""
    klein = 2 * ends / (1 + np.square(ends).sum(axis=2, keepdims=True))
    t = (1 - np.cos(np.linspace(0, np.pi, 32)))[:, None] / 2
    path = klein[:, :1] * (1 - t) + klein[:, 1:] * t
    gap = (1 - np.square(path).sum(axis=2, keepdims=True)).clip(min=0)
    return path / (1 + np.sqrt(gap))
