"""Metrics of a table of suggestions, whoever made it."""

import numpy as np
import pandas as pd

from ..graph import (
    GRAPH_TYPES,
    STATED_TYPE,
    as_frame,
    check_edge_list,
    check_pairs,
    has_ratings,
)
from ..utils._dcg import discount, ideal_dcg
from ..utils._typing import Table
from ..utils._validation import check_choice, check_count

_ENDS = ["source", "target"]


def suggestion_report(
    suggestions: pd.DataFrame,
    X: Table,
    k: int = 10,
    train: Table | None = None,
    *,
    graph_type: str = "auto",
) -> pd.Series:
    """Score lists of suggestions by the test links that they hold.

    The lists may come from ``recommend`` with any rules, or from another library. Each
    source of `X` counts equally, and one without a list scores 0. With a ``relation``
    column, each source counts once for each of its relations.

    Read more in the :ref:`User Guide <scoring_lists>`.

    Parameters
    ----------
    suggestions : DataFrame
        The columns ``source``, ``target``, ``rank`` (from 1) and, if `X` has it,
        ``relation``. Others are ignored. A repeated target counts at its best rank.
    X : array-like of shape (n_links, 2)
        The test links. A repeated row counts once.
    k : int, default=10
        The last rank that counts.
    train : array-like of shape (n_links, 2), default=None
        The training links. With them, sources that have none are left out, as in
        :func:`link_report`, unless that is all of them.
    graph_type : {"auto", "bipartite", "directed", "undirected"}, default="auto"
        An undirected link counts for both of its ends. Unless the graph is bipartite,
        coverage is of all nodes, and untyped self-loops are ignored. "auto" is that of
        the model whose ``recommend`` made the table, or what the columns of `X` imply.
        Failing both, it is bipartite if no id is in both columns, and else an error.

    Returns
    -------
    Series
        "ndcg@<k>", "recall@<k>" and "precision@<k>", as in :func:`link_report`, and
        "hit_rate@<k>", the share of sources with a hit. They are over "n_nodes"
        sources, of which "n_nodes_without_list" had no suggestion; "n_nodes_left_out"
        counts the rest. `train` adds two figures of all the lists: "coverage@<k>", the
        share of its targets that are in one, and "novelty@<k>", a list's mean of
        -log2(the share of its sources that have the target, or 1 / their number).

    See Also
    --------
    link_report : Ranks the test links with a fitted estimator.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_sips.metrics import suggestion_report
    >>> lists = pd.DataFrame(dict(source="ann", target=["tea", "jam"], rank=[1, 2]))
    >>> report = suggestion_report(lists, [("ann", "jam"), ("bob", "tea")], k=2)
    >>> report[["recall@2", "precision@2", "n_nodes_without_list"]].tolist()
    [0.5, 0.25, 1.0]
    """
    check_count("k", k)
    check_choice("graph_type", graph_type, ("auto", *GRAPH_TYPES))
    if graph_type == "auto":
        graph_type = _graph_type(suggestions, X, train)
    test = _links(X, "X", graph_type)
    lists = _lists(suggestions, test)
    lists, keys = lists[lists["rank"] <= k], list(test.columns.drop("target"))
    n_sources, of_lists = len(test[keys].drop_duplicates()), {}
    if train is not None:
        known = _links(train, "train", graph_type)[_ENDS].drop_duplicates()
        _check_types(known, "train", test)
        is_trained = test["source"].isin(known["source"])
        test = test[is_trained] if is_trained.any() else test
        of_lists = _of_lists(lists, keys, known, graph_type == "bipartite")

    ranks = test.merge(lists, how="left")
    ranks["gain"] = discount(ranks["rank"])
    sources = ranks.groupby(keys, sort=False)
    n_hits, n_links = sources["rank"].count(), sources.size()
    ideal = ideal_dcg(n_links.max())
    metrics = {
        "ndcg": (sources["gain"].sum() / ideal[n_links.clip(upper=k)]).mean(),
        "recall": (n_hits / n_links).mean(),
        "precision": n_hits.mean() / k,
        "hit_rate": (n_hits > 0).mean(),
    } | of_lists
    listed = test[keys].drop_duplicates().merge(lists[keys].drop_duplicates())
    counts = {
        "n_nodes": len(n_links),
        "n_nodes_without_list": len(n_links) - len(listed),
        "n_nodes_left_out": n_sources - len(n_links),
    }
    return pd.Series({f"{name}@{k}": v for name, v in metrics.items()} | counts)


