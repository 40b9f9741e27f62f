"""A fitted estimator and test links, scored through its public methods."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, SupportsFloat

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ..estimators import (
    FairTest,
    LinkEstimator,
    graph_of,
    model_of,
    threshold_of,
    with_links,
    without_trained,
)
from ..exceptions import LeakageWarning
from ..graph import (
    AlignedLinks,
    EdgeList,
    Graph,
    build_graph,
    check_edge_list,
    check_pairs,
)
from ..serving import Rules
from ..utils._records import shallow_copy
from ..utils._typing import Floats, Mask, Rule, Table
from ..utils._validation import bad_parameter, check_choice
from ._ranking import Ranking
from ._ranks import NothingToRank, Ranks
from ._relation_links import RelationLinks
from ._shared import shared_hits_at_k

RANKED_ROLES = ("auto", "source", "target", "both")
_REPEATS = (
    "Under include_known=True, links that were trained on are ranked. Unless they are "
    "later repeats, the score is too high. A time column would tell them apart."
)


def _unwrap(estimator: BaseEstimator, lists: list[Any]) -> tuple[Any, list[Any]]:
    """The link estimator inside searches and Pipelines, and the input it would get."""
    while not hasattr(estimator, "pairwise_similarity"):
        if isinstance(estimator, Pipeline):
            if len(estimator) > 1:
                lists = [X if X is None else estimator[:-1].transform(X) for X in lists]
            estimator = estimator[-1]
        elif hasattr(estimator, "best_estimator_"):
            estimator = estimator.best_estimator_
        else:
            raise TypeError(
                "Ranking needs a fitted embedding or LinkPredictor, alone, at the end "
                f"of a Pipeline or in a search; got {type(estimator).__name__}. Score "
                "other classifiers on labelled pairs, with scoring='roc_auc'."
            )
    check_is_fitted(estimator)
    # Folds make unknown nodes, so they are no cause for a warning here.
    if getattr(estimator, "handle_unknown", "ignore") != "ignore":
        estimator = shallow_copy(estimator, handle_unknown="ignore")
    return estimator, lists


@dataclass(frozen=True)
class Options:
    """The arguments that the metrics share."""

    role: str = "auto"
    known_links: Table | None = None
    include_known: bool = False
    links: Table | None = None
    candidates: Rule | None = None
    exclude: Rule | None = None


class Evaluation:
    """The test links of each relation. An untyped graph has one, named None."""

    def __init__(self, relations: dict[int | str | None, "RelationLinks"]) -> None:
        self.relations = relations

    @classmethod
    def of(
        cls,
        estimator: BaseEstimator,
        X: Table,
        y: ArrayLike | None,
        options: Options,
        *,
        fair: bool = False,
    ) -> "Evaluation":
        """Links that were trained on are left out. If it is to be `fair`, as a search
        needs, so are those with an unknown end, which are otherwise misses."""
        check_choice("role", options.role, RANKED_ROLES)
        check_choice("include_known", options.include_known, (True, False))
        links = (
            options.links if options.links is not None and len(options.links) else None
        )
        model, (X, known, links) = _unwrap(estimator, [X, options.known_links, links])
        edges = graph_of(model).oriented(
            check_edge_list(X, y, None, threshold_of(model))
        )
        edges = edges.without_dislikes()
        # Without times, nothing tells a link that comes again from a training row.
        keeps_trained = options.include_known and not graph_of(model).timed
        kept = np.ones(len(edges), bool)
        if fair and isinstance(model, LinkEstimator):
            chosen = FairTest.of(
                model,
                AlignedLinks.of(_with_links(model, links), edges),
                edges,
                model_of(model).knows,
                keeps_trained=keeps_trained,
                may_add_links=links is None,
                rates_new_nodes=True,
            )
            model, kept, links = chosen.estimator, chosen.kept, chosen.links or links
        graph = _with_links(model, links)
        if links is not None and graph.typed:  # Once, and not for each relation.
            model, links = with_links(model, links), None
        edges = edges[kept]
        test = AlignedLinks.of(graph, edges)
        if not test.is_ranked.any():
            raise ValueError("There are no links to rank: X has only self-loops.")
        reconstructs = test.is_training_input or test.has_all_training_links
        if test.was_trained_on.any() and not reconstructs:
            if keeps_trained:
                warnings.warn(_REPEATS, LeakageWarning, stacklevel=4)
            else:
                test = AlignedLinks.of(graph, edges := edges[without_trained(test)])
        options, others = replace(options, links=links), {}
        if known is not None:
            inside = replace(test, **_among(test, graph.oriented(check_pairs(known))))
            others = {name: part.links for name, _, part in inside.by_relation()}
        kinds = getattr(model, "node_kinds", None)
        rules = cache(
            lambda role: Rules.check(
                graph, role, options.candidates, options.exclude, kinds
            )
        )
        masks: dict[bytes, Mask] = {}
        parts = {
            name: RelationLinks(
                model,
                test,
                name,
                part,
                edges.is_link[at],
                others.get(name),
                options,
                rules,
                masks,
            )
            for name, at, part in test.by_relation()
        }
        if not (parts := {n: part for n, part in parts.items() if len(part.links[0])}):
            raise ValueError(
                "X has only repeats. To rank those, pass include_known=True."
            )
        if options.candidates is not None and not any(
            part.can_serve.any() for part in parts.values()
        ):
            raise ValueError(
                "No link of X is among the candidates, so every figure would be 0. If "
                "they are sampled non-links, add the test links to them."
            )
        return cls(parts)

    def metric(self, name: str) -> SupportsFloat:
        """The metric that `link_scorer` knows by this name."""
        return metric_named(name)(self)

    @cached_property
    def ranks(self) -> Ranks:
        """Rank each link among the non-links of its source, its target, or both."""
        return self._join(lambda part: part.ranks)

    def top(self, k: int) -> Ranks:
        """Ranks that are exact in the top `k`, from suggestions if that will do."""
        return self._join(lambda part: part.top(k))

    def _join(self, find: Callable[["RelationLinks"], list[Any]]) -> Ranks:
        found = [role for part in self.relations.values() for role in find(part)]
        return Ranks.join(found, mean_ties=None not in self.relations)

    @property
    def rankings(self) -> list[Ranking]:
        return [r for part in self.relations.values() for r in part.rankings]

    def counts(self) -> dict[str, float]:
        """How many nodes have a link to rank, and how many of those are left out."""
        n_ranked = sum(len(r.own) for r in self.rankings)
        parts = self.relations.values()
        left_out = sum(part.n_queries for part in parts) - n_ranked
        found: dict[str, float] = {"n_nodes": n_ranked, "n_nodes_left_out": left_out}
        if None not in self.relations:
            found["n_links"] = sum(len(part.links[0]) for part in parts)
            found["n_unseen_links"] = sum(part.n_unseen for part in parts)
            found["n_candidates"] = float(self.ranks.n_non_links.mean())
        return found

    @cached_property
    def labelled_scores(self) -> tuple[Mask, Floats]:
        """Labels and scores of the links, and of given or uniform non-links."""
        sample = not any(len(part.non_links[0]) for part in self.relations.values())
        found = [part.labelled_scores(sample) for part in self.relations.values()]
        is_link, scores = map(np.concatenate, zip(*found, strict=True))
        if is_link.all():
            raise NothingToRank("the graph has no non-links")
        return is_link, scores


_PLAIN: dict[str, Callable[[Evaluation], SupportsFloat]] = {
    "roc_auc": lambda e: float(roc_auc_score(*e.labelled_scores)),
    "node_auc": lambda e: e.ranks.node_auc(),
    "mrr": lambda e: e.ranks.mrr(),
    "map": lambda e: e.ranks.map(),
    "neg_mean_rank": lambda e: -e.ranks.mean_rank(),
}
_AT_K: dict[str, Callable[[Evaluation, int], SupportsFloat]] = {
    "hits": lambda e, k: e.top(k).hits(k),
    "precision": lambda e, k: e.top(k).precision(k),
    "recall": lambda e, k: e.top(k).recall(k),
    "ndcg": lambda e, k: e.top(k).ndcg(k),
    "shared_hits": lambda e, k: shared_hits_at_k(*e.labelled_scores, k=k),
}


def metric_named(name: object) -> Callable[[Evaluation], SupportsFloat]:
    base, at, k = str(name).partition("@")
    if not at and base in _PLAIN:
        return _PLAIN[base]
    if base in _AT_K and k.isdecimal() and int(k):
        return lambda evaluation: _AT_K[base](evaluation, int(k))
    names = ", ".join([*map(repr, _PLAIN), *(f"'{base}@<k>'" for base in _AT_K)])
    raise bad_parameter("A metric", f"one of {names}", name)


def _with_links(model: BaseEstimator, links: Table | None) -> Graph:
    """The graph in which the `links` are known too. Its times stay as they were."""
    graph = graph_of(model)
    if links is None:
        return graph
    edges = graph.at_now(
        check_edge_list(links, None, None, threshold_of(model), needs_link=False)
    )
    return build_graph(edges, graph.graph_type, previous=graph, check_times=False)


def _among(test: AlignedLinks, pairs: EdgeList) -> dict[str, Any]:
    """The fields for `pairs` among the test's nodes; other pairs are not ranked."""
    rows = test.nodes[0].rows(pairs.source), test.nodes[1].rows(pairs.target)
    inside = (rows[0] >= 0) & (rows[1] >= 0)
    return {"rows": rows, "is_ranked": inside, "time": None, "relation": pairs.relation}
