"""Comparing estimators and baselines on the same splits."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import product
from numbers import Integral
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import BaseCrossValidator, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from tqdm import tqdm

from ..estimators import BaselinePredictor
from ..features import GraphParameters, graph_type_of
from ..graph import (
    Schema,
    as_frame,
    build_graph,
    check_edge_list,
    check_pairs,
    own_columns,
)
from ..metrics import link_scorer
from ..utils._typing import Table
from ..utils._validation import bad_parameter, check_choice, check_count, check_verbose
from ._by_edge import EdgeKFold, EdgeShuffleSplit
from ._by_time import EdgeTimeSplit
from ._intervals import NodeScores, with_intervals

# PageRank walks the whole graph for each node.
_MOST_FOR_PAGERANK = 50_000
_FEATURES = (
    *("node_features", "feature_transformer"),
    *("target_features", "target_feature_transformer"),
)


def compare(
    estimators: Mapping[Any, BaseEstimator],
    X: Table,
    cv: BaseCrossValidator | int | None = None,
    scoring: Any = "ndcg@10",
    *,
    y: ArrayLike | None = None,
    baselines: str | Sequence[str] = "auto",
    n_seeds: int = 3,
    verbose: int = 0,
) -> pd.DataFrame:
    """Score estimators and baselines on the same splits, and test their differences.

    The 95% intervals are over the nodes, such as users, whose links were ranked. A node
    that is in several splits or relations is one observation. They also allow for how
    much a fit varies with its seed.

    Read more in the :ref:`User Guide <comparing>`.

    Parameters
    ----------
    estimators : dict
        The estimators by name, alone, in Pipelines or in searches. They must have the
        same `graph_type`. Clones of them are fitted.
    X : array-like of shape (n_pairs, 2) or (n_pairs, 3)
        The edge list, with any ``time`` and ``relation`` columns.
    cv : int, splitter or iterable of splits, default=None
        None holds out a tenth of the links, once: the latest if there are times, and
        else at random. A number is that many periods, or folds.
    scoring : str, list of str or scorer, default="ndcg@10"
        A metric of :func:`~sklearn_sips.metrics.link_scorer`, or such a scorer, with
        its rules. Of several metrics the first decides, and it must be one that ranks
        each node's links: so not "roc_auc" or "shared_hits@<k>".
    y : array-like of shape (n_pairs,), default=None
        1 for a link and 0 for a known non-link.
    baselines : "auto" or list of str, default="auto"
        Strategies of :class:`~sklearn_sips.BaselinePredictor`. "auto" is "popularity",
        "resource_allocation" and "knn"; "pagerank" up to 50,000 linked pairs; and with
        times, "recent" and "transitions"; and "content" if an estimator has features.
        They get the estimators' `node_kinds` and `dislike_below`.
    n_seeds : int, default=3
        How often an estimator that has a ``random_state`` is fitted on the first split.
        The further seeds only widen its intervals; 1 leaves them out.
    verbose : int, default=0
        Whether to show a progress bar.

    Returns
    -------
    DataFrame
        A row for each model, the best first. ``score`` is over the nodes of all splits,
        with the interval from ``low`` to ``high``. ``difference`` is from the best, on
        the same nodes, with the interval from ``difference_low`` to
        ``difference_high``: if that ends well below 0, the model is clearly worse.
        ``n_nodes`` counts the nodes, and ``seconds`` is the mean time of a fit. Each
        further metric has a column, with its mean over the splits.

    See Also
    --------
    sklearn_sips.plotting.ComparisonDisplay : Draws the result.

    Examples
    --------
    >>> from sklearn_sips import BaselinePredictor
    >>> from sklearn_sips.model_selection import compare
    >>> edges = [(i, j) for i in range(60) for j in range(i) if i // 6 == j // 6]
    >>> mine = {"mine": BaselinePredictor("common_neighbors")}
    >>> table = compare(mine, edges, baselines=["popularity"])
    >>> (table["difference_high"] < 0).to_dict()
    {'mine': False, 'baseline: popularity': True}
    """
    check_verbose(verbose)
    check_count("n_seeds", n_seeds)
    scorer, X = _scorer(scoring), as_frame(X)
    shared = _graph_parameters(estimators, X)
    graph_type = shared["graph_type"]
    metric, *others = np.atleast_1d(scorer.metrics).tolist()
    if metric.partition("@")[0] in ("roc_auc", "shared_hits"):
        raise ValueError(
            f"{metric!r} has no value for each node, and so no interval. Use one such "
            f"as 'node_auc', or list another first: scoring=['ndcg@10', {metric!r}]."
        )
    schema = Schema.of(X.columns if isinstance(X, pd.DataFrame) else range(2))
    # All the links between two nodes stay together, whatever their relations.
    is_mixed = schema.relation and graph_type != "bipartite"
    splitter = _splitter(cv, bool(schema.time), None if is_mixed else graph_type)
    splits = list(splitter.split(X, y))
    if not splits:
        raise ValueError("cv has no splits.")
    # The baselines come first: they find bad input quickly, and they win a tie.
    models = _baselines(baselines, X, y, shared) | dict(estimators)

    scores: dict[Hashable, list[NodeScores]] = {name: [] for name in models}
    figures: dict[Hashable, list[list[float]]] = {name: [] for name in models}
    by_seed: dict[Hashable, list[float]] = {name: [] for name in models}
    runs = [
        (i, name, False, models[name])
        for i, name in product(range(len(splits)), models)
    ]
    runs += [
        (0, name, True, m)
        for name in models
        for m in _reseeded(models[name], n_seeds - 1)
    ]
    for i, name, is_extra, unfitted in (
        fits := tqdm(runs, unit="fit", disable=not verbose)
    ):
        fits.set_postfix_str(str(name))
        (train, test), model, start = splits[i], clone(unfitted), perf_counter()
        model.fit(*_rows(X, y, train))
        seconds = perf_counter() - start
        evaluation = scorer.evaluation(model, *_rows(X, y, test))
        mean = evaluation.metric(metric)
        by_seed[name] += [float(mean)] * (i == 0)
        if is_extra:
            continue
        scores[name].append(NodeScores.of(evaluation, mean, graph_type == "bipartite"))
        figures[name].append(
            [seconds, *(float(evaluation.metric(other)) for other in others)]
        )
    table = with_intervals(scores, by_seed)
    table[["seconds", *others]] = [np.mean(rows, axis=0) for rows in figures.values()]
    table.attrs["scoring"] = metric
    return table.sort_values("score", ascending=False, kind="stable")


def _rows(X: Table, y: ArrayLike | None, rows: Any) -> tuple[Any, Any]:
    return _safe_indexing(X, rows), None if y is None else _safe_indexing(y, rows)


def _reseeded(model: BaseEstimator, n: int) -> list[BaseEstimator]:
    """`n` clones with other seeds; none if it draws nothing."""
    names = [name for name in model.get_params() if name.endswith("random_state")]
    seeds = np.random.default_rng(0).integers(2**31, size=n if names else 0).tolist()
    return [clone(model).set_params(**dict.fromkeys(names, seed)) for seed in seeds]


def _graph_parameters(estimators: Any, X: Table) -> dict[str, Any]:
    """What the baselines must share with the estimators, to face the same task."""
    if not isinstance(estimators, Mapping) or not estimators:
        raise bad_parameter("estimators", "a dict from names to estimators", estimators)
    types: dict[Hashable, str] = {}
    features: dict[str, object] = {}
    thresholds: dict[Hashable, object] = {}
    kinds = None
    pairs = check_pairs(own_columns(X, typed=True))
    for name, model in estimators.items():
        while isinstance(model, Pipeline) or hasattr(model, "refit"):
            model = model[-1] if isinstance(model, Pipeline) else model.estimator
        if isinstance(model, type) or not hasattr(model, "pairwise_similarity"):
            raise TypeError(
                f"{name!r} must be an estimator of links, alone, at the end of a "
                f"Pipeline or in a search; got {model!r}."
            )
        given = GraphParameters(
            graph_type=model.graph_type,
            target_features=getattr(model, "target_features", None),
        )
        types[name] = graph_type_of(given, pairs)
        thresholds[name] = getattr(model, "dislike_below", "auto")
        kinds = getattr(model, "node_kinds", None) if kinds is None else kinds
        own = {key: getattr(model, key, None) for key in _FEATURES}
        features = features or {k: v for k, v in own.items() if v is not None}
    for what, found in ("graph_type", types), ("dislike_below", thresholds):
        if len(set(found.values())) > 1:
            raise ValueError(f"The estimators must have one {what}; got {found}.")
    threshold = thresholds.popitem()[1]
    shared = {"node_kinds": kinds, "dislike_below": threshold, **features}
    return {"graph_type": types.popitem()[1], **shared}


def _scorer(scoring: Any) -> Any:
    if callable(scoring) and not hasattr(scoring, "evaluation"):
        raise bad_parameter("scoring", "a metric's name, or a link_scorer", scoring)
    return scoring if callable(scoring) else link_scorer(scoring or [])


def _splitter(
    cv: BaseCrossValidator | int | None, is_timed: bool, graph_type: str | None
) -> Any:
    if cv is None:
        once = EdgeTimeSplit if is_timed else EdgeShuffleSplit
        return once(1, test_size=0.1, graph_type=graph_type)
    if isinstance(cv, Integral):
        folds = EdgeTimeSplit if is_timed else EdgeKFold
        return folds(int(cv), graph_type=graph_type)
    return check_cv(cv)


def _baselines(
    strategies: Any, X: Table, y: ArrayLike | None, shared: dict[str, Any]
) -> dict[Hashable, Any]:
    plain = {key: value for key, value in shared.items() if key not in _FEATURES}
    if isinstance(strategies, str):
        check_choice("baselines, unless a list,", strategies, ("auto",))
        graph = build_graph(
            check_edge_list(X, y, None, shared["dislike_below"]), shared["graph_type"]
        )
        strategies = ["popularity", "resource_allocation", "knn"]
        strategies += ["pagerank"] * (len(graph.links) <= _MOST_FOR_PAGERANK)
        strategies += ["recent", "transitions"] * graph.timed
        strategies += ["content"] * (len(shared) > len(plain))
    return {
        f"baseline: {s}": BaselinePredictor(s, **(shared if s == "content" else plain))
        for s in strategies
    }