def _graph_type(suggestions: pd.DataFrame, X: Table, train: Table | None) -> str:
    table = _table(X, "X")
    stated = getattr(suggestions, "attrs", {}).get(STATED_TYPE)
    if found := stated or check_pairs(X).implied_type:
        return str(found)
    if train is not None:
        table = pd.concat([table, _table(train, "train")])
    if len(shared := table["source"][table["source"].isin(table["target"])]):
        raise ValueError(
            f"The id {shared.iloc[0]!r} is both a source and a target. Say with "
            "graph_type whether the graph is 'undirected', 'directed' or 'bipartite'."
        )
    return "bipartite"


def _of_lists(
    lists: pd.DataFrame, keys: list[str], known: pd.DataFrame, bipartite: bool
) -> dict[str, float]:
    targets = known["target"] if bipartite else pd.concat(known[e] for e in _ENDS)
    counts = known["target"].value_counts().reindex(lists["target"], fill_value=1)
    bits = -np.log2(counts.to_numpy() / known["source"].nunique())
    return {
        "coverage": targets.drop_duplicates().isin(lists["target"]).mean(),
        "novelty": lists.assign(bits=bits).groupby(keys)["bits"].mean().mean(),
    }


def _table(X: Table, name: str) -> pd.DataFrame:
    """The ends, and any relation, as objects: joins then never make floats of them."""
    try:
        pairs = check_pairs(X)
    except ValueError as error:
        raise ValueError(f"{name} is no table of pairs. {error}") from None
    columns = {c: getattr(pairs, c) for c in (*_ENDS, "relation")}
    given = {c: ids.values() for c, ids in columns.items() if ids is not None}
    return pd.DataFrame(given, dtype=object)


def _links(X: Table, name: str, graph_type: str) -> pd.DataFrame:
    links = _table(X, name)
    if name == "X" and has_ratings(X):
        links = links[check_edge_list(X).is_link]
    if graph_type != "bipartite" and "relation" not in links:
        links = links[links["source"] != links["target"]]
        if graph_type == "undirected":
            links = pd.concat([links, links.set_axis(_ENDS[::-1], axis="columns")])
    if links.empty:
        raise ValueError(f"{name} has only self-loops.")
    return links.drop_duplicates()


def _lists(suggestions: pd.DataFrame, test: pd.DataFrame) -> pd.DataFrame:
    given, columns = as_frame(suggestions), list(test)
    has = list(getattr(given, "columns", ()))
    if {*columns, "rank"} - set(has):
        raise ValueError(
            f"suggestions needs the columns {[*columns, 'rank']}; got {has}. Rename "
            "another library's with DataFrame.rename."
        )
    if "relation" in has and "relation" not in columns:
        raise ValueError("suggestions has a relation column, so X needs one too.")
    rank = pd.to_numeric(given["rank"], errors="coerce").astype(float).to_numpy()
    if (bad := ~(np.isfinite(rank) & (rank >= 1) & (rank == rank.round()))).any():
        raise ValueError(
            f"A rank is a whole number from 1; got {given['rank'].iloc[bad.argmax()]}."
        )
    lists = _table(given[columns], "suggestions") if len(given) else test[:0]
    _check_types(lists, "suggestions", test)
    lists = lists.assign(rank=rank).sort_values("rank").drop_duplicates(columns)
    if len(tied := lists[lists.drop(columns="target").duplicated()]):
        raise ValueError(
            f"The list of {tied['source'].iloc[0]!r} has several targets of rank "
            f"{tied['rank'].iloc[0]:.0f}. Break ties, as with rank(method='first')."
        )
    return lists


def _check_types(table: pd.DataFrame, name: str, test: pd.DataFrame) -> None:
    """Ids such as 7 and "7" never match, and every score would be 0."""
    for column in table if len(table) else ():
        own, other = table[column].iloc[:1000], test[column].iloc[:1000]
        if set(map(type, own)).isdisjoint(map(type, other)):
            raise ValueError(
                f"The {column}s of {name} are like {own.iloc[0]!r}, but those of X "
                f"like {other.iloc[0]!r}. Give them one type, as with astype(str)."
            )
