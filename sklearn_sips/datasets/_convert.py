"""Convert graphs held in memory to edge lists."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..graph import GRAPH_TYPES, STATED_TYPE, check_ids, names_a_relation
from ..utils._torch import tensor_values
from ..utils._validation import check_choice
from ._errors import warn_of_isolated


def to_edge_list(
    graph: Any, *, graph_type: str = "auto", weight: str | None = "weight"
) -> pd.DataFrame:
    """Convert a networkx graph, an adjacency matrix or an edge index to an edge list.

    Read more in the :ref:`User Guide <reading_files>`.

    Parameters
    ----------
    graph : networkx graph, sparse matrix, DataFrame, array-like or tensor
        A networkx graph, whose parallel edges give a row each. Or an adjacency
        matrix, whose non-zero entry (i, j) is the weight of the link from i to j;
        the labels of a DataFrame are the ids. Or an integer edge index of shape
        (2, n_edges).
    graph_type : {"auto", "undirected", "directed", "bipartite"}, default="auto"
        The kind of graph. An estimator's ``graph_type="auto"`` follows it.

        - "undirected" gives one row for a link that is stored in both directions,
          since the estimators would add the two up.
        - "directed" gives a row for each direction, also of an undirected graph.
        - "bipartite" allows a rectangular matrix, whose rows are the sources. In
          an undirected networkx graph, the sources are the nodes whose
          ``bipartite`` attribute is 0.
        - "auto" follows a networkx graph's class. A matrix or an edge index is
          undirected if it is symmetric, and directed otherwise.

    weight : str or None, default="weight"
        The edge attribute that holds a networkx graph's weights; an edge without
        it weighs 1. None leaves the weights out, for any kind of input.

    Returns
    -------
    edges : DataFrame of shape (n_edges, n_columns)
        Columns ``source``, ``target`` and, if the graph has weights, ``weight``.
        A matrix of zeros and ones has none. A networkx graph's ``relation`` and
        ``time`` attributes are columns too. A warning counts any nodes without edges.

    See Also
    --------
    read_edge_list : Read a graph from a file.

    Examples
    --------
    >>> from sklearn_sips.datasets import to_edge_list
    >>> adjacency = [[0, 2, 0], [2, 0, 5], [0, 5, 0]]
    >>> to_edge_list(adjacency)
       source  target  weight
    0       0       1     2.0
    1       1       2     5.0
    >>> len(to_edge_list(adjacency, graph_type="directed"))
    4
    """
    check_choice("graph_type", graph_type, ("auto", *GRAPH_TYPES))
    # Until the end, the edges hold positions in the lists of ids.
    sources = targets = None
    if hasattr(graph, "is_directed") and hasattr(graph, "edges"):
        edges = _from_networkx(graph, graph_type, weight)
        sources = targets = _ids(graph.nodes)
        shape: tuple[int, ...] | None = (len(sources),)
        if graph_type == "auto":
            graph_type = "directed" if graph.is_directed() else "undirected"
    else:
        if isinstance(graph, pd.DataFrame):
            graph, sources, targets = _from_frame(graph, graph_type)
        edges, shape = _from_array(graph, graph_type, weight is not None)
        if graph_type == "auto":
            folded = _fold(edges, only_if_symmetric=True)
            edges, graph_type = folded, "directed" if folded is edges else "undirected"

    if "weight" in edges and not np.isfinite(edges["weight"]).all():
        raise ValueError("graph has a NaN or infinite weight.")
    if shape is not None:
        ends = [edges["source"], edges["target"]]
        sides = ends if len(shape) == 2 else [pd.concat(ends)]
        warn_of_isolated(sum(shape) - sum(side.nunique() for side in sides))
    if sources is not None and targets is not None:
        edges["source"] = sources.take(edges["source"].to_numpy())
        edges["target"] = targets.take(edges["target"].to_numpy())
    if graph_type != "undirected":
        edges.attrs[STATED_TYPE] = graph_type
    return edges.reset_index(drop=True)


def _ids(nodes: Any) -> np.ndarray:
    try:
        return check_ids(np.fromiter(nodes, object), "graph").values()
    except ValueError as error:
        advice = "Relabel the nodes, as with networkx.relabel_nodes(graph, str)."
        raise ValueError(f"{error} {advice}") from None


def _from_networkx(graph: Any, graph_type: str, weight: str | None) -> pd.DataFrame:
    position = {node: i for i, node in enumerate(graph.nodes)}
    links = list(graph.edges(data=True))
    pairs = [(position[u], position[v]) for u, v, _ in links]
    edges = pd.DataFrame(pairs, columns=["source", "target"], dtype=np.int64)
    if weight is not None and any(weight in data for *_, data in links):
        for u, v, data in links:
            if not isinstance(data.get(weight, 1), Real | np.bool_):
                raise ValueError(
                    f"The weight of the edge {(u, v)} is {data[weight]!r}, not a "
                    "number. Pass weight=None to leave weights out."
                )
        edges["weight"] = [float(data.get(weight, 1)) for *_, data in links]
    elif links and weight not in (None, "weight"):
        raise ValueError(f"weight={weight!r} names no attribute of any edge.")
    for name in dict.fromkeys(name for *_, data in links for name in data):
        role = "relation" if names_a_relation(str(name)) else name
        if role in ("relation", "time") and role not in edges:
            if lacking := [(u, v) for u, v, data in links if name not in data]:
                raise ValueError(f"The edge {lacking[0]} lacks the others' {name!r}.")
            edges[role] = [data[name] for *_, data in links]

    if graph.is_directed():
        return _fold(edges) if graph_type == "undirected" else edges
    if graph_type == "directed":
        return pd.concat([edges, _reverse(edges[edges["source"] != edges["target"]])])
    if graph_type == "bipartite":
        sides = [data.get("bipartite") for _, data in graph.nodes(data=True)]
        if any({sides[u], sides[v]} != {0, 1} for u, v in pairs):
            raise ValueError(
                "With graph_type='bipartite', every edge must join a node whose "
                "'bipartite' attribute is 0 to one whose attribute is 1."
            )
        backward = np.array([sides[u] == 1 for u, _ in pairs], dtype=bool)
        return pd.concat([edges[~backward], _reverse(edges[backward])]).sort_index()
    return edges


def _from_frame(frame: pd.DataFrame, graph_type: str) -> tuple[Any, Any, Any]:
    rows, columns = frame.index, frame.columns
    is_square = set(rows) == set(columns)
    if not (rows.is_unique and columns.is_unique) or not (
        is_square or graph_type == "bipartite"
    ):
        raise ValueError(
            "A DataFrame must be an adjacency matrix, with each node once in the index "
            "and once in the columns, or with graph_type='bipartite'. A table of edges "
            "needs no conversion."
        )
    if graph_type != "bipartite":
        frame, columns = frame[rows], rows
    matrix = sparse.coo_array(frame.to_numpy(dtype=np.float64, na_value=np.nan))
    return matrix, _ids(rows), _ids(columns)


def _from_array(
    graph: Any, graph_type: str, with_weights: bool
) -> tuple[pd.DataFrame, tuple[int, ...] | None]:
    """Return the edges, and the number of nodes on each side if it is known."""
    graph = _from_tensor(graph) if hasattr(graph, "detach") else graph
    is_dense = not sparse.issparse(graph)
    array = np.asarray(graph) if is_dense else graph
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise ValueError(
            "graph must be a networkx graph, a real adjacency matrix or a (2, n) edge "
            f"index; got {type(graph).__name__} of shape {array.shape} and dtype "
            f"{array.dtype}."
        )

    shape = None
    if is_dense and array.dtype.kind in "iu" and 2 in array.shape:
        if array.shape[1] == 2:
            raise ValueError(
                f"An integer array of shape {array.shape} is ambiguous. An edge list "
                "needs no conversion, and an edge index only its transpose; for an "
                "adjacency matrix, pass scipy.sparse.coo_array(graph)."
            )
        fits = array.size == 0 or array.max() < 2**63
        edges = pd.DataFrame(
            array.T.astype(np.int64 if fits else object), columns=["source", "target"]
        )
    elif array.shape[0] == array.shape[1] or graph_type == "bipartite":
        edges = _from_matrix(array, with_weights)
        shape = array.shape if graph_type == "bipartite" else array.shape[:1]
    else:
        raise ValueError(
            f"graph has shape {array.shape}, but an adjacency matrix must be square "
            "unless graph_type='bipartite', and an edge index must hold integers."
        )

    return _fold(edges) if graph_type == "undirected" else edges, shape


def _from_tensor(tensor: Any) -> Any:
    if "sparse" not in str(tensor.layout):
        return tensor_values(tensor)
    tensor = tensor.detach().cpu().to_sparse_coo().coalesce()
    entries = tensor_values(tensor.values()), tuple(tensor.indices().numpy())
    return sparse.coo_array(entries, shape=tuple(tensor.shape))


def _from_matrix(matrix: Any, with_weights: bool) -> pd.DataFrame:
    # SciPy has no float16, and adding up repeated entries could overflow small types.
    matrix = matrix.astype(np.float32) if matrix.dtype == np.float16 else matrix
    entries = sparse.coo_array(matrix, dtype=np.float64, copy=True)
    entries.sum_duplicates()
    ends = {"source": entries.row, "target": entries.col}
    edges = pd.DataFrame(ends, dtype=np.int64).assign(weight=entries.data)
    edges = edges[edges["weight"] != 0]
    is_weighted = with_weights and matrix.dtype != bool and (edges["weight"] != 1).any()
    return edges.copy() if is_weighted else edges.drop(columns="weight")


def _reverse(edges: pd.DataFrame) -> pd.DataFrame:
    return edges.assign(source=edges["target"], target=edges["source"])


def _fold(edges: pd.DataFrame, only_if_symmetric: bool = False) -> pd.DataFrame:
    """Keep one direction of each link that is stored in both."""
    weighted = edges if "weight" in edges else edges.assign(weight=1.0)
    others = list(edges.columns.intersection(["relation", "time"]))
    totals = weighted.groupby(["source", "target", *others])["weight"].sum()
    forward, backward = (
        totals.reindex(pd.MultiIndex.from_frame(edges[ends + others])).to_numpy()
        for ends in (["source", "target"], ["target", "source"])
    )
    # A computed similarity matrix is symmetric only up to float32 rounding.
    differs = ~np.isclose(forward, backward, rtol=1e-6, atol=0)
    if only_if_symmetric and differs.any():
        return edges
    is_mirrored = ~np.isnan(backward)
    if (rows := np.flatnonzero(is_mirrored & differs)).size:
        raise ValueError(
            f"A link weighs {forward[rows[0]]:g} one way and {backward[rows[0]]:g} the "
            "other, so the graph is not undirected. Pass graph_type='directed' to keep "
            "both rows, which an undirected estimator adds up."
        )
    return edges[~is_mirrored | (edges["source"] <= edges["target"])].copy()
