"""The documentation that all link estimators share, written once."""

DISLIKE_BELOW = """\
dislike_below : "auto", float or None, default="auto"
    With a ``rating`` column: a row under this is a known non-link, and the others are
    links, weighted by their rating. "auto" is the middle of the scale, such as 3 of 1
    to 5. None reads every row as a link. See :ref:`ratings`."""

HANDLE_UNKNOWN = """\
handle_unknown : {"warn", "ignore", "error"}, default="warn"
    What the methods that take pairs do about an id that the model does not have.
    Unless they raise, it is a typical node without links. An id that the model has in
    another type, as "7" for 7, always raises."""

GRAPH_PARAMETERS = """\
graph_type : {"auto", "undirected", "directed", "bipartite"}, default="auto"
    In a directed graph each node has a source and a target vector. A bipartite
    graph also keeps the two columns' ids apart: user 1 is not item 1. "auto" is
    bipartite for columns such as ``user_id`` and ``item_id``, or with
    `target_features`; directed if the links' file says so; and else undirected. Links
    with a ``relation`` are never undirected. See :ref:`graph_types`.
node_features : array-like, sparse matrix, DataFrame or Series, default=None
    Row i of a matrix is node i; a DataFrame or Series is indexed by node id. Every
    row becomes a node, linked or not. Features are scaled for you. Without a
    `feature_transformer`, a table may have numbers with gaps, categories, dates, text
    and "a|b" tags, and a Series of strings is read as text. In a bipartite graph:
    the sources' features.
feature_transformer : transformer, default=None
    Turns `node_features` into numbers. A clone is fitted on the linked nodes' rows.
target_features : array-like, sparse matrix, DataFrame or Series, default=None
    As `node_features`, for the targets of a bipartite graph.
target_feature_transformer : transformer, default=None
    As `feature_transformer`, for `target_features`.
node_kinds : Series or dict, default=None
    The kind of each node, by id. An end of a relation is then offered only the kinds
    that it had in training.
"""
GRAPH_PARAMETERS += f"{DISLIKE_BELOW}\n{HANDLE_UNKNOWN}"


GRAPH_ATTRIBUTES = """\
nodes_ : ndarray of shape (n_nodes,)
    The ids of the source side, sorted; `partial_fit` appends new ones.
target_nodes_ : ndarray of shape (n_target_nodes,)
    The ids of the target side: `nodes_` itself unless the graph is bipartite.
adjacency_ : scipy.sparse.csr_array of shape (n_nodes, n_target_nodes)
    The weights of the training links.
graph_type_ : str
    The `graph_type` that was fitted; never "auto".
relations_ : ndarray of shape (n_relations,) or None
    The values of the ``relation`` column, if there was one.
dislike_below_ : float or None
    The rating under which a row is a dislike, if there is one.
half_life_ : float, Timedelta or None
    The half-life that links decay with, if any.
classes_ : ndarray of shape (2,)
    Always ``[0, 1]``.
n_features_in_ : int
    Always 2, the columns of ids."""

HALF_LIFE = """\
half_life : "auto", None, float or duration, default="auto"
    With a ``time`` column: the age at which a link counts half, in that column's unit,
    or such as "30 days" for datetimes. None is no decay. "auto" tries up to five values
    on the latest links, with a fit for each; an embedding may also read the order of
    each source's events. The graph network needs no trials. See :ref:`times`."""
