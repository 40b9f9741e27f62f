"""Ranking metrics of a fitted estimator on test links."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from inspect import getdoc, signature
from typing import ParamSpec

import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from ..utils._typing import Rule, Table
from ..utils._validation import check_choice, check_count
from ._evaluation import Evaluation, Options
from ._ranks import Mean, NothingToRank, Ranks

P = ParamSpec("P")
_ARGUMENTS = ":func:`link_report` explains the arguments."


def link_report(
    estimator: BaseEstimator,
    X: Table,
    y: ArrayLike | None = None,
    *,
    k: int = 10,
    role: str = "auto",
    known_links: Table | None = None,
    include_known: bool = False,
    links: Table | None = None,
    candidates: Rule | None = None,
    exclude: Rule | None = None,
    by_relation: bool = False,
) -> dict[str, float] | pd.DataFrame:
    """All the link metrics, from one ranking.

    Each link of `X` is ranked among the non-links of its node. The candidates are the
    estimator's nodes and those of `X`, less the node itself and all that it is linked
    to in training, in `X` or in `known_links`, and those fitted with ``y=0``. Ties are
    broken at random, and a repeated row counts once. Every ranking metric is over the
    same nodes: those with a training link, unless none has one. A node that is linked
    to all others has nothing to rank, and is left out too. Links that were
    trained on are not ranked, unless they are all the training links.

    Typed links are ranked within their relation and, unless the graph is bipartite, by
    the field's filtered protocol: see :ref:`typed_metrics`.

    Parameters
    ----------
    estimator : estimator
        A fitted embedding or ``LinkPredictor``: alone, at the end of a Pipeline, or
        in a search.
    X : array-like of shape (n_pairs, 2) or (n_pairs, 3)
        The test links or, to measure reconstruction, the training links.
    y : array-like of shape (n_pairs,), default=None
        1 for a link and 0 for a non-link. Only the links are ranked.
    k : int, default=10
        The cut-off of the metrics that have one.
    role : {"auto", "source", "target", "both"}, default="auto"
        Which end of a link is the node that it is ranked for. "auto" is both ends in
        an undirected graph, and the source in the others. But if every link has an end
        without training links, as in a node split, it is those ends.
    known_links : array-like of shape (n_links, 2), default=None
        More true links, such as a validation set, that must not count as non-links.
    include_known : bool, default=False
        Whether training links are candidates too, to measure who links again. Without
        it, a model with times is judged on the new links of `X` alone.
    links, candidates, exclude : default=None
        As in ``recommend``. A link of `X` that these rules would never serve is missed.
        If the candidates hold only one end of the links, "auto" asks for that end.
    by_relation : bool, default=False
        With typed links: whether to give a DataFrame with a row for each relation.

    Returns
    -------
    dict of str to float, or DataFrame
        "node_auc", "mrr", "map", "mean_rank", "hits@<k>", "precision@<k>",
        "recall@<k>" and "ndcg@<k>"; and "roc_auc" and "shared_hits@<k>", against the
        non-links in `y` or as many uniform ones as there are links; in a node split,
        these have as many unseen ends as the links. Those two compare all of the pairs.
        "n_nodes" counts the nodes that the others are over, and "n_nodes_left_out" the
        rest. Typed links add "n_links", "n_unseen_links" with a node or relation that
        training lacks, and "n_candidates", the mean number that a link competes with.

    Examples
    --------
    >>> from sklearn_sips import SIPSEmbedding
    >>> from sklearn_sips.metrics import link_report
    >>> edges = [(i, j) for i in range(24) for j in range(i) if i // 8 == j // 8]
    >>> model = SIPSEmbedding(4, random_state=0).fit(edges[:-1])
    >>> report = link_report(model, edges[-1:], k=1)
    >>> report["mean_rank"], report["hits@1"]
    (1.0, 1.0)
    """
    check_count("k", k)
    check_choice("by_relation", by_relation, (True, False))
    options = Options(role, known_links, include_known, links, candidates, exclude)
    evaluation = Evaluation.of(estimator, X, y, options)
    if not by_relation:
        return _report(evaluation, k)
    if None in evaluation.relations:
        raise ValueError("by_relation needs a model that was fitted on typed links.")
    rows = {}
    for name, part in evaluation.relations.items():
        # A relation may be too dense to have any non-link.
        with suppress(NothingToRank):
            rows[name] = _report(Evaluation({name: part}), k)
    table = pd.DataFrame.from_dict(rows, "index").reindex(list(evaluation.relations))
    return table.rename_axis("relation")


def link_ranks(
    estimator: BaseEstimator,
    X: Table,
    y: ArrayLike | None = None,
    *,
    role: str = "auto",
    known_links: Table | None = None,
    include_known: bool = False,
    links: Table | None = None,
    candidates: Rule | None = None,
    exclude: Rule | None = None,
) -> pd.DataFrame:
    """Each test link's own rank among the non-links of its node.

    The arguments, and the links that are ranked, are those of :func:`link_report`.

    Returns
    -------
    DataFrame
        A row for each link and each end that ranks it: ``source``, ``target``, any
        ``relation``, that end's ``role``, the ``rank`` from 1, and the ``n_candidates``
        that it is among. Ties get their mean rank, and a link that the rules never
        serve an infinite one. In an undirected graph, the ranking end is the source.

    Examples
    --------
    >>> from sklearn_sips import BaselinePredictor
    >>> from sklearn_sips.metrics import link_ranks
    >>> model = BaselinePredictor().fit([("a", "b"), ("b", "c"), ("x", "y")])
    >>> link_ranks(model, [("a", "c")])
      source target    role  rank  n_candidates
    0      a      c  source   1.0             3
    1      c      a  source   1.0             3
    """
    options = Options(role, known_links, include_known, links, candidates, exclude)
    tables = []
    for name, part in Evaluation.of(estimator, X, y, options).relations.items():
        for ranking, counts in zip(part.rankings, part.ranks, strict=True):
            if len(ranking.own):
                tables.append(table := ranking.table(counts))
                if name is not None:
                    table.insert(2, "relation", name)
    if not tables:
        raise NothingToRank("the nodes have no non-links")
    return pd.concat(tables, ignore_index=True)


def _report(evaluation: Evaluation, k: int) -> dict[str, float]:
    names = ["roc_auc", "node_auc", "mrr", "map"]
    names += [f"{name}@{k}" for name in ("hits", "precision", "recall", "shared_hits")]
    report = {name: float(evaluation.metric(name)) for name in names}
    report["mean_rank"] = float(evaluation.ranks.mean_rank())
    report[f"ndcg@{k}"] = float(evaluation.top(k).ndcg(k))
    return report | evaluation.counts()


def _ranks(
    estimator: BaseEstimator,
    X: Table,
    y: ArrayLike | None = None,
    *,
    role: str = "auto",
    known_links: Table | None = None,
    include_known: bool = False,
    links: Table | None = None,
    candidates: Rule | None = None,
    exclude: Rule | None = None,
) -> tuple[Ranks]:
    options = Options(role, known_links, include_known, links, candidates, exclude)
    return (Evaluation.of(estimator, X, y, options).ranks,)


def _top_ranks(
    estimator: BaseEstimator,
    X: Table,
    y: ArrayLike | None = None,
    *,
    k: int = 10,
    role: str = "auto",
    known_links: Table | None = None,
    include_known: bool = False,
    links: Table | None = None,
    candidates: Rule | None = None,
    exclude: Rule | None = None,
) -> tuple[Ranks, int]:
    check_count("k", k)
    options = Options(role, known_links, include_known, links, candidates, exclude)
    return Evaluation.of(estimator, X, y, options).top(k), k


def _metric_of(
    rank: Callable[P, tuple[object, ...]],
) -> Callable[[Callable[..., Mean]], Callable[P, float]]:
    """Turn a formula of what `rank` returns into a metric with `rank`'s arguments."""
    public = signature(rank).replace(return_annotation=float)

    def decorate(formula: Callable[..., Mean]) -> Callable[P, float]:
        @wraps(formula, assigned=("__name__", "__qualname__"))
        def metric(*args: P.args, **kwargs: P.kwargs) -> float:
            public.bind(*args, **kwargs)  # An error must not name the private function.
            return float(formula(*rank(*args, **kwargs)))

        metric.__doc__ = f"{getdoc(formula)}\n\n{_ARGUMENTS}"
        metric.__signature__ = public  # type: ignore[attr-defined]
        return metric

    return decorate


@_metric_of(_ranks)
def mean_node_auc(ranks: Ranks) -> Mean:
    """The AUC of each node's links against its non-links, averaged over nodes."""
    return ranks.node_auc()


@_metric_of(_ranks)
def mean_reciprocal_rank(ranks: Ranks) -> Mean:
    """The mean of 1 / rank, each link being ranked among its node's non-links."""
    return ranks.mrr()


@_metric_of(_ranks)
def mean_rank(ranks: Ranks) -> Mean:
    """The mean rank of a link among its node's non-links; 1 is best."""
    return ranks.mean_rank()


@_metric_of(_ranks)
def mean_average_precision(ranks: Ranks) -> Mean:
    """The average precision of each node's ranking, averaged over nodes."""
    return ranks.map()


@_metric_of(_top_ranks)
def hits_at_k(ranks: Ranks, k: int) -> Mean:
    """The share of links that rank in the top `k` among their node's non-links."""
    return ranks.hits(k)


@_metric_of(_top_ranks)
def precision_at_k(ranks: Ranks, k: int) -> Mean:
    """The share of a node's top `k` that are links of `X`, averaged over nodes."""
    return ranks.precision(k)


@_metric_of(_top_ranks)
def recall_at_k(ranks: Ranks, k: int) -> Mean:
    """The share of a node's links in `X` that are in its top `k`, averaged over nodes.

    A node with more than `k` such links cannot reach 1.
    """
    return ranks.recall(k)


@_metric_of(_top_ranks)
def ndcg_at_k(ranks: Ranks, k: int) -> Mean:
    """The normalised discounted cumulative gain of a node's top `k`, averaged.

    A link of `X` in place i gains 1 / log2(i + 1). The sum is divided by that of the
    ideal list, which starts with all the node's links in `X`.
    """
    return ranks.ndcg(k)
